import gzip
import json
import zipfile
from contextlib import closing
from itertools import count
from zoneinfo import ZoneInfo

import pytest
from commands import command

from blueteam_env.envs.registry import Registry
from blueteam_env.envs.siem.models import HuntReport
from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import open_database, run_query
from blueteam_env.scenarios.importers.logs import reader, records
from blueteam_env.scenarios.importers.logs.reader import import_files, import_records

SYSMON = "Microsoft-Windows-Sysmon/Operational"
GUID = "11111111-2222-3333-4444-555555555555"
WHEN = "2025-03-04T10:00:01.250Z"
OWN = {
    "Image": "C:\\x\\é.exe",
    "CommandLine": "é /a",
    "ProcessId": "44",
    "ProcessGuid": f"{{{GUID}}}",
}
XML = (
    "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
    f"<EventID>1</EventID><TimeCreated SystemTime='{WHEN}'/><Channel>{SYSMON}</Channel>"
    "<Computer>ws1</Computer></System><EventData>"
    + "".join(f"<Data Name='{name}'>{value}</Data>" for name, value in OWN.items())
    + "</EventData></Event>"
)
SYSTEM = {"EventID": 1, "Channel": SYSMON, "Computer": "ws1"}
BEAT = {"event_id": "1", "channel": SYSMON, "computer_name": "ws1"}
FLAT = {"EventID": 1, "Channel": SYSMON, "Hostname": "ws1", "@timestamp": WHEN, **OWN}
MESSAGE = "Process Create:\r\nUtcTime: 2025-03-04 10:00:01.250" + "".join(
    f"\r\n{name}: {value}" for name, value in OWN.items()
)
COLLECTORS = {
    "flat": FLAT,
    "through a data frame": FLAT | {"EventID": 1.0, "Channel": None, "SourceName": SYSMON[:-12]},
    "nxlog, late through logstash": FLAT
    | {"UtcTime": "2025-03-04 10:00:01.250", "@timestamp": "2025-03-04T12:31:00Z", "host": "wec"},
    "nxlog, free edition": {name: value for name, value in FLAT.items() if name != "ProcessId"}
    | {"SourceName": "", "ProcessID": 7, "ThreadID": 8, "UtcTime": WHEN, "Message": MESSAGE},
    "nxlog, both processes": FLAT | {"SourceName": "", "ProcessID": 7, "ThreadID": 8},
    "evtx_dump": {
        "Event": {
            "#attributes": {"xmlns": "x"},
            "System": SYSTEM | {"TimeCreated": {"#attributes": {"SystemTime": WHEN}}},
            "EventData": OWN | {"ProcessId": 44, "ProcessGuid": GUID},
        }
    },
    "evtx_dump, attributes apart": {
        "Event": {
            "System": SYSTEM | {"TimeCreated_attributes": {"SystemTime": WHEN}},
            "EventData": OWN,
        }
    },
    "evtx_dump, user data": {
        "Event": {"System": SYSTEM | {"TimeCreated": WHEN}, "UserData": {"Of_Any_Name": OWN}}
    },
    "winlogbeat": {"@timestamp": WHEN, "winlog": BEAT | {"event_data": OWN}, "host": {"name": "b"}},
    "winlogbeat 6": {
        "@timestamp": WHEN, "event_id": 1, "log_name": SYSMON, "computer_name": "ws1",
        "event_data": OWN,
    },
    "ecs": {
        "@timestamp": WHEN,
        "event": {"code": "1"},
        "winlog": BEAT | {"process": {"pid": 7}},
        "process": {
            "executable": OWN["Image"], "command_line": "é /a", "pid": 44,
            "entity_id": OWN["ProcessGuid"],
        },
    },
    "elasticsearch": {"hits": {"hits": [{"_id": "a", "_source": FLAT}]}},
    "splunk": {
        "preview": False,
        "result": {
            "_time": "2025-03-04 10:00:01.250 UTC", "EventCode": "1", "LogName": SYSMON,
            "ComputerName": "ws1", **OWN,
        },
    },
    "splunk, xml": {"result": {"_raw": XML, "_time": "2025-03-04T11:00:01.000+0100"}},
    "splunk, json": {"result": {"_raw": json.dumps(FLAT)}},
    "evtxecmd": {
        "EventId": 1, "Channel": SYSMON, "Computer": "ws1",
        "TimeCreated": "2025-03-04T11:00:01.2500000+01:00",
        "Payload": json.dumps(
            {"EventData": {"Data": [{"@Name": k, "#text": v} for k, v in OWN.items()]}}
        ),
    },
    "get-winevent": {
        "Id": 1, "LogName": SYSMON, "MachineName": "ws1", "TimeCreated": "/Date(1741082401250)/",
        "ProcessId": 7, "Properties": ["EventProperty"], "Message": MESSAGE,
    },
    "fluent bit": SYSTEM | {
        "TimeCreated": "2025-03-04 19:00:01.250 +0900", "ProcessID": 7, "StringInserts": ["-"],
        "Message": MESSAGE,
    },
    "fluent bit, with names": SYSTEM
    | {"TimeCreated": WHEN, "ProcessID": 7, "StringInserts": [], "EventData": OWN},
    "ecs, fields only in the message": {
        "@timestamp": WHEN, "winlog": BEAT, "process": {"pid": 44},
        "message": MESSAGE.replace("\r", ""),
    },
    "wazuh": {
        "timestamp": "2025-03-04T15:24:54.862+0500",
        "data": {"win": {
            "system": {
                "eventID": "1", "channel": SYSMON, "computer": "ws1", "systemTime": WHEN,
                "processID": "7",
            },
            "eventdata": {k[0].lower() + k[1:]: v.replace("\\", "\\\\") for k, v in OWN.items()},
        }},
    },
}  # fmt: skip
CALLS = [
    {
        "eventTime": f"2025-03-04T10:00:0{second}Z",
        "eventSource": "s3.amazonaws.com",
        "eventName": name,
        "userIdentity": {"arn": "arn:aws:iam::1:user/ana"},
        "requestParameters": {"bucketName": "b", "tags": {"a": 1}},
        "readOnly": name == "GetObject",
    }
    for second, name in ((3, "PutObject"), (1, "GetObject"), (2, "DeleteObject"))
]
LINES = "".join(json.dumps(each) + "\n" for each in CALLS)
ZEEK = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\thttp\n"
    "#fields\tts\tuid\tid.orig_h\tid.resp_p\thost\turi\ttags\tlocal\n"
    "#types\ttime\tstring\taddr\tport\tstring\tstring\tset[enum]\tbool\n"
    "1741082401.824000\tC1\t10.0.0.5\t80\ta.example\t-\tA,B\tT\n#close\t2025\n"
)
NUMBERS = count()


