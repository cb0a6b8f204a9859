"""The host environment's actions and observations."""

from typing import Literal

from pydantic import Field

from blueteam_env.envs.models import Action, Model, Observation
from blueteam_env.graders.host import ForensicReport, TimelineEvent

__all__ = [
    "DirectoryEntry",
    "FilePage",
    "ForensicReport",
    "GrepMatch",
    "HostAction",
    "HostFacts",
    "HostObservation",
    "TimelineEvent",
]


class HostAction(Action):
    """Any of the host verbs. The fields after `report` are for `host/enterprise` alone."""

    path: str | None = None
    pattern: str | None = None
    max_bytes: int | None = None
    offset: int | None = None
    newer_than: str | None = None
    report: ForensicReport | None = None
    context: int | None = None
    count: bool | None = None
    start: str | None = None
    end: str | None = None
    exclude: str | None = None
    skip_packaged: bool | None = None


class HostFacts(Model):
    """What the brief tells, for a program."""

    hostname: str
    collected_at: str = Field(description="ISO 8601, in the host's zone.")
    report_fields: list[str] = Field(description="The fields of the report that are graded.")
    phases: list[str]
    asks_for_times: bool


class DirectoryEntry(Model):
    """A directory has only a path and a kind. Times are ISO 8601, in the host's zone."""

    path: str
    kind: Literal["file", "directory", "link"]
    size: int | None = None
    mode: str | None = None
    owner: str | None = None
    group: str | None = None
    mtime: str | None = None
    ctime: str | None = None
    sha256: str | None = Field(default=None, description="Given by stat alone.")
    target: str | None = None


class GrepMatch(Model):
    """A line that matched."""

    path: str
    line_number: int
    offset: int = Field(description="The read_file offset at which the line begins.")
    text: str


class FilePage(Model):
    """Part of a file, as read_file shows it."""

    path: str
    text: str
    offset: int
    first_line: int
    total_bytes: int


class HostObservation(Observation):
    """In the full view, the structured fields hold the latest look that succeeded."""

    host: HostFacts | None = None
    directory_entries: list[DirectoryEntry] = Field(
        default=[], description="From list_dir, find or stat."
    )
    grep_matches: list[GrepMatch] = Field(default=[], description="From grep.")
    file_page: FilePage | None = None
    next_host_offset: int | None = Field(
        default=None, description="Continues that look, if it was cut."
    )
