"""The right rule, and the queries that show where each of its values comes from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders.siem import Hop
from blueteam_env.scenarios.siem.detect.approvals import Approval
from blueteam_env.scenarios.siem.detect.behaviours import Behaviour, Step, Term
from blueteam_env.scenarios.siem.detect.notices import Notice
from blueteam_env.scenarios.siem.detect.terms import PARTS_OF_DAY, Lookup, Terms, literal
from blueteam_env.world.organisation import Organisation

_APPROVALS = (
    "WITH RECURSIVE cited(number) AS (SELECT ticket FROM tickets WHERE ends > {dawn} "
    "AND ({found}) UNION SELECT ticket FROM tickets, cited WHERE instr(summary, number)) "
    "SELECT ticket, iif(starts > {dawn}, 'not yet', NULL) AS begun, summary FROM tickets "
    "WHERE ticket IN cited ORDER BY ticket"
)
_PRECEDENTS = (
    "SELECT ticket, {columns} FROM (SELECT ticket, summary FROM tickets WHERE summary REGEXP "
    "'event [0-9]') JOIN {table} ON event_id = CAST(substr(summary, instr(summary, 'event ') + 6) "
    "AS INTEGER) WHERE {tool} REGEXP {tools}"
)
_NOTICES = (
    "SELECT summary FROM tickets WHERE starts > datetime({dawn}, '-1 day') AND ends > {dawn} "
    "AND summary NOT REGEXP 'TKT-|; ' AND ({names})"
)
_AT_ONCE = 30  # names in a regex, or SELECTs in a query, which keeps within a query's limits


def right_rule(
    behaviour: Behaviour, approvals: Sequence[Approval], org: Organisation, count: int, minutes: int
) -> str:
    filters = {
        f"approved_{each.ticket.number[4:]}{'_also' * place}": _filter(behaviour, terms, org)
        for each in sorted(approvals, key=lambda each: each.ticket.number)
        for place, terms in enumerate(each.ahead)
        if all(clause.values for clause in terms.values())
    }
    steps = {"before": behaviour.before, "step": behaviour.step, "after": behaviour.after}
    documents = [
        _plain(behaviour, name, step, org.domain, filters if name == "step" else {})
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
            "group-by": behaviour.group,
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


def _filter(behaviour: Behaviour, terms: Terms, org: Organisation) -> dict[str, Any]:
    aim, site = behaviour.aim, behaviour.site
    forms: dict[Term, Sequence[str]] = {"who": [site.account], "target": aim.forms if aim else ()}
    parts = terms["when"].values if "when" in terms else ()
    hours = [(h - org.utc_offset) % 24 for part in parts for h in range(*PARTS_OF_DAY[part])]
    return {
        site.fields[term]: [
            form.format(value).replace("\\*", "\\\\*")  # or Sigma would read an escaped star
            for value in clause.values
            for form in forms.get(term, ["{}"])
        ]
        for term, clause in terms.items()
        if term != "when"
    } | ({"time|hour": hours} if hours else {})


def trail(
    database: Path,
    behaviour: Behaviour,
    approvals: Sequence[Approval],
    notices: Sequence[Notice],
    precedents: Sequence[str],
    case: int,
    dawn: str,
) -> Iterator[Hop]:
    """`precedents` are the numbers of the behaviour's tickets that only cite an event."""
    site = behaviour.site
    shown = ", ".join(dict.fromkeys(each.partition("|")[0] for each in site.fields.values()))
    alike = " AND ".join(f"e.{each} = c.{each}" for each in behaviour.group)
    yield Hop(
        sql=f"SELECT event_id, time, {site.tool}, {shown} FROM {site.table} WHERE event_id IN "
        f"(SELECT e.event_id FROM {site.table} e, {site.table} c WHERE c.event_id = {case} "
        f"AND {alike} AND e.time BETWEEN c.time AND datetime(c.time, '+20 minutes'))",
        why="See how the note's case looks in the records, and how many steps it has.",
    )
    found = f"summary REGEXP {literal('|'.join(behaviour.words))}"
    if precedents:
        tools = literal("|".join(behaviour.tools))
        sql = _PRECEDENTS.format(columns=shown, table=site.table, tool=site.tool, tools=tools)
        why = "Some approvals only cite an event. See which of those are of the note's tools."
        yield from _paged(database, sql, why)
        found += f" OR ticket IN ({', '.join(map(literal, sorted(precedents)))})"
    search = _APPROVALS.format(dawn=literal(dawn), found=found)
    why = "Read the tickets that speak of this work and have not ended, and all that cite them."
    yield from _paged(database, search, why)
    clauses = [clause for each in approvals for terms in each.ahead for clause in terms.values()]
    lookups = [each.lookup for each in clauses if each.lookup]
    if notices:
        named = (each.called for each in lookups if each.by != "name" or each.table == "software")
        names = [*dict.fromkeys(each.partition(" (")[0][-24:] for each in named)]
        tests = " OR ".join(f"summary REGEXP {literal(each)}" for each in _joined(names, "|"))
        why = "The lists may be about to change. Look for notices on what the approvals name."
        yield from _paged(database, _NOTICES.format(dawn=literal(dawn), names=tests), why)
    selects = _lookups(lookups + [each.subject for each in notices if each.subject])
    selects += dict.fromkeys(each.usual for each in clauses if each.usual)
    for sql in _joined(selects, " UNION ALL "):
        yield from _paged(database, sql, "Turn the approvals' words into the logs' own values.")


def _lookups(lookups: Sequence[Lookup]) -> list[str]:
    keys: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for each in lookups:
        keys[each.table, each.by, each.column][literal(each.key)] = None
    return [
        f"SELECT {by} AS name, group_concat({column}) AS stands_for FROM {table} "
        f"WHERE {by} IN ({', '.join(wanted)}) GROUP BY 1"
        for (table, by, column), wanted in keys.items()
    ]


def _joined(parts: list[str], between: str) -> list[str]:
    return [between.join(parts[at : at + _AT_ONCE]) for at in range(0, len(parts), _AT_ONCE)]


def _paged(database: Path, sql: str, why: str) -> Iterator[Hop]:
    seen, total = 0, 1
    while seen < total:
        page = f"SELECT * FROM ({sql}) LIMIT -1 OFFSET {seen}" if seen else sql
        result = run_query(database, page)
        yield Hop(sql=page, why="Read on." if seen else why)
        seen, total = seen + len(result.rows), seen + result.total
