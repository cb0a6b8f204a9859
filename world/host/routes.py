"""The ways onto the server. Staff, suppliers and intruders all take these."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from blueteam_env.world.actions import remote
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import outside_device
from blueteam_env.world.host.events import KeyAccepted
from blueteam_env.world.host.server import Server
from blueteam_env.world.host.software import system
from blueteam_env.world.organisation import Account, Machine, Person
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Ticket
from blueteam_env.world.tickets import file_ticket

Kind = Literal["desk", "unattended", "vpn", "internet", "site"]
_THROUGH_THE_BASTION = 0.25


@dataclass(frozen=True)
class Origin:
    """Where somebody sits.

    Attributes:
        kind: At a workstation, or driving one whose holder has gone home; or at an outside
            computer, and so through the VPN, straight to the SSH port, or through a page.
        person: In whose name they come.
    """

    kind: Kind
    machine: Machine
    person: Person

    @property
    def is_own(self) -> bool:
        return self.machine in (self.person.workstation, self.person.computer)

    @property
    def marks(self) -> list[str]:
        """What the organisation's records call it."""
        names = [self.machine.name] * (self.kind not in ("internet", "site"))
        return [*names, self.machine.uplink.ip] if self.machine.uplink else names

    @property
    def device(self) -> Machine:
        """A computer on the internet that they could use as well."""
        return self.machine if self.machine.uplink else self.person.computer


def own_origin(server: Server, dice: Dice, person: Person, at: float) -> Origin:
    kind: Kind = dice.weighted({"desk": 16, "vpn": 0.5, "internet": 0.5, "site": 1})
    if kind != "desk":
        return Origin(kind, person.computer, person)
    if server.desk_of(person, at):
        return Origin(kind, person.workstation, person)
    if person in server.gone_home(at) and dice.chance(0.7):
        return Origin("unattended", person.workstation, person)
    return Origin("vpn", person.computer, person)


def strange_origin(
    server: Server, dice: Dice, person: Person, at: float, weights: Mapping[Kind, float]
) -> Origin:
    """No strange machine serves twice, or one piece of work's ticket could vouch for another."""
    org, absent = server.world.org, server.gone_home(at)
    kind = dice.weighted({k: each for k, each in weights.items() if absent or k != "unattended"})
    if kind == "unattended":
        person = dice.pick(absent)
        return Origin(kind, person.workstation, person)
    if kind == "desk":
        if host := next((each for each in server.hosts if server.desk_of(each, at)), None):
            server.hosts.remove(host)
            return Origin(kind, host.workstation, person)
        kind = "vpn"
    network = dice.pick(("home", "home", "mobile", "business", "hosting"))
    country = org.uplink.country if dice.chance(0.7) else None
    return Origin(kind, outside_device(dice, org.outside.uplink(dice, network, country)), person)


def set_out(server: Server, dice: Dice, deed: Deed, origin: Origin, at: float) -> Session:
    """A session from which the server can be reached."""
    world, account = server.world, origin.person.account
    if origin.kind == "unattended":
        session = Session(world, dice, deed, at, account, origin.machine, world.org.uplink)
    elif owner := origin.machine.owner:
        desk = server.desk_of(owner, at)
        assert desk
        session = Session.at_desk(world, dice, deed, desk, at)
    else:
        session = Session.outside(world, dice, deed, at, account, origin.machine)
    session.pause, session.device = 4, origin.device
    return remote.vpn(session, account.name) if origin.kind == "vpn" else session


def dial_in(s: Session, origin: Origin) -> Session:
    """Whoever drives their own workstation from home is on the VPN for as long."""
    if origin.kind == "unattended":
        home = Session.outside(s.world, s.dice, s.deed, s.at, s.account, origin.person.computer)
        home.pause = s.pause
        s.via = remote.vpn(home, s.account.name)
        s.at = s.via.at
    return s


def log_on(server: Server, s: Session, account: Account, key: str | None = None) -> Session:
    """By SSH: with this key, or else as the account's holder usually does."""
    bastions = server.world.org.having("bastion")
    is_inside = s.tunnel or s.machine.owner
    may_hop = is_inside and bastions and account.owner and not key
    if may_hop and s.dice.chance(_THROUGH_THE_BASTION):
        s = remote.ssh(s, bastions[0].name, account.name)
    s.think()
    session = remote.log_on(s, server.machine, account, "ssh", 22)
    session.shell = server.world.daemon(server.machine, "sshd")
    logon = session.logon
    assert logon
    if key or logon.proof == "publickey":
        logon.proof = "publickey"
        s.record(KeyAccepted(logon.at, server.machine, logon, key or server.keys[account.name]))
    session.at = logon.at
    return session


def vouch(s: Session, origin: Origin, host: str, began: float, story: str) -> Ticket:
    """The ticket that lets somebody come from a machine that is not theirs."""
    remark = s.dice.pick(system()["remarks"]).format(s.dice.pick(origin.marks))
    return file_ticket(s, origin.person, host, began, story + remark)
