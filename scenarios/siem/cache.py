"""Keeps generated hunts on disk, so that one build serves every process on the machine."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.disk import cache_folder
from blueteam_env.errors import InputError
from blueteam_env.graders.siem import HuntKey
from blueteam_env.offload import offload
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario
from blueteam_env.settings import settings

_ROOT = Path(__file__).parents[2]
_SOURCES = ("world", "scenarios/siem", "evidence/siem")


class _Entry(BaseModel, defer_build=True):
    case: Case
    key: HuntKey


def generate(tier: str, draw: Draw, attributes: Mapping[str, Any]) -> HuntScenario:
    """The draw stands for the task, its version, the split, the index and the salt."""
    identity = json.dumps(
        [draw.dice.fork("cache").noise(32).hex(), draw.clean, attributes, _fingerprint()]
    )
    path = cache_folder("siem") / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"
    database = path.with_suffix(".sqlite")
    make = partial(offload, "builds", _build, dict(attributes), draw, path)
    try:
        os.utime(database)
        entry = _Entry.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        entry = _Entry.model_validate_json(make())
    return HuntScenario(tier=tier, key=entry.key, case=entry.case, database=database, restore=make)


@cache
def _fingerprint() -> str:
    """Of the generator's own files, so that whoever edits one does not get stale scenarios."""
    paths = sorted(
        p
        for each in _SOURCES
        for p in (_ROOT / each).rglob("*")
        if p.suffix in (".py", ".toml", ".txt")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _build(attributes: dict[str, Any], draw: Draw, path: Path) -> bytes:
    """Make an entry unless another process has just done so, and return its JSON."""
    import apsw
    from filelock import FileLock

    from blueteam_env.scenarios.siem.generator import build
    from blueteam_env.scenarios.siem.levels import Level

    # Entries share 256 locks. Whoever holds one also owns the draft of that name.
    database, draft = path.with_suffix(".sqlite"), path.with_name(f"{path.name[:2]}.draft")
    try:
        with FileLock(draft.with_suffix(".lock")):
            with suppress(FileNotFoundError):
                os.utime(database)
                return path.read_bytes()
            draft.unlink(missing_ok=True)
            case, key = build(Level(**attributes), draw, draft)
            _make_room(path.parent, draft.stat().st_size)
            draft.replace(database)
            draft.write_bytes(content := _Entry(case=case, key=key).model_dump_json().encode())
            draft.replace(path)
            return content
    except (OSError, apsw.FullError, apsw.CantOpenError, apsw.IOError) as error:
        raise InputError(
            f"cannot write to {path.parent}: {error}; set BLUETEAM_CACHE_DIR"
        ) from None


def _make_room(folder: Path, wanted: int) -> None:
    """Delete the entries used longest ago. An episode that still needs one has it made again."""
    entries = []
    for database in folder.glob("*.sqlite"):
        with suppress(FileNotFoundError):
            status, key = database.stat(), database.with_suffix(".json")
            entries.append(
                (
                    status.st_mtime,
                    status.st_size + (key.stat().st_size if key.exists() else 0),
                    database,
                )
            )
    excess = wanted + sum(size for _, size, _ in entries) - (settings().max_cache_mb << 20)
    for _, size, database in sorted(entries):
        if excess <= 0:
            break
        excess -= size
        with suppress(OSError):  # on Windows, while it is open
            database.with_suffix(".json").unlink(missing_ok=True)
            database.unlink()
