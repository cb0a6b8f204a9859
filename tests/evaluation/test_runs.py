"""Playing, recording, resuming and replaying, in this process."""

import json
import threading
from html.parser import HTMLParser

import pytest
import tiny_environment
from broken_environments import Overpaying, doors
from everything import each_environment
from hypothesis import given
from hypothesis import strategies as st

from blueteam_env.baselines.agent import act
from blueteam_env.envs.env import Env
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation import report, venue
from blueteam_env.evaluation.agents import Contestant, scripted_contestant
from blueteam_env.evaluation.journal import Journal, add_line
from blueteam_env.evaluation.records import (
    AgentRecord,
    Slot,
    parse_episodes,
    read_episodes,
)
from blueteam_env.evaluation.replay import replay
from blueteam_env.evaluation.runner import Runner
from blueteam_env.evaluation.summary import summarise
from blueteam_env.evaluation.venue import Venue

TASK, AGENT = "doors/forced", AgentRecord(name="mine")
HERE = Venue(Registry())
HERE.registry.add(tiny_environment.ENVIRONMENT)


def slots(count):
    return [Slot(TASK, "test", index) for index in range(count)]


def played(agent=tiny_environment.analyst, count=1, concurrency=1):
    runner = Runner(HERE, Contestant(AGENT, "text", {TASK: lambda: agent}))
    return list(runner.run(slots(count), concurrency))


def replayed(record):
    return replay(record, Env(registry=HERE.registry), HERE.salted)


def test_a_record_holds_the_whole_episode():
    def clumsy(first):
        yield act("kick")

    (record,) = played(clumsy)
    assert (record.slot, record.generator_version, record.salted) == (slots(1)[0], 1, False)
    assert record.actions == [{"action_type": "kick"}, None]
    assert (record.rewards, record.score, record.steps, record.invalid_actions) == ([0, 0], 0, 1, 1)
    assert record.outputs[0] == f"Error: {record.action_errors[0]}"
    assert len(record.opening.split()) == 10
    assert replayed(record) is None


def test_an_agent_is_paid_nothing_before_the_end():
    place = Venue(Registry())
    place.registry.add(doors(Overpaying).environment)
    targets = place.targets(["doors/plain"])
    contestant = scripted_contestant("reference", targets, place.registry)
    (record,) = Runner(place, contestant).run(targets[0].slots("test", 1, 1), 1)
    assert record.rewards == [0, 1]


def test_episodes_run_at_the_same_time():
    meeting = threading.Barrier(4, timeout=60)

    def waits_for_the_others(first):
        meeting.wait()
        yield from tiny_environment.analyst(first)

    assert [each.score for each in played(waits_for_the_others, 4, concurrency=4)] == [1] * 4


def test_a_faulty_agent_loses_its_episode_and_gets_no_score():
    def faulty(first):
        yield "check"

    (record,) = played(faulty)
    assert (record.score, bool(record.error)) == (None, True)
    assert parse_episodes([record.line()], "file") == [record]


def test_a_task_is_given_up_after_many_errors_in_a_row():
    errors = [each.error for each in played(lambda first: 1 / 0, 20)]
    assert sorted(error.partition(":")[0] for error in errors) == (
        ["ZeroDivisionError"] * 16 + ["not played"] * 4
    )


@each_environment
def test_an_agent_cannot_tell_a_server_from_this_process(environment, server):
    def opening(env):
        return env.reset(f"{environment.name}/{environment.tasks[0].name}", seed=0)

    there, here = Venue(HERE.registry, server.url).visit(opening), HERE.visit(opening)
    assert (type(there), dict(there)) == (type(here), dict(here))


def test_an_episode_whose_connection_is_lost_starts_again(monkeypatch):
    undisturbed, step, failures = played(), Env.step, iter([False, True, True])

    def flaky(self, action):
        if next(failures, False):
            raise ConnectionError("lost")
        return step(self, action)

    monkeypatch.setattr(Env, "step", flaky)
    monkeypatch.setattr(venue, "RETRY_PAUSES", (0, 0))
    assert played() == undisturbed
    failures = iter([True] * 3)
    assert [(each.score, each.error) for each in played()] == [(None, "ConnectionError: lost")]


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda record: record.rewards.__setitem__(0, 0.5), "step 1 pays 0, but 0.5 is recorded"),
        (lambda record: record.actions[-1].update(door="x"), "pays 0, but 1 is recorded"),
        (lambda record: record.actions[0].update(action_type="submit_report"), "ends after step 1"),
        (lambda record: setattr(record, "score", 0.9), "the score is 1.0, but 0.9 is recorded"),
        (lambda record: setattr(record, "generator_version", 7), "version differs: 7 then, 1 now"),
        (lambda record: setattr(record, "task_id", "doors/gone"), "unknown task 'doors/gone'"),
    ],
)
def test_replay_names_what_differs(change, finding):
    (record,) = played()
    assert replayed(record) is None
    change(record)
    assert finding in replayed(record)


