"""What a background keeps beside the user's imported logs."""

import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.query import columns_of, open_database
from blueteam_env.evidence.siem.schema import EVENTS
from blueteam_env.graders.siem import account_name, host_name
from blueteam_env.scenarios.siem.background.cast import Cast, learn_cast
from blueteam_env.scenarios.siem.background.forms import Forms, learn_forms
from blueteam_env.scenarios.siem.background.recording import facts, samples_of
from blueteam_env.scenarios.siem.recorded import Heading, RecordedCase

_ACCOUNTS = (
    "User SourceUser AccountName SubjectUserName TargetUserName userIdentity_arn "
    "userIdentity_userName"
)


class Ignored(BaseModel, frozen=True, defer_build=True):
    """Events that count neither way, and so do their machines and accounts."""

    event_ids: list[int]
    hosts: list[str]
    accounts: list[str]


class Profile(BaseModel, frozen=True, defer_build=True):
    """Attributes:
    first: The time of the first event, and `last` that of the last.
    """

    headings: dict[str, Heading]
    cast: Cast
    forms: Forms
    ignored: Ignored
    first: float
    last: float

    @property
    def sources(self) -> list[dict[str, Any]]:
        """The entries of data/fitting.toml that apply."""
        return _sources(self.headings)

    @property
    def places(self) -> frozenset[str]:
        return frozenset(place for each in self.sources for place in each["places"].split())

    def keeps(self, table: str) -> bool:
        """Whether a simulated table's rows are added."""
        patterns = [*facts()["always"].split(), *(each["tables"] for each in self.sources)]
        return any(re.fullmatch(each, table) for each in patterns)


def learn(database: Path, case: RecordedCase, ignored: Sequence[int]) -> Profile:
    if not _sources(case.headings):
        raise InputError(
            "an intruder can be added to Windows events, Zeek's logs or CloudTrail, "
            f"and these logs have only {', '.join(case.headings)}; add such logs, or import "
            "these as they are, without --inject and --background"
        )
    samples = samples_of(database, list(case.headings))
    with closing(open_database(database)) as connection:
        first, last = connection.execute(f"SELECT min(time), max(time) FROM {EVENTS}").get
    return Profile(
        headings=case.headings,
        cast=learn_cast(samples),
        forms=learn_forms(samples),
        ignored=_ignored(database, ignored),
        first=seconds(first),
        last=seconds(last),
    )


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()


def _sources(tables: Iterable[str]) -> list[dict[str, Any]]:
    return [
        each
        for each in facts()["sources"]
        if any(re.fullmatch(each["recorded"], table) for table in tables)
    ]


def _ignored(database: Path, event_ids: Sequence[int]) -> Ignored:
    hosts, accounts = set[str](), set[str]()
    with closing(open_database(database)) as connection:
        for table, columns in columns_of(database).items():
            if "event_id" in columns and table != EVENTS:
                named = ", ".join(
                    ["host", *(each for each in _ACCOUNTS.split() if each in columns)]
                )
                for host, *names in connection.execute(
                    f"SELECT DISTINCT {named} FROM {table} "
                    "WHERE event_id IN (SELECT value FROM json_each(?))",
                    (str(list(event_ids)),),
                ):
                    hosts.add(host_name(host or ""))
                    accounts.update(account_name(str(each or "")) for each in names)
    return Ignored(event_ids=list(event_ids), hosts=sorted(hosts), accounts=sorted(accounts))
