"""Guessing SSH passwords. The guesses are encrypted, so their number and rhythm are the sign."""

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import SERVER_CLOSES, Dialogue
from blueteam_env.scenarios.packet.protocols import ssh


def ssh_guessing(call: Call) -> Dialogue:
    """Hydra, Patator or Medusa: a few refusals, and no session, on connection after connection."""
    messages = ssh.handshake(
        call.dice, call.usual(ssh.software("libraries")), call.server.ip, call.banner
    )
    for _ in range(call.turns):
        messages += ssh.login(call.dice, accepted=False)
    return Dialogue(messages, ending=SERVER_CLOSES, telling=2)
