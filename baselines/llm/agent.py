"""Plays an episode with a model: by tool calls, or by actions written as JSON."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.llm.errors import (
    BadRequestError,
    ModelRefusedError,
    TooLongError,
    ToolsRefusedError,
)
from blueteam_env.baselines.llm.history import CHARACTERS_PER_TOKEN, History, size
from blueteam_env.baselines.llm.replies import Message, Reply, written_action
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.prompts import (
    ACTION_FORM,
    CUT_OFF,
    SYSTEM_PROMPT,
    opening_message,
    result_message,
    text_instructions,
)
from blueteam_env.envs.tools import openai_tools

if TYPE_CHECKING:  # it imports the openai client, which takes a second
    from blueteam_env.baselines.llm.endpoint import Endpoint

_NO_ACTION = f"Your reply held no tool call with valid JSON. Call a tool, or write {ACTION_FORM}."
_DECLINED_TOO_OFTEN = 2  # in a row: a model that declines in prose is asked once more
_WELL_SHORT = 0.9
_SHARE_RETRIED = 0.9  # of a prompt that was too long


@dataclass
class Conduct:
    """What a score alone would not tell. The fields are those of the episode's record."""

    finish_reasons: list[str | None] = field(default_factory=list)
    cut_off: int = 0
    refusal: str | None = None
    tools_as_text: bool = False
    history_dropped: bool = False
    reasoning_withheld: bool = False

    @property
    def handicaps(self) -> list[str]:
        happened = {
            f"replies cut off: {self.cut_off}": self.cut_off,
            "tools fell back to text": self.tools_as_text,
            "history was dropped": self.history_dropped,
            "reasoning was not sent back": self.reasoning_withheld,
        }
        return [what for what, did in happened.items() if did]


class ModelAgent:
    """An `Agent` for one episode. Afterwards it holds the conversation and its cost.

    It raises `ModelRefusedError` if the task is declined, and `EndpointError` if there is no reply.
    """

    def __init__(self, endpoint: "Endpoint", environment: Environment) -> None:
        self.history = History([])
        self.conduct = Conduct()
        self.tokens: Counter[str] = Counter()
        self.cost: float | None = None
        self._endpoint = endpoint
        self._environment = environment
        self._longest = 0  # reply, in tokens
        self._tools = openai_tools(environment)
        limit = endpoint.options.model_context_tokens
        self._budget = int(limit * CHARACTERS_PER_TOKEN) if limit else None

    def __call__(self, first: Observation) -> Steps[None]:
        self.history.opening = [
            _said("system", SYSTEM_PROMPT),
            _said("user", opening_message(first)),
        ]
        declined = 0
        while True:
            reply = self._ask()
            if self._ran_out_of_context(reply) and self._shrink(self._fitted()):
                reply = self._ask()
            self._note(reply)
            turn: list[Message] = []
            self.history.turns.append(turn)
            declined = declined + 1 if reply.declines_in_prose else 0
            if reply.refusal or declined == _DECLINED_TOO_OFTEN:
                self.conduct.refusal = reply.refusal or reply.text
                turn.append(_replied(reply, reply.as_written or self.conduct.refusal))
                raise ModelRefusedError(self.conduct.refusal)
            if not reply.is_cut_off:
                yield from self._call_tools(reply, turn)
            if not turn:
                yield from self._follow_text(reply, turn)

    def _call_tools(self, reply: Reply, turn: list[Message]) -> Steps[None]:
        """Take a step for each well-formed call. Endpoints refuse a history with other calls."""
        calls = [(call, action) for call in reply.tool_calls if (action := call.action())]
        if not calls:
            return
        echoes = [
            call.echo(action, spare_id=f"c{len(self.history.turns):04}{position:04}")
            for position, (call, action) in enumerate(calls)
        ]
        turn.append(_replied(reply, reply.text) | {"tool_calls": echoes})
        for echo, (_, action) in zip(echoes, calls, strict=True):
            observation = yield action
            turn.append(_said("tool", result_message(observation)) | {"tool_call_id": echo["id"]})

    def _follow_text(self, reply: Reply, turn: list[Message]) -> Steps[None]:
        """Take the action in the text. With none, an empty action costs the step as a mistake."""
        action = None if reply.is_cut_off or reply.is_garbled else written_action(reply.text)
        advice = CUT_OFF if reply.is_cut_off else _NO_ACTION
        if reply.is_garbled:
            turn.append(_replied(reply, "(a call that could not be read)"))
            advice = f"{reply.text}\n{advice}"
        else:
            turn.append(_replied(reply, reply.as_written or "(no reply)"))
        result = result_message((yield action or {}))
        turn.append(_said("user", result if action else f"{advice}\n{result}"))

    def _ask(self) -> Reply:
        while True:
            messages = self._fitted()
            try:
                reply = self._endpoint.ask(messages, self._tools)
            except ToolsRefusedError:
                self._do_without_tools()
            except BadRequestError as error:
                if not (isinstance(error, TooLongError) and self._shrink(messages)):
                    self._endpoint.check_settings(self._tools)
                    raise
            else:
                self.tokens.update(reply.usage.tokens)
                if reply.usage.cost is not None:
                    self.cost = (self.cost or 0) + reply.usage.cost
                return reply

    def _ran_out_of_context(self, reply: Reply) -> bool:
        """A server may give a reply only the room that the prompt leaves, and call that `length`.

        It shows when a reply is cut well short of an earlier one, which a fixed cap cannot do.
        """
        length = reply.usage.tokens.get("completion")
        return reply.hit_limit and length is not None and length < self._longest * _WELL_SHORT

    def _note(self, reply: Reply) -> None:
        self._longest = max(self._longest, reply.usage.tokens.get("completion", 0))
        conduct = self.conduct
        conduct.finish_reasons.append(reply.finish_reason)
        conduct.cut_off += reply.is_cut_off and not reply.refusal
        conduct.reasoning_withheld |= any(
            name in message for name in self._endpoint.withheld for message in self.history.messages
        )

    def _shrink(self, refused: list[Message]) -> bool:
        """Make room after a prompt that was too long, and return whether there was any to make."""
        self._budget = int(size(refused + self._tools) * _SHARE_RETRIED)
        return size(self._fitted()) < size(refused)

    def _fitted(self) -> list[Message]:
        room = None if self._budget is None else self._budget - size(self._tools)
        messages = self.history.within(room)
        self.conduct.history_dropped = self.history.has_dropped
        return messages

    def _do_without_tools(self) -> None:
        self._tools = []
        self.conduct.tools_as_text = True
        prompt = f"{SYSTEM_PROMPT}\n{text_instructions(self._environment)}"
        self.history.opening[0] = _said("system", prompt)


def _replied(reply: Reply, content: str) -> Message:
    return _said("assistant", content) | reply.reasoning


def _said(role: str, content: str) -> Message:
    return {"role": role, "content": content}
