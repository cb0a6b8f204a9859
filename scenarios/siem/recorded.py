"""The case of a user's own logs, whose tables are not just those of the generated tasks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

from pydantic import BaseModel

from blueteam_env.evidence.siem.schema import Schema, Table, tables
from blueteam_env.scenarios.siem.scenario import Case


class Heading(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """A table's line in the opening."""

    about: str
    main: tuple[str, ...]
    is_context: bool = False


class RecordedCase(Case, frozen=True):
    """Attributes:
    headings: For each table that has rows.
    is_background: Simulated work was added to the recording, with the lists that explain it.
    """

    headings: dict[str, Heading]
    is_background: bool = False

    @classmethod
    def of(cls, about: str, rows: Mapping[str, int], schema: Schema) -> Self:
        headings = {
            name: Heading(about=table.about, main=table.main, is_context=table.is_context)
            for name, table in schema.items()
        }
        return cls(about=about, rows=dict(rows), headings=headings)

    def tables(self) -> Schema:
        """What `SqlEpisode.schema` gives. A column that generated tasks have keeps its meaning."""
        known = tables()
        stamped = Table("", "", False, known["alerts"].columns[:3], ())
        return {**known} | {
            name: replace(known.get(name, stamped), name=name, **dict(heading))
            for name, heading in self.headings.items()
        }
