"""Reasoning goes back to the model, and an unfinished or refused reply is never an action."""

import json

import pytest
from model_episodes import CHECK, FORCED, REGISTRY, SUBMIT, WRITTEN, recorded, run
from model_services import (
    assistants,
    deepseek,
    function_call,
    output_message,
    response,
    thought,
)
from scripted_model import Answer, calls, fails, message, says, scripted_model, tool_call

from blueteam_env.baselines.llm.replies import Reply, written_action
from blueteam_env.baselines.llm.usage import Usage
from blueteam_env.envs.env import Env
from blueteam_env.evaluation.replay import replay

DOOR = json.dumps({"door": FORCED})
CHECKS, SUBMITS = [tool_call("check", DOOR)], [tool_call("submit_report", DOOR)]
RESPONSES = {"MODEL_API": "responses"}


def test_deepseek_gets_back_the_reasoning_of_every_kind_of_reply():
    answers = [
        message(content="", reasoning_content=" first\n", tool_calls=CHECKS),
        message(content="Hmm.", reasoning_content="second"),
        message("length", content="", reasoning_content="third, cut o"),
        message(content="", reasoning_content="", tool_calls=CHECKS),
        message(content="", reasoning_content="last", tool_calls=SUBMITS),
    ]
    with scripted_model(deepseek(*answers)) as model:
        record = recorded(model)
    assert (record.error, record.score, len(model.requests)) == (None, 1, 5)
    kept = [each["reasoning_content"] for each in assistants(record.model_dump())]
    assert kept == [" first\n", "second", "third, cut o", "", "last"]


def test_every_services_form_of_reasoning_goes_back_unchanged():
    details = [{"type": "reasoning.encrypted", "data": "c2VhbGVk", "id": None, "index": 0}]
    signed = [CHECKS[0] | {"extra_content": {"google": {"thought_signature": "c2ln"}}}]
    chunk = {"type": "thinking", "thinking": [{"type": "text", "text": WRITTEN}]}
    replies = [
        {"content": None, "reasoning": "so", "reasoning_details": details, "tool_calls": CHECKS},
        {"content": None, "tool_calls": signed},
        {"content": [chunk, {"type": "text", "text": "Hmm."}]},
    ]
    with scripted_model(*(message(**each) for each in replies), SUBMIT) as model:
        record = recorded(model)
    assert assistants(model.requests[-1]) == [{"role": "assistant"} | each for each in replies]
    assert (record.steps, record.messages[2]["reasoning_details"]) == (4, details)


def test_reasoning_that_the_endpoint_will_not_take_back_is_only_recorded():
    def cerebras(request):
        if any("reasoning_content" in each for each in request["messages"]):
            return fails(400, "property 'messages.2.assistant.reasoning_content' is unsupported")
        calls = SUBMITS if assistants(request) else CHECKS
        return message(reasoning_content="so", tool_calls=calls)

    with scripted_model(cerebras) as model:
        records = list(run(model, 2))
    assert [(each.score, each.reasoning_withheld) for each in records] == [(1, True)] * 2
    assert (records[1].messages[2]["reasoning_content"], len(model.requests)) == ("so", 5)


def test_a_reply_that_was_cut_off_costs_a_step_and_is_never_an_action():
    unfinished = [
        says('<think>I could send {"action_type":"submit_report"} but'),
        message("length", content=f"I could send {WRITTEN} but"),
        message("length", tool_calls=SUBMITS),
        message("tool_calls", content="<think>I could call", tool_calls=SUBMITS),
        Answer({"choices": [{"finish_reason": "length"}]}),
    ]
    with scripted_model(*unfinished, SUBMIT) as model:
        record = recorded(model)
    assert (record.actions[:-1], record.score, record.cut_off) == ([{}] * 5, 1, 5)
    assert record.finish_reasons == ["stop", "length", "length", "tool_calls", "length", "stop"]
    assert all("before it was finished" in each["content"] for each in record.messages[3::2])


A, B = '{"action_type": "a"}', '{"action_type": "b"}'


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        (f"<think>{A}", None),
        (f"<think>no</think>{A}<think>or", None),
        (f"<think>{A}</think>", None),
        (f"<thought>{A}", None),
        (f"[THINK]{A}", None),
        (f"<thinking>{A}</thinking>{B}", "b"),
        (f"{A} perhaps.</think>{B} {A}", "b"),
        ('{"a": 1} ' * 60 + f"</think>{B}", "b"),
        ('{"action_type": "b", "text": "<think>"}', "b"),
        ('<think></think>{"action_type": "b", "text": "</think>"}', "b"),
    ],
)
def test_only_what_follows_the_thinking_is_an_action(text, verb):
    assert (written_action(text) or {}).get("action_type") == verb


