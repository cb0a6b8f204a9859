"""What the organisation keeps on file beside a capture, and its VPN server's sessions."""

from collections.abc import Sequence
from typing import Any

from blueteam_env.world.events import Event, Tunnel
from blueteam_env.world.sensors.context import context_tables
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.tap.watcher import APPLIANCES, appliance_address, tunnel_ends
from blueteam_env.world.state import World

Row = tuple[Any, ...]


def records(world: World, happened: Sequence[Event]) -> dict[str, list[Row]]:
    org, kept = world.org, context_tables(world)
    assets = [(host, role, ip, owner, why) for host, role, _, ip, owner, _, why in kept["assets"]]
    assets += [
        (name, "edge", appliance_address(org, name), "IT infrastructure", purpose)
        for name, (_, purpose) in APPLIANCES.items()
    ]
    computers = {person.account.name: person.computer.name for person in org.people}
    closed = tunnel_ends(happened)
    return {
        "assets": assets,
        "staff": [(*row[:-1], computers.get(row[0]), row[-1]) for row in kept["staff"]],
        "tickets": kept["tickets"],
        "software": [(name, *rest) for name, _, *rest in kept["software"]],
        "vpn": [
            (
                timestamp(e.at),
                timestamp(closed.get((e.address, round(e.at)), world.end)),
                *(e.account.name, e.machine.name, e.uplink.ip, e.address),
                *(e.uplink.country, e.uplink.isp),
            )
            for e in happened
            if isinstance(e, Tunnel) and e.action == "up"
        ],
    }
