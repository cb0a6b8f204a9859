"""Floods from one source that defeat caches with random query strings."""

import string

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import IDLES_OUT, SERVER_CLOSES, Dialogue, ask
from blueteam_env.scenarios.packet.protocols import http
from blueteam_env.scenarios.wordlists import table

_ALPHANUMERIC = string.ascii_letters + string.digits


def hulk(call: Call) -> Dialogue:
    """HULK: one parameter in capitals, a rotating agent, and a new connection each time."""
    tools, dice = table("packet/data/tools.toml"), call.dice
    lines = http.head(
        call,
        "hulk",
        f"{call.usual(call.site.pages)}?{_capitals(dice)}={_capitals(dice)}",
        agent=dice.pick(tools["old_browsers"]),
        referer=dice.pick(tools["referers"]) + _capitals(dice),
        seconds=dice.integer(110, 120),
    )
    messages = [ask(http.request(call, lines)), http.page(call)]
    return Dialogue(messages, ending=SERVER_CLOSES, telling=1)


def goldeneye(call: Call) -> Dialogue:
    """GoldenEye: several random parameters, and a keep-alive that holds the socket afterwards."""
    tools, dice = table("packet/data/tools.toml"), call.dice
    query = "&".join(f"{_word(dice, 10)}={_word(dice, 20)}" for _ in range(dice.integer(1, 4)))
    lines = http.head(
        call,
        "goldeneye",
        f"{call.usual(call.site.pages)}?{query}",
        agent=dice.pick(tools["old_browsers"]),
        encodings=dice.pick(tools["encodings"]),
        seconds=dice.integer(1, 1000),
        caching=dice.pick(("no-cache", "max-age=0")),
    )
    if dice.chance(0.5):
        lines += f"Referer: {dice.pick(tools['referers'])}{_word(dice, 10)}\r\n"
    return Dialogue([ask(http.request(call, lines)), http.page(call)], ending=IDLES_OUT, telling=1)


def _capitals(dice: Dice) -> str:
    return dice.text(string.ascii_uppercase, dice.integer(3, 10))


def _word(dice: Dice, longest: int) -> str:
    return dice.text(_ALPHANUMERIC, dice.integer(3, longest))
