"""A run's folder: episodes are written as they end, so that a killed run can go on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from filelock import FileLock, Timeout

from blueteam_env.envs.env import Playable
from blueteam_env.errors import InputError
from blueteam_env.evaluation.records import (
    FILE_NAME,
    AgentRecord,
    EpisodeRecord,
    Slot,
    parse_episodes,
    without_torn_line,
)
from blueteam_env.evaluation.replay import scenario_change
from blueteam_env.evaluation.venue import Venue
from blueteam_env.scenarios.files import write_files


class Journal:
    """The episode file in a folder."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME

    def resume(
        self,
        slots: Collection[Slot],
        agent: AgentRecord,
        venue: Venue,
        *,
        any_endpoint: bool = False,
    ) -> list[EpisodeRecord]:
        """The episodes among `slots` that are done. Those that failed make way for another try."""
        wanted, records = set(slots), self._read()
        if other := next((each.agent for each in records if not each.agent.is_like(agent)), None):
            raise InputError(
                f"{self.path} holds a run of {other}, not {agent}; choose another --out"
            )
        kept = {each.slot: each for each in records if not (each.error and each.slot in wanted)}
        if not any_endpoint:
            self._check_endpoint(kept.values(), agent)
        self._check_scenarios(kept.values(), {slot.task_id for slot in slots}, venue)
        lines = b"".join(record.line() for record in kept.values())
        write_files(self.path.parent, self.path.stem, {self.path.suffix: lines}, force=True)
        return [record for slot, record in kept.items() if slot in wanted]

    def first_agent(self) -> AgentRecord | None:
        """Who began the run, if a whole episode says so. `resume` reports what is amiss."""
        try:
            with self.path.open("rb") as file:
                return parse_episodes([file.readline()], self.path)[0].agent
        except (OSError, InputError, IndexError):
            return None

    def append(self, record: EpisodeRecord) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(record.line())
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None

    def _read(self) -> list[EpisodeRecord]:
        try:
            contents = self.path.read_bytes()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        return parse_episodes(BytesIO(without_torn_line(contents)), self.path)

    def _check_endpoint(self, records: Collection[EpisodeRecord], agent: AgentRecord) -> None:
        """Two services may run different models, or quantisations, under one name."""
        used = {each.agent.endpoint for each in records if each.agent.endpoint and not each.error}
        if used and agent.endpoint not in used:
            raise InputError(
                f"{self.path} was played against {', '.join(sorted(used))}, not {agent.endpoint}; "
                "choose another --out, or give --allow-other-endpoint if it is the same model"
            )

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


@contextmanager
def locked(path: Path, *, wait_seconds: float = 0) -> Iterator[None]:
    """Be the only writer of an episode file. The system frees the lock if the process dies."""
    # It is a file of its own, because resuming replaces the episode file.
    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise InputError(
            f"another run is writing to {path}; wait for it to end, or choose another --out"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {path.parent}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()


def add_line(path: Path, line: bytes, *, wait_seconds: float) -> None:
    """Add to an episode file that others may add to, or that a killed writer left torn."""
    try:
        with path.open("ab") as file:
            if not path.is_file():  # such as a pipe
                file.write(line)
                return
        with locked(path, wait_seconds=wait_seconds), path.open("a+b") as file:
            file.seek(0)
            whole = without_torn_line(file.read())
            file.truncate(len(whole))
            file.write(b"\n" * (whole[-1:] not in b"\n") + line)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
