"""Keeps generated hunts on disk, so that one build serves every process on the machine."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from blueteam_env.disk import cache_folder
from blueteam_env.errors import InputError
from blueteam_env.graders.siem import HuntKey
from blueteam_env.offload import offload
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario
from blueteam_env.settings import settings

_ROOT = Path(__file__).parents[2]
_SOURCES = (
    *("world/**/*", "scenarios/siem/**/*", "evidence/siem/**/*"),
    *("graders/siem.py", "scenarios/lures.py", "scenarios/data/lures.*"),
)


class _Entry(BaseModel, defer_build=True):
    case: Case
    key: HuntKey
    database_bytes: int


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> HuntScenario:
    """The draw stands for the task, its version, the split, the index and the salt."""
    identity = [draw.dice.fork("cache").noise(32).hex(), draw.clean, attributes, _fingerprint()]
    name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
    path = cache_folder("siem") / f"{name}.json"
    make = partial(offload, "builds", _build, dict(attributes), draw, path)
    entry = _read(path) or make()
    return HuntScenario(
        tier=tier,
        key=entry.key,
        case=entry.case,
        database=path.with_suffix(".sqlite"),
        max_steps=attributes["max_steps"],
        restore=make,
    )


@cache
def _fingerprint() -> str:
    """Of the generator's own files, so that whoever edits one does not get stale scenarios."""
    found = sorted(path for pattern in _SOURCES for path in _ROOT.glob(pattern))
    sources = [path.read_bytes() for path in found if path.suffix in (".py", ".toml", ".txt")]
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _read(path: Path) -> _Entry | None:
    """An entry, unless a part of it is missing, or was cut short as by a power cut."""
    database = path.with_suffix(".sqlite")
    try:
        entry = _Entry.model_validate_json(path.read_bytes())
        if database.stat().st_size != entry.database_bytes:
            return None
    except (OSError, ValidationError):
        return None
    with suppress(OSError):  # a read-only cache still serves what it has
        os.utime(database)
    return entry


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> _Entry:
    """Make an entry, unless another process has just done so."""
    import apsw
    from filelock import FileLock

    from blueteam_env.scenarios.siem.generator import build
    from blueteam_env.scenarios.siem.levels import Level

    # Entries share 256 locks. Whoever holds one also owns the draft of that name.
    draft = path.with_name(f"{path.name[:2]}.draft")
    try:
        with FileLock(draft.with_suffix(".lock")):
            if entry := _read(path):
                return entry
            draft.unlink(missing_ok=True)
            case, key = build(Level(**attributes), draw, draft)
            entry = _Entry(case=case, key=key, database_bytes=draft.stat().st_size)
            content = entry.model_dump_json().encode()
            # One at a time, or two builds could each count on the same free room.
            with FileLock(path.with_name("room.lock")):
                _make_room(path.parent, entry.database_bytes + len(content))
                draft.replace(path.with_suffix(".sqlite"))
                draft.write_bytes(content)
                draft.replace(path)
            return entry
    except (OSError, apsw.FullError, apsw.CantOpenError, apsw.IOError) as error:
        cause = f"cannot write to {path.parent}: {error}"
        raise InputError(f"{cause}; set BLUETEAM_CACHE_DIR") from None


def _make_room(folder: Path, wanted: int) -> None:
    """Delete the entries used longest ago. An episode that still needs one has it made again."""
    _drop_dead_drafts(folder)
    used: dict[Path, float] = {}
    sizes: Counter[Path] = Counter()
    for file in (*folder.glob("*.json"), *folder.glob("*.sqlite")):
        with suppress(FileNotFoundError):
            status, entry = file.stat(), file.with_suffix(".json")
            used[entry] = status.st_mtime  # the database's, where there is one
            sizes[entry] += status.st_size
    excess = wanted + sizes.total() - (settings().max_cache_mb << 20)
    for entry in sorted(used, key=used.__getitem__):
        if excess <= 0:
            break
        excess -= sizes[entry]
        with suppress(OSError):  # on Windows, while it is open
            entry.unlink(missing_ok=True)
            entry.with_suffix(".sqlite").unlink()


def _drop_dead_drafts(folder: Path) -> None:
    """A draft whose lock is free was left by a build that was killed."""
    from filelock import FileLock

    for draft in folder.glob("*.draft"):
        with suppress(OSError), FileLock(draft.with_suffix(".lock"), blocking=False):
            draft.unlink()
