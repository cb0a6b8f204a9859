"""Intruders and their twins on a user's own machine."""

import json
import os
import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import fmean

import pytest
from commands import command

from blueteam_env.baselines.agent import act
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.audit.unseen_host import accuse, form_of
from blueteam_env.scenarios.backgrounds.host import real_host
from blueteam_env.scenarios.draws import draw
from blueteam_env.scenarios.importers.host_collection import Collection
from blueteam_env.scenarios.importers.host_inject import inject
from blueteam_env.scenarios.importers.host_survey import visitors

LOG = "/var/log/auth.log"
USERS = ["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal"]
START = datetime(2024, 3, 1, tzinfo=UTC)
SEEDS = range(6)
OLD_SU = "su[77]: Successful su for root by ada"


def auth_log():
    """Twelve days of logins from 09:00 to 16:00, as OpenSSH 6 words them. Nobody uses sudo."""
    for number in range(96):
        day, hour = divmod(number, 8)
        user, ip, pid = USERS[(day + hour) % 8], f"81.20.3.{hour + 1}", 2000 + 400 * number
        stamp = f"{START + timedelta(days=day, hours=9 + hour):%b %e %H:%M:%S} web1"
        for message in (
            f"Failed password for {user} from {ip} port 50000 ssh2",
            f"Accepted password for {user} from {ip} port 50000 ssh2",
            f"pam_unix(sshd:session): session opened for user {user} by (uid=0)",
            f"Received disconnect from {ip}: 11: disconnected by user",
            f"pam_unix(sshd:session): session closed for user {user}",
        ):
            yield f"{stamp} sshd[{pid}]: {message}\n"
    yield f"{stamp} {OLD_SU}\n"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    root = tmp_path_factory.mktemp("web1")
    for path, text in {LOG: "".join(auth_log()), "/tmp/old-miner": "x"}.items():
        file = root / path.lstrip("/")
        file.parent.mkdir(parents=True)
        file.write_text(text)
        os.utime(file, ((START + timedelta(days=12)).timestamp(),) * 2)
    return root


@pytest.fixture(scope="module")
def own(imported, machine):
    ignores = ("81.20.3.8", "Hal", "/tmp/old-miner")
    return imported("host", machine, "t3_timeline", *(f"--ignore={each}" for each in ignores))


def lines_of(scenario):
    return scenario.tree.files[LOG].data.decode().splitlines()


def added_lines(scenario):
    real = {line.rstrip() for line in auth_log()}
    return [line for line in lines_of(scenario) if line not in real]


def test_each_seed_has_another_stretch_and_another_answer_that_scores_one(own):
    assert len({own[seed].clock.now for seed in SEEDS}) > 2
    assert len({own[seed].key.report.initial_ip for seed in SEEDS}) == len(SEEDS)
    assert {own.score(own[seed], own.solution(own[seed])) for seed in SEEDS} == {1}
    assert any("real attacks" in each for each in own.summary["warnings"])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_stretch_keeps_four_days_of_real_lines_and_nothing_later(own, seed):
    scenario = own[seed]
    now = scenario.clock.now.timestamp()
    times = [scenario.clock.read_line(line) for line in lines_of(scenario)]
    assert times == sorted(times)
    real = [line.rstrip() for line in auth_log()]
    during = [line for line in real if now - 4 * 86400 <= scenario.clock.read_line(line) <= now]
    assert [line for line in lines_of(scenario) if line in set(real)] == during != []
    assert max(file.touched for file in scenario.tree.files.values()) <= now


@pytest.mark.parametrize("seed", SEEDS)
def test_the_intrusion_fits_the_accounts_hours_addresses_and_wording(own, seed):
    report, added = own[seed].key.report, "\n".join(added_lines(own[seed]))
    assert report.compromised_user in USERS[:-1]
    assert report.initial_ip.startswith("81.20.")
    assert "08:30" <= report.timeline[0].timestamp[11:16] <= "16:30"
    assert "Received disconnect from 81.20." in added
    assert not re.search(r"port \d+:11|Disconnected from|systemd-logind|\(to root\)", added)


@pytest.mark.parametrize("seed", SEEDS)
def test_added_connections_are_numbered_in_order_of_time(own, seed):
    text = "\n".join(added_lines(own[seed]))
    # A connection's first line is its refusal, some seconds after it began, or else its login.
    pids = list(dict.fromkeys(map(int, re.findall(r"sshd\[(\d+)\]", text))))
    assert max(earlier - later for earlier, later in pairwise(pids)) < 4


