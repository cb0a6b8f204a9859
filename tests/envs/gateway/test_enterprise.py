"""Playing gateway/enterprise."""

import json
import re

import pytest
from sites import REGISTRY, SMALL, row, site, small_site

from blueteam_env import make
from blueteam_env.envs.gateway.recorded import final_rules
from blueteam_env.envs.models import ResetOptions
from blueteam_env.envs.run import Run
from blueteam_env.errors import ActionError, EpisodeStateError, InputError
from blueteam_env.scenarios.gateway.enterprise import trail
from blueteam_env.training import demonstration, environment_factory, task_rows
from blueteam_env.world.site.clients import traits
from blueteam_env.world.site.programs import SPREAD
from blueteam_env.world.site.shop import errands

SUBMIT = {"action_type": "submit_report"}
# What anyone who tells programs from browsers would write without having seen the log.
KNOWN = re.compile(
    r"hosting|mobile|HTTP/1\.1|Windows|Apple|Linux|Android|macOS|Mac OS|Mobile|Firefox|Safari|br"
    r"|Chrome/?(\(.*)?|0123456789|0/24|\s*|agent|language|encoding"
)


def start(scenario, level=10):
    task = REGISTRY.find(f"gateway/enterprise@{level}")
    return Run(task, scenario, ResetOptions(seed=0))


def rule(expression, **limit):
    return {"action_type": "add_rule", "expression": expression, **limit}


def end_with(scenario, *actions):
    run = start(scenario)
    seen = [run.step(each) for each in (*actions, SUBMIT)]
    assert [each.action_error for each in seen if each.action_error] == []
    return seen[-1]


def detection(scenario, *actions):
    return end_with(scenario, *actions).score_breakdown["detection_rate"]


@pytest.mark.parametrize(
    ("level", "seed", "changes"),
    [
        (1, 0, {}),
        (10, 0, SMALL),
        *(
            pytest.param(level, seed, {}, marks=pytest.mark.slow)
            for level in range(1, 11)
            for seed in (1, 2, 3)
        ),
    ],
)
def test_the_guide_sees_all_that_it_uses_and_wins_within_the_budget(level, seed, changes):
    scenario, traffic = site(level, seed, **changes)
    run = start(scenario, level)
    actions, seen, hunts = run.episode.solution(), run.observation.output, []
    assert len(run.episode.reasons()) == len(actions) - 1
    for action in actions:
        for text in re.findall(r"'([^']*)'", action.get("sql") or action.get("expression") or ""):
            for part in [text] if KNOWN.fullmatch(text) else re.split("[%|]", text):
                assert KNOWN.fullmatch(part) or part in traits() or part in seen
        observation = run.step(action)
        assert observation.action_error is None
        seen += observation.output
        if "profiles" in action.get("sql", ""):
            hunts.append([line.split("\t") for line in observation.output.split("\n")[1:]])
    assert observation.score == 1
    for kit in traffic.kits:
        shown = hunts[list(errands()).index(kit.errand.name)]
        rates = [int(f) / int(n) for _, signs, n, f in shown if {*signs.split()} == {*kit.fixed}]
        assert rates[0] == pytest.approx(kit.fails, abs=0.12)


def test_a_rule_earns_what_it_costs_the_attacker_to_get_round_it():
    scenario, traffic = small_site()
    main, spare = (kit for kit in traffic.kits if kit.attacker == 0)
    tests = trail.tests(traffic.shop)
    against_main, against_spare = (trail.rule_against(traffic.shop, [k]) for k in (main, spare))

    def lost(*expressions):
        return pytest.approx(detection(scenario, *map(rule, expressions)) * SMALL["attackers"])

    assert lost(against_main, against_spare) == 1
    assert lost(against_main) == spare.price > 0
    assert lost(against_spare) == 0
    costs = {name: cost for name, cost in main.costs.items() if name in tests}
    assert {bool(cost) for cost in costs.values()} == {True, False}
    for name, cost in costs.items():
        assert lost(f"{against_main} AND {tests[name]}", against_spare) == cost


@pytest.mark.parametrize("column", ["ip", "session"])
def test_listing_what_an_attacker_has_used_earns_nothing(column):
    scenario, _ = site(2, 0)
    right = scenario.key.answers.attackers[0].rule
    used = start(scenario).episode.select(f"SELECT DISTINCT {column} FROM requests WHERE {right}")
    listed = ", ".join(f"'{each}'" for (each,) in used.rows)
    assert detection(scenario, rule(f"{column} IN ({listed})")) == 0


def test_a_limit_that_only_slows_an_attacker_earns_something():
    scenario, traffic = site(1, 0)
    limit = {"action": "limit", "per": "session", "max_requests": 1}
    earned = detection(scenario, rule(scenario.key.answers.attackers[0].rule, **limit))
    assert 0.15 < earned <= traffic.kits[0].costs[SPREAD] + 1e-9


def test_only_the_first_levels_say_whose_requests_a_rule_refuses():
    assert [level for level in range(1, 11) if row(level)["feedback"]] == [1, 2, 3]
    scenario = site(1, 0)[0]
    run = start(scenario, 1)
    told = run.step(rule(scenario.key.answers.attackers[0].rule))
    assert re.search(r"refused (\d+): \1 from attackers, and 0 honest", told.output)
    assert told.reward == run.report_grade()["score"] == 1
    assert run.step({"action_type": "remove_rule", "rule_id": "r1"}).reward == -1

    scenario = small_site()[0]
    run = start(scenario)
    untold = run.step(rule(scenario.key.answers.attackers[0].rule))
    assert re.search(r"refused \d+\.$", untold.output)
    assert untold.reward == 0
    with pytest.raises(EpisodeStateError, match="graded at its end"):
        run.report_grade()