def select(imported, sql):
    with closing(open_database(imported.database)) as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.json", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return import_files([tmp_path / name], tmp_path / f"{next(NUMBERS)}.sqlite", **options)

    return read


@pytest.mark.parametrize("record", COLLECTORS.values(), ids=COLLECTORS)
def test_every_collector_gives_the_same_row(record, read):
    sql = (
        "SELECT time, host, EventID, Image, CommandLine, ProcessId, ProcessGuid FROM sysmon_process"
    )
    assert select(read(json.dumps(record)), sql) == [
        ("2025-03-04 10:00:01.250", "ws1", 1, "C:\\x\\é.exe", "é /a", 44, f"{{{GUID}}}")
    ]


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        gzip.compress(LINES.encode()),
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        LINES.replace("\n", "\n\ufeff").encode("utf-8-sig"),
        LINES.replace("\n", ""),
        json.dumps(CALLS),
        json.dumps(CALLS, indent=4),
        json.dumps({"Records": CALLS}),
        json.dumps({"Records": CALLS}, indent=2),
        json.dumps({"Records": CALLS[:1]}) + json.dumps({"Records": CALLS[1:]}),
        json.dumps(
            {"Events": [{"CloudTrailEvent": json.dumps(c)} for c in CALLS], "NextToken": ""}
        ),
        "".join(f"Record {n}\n{json.dumps(c, indent=2)}\n" for n, c in enumerate(CALLS)),
    ],
    ids=count(),
)
def test_json_is_read_however_it_was_saved_and_ids_follow_time(content, read):
    imported = read(content)
    sql = "SELECT event_id, host, eventName, userIdentity_arn, readOnly, requestParameters"
    same = ("arn:aws:iam::1:user/ana",)
    asked = ('{"bucketName":"b","tags":{"a":1}}',)
    assert select(imported, f"{sql} FROM cloudtrail") == [
        (1, "aws", "GetObject", *same, "true", *asked),
        (2, "aws", "DeleteObject", *same, "false", *asked),
        (3, "aws", "PutObject", *same, "false", *asked),
    ]
    assert imported.warnings == []


def test_a_document_longer_than_the_buffer_loses_nothing(read, monkeypatch):
    monkeypatch.setattr(records, "_PIECE", 64)
    assert read(json.dumps({"Records": CALLS * 40}, indent=1)).sources == {"cloudtrail": 120}


