"""The verbs of every task whose evidence has tables: `query` and `describe`."""

from abc import ABC
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import InputError
from blueteam_env.evidence.siem.results import Result
from blueteam_env.evidence.siem.schema import Schema, tables
from blueteam_env.offload import offload
from blueteam_env.scenarios.scenario import SqlScenario

S = TypeVar("S", bound=SqlScenario[Any])
T = TypeVar("T")
_TRIES = 3


class SqlEpisode(Episode[S], ABC):
    _result: Result | None = None  # of the step being taken, if it is a query

    def schema(self) -> Schema:
        """What the tables and their columns mean."""
        return tables()

    def overview(self, rows: Mapping[str, int]) -> str:
        """Every table, with its main columns, given the number of rows of each."""
        events = [
            "Event tables. Each also has event_id, time (UTC text) and host; the view "
            "events(event_id, time, host, source) spans them."
        ]
        context = ["Context tables."]
        others = ["Other tables. Use describe for their columns."]
        for name, count in rows.items():
            if table := self.schema().get(name):
                line = f"{name} ({table.about}; {count:,} rows): {' '.join(table.main)}"
                (context if table.is_context else events).append(line)
            else:
                others.append(f"{name} ({count:,} rows)")
        parts = [events, *(part for part in (context, others) if part[1:])]
        return "\n".join(line for part in parts for line in part)

    @verb(read_only=True, slow=True)
    def query(self, sql: str) -> str:
        """Run one SQLite SELECT, and show at most 50 rows, 8 KB, and 300 characters a value.

        Args:
            sql: The query. Joins, WITH, date arithmetic and REGEXP work, and text has no case.
        """
        self._result = self.select(sql)
        return str(self._result)

    @verb(read_only=True, slow=True)
    def describe(self, table: str) -> str:
        """Show all of a table's columns, what each means, and an example.

        Args:
            table: The table's name.
        """
        from blueteam_env.evidence.siem.description import describe_table

        return self._read(partial(describe_table, schema=self.schema()), table)

    def extras(self) -> dict[str, Any]:
        return super().extras() | {"result": self._result and asdict(self._result)}

    def select(self, sql: str) -> Result:
        from blueteam_env.evidence.siem.query import run_query

        return self._read(run_query, sql)

    def _read(self, reader: Callable[[Path, str], T], argument: str) -> T:
        for _ in range(_TRIES):
            with suppress(FileNotFoundError):  # the cache let it go just then
                return offload("queries", reader, self.scenario.present(), argument)
        raise InputError(f"{self.scenario.database} is gone; keep it there, or give the cache room")