@pytest.mark.parametrize(("then", "now"), [("", "pepper"), ("pepper", ""), ("pepper", "cumin")])
def test_replay_tells_another_salt_without_the_file_holding_it(then, now, configure):
    configure(salt=then)
    (record,) = played()
    assert (replayed(record), b"pepper" in record.line()) == (None, False)
    configure(salt=now)
    assert "salt" in replayed(record)


@pytest.mark.parametrize("kept", [0, 1, 30, -1])
def test_a_run_killed_in_the_middle_of_a_line_resumes(tmp_path, kept):
    first, second = played(count=2)
    journal = Journal(tmp_path)
    journal.path.write_bytes(first.line() + second.line()[:kept])
    expected = [first, second] if kept == -1 else [first]
    assert journal.resume(slots(3), AGENT, HERE) == expected
    journal.append(second)
    assert read_episodes(tmp_path) == [*expected, second]


def test_resuming_plays_errors_again_and_keeps_episodes_that_were_not_asked_for(tmp_path):
    journal, records = Journal(tmp_path), played(count=3)
    records[0].error, records[0].score = "500", None
    for record in records:
        journal.append(record)
    assert journal.resume(slots(2), AGENT, HERE) == records[1:2]
    assert read_episodes(journal.path) == records[1:]


def test_a_folder_that_holds_something_else_is_left_as_it_is(tmp_path, configure):
    journal, line = Journal(tmp_path), played()[0].line()
    configure(salt="pepper")
    for contents, agent, cause in [
        (line, AgentRecord(name="llm", model="m"), r"a run of mine, not llm \(model m\)"),
        (line, AGENT, "the salt differs"),
        (b"my notes", AGENT, "line 1"),
        (line.replace(b"\n", b"\r") * 2, AGENT, "line 1"),
        (line[:30] + line, AGENT, "line 1"),
        (line.replace(b"\n", b","), AGENT, "line 1"),
    ]:
        journal.path.write_bytes(contents)
        with pytest.raises(InputError, match=cause):
            journal.resume(slots(1), agent, HERE)
        assert journal.path.read_bytes() == contents


def test_a_file_saved_on_windows_or_with_fields_from_a_later_release_reads_the_same(tmp_path):
    records, path = played(count=2), tmp_path / "saved.jsonl"
    lines = [json.dumps(each.model_dump() | {"later": 1}) for each in records]
    path.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    assert read_episodes(path) == records


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "holds no episodes"),
        (b'\n{"format_version":1,"task', "line 2 .* cut short"),
        (b"[1]", "not an episode"),
        (b'{"format_version":2}', "format_version 2; this release reads 1"),
        (b'{"format_version":1,"agent":{"name":"a"}}', "task_id: Field required"),
        (b'{"format_version":1,"agent":{"name":"a"},"task_id":"t","rewards":[1]}', "in length"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, contents, cause):
    (tmp_path / "episodes.jsonl").write_bytes(contents)
    with pytest.raises(InputError, match=cause):
        read_episodes(tmp_path)


@given(st.integers(0, 1500), st.binary(max_size=3))
def test_a_damaged_line_is_read_or_refused_and_never_raises_anything_else(position, noise):
    line = played()[0].line()
    try:
        records = parse_episodes([line[:position] + noise + line[position + 1 :]], "file")
    except InputError as error:
        assert str(error).startswith("file, line 1")
    else:
        assert isinstance(replayed(records[0]), str | None)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_in_the_report_evidence_and_a_models_words_stay_text():
    attack = '</pre><script>alert(1)</script><img src=x onerror="alert(1)">'
    (record,) = played()
    record.opening = record.task_description = record.outputs[0] = record.error = attack
    record.actions[0]["door"], record.score_breakdown = attack, {attack: 1}
    record.messages = [{"role": "assistant", "content": attack + "\ud800"}]
    page = Page(report.render(AgentRecord(name=attack), {TASK: summarise([record])}, [record]))
    assert "svg" in page.tags
    assert {"script", "img", "link"}.isdisjoint(page.tags)
    assert {"src", "href", "onerror"}.isdisjoint(page.attributes)
    assert page.text.count(attack) == 9


def test_the_report_of_a_large_run_shows_its_worst_and_best_and_says_that_it_is_a_sample():
    records = played(count=100)
    for record in records:
        record.score = record.index / 100
    page = Page(report.render(AGENT, {TASK: summarise(records)}, records))
    assert "40 of 100 episodes" in page.text
    assert 0 < page.text.index("test 0\n") < page.text.index("test 99\n")


@pytest.mark.parametrize("kept", [0, 30, -1])
def test_an_episode_added_after_a_torn_line_is_not_lost(tmp_path, kept):
    first, second = played(count=2)
    path = tmp_path / "sittings.jsonl"
    path.write_bytes(first.line() + second.line()[:kept])
    add_line(path, second.line(), wait_seconds=0)
    assert read_episodes(path, pytest.fail) == [first, *[second] * (2 if kept == -1 else 1)]
