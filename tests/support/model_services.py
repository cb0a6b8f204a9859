"""Scripted answers behind the checks that real services make on a request."""

import json

from scripted_model import Answer, fails


def assistants(request):
    return [each for each in request["messages"] if each["role"] == "assistant"]


def deepseek(*answers):
    """In thinking mode, each earlier reply must come back with its `reasoning_content`."""
    thoughts = [each.body["choices"][0]["message"]["reasoning_content"] for each in answers]

    def answer(request):
        returned = [each.get("reasoning_content") for each in assistants(request)]
        if returned != thoughts[: len(returned)]:
            said = "The `reasoning_content` in the thinking mode must be passed back to the API."
            return fails(400, said, type="invalid_request_error")
        return answers[len(returned)]

    return answer


def tgi_error(text, kind):
    return Answer({"error": text, "error_type": kind}, 422)


def as_tgi_reads(request):
    """What its template gets: a message's content or, only if that is null, its calls."""
    return [
        json.dumps(each["tool_calls"]) if each.get("content") is None else each["content"]
        for each in request["messages"]
    ]


def gemini_error(text):
    return Answer([{"error": {"code": 400, "message": text, "status": "INVALID_ARGUMENT"}}], 400)


def thought(number):
    summary = [{"type": "summary_text", "text": f"thought {number}"}]
    item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary}
    return item | {"encrypted_content": f"sealed-{number}"}


def function_call(name, arguments, number=1):
    ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
    return {"type": "function_call", **ids, "name": name, "arguments": arguments}


def output_message(**part):
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}


def response(*output, incomplete=None):
    usage = {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130}
    usage["input_tokens_details"] = {"cached_tokens": 60}
    usage["output_tokens_details"] = {"reasoning_tokens": 20}
    body = {
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": incomplete and {"reason": incomplete},
        "error": None,
        "output": list(output),
        "usage": usage,
    }

    def answer(request):
        fault = _responses_fault(request)
        return fails(400, fault) if fault else Answer(body)

    return answer


def _responses_fault(request):
    """What OpenAI's Responses API refuses in a request that keeps no state."""
    if unknown := request.keys() & {"messages", "max_tokens", "reasoning_effort"}:
        return f"Unsupported parameter: {unknown}"
    if not all("name" in tool for tool in request.get("tools", [])):
        return "Missing required parameter: 'tools[0].name'."
    items = request["input"]
    kinds = [item.get("type") for item in items]
    for item, kind, following in zip(items, kinds, [*kinds[1:], None], strict=True):
        if kind == "reasoning" and following not in ("reasoning", "message", "function_call"):
            return "Item of type 'reasoning' was provided without its required following item."
        if kind == "reasoning" and not item.get("encrypted_content"):
            return "Items are not persisted when `store` is set to false."
    called, answered = (
        [item["call_id"] for item in items if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    return None if called == answered else "No tool output found for function call."
