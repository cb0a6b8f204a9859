"""Attackers and their twins in a user's own access log."""

import json
from datetime import UTC, datetime, timedelta
from statistics import fmean

import pytest
from commands import command

from blueteam_env.baselines.agent import act
from blueteam_env.baselines.gateway.blind import AGENTS
from blueteam_env.errors import InputError
from blueteam_env.evaluation.audit.unseen_access import accuse
from blueteam_env.scenarios.backgrounds.access import real_log
from blueteam_env.scenarios.backgrounds.neighbours import Neighbours
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.importers.access_injection import injected

BROWSERS = [f"Mozilla/5.0 (X11; Linux) Firefox/{number}.0" for number in range(20, 26)]
TARGETS = ["/", "/about", "/news?page=2", "/shop?item=7", "/a%2Cb?page=3", "/style.css"]
SEEDS = range(4)


def lines():
    """A quiet site of 2013, which one address scans."""
    dice = Dice(b"site")
    for number in range(1500):
        time = datetime(2013, 5, 1, tzinfo=UTC) + timedelta(seconds=3 * number)
        ip, target, agent = f"85.17.{number % 40}.9", dice.pick(TARGETS), dice.pick(BROWSERS)
        if number % 50 == 0:
            ip, target = "45.9.9.9", f"/wp-admin/{number}.php"
        stamp = f"{time:%d/%b/%Y:%H:%M:%S %z}"
        yield f'{ip} - - [{stamp}] "GET {target} HTTP/1.1" 200 5 "-" "{agent}"\n'


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "access.log"
    path.write_text("".join(lines()))
    return path


@pytest.fixture(scope="module", params=["easy", "medium", "hard", "expert"])
def own(request, imported, log):
    return imported("access", log, f"gateway/{request.param}", "--ignore", "45.9.9.0/24")


def everything(scenario):
    return [*scenario.traffic.requests, *scenario.key.hidden_requests]


def test_each_seed_has_another_stretch_and_other_attackers_whom_the_key_stops(own):
    scenarios = [own[seed] for seed in SEEDS]
    assert len({each.traffic.backlog[0].timestamp for each in scenarios}) > 1
    assert len({each.key.hidden_requests for each in scenarios}) == len(SEEDS)
    assert {own.score(each, own.solution(each)) for each in scenarios} == {1}


def test_what_is_added_fits_the_sites_addresses_paths_clock_and_browsers(own):
    requests = everything(own[0])
    assert all(each.ip.startswith("85.17.") and each.timestamp % 1 == 0 for each in requests)
    assert {each.path for each in requests} == {each.partition("?")[0] for each in TARGETS}
    browsers = {
        each.user_agent for each in requests if each.user_agent.startswith("Mozilla/5.0 (X")
    }
    assert all(each.startswith(tuple(BROWSERS)) for each in browsers)
    assert own.summary["ignored"] == 30


def test_the_unseen_form_wins_where_only_an_attacker_is_added_and_loses_among_twins(own):
    real, tier = real_log(own.task.task.background), own.task.task.tier
    naive = [injected(real, tier, Dice(bytes([seed])))[0] for seed in range(2)]
    assert fmean(own.score(each, accuse(each, real)) for each in naive) > 0.6
    assert fmean(own.score(own[seed], accuse(own[seed], real)) for seed in SEEDS) <= 0.25


def test_no_regex_that_is_written_blind_pays(own):
    for name, agent in AGENTS.items():
        if name.startswith("regex_"):
            actions = [agent.keywords | {"action_type": agent.args[0]}, act("submit_report")]
            assert fmean(own.score(own[seed], actions) for seed in SEEDS) <= 0.1, name


def test_a_right_rule_scores_one_though_the_busiest_path_has_an_escape(imported, tmp_path):
    path = tmp_path / "access.log"
    path.write_text("".join(lines()).replace("/news?", "/a%2Cb?").replace("/shop?", "/c%20d?"))
    own = imported("access", path, "hard")
    assert {own.score(own[seed], own.solution(own[seed])) for seed in SEEDS} == {1}


def test_new_addresses_do_not_run_out_beside_a_full_network():
    seen = [f"10.1.{third}.{host}" for third in range(40) for host in range(1, 255)]
    neighbours, dice = Neighbours(seen, may_be_private=True), Dice(b"full")
    assert len({neighbours.address(dice) for _ in range(500)}.difference(seen)) == 500


def test_a_flood_finds_a_range_though_honest_clients_are_in_every_one(imported, tmp_path):
    path = tmp_path / "access.log"
    path.write_text(
        "".join(f"10.1.{n % 256}.9 {e.partition(' ')[2]}" for n, e in enumerate(lines()))
    )
    own = imported("access", path, "expert")
    assert any("T1583.003" in own[seed].key.techniques for seed in range(2))


def test_a_label_outranks_ignore_and_an_idle_ignore_is_named(log):
    ignores = ["regex=^/wp-admin", "regex=^/about", "agent=curl"]
    options = "--attack-ip", "45.9.9.9", "--dry-run", "--json", *(f"--ignore={e}" for e in ignores)
    summary = json.loads(command("import", "access", log, *options))
    assert (summary["malicious"], summary["ignored"]) == (30, log.read_text().count("/about"))
    assert "--ignore 'curl' leaves out no request" in summary["warnings"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--inject", "gateway/enterprise@2"], "takes a gateway task, one of gateway/easy"),
        (["--inject", "easy", "--background", "--ignore", "path=/x"], "--ignore takes CIDR"),
        (["--inject", "easy", "--background", "--ignore", "0.0.0.0/0"], "20 different requests"),
    ],
)
def test_bad_options_are_refused(log, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        command("import", "access", log, *options, "--out", tmp_path)


def test_damaged_evidence_is_named(imported, log):
    own = imported("access", log, "easy")
    (own.folder / "own.requests.gz").write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(InputError, match=r"own\.requests\.gz is damaged"):
        own[0]
