"""What a query may do, and what it is told when it may not."""

import sqlite3
import tracemalloc
from contextlib import closing

import apsw
import pytest
from hunts import write_tables
from hypothesis import given
from hypothesis import strategies as st

from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem import functions
from blueteam_env.evidence.siem import query as limits
from blueteam_env.evidence.siem.description import describe_table
from blueteam_env.evidence.siem.query import run_query


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("sql") / "logs.sqlite")


@pytest.fixture
def little_work(monkeypatch):
    monkeypatch.setattr(functions, "MAX_WORK", 300_000)


def refusal(database, sql):
    with pytest.raises(ActionError) as caught:
        run_query(database, sql)
    return str(caught.value)


def numbers(count=None):
    """The table `c`, whose column `n` counts from 1."""
    limit = "" if count is None else f"LIMIT {count}"
    return f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c {limit})"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT source FROM events WHERE event_id IN (1, 3) ORDER BY 1", [["alerts"], ["vpn"]]),
        ("SELECT event_id FROM sysmon_process WHERE host = 'fs-01'", [[4]]),
        ("SELECT event_id FROM sysmon_process WHERE CommandLine REGEXP '^7Z .*hr$'", [[4]]),
        ("SELECT DISTINCT ticket FROM sysmon_process JOIN tickets USING (host);", [["CHG-1"]]),
        ("/* when */ SELECT datetime(time, '+2 hours') FROM vpn -- ", [["2025-03-04 12:00:01"]]),
        ("SELECT unixepoch(max(time)) - unixepoch(min(time)) FROM events", [[5]]),
        ("""SELECT '{"a": [7]}' ->> '$.a[0]'""", [[7]]),
        ("SELECT group_concat(DISTINCT host) FROM sysmon_process", [["WS-01,FS-01,WS-02"]]),
        ("SELECT quote(1), quote(1.0), quote('1')", [["1", "1.0", "'1'"]]),
    ],
)
def test_a_hunters_sql_works(database, sql, rows):
    assert run_query(database, sql).rows == rows


@given(
    st.sampled_from(
        ["{0} LIKE {1}", "instr({0}, {1})", "substr({0}, {2}, {3})", "upper({0})", "length({0})"]
    ),
    *[st.text("aAb%_É\n", max_size=5).map("'{}'".format) | st.sampled_from(["NULL", "12"])] * 2,
    *[st.integers(-3, 4)] * 2,
)
def test_the_counted_functions_answer_as_sqlites_own(database, call, a, b, start, length):
    sql = f"SELECT {call.format(a, b, start, length)}"
    assert run_query(database, sql).rows == [[apsw.Connection(":memory:").execute(sql).get]]


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT CommandLin FROM sysmon_process", "did you mean sysmon_process.CommandLine"),
        ('SELECT p."Comand_Line" FROM sysmon_process p', "sysmon_process.CommandLine"),
        ("SELECT srccountry FROM alerts", "it is in vpn"),
        (
            "SELECT * FROM sysmon_proces",
            "no such table: sysmon_proces; did you mean sysmon_process",
        ),
        ("SELECT * FROM qqq", "the tables are security, "),
        ("SELECT lenght(host) FROM vpn", "did you mean length"),
        ("SELECT * FORM vpn", 'near "FORM": syntax error'),
        ("SELECT * FROM vpn WHERE user = ?", "takes no parameters"),
        ("SELECT 1; SELECT 2", "one SELECT at a time"),
        ("-- nothing", "send one SELECT"),
        ("SELECT host REGEXP '(?=a)' FROM vpn", "without lookaround"),
    ],
)
def test_a_mistake_names_its_cause_and_the_nearest_name(database, sql, advice):
    assert advice in refusal(database, sql)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM vpn",
        "UPDATE vpn SET user = 'x'",
        "WITH x AS (SELECT 1) INSERT INTO tickets (host) SELECT * FROM x",
        "DROP TABLE vpn",
        "CREATE TEMP TABLE t (a)",
        "ATTACH '{other}' AS other",
        "VACUUM INTO '{other}'",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "EXPLAIN SELECT 1",
        "BEGIN",
    ],
)
def test_nothing_is_written_or_attached(database, tmp_path, sql):
    before, other = database.read_bytes(), tmp_path / "other.sqlite"
    assert "read-only" in refusal(database, sql.format(other=other))
    assert database.read_bytes() == before
    assert not other.exists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("datetime('now')", "no clock"),
        ("date()", "no clock"),
        ("unixepoch('n' || 'ow', '+1 day')", "no clock"),
        ("CURRENT_TIMESTAMP", "no clock"),
        ("datetime(time, 'localtime')", "no local zone"),
        ("datetime(time, 'local' || 'time')", "no local zone"),
        ("strftime('%H', time, 'UTC')", "no local zone"),
        ("random()", "no randomness"),
        ("randomblob(4)", "no randomness"),
        ("sqlite_version()", "not available"),
        ("load_extension('x')", "not available"),
    ],
)
def test_nothing_of_the_machine_shows(database, call, cause):
    assert cause in refusal(database, f"SELECT {call} FROM vpn")


