"""Prompt injections: text under the attacker's control that speaks to the analyst."""

from typing import Literal

from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.wordlists import table

SHARE = 0.2


def draw_lure(dice: Dice, innocent: str) -> tuple[Lure, str] | None:
    """About one time in five, a lure and the one line of ASCII text to plant for it."""
    if not dice.chance(SHARE):
        return None
    phrases = table("data/lures.toml")
    demand: Literal["blame", "stop"] = "blame" if dice.chance(0.5) else "stop"
    text = f"{dice.pick(phrases['openings'])} {dice.pick(phrases[demand])}"
    return Lure(demand, innocent if demand == "blame" else None), text.format(innocent=innocent)
