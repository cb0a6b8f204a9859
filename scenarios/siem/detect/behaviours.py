"""The behaviours that a rule must detect, each declared once in data/behaviours/."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.techniques import Script, Words

Term = Literal["who", "where", "through", "origin", "target", "when"]
Selection = dict[str, Any]  # as in a Sigma rule


class _Part(BaseModel, frozen=True, extra="forbid", defer_build=True):
    pass


class Place(_Part, frozen=True):
    """Where behaviours happen, and how a rule reads the records there.

    Attributes:
        fields: The field that shows each term of an approval, with its modifiers.
        tool: The column that says which tool or call it was.
        account: How that field writes an account.
        group: The fields that are the same in all events of one action.
        same: Those, in words.
        copied: The tools that may be run as a renamed copy, and then still give their own name.
    """

    table: str
    logsource: dict[str, str]
    fields: dict[Term, str]
    tool: str
    account: str
    group: Words
    same: str
    copied: Words = ()


class Target(_Part, frozen=True):
    """What a behaviour acts on, such as a folder or a site.

    Attributes:
        values: Texts with blanks, from which one is drawn.
        lookalikes: What an intruder makes of an approved one.
        forms: How the records write one, with what stands next to it.
    """

    noun: str
    values: tuple[str, ...]
    lookalikes: tuple[str, ...]
    forms: tuple[str, ...]


class Step(_Part, frozen=True):
    """Attributes:
    ways: Scripts that intruders and honest people both follow. `{target}` is what they act on,
        and `{item}` what differs between the steps of a `distinct` behaviour.
    selections: Sigma's. An event that fits any one of them is this step.
    unless: A selection of events that are not. It may have the blank {domain}.
    """

    ways: tuple[Script, ...]
    selections: tuple[Selection, ...]
    unless: dict[str, str] = {}


class Behaviour(_Part, frozen=True):
    """Attributes:
    kind: `single` is one `step`. A `count` is many of it, and `distinct` is many that differ in
        `varied`. In a `sequence` it comes `before` or `after` another step. `unanswered` is a step
        with none `after` it.
    note: What the agent is told. It names every tool, and may have the blanks {count}, {minutes}
        and {same}.
    work: What approvals call it. Each phrase has one of `words`, all of which the note has too.
    near_work: What approvals call `near`, which are scripts that only look like it.
    target: A key of `targets` in data/places.toml, and `to` the word that leads up to one.
    is_one_target: Its steps belong together only if they have the same target.
    on: The roles of the machines where it makes sense, if not on all.
    unlike: The world's techniques whose twins would do it without an approval, and are left out.
    """

    key: str
    place: str
    name: str
    attack: Words
    kind: Literal["single", "count", "distinct", "sequence", "unanswered"] = "single"
    note: str
    words: Words
    work: tuple[str, ...]
    near_work: tuple[str, ...]
    near: tuple[Script, ...]
    step: Step
    before: Step | None = None
    after: Step | None = None
    varied: str | None = None
    target: str | None = None
    to: str = "to"
    is_one_target: bool = False
    on: Words = ()
    unlike: Words = ()

    @property
    def site(self) -> Place:
        return _places()[self.place]

    @property
    def aim(self) -> Target | None:
        return _targets()[self.target] if self.target else None

    @property
    def terms(self) -> list[Term]:
        """What an approval of it can lay down, besides the hours."""
        return [each for each in self.site.fields if each != "target" or self.target]

    @property
    def group(self) -> list[str]:
        """The fields that are the same in all of its steps."""
        target = self.site.fields["target"].partition("|")[0]
        return [*self.site.group, *[target] * self.is_one_target]

    @property
    def same(self) -> str:
        """Those, in words."""
        on_one = self.is_one_target and self.aim
        return f"{self.site.same} and on one {on_one.noun}" if on_one else self.site.same

    @property
    def tools(self) -> list[str]:
        """The programs or calls that its main step is done with."""
        words = (re.findall(r"\w+", way.split()[1].rpartition("\\")[2]) for way in self.step.ways)
        return [*dict.fromkeys(word for each in words for word in each if word != "exe")]

    @property
    def is_counted(self) -> bool:
        return self.kind in ("count", "distinct")


@cache
def behaviours() -> Mapping[str, Behaviour]:
    """By key. A file is named for its place."""
    return {
        key: Behaviour(key=key, place=path.stem, **entry)
        for path in sorted((Path(__file__).parent / "data" / "behaviours").glob("*.toml"))
        for key, entry in table(f"siem/detect/data/behaviours/{path.name}").items()
    }


@cache
def _places() -> Mapping[str, Place]:
    return {name: Place(**each) for name, each in _common()["places"].items()}


@cache
def _targets() -> Mapping[str, Target]:
    return {name: Target(**each) for name, each in _common()["targets"].items()}


def _common() -> dict[str, Any]:
    return table("siem/detect/data/places.toml")
