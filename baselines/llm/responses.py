"""The Responses API, without state on the server: each request holds the whole conversation."""

from typing import Any

from pydantic import BaseModel

from blueteam_env.baselines.llm.complaints import Complaint
from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.baselines.llm.replies import Message, Reply, ToolCall
from blueteam_env.baselines.llm.usage import Usage

_ITEMS = "response_items"  # a reply's output as it came, with the encrypted reasoning


class _Part(BaseModel):
    text: str = ""
    refusal: str | None = None


class _Item(BaseModel):
    type: str
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Details(BaseModel):
    reason: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Details | None = None
    usage: Any = None


class Responses:
    """Turns the history, which is in the form of a chat, into items, and answers into replies."""

    path = "/responses"
    withheld: frozenset[str] = frozenset()

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._include: list[str] | None = ["reasoning.encrypted_content"]

    def request(self, messages: list[Message], tools: list[dict[str, Any]]) -> dict[str, Any]:
        effort = self._options.model_reasoning_effort
        # Unless told not to, this API makes a schema strict, and so every argument required.
        functions = [{"type": "function", **each["function"], "strict": False} for each in tools]
        return {
            "model": self._options.model_name,
            "input": [item for message in messages for item in _items(message)],
            "tools": functions or None,
            "temperature": self._options.model_temperature,
            "reasoning": {"effort": effort} if effort else None,
            "max_output_tokens": self._options.model_max_tokens,
            "store": False,
            "include": self._include,
        }

    def adapt(self, request: dict[str, Any], complaint: Complaint) -> None:
        """A model that does not reason has no encrypted reasoning to include."""
        if "include" in request and complaint.rejects("include"):
            self._include = None

    def read(self, document: Any) -> Reply | Complaint:
        response = _Response.model_validate(document)
        if response.status not in (None, "completed", "incomplete"):
            return Complaint.within_answer(f"no reply; status: {response.status}")
        reason = (response.incomplete_details or _Details()).reason or response.status
        said = _parts(response, "message")
        refusal = "".join(part.refusal or "" for part in said) or None
        thought = "\n\n".join(part.text for part in _parts(response, "reasoning"))
        return Reply(
            text="".join(part.text for part in said),
            tool_calls=[_call(item) for item in response.output if item.type == "function_call"],
            reasoning={_ITEMS: document["output"]} | ({"reasoning": thought} if thought else {}),
            finish_reason=reason,
            hit_limit=response.status == "incomplete",
            refusal=refusal or (reason if reason == "content_filter" else None),
            usage=Usage.of(response.usage),
        )


def _call(item: _Item) -> ToolCall:
    function = {"name": item.name, "arguments": item.arguments}
    return ToolCall.model_validate({"id": item.call_id, "function": function})


def _parts(response: _Response, kind: str) -> list[_Part]:
    items = (item for item in response.output if item.type == kind)
    return [part for item in items for part in item.content or item.summary or []]


def _items(message: Message) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        call_id, output = message["tool_call_id"], message["content"]
        return [{"type": "function_call_output", "call_id": call_id, "output": output}]
    calls = message.get("tool_calls", [])
    as_it_came: list[dict[str, Any]] = message.get(_ITEMS, [])
    if _is_whole(as_it_came, [call["id"] for call in calls]):
        return as_it_came
    text = [{"role": message["role"], "content": message["content"]}] if message["content"] else []
    return text + [
        {"type": "function_call", "call_id": call["id"], **call["function"]} for call in calls
    ]


def _is_whole(items: list[dict[str, Any]], answered: list[str]) -> bool:
    """The API refuses a call that has no output, and reasoning without what followed it."""
    called = [item.get("call_id") for item in items if item["type"] == "function_call"]
    return bool(items) and items[-1]["type"] != "reasoning" and called == answered
