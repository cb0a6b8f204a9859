"""The tables that go with an enterprise capture."""

from pathlib import Path

from blueteam_env.evidence.siem.schema import Schema, tables


def schema() -> Schema:
    return tables(Path(__file__).parent / "data" / "tables.toml")