def test_zeek_gives_the_same_row_from_tabs_and_from_json(read):
    record = {"ts": 1741082401.824, "uid": "C1", "id.orig_h": "10.0.0.5", "id.resp_p": 80}
    record |= {"host": "a.example", "tags": ["A", "B"], "local": True}
    sql = "SELECT time, host, id_orig_h, id_resp_p, http_host, uri, tags, local FROM zeek_http"
    row = ("2025-03-04 10:00:01.824", "zeek", "10.0.0.5", 80, "a.example", None, "A,B", "true")
    assert select(read(ZEEK), sql) == [row]
    assert select(read(ZEEK.replace("\n", "\r\n") * 2), sql) == [row, row]
    assert select(read(json.dumps(record), "http.10:00:00-11:00:00.log"), sql) == [row]


def test_zeeks_escapes_between_tabs_give_the_text_that_its_json_has(read):
    imported = read(ZEEK.replace("example\t-", "example\t" + r"\\\\fs\\x41\x2d\xc3\xa9\xff\x00"))
    assert select(imported, "SELECT uri FROM zeek_http") == [(r"\\fs\x41-é\xff\x00",)]


def test_events_without_their_fields_names_are_warned_of(read):
    sysmon = COLLECTORS["get-winevent"]
    logon = sysmon | {"Id": 4624, "LogName": "Security", "Message": "An account logged on."}
    imported = read(json.dumps([sysmon, logon], indent=4).replace("\n", "\r\n").encode("utf-16"))
    assert select(imported, "SELECT ExecutionProcessID, Properties FROM security") == [(7, None)]
    assert imported.warnings[0].startswith("1 Windows events came without their fields' names")


def test_a_command_line_cannot_replace_another_field_of_the_message(read):
    message = MESSAGE.replace("é /a", "é\r\nNote: x\r\nImage: honest.exe")
    imported = read(json.dumps(COLLECTORS["get-winevent"] | {"Message": message}))
    assert select(imported, "SELECT Image, CommandLine FROM sysmon_process") == [
        ("C:\\x\\é.exe\nhonest.exe", "é\r\nNote: x")
    ]


def test_splunks_export_gives_each_result_once_at_its_time(read):
    result = {"_raw": '{"user": "ana"}', "_time": "2025-03-04 05:00:01.250 EST"}
    lines = [{"preview": each, "result": result} for each in (True, False)]
    text = "\n".join(map(json.dumps, [*lines, {"preview": False, "lastrow": True}]))
    imported = read(text, zone=ZoneInfo("America/New_York"))
    assert select(imported, "SELECT time, user FROM log") == [("2025-03-04 10:00:01.250", "ana")]
    assert imported.skipped.reasons.total() == 1
    assert "--timezone" in read(text).warnings[-1]


def test_a_trails_digests_share_a_table(read):
    digest = json.dumps({"digestStartTime": WHEN, "digestEndTime": WHEN, "logFiles": []})
    assert read(digest, "1_CloudTrail-Digest_a.json").sources == {"cloudtrail_digest": 1}


def test_names_that_differ_in_the_case_of_an_accented_letter_share_a_column(tmp_path):
    imported = import_records([{"año": 1}, {"AÑO": 2}], tmp_path / "logs")
    assert select(imported, "SELECT año FROM records") == [(1,), (2,)]


def test_suricatas_alerts_are_alerts_and_its_other_events_have_tables(read):
    flow = {"timestamp": "2025-03-04T05:00:01.000000-0500", "src_ip": "10.0.0.5"}
    alert = flow | {"event_type": "alert", "alert": {"signature": "Scan", "severity": 1}}
    lookup = flow | {"event_type": "dns", "dns": {"rrname": "a.example"}}
    imported = read(f"{json.dumps(alert)}\n{json.dumps(lookup)}")
    assert select(imported, "SELECT time, rule, severity, src_ip FROM alerts") == [
        ("2025-03-04 10:00:01.000", "Scan", "high", "10.0.0.5")
    ]
    assert select(imported, "SELECT dns_rrname FROM suricata_dns") == [("a.example",)]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("okta-2025-03-04.json", "okta"),
        ("okta_20250304T1000Z_aB3.json", "okta"),
        ("order.json", "other_order"),
        ("vpn.log", "other_vpn"),
    ],
)
def test_an_unknown_kind_gets_a_table_of_its_own_whatever_its_fields_are_called(name, table, read):
    record = {"published": WHEN, 'a"; DROP': 1, "event_id": "x", "Big": 1 << 63, "big": {"n": [2]}}
    imported = read(json.dumps(record), name)
    own = table.rpartition("_")[2]
    assert select(
        imported, f"SELECT event_id, time, a_DROP, {own}_event_id, big_n FROM {table}"
    ) == [(1, "2025-03-04 10:00:01.250", 1, "x", "[2]")]
    assert select(imported, f"SELECT Big + 0.0 FROM {table}") == [(2.0**63,)]


