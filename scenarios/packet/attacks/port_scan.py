"""The probes of nmap, across the ports of one server or one port of them all."""

from blueteam_env.evidence.packets.record import ACK, FIN, PSH, RST, URG
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_RESETS,
    HALF_OPEN,
    REFUSED,
    UNANSWERED,
    Dialogue,
    attempt,
    from_client,
    from_server,
)

OPEN, DOWN = "open", "down"  # remarks on a row whose port is listening, or whose host is not there
_NMAP_WINDOW = 1024


def syn_scan(call: Call) -> Dialogue:
    """`nmap -sS`: a SYN, and a reset if the port answers."""
    if _listening(call):
        return Dialogue((), [from_client(RST)], HALF_OPEN, crafted_window=_NMAP_WINDOW)
    filtered = call.flow.remark == DOWN or call.usual((False, False, True))
    return attempt(*(UNANSWERED if filtered else REFUSED), crafted_window=_NMAP_WINDOW)


def connect_scan(call: Call) -> Dialogue:
    """`nmap -sT`: the system's own connect, dropped at once."""
    return Dialogue((), CLIENT_RESETS) if _listening(call) else attempt(*REFUSED)


def stealth_scan(call: Call) -> Dialogue:
    """`nmap -sF` or `-sX`: flags that make no sense, which only a closed port answers."""
    probe = from_client(call.usual((FIN, FIN | PSH | URG)))
    replies = () if _listening(call) else (from_server(RST | ACK),)
    return attempt(probe, *replies, crafted_window=_NMAP_WINDOW)


def _listening(call: Call) -> bool:
    return call.flow.remark == OPEN or call.flow.forward_packets > 1
