"""The left-hand side of a test: a field, perhaps sliced, masked or put through a function."""

import difflib
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.columns import Column, Field, frames_with
from blueteam_env.evidence.packets.filters.fields import FIELDS
from blueteam_env.evidence.packets.filters.values import BYTES, INTEGER, TEXT, FilterError, Kind
from blueteam_env.evidence.packets.frameset import FrameSet

_SLICE = re.compile(r"\[\s*(-?[0-9]{1,6})?\s*(?:([:-])\s*([0-9]{1,6})?)?\s*\]")
_FUNCTIONS: dict[str, tuple[Kind, Callable[[bytes], Any]]] = {
    "len": (INTEGER, len),
    "lower": (TEXT, bytes.lower),
    "upper": (TEXT, bytes.upper),
}
_MAX_CHANGES = 2


@dataclass(frozen=True)
class Operand:
    label: str  # as it was written
    field: Field
    kind: Kind
    changes: tuple[Callable[[Any], Any], ...] = ()  # each gives None where there is no result

    @classmethod
    def named(cls, name: str) -> "Operand":
        name = re.sub(r"^ssl\b", "tls", name)  # its name before Wireshark 3.0
        if name not in FIELDS:
            raise FilterError(f"unknown field {name[:60]!r}; {_advice(name[:60].lower())}")
        return cls(name, FIELDS[name], FIELDS[name].kind)

    def through(self, function: str) -> "Operand":
        if function not in _FUNCTIONS:
            raise FilterError(f"unknown function {function[:40]!r}; use {', '.join(_FUNCTIONS)}")
        self.require_bytes(f"{function}()")
        return self._then(f"{function}({self.label})", *_FUNCTIONS[function])

    def sliced(self, brackets: str) -> "Operand":
        self.require_bytes("a slice")
        parts = _SLICE.fullmatch(brackets)
        if not parts or not (parts[1] or parts[3]):
            raise FilterError(f"{brackets[:40]!r} is no slice; write [offset] or [offset:length]")
        start = int(parts[1] or 0)
        size = None if parts[2] else 1
        if parts[3]:
            size = int(parts[3]) if parts[2] == ":" else int(parts[3]) - start + 1

        def cut(value: bytes) -> bytes | None:
            part = value[start:][:size]
            return part if -len(value) <= start < len(value) and size in (None, len(part)) else None

        return self._then(self.label + brackets, BYTES, cut)

    def masked(self, literal: str) -> "Operand":
        if self.kind is not INTEGER:
            raise FilterError(f"& needs a numeric field, and {self.label[:60]} is not one")
        return self._then(f"{self.label} & {literal}", INTEGER, self.span(literal)[0].__and__)

    def span(self, literal: str) -> tuple[Any, Any]:
        """The lowest and highest value that a literal equals."""
        try:
            return self.kind.span(literal)
        except ValueError:
            fault = f"{self.label[:60]} takes {self.kind.description}, not {literal[:60]!r}"
            raise FilterError(fault) from None

    def require_bytes(self, operation: str) -> None:
        if not self.kind.is_bytes:
            raise FilterError(
                f"{operation} needs text or bytes, but {self.label[:60]} is {self.kind.description}"
            )

    def where(self, capture: Capture, holds: Callable[[Any], object]) -> FrameSet:
        """The frames in which any occurrence passes a test."""

        def holds_once_changed(value: Any) -> object:
            for change in self.changes:
                if (value := change(value)) is None:
                    return False
            return holds(value)

        column = capture.derived(Column, self.field)
        return column.where(holds_once_changed if self.changes else holds)

    def present(self, capture: Capture) -> FrameSet:
        if self.changes:
            return self.where(capture, lambda _: True)
        return capture.derived(frames_with, self.field)

    def _then(self, label: str, kind: Kind, change: Callable[[Any], Any]) -> "Operand":
        if len(self.changes) == _MAX_CHANGES:
            raise FilterError(f"a field takes at most {_MAX_CHANGES} slices, masks and functions")
        return replace(self, label=label, kind=kind, changes=(*self.changes, change))


@cache
def nearest_filters() -> dict[str, str]:
    """What to write in place of the protocols and fields that are not dissected."""
    return tomllib.loads((files(__package__) / "data" / "nearest.toml").read_text())


def _advice(name: str) -> str:
    for known, nearest in nearest_filters().items():
        if f"{name}.".startswith(f"{known}."):
            return f"{known} is not dissected, and the nearest filter is: {nearest}"
    near = difflib.get_close_matches(name, FIELDS, cutoff=0.55)
    examples = near or ("ip.addr", "tcp.port", "tcp.stream", "http.request.uri")
    return f"fields include {', '.join(examples)}"
