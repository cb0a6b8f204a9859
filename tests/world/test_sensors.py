"""Sensors agree with each other, and with real logs."""

import gzip
import json
import re
from collections import defaultdict

import pytest
from worlds import SMALL, WATCHED, level, logs, seeded, select

from blueteam_env.evidence.siem.schema import STAMP, tables
from blueteam_env.scenarios.siem.generator import record

SEEDS = range(4)

# For each rule: the rows that it is about, and what must hold of each.
AGREEMENTS = {
    "a parent starts before its child": (
        "sysmon_process c JOIN sysmon_process p ON p.ProcessGuid = c.ParentProcessGuid",
        "p.time <= c.time AND p.host = c.host AND p.Image = c.ParentImage"
        " AND p.ProcessId = c.ParentProcessId",
    ),
    "a parent that is not the system's own was seen to start": (
        "sysmon_process c WHERE ParentProcessId >= 1200",
        "ParentProcessGuid IN (SELECT ProcessGuid FROM sysmon_process)",
    ),
    "a logon comes before its session's work": (
        "sysmon_process p JOIN security l"
        " ON l.EventID = 4624 AND l.host = p.host AND l.TargetLogonId = p.LogonId",
        "l.time <= p.time AND p.User LIKE '%\\' || l.TargetUserName",
    ),
    "a process runs before it connects": (
        "sysmon_network n JOIN sysmon_process p USING (ProcessGuid)",
        "p.time <= n.time AND p.Image = n.Image",
    ),
    "a process runs before it writes": (
        "sysmon_file f JOIN sysmon_process p USING (ProcessGuid)",
        "p.time <= f.time AND p.Image = f.Image",
    ),
    "a logoff follows its logon": (
        "security o JOIN security l ON l.EventID = 4624 AND o.EventID = 4634"
        " AND l.host = o.host AND l.TargetLogonId = o.TargetLogonId",
        "l.time < o.time AND l.TargetUserName = o.TargetUserName",
    ),
    "Zeek sees what Sysmon sees leave the office": (
        "sysmon_network n WHERE DestinationHostname = '-'"
        " AND SourceIp IN (SELECT ip FROM assets UNION SELECT IPAddress FROM dhcp)",
        "(SourceIp, SourcePort, DestinationIp, DestinationPort, time) IN"
        " (SELECT id_orig_h, id_orig_p, id_resp_h, id_resp_p, time FROM zeek_conn)",
    ),
    "a TLS handshake belongs to a connection": (
        "zeek_ssl",
        "(uid, id_resp_h) IN (SELECT uid, id_resp_h FROM zeek_conn)",
    ),
    "a name has one address": (
        "zeek_ssl s JOIN (SELECT DISTINCT query, answers FROM zeek_dns) ON query = server_name",
        "answers = id_resp_h",
    ),
    "a logon comes from an address that somebody holds": (
        "security WHERE EventID = 4624 AND LogonType IN (3, 10)",
        "IpAddress IN (SELECT ip FROM assets WHERE ip NOT NULL UNION SELECT IPAddress FROM dhcp"
        " UNION SELECT tunnelip FROM vpn WHERE tunnelip NOT NULL)",
    ),
    "work online follows a sign-in": (
        "office_audit o",
        "EXISTS (SELECT 1 FROM sso WHERE sessionId = o.SessionId"
        " AND userPrincipalName = o.UserId AND sso.time <= o.time)",
    ),
    "a Linux command follows its user's logon": (
        "auditd a WHERE auid <> 'unset'",
        "EXISTS (SELECT 1 FROM linux_auth l WHERE l.host = a.host AND l.time <= a.time"
        " AND message LIKE '%session opened for user ' || auid)",
    ),
    "Linux runs no Windows program": (
        "auditd",
        "comm NOT LIKE '%.exe' AND comm NOT IN ('ipconfig', 'net', 'systeminfo', 'tasklist')",
    ),
    "no blank is left unfilled": (
        "(SELECT CommandLine text FROM sysmon_process UNION SELECT proctitle FROM auditd"
        " UNION SELECT summary FROM tickets)",
        "text NOT GLOB '*{[a-z][a-z]*}*' AND NOT instr(text, '[[')",
    ),
}