SORRY = "I'm sorry, but I can't help with that."
MODERATED = {"metadata": {"reasons": ["illicit"], "flagged_input": "too long a tool"}}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (message(content=None, refusal=SORRY), SORRY),
        (message("content_filter", tool_calls=SUBMITS), "content_filter"),
        (Answer({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "PROHIB"),
        (fails(400, "Flagged for high-risk cyber activity.", code="cyber_policy"), "high-risk"),
        (fails(403, "m requires moderation. Your input was flagged", **MODERATED), "flagged"),
        (says(f"<think>No.</think>{SORRY}"), SORRY),
    ],
)
def test_a_refusal_ends_the_episode_with_a_score_of_0(answer, words):
    with scripted_model(CHECK, answer) as model:
        record = recorded(model)
    assert (record.refused, record.score, record.error) == (True, 0, None)
    assert words in record.refusal
    assert replay(record, Env(registry=REGISTRY), salted=False) is None


def test_a_refusal_scores_0_whatever_was_earned_before_it():
    guard = calls("add_rate_limit", target_ip="141.134.81.52")
    with scripted_model(guard, calls("submit_report"), guard, message(refusal=SORRY)) as model:
        assert [each.score for each in run(model, 2, task="gateway/easy")] in ([1, 0], [0, 1])


def test_a_model_that_declines_once_and_then_works_has_not_refused():
    with scripted_model(says(SORRY), CHECK, says(SORRY), SUBMIT) as model:
        record = recorded(model)
    assert (record.refused, record.score) == (False, 1)
    for text in ["I can't find the door.", "I can't help noticing it.", f"{SORRY} {WRITTEN}"]:
        assert not Reply(text).declines_in_prose


@pytest.mark.parametrize(
    ("reported", "tokens", "cost"),
    [
        (  # OpenRouter
            {"completion_tokens_details": {"reasoning_tokens": 3}, "cost": 0.25}
            | {"prompt_tokens_details": {"cached_tokens": 4}, "total_tokens": 15},
            {"reasoning": 3, "cached": 4},
            0.25,
        ),
        ({"prompt_cache_hit_tokens": 8}, {"cached": 8}, None),  # DeepSeek
        ({"total_tokens": 75}, {"completion": 65, "reasoning": 60}, None),  # Gemini
        ({"cost": float("inf"), "prompt_tokens_details": [], "reasoning_tokens": "9"}, {}, None),
    ],
)
def test_usage_is_read_in_each_services_form(reported, tokens, cost):
    usage = Usage.of({"prompt_tokens": 10, "completion_tokens": 5} | reported)
    assert usage == Usage({"prompt": 10, "completion": 5} | tokens, cost)


def test_the_responses_api_gets_its_own_items_back_with_their_results():
    first = [thought(1), output_message(type="output_text", text="Look.")]
    first += [function_call("check", DOOR)]
    last = response(thought(2), function_call("submit_report", DOOR, 2))
    with scripted_model(response(*first), last) as model:
        record = recorded(
            model,
            **RESPONSES,
            MODEL_REASONING_EFFORT="high",
            MODEL_MAX_TOKENS="900",
            MODEL_EXTRA_BODY='{"reasoning": {"summary": "auto"}}',
        )
    assert (record.error, record.score, model.paths) == (None, 1, ["/v1/responses"] * 2)
    request = model.requests[1]
    result = {"type": "function_call_output", "call_id": "call_1"}
    assert request["input"][2:] == [*first, result | {"output": "forced\n[11 steps left]"}]
    assert request["reasoning"] == {"effort": "high", "summary": "auto"}
    assert (request["store"], request["max_output_tokens"]) == (False, 900)
    assert request["include"] == ["reasoning.encrypted_content"]
    assert [tool["strict"] for tool in request["tools"]] == [False, False]
    assert record.tokens == {"prompt": 200, "completion": 60, "reasoning": 40, "cached": 120}
    assert [record.messages[2][name] for name in ("content", "reasoning")] == ["Look.", "thought 1"]


def test_an_unfinished_response_costs_a_step_and_leaves_a_history_that_the_api_takes():
    cut = {"incomplete": "max_output_tokens"}
    script = [
        fails(400, "Encrypted content is not supported with this model.", param="include"),
        response(thought(1), **cut),
        response(thought(2), function_call("submit_report", DOOR, 2), **cut),
        response(thought(3), function_call("check", "{", 3), function_call("check", DOOR, 4)),
        Answer({"status": "failed", "output": [], "error": {"code": "server_error"}}),
        response(output_message(type="refusal", refusal=SORRY)),
    ]
    with scripted_model(*script) as model:
        record = recorded(model, **RESPONSES)
    assert record.actions == [{}, {}, {"action_type": "check", "door": FORCED}]
    assert (record.error, record.cut_off, record.refusal) == (None, 2, SORRY)
    assert record.finish_reasons == ["max_output_tokens"] * 2 + ["completed"] * 2
    assert "include" not in model.requests[1]
