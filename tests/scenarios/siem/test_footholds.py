"""The key of siem/contain is true of the world, and each foothold in it can be found."""

import hashlib
import json
import re
from functools import cache

import pytest
from comeback import steps_after

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders.siem_contain import right_report
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem import trails
from blueteam_env.scenarios.siem.contain.generator import build, cut, record
from blueteam_env.scenarios.siem.contain.levels import Level, rows
from blueteam_env.scenarios.siem.contain.trails import QUERIES, confirmed_requests
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.dice import Dice
from blueteam_env.world.entrenchment import listed
from blueteam_env.world.techniques import techniques

# The intruders of the highest level, in a small organisation.
SMALL = {"machines": 24, "days": 3, "events": 3000, "errands": 30, "projects": 2, "twins": 1}
DEEP = SMALL | {"steps": 14, "hops": 4}
CASES = {
    "first level": (1, 0, {}),
    "one intruder": (10, 1, DEEP | {"others": 0, "steps": 22, "hops": 6}),
    "two intruders": (10, 2, DEEP),
    "short of steps": (10, 3, DEEP | {"max_steps": 5}),
}
LITERAL = re.compile(r"'((?:[^']|'')*)'")


def level(number, **changes):
    return Level(**rows()[f"contain@{number}"] | changes)


def made(number, seed, changes, folder):
    row, path = level(number, **changes), folder / f"{seed}.sqlite"
    scene = record(row, Dice(f"world {seed}".encode()))
    return row, scene.logs, cut(scene, row, path), path


@pytest.fixture(scope="module")
def case_named(tmp_path_factory):
    return cache(lambda name: made(*CASES[name], tmp_path_factory.mktemp("contain")))


@pytest.fixture(params=CASES)
def case(request, case_named):
    return case_named(request.param)


def check_against_the_world(logs, incident):
    report, done = right_report(incident.key, incident.costs), incident.handover.done

    def steps(without=None):
        kept = {verb: [each for each in report[verb] if each != without] for verb in report}
        return steps_after(logs, **{verb: [*kept[verb], *getattr(done, verb)] for verb in kept})

    assert [each.technique.key for each in steps()] == []
    assert [each for names in report.values() for each in names if not steps(each)] == []


def check_the_trail(row, incident, path):
    key, lead, guide = incident.key, incident.case.lead, incident.key.guide()
    outputs = [run_query(path, hop.sql).records() for hop in guide]
    assert len(guide) < row.max_steps
    assert [each.shown for each in key.footholds if each.is_lead] == [lead["event_id"]]
    assert len(key.footholds) >= 3
    rows = {each.get("event_id"): each for output in outputs for each in output}
    for foothold in (each for each in key.footholds if not each.is_lead):
        shown = rows[foothold.shown]
        assert set(foothold.remedies.rebuild) <= {shown["host"]}
        assert foothold.remedies.revoke[:1] in ((), (foothold.shown,))
    for place, hop in enumerate(guide):
        earlier = [lead, *(each for output in outputs[:place] for each in output)]
        seen = " ".join(str(value) for each in earlier for value in each.values()).lower()
        for literal in set(LITERAL.findall(hop.sql)) - fixed_literals():
            is_offset = re.fullmatch(r"[+-]\d+ minutes", literal)
            assert is_offset or literal.replace("''", "'").lower() in seen, hop.why


@cache
def fixed_literals():
    kinds = [(kind, *file) for kind in ("hunts", "pivots") for file in ([], [QUERIES])]
    fixed = [sql for each in kinds for sql, _ in trails.queries(*each)]
    return set(LITERAL.findall(" ".join([*fixed, table(QUERIES)["memory"]["sql"]])))


def test_after_the_guides_plan_the_planner_can_do_nothing_and_with_one_action_less_it_can(case):
    check_against_the_world(*case[1:3])