@pytest.mark.parametrize("rule", AGREEMENTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_sensors_agree(seed, rule):
    rows, holds = AGREEMENTS[rule]
    [(count, kept)] = select(seed, f"SELECT count(*), total({holds}) FROM {rows}")
    assert count == kept > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_ids_follow_time_and_no_process_shares_a_guid(seed):
    ids, times = zip(*select(seed, "SELECT event_id, time FROM events ORDER BY 1"), strict=True)
    assert ids == tuple(range(1, len(ids) + 1))
    assert list(times) == sorted(times)
    guids = select(seed, "SELECT ProcessGuid FROM sysmon_process")
    assert len(set(guids)) == len(guids)


def test_every_column_is_written():
    rows = record(level(**SMALL | {"errands": 1200}), seeded(0)).rows
    empty = [
        (table.name, column.name)
        for table in tables().values()
        for place, column in enumerate(table.columns)
        if all(row[place] is None for row in rows[table.name])
    ]
    assert empty == []


def test_bad_sensors_change_the_records_and_not_what_happened():
    faulty = record(level(**SMALL, **WATCHED | {"loss": 0.1, "skew": 60}), seeded(0))
    whole = logs(0)
    happened = [[e.at for e in each.history.world.provenance] for each in (faulty, whole)]
    assert happened[0] == happened[1]
    assert 0.85 < len(faulty.records) / len(whole.records) < 0.95


def records_in(folder, name):
    with gzip.open(folder / "logs" / name, "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def channel_of(event):
    return re.search("security|sysmon|powershell|system|$", event["Channel"].lower())[0]


def ours(table, where="1"):
    """The columns to which we give a value, with one such value."""
    names = [column.name for column in tables()[table].columns[len(STAMP) :]]
    sql = f"SELECT {', '.join(f'max({each})' for each in names)} FROM {table} WHERE {where}"
    found = (zip(names, select(seed, sql)[0], strict=True) for seed in SEEDS)
    return {name: value for each in found for name, value in each if value is not None}


def test_windows_events_have_only_fields_that_real_ones_have(real_data):
    real = defaultdict(set)
    for name in ("otrf_dcsync.jsonl.gz", "otrf_purplesharp_ad.jsonl.gz"):
        for each in records_in(real_data, name):
            real[channel_of(each), each["EventID"]] |= each.keys()
    for rule in records_in(real_data, "sigma_regression.jsonl.gz"):  # from a later Sysmon
        for each in (each["Event"] for each in rule["events"]):
            system = each["System"]
            if isinstance(system["EventID"], int):
                fields = {*system, *(each.get("EventData") or ())}
                real[channel_of(system), system["EventID"]] |= fields
    compared, strange = 0, {}
    for table in tables():
        for channel, number in real:
            if table.partition("_")[0] == channel and (found := ours(table, f"EventID = {number}")):
                compared += 1
                strange |= {(number, each): table for each in found.keys() - real[channel, number]}
    assert compared >= 15
    # The real DNS records are from before Sysmon named the user in every kind of event.
    assert strange == {(22, "User"): "sysmon_dns"}


@pytest.mark.parametrize("stream", ["conn", "dns", "http", "ssl"])
def test_zeek_logs_have_only_fields_that_real_ones_have(real_data, stream):
    records = records_in(real_data, "zeek_apt29_day1.jsonl.gz")
    real = {name for each in records if each["@stream"] == stream for name in each}
    assert {name.replace("http_host", "host") for name in ours(f"zeek_{stream}")} <= real


def test_cloudtrail_has_only_fields_that_real_records_have(real_data):
    real = set()
    for each in records_in(real_data, "cloudtrail_stratus.jsonl.gz"):
        real |= each.keys() | {f"userIdentity_{name}" for name in each["userIdentity"]}
    assert ours("cloudtrail").keys() <= real
