"""An implant that checks in with its controller at a steady interval."""

import base64
import json

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import SERVER_CLOSES, Dialogue, ask
from blueteam_env.scenarios.packet.protocols import http, tls
from blueteam_env.scenarios.wordlists import table


def cookie_beacon(call: Call) -> Dialogue:
    """Cobalt Strike's default profile: the same encrypted cookie, and mostly empty replies."""
    path = call.usual(table("packet/data/tools.toml")["beacon_paths"])
    metadata = base64.b64encode(bytes.fromhex(call.token(256))).decode()
    lines = f"{http.head(call, 'script', path)}Cookie: {metadata}\r\n"
    task = call.dice.noise(48 if call.dice.chance(0.15) else 0)
    reply = http.respond(call, 200, task, "application/octet-stream")
    return Dialogue([ask(http.request(call, lines)), reply], ending=SERVER_CLOSES, telling=1)


def polling_agent(call: Call) -> Dialogue:
    """A scripted agent such as Ares: it posts who it is, and asks for a command."""
    tools = table("packet/data/tools.toml")
    path = call.usual(tools["agent_paths"]).format(id=call.token(12))
    facts = {"platform": call.client.system, "id": call.token(12), "pid": call.habit % 9000 + 300}
    lines = http.head(call, "script", path, "POST", agent=call.usual(tools["command_line_clients"]))
    request = http.request(call, lines, json.dumps(facts).encode(), "application/json")
    return Dialogue([ask(request), http.respond(call, 200)], ending=SERVER_CLOSES, telling=1)


def tls_beacon(call: Call) -> Dialogue:
    """The same inside TLS, to a bare address and so with no server name."""
    return Dialogue(tls.session(call, ""), telling=1)