def test_local_times_take_the_collectors_offset_or_the_option_or_a_warning(read):
    local = {"EventID": 4624, "Channel": "Security", "EventTime": "2025-07-04 06:00:01"}
    late = {"EventReceivedTime": "2025-07-04 09:10:00", "@timestamp": "2025-07-04T13:10:02.5Z"}
    sql = "SELECT time FROM security"
    assert select(read(json.dumps(local | late)), sql) == [("2025-07-04 10:00:01.000",)]
    zoned = read(json.dumps(local), zone=ZoneInfo("America/New_York"))
    assert (select(zoned, sql), zoned.warnings) == ([("2025-07-04 10:00:01.000",)], [])
    assert "--timezone" in read(json.dumps(local)).warnings[0]
    unread = read(json.dumps(local | late | {"EventTime": "04/07/2025 06:00"}))
    assert select(unread, sql) == [("2025-07-04 13:10:02.500",)]
    assert "1 values of EventTime are no ISO 8601" in unread.warnings[0]


@pytest.mark.parametrize(
    ("content", "kept", "place"),
    [
        (LINES.replace('"GetObject"', "Get"), 2, "log.json:2: not valid JSON"),
        (LINES[20:], 2, "log.json:1: not valid JSON"),
        (LINES + "7\n", 3, "log.json:4: not a JSON object"),
        (LINES.replace("10:00:01Z", "noon"), 2, "log.json:2: no time that can be read"),
        (json.dumps(CALLS, indent=2).replace('"GetObject"', "?"), 2, "log.json:17: not valid JSON"),
        (json.dumps({"Records": CALLS})[:-40], 2, "log.json:1: not valid JSON"),
        (ZEEK + "1741082402.0\tC2\n", 1, "log.json:10: its fields do not fit the Zeek header"),
    ],
    ids=count(),
)
def test_a_damaged_record_is_skipped_counted_and_named(content, kept, place, read):
    imported = read(content)
    assert (imported.events, imported.skipped.reasons.total()) == (kept, 1)
    assert imported.warnings[0].endswith(place)


def test_what_holds_no_event_or_too_many_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match=r"no event could be read .*log\.json:1"):
        read("time,user\n1,ana\n")
    monkeypatch.setattr(reader, "MAX_EVENTS", 2)
    with pytest.raises(InputError, match="limit of 2 events"):
        read(LINES)


def test_a_long_value_can_be_searched_and_is_kept_whole(tmp_path):
    text = "é" * 9000 + "needle"
    imported = import_records([FLAT | {"CommandLine": text}], tmp_path / "logs")
    parts = select(imported, "SELECT CommandLine FROM sysmon_process")
    parts += select(imported, "SELECT text FROM long_values WHERE event = 1 ORDER BY part")
    assert "".join(part for (part,) in parts) == text
    sql = "SELECT count(*) FROM sysmon_process WHERE CommandLine LIKE '%éé%'"
    assert run_query(imported.database, sql).rows == [[1]]


def test_whole_rows_with_long_values_can_be_sorted(tmp_path):
    long = dict.fromkeys(("CommandLine", "ParentCommandLine", "Message"), "x" * 9000)
    imported = import_records([FLAT | long | {"Image": each} for each in "ba"], tmp_path / "logs")
    rows = run_query(imported.database, "SELECT * FROM sysmon_process ORDER BY Image").rows
    assert [row[0] for row in rows] == [2, 1]


def test_a_wide_table_and_many_tables_can_be_queried(tmp_path):
    logs = [FLAT | {"Channel": f"Log{n}"} for n in range(50)]
    imported = import_records([*logs, FLAT | {f"f{n}": n for n in range(300)}], tmp_path / "logs")
    assert run_query(imported.database, "SELECT count(*) FROM events").rows == [[51]]
    assert run_query(imported.database, "SELECT * FROM sysmon_process").rows[0][-1] == 299


def run_import(*arguments):
    return json.loads(command("import", "logs", *arguments, "--json"))


