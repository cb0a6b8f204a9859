"""Limits, errors and credentials, as real services have them."""

import json
import threading
import time
from email.utils import formatdate
from itertools import count

import pytest
from model_episodes import CHECK, FORCED, SUBMIT, WRITTEN, episode, recorded, run
from model_services import as_tgi_reads, assistants, gemini_error, tgi_error
from scripted_model import SILENCE, Answer, fails, message, says, scripted_model, tool_call

from blueteam_env.baselines.llm import pacing
from blueteam_env.baselines.llm.complaints import Complaint
from blueteam_env.baselines.llm.connection import retry_after
from blueteam_env.baselines.llm.errors import (
    BadRequestError,
    BusyError,
    PassingError,
    StopRunError,
    TooLongError,
)
from blueteam_env.baselines.llm.options import ModelOptions

TGI_TOO_LONG = tgi_error(
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. "
    "Given: 5000 `inputs` tokens and 100 `max_new_tokens`",
    "validation",
)
GEMINI_TOO_LONG = gemini_error(
    "The input token count (5000) exceeds the maximum number of tokens allowed (4096)."
)
BUSY = fails(429, "Rate limit reached: too many tokens a minute")


def rambles(words):
    return message(content="word " * words, tool_calls=[tool_call("check", '{"door": "x"}')])


def test_nothing_is_forgotten_until_the_endpoint_objects():
    with scripted_model(rambles(5000)) as model:
        record = recorded(model)
    last = model.requests[-1]["messages"]
    assert (len(json.dumps(last)) > 250_000, last) == (True, record.messages[:-1])
    assert (record.history_dropped, record.tools_as_text) == (False, False)


@pytest.mark.parametrize("too_long", [TGI_TOO_LONG, GEMINI_TOO_LONG])
def test_history_is_dropped_when_the_endpoint_objects_and_the_record_says_so(too_long):
    def narrow(request):
        return too_long if len(json.dumps(request["messages"])) > 8000 else rambles(200)

    with scripted_model(narrow) as model:
        record = recorded(model)
    assert (record.error, record.steps, record.history_dropped) == (None, 12, True)


def test_a_reply_that_the_prompt_left_no_room_for_costs_no_step():
    def vllm(request):
        room = 2000 - len(json.dumps(request["messages"])) // 4
        usage = {"prompt_tokens": 2000 - room, "completion_tokens": min(room, 600)}
        if room < 500:
            return message("length", usage, content="word")
        return message("tool_calls", usage, content="word " * 200, tool_calls=[check])

    check = tool_call("check", {"door": FORCED})
    with scripted_model(vllm) as model:
        record = recorded(model)
    assert (record.steps, record.invalid_actions, record.history_dropped) == (12, 0, True)
    assert record.tokens["completion"] > 12 * 600


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (tgi_error("`inputs` must have less than 4096 tokens. Given: 4545", "x"), TooLongError),
        (gemini_error("The input token count exceeds the maximum allowed 9."), TooLongError),
        (fails(400, "prompt is too long: 9 tokens > 8 maximum"), TooLongError),
        (fails(400, "This model's maximum prompt length is 8"), TooLongError),
        (fails(400, "Your request exceeded model token limit: 8"), TooLongError),
        (fails(400, "Range of input length should be [1, 8]"), TooLongError),
        (fails(429, "Request too large for m on tokens per min (TPM)"), TooLongError),
        (BUSY, BusyError),
        (fails(529, "Overloaded"), BusyError),
        (fails(429, "You exceeded your quota", code="insufficient_quota"), StopRunError),
        (fails(500, "The upstream took too long"), PassingError),
        (fails(422, "Bad field", input="a tool's context length"), BadRequestError),
    ],
)
def test_an_error_is_known_by_its_wording(answer, kind):
    assert Complaint.of(answer.status, json.dumps(answer.body)).kind([]) is kind


def test_the_record_says_when_tools_fell_back_to_text():
    refusal = fails(400, '"auto" tool choice requires --enable-auto-tool-choice')
    with scripted_model(refusal, says(WRITTEN)) as model:
        record = recorded(model)
    assert (record.score, record.tools_as_text) == (1, True)


