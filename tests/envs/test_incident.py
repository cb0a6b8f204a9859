import pytest

from blueteam_env import make
from blueteam_env.baselines.agent import play
from blueteam_env.baselines.incident.shortcuts import AGENTS


@pytest.fixture
def env():
    env = make("incident/breach")
    env.reset()
    return env


def test_without_a_report_only_the_capture_and_the_rules_count(env):
    rewards = [env.step(action).reward for action in env.run.episode.solution()[:-1]]
    last = env.truncate()
    assert sum(rewards) == pytest.approx(0.25 * 0.8 + 0.25)
    quarters = [last.score_breakdown[name] for name in ("packet", "host", "gateway", "links")]
    assert (quarters, last.score) == ([pytest.approx(1), 0, 1, 0], pytest.approx(0.5))


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ({"entry_request_id": "req_9999"}, "no request"),
        ({"download_packet_id": "pkt_99999"}, "pkt_99999"),
        ({"timeline": [{"phase": "login", "timestamp": "teatime"}]}, "teatime"),
    ],
)
def test_a_bad_report_is_a_mistake_that_submits_nothing(env, report, cause):
    submission = env.run.episode.solution()[-1]
    refused = env.step(submission | {"report": submission["report"] | report})
    assert (cause in refused.action_error, refused.done) == (True, False)
    assert env.truncate().score == 0


@pytest.mark.parametrize("source", ["packet", "host", "gateway"])
@pytest.mark.parametrize("count", [2, pytest.param(200, marks=pytest.mark.slow)])
def test_the_analyst_kept_to_one_source_finds_no_link(env, source, count):
    for index in range(count):
        first = env.reset(split="test", index=index, view="text")
        steps = list(play(AGENTS[f"only_{source}"], env, first))
        assert {env.run.episode.verbs[each["action_type"]].part for each, _ in steps} == {
            source,
            None,
        }
        parts = steps[-1][1].score_breakdown
        assert parts["links"] == 0
        assert parts[source] < 1 or source == "gateway"  # which may hold all that its rules need
