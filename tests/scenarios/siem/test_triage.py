"""A generated queue keeps the brief's promises, and its trail decides it fairly."""

import hashlib
import json
import re
from collections import Counter
from contextlib import closing
from functools import lru_cache

import apsw
import pytest
from servers import ROOT
from worlds import seeded

from blueteam_env import make
from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import run_query
from blueteam_env.scenarios.siem.trails import expanded
from blueteam_env.scenarios.siem.triage import generator
from blueteam_env.scenarios.siem.triage.levels import Level, rows
from blueteam_env.scenarios.wordlists import table

LITERAL = re.compile(r"'((?:[^']|'')*)'")
SMALL = {"machines": 24, "days": 3, "events": 3000, "errands": 40, "projects": 14, "twins": 1}


def level(number, **changes):
    return Level(**rows()[f"triage@{number}"] | changes)


# The intruders and tickets of the top level, in a small organisation.
CROWDED = level(10, **SMALL, alerts=20, intruders=3, steps=12, hops=3)


class Built:
    def __init__(self, row, seed, path):
        self.logs = generator.record(row, seeded(seed))
        with pytest.MonkeyPatch.context() as patch:  # so that the world is lived only once
            patch.setattr(generator, "record", lambda *_: self.logs)
            _, self.queue, self.key = generator.build(row, seeded(seed), path)
        self.level, self.path = row, path
        self.true = [each for each in self.key.alerts if each.is_true]
        self.outputs = [run_query(path, hop.sql).records() for hop in self.key.trail]

    def deed(self, event_id):
        return self.logs.deeds[event_id - 1]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @lru_cache(2)
    def once(row, seed):
        return Built(row, seed, tmp_path_factory.mktemp("triage") / "logs.sqlite")

    return once


@pytest.fixture(
    scope="module",
    params=[
        (level(1), 0),
        (CROWDED, 1),
        *(pytest.param((level(n), n), marks=pytest.mark.slow) for n in range(2, 11)),
    ],
    ids=lambda each: f"{each[0].alerts} alerts, seed {each[1]}",
)
def built(request, build):
    return build(*request.param)


def test_the_queue_is_the_table_and_a_tenth_to_two_fifths_of_it_are_true(built):
    listed = [each for (each,) in run_query(built.path, "SELECT event_id FROM alerts").rows]
    assert listed == [each["alert_id"] for each in built.queue]
    assert listed == [each.alert_id for each in built.key.alerts]
    assert len(listed) == built.level.alerts
    assert max(2, len(listed) / 10) <= len(built.true) <= 0.4 * len(listed)


def test_an_alert_is_true_if_an_intruder_raised_it(built):
    for each in built.key.alerts:
        assert each.is_true == (built.deed(each.alert_id).intruder is not None)


def test_a_proof_is_of_a_quiet_step_of_the_same_intruder_on_that_machine_or_account(built):
    def at(event_id):
        return built.logs.records[event_id - 1][3].at

    words = {}
    for deed, record in zip(built.logs.deeds, built.logs.records, strict=True):
        if deed.intruder is not None:
            words.setdefault(deed, set()).update(re.findall(r"[\w.-]+", str(record[2])))
    alerts = {each["alert_id"]: each for each in built.queue}
    for verdict in built.true:
        alert = alerts[verdict.alert_id]
        for proof in verdict.proofs:
            step = built.deed(proof)
            raised = [at(each) for each in alerts if built.deed(each) is step]
            assert all(abs(at(proof) - each) > 3500 for each in raised)
            assert step.intruder == built.deed(verdict.alert_id).intruder
            assert {alert["host"], alert["account"]} - {"vpn", "office", "aws"} & words[step]


@pytest.mark.slow
def test_the_same_logon_a_day_before_is_a_proof(configure):
    """Small worlds seldom have an intruder who comes back by a logon that raised an alert."""
    configure(salt=(ROOT / "docs/calibration/salt").read_text().strip())
    env, alert, the_day_before = make("siem/triage@10"), 211914, 181286
    env.reset(split="test", index=10)
    sql = f"SELECT host, LogonType FROM security WHERE event_id = {the_day_before}"
    assert env.step({"action_type": "query", "sql": sql}).rows == [["TS-03", 10]]
    report = {"escalate": [{"alert_id": alert, "event_id": the_day_before}]}
    assert (
        env.step({"action_type": "submit_report", "report": report}).score_breakdown["proven"] == 1
    )


