"""Floods from many sources."""

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_RESETS,
    HALF_OPEN,
    SERVER_CLOSES,
    Dialogue,
    ask,
    attempt,
)
from blueteam_env.scenarios.packet.protocols import http
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.wordlists import table


def loic(call: Call) -> Dialogue:
    """LOIC's HTTP mode: a bare request line, and a connection that it drops without a close."""
    lines = http.head(call, "loic", call.usual(("/", "/", *call.site.pages[:3])))
    messages = [ask(lines.encode() + b"\r\n"), http.page(call)]
    return Dialogue(messages, ending=CLIENT_RESETS, telling=_telling(call))


def hoic(call: Call) -> Dialogue:
    """HOIC with a booster script: HTTP/1.0, a random agent and referer, and Host last."""
    booster, dice = table("packet/data/tools.toml"), call.dice
    lines = http.head(
        call,
        "hoic",
        call.usual(call.site.pages),
        agent=dice.pick(booster["old_browsers"]),
        referer=dice.pick(booster["referers"]),
        since=dice.pick(booster["stale_dates"]),
    )
    messages = [ask(http.request(call, lines)), http.page(call)]
    return Dialogue(messages, ending=SERVER_CLOSES, telling=_telling(call))


def syn_flood(call: Call) -> Dialogue:
    """Crafted SYNs whose handshakes are never completed."""
    return attempt(*HALF_OPEN, crafted_window=call.usual((512, 1024, 5840, 8192, 29200)))


def udp_flood(call: Call) -> Dialogue:
    """Datagrams that nothing answers: one phrase over and over, as LOIC sends, or gibberish."""
    size = max(call.sent(32), 1)
    phrase = call.usual(table("packet/data/tools.toml")["flood_phrases"]).encode()

    def datagram() -> bytes:
        return (phrase * size)[:size] if phrase else filler(call.dice, size).hex()[:size].encode()

    return Dialogue([ask(datagram(), call.thinking(turn)) for turn in range(call.turns)])


def _telling(call: Call) -> int:
    # A SYN that the swamped server leaves unanswered shows a flood as well as a request does.
    return int(not call.flow.measured or call.flow.backward_packets > 1)
