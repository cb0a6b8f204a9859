"""Fills in the file templates and playbooks under data/."""

import re
from collections.abc import Mapping
from typing import Any

from blueteam_env.scenarios.wordlists import table

# Configuration files and commands are full of other braces, which `str.format` would choke on.
_FIELD = re.compile(r"(?<!\$)\{([a-z_]+)\}")


def data(name: str) -> dict[str, Any]:
    """One of this package's TOML files."""
    return table(f"host/data/{name}.toml")


def fill(template: str, values: Mapping[str, object]) -> str:
    """Replace each `{name}`."""
    return _FIELD.sub(lambda field: str(values[field[1]]), template)
