"""An organisation's people, accounts and machines."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from blueteam_env.world.outside import Outside, Uplink

HOUR, DAY = 3600.0, 86400.0
Place = Literal["office", "home", "travel"]


@dataclass(slots=True, eq=False)
class Account:
    """Attributes:
    kind: staff, admin, service, supplier or builtin.
    uses: The roles of the machines that it may log on to.
    administers: The roles of those where it has every right.
    home: Where a service runs.
    has_spn: Anyone in the domain may ask for a Kerberos ticket to it.
    cloud_key: The id of its AWS access key.
    """

    name: str
    kind: str
    number: int  # the last part of its SID
    owner: "Person | None" = None
    uses: frozenset[str] = frozenset()
    administers: frozenset[str] = frozenset()
    title: str = ""
    home: "Machine | None" = None
    has_spn: bool = False
    cloud_key: str | None = None

    def may_use(self, machine: "Machine") -> bool:
        owns = machine.owner is not None and machine.owner.account is self
        return owns or machine.role in self.uses or self.is_admin_of(machine)

    def is_admin_of(self, machine: "Machine") -> bool:
        if machine.owner is not None and machine.owner.account is self:
            return machine.owner.is_local_admin
        return machine.role in self.administers or self in (SYSTEM, ROOT)


SYSTEM = Account("SYSTEM", "builtin", 18)
ROOT = Account("root", "builtin", 0)
WEB_USER = Account("www-data", "builtin", 33)


@dataclass(slots=True, eq=False)
class Machine:
    """A workstation or a server; or, with the role "outside", a device that nobody watches.

    Attributes:
        leases: The addresses that it has had inside, each with the time from which it held it.
        uplink: An outside device's usual place on the internet.
    """

    name: str
    os: str
    role: str
    owner: "Person | None" = None
    purpose: str = ""
    is_laptop: bool = False
    has_sysmon: bool = False
    user_agent: str = ""
    uplink: Uplink | None = None
    leases: list[tuple[float, str]] = field(default_factory=list)

    def address(self, at: float) -> str:
        return self.leases[max(0, bisect_right(self.leases, (at, "~")) - 1)][1]


@dataclass(slots=True, eq=False)
class Shift:
    """One person's working day."""

    start: float
    end: float
    place: Place
    uplink: Uplink


@dataclass(slots=True, eq=False)
class Person:
    """Attributes:
    team: A key of `departments` in data/organisation.toml.
    computer: Their own, at home.
    logs_off: Every evening, where others only lock the screen.
    clumsiness: The chance that they mistype a password.
    zeal: How much they do in a day, as a multiple of the usual.
    """

    name: str
    team: str
    department: str
    account: Account
    workstation: Machine
    computer: Machine
    phone: Machine
    browser: str
    is_local_admin: bool
    logs_off: bool
    clumsiness: float
    zeal: float
    admin: Account | None = None
    is_leaving: bool = False
    notes: list[str] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)

    def shift_at(self, at: float) -> Shift | None:
        return next((each for each in self.shifts if each.start <= at < each.end), None)


@dataclass(eq=False)
class Organisation:
    """Attributes:
    domain: The public one, of its site and its mail.
    network: The first two octets of its inside addresses.
    uplink: Where the office appears to be, from outside.
    opens: The local hour at which the office fills.
    """

    domain: str
    network: str
    sid: str
    cloud_account: str
    cloud_region: str
    uplink: Uplink
    opens: int
    outside: Outside
    people: list[Person] = field(default_factory=list)
    machines: dict[str, Machine] = field(default_factory=dict)
    accounts: dict[str, Account] = field(default_factory=dict)
    services: dict[str, Account] = field(default_factory=dict)  # by what they do
    roles: dict[str, list[Machine]] = field(default_factory=dict)

    @cached_property
    def name(self) -> str:
        return self.domain.partition(".")[0].replace("-", "")

    @cached_property
    def netbios(self) -> str:
        return self.name.upper()[:15]

    @cached_property
    def realm(self) -> str:
        return f"corp.{self.domain}"

    @property
    def utc_offset(self) -> int:
        return self.outside.utc_offset(self.uplink.country)

    def having(self, roles: str) -> list[Machine]:
        """The machines with any of these roles."""
        return [machine for role in roles.split() for machine in self.roles.get(role, ())]

    def team(self, *teams: str) -> list[Person]:
        return [each for each in self.people if each.team in teams]

    def mailbox(self, account: Account) -> str:
        return f"{account.name}@{self.domain}"
