"""The public site's traffic keeps the promises that gateway/enterprise makes of it."""

import hashlib
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pytest
from sites import SMALL, row, seeded, site, small_site

from blueteam_env.evidence.siem.query import all_rows, open_database
from blueteam_env.scenarios.gateway.enterprise import trail
from blueteam_env.scenarios.gateway.enterprise.generator import simulate
from blueteam_env.scenarios.gateway.enterprise.levels import Level
from blueteam_env.world.site.clients import traits
from blueteam_env.world.site.programs import CLIENT_ID, SPREAD
from blueteam_env.world.site.shop import errands

SITES = [
    (2, 0, {}),
    (10, 0, SMALL),
    *(pytest.param(level, level, {}, marks=pytest.mark.slow) for level in range(1, 11)),
]
each_site = pytest.mark.parametrize(("level", "seed", "changes"), SITES)


def test_a_traits_test_is_true_of_just_the_tries_that_have_it():
    scenario, traffic = small_site()
    has = {visit.requests[0].session.name: visit.client.traits for visit, _ in traffic.log}
    abused = ", ".join(f"'{traffic.shop.endpoints[name]}'" for name in errands())
    tests = trail.tests(traffic.shop)
    assert tests.keys() == traits().keys()
    select = (
        f"SELECT session, {', '.join(tests.values())} FROM requests WHERE endpoint IN ({abused})"
    )
    shown = Counter()
    for session, *answers in all_rows(scenario.present(), select):
        found = {name for name, is_true in zip(tests, answers, strict=True) if is_true}
        assert found == has[session]
        shown.update(found)
    assert shown.keys() == traits().keys()


@each_site
def test_a_kit_always_has_its_fixed_traits_and_nobody_else_has_them_all(level, seed, changes):
    traffic = site(level, seed, **changes)[1]
    replies = [
        (visit, kit)
        for kit, forms in zip(traffic.kits, traffic.replies, strict=True)
        for visits in forms.values()
        for visit in visits
    ]
    assert len({each.attacker for each in traffic.kits}) == row(level, **changes)["attackers"]
    for kit in traffic.kits:
        for visit, maker in [*traffic.log, *traffic.next, *replies]:
            assert (set(kit.fixed) <= visit.client.traits) == (maker is kit)


@each_site
def test_every_change_that_a_kit_can_make_shows_in_the_log(level, seed, changes):
    traffic = site(level, seed, **changes)[1]

    def has_made(change, visit):
        if change == SPREAD:
            return len(visit.tries) == 1
        if change == CLIENT_ID:
            return visit.requests[0].session.client_id is None
        return change not in visit.client.traits

    for kit in traffic.kits:
        visits = [v for v, by in traffic.log if by is kit and v.requests[-1].at < traffic.end]
        for change, cost in kit.costs.items():
            tries = [has_made(change, visit) for visit in visits for _ in visit.tries]
            assert sum(tries) >= 15
            outside_trials = len(tries) - 30 * sum(map(bool, kit.costs.values()))
            assert sum(tries) < 45 if cost else sum(tries) > outside_trials / 3


def test_shoppers_have_every_part_of_a_kits_fixed_traits():
    traffic = small_site()[1]
    for kit in traffic.kits:
        endpoint = traffic.shop.endpoints[kit.errand.name]
        shoppers = [
            visit.client.traits
            for visit, maker in traffic.log
            if maker is None and any(each.endpoint == endpoint for each in visit.requests)
        ]
        for spared in kit.fixed:
            assert sum(set(kit.fixed) - {spared} <= each for each in shoppers) >= 5


@each_site
def test_a_record_clears_each_partner_and_no_attacker(level, seed, changes):
    traffic = site(level, seed, **changes)[1]
    for visit, maker in traffic.log:
        if maker:
            last = visit.requests[-1]
            is_cleared = any(
                each.endpoint == last.endpoint
                and each.starts < last.at < each.ends
                and (
                    each.client_id == last.session.client_id
                    if each.client_id
                    else each.addresses == f"{last.ip.rpartition('.')[0]}.0/24"
                )
                for each in traffic.approvals
            )
            assert is_cleared == all(maker is not each for each in traffic.kits)


def test_a_sessions_counts_agree_with_its_rows():
    sql = "SELECT session, unixepoch(time, 'subsec'), session_requests, idle FROM requests"
    with closing(open_database(small_site()[0].present())) as connection:
        rows = connection.execute(f"{sql} ORDER BY session, event_id").fetchall()
    pairs = [(one, other) for one, other in pairwise(rows) if one[0] == other[0]]
    assert len(pairs) > 5000
    for (_, before, count, _), (_, at, next_count, idle) in pairs:
        assert next_count == count + 1
        assert idle == pytest.approx(at - before, abs=0.06)


def test_a_clean_site_has_the_same_partners_and_look_alikes():
    attacked = small_site()[1]
    clean = simulate(Level(**row(10, **SMALL)), seeded(0, clean=True))
    assert (clean.kits, clean.replies) == ([], [])
    assert clean.approvals == attacked.approvals
    first = [next(v for v, maker in each.log if maker is None).client for each in (clean, attacked)]
    assert first[0] == first[1]


@pytest.mark.parametrize(
    ("level", "changes", "expected"), [(2, {}, "fb623f15d41c"), (10, SMALL, "8f4aebba0aa8")]
)
def test_a_seed_keeps_its_scenario(level, changes, expected):
    """Of the rows, as the bytes of a database file depend on SQLite's version."""
    scenario = site(level, 0, **changes)[0]
    digest = hashlib.sha256(scenario.case.model_dump_json().encode())
    digest.update(scenario.key.answers.model_dump_json(exclude={"trail"}).encode())
    for database in (scenario.present(), scenario.key.present()):
        with closing(open_database(database)) as connection:
            for table in ("requests", "partners"):
                digest.update(repr(list(connection.execute(f"SELECT * FROM {table}"))).encode())
    assert digest.hexdigest()[:12] == expected
