"""The siem environment's actions and observations."""

from typing import Annotated, Any

from pydantic import Field

from blueteam_env.envs.models import Action, Model, Observation

MAX_FINDINGS = 200
_Name = Annotated[str, Field(max_length=300)]


class Finding(Model):
    """One of the intruder's events."""

    event_id: int
    technique: _Name | None = Field(default=None, description="An ATT&CK id, such as T1021.001.")


class HuntReport(Model):
    """What the intruder did. Leave all of it out if there was none."""

    findings: list[Finding] = Field(default=[], max_length=MAX_FINDINGS)
    hosts: list[_Name] = Field(default=[], description="The machines that the intruder controlled.")
    accounts: list[_Name] = Field(default=[], description="The accounts that it acted as.")
    entry_event_id: int | None = Field(default=None, description="An event of its first step.")


class SiemAction(Action):
    """`query`, `describe` or `submit_report`."""

    sql: str | None = None
    table: str | None = None
    report: HuntReport | None = None


class SiemObservation(Observation):
    """In the full view, `output` comes as data too."""

    tables: dict[str, int] = Field(default={}, description="Each table's number of rows.")
    columns: list[str] = Field(default=[], description="Those of the last query.")
    rows: list[list[Any]] = Field(default=[], description="The rows that it showed.")
    rows_left_out: int = 0
