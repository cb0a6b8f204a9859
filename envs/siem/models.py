"""The siem environment's actions and observations."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from blueteam_env.envs.models import Action, Model, Observation

MAX_FINDINGS = 200
MAX_ACTIONS = 500  # of each kind, in a plan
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


class Escalation(Model):
    """A true alert, with its proof."""

    alert_id: int
    event_id: int = Field(description="An event of another step, which raised no alert.")


class TriageReport(Model):
    """The alerts that an intruder raised."""

    escalate: list[Escalation] = Field(default=[], max_length=MAX_FINDINGS)


class ContainReport(Model):
    """A plan that ends the intrusion."""

    rebuild: list[_Name] = Field(default=[], max_length=MAX_ACTIONS, description="Machines.")
    reset: list[_Name] = Field(default=[], max_length=MAX_ACTIONS, description="Accounts.")
    revoke: list[int] = Field(
        default=[], max_length=MAX_ACTIONS, description="The events that made what is to be undone."
    )


class DetectReport(Model):
    """A detection."""

    rule: str = Field(description="One Sigma rule, as YAML.")


class SiemAction(Action):
    """`query`, `describe`, `test_rule` or `submit_report`."""

    sql: str | None = None
    table: str | None = None
    rule: str | None = None
    report: HuntReport | TriageReport | ContainReport | DetectReport | None = None

    @field_validator("report", mode="before")
    @classmethod
    def _empty_is_no_report(cls, given: object) -> object:
        """Or it would be taken for a hunt's, and be sent with that one's fields."""
        return None if given == {} else given


class SiemObservation(Observation):
    """In the full view, `output` comes as data too."""

    tables: dict[str, int] = Field(default={}, description="Each table's number of rows.")
    columns: list[str] = Field(default=[], description="Those of the last query.")
    rows: list[list[Any]] = Field(default=[], description="The rows that it showed.")
    rows_left_out: int = 0
    queue: list[dict[str, str | int | None]] = Field(
        default=[], description="On siem/triage, the alerts to decide, with the opening."
    )
    costs: dict[str, dict[str, int]] = Field(
        default={},
        description="On siem/contain, with the opening: by kind of action and then by name, what "
        "the brief's rule makes it cost.",
    )
