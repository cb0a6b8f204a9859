"""Reads the word lists and templates that generators keep in `data/` folders."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


class DataFiles:
    """The files under some folders, each read once. The first folder that has a file gives it."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self.text = cache(self._text)
        self.lines = cache(self._lines)
        self.words = cache(self._words)
        self.table = cache(self._table)

    def _text(self, path: str) -> str:
        """A file, such as `"data/surnames.txt"`."""
        holder = next((each for each in self._folders if (each / path).exists()), self._folders[0])
        return (holder / path).read_text(encoding="utf-8")

    def _lines(self, path: str) -> tuple[str, ...]:
        """The file's lines that are not empty."""
        return tuple(line for line in self.text(path).splitlines() if line)

    def _words(self, path: str) -> tuple[str, ...]:
        return tuple(self.text(path).split())

    def _table(self, path: str) -> dict[str, Any]:
        """A TOML file. Every caller gets the same object, so none may change it."""
        return tomllib.loads(self.text(path))


ROOT = Path(__file__).parent
_FILES = DataFiles(ROOT)
words, table = _FILES.words, _FILES.table