def test_the_trail_fits_the_budget_and_shows_each_proof_beside_its_alert(built):
    assert len(built.key.trail) < built.level.max_steps
    shown = [row for output in built.outputs for row in output]
    for each in built.true:
        assert any(
            row["alert"] == each.alert_id and each.proofs[0] in row.values() for row in shown
        )


def test_each_literal_is_in_the_fixed_queries_or_in_an_earlier_output(built):
    queries = table("siem/triage/data/trail.toml")
    known = {
        x for name in ("trace", "vouch", "prove") for x in LITERAL.findall(queries[name]["sql"])
    }
    for place, hop in enumerate(built.key.trail):
        earlier = [*built.queue, *(row for each in built.outputs[:place] for row in each)]
        seen = " ".join(str(value) for row in earlier for value in row.values())
        assert [each for each in set(LITERAL.findall(hop.sql)) - known if each not in seen] == []


def test_the_grounds_of_each_alert_agree_with_its_label(built):
    guilty = re.compile(r"No known device, ticket|neither it nor|which no known device uses")
    for each in built.key.alerts:
        assert bool(guilty.search(each.grounds[-1])) == each.is_true


def test_an_extension_cites_a_ticket_and_no_grant_says_where_it_leads(built):
    tickets = built.logs.history.world.tickets
    numbers = {each.number: each for each in tickets}
    cited = [found for each in tickets if (found := re.search(r"Extends (.*)", each.summary))]
    assert bool(cited) == (built.level.cover > 0)
    assert all(each[1] in numbers for each in cited)
    assert not any("free hand" in each.summary for each in tickets)


def test_a_strange_sender_does_not_tell_a_forged_request_and_a_confirmation_does(build):
    built = build(CROWDED, 1)

    def guilt(test):
        sql = expanded(f"SELECT min(request) FROM (<requests>) GROUP BY ticket HAVING {test}")
        with closing(apsw.Connection(str(built.path), apsw.SQLITE_OPEN_READONLY)) as logs:
            return Counter(built.deed(each).intruder is not None for (each,) in logs.execute(sql))

    strange = guilt("NOT min(is_known)")
    assert strange[False] >= 3 * strange[True] > 0
    domain = built.logs.history.world.org.domain
    foreign = f"SELECT event_id FROM mail WHERE SenderFromAddress NOT LIKE '%@{domain}'"
    assert guilt(f"min(request) IN ({foreign})")[False] > strange[True]
    assert guilt("NOT max(is_known) AND summary NOT LIKE '%Call%confirmed%'") == {
        True: strange[True]
    }
    prefixed = guilt("min(request) IN (SELECT event_id FROM mail WHERE Subject LIKE 'Request:%')")
    assert prefixed.total() < guilt("1").total() / 4


def test_the_rules_of_true_alerts_fire_on_honest_work_too(built):
    true = {each.alert_id for each in built.true}
    honest = Counter(each["rule"] for each in built.queue if each["alert_id"] not in true)
    shared = [honest[each["rule"]] > 0 for each in built.queue if each["alert_id"] in true]
    assert sum(shared) >= len(shared) / 2


@pytest.mark.parametrize(
    ("row", "seed", "expected"), [(level(1), 0, "163f0da10ec9"), (CROWDED, 1, "3bb4333fbc89")]
)
def test_a_seed_keeps_its_logs_and_its_key(row, seed, expected, build):
    built = build(row, seed)
    content = json.dumps([built.logs.rows, built.key.model_dump(mode="json")], sort_keys=True)
    assert hashlib.sha256(content.encode()).hexdigest()[:12] == expected


def test_attributes_that_cannot_fill_a_queue_are_refused(monkeypatch):
    monkeypatch.setattr(generator, "_WORLDS", 1)
    with pytest.raises(InputError, match="too few alerts for a queue of 40"):
        generator.record(level(1, alerts=40, intruders=1, steps=3, events=2000), seeded(0))


def test_a_budget_that_the_guide_could_not_keep_is_refused():
    with pytest.raises(ValueError, match="max_steps of at least 7"):
        level(10, max_steps=6)
