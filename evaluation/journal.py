"""A run's folder: episodes are written as they end, so that a killed run can go on."""

import json
from collections.abc import Collection
from pathlib import Path

from blueteam_env.envs.env import Playable
from blueteam_env.errors import InputError
from blueteam_env.evaluation.records import (
    FILE_NAME,
    AgentRecord,
    EpisodeRecord,
    Slot,
    parse_episodes,
)
from blueteam_env.evaluation.replay import scenario_change
from blueteam_env.evaluation.venue import Venue
from blueteam_env.scenarios.files import write_files


class Journal:
    """The episode file in a folder."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def resume(
        self, slots: Collection[Slot], agent: AgentRecord, venue: Venue
    ) -> list[EpisodeRecord]:
        """The episodes among `slots` that are done. Those that failed make way for another try."""
        wanted, records = set(slots), self._read()
        if other := next((each.agent for each in records if each.agent != agent), None):
            raise InputError(
                f"{self.path} holds a run of {other}, not {agent}; choose another --out"
            )
        kept = {each.slot: each for each in records if not (each.error and each.slot in wanted)}
        self._check_scenarios(kept.values(), {slot.task_id for slot in slots}, venue)
        lines = b"".join(record.line() for record in kept.values())
        write_files(self.path.parent, self.path.stem, {self.path.suffix: lines}, force=True)
        return [record for slot, record in kept.items() if slot in wanted]

    def append(self, record: EpisodeRecord) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(record.line())
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None

    def _read(self) -> list[EpisodeRecord]:
        try:
            lines = self.path.read_bytes().split(b"\n")
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        return parse_episodes(lines[:-1] if _is_torn(lines[-1]) else lines, self.path)

    def _check_scenarios(
        self, records: Collection[EpisodeRecord], task_ids: set[str], venue: Venue
    ) -> None:
        """Refuse to mix episodes from before and after a change of salt or generator."""
        samples = {
            (each.task_id, each.split is None): each
            for each in records
            if each.task_id in task_ids and not each.error
        }

        def check(env: Playable) -> None:
            for record in samples.values():
                first = env.reset(**record.slot.scenario, view="text")
                if change := scenario_change(record, first, venue.salted):
                    raise InputError(f"{self.path}, {record.slot}: {change}; choose another --out")

        venue.visit(check)


def _is_torn(line: bytes) -> bool:
    """Whether this is the start of an episode whose writer was killed."""
    opening = b'{"format_version":'
    try:
        json.loads(line)
    except ValueError:
        return line[: len(opening)] == opening[: len(line)]
    return False
