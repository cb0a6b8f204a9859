"""What the organisation hands an examiner along with a server's disk."""

import csv
import io
from collections.abc import Iterable, Sequence

from blueteam_env.evidence.host.made import Content, Inode
from blueteam_env.world import events
from blueteam_env.world.host.server import Server
from blueteam_env.world.host.software import system
from blueteam_env.world.sensors.disk import filled
from blueteam_env.world.sensors.server_logs import clock_of

FOLDER = "/case"
_WALK = 150  # seconds between the door and a desk


def case_files(server: Server, happened: Sequence[events.Event]) -> dict[str, Inode]:
    world, show = server.world, clock_of(server.world).show
    leases = [(show(e.at), e.address, e.machine.name) for e in happened if type(e) is events.Lease]
    tunnels = [
        (
            show(e.at - e.duration),
            e.address,
            show(e.at),
            e.account.name,
            e.machine.name,
            e.uplink.ip,
        )
        for e in happened
        if type(e) is events.Tunnel and e.action == "down"
    ]
    hops = [
        (show(e.at), e.account.name, e.connection.source)
        for e in happened
        if type(e) is events.Logon and e.machine.role == "bastion" and e.connection
    ]
    outbound = [
        (show(e.at), e.server_name or "", e.destination, e.port, e.sent, e.received)
        for e in happened
        if type(e) is events.Connection and e.machine is server.machine and e.peer is None
    ]
    badges = [
        (show(shift.start - _WALK), show(shift.end + _WALK), each.account.name)
        for each in world.org.people
        for shift in each.shifts
        if shift.place == "office"
    ]
    staff = [
        (
            *(each.account.name, each.name, each.department, each.workstation.name),
            *(each.computer.name, each.computer.uplink and each.computer.uplink.ip),
        )
        for each in world.org.people
    ]
    servers = [
        (m.name, m.address(0), m.purpose) for m in world.org.machines.values() if not m.owner
    ]
    tickets = [
        (t.number, show(t.starts), show(t.ends), t.assignee, t.requester, t.summary)
        for t in world.tickets
    ]
    texts = {
        "policy.txt": filled(server, system()["case"]["policy"]),
        "dhcp.csv": _csv("time address machine", leases),
        "vpn.csv": _csv("start address end account machine public_address", tunnels),
        "badges.csv": _csv("in out account", badges),
        "outbound.csv": _csv("time name address port bytes_sent bytes_received", outbound),
        "staff.csv": _csv("account name department workstation home_computer home_address", staff),
        "servers.csv": _csv("name address purpose", servers),
        "tickets.csv": _csv("number opens closes assignee requester summary", tickets),
    } | ({"bastion.csv": _csv("time account source", hops)} if hops else {})
    now = int(world.end)
    return {f"{FOLDER}/{name}": Inode(Content(text), now, now, now) for name, text in texts.items()}


def _csv(columns: str, rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns.split(), *sorted(rows, key=str)])
    return text.getvalue()