def test_tgi_sees_past_calls_and_a_call_that_it_cannot_parse_costs_a_step():
    garbled = tgi_error(
        f"Tool error: Failed to parse generated text: EOF, too long: {WRITTEN}", "tool_error"
    )
    check = message(content="", tool_calls=[tool_call("check", {"door": FORCED}, "0")])
    with scripted_model(garbled, check, garbled, SUBMIT) as model:
        record = recorded(model)
    assert [bool(each) for each in record.action_errors] == [True, False, True, False]
    assert (record.score, record.tools_as_text, record.history_dropped) == (1, False, False)
    assert FORCED in as_tgi_reads(model.requests[-1])[4]


def test_a_reply_that_the_server_broke_off_is_asked_for_again_at_no_cost():
    broken = [
        message("insufficient_system_resource", content=WRITTEN),
        Answer({"error": {"code": 502, "message": "Provider returned error"}}),
    ]
    with scripted_model(*broken, CHECK, SUBMIT) as model:
        record = recorded(model)
    assert (record.score, record.steps, record.invalid_actions) == (1, 2, 0)


class Clock:
    """Time that passes only when somebody sleeps."""

    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr(pacing, "monotonic", lambda: self.now)
        monkeypatch.setattr(pacing.Pacer, "sleep", lambda _, seconds: self.sleep(seconds))

    def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "30"}])
def test_a_burst_of_429s_loses_no_episode(monkeypatch, headers):
    clock, told = Clock(monkeypatch), []
    busy = Answer(BUSY.body, 429, headers=headers)
    with scripted_model(lambda _: busy if clock.now < 30 else SUBMIT) as model:
        records = list(run(model, 20, tell=told.append, API_RETRIES="0"))
    assert [each.score for each in records] == [1] * 20
    # Pauses that double from a quarter of a second pass 30 s with the seventh.
    assert len(model.requests) - 20 == (1 if headers else 7)
    assert "Rate limit reached" in told[0]


@pytest.mark.slow
def test_a_real_burst_of_30_seconds_loses_none_of_100_episodes():
    ends = time.monotonic() + 30
    with scripted_model(lambda _: BUSY if time.monotonic() < ends else SUBMIT) as model:
        assert [each.score for each in run(model, 100, concurrency=8)] == [1] * 100


def test_one_workers_429_holds_back_the_others(monkeypatch):
    waiting, sleep, arrivals = threading.Semaphore(0), pacing.Pacer.sleep, count()
    everybody, paused = threading.Barrier(3, timeout=60), threading.Event()

    def limited_once(request):
        place = next(arrivals)
        if place < 3:
            everybody.wait()
        if place == 0:
            return Answer(BUSY.body, 429, headers={"Retry-After": "500"})
        paused.wait(60)
        return CHECK

    def counted_sleep(pacer, seconds):
        if not paused.is_set():
            paused.set()
            if all(waiting.acquire(timeout=20) for _ in range(2)):
                pacer.stop("all three were waiting")
            pacer.stop("the others went on")
        waiting.release()
        sleep(pacer, seconds)

    monkeypatch.setattr(pacing.Pacer, "sleep", counted_sleep)
    with scripted_model(limited_once) as model, pytest.raises(StopRunError, match="all three"):
        list(run(model, 3, concurrency=3))
    assert len(model.requests) == 3


def test_a_limit_that_does_not_lift_stops_the_run(monkeypatch):
    clock = Clock(monkeypatch)
    with scripted_model(BUSY) as model, pytest.raises(StopRunError, match=r"429.*API_BUSY_WAIT"):
        list(run(model, 5, API_BUSY_WAIT="100"))
    assert 70 <= clock.now <= 110


def test_retry_after_is_read_in_each_form():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600
    assert [retry_after({"retry-after": each}) for each in ("nan", "soon", "-1")] == [None, None, 0]


def test_closing_a_run_does_not_wait_for_the_model():
    def silent_after_the_first(request):
        return SUBMIT if next(arrivals) == 0 else SILENCE

    arrivals = count()
    with scripted_model(silent_after_the_first) as model:
        records = run(model, 2, concurrency=2)
        next(records)
        closing = threading.Thread(target=records.close)
        closing.start()
        closing.join(30)
        assert not closing.is_alive()


