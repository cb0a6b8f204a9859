"""Rules written as SQL expressions."""

import ipaddress
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

import pytest
from sites import site

from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.expressions import ExpressionRule, refused_by, translated
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import AddressBlock, AgentBlock, PatternBlock, RateLimit
from blueteam_env.evidence.siem.query import open_database


def log():
    return site(2, 0)[0].present()


@cache
def requests(client="ip"):
    columns = f"time, {client}, method, path, coalesce(query_string, ''), user_agent, status"
    with closing(open_database(log())) as connection:
        return [
            Request("", datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp(), *rest)
            for time, *rest in connection.execute(f"SELECT {columns} FROM requests")
        ]


def around(bits):
    return ipaddress.ip_network((requests()[0].ip, bits), strict=False)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda bits=bits: AddressBlock(around(bits)) for bits in (0, 3, 8, 17, 24, 29, 32)),
        lambda: RateLimit(around(0), 3),
        lambda: RateLimit(around(8), 0),
        lambda: AgentBlock(requests()[0].user_agent),
        lambda: PatternBlock(r"men's \w"),
        lambda: PatternBlock(r"%27|^/$"),
    ],
)
def test_an_older_verbs_rule_refuses_what_it_does_in_the_other_tasks(make):
    rule = make()
    expected = sorted(place + 1 for place in rule.screen()(Batch(requests())))
    assert expected
    assert refused_by(log(), translated(rule)) == expected


def test_a_user_agent_is_blocked_in_its_own_case_only():
    assert refused_by(log(), translated(AgentBlock(requests()[0].user_agent.upper()))) == []


@pytest.mark.parametrize(
    ("per", "column"), [("session", "session"), ("account", "account"), ("fingerprint", "ja4")]
)
def test_a_limit_counts_each_clients_last_minute(per, column):
    admitted, expected = {}, []
    for number, each in enumerate(requests(column), start=1):
        earlier = admitted.setdefault(each.ip, [])
        if each.ip and sum(round(each.timestamp - at, 3) < 60 for at in earlier[-2:]) == 2:
            expected.append(number)
        else:
            earlier.append(each.timestamp)
    assert expected
    assert refused_by(log(), ExpressionRule("1", per, 2)) == expected


def test_a_limit_starts_from_nothing_with_each_stream():
    rule = ExpressionRule("1", "fingerprint", 1)
    refused = refused_by(log(), rule)
    assert refused[5] not in refused_by(log(), rule, [1, refused[5]])


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("status = 401", "as it arrives"),
        ("rowid > 100", "as it arrives"),
        ("requests.TIME > '2025'", "as it arrives"),
        ("ip IN (SELECT ip FROM requests)", "no subquery"),
        ("EXISTS (SELECT 1 FROM partners)", "no subquery"),
        ("1) UNION SELECT (1", "no subquery"),
        ("1) GROUP BY session HAVING (count(*) > 3", "syntax error"),
        ("1 THEN 1 END GROUP BY ip HAVING CASE WHEN 1", "syntax error"),
        ("1); SELECT (1", "no semicolon"),
        ("1) /*", "syntax error"),
        ("count(*) > 3", "misuse of aggregate"),
        ("useragent = 'x'", "did you mean requests.user_agent"),
        ("ip = ?", "no parameters"),
        ("random() > 0", "no randomness"),
        ("path REGEXP '(?=a)'", "bad regex"),
        ("user_agent ->> 'a'", "malformed JSON"),
        ("", "syntax error"),
        ("1\0", "incomplete"),
        ("1" + " " * 4000, "the limit is 4000"),
    ],
    ids=lambda each: each[:30],
)
def test_a_bad_expression_is_refused_with_its_cause(expression, advice):
    with pytest.raises(ActionError, match=advice):
        refused_by(log(), ExpressionRule(expression))


def test_an_expression_may_end_in_a_comment():
    plain, remarked = (ExpressionRule(f"method = 'POST'{end}") for end in ("", " -- forms"))
    assert refused_by(log(), plain) == refused_by(log(), remarked) != []


def test_an_expression_that_is_too_much_work_is_refused():
    with pytest.raises(ActionError, match="more work"):
        refused_by(log(), ExpressionRule("path REGEXP session"))