def test_query_traffic_shows_the_log_under_the_rules_in_place():
    run = start(site(1, 0)[0], 1)
    (posts,), *_ = run.episode.select("SELECT count(*) FROM requests WHERE method = 'POST'").rows
    run.step(rule("method = 'POST'"))
    look = {"action_type": "query_traffic", "group_by": "status_code"}
    groups = run.step(look | {"blocked": True}).traffic_query["groups"]
    assert [(each["key"], each["requests"]) for each in groups] == [("403", posts)]
    assert run.step(look | {"last": 7, "target_ip": "0.0.0.0/0"}).traffic_query["matched"] == 7


@pytest.mark.parametrize(
    ("action", "advice"),
    [
        (rule("1", action="limit"), "needs max_requests"),
        (rule("1", max_requests=3), 'action="limit"'),
        (rule("1", action="limit", per="country", max_requests=1), "fingerprint"),
        (rule("0"), "already in place as r1"),
        ({"action_type": "remove_rule", "rule_id": "r2"}, "the rules are r1"),
    ],
)
def test_a_mistake_says_what_would_do_and_changes_no_rule(action, advice):
    run = start(site(1, 0)[0], 1)
    run.step(rule("0"))
    observation = run.step(action)
    assert advice in observation.action_error
    assert observation.active_rules == ["r1 block 0"]


def test_a_rule_that_fails_on_the_later_traffic_refuses_nothing():
    scenario, traffic = site(1, 0)
    later = traffic.next[0][0].requests[0].session.name
    failing = f"iif(session = '{later}', user_agent ->> 'a', 1)"
    breakdown = end_with(scenario, rule(failing)).score_breakdown
    assert (breakdown["detection_rate"], breakdown["false_positive_rate"]) == (0, 0)


def test_the_review_gives_the_reply_a_right_rule_and_who_was_harmed():
    scenario, traffic = small_site()
    partner, record = traffic.partners[0]
    endpoint = traffic.shop.endpoints[partner.errand.name]
    review = end_with(scenario, rule(f"endpoint = '{endpoint}' AND idle < 10")).review
    for line, attacker in zip(review.missed, scenario.key.answers.attackers, strict=True):
        assert attacker.name in line
        assert attacker.rule in line
    assert record.name in review.wrongly_accused[0]
    assert "Shoppers' visits that r1 spoilt" in review.wrongly_accused[-1]


def test_expressions_are_not_exported_as_if_they_had_never_been_written():
    with pytest.raises(ActionError, match="nginx"):
        final_rules([rule("1")])


@pytest.fixture
def folder(tmp_path):
    task = REGISTRY.find("gateway/enterprise@1")
    task.environment.save(site(1, 0)[0], tmp_path, "mine", force=False)
    return tmp_path


def test_an_exported_scenario_plays_as_the_generated_one(folder):
    env, run = make("gateway/mine", scenarios=folder), start(site(1, 0)[0], 1)
    assert env.reset().output == run.observation.output
    for action in run.episode.solution():
        mine, theirs = env.step(action), run.step(action)
        assert (mine.output, mine.score) == (theirs.output, theirs.score)


def edit_key(folder, **changes):
    document = json.loads((folder / "mine.json").read_text())
    document["answer_key"]["honest"] |= changes
    (folder / "mine.json").write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        (lambda folder: (folder / "mine.hidden").unlink(), "needs mine.hidden beside it"),
        (lambda folder: (folder / "mine.sqlite").write_text("no database" * 99), "cannot be read"),
        (lambda folder: (folder / "mine.sqlite").write_text(""), "needs the table requests"),
        (lambda folder: edit_key(folder, first=2), "share a request"),
        (lambda folder: edit_key(folder, first=10**6), "has request 1000000"),
        (lambda folder: edit_key(folder, visits=[]), "visits"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(folder, damage, advice):
    damage(folder)
    with pytest.raises(InputError, match=advice):
        make("gateway/mine", scenarios=folder)


@pytest.mark.parametrize("suffix", [".sqlite", ".hidden"])
def test_an_episode_survives_an_emptied_cache(suffix):
    scenario = site(1, 0)[0]
    scenario.present().with_suffix(suffix).unlink()
    assert end_with(scenario, rule(scenario.key.answers.attackers[0].rule)).score == 1


def test_a_row_of_ones_own_must_have_traits_enough(tmp_path):
    level = {"environment": "gateway", "tier": "enterprise@1", "level": {"attackers": 5}}
    (tmp_path / "mine.json").write_text(json.dumps(level))
    with pytest.raises(InputError, match="need a stealth over"):
        make("gateway/mine", scenarios=tmp_path)


def test_a_trainer_can_play_the_guides_demonstration():
    (given,) = task_rows("gateway/enterprise@1", n=1)
    assert given["environment"] == "gateway/enterprise"
    rollout = environment_factory("gateway/enterprise@1")["gateway/enterprise"]()
    rollout.reset(**given)
    for message in demonstration("gateway/enterprise@1", given["seed"])["messages"]:
        for call in message.get("tool_calls", ()):
            getattr(rollout, call["function"]["name"])(**call["function"]["arguments"])
    assert rollout.get_reward() == 1
