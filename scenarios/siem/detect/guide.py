"""The right rule, and the queries that show where each of its values comes from."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from blueteam_env.evidence.siem.query import MAX_SQL_LENGTH, run_query
from blueteam_env.evidence.siem.results import MAX_ROWS
from blueteam_env.graders.siem import Hop
from blueteam_env.scenarios.siem.detect.approvals import Approval
from blueteam_env.scenarios.siem.detect.behaviours import Behaviour, Step, Term
from blueteam_env.scenarios.siem.detect.terms import Clause, Terms, literal
from blueteam_env.world.sensors.log import timestamp

_AMENDMENTS = (
    "WITH RECURSIVE cited(number) AS (SELECT ticket FROM tickets WHERE ticket IN ({}) UNION "
    "SELECT ticket FROM tickets, cited WHERE instr(summary, number)) "
    "SELECT ticket, starts, summary FROM tickets WHERE ticket IN cited AND summary LIKE '%TKT-%'"
)


def right_rule(
    behaviour: Behaviour, approvals: Sequence[Approval], domain: str, count: int, minutes: int
) -> str:
    filters = {
        f"approved_{each.ticket.number[4:]}{'_also' * place}": _filter(behaviour, terms)
        for each in sorted(approvals, key=lambda each: each.ticket.number)
        for place, terms in enumerate(each.ahead)
    }
    steps = {"before": behaviour.before, "step": behaviour.step, "after": behaviour.after}
    documents = [
        _plain(behaviour, name, step, domain, filters if name == "step" else {})
        for name, step in steps.items()
        if step
    ]
    if behaviour.kind != "single":
        kind, condition = {
            "count": ("event_count", {"gte": count}),
            "distinct": ("value_count", {"field": behaviour.varied, "gte": count}),
            "sequence": ("temporal_ordered", None),
            "unanswered": ("temporal", "step and not after"),
        }[behaviour.kind]
        correlation = {
            "type": kind,
            "rules": [each["name"] for each in documents],
            "group-by": list(behaviour.site.group),
            "timespan": f"{minutes}m",
        } | ({"condition": condition} if condition else {})
        documents.append({"title": behaviour.name, "correlation": correlation})
    documents[-1]["tags"] = [f"attack.{each.lower()}" for each in behaviour.attack]
    return yaml.safe_dump_all(documents, sort_keys=False, default_flow_style=None, width=200)


def _plain(
    behaviour: Behaviour, name: str, step: Step, domain: str, filters: dict[str, Any]
) -> dict[str, Any]:
    detection: dict[str, Any] = {
        f"selection_{number}": each for number, each in enumerate(step.selections, start=1)
    }
    condition = "1 of selection_*"
    if step.unless:
        detection["harmless"] = {k: each.format(domain=domain) for k, each in step.unless.items()}
        condition += " and not harmless"
    condition += " and not 1 of approved_*" * bool(filters)
    is_alone = behaviour.kind == "single"
    return {
        "title": behaviour.name if is_alone else f"{behaviour.name} ({name})",
        **({} if is_alone else {"name": name}),
        "logsource": behaviour.site.logsource,
        "detection": detection | filters | {"condition": condition},
    }


def _filter(behaviour: Behaviour, terms: Terms) -> dict[str, list[str]]:
    aim, site = behaviour.aim, behaviour.site
    forms: dict[Term, Sequence[str]] = {"who": [site.account], "target": aim.forms if aim else ()}
    return {
        site.fields[term]: [
            form.format(value).replace("\\*", "\\\\*")  # or Sigma would read an escaped star
            for value in clause.values
            for form in forms.get(term, ["{}"])
        ]
        for term, clause in terms.items()
    }


def trail(
    database: Path, behaviour: Behaviour, approvals: Sequence[Approval], case: int, dawn: str
) -> Iterator[Hop]:
    site = behaviour.site
    shown = ", ".join(dict.fromkeys(each.partition("|")[0] for each in site.fields.values()))
    telling = {"cloudtrail": "eventName, ", "office_audit": "Operation, "}.get(site.table, "")
    alike = " AND ".join(f"e.{each} = c.{each}" for each in site.group)
    yield Hop(
        sql=f"SELECT event_id, time, {telling}{shown} FROM {site.table} WHERE event_id IN "
        f"(SELECT e.event_id FROM {site.table} e, {site.table} c WHERE c.event_id = {case} "
        f"AND {alike} AND e.time BETWEEN c.time AND datetime(c.time, '+20 minutes'))",
        why="See how the note's case looks in the records, and how many steps it has.",
    )
    search = (
        f"SELECT ticket, starts, summary FROM tickets WHERE ends > {literal(dawn)} "
        f"AND summary REGEXP {literal('|'.join(behaviour.words))}"
    )
    why = "Find the tickets that speak of this work, and have not ended before the hidden day."
    yield from _paged(database, search, why)
    live = sorted(each.ticket.number for each in approvals if timestamp(each.ticket.ends) > dawn)
    amendments = _AMENDMENTS.format(", ".join(map(literal, live)))
    if run_query(database, amendments).rows:
        why = "An amendment names only the ticket that it changes, and may itself be cancelled."
        yield from _paged(database, amendments, why)
    clauses = [clause for each in approvals for terms in each.ahead for clause in terms.values()]
    for sql in _lookups(clauses):
        yield from _paged(database, sql, "Turn the approvals' words into the logs' own values.")


def _lookups(clauses: Sequence[Clause]) -> Iterator[str]:
    """In as few queries as will hold them."""
    asked = {each.lookup: _label(each) for each in clauses if each.lookup}
    rows: list[str] = []
    for lookup, label in asked.items():
        row = f"({literal(label)}, ({lookup}))"
        if len(rows) == MAX_ROWS or len(", ".join([*rows, row])) > MAX_SQL_LENGTH - 10:
            yield f"VALUES {', '.join(rows)}"
            rows = []
        rows.append(row)
    if rows:
        yield f"VALUES {', '.join(rows)}"


def _label(clause: Clause) -> str:
    program = re.search(r"(\w+)\.exe", clause.lookup or "") if clause.is_usual else None
    return f"as {program[1]} has always done" if program else clause.text


def _paged(database: Path, sql: str, why: str) -> Iterator[Hop]:
    seen, total = 0, 1
    while seen < total:
        page = f"SELECT * FROM ({sql}) LIMIT -1 OFFSET {seen}" if seen else sql
        result = run_query(database, page)
        yield Hop(sql=page, why="Read on." if seen else why)
        seen, total = seen + len(result.rows), seen + result.total
