"""The picture of an intrusion after a hunt, a triage or a containment, read off the key."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from blueteam_env.envs.models import Outcome, Picture, PicturedStep, Query
from blueteam_env.evidence.siem.results import one_line
from blueteam_env.evidence.siem.schema import STAMP, tables
from blueteam_env.graders import siem, siem_contain
from blueteam_env.graders.siem import HuntKey, Step, account_name, host_name
from blueteam_env.scenarios.siem.contain.scenario import ContainScenario
from blueteam_env.scenarios.siem.scenario import HuntScenario
from blueteam_env.scenarios.siem.triage.scenario import TriageScenario

Row = dict[str, Any]
# Runs a reader on the scenario's database, as `SqlEpisode._read` does.
Read = Callable[[Callable[[Path, str], dict[int, Row]], str], dict[int, Row]]

_MOST_WRONG = 12  # of the steps, and of each kind of name. The review has the rest
_EVENTS_A_STEP = 12
_RECORD_LENGTH = 600
_ACCOUNT_COLUMNS = (
    *("account", "User", "user", "SourceUser", "SubjectUserName", "TargetUserName", "AccountName"),
    *("auid", "userPrincipalName", "UserId", "userIdentity_arn", "RecipientEmailAddress"),
)
_SOURCE_COLUMNS = ("IpAddress", "WorkstationName", "SourceIp")
_SSH_LOGON = re.compile(r" for (?P<account>\S+) from (?P<IpAddress>\S+) port ")
_NOBODY = re.compile(r"|-|unset|system|localsystem|.*\$")


def of_hunt(answer: siem.Answer, scenario: HuntScenario, read: Read) -> Picture:
    key, lead = scenario.key, scenario.case.lead
    marking = siem.mark(answer, key)
    given = [int(lead["event_id"])] if lead and lead["event_id"] in key.neutral_event_ids else []
    sketch = _Sketch(key, read, marking.wrong, given)
    for event_id in given:
        sketch.add("given", f"The lead: {lead and lead.get('rule')}", [event_id])
    for place, step in enumerate(key.steps):
        is_hit, notes = place in marking.hits, []
        if is_hit and not siem.fits(marking.hits[place], step):
            notes.append("It was found, but not its technique.")
        if step.is_entry and not siem.names_entry(answer, key):
            notes.append("It was the entry, and was not named as that.")
        sketch.add_step("found" if is_hit else "missed", step, notes)
    hosts, accounts = siem.hosts_of(answer, key), siem.accounts_of(answer, key)
    return sketch.picture(
        hosts=_outcomes(hosts.controlled, hosts.named),
        accounts=_outcomes(accounts.controlled, accounts.named),
    )


def of_plan(plan: siem_contain.Plan, scenario: ContainScenario, read: Read) -> Picture:
    key = scenario.key.as_hunt()
    bill = siem_contain.bill(plan, scenario.key, scenario.costs)
    revoked = [(target, None) for _, target in bill.needless if isinstance(target, int)]
    sketch = _Sketch(key, read, siem.mark(siem.Answer(revoked), key).wrong)
    names: dict[str, dict[str, Outcome]] = defaultdict(dict)
    for foothold in scenario.key.footholds:
        outcome: Outcome = "found" if foothold in bill.removed else "missed"
        remedies = foothold.remedies
        ways = " or ".join(f"{verb} {targets[0]}" for verb, targets in remedies if targets)
        sketch.add_step(outcome, foothold, [f"To remove it: {ways}."], *remedies.reset[:1])
        for verb, target in remedies.actions():
            names[verb][str(target)] = outcome
    for verb, target in islice(bill.needless, 2 * _MOST_WRONG):
        names[verb].setdefault(str(target), "wrong")
    words = {"found": "removed", "missed": "left in place", "wrong": "needless"}
    return sketch.picture(hosts=names["rebuild"], accounts=names["reset"], words=words)


def of_triage(answer: Mapping[int, int], scenario: TriageScenario) -> Picture:
    key, queue = scenario.key, {each["alert_id"]: each for each in scenario.queue}
    steps = []
    for alert in key.alerts:
        row, given = queue.get(alert.alert_id), answer.get(alert.alert_id)
        if row is None or not (alert.is_true or given is not None):
            continue
        is_proven = given in alert.proofs
        proofs = [f"Event {given if is_proven else each} proves it." for each in alert.proofs[:1]]
        if alert.is_true and given is not None and not is_proven:
            proofs.insert(0, f"It was escalated, but event {given} is no proof of it.")
        steps.append(
            PicturedStep(
                outcome="found" if is_proven else "missed" if alert.is_true else "wrong",
                name=alert.story or str(row["rule"]),
                technique=alert.technique,
                event_id=alert.alert_id,
                time=str(row["time"]),
                host=str(row["host"]),
                account=next(_accounts(dict(row)), None),
                record=_record(dict(row), ("rule", "detail")),
                notes=[*alert.grounds, *proofs],
                trail=list(range(len(key.trail))),
            )
        )
    return Picture(
        steps=sorted(steps, key=lambda step: step.time),
        queries=[Query(why=hop.why, sql=hop.sql) for hop in key.trail],
        words={"found": "proven", "wrong": "wrongly escalated"},
    )


def _outcomes(true: set[str], named: set[str]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = dict.fromkeys(sorted(named - true)[:_MOST_WRONG], "wrong")
    return outcomes | {name: "found" if name in named else "missed" for name in sorted(true)}


class _Sketch:
    """A picture in the making. A key has no step's time or place, so the tables give those."""

    def __init__(
        self, key: HuntKey, read: Read, wrong: dict[int, int], others: Iterable[int] = ()
    ) -> None:
        """`wrong` is as in a marking. `others` are further events that will be added."""
        self._key = key
        self._steps: list[PicturedStep] = []
        self._queries: dict[tuple[str, str], int] = {}
        ids = [*others, *wrong.values(), *(i for step in key.steps for i in _sample(step))]
        self._rows = read(_read_events, ", ".join(map(str, ids)))
        real = {first: cited for first, cited in wrong.items() if cited in self._rows}
        drawn = dict(islice(real.items(), _MOST_WRONG))
        self._left_out = len(wrong) - len(drawn)
        known = siem.clearances(key, drawn)
        for first, cited in drawn.items():
            story, sql = known.get(first, ("it is in none of the key's steps", None))
            trail = [self._query("This record clears it.", sql)] if sql else []
            self.add("wrong", f"Honest: {story}", [cited], trail=trail)

    def add_step(
        self, outcome: Outcome, step: Step, notes: list[str], account: str | None = None
    ) -> None:
        hops, place = [], step.hop
        while place is not None:
            hops.append(self._key.trail[place])
            place = hops[-1].after
        self.add(
            outcome,
            step.name or step.techniques[0],
            _sample(step),
            technique=step.techniques[0],
            is_entry=step.is_entry,
            notes=notes,
            trail=[self._query(hop.why, hop.sql) for hop in reversed(hops)],
            **({"account": account} if account else {}),
        )

    def add(self, outcome: Outcome, name: str, event_ids: Sequence[int], **given: Any) -> None:
        """The first event stands for the step. Others may tell where it was, and who did it."""
        rows = [self._rows[each] for each in event_ids if each in self._rows]
        if not rows:
            return
        table = tables().get(rows[0]["source"])
        aliases = self._key.hosts.aliases
        # Zeek is a sensor, and the machine at work is the one that opened the connection.
        places = (str(row.get("id_orig_h") or row["host"] or row["source"]) for row in rows)
        hosts = [aliases.get(place, place) for place in places]
        accounts = [account for row in rows for account in _accounts(row)]
        sources = [host_name(str(row[c])) for row in rows for c in _SOURCE_COLUMNS if row.get(c)]
        found = {
            "event_id": rows[0]["event_id"],
            "time": min(str(row["time"]) for row in rows),
            "host": _held(hosts, self._key.hosts.controlled, host_name),
            "account": _held(accounts, self._key.accounts.controlled, account_name),
            "sources": list(dict.fromkeys(aliases.get(each, each) for each in sources)),
            "record": _record(rows[0], ("source", *table.main) if table else rows[0]),
        }
        self._steps.append(PicturedStep(outcome=outcome, name=name, **(found | given)))

    def picture(self, **parts: Any) -> Picture:
        return Picture(
            steps=sorted(self._steps, key=lambda step: step.time),
            queries=[Query(why=why, sql=sql) for why, sql in self._queries],
            left_out=self._left_out,
            **parts,
        )

    def _query(self, why: str, sql: str) -> int:
        return self._queries.setdefault((why, sql), len(self._queries))


