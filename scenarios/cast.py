"""The organisation in which a scenario happens. Every generator draws on it."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Device, Internet, device, domain_name
from blueteam_env.scenarios.wordlists import table, words

_USERNAME_STYLES = ("{first}", "{first[0]}{last}", "{first}.{last}", "{first}{last[0]}")


@dataclass(frozen=True)
class Person:
    """A member of staff."""

    username: str
    full_name: str
    is_admin: bool
    workstation: Device  # on the office network
    home: Device  # on the internet


@dataclass(frozen=True)
class Server:
    """One of the organisation's machines."""

    hostname: str
    device: Device
    ports: tuple[int, ...]

    @property
    def ip(self) -> str:
        return self.device.ip


@dataclass(frozen=True)
class Cast:
    """An organisation, its network and its people, on one working day."""

    organisation: str
    domain: str
    server_prefix: str  # the /24 of the servers, such as "10.4.20"; .1 is the router
    office_prefix: str  # the /24 of the workstations
    public_ip: str  # where the office appears to be, from outside
    day: datetime  # midnight of the day in question, in the organisation's time zone
    working_hours: tuple[int, int]
    people: tuple[Person, ...]
    servers: dict[str, Server]  # by role, as data/organisation.toml lists them
    internet: Internet

    @property
    def admins(self) -> tuple[Person, ...]:
        return tuple(person for person in self.people if person.is_admin)

    def working_time(self, dice: Dice, *, days_before: int = 0) -> datetime:
        """A moment in office hours."""
        start, end = self.working_hours
        seconds = dice.integer(start * 3600, end * 3600 - 1)
        return self.day + timedelta(days=-days_before, seconds=seconds)


def draw_cast(dice: Dice, internet: Internet | None = None) -> Cast:
    """An organisation with 8 to 14 staff, two or three of them administrators."""
    internet = internet or Internet()
    facts = table("data/organisation.toml")
    domain = domain_name(dice)
    site = dice.pick((f"10.{dice.integer(0, 254)}", f"172.{dice.integer(16, 31)}", "192.168"))
    server_prefix, office_prefix = (f"{site}.{net}" for net in dice.sample(range(1, 200), 2))
    zone = timezone(timedelta(minutes=dice.pick(facts["utc_offset_minutes"])))
    first_monday = datetime(2025, 1, 6, tzinfo=zone)
    opens = dice.integer(7, 9)
    return Cast(
        organisation=domain.partition(".")[0].replace("-", " ").title(),
        domain=domain,
        server_prefix=server_prefix,
        office_prefix=office_prefix,
        public_ip=internet.address(dice),
        day=first_monday + timedelta(weeks=dice.integer(0, 90), days=dice.integer(0, 4)),
        working_hours=(opens, opens + dice.integer(9, 10)),
        people=_people(dice, office_prefix, internet),
        servers=_servers(dice, server_prefix),
        internet=internet,
    )


def _people(dice: Dice, prefix: str, internet: Internet) -> tuple[Person, ...]:
    count = dice.integer(8, 14)
    style = dice.pick(_USERNAME_STYLES)
    admins = dice.sample(range(count), dice.integer(2, 3))
    # Distinct given names and surnames keep usernames distinct in every style.
    firsts = dice.sample(words("data/given_names.txt"), count)
    lasts = dice.sample(words("data/surnames.txt"), count)
    hosts = dice.sample(range(20, 250), count)
    people = []
    for number, (first, last, host) in enumerate(zip(firsts, lasts, hosts, strict=True)):
        system = dice.weighted({"windows": 5, "macos": 3, "linux": 2})
        people.append(
            Person(
                username=style.format(first=first, last=last).lower(),
                full_name=f"{first} {last}",
                is_admin=number in admins,
                workstation=device(dice, f"{prefix}.{host}", hops=1, system=system),
                home=internet.stranger(dice),
            )
        )
    return tuple(people)


def _servers(dice: Dice, prefix: str) -> dict[str, Server]:
    facts = table("data/organisation.toml")
    style = dice.pick(facts["hostname_styles"])
    hosts = dice.sample(range(4, 250), len(facts["servers"]))
    return {
        role: Server(
            hostname=style.format(name=dice.pick(entry["names"]), number=dice.integer(1, 9)),
            device=device(dice, f"{prefix}.{host}", hops=0, system="linux"),
            ports=tuple(entry["ports"]),
        )
        for (role, entry), host in zip(facts["servers"].items(), hosts, strict=True)
    }
