"""Sigma rules match what their text says, and cost no more than a query."""

import gzip
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.database import write_database
from blueteam_env.evidence.siem.schema import tables
from blueteam_env.evidence.siem.sigma import run_rule, try_rule
from blueteam_env.scenarios.importers.logs.reader import import_records

PROCESSES = {"category": "process_creation", "product": "windows"}
# id, minute, host, command
COMMANDS = [
    (1, 0, "A", "net stop Spooler"),
    (2, 1, "A", "NET STOP sql_agent"),
    (3, 2, "B", "net stop sqlXagent"),
    (4, 3, "A", "net stop Spooler"),
    (5, 4, "B", r"7z a C:\Temp\100%.zip"),
    (6, 8, "B", "curl -T it's; DROP TABLE x --"),
    (7, 9, "A", "curl /T other"),
    (8, 10, "A", "7z a late.zip"),
    (9, 30, "A", "net start Spooler"),
    (10, 59, "C", "x" * 5000 + " needle"),
]


def row(table, event_id, minute, host, **fields):
    stamp = {"event_id": event_id, "time": f"2025-03-04 10:{minute:02}:00.000", "host": host}
    return [(stamp | fields).get(column.name) for column in tables()[table].columns]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("sigma") / "logs.sqlite"
    rows = {
        "sysmon_process": [row("sysmon_process", *e[:3], CommandLine=e[3]) for e in COMMANDS],
        "sysmon_file": [
            row("sysmon_file", 11, 5, "B", EventID=11, TargetFilename="a.zip"),
            row("sysmon_file", 12, 6, "B", EventID=23, TargetFilename="a.zip"),
        ],
        "zeek_conn": [row("zeek_conn", 13, 7, "tap", id_orig_h="10.1.2.3", id_resp_p=22)],
        "vpn": [row("vpn", 14, 7, "vpn", device="b", remip="203.0.113.9")],
        "dhcp": [row("dhcp", n, 1, "dc", HostName=f"host-{n:090}") for n in range(100, 2600)],
    }
    write_database(path, rows)
    return path


def plain(selection, logsource=PROCESSES, condition="s", name="a", **others):
    detection = {"s": selection, **others, "condition": condition}
    return {"title": name, "name": name, "logsource": logsource, "detection": detection}


def has(text, name="a"):
    return plain({"CommandLine|contains": text}, name=name)


def correlation(kind, rules, name="c", by="host", timespan="5m", **more):
    body = {"type": kind, "rules": rules, "group-by": by and [by], "timespan": timespan, **more}
    return {"title": name, "name": name, "correlation": body}


def matched(database, *documents):
    return list(run_rule(database, yaml.safe_dump_all(documents, sort_keys=False)).events)


@pytest.mark.parametrize(
    ("rule", "ids"),
    [
        (has("net stop"), [1, 2, 3, 4]),
        (has("sql_agent"), [2]),
        (has("sql?agent"), [2, 3]),
        (has("100%"), [5]),
        (has("1%0"), []),
        (has("\\Temp\\"), [5]),
        (has("it's; DROP TABLE x --"), [6]),
        (has("' OR 1=1 --"), []),
        (has("needle"), [10]),
        (plain({"CommandLine": "net stop SQL_AGENT"}), [2]),
        (plain({"CommandLine|contains|cased": "NET"}), [2]),
        (plain({"CommandLine|re": "^net stop s"}), [3]),
        (plain({"CommandLine|re|i": "^net stop sq"}), [2, 3]),
        (plain({"CommandLine|contains|windash": " -T "}), [6, 7]),
        (plain({"CommandLine|contains|all": ["7z", "late"]}), [8]),
        (plain({"Computer": "b", "commandline|startswith": "net"}), [3]),
        (plain({"time|minute": 30}), [9]),
        (plain(["spooler"]), [1, 4, 9]),
        (plain({"host": "C"}, condition="s and not f", f={"ParentImage|endswith": "x"}), [10]),
        (plain({"host": "C", "Description": None}), [10]),
        (plain({'x" OR 1 OR "y': "z"}), []),
        (plain({"TargetFilename": "a.zip"}, {"category": "file_event"}), [11]),
        (plain({"TargetFilename": "a.zip"}, {"category": "file_delete"}), [12]),
        (plain({"EventID": 23}, {"service": "sysmon"}), [12]),
        (plain({"id.orig_h|cidr": "10.0.0.0/15"}, {"product": "zeek", "service": "conn"}), [13]),
        (plain({"id.orig_h|cidr": "10.2.0.0/15"}, {"product": "zeek", "service": "conn"}), []),
        (plain({"id_resp_p|lt": 23}, {"service": "zeek_conn"}), [13]),
    ],
)
def test_a_rule_matches(database, rule, ids):
    assert matched(database, rule) == ids


