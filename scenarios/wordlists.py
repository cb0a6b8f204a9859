"""Reads the word lists and templates that generators keep in `data/` folders."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parent


@cache
def text(path: str) -> str:
    """A file under `scenarios/`, such as `"host/data/sshd_config"`."""
    return (_ROOT / path).read_text(encoding="utf-8")


@cache
def lines(path: str) -> tuple[str, ...]:
    """The file's lines that are not empty."""
    return tuple(line for line in text(path).splitlines() if line)


@cache
def words(path: str) -> tuple[str, ...]:
    """The file's words."""
    return tuple(text(path).split())


@cache
def table(path: str) -> dict[str, Any]:
    """A TOML file. Every caller gets the same object, so none may change it."""
    return tomllib.loads(text(path))
