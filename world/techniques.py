"""The techniques, each declared once in data/techniques/ with its honest twin."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator

from blueteam_env.world.scripts import parse
from blueteam_env.world.wordlists import ROOT, table


def _parsed(script: str) -> str:
    parse(script)
    return script


Script = Annotated[str, AfterValidator(_parsed)]
Words = Annotated[tuple[str, ...], BeforeValidator(str.split)]
Place = Literal["outside", "vpn", "windows", "linux", "office", "aws"]


class Twin(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Honest work that looks like a technique.

    Attributes:
        by: Who does it: teams, "anyone", a "supplier", a scheduled "job" or an installed "agent".
        stories: What it is for, as a ticket would say.
        on: The roles of the machines where it makes sense, if not on all.
        ticketed: The chance that a person's work has a ticket.
        before: Done first, whichever way is then taken; likewise `after`.
        ways: Ways that only honest people take. They also take the technique's own.
    """

    by: Words
    stories: tuple[str, ...]
    on: Words = ()
    ticketed: float = 1
    before: Script = ""
    after: Script = ""
    ways: tuple[Script, ...] = ()

    @property
    def is_grave(self) -> bool:
        """Honest people do it seldom, and never without a ticket that says so."""
        return self.ticketed == 1


class Technique(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Attributes:
    attack: Its ATT&CK id, then others that describe it as well.
    where: The places from which it can be done.
    on: The roles of the machines where it can be done or, for a move, to which it can lead.
    needs: Facts that must hold: about the session, such as "admin", or given by earlier steps.
    gives: Facts that then hold.
    steals: Whose credentials it yields; a key of `access.POOLS`.
    form: The form of the credential that it yields or, for a move, that it takes.
    reaches: The place to which it leads, if it is a way in or a move.
    login: For a way in, the kind of account that it takes over.
    ways: Scripts that intruders and twins both follow.
    loud: Scripts with known attack tools, for a careless intruder.
    """

    key: str
    tactic: str
    name: str
    attack: Words
    where: Annotated[tuple[Place, ...], BeforeValidator(str.split)]
    on: Words = ()
    needs: Words = ()
    gives: Words = ()
    steals: str | None = None
    form: Words = ("password",)
    reaches: Place | None = None
    login: Words = ()
    ways: tuple[Script, ...]
    loud: tuple[Script, ...] = ()
    twin: Twin


@cache
def techniques() -> Mapping[str, Technique]:
    """By key. A file is named for its tactic."""
    return {
        key: Technique(key=key, tactic=path.stem, **entry)
        for path in sorted((ROOT / "data" / "techniques").glob("*.toml"))
        for key, entry in table(f"data/techniques/{path.name}").items()
    }
