"""A background's file: NAME.json, and the user's evidence in files beside it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import dump_document
from blueteam_env.validation import explain

M = TypeVar("M", bound=BaseModel)
T = TypeVar("T")
_KEPT = 8  # backgrounds in memory


@dataclass(frozen=True)
class Background:
    """What a generator is given of a background. It can be hashed, and sent to another process.

    Attributes:
        path: Of NAME.json.
        text: The file's `background` object, as JSON.
    """

    path: Path
    text: str

    @classmethod
    def of(cls, document: Mapping[str, Any], path: Path) -> "Background":
        if not isinstance(document["background"], dict):
            raise InputError(f"{path}: background must be an object")
        return cls(path.absolute(), json.dumps(document["background"]))

    def settings(self, model: type[M]) -> M:
        """The `background` object, checked against its environment's model."""
        try:
            return model.model_validate_json(self.text)
        except ValidationError as error:
            raise InputError(f"{self.path}: background: {explain(error)}") from None

    def beside(self, suffix: str) -> Path:
        """The file NAME + `suffix`, which holds the evidence."""
        path = self.path.with_name(self.path.stem + suffix)
        if not path.is_file():
            raise InputError(f"{self.path}: its evidence, {path.name}, is not beside it")
        return path

    def fingerprint(self, suffix: str) -> str:
        """It changes when the settings or that file do, so a cache can go by it."""
        status = self.beside(suffix).stat()
        facts = [str(self.path), self.text, status.st_size, status.st_mtime_ns]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def loaded(self, read: Callable[["Background"], T], suffix: str) -> T:
        """`read(self)`, which is kept until that file changes. Nobody may change the result."""
        result: T = _loaded(read, self, self.fingerprint(suffix))
        return result


@lru_cache(maxsize=_KEPT)
def _loaded(read: Callable[[Background], Any], background: Background, _fingerprint: str) -> Any:
    return read(background)


def background_document(environment: str, tier: str, settings: BaseModel) -> bytes:
    """The bytes of NAME.json."""
    body = settings.model_dump(mode="json", exclude_none=True)
    return dump_document(environment, {"tier": tier, "background": body})
