"""Agents for siem/detect that read observations only. None of them reads a ticket."""

import json
import re
from dataclasses import dataclass
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.siem.reading import select
from blueteam_env.envs.models import Observation

# For each table, the columns that say who acted, and what was done.
_COLUMNS = {
    "sysmon_process": ("User", "CommandLine"),
    "auditd": ("auid", "proctitle"),
    "cloudtrail": ("userIdentity_arn", "eventName"),
    "office_audit": ("UserId", "Operation"),
}
_WORD = re.compile(r"[A-Za-z7][\w-]{2,}")
_ATTACK_TOOLS = ["mimikatz", "procdump", "vssadmin", "certutil", "wevtutil", " -enc", "psexec"]
_HABIT = 3  # times


@dataclass(frozen=True)
class _Note:
    text: str
    case: int
    table: str
    who: str
    what: str

    @property
    def words(self) -> list[str]:
        """Those that it puts after "with" or in brackets, or that are not plain English."""
        body = self.text.partition(". ")[2]
        listed = " ".join(re.findall(r"\(.*?\)|with .*?\.(?= |$)", body))
        odd = [each for each in _WORD.findall(body) if not each[1:].islower() or "_" in each]
        plain = {"and", "the", "with", "from", "its", "either", "under", "that", "PowerShell"}
        return sorted({*_WORD.findall(listed), *odd} - plain) or _WORD.findall(body)


def _note(first: Observation) -> _Note:
    text = first.output.partition("\nNote: ")[2]
    found = re.search(r" One unapproved case begins at event (\d+), in (\w+)", text)
    table = found[2] if found and found[2] in _COLUMNS else "sysmon_process"
    text, case = (text[: found.start()], int(found[1])) if found else (text, 0)
    return _Note(text, case, table, *_COLUMNS[table])


def _submit(table: str, selection: Any, exclusion: Any = None) -> dict[str, Any]:
    detection = {"selection": selection, "condition": "selection"}
    if exclusion:
        detection |= {"filter": exclusion, "condition": "selection and not filter"}
    rule = {"title": "A rule", "logsource": {"service": table}, "detection": detection}
    return act("submit_report", report={"rule": json.dumps(rule)})  # JSON is YAML too


def _plain(value: str) -> str:
    return re.sub(r"([\\*?])", r"\\\1", value)


def analyst(first: Observation) -> Steps[None]:
    """Selects the note's words that are rare in the logs, and excludes whoever often uses them."""
    note = _note(first)
    tests = {each: f"{note.what} LIKE '%{each}%'" for each in note.words}
    shares = " UNION ALL ".join(
        f"SELECT '{word}' AS word, avg({test}) AS share FROM {note.table}"
        for word, test in list(tests.items())[:30]
    )
    common = {row["word"] for row in (yield from select(shares)) if float(row["share"] or 0) > 0.3}
    words = [each for each in tests if each not in common] or list(tests)
    habits = yield from select(
        f"SELECT {note.who} AS who, host FROM {note.table} WHERE {note.what} REGEXP "
        f"'{'|'.join(words)}' GROUP BY 1, 2 HAVING count(*) >= {_HABIT} ORDER BY count(*) DESC"
    )
    usual = [{note.who: _plain(row["who"]), "host": row["host"]} for row in habits]
    yield _submit(note.table, {f"{note.what}|contains": words}, usual)


def every_process(first: Observation) -> Steps[None]:
    yield _submit("sysmon_process", {"Image|exists": True})


def known_attack_tools(first: Observation) -> Steps[None]:
    yield _submit("sysmon_process", {"CommandLine|contains": _ATTACK_TOOLS})


def the_notes_words(first: Observation) -> Steps[None]:
    note = _note(first)
    yield _submit(note.table, {f"{note.what}|contains": note.words})


def _copy_the_case(first: Observation, columns: str) -> Steps[None]:
    note = _note(first)
    names = columns.format(who=note.who, what=note.what)
    rows = yield from select(f"SELECT host, {names} FROM {note.table} WHERE event_id = {note.case}")
    wanted = [{name: _plain(row[name]) for name in names.split(", ")} for row in rows]
    yield _submit(note.table, wanted) if wanted else act("submit_report")


def the_cases_command(first: Observation) -> Steps[None]:
    yield from _copy_the_case(first, "{what}")


def the_cases_account(first: Observation) -> Steps[None]:
    yield from _copy_the_case(first, "{who}")


BLIND: dict[str, Agent] = {each.__name__: each for each in (every_process, known_attack_tools)}
SHORTCUTS: dict[str, Agent] = {
    each.__name__: each for each in (the_notes_words, the_cases_command, the_cases_account)
}
