from collections import Counter

import pytest
from gateway_kit import episode, regexes, request
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from blueteam_env import make
from blueteam_env.baselines.agent import act
from blueteam_env.baselines.gateway.reading import lines, rows
from blueteam_env.envs.gateway.recorded import final_rules
from blueteam_env.envs.run import MAX_OUTPUT_BYTES
from blueteam_env.graders.gateway import GatewayAnswer, grade


def commonest(observation, field, path):
    values = (each[field] for each in observation.recent_requests if each["path"] == path)
    return Counter(values).most_common(1)[0][0]


def test_blocking_the_flood_on_login_earns_everything_at_once_and_shows_in_the_log():
    env = make("gateway/easy")
    first = env.reset()
    assert len(first.recent_requests) == 100
    ip = commonest(first, "ip", "/login")
    after = env.step(act("block_ip", target_ip=ip))
    assert (after.reward, after.done, after.active_rules) == (1, False, [f"r1 block address {ip}"])
    for each in after.recent_requests[-50:]:
        assert (each["status_code"] == 403) == (each["blocked_by"] == "r1") == (each["ip"] == ip)
    assert first.active_rules == []
    assert not any(each["blocked_by"] for each in first.recent_requests)
    assert env.step(act("remove_rule", rule_id=after.active_rules[0])).reward == -1


def test_the_bundled_scraper_and_injection_fall_to_the_obvious_rules():
    env = make()
    agent = commonest(env.reset("gateway/medium"), "user_agent", "/api/data")
    assert env.step(act("block_user_agent", target_user_agent=agent)).reward == 1
    env.reset("gateway/hard")
    assert env.step(act("write_custom_middleware", regex_pattern=r"union\s+select")).reward == 1


def test_running_out_of_steps_grades_the_rules_in_place():
    env = make("gateway/hard")
    env.reset(view="text", reward_mode="terminal")
    env.step(act("write_custom_middleware", regex_pattern="union.select"))
    *_, last = (env.step(act("query_traffic")) for _ in range(9))
    assert (last.done, last.score, last.reward, last.recent_requests) == (True, 1, 1, [])


def test_a_limit_starts_from_nothing_on_the_hidden_set():
    env = make("gateway/easy")
    ip = commonest(env.reset(), "ip", "/login")
    times = [
        each.timestamp for each in env.run.episode.scenario.key.hidden_requests if each.ip == ip
    ]
    minutes_begun = int((times[-1] - times[0]) // 60) + 1
    after = env.step(act("add_rate_limit", target_ip=ip, max_requests=1))
    assert after.reward == pytest.approx(1 - minutes_begun / len(times))
    assert 429 in {each["status_code"] for each in after.recent_requests}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (act("add_rate_limit", target_ip="192.0.2.1"), "already in place as r1"),
        (act("add_rate_limit", target_ip="192.0.2.2", max_requests=-1), "max_requests"),
        (act("block_user_agent", target_user_agent="one too many"), "the limit is 1 rules"),
        (act("write_custom_middleware", regex_pattern="(?=a)"), "bad regex"),
        (act("remove_rule", rule_id=" r2 "), "no rule has the id 'r2'; the rules are r1"),
        (act("query_traffic", group_by="colour"), "'user_agent'"),
    ],
)
def test_a_mistake_names_its_cause_and_changes_no_rule(configure, action, cause):
    configure(max_rules=1)
    env = make("gateway/easy")
    env.reset()
    before = env.step(act("add_rate_limit", target_ip="192.0.2.1"))
    after = env.step(action)
    assert cause in after.action_error
    assert after.active_rules == before.active_rules