STOPS, STARTS = has("net stop"), has("net start", "b")
PACKS, SENDS = has("7z a"), has("curl", "b")
VALUES = {"field": "CommandLine"}


@pytest.mark.parametrize(
    ("documents", "ids"),
    [
        ([STOPS, correlation("event_count", ["a"], condition={"gte": 3})], [1, 2, 4]),
        ([STOPS, correlation("event_count", ["a"], condition={"gte": 4})], []),
        ([STOPS, correlation("event_count", ["a"], by=None, condition={"gte": 4})], [1, 2, 3, 4]),
        ([STOPS, correlation("event_count", ["a"], timespan="1m", condition={"gte": 2})], [1, 2]),
        ([STOPS, correlation("value_count", ["a"], condition=VALUES | {"gte": 2})], [1, 2, 4]),
        ([STOPS, correlation("value_count", ["a"], condition=VALUES | {"gte": 3})], []),
        ([PACKS, SENDS, correlation("temporal", ["a", "b"])], [5, 6, 7, 8]),
        ([PACKS, SENDS, correlation("temporal_ordered", ["a", "b"])], [5, 6]),
        ([PACKS, SENDS, correlation("temporal_ordered", ["a", "b"], timespan="3m")], []),
        (
            [
                *(STOPS, STARTS),
                correlation("temporal", ["a", "b"], timespan="40m", condition="a and not b"),
            ],
            [3],
        ),
        (
            [
                *(PACKS, plain({"remip": "203.*"}, {"service": "vpn"}, name="b")),
                correlation(
                    "temporal", ["a", "b"], by="m", aliases={"m": {"a": "host", "b": "device"}}
                ),
            ],
            [5, 14],
        ),
        (
            [
                *(STOPS, SENDS, correlation("event_count", ["a"], "many", condition={"gte": 3})),
                correlation("temporal_ordered", ["many", "b"], timespan="10m"),
            ],
            [1, 2, 4, 7],
        ),
        ([STOPS, correlation("event_count", ["a"], by="`x`); --'", condition={"gte": 1})], []),
    ],
)
def test_a_correlation_matches_the_events_of_its_groups(database, documents, ids):
    assert matched(database, *documents) == ids


def dump(*documents):
    return yaml.safe_dump_all(json.loads(json.dumps(documents)))


LEASES = {"service": "dhcp"}
BOMB = "a: &a [x, x]\n" + "".join(f"{n}: &a{n} [*a, *a]\n" for n in range(30))
MISTAKES = {
    "not YAML": "title: [",
    "a YAML mapping": "just words",
    "aliases": BOMB,
    "nested deeper than the limit": "a: " + "[" * 500 + "]" * 500,
    "could not determine a constructor": "title: !!python/name:os.getcwd ''",
    "the limit is 20000": "#" * 20_001,
    "placeholders": dump(plain({"CommandLine|expand": "%names%"})),
    "`action` or `filter`": dump({"action": "global"}, has("x")),
    "expands to 2500 comparisons": dump(plain({"CommandLine|windash": ["-a -b -c"] * 20})),
    "expands to 2560 comparisons": dump(plain({"host|cidr": ["10.0.0.0/9"] * 20})),
    "expands to 5000": dump(
        plain({"host": [*range(100)]}, condition=" or ".join(["1 of s*"] * 50))
    ),
    "expands to 2020": dump(plain([f"word{n}" for n in range(101)])),
    "same modifier twice": dump(plain({"host" + "|base64offset" * 30: "x"})),
    "brackets": dump(plain({"host": "A"}, condition="(" * 40 + "s" + ")" * 40)),
    "more than 200 words": dump(plain({"host": "A"}, condition="not " * 300 + "s")),
    "more than 24 words": dump(correlation("temporal", None, condition="(a or b) and " * 20 + "a")),
    "lookaround": dump(plain({"host|re": "(?=a)"})),
    "101 regexes": dump(plain({"host|re": [f"a{n}" for n in range(101)]})),
    "not defined": dump(plain({"host": "A"}, condition="other")),
    "Unknown modifier": dump(plain({"host|contain": "A"})),
    "give one rule, not 2": dump(has("x"), has("y", "b")),
    "give one rule, not 0": dump(correlation("temporal", ["c"])),
    "9 documents": dump(*[has("x")] * 9),
    "not found": dump(correlation("temporal", ["nothing"])),
    "no table holds": dump(plain({"account": "x"}, {"service": "staff"})),
    "the rule needs more work": dump(
        plain({"HostName|contains": [f"00000000x{n}" for n in range(900)]}, LEASES)
    ),
    "the correlation needs more work": dump(
        plain({"host": "dc"}, LEASES),
        correlation("value_count", ["a"], by="host", condition={"field": "HostName", "gte": 1}),
        correlation("temporal", ["c"], name="d", by="HostName"),
    ),
}