def _sample(step: Step) -> list[int]:
    return [step.example, *step.event_ids[:_EVENTS_A_STEP]]


def _held(names: list[str], controlled: Iterable[str], normal: Callable[[str], str]) -> str | None:
    """The first name that the intruder controlled, or else the first."""
    held = set(map(normal, controlled))
    return next((name for name in names if normal(name) in held), names[0] if names else None)


def _accounts(row: Row) -> Iterator[str]:
    columns = (
        (*_ACCOUNT_COLUMNS, "uid") if "auid" in row else _ACCOUNT_COLUMNS
    )  # Zeek has a uid too
    names = (account_name(str(row.get(column) or "")) for column in columns)
    return (name for name in names if not _NOBODY.fullmatch(name))


def _record(row: Row, columns: Iterable[str]) -> str:
    told = {name: row[name] for name in columns if name not in STAMP and row.get(name) is not None}
    line = one_line(told)
    return line if len(line) <= _RECORD_LENGTH else f"{line[:_RECORD_LENGTH]}…"


def _read_events(path: Path, ids: str) -> dict[int, Row]:
    from blueteam_env.evidence.siem.query import open_database, quoted

    rows: dict[int, Row] = {}
    with closing(open_database(path)) as database:
        wanted = f"WHERE event_id IN ({ids})"
        for (source,) in database.execute(
            f"SELECT DISTINCT source FROM events {wanted}"
        ).fetchall():
            cursor = database.execute(f"SELECT * FROM {quoted(str(source))} {wanted}")
            for values in cursor:
                row = dict(zip((name for name, _ in cursor.get_description()), values, strict=True))
                logon = _SSH_LOGON.search(str(row.get("message")))
                rows[row["event_id"]] = (
                    row | {"source": source} | (logon.groupdict() if logon else {})
                )
    return rows