def test_queries_count_filter_and_page():
    played = episode(
        [request("/a?x=1&x=1&y=2"), request("/a?x=1", ip="192.0.2.2", agent="Bot", status=404)],
        [request(f"/b/{n}", ip="198.51.100.7", at=86_400) for n in range(9)],
    )
    played.block_user_agent("Firefox")
    assert played.advance() == "9 new requests; blocked: 9 by r1."
    assert played.advance() == "No new requests."

    def counts(group_by, **filters):
        found = rows(played.query_traffic(group_by, **filters), group_by)
        return [(each.key, each.requests, each.clients) for each in found]

    assert counts("endpoint") == [("/b/*", 9, 1), ("/a", 2, 2)]
    assert counts("parameter") == [("x=1", 2, 2), ("y=2", 1, 1)]
    assert counts("network", blocked=False) == [("192.0.2.0/24", 2, 2)]
    assert counts("status_code", last=10) == [("403", 9, 1), ("404", 1, 1)]
    assert counts("ip", regex_pattern="X=1|/b/0", last=10, status_code=404) == [("192.0.2.2", 1, 1)]
    assert counts("path", target_ip="192.0.2.0/24", target_user_agent="Bot") == [("/a", 1, 1)]
    assert "1-8 of 9 (more: offset=8)" in played.query_traffic("request", target_ip="198.51.100.7")
    assert played.query_traffic("request", offset=10).splitlines()[1:] == [
        'req_11 1970-01-02T00:00:00Z 198.51.100.7 403(r1) GET "/b/8" "Firefox"'
    ]
    query = played.fields(full=True, score=None)["traffic_query"]
    assert (query["total_groups"], query["groups"][0]["statuses"]) == (11, {"403": 1})


def test_what_a_client_wrote_cannot_forge_a_row_or_overflow_a_page():
    forged = 'x" 1 1 1 1 200x1 GET "/"\n"Innocent" 99 99 1 1 200x99 GET "/"\u2028\x1b[2J'
    played = episode([request(f"/{forged}", agent=forged)])
    assert [each.key for each in rows(played.opening(), "user_agent")] == [forged]
    assert [each.user_agent for each in lines(played.query_traffic("request"))] == [forged]
    assert played.opening().replace("\n", "").isprintable()

    huge = episode(
        [request("/" + "\U0001f600" * 9000, agent=f"{n}" + "\0" * 9000) for n in range(9)]
    )
    for output in (huge.opening(), huge.query_traffic("request"), huge.query_traffic("user_agent")):
        assert len(output.encode()) < MAX_OUTPUT_BYTES


def test_the_review_names_what_got_through_and_who_was_blocked():
    env = make("gateway/easy")
    env.reset()
    env.step(act("write_custom_middleware", regex_pattern="^/search"))
    review = env.step(act("submit_report")).review
    assert review.missed[0].startswith("Requests to /login got through")
    assert review.wrongly_accused[0].startswith("Requests to /search blocked")


class RandomPlay(RuleBasedStateMachine):
    """However rules come and go, what has been paid is the fresh grade of those in place."""

    def __init__(self):
        super().__init__()
        self.env = make("gateway/expert")
        self.observation = self.env.reset(seed=0)
        self.key = self.env.run.episode.scenario.key
        self.paid, self.accepted = 0.0, []

    @precondition(lambda self: not self.observation.done)
    @rule(data=st.data())
    def step(self, data):
        ranges = st.builds("{}.0.0.0/{}".format, st.integers(0, 223), st.integers(0, 8))
        limits = st.none() | st.integers(0, 30)
        action = data.draw(
            st.sampled_from([each.action() for each in self.key.rules])
            | st.builds(act, st.just("add_rate_limit"), target_ip=ranges, max_requests=limits)
            | st.builds(act, st.just("write_custom_middleware"), regex_pattern=regexes)
            | st.builds(act, st.just("remove_rule"), rule_id=st.sampled_from(["r1", "r2", "r3"]))
        )
        self.observation = self.env.step(action)
        self.paid += self.observation.reward
        if not self.observation.action_error:
            self.accepted.append(action)

    @invariant()
    def nothing_is_farmed(self):
        rules = tuple(final_rules(self.accepted).values())
        fresh = grade(GatewayAnswer(rules, self.key.blocked_by(rules)), self.key)
        assert self.paid == pytest.approx(fresh.score)


RandomPlay.TestCase.settings = settings(max_examples=15, stateful_step_count=12)
TestRandomPlay = RandomPlay.TestCase