@pytest.mark.parametrize(
    "words",
    [pytest.param(each, marks=[pytest.mark.slow] * ("more work" in each)) for each in MISTAKES],
)
def test_a_mistake_names_its_cause(database, words):
    with pytest.raises(ActionError) as refusal:
        run_rule(database, MISTAKES[words])
    assert words in str(refusal.value)


ODD = st.recursive(
    st.sampled_from([None, True, 0, -1, 1e400, 10**30, "", "*", "a", "s", "\0", "host", "1m"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["a", "host", "gte", "host|re", "", 1]), inner, max_size=2
        )
    ),
    max_leaves=3,
)


@given(st.data())
def test_any_part_may_be_anything_and_is_at_worst_a_mistake(database, data):
    documents = [
        plain({"host": "A"}, dict(PROCESSES)),
        correlation("event_count", ["a"], condition={"gte": 1}),
    ]
    first, second = documents
    parts = [first, first["logsource"], first["detection"], second, second["correlation"]]
    part = data.draw(st.sampled_from(parts))
    part[data.draw(st.sampled_from(list(part)))] = data.draw(ODD)
    try:
        assert {*matched(database, *documents)} <= {each[0] for each in COMMANDS}
    except ActionError as mistake:
        assert str(mistake)


def test_a_trial_shows_rows_from_all_over_and_warns_of_a_field_that_is_not_there(database):
    rule = plain({"host": "dc"}, LEASES, "s and not f", f={"Hostnmae": "x"})
    output, result = try_rule(database, dump(rule))
    assert output.startswith("Events that the rule matches: 2,500 in dhcp.")
    assert "'Hostnmae' is not a column" in output
    assert (result.rows[0][0], result.total) == (100, 2500)
    assert result.rows[-1][0] > 2000


def written(selection):
    return f"title: a\nlogsource: {PROCESSES}\ndetection:\n  condition: s\n  s:\n    {selection}\n"


@pytest.mark.parametrize(
    ("selection", "warning"),
    [
        ("host: A\n    host: Z", "'host' is given twice"),
        ("LogonId: [0x3e7]", "0x3e7 is read as a number"),
        (r'Image|endswith: "\net.exe"', "put a path in single quotes"),
        ("host: Z\n  timeframe: 5m", "timeframe has no effect"),
    ],
)
def test_a_trial_warns_of_yaml_that_does_not_mean_what_it_seems_to(database, selection, warning):
    assert warning in try_rule(database, written(selection))[0]


def test_a_trial_of_plain_yaml_has_no_warning(database):
    output, _ = try_rule(database, written("""LogonId: ['0x3e7', "a b", 0, 10]"""))
    assert output == "The rule matches nothing in sysmon_process."


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (f"```yaml\n{written('host: A')}```", "no ``` fence"),
        (written("host: A").replace("  ", "\t"), "not tabs"),
        (written(r'Image: "\curl.exe"'), "single quotes"),
        (written(r"Image: *\curl.exe"), "in quotes"),
    ],
)
def test_a_usual_slip_in_yaml_is_refused_with_its_cure(database, text, advice):
    with pytest.raises(ActionError, match=advice):
        run_rule(database, text)


@pytest.mark.slow
def test_public_rules_match_their_own_recorded_events(real_data, tmp_path):
    with gzip.open(real_data / "logs" / "sigma_regression.jsonl.gz") as file:
        cases = [json.loads(line) for line in file]
    unmatched = [
        case["rule_path"]
        for number, case in enumerate(cases)
        if not run_rule(
            import_records(case["events"], tmp_path / f"{number}.sqlite").database, case["rule"]
        ).events
    ]
    assert len(cases) == 190
    assert len(unmatched) <= 0.05 * len(cases), unmatched
