"""What all scenario files share: the header, the encoding, and writes that are whole or absent."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, model_validator

from blueteam_env.errors import InputError

# A scenario's files by suffix. A large one may come in pieces.
Contents = Mapping[str, bytes | Iterable[bytes]]

FORMAT_VERSION = 1
_NAME = re.compile(r"\w[\w.-]{0,99}")


class FilePart(BaseModel, extra="forbid", defer_build=True):
    """An object in a scenario file. A misspelt field is refused, and a null means "not given"."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError(f"give an object, with the fields {', '.join(cls.model_fields)}")
        return {name: value for name, value in given.items() if value is not None}


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold a JSON object")
    return document


def read_document(path: Path) -> dict[str, Any]:
    """A scenario file's contents, if this release can read its format."""
    document = read_json(path)
    version = document.get("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version!r}; this release reads {FORMAT_VERSION}"
        )
    return document


def dump_document(environment: str, body: Mapping[str, Any]) -> bytes:
    """A scenario file's bytes."""
    document = {"format_version": FORMAT_VERSION, "environment": environment, **body}
    return json.dumps(document, indent=1).encode() + b"\n"


def write_files(folder: Path, name: str, contents: Contents, *, force: bool = False) -> list[Path]:
    """Write `folder/name + suffix` for each suffix in `contents`, and return the paths."""
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a scenario: use letters, digits, '_', '.' and '-'")
    # The JSON file is what makes a scenario exist, so it arrives last.
    suffixes = sorted(contents, key=lambda suffix: suffix == ".json")
    paths = [folder / f"{name}{suffix}" for suffix in suffixes]
    for path in paths:
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another --name, or replace it with --force")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            for suffix, path in zip(suffixes, paths, strict=True):
                content = contents[suffix]
                with Path(staging, path.name).open("wb") as file:
                    file.writelines([content] if isinstance(content, bytes) else content)
            for path in paths:
                Path(staging, path.name).replace(path)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return paths