def test_a_form_that_the_log_lacks_is_in_ten_honest_sessions_if_the_intruder_writes_it(own):
    seen, checked = {form_of(line) for line in auth_log()}, set()
    for scenario in (own[seed] for seed in SEEDS):
        clock, key, counts, theirs = scenario.clock, scenario.key, Counter(), set()
        for line in added_lines(scenario):
            # What follows `COMMAND=` is what was done, and no part of the wording.
            form = re.sub(r"COMMAND=(?!list).*", "", form_of(line))
            time = clock.read_line(line)
            during = any(start - 1 <= time <= end + 1 for start, end in key.spans.values())
            if during and (key.report.compromised_user in line or "useradd" in line):
                theirs.add(form)
            else:
                counts[form] += 1
        checked |= theirs - seen
        assert {form: counts[form] for form in theirs - seen if counts[form] < 10} == {}
    assert any("sudo" in form for form in checked)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_evidence_tells_the_intruder_from_the_twins(own, seed):
    files, report = own[seed].tree.files, own[seed].key.report
    programs = {path: file for path, file in files.items() if file.is_binary and file.mode & 0o100}
    shells = {
        file.sha256
        for file in programs.values()
        if b"socket" in file.data and b"/bin/" in file.data and b"Usage:" not in file.data
    }
    assert len(programs) > 10
    assert shells == {report.backdoor_sha256}


def test_the_unseen_form_wins_where_only_an_intruder_is_added_and_loses_among_twins(own, machine):
    files, collection = real_host(own.task.task.background).files, Collection([machine])
    naive = [inject(collection, collection.clock(None), "t3_timeline", seed) for seed in range(3)]
    for variant in ("", "most", "rarest"):
        assert {own.score(each, accuse(each, files, variant)) for each in naive} == {1}
    scores = [own.score(own[seed], accuse(own[seed], files, "most")) for seed in SEEDS]
    assert fmean(scores) <= 0.25


def test_what_is_ignored_is_in_the_brief_and_counts_neither_way_after_an_export(own, tmp_path):
    command("export", "host/own", "--scenarios", own.folder, "--seed", 0, "--out", tmp_path)
    scenario = Registry(tmp_path).find("host/own_0").scenario()
    assert "no part of this case: 81.20.3.8, hal, /tmp/old-miner." in own.brief(scenario)
    report = scenario.key.report.model_dump()

    def score(further):
        files = [*report["modified_files"], further]
        return own.score(
            scenario, [act("submit_report", report=report | {"modified_files": files})]
        )

    assert score("/tmp/old-miner") == 1 > score("/tmp/other")


def test_where_few_people_log_in_other_accounts_that_exist_are_used_too():
    log = "Accepted password for ada from 192.0.2.1 port 1 ssh2\n" + "".join(
        f"Failed password for {name} from 192.0.2.2 port 2 ssh2\n"
        for name in ("root", "git", "mysql", "invalid user bob", "ada")
    )
    assert [each.name for each in visitors({}, log, ())] == ["ada", "root", "git"]


def test_no_scenario_is_clean_since_the_evidence_may_hold_a_real_attack(imported, machine):
    expert = imported("host", machine, "expert")
    seed = next(n for n in range(10) if draw("host/own", 1, "train", n).clean)
    assert expert[seed].key.report.initial_ip.startswith("81.20.")
    assert not expert.task.task.may_be_clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--background"], "--background needs --inject"),
        (["--inject", "enterprise@3", "--background"], "takes a host task, one of host/t1_login"),
        (["--inject", "t1_login", "--background", "--seed", "3"], "takes no --seed"),
        (["--inject", "t1_login", "--ignore", "10.0.0.0/8"], "--ignore takes one address"),
        (
            ["--inject", "t1_login", "--background", *(f"--ignore={each}" for each in USERS)],
            "none left to break into",
        ),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(machine, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        command("import", "host", machine, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_dry_run_warns_and_writes_nothing(machine, tmp_path):
    options = "--inject", "t1_login", "--background", "--ignore", "nobody", "--dry-run", "--json"
    summary = json.loads(command("import", "host", machine, *options, "--out", tmp_path / "out"))
    assert any("--ignore 'nobody' names no file" in each for each in summary["warnings"])
    assert not (tmp_path / "out").exists()
