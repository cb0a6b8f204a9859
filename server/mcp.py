"""The verbs as MCP tools, on `/mcp` and over `/ws`. A call is a step like any other."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from openenv.core.env_server.mcp_types import CallToolObservation, ListToolsObservation, Tool

from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import result_message
from blueteam_env.envs.tools import merged_tools
from blueteam_env.errors import ProtocolError

if TYPE_CHECKING:
    from blueteam_env.server.session import Session


class ToolClient:
    """Stands where OpenEnv expects a FastMCP client, which would cost 21 ms a session."""

    def __init__(self, session: "Session") -> None:
        self._session = session

    async def list_tools(self) -> list[dict[str, Any]]:
        """The verbs of the episode's environment; before a reset, those of all environments."""
        env = self._session.env
        environments = [env.run.task.environment] if env.started else env.registry.variants()
        return _tool_table(tuple(environments))

    async def call_tool(self, name: object, arguments: object) -> dict[str, Any]:
        return _result(await self._call(name, arguments))

    async def list_as_step(self) -> ListToolsObservation:
        """`{"type": "list_tools"}`, which is free."""
        tools = [
            Tool(name=row["name"], description=row["description"], input_schema=row["inputSchema"])
            for row in await self.list_tools()
        ]
        return ListToolsObservation(tools=tools, reward=0.0, done=self._session.state.done)

    async def call_as_step(self, fields: Mapping[str, Any]) -> CallToolObservation:
        """`{"type": "call_tool", …}`. The reward is beside the result, for the trainer alone."""
        name = fields.get("tool_name")
        observation = await self._call(name, fields.get("arguments"))
        return CallToolObservation(
            tool_name=str(name)[:80],
            result=_result(observation),
            reward=observation.reward,
            done=observation.done,
        )

    async def _call(self, name: object, arguments: object) -> Observation:
        if not isinstance(arguments, dict | None):
            raise ProtocolError("a tool's arguments must be an object")
        return await self._session.act((arguments or {}) | {"action_type": name})

    def is_connected(self) -> bool:
        return True

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """There is no connection to close."""


@cache
def _tool_table(environments: tuple[Environment, ...]) -> list[dict[str, Any]]:
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.parameters,
            "annotations": {"readOnlyHint": tool.read_only},
        }
        for tool in merged_tools(environments)
    ]


def _result(observation: Observation) -> dict[str, Any]:
    text = result_message(observation)
    return {
        "content": [{"type": "text", "text": text}],
        "isError": observation.action_error is not None,
        "data": text,  # what OpenEnv's client returns
    }
