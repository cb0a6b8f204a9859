"""One episode as an MCP server on stdin and stdout. It needs nothing of OpenEnv."""

from collections.abc import Callable
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from blueteam_env import __version__
from blueteam_env.envs.env import Env
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import SYSTEM_PROMPT, opening_message, result_message
from blueteam_env.envs.tools import Tool, tools

# Told of each action and its observation. The action is None if the client left before the end.
Listener = Callable[[dict[str, Any] | None, Observation], None]

# Many clients drop or shorten a server's instructions, so the brief is a tool too.
_BRIEF = Tool(
    name="read_brief",
    description="Call this first: it gives the task and a first look at the evidence. It is free.",
    parameters={"type": "object", "properties": {}},
    read_only=True,
)
_PROMPT = types.Prompt(name="investigate", description="Take on the investigation.")
_OVER = "The episode is over."


def serve_episode(env: Env, on_step: Listener) -> None:
    """Serve the episode that `env` has just started, until the client leaves."""
    server = _server(env, on_step)

    async def talk() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        anyio.run(talk)
    finally:
        # A client may start a server only to list its tools. That is no attempt.
        if env.state.step_count and not env.state.done:
            on_step(None, env.truncate())


def _server(env: Env, on_step: Listener) -> Server[Any, Any]:
    brief = f"{SYSTEM_PROMPT}\n\n{opening_message(env.run.observation)}"
    offered = [_BRIEF, *tools(env.run.task.environment)]

    async def list_tools() -> list[types.Tool]:
        return [_listed(tool) for tool in offered]

    async def call_tool(name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if name == _BRIEF.name:
            return _result(brief, is_error=False)
        if env.state.done:
            return _result(_OVER, is_error=True)
        action = arguments | {"action_type": name}
        observation = env.step(action)
        on_step(action, observation)
        return _result(result_message(observation), is_error=observation.action_error is not None)

    async def list_prompts() -> list[types.Prompt]:
        return [_PROMPT]

    async def get_prompt(name: str, _: dict[str, str] | None) -> types.GetPromptResult:
        if name != _PROMPT.name:
            raise ValueError(f"unknown prompt {name!r:.60}; there is only {_PROMPT.name}")
        message = types.PromptMessage(role="user", content=_text(brief))
        return types.GetPromptResult(messages=[message])

    server: Server[Any, Any] = Server("blueteam_env", __version__, instructions=brief)
    handlers: Any = server  # its decorators are untyped
    handlers.list_tools()(list_tools)
    # Checked by the SDK, a mistake would be free here and cost a step everywhere else.
    handlers.call_tool(validate_input=False)(call_tool)
    handlers.list_prompts()(list_prompts)
    handlers.get_prompt()(get_prompt)
    return server


def _listed(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        inputSchema=tool.parameters,
        annotations=types.ToolAnnotations(
            readOnlyHint=tool.read_only, destructiveHint=False, openWorldHint=False
        ),
    )


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[_text(text)], isError=is_error)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
