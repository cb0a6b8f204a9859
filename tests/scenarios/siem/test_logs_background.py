import json
import re
from collections import defaultdict
from statistics import fmean

import pytest
from commands import command

from blueteam_env.envs.registry import Registry
from blueteam_env.envs.siem.models import HuntReport
from blueteam_env.errors import InputError
from blueteam_env.evaluation.audit.unseen_logs import unseen_form
from blueteam_env.graders import siem
from blueteam_env.scenarios.siem.background.recording import kind_of
from blueteam_env.scenarios.siem.records import event_rows

SID = "S-1-5-21-1-2-3"
MARK = "recorded.exe"


def recording():
    """Two workstations and a domain controller, whose collector has ways of its own."""
    for number in range(120):
        host, user = (("DESK7", "ana.li"), ("DESK8", "bo.berg"))[number % 2]
        when = f"2024-05-14T{9 + number // 20:02}:{number % 20 * 3:02}:00"
        sysmon = {"Channel": "Microsoft-Windows-Sysmon/Operational", "Hostname": f"{host}.lab.test"}
        sysmon |= {"TimeCreated": f"{when}.{number + 1:03}Z", "RecordNumber": number}
        sysmon |= {"ProcessGuid": f"{{ABCDEF0{host[-1]}-AAAA-BBBB-CCCC-{number:012X}}}"}
        sysmon |= {"Image": f"C:\\WINDOWS\\system32\\{MARK}"}
        yield sysmon | {
            "EventID": 1,
            "User": f"LAB\\{user}",
            "CommandLine": f"{MARK} {'/stolen' if number % 10 == 0 else '/daily'}",
            "ParentImage": "C:\\WINDOWS\\Explorer.EXE",
            "Hashes": f"MD5={'A' * 32},IMPHASH={'B' * 32}",
            "LogonId": "0x3AB7",
            "FileVersion": "10.0",
            "TerminalSessionId": 1,
        }
        yield sysmon | {"EventID": 11, "TargetFilename": "C:\\WINDOWS\\Temp\\a.tmp"}
        yield {
            "EventID": 4769,
            "Channel": "Security",
            "Hostname": "hq1.lab.test",
            "TimeCreated": f"{when}Z",
            "TargetUserName": f"{host}$@LAB.TEST",
            "ServiceName": "HQ1$",
            "IpAddress": f"::ffff:192.168.7.{host[-1]}",
            "SubjectUserName": user,
            "SubjectDomainName": "LAB",
            "SubjectUserSid": f"{SID}-200{host[-1]}",
        }


def run_import(folder, log, *options):
    summary = command(
        "import", "logs", log, "--name", "own", "--out", folder / "out", *options, "--json"
    )
    return Registry(folder / "out").find("siem/own"), json.loads(summary)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "lab.jsonl"
    path.write_text("\n".join(map(json.dumps, recording())))
    return path


@pytest.fixture(scope="module")
def imported(log):
    return run_import(
        log.parent, log, "--inject", "siem/hunt@2", "--background", "--ignore", "stolen"
    )


@pytest.fixture(scope="module")
def scenario(imported):
    return imported[0].scenario(("train", 0))


@pytest.fixture(scope="module")
def rows(scenario):
    return event_rows(scenario)


def score(task, scenario, actions):
    episode = task.environment.episode(scenario)
    shown = "\n".join(episode.query(each["sql"]) for each in actions[:-1])
    episode.submit_report(HuntReport(**actions[-1]["report"]))
    return episode.grade().score, shown


def shortcuts(task, scenario):
    ways = ("", *task.environment.backgrounds.variants)
    return [score(task, scenario, unseen_form(scenario, task.task.background, w))[0] for w in ways]


def guided(task, scenario):
    """The guide's score, once its queries are seen to show all that it cites."""
    actions = task.environment.episode(scenario).solution()
    reached, shown = score(task, scenario, actions)
    assert len(actions) <= task.task.max_steps
    assert all(f"\n{each.example}\t" in shown for each in scenario.key.steps)
    return reached


def test_the_import_says_what_it_learnt_and_warns(imported):
    summary = imported[1]
    assert (summary["machines"], summary["accounts"], summary["ignored"]) == (3, 2, 12)
    assert (
        sum("real attacks" in each or "span 5.95 hours" in each for each in summary["warnings"])
        == 2
    )


def test_the_world_has_the_recordings_machines_people_addresses_and_day(imported, scenario, rows):
    episode = imported[0].environment.episode(scenario)
    desks = episode.select("SELECT workstation, account FROM staff WHERE workstation < 'DESK9'")
    assert {("DESK7", "ana.li"), ("DESK8", "bo.berg")} <= set(map(tuple, desks.rows))
    assert episode.select("SELECT host FROM assets WHERE role = 'dc'").rows == [["HQ1"]]
    leases = {(r["HostName"], r["IPAddress"]) for r in rows.values() if r["source"] == "dhcp"}
    assert all(re.fullmatch(r"DESK\d+ 192\.168\.7\.\d+", " ".join(each)) for each in leases)
    assert {address for host, address in leases if host == "DESK7"} == {"192.168.7.7"}
    sids = {r.get("TargetUserSid") for r in rows.values() if r.get("TargetUserName") == "ana.li"}
    assert sids - {None, "S-1-0-0"} == {f"{SID}-2007"}
    times = [rows[each]["time"] for each in sorted(rows)]
    assert times == sorted(times)
    assert all(
        "2024-05-14 08" < rows[step.example]["time"] < "2024-05-14 20"
        for step in scenario.key.steps
    )
    assert not {row["source"] for row in rows.values()} & {"auditd", "zeek_conn", "cloudtrail"}
    assert "one scenario in ten" not in episode.brief()