NO_TOOLS_WITH_EFFORT = "Function tools with reasoning_effort are not supported. Use /v1/responses."


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        (fails(400, "Unsupported value: 'temperature' does not support 0"), "'temperature'"),
        (fails(400, NO_TOOLS_WITH_EFFORT), "try --api responses"),
        (fails(400, "Unknown field parallel_tool_calls"), "parallel_tool_calls"),
        (fails(400, "max_tokens is too large: 999999"), "max_tokens"),
        (fails(404, "The model does not exist"), "does not exist"),
        (fails(402, "Insufficient Balance"), "Balance"),
    ],
)
def test_a_refused_setting_stops_the_run_with_its_cause(refusal, cause):
    with scripted_model(refusal) as model, pytest.raises(StopRunError, match=cause):
        next(run(model, 50, concurrency=4, MODEL_EXTRA_BODY='{"parallel_tool_calls": false}'))
    assert len(model.requests) <= 4 + 1
    assert all("tools" in each for each in model.requests)


def test_a_request_that_is_refused_for_its_evidence_loses_only_its_episode():
    with scripted_model(Answer("<html>Blocked</html>", 403), says("OK"), SUBMIT) as model:
        errors = [each.error for each in run(model, 3)]
    assert ["403" in error for error in errors if error] == [True]
    assert not assistants(model.requests[1]) and "door" not in str(model.requests[1]["messages"])


def test_effort_and_the_extra_body_are_sent_and_recorded():
    extra = {"chat_template_kwargs": {"enable_thinking": True}, "api_key": "upstream-secret"}
    with scripted_model(SUBMIT) as model:
        agent = recorded(
            model, MODEL_REASONING_EFFORT="low", MODEL_EXTRA_BODY=json.dumps(extra)
        ).agent
    assert model.requests[0].items() >= (extra | {"reasoning_effort": "low"}).items()
    assert (agent.reasoning_effort, agent.extra_body) == ("low", extra | {"api_key": "[key]"})


@pytest.fixture
def openai_account(monkeypatch):
    for name in ("ORG_ID", "PROJECT_ID", "API_KEY", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    headers = "authorization: Bearer private\nX-Team: private-team\nUser-Agent: private"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)


@pytest.mark.parametrize(("key", "sent"), [("own", "Bearer own"), (None, "Bearer none")])
def test_an_openai_account_reaches_no_other_endpoint(openai_account, key, sent):
    with scripted_model(SUBMIT) as model:
        episode(model, API_KEY=key)
    assert (model.keys, "private" in str(model.headers)) == ([sent], False)


def test_openai_gets_the_accounts_headers_but_they_cannot_replace_the_key(
    openai_account, monkeypatch
):
    monkeypatch.setattr(ModelOptions, "is_openai", True)
    with scripted_model(SUBMIT) as model:
        episode(model)
    names = ("openai-organization", "openai-project", "x-team", "authorization")
    sent = [model.headers[0][name] for name in names]
    assert sent == ["private-ORG_ID", "private-PROJECT_ID", "private-team", "Bearer sk-secret"]


@pytest.mark.parametrize(
    ("url", "is_openai", "public"),
    [
        ("https://api.openai.com/v1/", True, "https://api.openai.com/v1"),
        ("https://EU.api.openai.com:443/v1", True, "https://eu.api.openai.com/v1"),
        ("http://api.openai.com/v1", False, "http://api.openai.com/v1"),
        ("https://api.openai.com.example/v1", False, "https://api.openai.com.example/v1"),
        ("https://api.openai.com@a.example/v1", False, "https://a.example/v1"),
        ("http://[::1]:81/sk-1/v1?key=k#f", False, "http://[::1]:81/[key]/v1"),
    ],
)
def test_an_address_is_judged_by_its_host_and_recorded_without_credentials(url, is_openai, public):
    given = ModelOptions.model_validate({"MODEL_NAME": "m", "API_BASE_URL": url, "API_KEY": "sk-1"})
    assert (given.is_openai, given.public_url) == (is_openai, public)


def test_credentials_in_the_address_are_used_and_never_recorded():
    with scripted_model(CHECK, fails(400, "no: hunter2, k3y, sk-secret")) as model:
        url = model.url.replace("//", "//me:hunter2@") + "?api-version=1&key=k3y"
        record = recorded(model, API_BASE_URL=url)
    assert model.paths[0] == "/v1/chat/completions?api-version=1&key=k3y"
    assert record.agent.endpoint == model.url
    assert record.error.endswith("no: [key], [key], [key]")
