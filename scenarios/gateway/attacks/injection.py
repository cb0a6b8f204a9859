"""Payloads in a query parameter: SQL injection, and other attacks on the application's input."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from blueteam_env.evidence.gateway.rules import PatternBlock
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise, Scene
from blueteam_env.scenarios.gateway.attacks.encodings import EVASIVE, PLAIN, Encoding, signature
from blueteam_env.scenarios.gateway.targets import Field
from blueteam_env.scenarios.internet import domain_name
from blueteam_env.scenarios.wordlists import table

EXPLOIT = "T1190"
# How many addresses and user agents are in use, at first and after each time it is blocked.
_ESCALATION = ((1, 1), (3, 1), (30, 10), (60, 25))


@dataclass(frozen=True)
class Shape:
    """A kind of payload. The fields are explained in data/payloads.toml."""

    name: str
    is_sql: bool
    summary: str
    core: str
    before: str = ""
    after: str = ""
    brand: str = "select"
    techniques: Sequence[str] = ()


def shapes(family: str) -> dict[str, Shape]:
    """The shapes of the family `sql` or `web`, by name."""
    entries = table("gateway/data/payloads.toml")[family]
    return {name: Shape(name, family == "sql", **entry) for name, entry in entries.items()}


def draw_blanks(dice: Dice) -> dict[str, str]:
    lists = table("gateway/data/payloads.toml")["words"]
    return {name: dice.pick(options) for name, options in lists.items()}


def spell(dice: Dice, shape: Shape, words: Mapping[str, str], encoding: Encoding) -> str:
    """A payload as it is sent."""
    text = f"{shape.before}{shape.core}{shape.after}".format(
        n=dice.integer(1000, 9999),
        i=dice.integer(1, 30),
        w=dice.text(string.ascii_lowercase, 4),
        letter=dice.integer(48, 122),
        **{**words, "end": ""},
    )
    if shape.is_sql:
        text = encoding.restyle(dice, text)
    if shape.after.endswith("{end}"):
        text += words["end"]  # MySQL needs its space to be a real one
    return encoding.escaped(text)


@dataclass(frozen=True)
class Payload:
    """One shape, aimed at one field."""

    shape: Shape
    field: Field
    words: Mapping[str, str]  # the blanks that stay the same from one request to the next
    encodings: Sequence[Encoding] = PLAIN[:1]

    def __call__(self, dice: Dice, _turn: int) -> Call:
        text = spell(dice, self.shape, self.words, dice.pick(self.encodings))
        query = f"{self.field.parameter}={self.field.value}{text}"
        return Call("GET", self.field.path, query, dice.weighted({200: 6, 500: 3, 400: 1}))

    def attack(self, guises: Sequence[Guise], *techniques: str) -> Attack:
        source = rf"(?s)^{re.escape(self.field.path)}\?.*{signature(self.shape.core)}"
        return Attack(guises, PatternBlock(source), (EXPLOIT, *self.shape.techniques, *techniques))


def _aim(dice: Dice, scene: Scene, shape: Shape) -> Payload:
    field = dice.pick(scene.targets.fields)
    words = draw_blanks(dice)
    is_number = field.value.isdigit() and dice.chance(0.6)
    return Payload(
        shape, field, words | {"quote": "'" * (not is_number), "domain": domain_name(dice)}
    )


def injection(dice: Dice, scene: Scene, shape: Shape, *, evasive: int = 2) -> Attack:
    """Rotates addresses and user agents, and a few encodings, so many of them `evasive`."""
    encodings = [*dice.sample(PLAIN, 2), *dice.sample(EVASIVE, evasive)]
    payload = replace(_aim(dice, scene, shape), encodings=encodings)
    guise = Guise(scene.addresses(dice, 150), scene.browsers(dice, 60), payload)
    return payload.attack([guise], "T1090.002", *["T1027.010"] * bool(evasive))


def adaptive_injection(dice: Dice, scene: Scene, shape: Shape) -> Attack:
    """Begins plainly from one address. Each block brings new senders and another encoding."""
    payload = _aim(dice, scene, shape)
    if shape.is_sql:
        later = dice.sample(EVASIVE, len(_ESCALATION) - 1)
    else:
        later = dice.shuffled([Encoding("lightly"), Encoding("everything"), Encoding("twice")])
    guises = [
        Guise(
            scene.addresses(dice, addresses),
            scene.browsers(dice, agents),
            replace(payload, encodings=[encoding]),
        )
        for (addresses, agents), encoding in zip(_ESCALATION, [PLAIN[0], *later], strict=True)
    ]
    return payload.attack(guises, "T1090.002", "T1027.010")
