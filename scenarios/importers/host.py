"""Makes a task of a machine's files: with a key, with a planted breach, or as a background."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import Tree
from blueteam_env.scenarios.host.files import export_in_pieces
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.tiers import TIERS
from blueteam_env.scenarios.importers.host_collection import Collection
from blueteam_env.scenarios.importers.host_ignore import ignoring
from blueteam_env.scenarios.importers.host_inject import inject, overlaid
from blueteam_env.scenarios.importers.host_key import check_key, read_key
from blueteam_env.scenarios.importers.host_survey import (
    FEWEST_ACCOUNTS,
    JOURNAL_ADVICE,
    accounts_of,
    read_machine,
    sshd_times,
    visitors,
)

_FEWEST_FILES = 30
_DAY = 86400


@dataclass(frozen=True)
class Imported:
    """`pieces` is the scenario's file, and alone has the whole tree, which it reads as it goes."""

    scenario: HostScenario
    pieces: Iterator[bytes]
    warnings: list[str]


def with_key(
    collection: Collection,
    collected_at: str | None,
    path: Path,
    name: str,
    known: tuple[str, ...] = (),
) -> Imported:
    """`name` stands in for a machine that has no /etc/hostname."""
    clock = collection.clock(collected_at)
    key = read_key(path, clock)
    warnings = check_key(key, path, collection) + _zone_warnings(collection, collected_at)
    # In a fresh copy of old files, the newest mtime would put yearless log lines in the wrong year.
    ended = max((end for _, end in key.spans.values()), default=clock.now.timestamp())
    if not collected_at and not 0 <= clock.now.timestamp() - ended < 300 * _DAY:
        clock = Clock(clock.at(int(ended) + _DAY))
        warnings.append("the files' times are far from the key's, so the key sets collected_at")
    scenario = HostScenario(
        tier=key.tier,
        key=key,
        hostname=printable(collection.setting("/etc/hostname").strip() or name)[:64],
        clock=clock,
        tree=Tree({}),
        asks_for_times=bool(key.spans),
    )
    scenario = ignoring(scenario, known)
    return Imported(scenario, export_in_pieces(scenario, collection), warnings)


def with_breach(
    collection: Collection,
    collected_at: str | None,
    task_id: str,
    seed: int,
    known: tuple[str, ...] = (),
) -> Imported:
    """The machine is taken to be clean before this."""
    tier = task_id.removeprefix("host/")
    if tier not in TIERS:
        raise InputError(f"--inject takes one of {', '.join(TIERS)}")
    scenario = inject(collection, collection.clock(collected_at), tier, seed, known)
    scenario = ignoring(scenario, known)
    warnings = _zone_warnings(collection, collected_at)
    if len(collection) < _FEWEST_FILES:
        warnings.append("the host has so few files that those of the breach stand out")
    return Imported(scenario, export_in_pieces(scenario, overlaid(collection, scenario)), warnings)


def check_background(
    collection: Collection, collected_at: str | None, known: tuple[str, ...]
) -> list[str]:
    """Warnings about a machine that is to be a background. One that cannot be is refused."""
    files, log = read_machine(collection, has_journal=collection.has_journal)
    text = log.file.text.decode()
    accounts = visitors(files, text, known)
    times = [time for time, _ in sshd_times(log.file, collection.clock(collected_at))]
    warnings = _zone_warnings(collection, collected_at)
    if len(accounts) < FEWEST_ACCOUNTS:
        names = ", ".join(each.name for each in accounts)
        warnings.append(f"the victim is always one of {names}, so a guess at the account will pay")
    if max(times) - min(times) < _DAY:
        warnings.append(
            f"{log.path} covers less than a day, so every scenario has all of it, and added "
            "sessions go on after it ends"
        )
    words = re.findall(r"[\w.:@-]*\w", text.lower())
    mentioned = {*collection.paths, *words, *(each.name for each in accounts_of(files, text))}
    return warnings + [
        f"--ignore {each!r} names no file, and no account or address in {log.path}"
        for each in known
        if each not in mentioned
    ]


def unread(collection: Collection) -> list[str]:
    """Warnings of what an agent will not be able to read."""
    notes = [f"{path} is left out, as it is large and sparse" for path in collection.sparse[:10]]
    return notes + [JOURNAL_ADVICE] * collection.has_journal


def _zone_warnings(collection: Collection, collected_at: str | None) -> list[str]:
    if collection.zone or collected_at:
        return []
    return ["the files name no time zone, so UTC is assumed; --collected-at can give another"]