def test_the_trail_shows_each_foothold_within_the_budget_by_literals_seen_before(case):
    row, _, incident, path = case
    check_the_trail(row, incident, path)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "changes"), [(1, {}), (4, {"events": 4000}), (10, DEEP)])
def test_both_hold_on_many_seeds(number, changes, tmp_path):
    built = 0
    for seed in range(100, 160):
        row, logs, incident, path = made(number, seed, changes, tmp_path)
        if incident:
            built += 1
            check_against_the_world(logs, incident)
            check_the_trail(row, incident, path)
        path.unlink()
    assert built >= 55


def test_what_no_trail_reaches_is_handed_over_as_done(case_named):
    incident = case_named("short of steps")[2]
    graded = {each for one in incident.key.footholds for each in one.remedies.actions()}
    assert incident.handover.done.actions()
    assert graded.isdisjoint(incident.handover.done.actions())


def test_the_guide_asks_each_query_of_the_trail_once_and_several_in_a_step(case_named):
    key = case_named("two intruders")[2].key
    assert sorted(place for each in key.rounds for place in each) == [*range(len(key.trail))]
    assert len(key.rounds) < len(key.trail)


def test_resets_are_free_for_those_whom_the_tables_show_on_a_held_machine(case_named):
    _, _, incident, path = case_named("first level")
    hosts = ", ".join(f"'{each}'" for each in incident.key.held_hosts)
    shown = run_query(
        path,
        f"SELECT TargetUserName FROM security WHERE host IN ({hosts}) AND EventID = 4624 AND "
        "LogonType <> 3 UNION SELECT substr(User, instr(User, '\\') + 1) FROM sysmon_process "
        f"WHERE host IN ({hosts}) UNION SELECT uid FROM auditd WHERE host IN ({hosts})",
    )
    assert {name for (name,) in shown.rows} == set(incident.key.free_resets) != set()


def test_honest_requests_from_afar_outnumber_the_forged_and_each_is_confirmed(case_named):
    _, logs, _, path = case_named("two intruders")
    forged = run_query(path, trails.queries("hunts", QUERIES)[0][0]).records()
    assert {logs.deeds[each["event_id"] - 1].intruder is None for each in forged} == {False}
    confirmed = [
        row
        for person in logs.history.world.org.people
        for row in run_query(path, confirmed_requests(person.account.name)).records()
    ]
    assert len(confirmed) >= 3 * len(forged)
    assert {logs.deeds[each["request"] - 1].intruder for each in confirmed} == {None}
    assert {each["reply"] is None for each in confirmed} == {True, False}


def test_every_technique_that_persists_is_accounted_for():
    kinds = [listed(name) for name in ("on_the_machine", "granted", "shunned")]
    lasting = {
        key
        for key, each in techniques().items()
        if each.tactic == "persistence" or "lasting" in each.gives or "mail_diverted" in each.gives
    }
    assert lasting <= set().union(*kinds) <= techniques().keys()
    assert sum(map(len, kinds)) == len(set().union(*kinds))


def test_a_level_with_nothing_to_find_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("blueteam_env.scenarios.siem.contain.generator._WORLDS", 1)
    monkeypatch.setattr("blueteam_env.scenarios.siem.contain.generator.FEWEST_HOLDS", 50)
    with pytest.raises(InputError, match="raise max_steps"):
        build(level(1), Draw(Dice(b"none")), tmp_path / "logs.sqlite")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("first level", "0d08fc4fd46a"),
        ("one intruder", "3ebc979a4cd1"),
        ("two intruders", "8b3f6f6168b7"),
    ],
)
def test_a_seed_keeps_its_logs_and_its_key(case_named, name, expected):
    _, logs, incident, _ = case_named(name)
    told = incident.model_dump(mode="json", exclude={"key": {"actions", "clearances"}})
    told["case"] = incident.case.lead
    content = json.dumps([logs.rows, told], sort_keys=True)
    assert hashlib.sha256(content.encode()).hexdigest()[:12] == expected
