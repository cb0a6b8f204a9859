"""An inside host sends an archive, in a few large pieces, to a machine that nobody else uses."""

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import Dialogue, ask
from blueteam_env.scenarios.packet.protocols import http, tls
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.wordlists import table

_ARCHIVES = (b"\x1f\x8b\x08\0\0\0\0\0\0\x03", b"7z\xbc\xaf\x27\x1c\0\x04", b"Salted__")
_SIZE = 50_000


def http_upload(call: Call) -> Dialogue:
    """`curl -T`, or the like."""
    tools = table("packet/data/tools.toml")
    path = call.usual(tools["upload_paths"]).format(id=call.dice.noise(4).hex())
    lines = http.head(call, "script", path, "PUT", agent=call.usual(tools["command_line_clients"]))
    archive = _archive(call, call.sent(_SIZE) - len(lines) - 70)
    request = http.request(call, lines, archive, "application/x-binary")
    return Dialogue([ask(request), http.respond(call, 201)], telling=1)


def tls_upload(call: Call) -> Dialogue:
    """To a file-sharing site, or to the attacker's own."""
    return Dialogue(tls.session(call, call.name), telling=3)


def raw_upload(call: Call) -> Dialogue:
    """`tar | nc`."""
    return Dialogue([ask(_archive(call, call.sent(_SIZE)))], telling=1)


def _archive(call: Call, size: int) -> bytes:
    magic = call.usual(_ARCHIVES)
    return magic + filler(call.dice, size - len(magic))
