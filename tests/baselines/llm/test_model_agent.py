"""The model agent, over real HTTP."""

import json

import pytest
from model_episodes import CHECK, FORCED, SUBMIT, WRITTEN, episode
from scripted_model import (
    NO_CHOICES,
    SILENCE,
    Answer,
    fails,
    message,
    says,
    scripted_model,
    tool_call,
)
from servers import free_port

from blueteam_env.baselines.llm.errors import EndpointError
from blueteam_env.baselines.llm.options import ModelOptions, model_options
from blueteam_env.errors import InputError


def test_tool_calls_are_steps_and_their_results_go_back_to_the_model():
    with scripted_model(CHECK, SUBMIT) as model:
        agent, seen = episode(model)
    assert [each.score for each in seen] == [None, 1]
    first, second = model.requests
    assert [tool["function"]["name"] for tool in first["tools"]] == ["check", "submit_report"]
    assert "Which door was forced?" in first["messages"][1]["content"]
    assert second["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "call_1",
        "content": "forced\n[11 steps left]",
    }
    assert agent.tokens == {"prompt": 200, "completion": 14}
    assert model.keys == ["Bearer sk-secret"] * 2


def test_sampling_options_are_sent_only_when_given():
    with scripted_model(SUBMIT) as model:
        episode(model)
        episode(model, MODEL_TEMPERATURE="0", MODEL_MAX_TOKENS="64")
    assert set(model.requests[0]) == {"model", "messages", "tools"}
    assert (model.requests[1]["temperature"], model.requests[1]["max_tokens"]) == (0, 64)


