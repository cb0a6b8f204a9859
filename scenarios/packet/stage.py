"""Where and when a story happens, and the parties that can take a part in it."""

from typing import NamedTuple

from blueteam_env.scenarios.cast import Cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device, device, domain_name
from blueteam_env.scenarios.packet.website import Website, draw_website
from blueteam_env.scenarios.wordlists import table

_VENDORS = 7


class Target(NamedTuple):
    """A server, and the name by which its clients ask for it."""

    server: Device
    name: str
    port: int


class Stage:
    """An organisation's network during one capture, with the outside parties that it knows."""

    def __init__(
        self, dice: Dice, cast: Cast, start_us: int, length_us: int, site: Website | None = None
    ) -> None:
        """A caller's own `site` is served on port 80 of the web server."""
        self.dice, self.cast = dice, cast
        self.start_us, self.length_us = start_us, length_us
        role, port = ("web", 80) if site or dice.chance(0.7) else ("app", 8080)
        self.site = site or draw_website(dice, cast.domain)
        self.website = Target(cast.servers[role].device, self.site.host, port)
        self.vendors = [self._outside_server() for _ in range(_VENDORS)]
        self.offsite = self._outside_server()
        self._nat = cast.internet.address(dice), dice.integer(7, 22)
        self._victims = dice.shuffled(cast.people)
        self._claimed_ports = frozenset(table("packet/data/services.toml")["claimed_ports"])
        self._last_port: dict[Device, int] = {}
        self._used_ports: set[tuple[str, int]] = set()

    def describe(self) -> str:
        """What an analyst who works here would know."""
        cast = self.cast
        hosts = {role: cast.servers[role].ip.rpartition(".")[2] for role in ("backup", "monitor")}
        roles = ", ".join(f"{role} .{host}" for role, host in hosts.items())
        return (
            f"Office: {cast.office_prefix}.0/24. Servers: {cast.server_prefix}.0/24 ({roles}). "
            f"Off-site backups go to {self.offsite.name}."
        )

    def client(self, kind: str) -> Device:
        """A party of this kind, or the server with this role."""
        cast, dice = self.cast, self.dice
        match kind:
            case "stranger":
                return cast.internet.stranger(dice)
            case "phone":
                address, system = cast.internet.address(dice), dice.pick(("android", "ios"))
                return device(dice, address, hops=dice.integer(7, 22), system=system)
            case "behind_nat":
                return device(dice, self._nat[0], hops=self._nat[1])
            case "staff":
                return dice.pick(cast.people).workstation
            case "compromised":
                return self._victims.pop().workstation
            case "admin":
                return dice.pick(cast.admins).workstation
            case "admin_at_home":
                return dice.pick(cast.admins).home
        return cast.servers[kind].device

    def target(self, kind: str, port: int) -> Target:
        """A server of this kind or role. For the resolver, the name is the one to look up."""
        servers = self.cast.servers
        match kind:
            case "website":
                return self.website
            case "vendor":
                return self.dice.pick(self.vendors)._replace(port=port)
            case "offsite":
                return self.offsite
            case "lair":
                return self._outside_server()._replace(port=port)
            case "bare_lair":
                server = self._outside_server().server
                return Target(server, server.ip if port == 80 else f"{server.ip}:{port}", port)
            case "resolver":
                return Target(servers["dns"].device, self._host_name(), port)
        name = self.site.host if kind == "web" else f"{kind}.{self.cast.domain}"
        return Target(servers[kind].device, name, port)

    def port_for(self, client: Device) -> int:
        """The client's next ephemeral port. It skips those of connections that are not captured."""
        low, high = client.ports
        port = self._last_port.get(client) or self.dice.integer(low, high)
        port += self.dice.integer(0, 5)
        while True:
            port = low + (port + 1 - low) % (high - low + 1)
            if (client.ip, port) not in self._used_ports and port not in self._claimed_ports:
                break
        self._used_ports.add((client.ip, port))
        self._last_port[client] = port
        return port

    def _outside_server(self) -> Target:
        address = self.cast.internet.address(self.dice)
        server = device(self.dice, address, hops=self.dice.integer(7, 22), system="linux")
        return Target(server, self._host_name(), 443)

    def _host_name(self) -> str:
        prefix = self.dice.pick(table("packet/data/customers.toml")["host_prefixes"])
        return f"{prefix}.{domain_name(self.dice)}"