def test_added_rows_have_the_columns_and_forms_of_real_ones(rows):
    for number in (1, 11):
        own = [row for row in rows.values() if row.get("EventID") == number]
        assert {MARK in row["Image"] for row in own} == {True, False}
        assert len({frozenset(row) for row in own}) == 1
    for row in rows.values():
        if row.get("EventID") == 1:
            assert re.fullmatch("MD5=[0-9A-F]{32},IMPHASH=[0-9A-F]{32}", row["Hashes"])
            assert re.fullmatch(
                r"\{[0-9A-F-]{36}\} 0x[0-9A-F]+", f"{row['ProcessGuid']} {row['LogonId']}"
            )
            assert row["host"] != "DESK7" or row["ProcessGuid"].startswith("{ABCDEF07")
            assert not row["Image"].startswith("C:\\Windows")
        assert row["source"] != "security" or row["time"].endswith(".000")


def test_a_kind_that_the_recording_lacks_is_written_by_ten_honest_actions(scenario, rows):
    key, honest = scenario.key, defaultdict(set)
    guilty, distances = {n for step in key.steps for n in step.event_ids}, siem.unpack(key.actions)
    for number, row in rows.items():
        first = number - siem.number_at(distances, number)
        honest[kind_of(row["source"], row)] |= set() if number in guilty else {first}
    del honest["alerts"], honest["dhcp"]
    assert len(honest) > 10
    assert min(map(len, honest.values())) >= 10


def test_ignored_events_count_neither_way_and_other_real_ones_are_honest(imported, scenario, rows):
    def with_one(flag):
        actions = imported[0].environment.episode(scenario).solution()[-1:]
        found = next(n for n, row in rows.items() if flag in row.get("CommandLine", ""))
        actions[0]["report"]["findings"].append({"event_id": found})
        return score(imported[0], scenario, actions)[0]

    steps = len(scenario.key.steps)
    assert with_one(f"{MARK} /stolen") == 1
    assert with_one(f"{MARK} /daily") == pytest.approx(2 * steps / (2 * steps + 1))


def test_the_guide_wins_and_accusing_what_is_new_does_not(imported, scenario):
    task = imported[0]
    assert guided(task, scenario) == 1
    everything, *others = shortcuts(task, scenario)
    assert 0 < everything <= 0.25
    assert max(others) <= 0.25


def test_inject_alone_writes_one_fixed_scenario(log, tmp_path):
    task, summary = run_import(tmp_path, log, "--inject", "hunt@1", "--seed", "3")
    scenario = task.scenario()
    assert len(scenario.key.steps) == summary["steps"] > 0
    assert guided(task, scenario) == 1
    assert "The asset, staff, ticket" in task.environment.episode(scenario).brief()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--background"], "needs --inject"),
        (["--inject", "hunt@1", "--background", "--seed", "1"], "takes no --seed"),
        (["--ignore", "x"], "needs --inject"),
        (["--inject", "hunt@1", "--ignore", "nobody"], "no event mentions 'nobody'"),
        (["--inject", "hunt@1", "--ignore", "Imag = 1"], "no such column"),
        (["--inject", "siem/triage"], "one of siem/hunt"),
    ],
)
def test_a_wrong_option_is_named(options, message, log, tmp_path):
    with pytest.raises(InputError, match=message):
        run_import(tmp_path, log, *options)


@pytest.mark.parametrize("options", [[], pytest.param(["--background"], marks=pytest.mark.slow)])
def test_logs_in_which_no_intruder_could_be_followed_are_refused(options, tmp_path):
    call = {"eventTime": "2025-03-04T10:00:01Z", "eventSource": "s3", "eventName": "GetObject"}
    (log := tmp_path / "trail.json").write_text(json.dumps(call))
    with pytest.raises(InputError, match="no query could find an added intruder"):
        run_import(tmp_path, log, "--inject", "hunt@1", *options)


def test_logs_that_can_take_no_intruder_are_pointed_to_a_plain_import(tmp_path):
    (log := tmp_path / "okta.json").write_text('{"published": "2025-03-04T10:00:00Z"}')
    with pytest.raises(InputError, match=r"only okta; .* without --inject and --background"):
        run_import(tmp_path, log, "--inject", "hunt@1", "--background")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("otrf_purplesharp_ad.jsonl.gz", 1),
        ("otrf_purplesharp_ad.jsonl.gz", 5),
        ("cloudtrail_stratus.jsonl.gz", 4),
        ("zeek_apt29_day1.jsonl.gz", 2),
    ],
)
def test_twenty_seeds_on_a_real_recording(name, level, real_data, tmp_path):
    log = real_data / "logs" / name
    task, _ = run_import(tmp_path, log, "--inject", f"hunt@{level}", "--background")
    answers, guide, shortcut = set(), [], []
    for index in range(20):
        scenario = task.scenario(("train", index))
        assert scenario.key.steps
        answers.add(json.dumps(siem.right_report(scenario.key)))
        guide.append(guided(task, scenario))
        shortcut.append(shortcuts(task, scenario))
    means = [round(fmean(each), 3) for each in zip(*shortcut, strict=True)]
    print(f"{name} @{level}: guide {fmean(guide):.3f}, shortcuts {means}")
    assert len(answers) == 20
    assert fmean(guide) >= 0.95
    assert max(means) <= 0.25