def test_a_model_that_wants_the_newer_name_of_the_token_cap_gets_it():
    refusal = fails(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    with scripted_model(refusal, CHECK, SUBMIT) as model:
        episode(model, MODEL_MAX_TOKENS="64")
    assert [each.get("max_completion_tokens") for each in model.requests] == [None, 64, 64]
    assert "max_tokens" not in model.requests[1]


def test_each_of_several_calls_is_a_step_with_a_result_of_its_own():
    both = [tool_call("check", {"door": FORCED}, None), tool_call("check", '{"door": "x"}', None)]
    with scripted_model(message(tool_calls=both), SUBMIT) as model:
        _, seen = episode(model)
    assert [bool(each.action_error) for each in seen] == [False, True, False]
    reply, *results = model.requests[1]["messages"][2:]
    ids = [call["id"] for call in reply["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results]
    assert len(set(ids)) == 2


@pytest.mark.parametrize(
    "content",
    [
        WRITTEN,
        f'The log says {{"a": 1}}, so:\n```json\n{WRITTEN}\n```\nDone.',
        f'<think>Perhaps {{"action_type": "check"}}?</think>{WRITTEN}',
        f'{{"action": {WRITTEN}}}',
        f'<tool_call>{{"name": "submit_report", "arguments": {{"door": "{FORCED}"}}}}</tool_call>',
        [{"type": "text", "text": WRITTEN}],
    ],
)
def test_an_action_written_in_the_reply_is_taken(content):
    with scripted_model(says(content)) as model:
        assert [each.score for each in episode(model)[1]] == [1]


@pytest.mark.parametrize(
    "answer",
    [
        says("I suspect the back door."),
        says(None),
        says("half a pair: \ud800"),
        says('{"action_type": "submit_report", "door": '),
        says('{"action_type": "submit_report", "door": NaN}'),
        says('{"action_type": "submit_report", "door": ' + "[" * 40 + "]" * 40 + "}"),
        says('{"a": ' * 5000),
        message(tool_calls=[tool_call("submit_report", '{"door": "door-')]),
        message(tool_calls=[tool_call("submit_report", "[1]")]),
        message(tool_calls=[{"type": "function"}]),
        fails(400, "Failed to call a function", failed_generation="<function=check"),
    ],
)
def test_a_reply_that_is_no_action_costs_one_step_as_a_mistake(answer):
    with scripted_model(answer, SUBMIT) as model:
        _, (mistake, last) = episode(model)
    assert mistake.action_error
    assert (mistake.steps_remaining, last.score) == (11, 1)
    reply, advice = model.requests[1]["messages"][2:]
    assert set(reply) == {"role", "content"}
    assert '{"action_type"' in advice["content"]


def test_a_model_that_only_talks_runs_out_of_steps():
    with scripted_model(says("Hmm.")) as model:
        _, seen = episode(model)
    assert (len(seen), seen[-1].score, len(model.requests)) == (12, 0, 12)


@pytest.mark.parametrize("status", [400, 404, 422])
def test_an_endpoint_that_refuses_tools_is_given_the_verbs_in_prose(status):
    with scripted_model(fails(status, "model does not support tools"), says(WRITTEN)) as model:
        _, seen = episode(model)
    assert [each.score for each in seen] == [1]
    assert "tools" not in model.requests[1]
    assert "check(door): Show how a door" in model.requests[1]["messages"][0]["content"]


PASSING = [fails(429), fails(500), NO_CHOICES, Answer("<html>Bad gateway</html>"), SILENCE]


@pytest.mark.parametrize("failure", PASSING)
def test_a_passing_failure_is_retried_and_costs_no_step(failure):
    with scripted_model(failure, SUBMIT) as model:
        _, seen = episode(model, API_TIMEOUT="2" if failure.silent else "60")
    assert [(each.score, each.steps_remaining) for each in seen] == [(1, 11)]


@pytest.mark.parametrize(
    ("failure", "cause", "requests"),
    [
        (fails(401, "Incorrect API key: sk-secret."), r"401.*key: \[key\]", 1),
        (fails(400, "no such model"), "400.*no such model", 2),
        (fails(500), "500", 3),
        (NO_CHOICES, "no completion", 3),
    ],
)
def test_a_lasting_failure_is_an_error_that_names_its_cause(failure, cause, requests):
    with scripted_model(failure) as model, pytest.raises(EndpointError, match=cause):
        episode(model)
    assert len(model.requests) == requests


def test_an_endpoint_that_is_silent_or_absent_is_an_error():
    with scripted_model(SILENCE) as model:
        with pytest.raises(EndpointError, match="timed out"):
            episode(model, API_TIMEOUT="0.1", API_RETRIES="0")
        with pytest.raises(EndpointError, match="Connection error"):
            episode(model, API_BASE_URL=f"http://127.0.0.1:{free_port()}", API_RETRIES="0")


def length(request):
    return len(json.dumps(request["messages"]) + json.dumps(request["tools"]))


def rambles(request):
    return message(content="word " * 200, tool_calls=[tool_call("check", '{"door": "x"}')])


def test_requests_stay_within_the_context_budget_and_the_record_stays_whole():
    with scripted_model(rambles) as model:
        agent, _ = episode(model, MODEL_CONTEXT_TOKENS="2000")
    assert 3000 < max(map(length, model.requests)) < 2000 * 2.6
    assert model.requests[-1]["messages"][:2] == model.requests[0]["messages"]
    assert sum(each["role"] == "assistant" for each in agent.history.messages) == 12


def test_a_smaller_context_than_expected_is_found_out_and_kept_to():
    def narrow(request):
        too_long = fails(400, "This model's maximum context length is 2048 tokens")
        return too_long if length(request) > 6000 else rambles(request)

    with scripted_model(narrow) as model:
        _, seen = episode(model)
    refused = [length(each) > 6000 for each in model.requests]
    assert (len(seen), refused.count(False)) == (12, 12)
    assert 1 <= refused.count(True) <= 2


def test_a_context_too_small_for_the_brief_is_an_error():
    with scripted_model(fails(413)) as model, pytest.raises(EndpointError, match="413"):
        episode(model)


@pytest.fixture
def variables(monkeypatch):
    for name in [*ModelOptions.model_fields, "hf_token"]:
        monkeypatch.delenv(name.upper(), raising=False)
    return lambda **values: [monkeypatch.setenv(*pair) for pair in values.items()]


def test_options_come_from_flags_then_variables(variables):
    variables(MODEL_NAME="m", HF_TOKEN="hf", API_KEY=" ", MODEL_TEMPERATURE="1")
    options = model_options(model_temperature=0, model_name=None)
    assert (options.model_name, options.model_temperature) == ("m", 0)
    assert options.api_key.get_secret_value() == "hf"
    assert options.api_base_url.host == "router.huggingface.co"
    assert (options.api_timeout, options.model_context_tokens) == (600, None)
    variables(API_KEY="own")
    assert model_options().api_key.get_secret_value() == "own"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({}, "MODEL_NAME"),
        ({"MODEL_NAME": "m"}, "API_KEY or HF_TOKEN"),
        ({"MODEL_NAME": "m", "API_BASE_URL": "localhost"}, "API_BASE_URL"),
        ({"MODEL_NAME": "m", "API_KEY": "k", "API_TIMEOUT": "soon"}, "API_TIMEOUT"),
        ({"MODEL_NAME": "m", "API_KEY": "k\nX-Other: 1"}, "API_KEY: .* not printable"),
        ({"MODEL_NAME": "m", "API_KEY": "k", "MODEL_API": "soap"}, "MODEL_API"),
        *(
            ({"MODEL_NAME": "m", "API_KEY": "k", "MODEL_EXTRA_BODY": body}, cause)
            for body, cause in [
                ("{top_p: 1}", "must be a JSON object"),
                ("[1]", "must be a JSON object"),
                ('{"top_p": NaN}', "must be a JSON object"),
                ('{"stream": true}', "cannot set stream"),
            ]
        ),
    ],
)
def test_bad_options_are_refused_by_name(variables, values, cause):
    variables(**values)
    with pytest.raises(InputError, match=cause):
        model_options()


def test_a_key_meant_for_another_service_is_never_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with scripted_model(SUBMIT) as model:
        episode(model, API_KEY=None)
    assert model.keys == ["Bearer none"]
