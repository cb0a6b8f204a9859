"""Requests that never finish, so that each one ties up a worker."""

import string

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_RESETS,
    SECOND,
    Dialogue,
    Message,
    answer,
    ask,
)
from blueteam_env.scenarios.packet.protocols import http

_INTERVAL = 10 * SECOND
_ALPHANUMERIC = string.ascii_letters + string.digits


def slowloris(call: Call) -> Dialogue:
    """Slowloris, in Perl or Python: a head that gains one header now and then, and never ends."""
    dice = call.dice
    port = call.usual(("slowloris_perl", "slowloris_python"))
    in_perl = port == "slowloris_perl"
    target = "/" if in_perl else f"/?{dice.integer(0, 2000)}"
    messages = [ask(http.head(call, port, target).encode())]
    for _ in range(call.turns):
        value = "b" if in_perl else dice.integer(1, 5000)
        messages.append(ask(f"X-a: {value}\r\n".encode(), _INTERVAL))
    return Dialogue(_weighed(call, messages, b"X-a: "), telling=2)


def slow_body(call: Call) -> Dialogue:
    """SlowHTTPTest's slow POST: a long body is promised, and comes a few bytes at a time."""
    dice, site = call.dice, call.site
    target = call.usual(("/", site.comment, site.pages[1]))
    length = call.usual((4096, 8192, 16384, 65536, 10000))
    messages = [ask(http.head(call, "slow_body", target, length=length).encode() + b"\r\nfoo=bar")]
    for _ in range(call.turns):
        name, value = (dice.text(_ALPHANUMERIC, dice.integer(1, 10)) for _ in range(2))
        messages.append(ask(f"&{name}={value}".encode(), _INTERVAL))
    return Dialogue(_weighed(call, messages, b"&"), telling=2)


def slow_read(call: Call) -> Dialogue:
    """SlowHTTPTest's slow read: a tiny receive window makes the response take for ever."""
    window = call.usual((16, 24, 32, 48, 64))
    response = http.page(call).data
    messages = [ask(http.request(call, http.head(call, "script", call.usual(call.site.pages))))]
    for turn in range(call.turns):
        messages.append(answer(response[turn * window : (turn + 1) * window], turn and _INTERVAL))
    return Dialogue(messages, ending=CLIENT_RESETS, telling=3, crafted_window=window)


def _weighed(call: Call, messages: list[Message], prefix: bytes) -> list[Message]:
    """The messages, with one more header or field in the first if the row has bytes left over."""
    missing = (call.flow.forward_bytes or 0) - sum(len(message.data) for message in messages)
    ending = messages[-1].data[len(messages[-1].data.rstrip()) :]
    if missing > len(prefix) + len(ending):
        extra = prefix.ljust(missing - len(ending), b"b") + ending
        messages[0] = ask(messages[0].data + extra)
    return messages