@pytest.fixture
def with_key(tmp_path):
    def with_key(key):
        with zipfile.ZipFile(tmp_path / "mixed.zip", "w") as archive:
            archive.writestr("trail.json", LINES)
            archive.writestr("http.log", ZEEK)
        (tmp_path / "key").write_text(json.dumps(key))
        run_import(tmp_path / "mixed.zip", "--key", tmp_path / "key", "--out", tmp_path / "out")
        task = Registry(tmp_path / "out").find("siem/mixed")
        return task.environment.episode(task.scenario())

    return with_key


def test_a_key_of_ids_and_conditions_grades_a_task_whose_brief_is_true_of_it(with_key):
    steps = [
        {"technique": "T1485", "where": "eventName REGEXP '^delete'"},
        {"techniques": ["T1530"], "event_ids": [1]},
    ]
    neutral = [{"table": "zeek_http", "where": "id_resp_p = 80"}]
    episode = with_key({"steps": steps, "accounts": ["ana"], "neutral": neutral})
    assert "one scenario in ten" not in episode.brief()
    assert "zeek_http (Zeek, plain HTTP; 1 rows)" in episode.opening()
    assert "tickets" not in episode.opening()
    assert episode.query("SELECT * FROM tickets") == "No rows."
    findings = [{"event_id": n, "technique": t} for n, t in ((1, "T1530"), (2, None), (3, "T1485"))]
    report = {"accounts": ["ana"], "entry_event_id": 1}
    episode.submit_report(HuntReport(findings=findings, **report))
    assert episode.grade().score == 1
    episode.submit_report(HuntReport(findings=[*findings, {"event_id": 4}], **report))
    assert episode.grade().score == pytest.approx(2 * 2 / (2 + 2 + 1))
    assert episode.review().wrongly_accused == ["Event 4 is in none of the key's steps."]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"technique": "T1485", "where": "eventName = 'x'"}, "selects no event"),
        ({"technique": "T1485", "where": "eventNme = 'x'"}, "no such column: eventNme"),
        ({"technique": "T1485", "where": "1); DROP TABLE vpn; --"}, "cannot be run"),
        ({"technique": "T1485", "event_ids": [9]}, "event 9, which is in no table"),
        ({"technique": "T1485", "where": "host = 'aws'"}, "event 1 is in two steps"),
        ({"technique": "T1485", "where": "SELECT 2"}, "only the condition that follows WHERE"),
        ({"technique": "T1485", "where": "eventName REGEXP '('"}, "bad regex"),
        ({"technique": "T1485", "event_ids": [3], "table": "vpn"}, "in cloudtrail, not vpn"),
        ({"technique": "wipe", "event_ids": [2]}, "not an ATT&CK id"),
        ({"technique": "T1485"}, "give event_ids"),
    ],
)
def test_a_slip_in_the_key_is_named_and_nothing_is_written(step, message, with_key, tmp_path):
    with pytest.raises(InputError, match=message):
        with_key({"steps": [{"technique": "T1530", "event_ids": [1]}, step]})
    assert not (tmp_path / "out").exists()


def test_an_unknown_neutral_id_is_refused(with_key):
    with pytest.raises(InputError, match="neutral has event 9, which is in no table"):
        with_key({"steps": [{"technique": "T1530", "event_ids": [1]}], "neutral_event_ids": [9]})


def test_real_logs_give_their_counts(real_data):
    for name, right in json.loads((real_data / "logs" / "expected.json").read_text()).items():
        summary = run_import(real_data / "logs" / name, "--dry-run")
        assert (name, summary["events"]) == (name, right["events"])
        assert sum(summary["sources"].values()) == right["events"]
        assert summary["skipped"] == (name == "sysmon.evtx.gz")


def test_a_damaged_evtx_chunk_costs_only_its_own_records(real_data, read):
    content = bytearray(gzip.decompress((real_data / "logs" / "sysmon.evtx.gz").read_bytes()))
    second = 4096 + 65536  # it holds records 42 to 81
    content[second : second + 8] = b"damaged!"
    imported = read(bytes(content[: second + 3 * 65536]))
    assert imported.events == 163 - 40
    assert imported.warnings[0].endswith(
        ":42: a damaged stretch of an EVTX file, with any records in it"
    )


@pytest.mark.parametrize("document", [FLAT, [FLAT]])
@pytest.mark.parametrize(("encoding", "warnings"), [("utf-8", 0), ("cp1252", 1)])
def test_letters_that_cannot_be_read_are_warned_of(tmp_path, document, encoding, warnings):
    text = " " * 5000 * isinstance(document, dict) + json.dumps(document, ensure_ascii=False)
    (path := tmp_path / "events.json").write_text(text, encoding)
    imported = import_files([path], tmp_path / "logs")
    assert imported.events == 1
    assert sum("not UTF-8" in each for each in imported.warnings) == warnings