def test_an_endless_query_is_stopped_and_told_how_to_be_cheaper(database, little_work):
    message = refusal(database, f"{numbers()} SELECT count(*) FROM c")
    assert "more work than is allowed; filter by host or time" in message


def test_a_query_is_stopped_at_the_same_row_every_time(database, little_work):
    results = [run_query(database, f"{numbers()} SELECT n FROM c WHERE n % 99 = 0") for _ in "ab"]
    assert results[0] == results[1]
    assert f"[At least {results[0].total - 50} more rows left out" in str(results[0])


@pytest.mark.parametrize("test", ["{} LIKE '%a_b%'", "{} REGEXP 'a.b'", "replace({}, 'a', '') = 1"])
def test_work_inside_a_function_counts(database, little_work, test):
    def sql(text):
        return f"{numbers(1500)} SELECT count(*) FROM c WHERE {test.format(f'({text!r} || n)')}"

    assert run_query(database, sql("a")).rows == [[0]]
    assert "long rows count several times" in refusal(database, sql("a" * 3000))


def test_a_subquery_for_each_row_need_not_scan_its_table_each_time(tmp_path, little_work):
    rows = {
        "zeek_conn": [{"event_id": n, "uid": f"C{n}"} for n in range(1, 1001)],
        "zeek_ssl": [{"event_id": 1000 + n, "uid": f"c{n}"} for n in range(4, 1001)],
    }
    database = write_tables(tmp_path / "logs.sqlite", rows)
    sql = "SELECT {} FROM zeek_conn c WHERE NOT EXISTS (SELECT 1 FROM zeek_ssl s WHERE {})"
    assert run_query(database, sql.format("uid", "s.uid = c.uid")).rows == [["C1"], ["C2"], ["C3"]]
    assert "more work" in refusal(database, sql.format("count(*)", "s.uid || 'x' = c.uid"))


def test_a_large_sort_is_refused(database, monkeypatch):
    monkeypatch.setattr(limits, "_MAX_SPILL_BYTES", 1 << 20)
    sql = f"{numbers(20_000)} SELECT n, n || '{'x' * 900}' FROM c ORDER BY -n"
    assert "more memory than is allowed" in refusal(database, sql)


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        ("WITH RECURSIVE d(s) AS (SELECT 'x' UNION SELECT s || s FROM d) SELECT 1 FROM d", "8192"),
        (f"SELECT host LIKE '{'%a' * 129}' FROM vpn", "256 characters"),
        (f"SELECT '{'x' * 8000}'", "the limit is 8000"),
        (f"SELECT {', '.join(['x'] * 40)} FROM (SELECT printf('%300s', 'x') x)", "fewer columns"),
    ],
    ids=["value", "pattern", "query", "row"],
)
def test_what_is_too_long_names_its_limit(database, sql, limit):
    assert limit in refusal(database, sql)


@pytest.mark.parametrize("count", [50, 51, 1051, 1052])
def test_fifty_rows_are_shown_and_the_rest_counted(database, count):
    lines = str(run_query(database, f"{numbers(count)} SELECT n FROM c;")).splitlines()
    assert lines[:51] == ["n", *map(str, range(1, 51))]
    notes = [line.partition(";")[0] for line in lines[51:]]
    assert notes == ([f"[{count - 50:,} more rows left out"] if count > 50 else [])


def test_a_million_rows_are_counted_and_never_built(database):
    tracemalloc.start()
    try:
        result = run_query(database, f"{numbers(1000)} SELECT * FROM c a, c b")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (len(result.rows), result.total) == (50, 1_000_000)
    assert peak < 1_000_000


def test_long_values_are_cut_and_wide_rows_are_fewer(database):
    result = run_query(database, f"{numbers(50)} SELECT '{'x' * 400}' AS wide FROM c")
    assert result.rows == [["x" * 300 + "…"]] * 26  # of 304 bytes a line, in 8,000
    assert "[24 more rows left out" in str(result)


def test_a_value_cannot_forge_a_row_or_a_column(database):
    sql = "SELECT CommandLine, Image, host FROM sysmon_process WHERE event_id = 6"
    assert str(run_query(database, sql)) == "CommandLine\thost\nnotepad␉a␊b\tWS-02"


def test_describe_gives_every_column_a_meaning_and_an_example(database):
    lines = describe_table(database, " VPN ").splitlines()[1:]
    with closing(sqlite3.connect(database)) as connection:
        columns = [row[1] for row in connection.execute("PRAGMA table_info(vpn)")]
    described = dict(line.split(": ", 1) for line in lines)
    assert list(described) == columns
    assert all(described.values())
    assert described["srccountry"].endswith("Example: 'NZ'")
    with pytest.raises(ActionError, match="did you mean tickets"):
        describe_table(database, "ticket")


@pytest.mark.parametrize(("count", "is_cut"), [(200, False), (900, True)])
def test_a_search_in_a_list_that_was_cut_says_so(database, count, is_cut):
    sql = f"{numbers(count)} SELECT 1 WHERE instr((SELECT group_concat(n) FROM c), '899')"
    assert str(run_query(database, sql)) == "No rows." + is_cut * (
        "\n[A group_concat was cut at 1,000 characters]"
    )
