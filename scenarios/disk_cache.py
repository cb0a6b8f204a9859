"""Keeps generated scenarios on disk, so that one build serves every process on the machine."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from blueteam_env.disk import cache_folder
from blueteam_env.errors import InputError
from blueteam_env.offload import offload
from blueteam_env.scenarios.draws import Draw
from blueteam_env.settings import settings

M = TypeVar("M", bound=BaseModel)
Build = Callable[[dict[str, Any], Draw, Path], M]
_ROOT = Path(__file__).parents[1]
_GENERATORS = ("world", "scenarios", "evidence", "graders")
_DRAFT = "draft-"


@dataclass(frozen=True)
class Kept(Generic[M]):
    """Attributes:
    content: What the build returned.
    path: Each file that the build wrote is this with its suffix.
    restore: Makes the files again, should the cache have let them go.
    """

    content: M
    path: Path
    restore: Callable[[], object]


class _Entry(BaseModel, Generic[M], defer_build=True):
    content: M
    sizes: dict[str, int]  # of its files, by suffix


def kept(build: Build[M], model: type[M], draw: Draw, attributes: Mapping[str, Any]) -> Kept[M]:
    """What `build(attributes, draw, path)` returns, and the files that it writes.

    Args:
        build: A module's function, since a server runs it in a helper process. It may write to
            `path.with_suffix(...)` with any suffixes but `.json`.
        model: The class of what it returns.
        draw: It stands for the task, its version, the split, the index and the salt.
    """
    identity = [draw.dice.fork("cache").noise(32).hex(), draw.clean, attributes, _fingerprint()]
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    path = cache_folder("scenarios") / name
    make = partial(offload, "builds", _make, build, model, dict(attributes), draw, path)
    return Kept(_read(model, path) or make(), path, make)


@cache
def _fingerprint() -> str:
    """Of the generators' own files, so that whoever edits one does not get stale scenarios."""
    found = sorted(path for part in _GENERATORS for path in (_ROOT / part).rglob("*"))
    sources = [path.read_bytes() for path in found if path.suffix in (".py", ".toml", ".txt")]
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _read(model: type[M], path: Path) -> M | None:
    """An entry, unless a part of it is missing, or was cut short as by a power cut."""
    try:
        document = path.with_suffix(".json").read_bytes()
        entry = _Entry[model].model_validate_json(document)  # type: ignore[valid-type]
        if any(path.with_suffix(each).stat().st_size != n for each, n in entry.sizes.items()):
            return None
    except (OSError, ValidationError):
        return None
    with suppress(OSError):  # a read-only cache still serves what it has
        for suffix in (".json", *entry.sizes):
            os.utime(path.with_suffix(suffix))
    return entry.content


def _make(build: Build[M], model: type[M], attributes: dict[str, Any], draw: Draw, path: Path) -> M:
    """Make an entry, unless another process has just done so."""
    import apsw
    from filelock import FileLock

    # Entries share 256 locks. Whoever holds one also owns the drafts of that name.
    draft = path.with_name(_DRAFT + path.name[:2])
    try:
        with FileLock(_lock_of(draft)):
            if content := _read(model, path):
                return content
            for stale in _files_of(draft):
                stale.unlink()
            content = build(attributes, draw, draft)
            sizes = {each.suffix: each.stat().st_size for each in _files_of(draft)}
            entry = _Entry[model](content=content, sizes=sizes)  # type: ignore[valid-type]
            document = entry.model_dump_json().encode()
            # One at a time, or two builds could each count on the same free room.
            with FileLock(path.with_name("room.lock")):
                _make_room(path.parent, sum(sizes.values()) + len(document))
                draft.with_suffix(".json").write_bytes(document)
                for suffix in (*sizes, ".json"):
                    draft.with_suffix(suffix).replace(path.with_suffix(suffix))
            return content
    except (OSError, apsw.FullError, apsw.CantOpenError, apsw.IOError) as error:
        cause = f"cannot write to {path.parent}: {error}"
        raise InputError(f"{cause}; set BLUETEAM_CACHE_DIR") from None


def _files_of(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{path.name}.*"))


def _lock_of(draft: Path) -> Path:
    return draft.with_name(f"{draft.stem.removeprefix(_DRAFT)}.lock")


def _make_room(folder: Path, wanted: int) -> None:
    """Delete the entries used longest ago. An episode that still needs one has it made again."""
    _drop_dead_drafts(folder)
    entries: defaultdict[str, dict[Path, os.stat_result]] = defaultdict(dict)
    for file in folder.iterdir():
        if file.suffix != ".lock" and not file.name.startswith(_DRAFT):
            with suppress(FileNotFoundError):
                status = file.stat()
                entries[file.stem][file] = status
    held = sum(status.st_size for files in entries.values() for status in files.values())
    excess = wanted + held - (settings().max_cache_mb << 20)
    for files in sorted(entries.values(), key=lambda each: min(s.st_mtime for s in each.values())):
        if excess <= 0:
            break
        for file, status in files.items():
            excess -= status.st_size
            with suppress(OSError):  # on Windows, while it is open
                file.unlink()


def _drop_dead_drafts(folder: Path) -> None:
    """A draft whose lock is free was left by a build that was killed."""
    from filelock import FileLock

    for draft in folder.glob(f"{_DRAFT}*"):
        with suppress(OSError), FileLock(_lock_of(draft), blocking=False):
            draft.unlink()
