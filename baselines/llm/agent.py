"""Plays an episode with a model: by tool calls, or by actions written as JSON."""

from collections import Counter

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.llm.endpoint import Endpoint, TooLongError, ToolsRefusedError
from blueteam_env.baselines.llm.history import CHARACTERS_PER_TOKEN, History, size
from blueteam_env.baselines.llm.replies import Message, Reply, written_action
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import SYSTEM_PROMPT, opening_message, result_message, verb_manual
from blueteam_env.envs.tools import openai_tools

_FORM = 'one JSON object, {"action_type": "<tool>", "<argument>": <value>}'
_NO_ACTION = f"Your reply held no tool call with valid JSON. Call a tool, or write {_FORM}."


class ModelAgent:
    """An `Agent` for one episode. Afterwards it holds the conversation and its cost."""

    def __init__(self, endpoint: Endpoint, environment: Environment) -> None:
        self.history = History([])
        self.tokens: Counter[str] = Counter()
        self._endpoint = endpoint
        self._environment = environment
        self._tools = openai_tools(environment)
        self._budget = int(endpoint.options.model_context_tokens * CHARACTERS_PER_TOKEN)

    def __call__(self, first: Observation) -> Steps[None]:
        self.history.opening = [
            _said("system", SYSTEM_PROMPT),
            _said("user", opening_message(first)),
        ]
        while True:
            reply = self._ask()
            turn: list[Message] = []
            self.history.turns.append(turn)
            yield from self._call_tools(reply, turn)
            if not turn:
                yield from self._follow_text(reply, turn)

    def _call_tools(self, reply: Reply, turn: list[Message]) -> Steps[None]:
        """Take a step for each well-formed call. Endpoints refuse a history with other calls."""
        calls = [(call, action) for call in reply.tool_calls or [] if (action := call.action())]
        if not calls:
            return
        echoes = [
            call.echo(action, spare_id=f"c{len(self.history.turns):04}{position:04}")
            for position, (call, action) in enumerate(calls)
        ]
        turn.append(_said("assistant", reply.text) | {"tool_calls": echoes})
        for echo, (_, action) in zip(echoes, calls, strict=True):
            observation = yield action
            turn.append(_said("tool", result_message(observation)) | {"tool_call_id": echo["id"]})

    def _follow_text(self, reply: Reply, turn: list[Message]) -> Steps[None]:
        """Take the action in the text. With none, an empty action costs the step as a mistake."""
        action = written_action(reply.text)
        turn.append(_said("assistant", reply.as_written or "(no reply)"))
        result = result_message((yield action or {}))
        turn.append(_said("user", result if action else f"{_NO_ACTION}\n{result}"))

    def _ask(self) -> Reply:
        while True:
            messages = self._fitted()
            try:
                reply, tokens = self._endpoint.ask(messages, self._tools)
            except ToolsRefusedError:
                if not self._tools or self.history.turns:
                    raise
                self._do_without_tools()
            except TooLongError:
                self._budget = size(messages + self._tools) * 2 // 3
                if size(self._fitted()) >= size(messages):
                    raise
            else:
                self.tokens.update(tokens)
                return reply

    def _fitted(self) -> list[Message]:
        return self.history.within(self._budget - size(self._tools))

    def _do_without_tools(self) -> None:
        self._tools = []
        manual = verb_manual(self._environment)
        prompt = f"{SYSTEM_PROMPT}\nTo call a tool, reply with {_FORM}. The tools:\n{manual}"
        self.history.opening[0] = _said("system", prompt)


def _said(role: str, content: str) -> Message:
    return {"role": role, "content": content}
