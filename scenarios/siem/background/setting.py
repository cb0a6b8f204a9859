"""A simulated world on a recording's days, with its domain, machines, accounts and addresses."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

from blueteam_env.scenarios.siem.background.cast import Cast, Host
from blueteam_env.scenarios.siem.background.recording import facts
from blueteam_env.scenarios.siem.levels import Level
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import found
from blueteam_env.world.intruder import Intruder
from blueteam_env.world.organisation import DAY, HOUR, Account, Machine, Organisation, Person
from blueteam_env.world.state import World
from blueteam_env.world.techniques import Technique, techniques

_FEWEST_MACHINES, _MACHINES_A_HOP = 10, 4


def fitted_level(level: Level, cast: Cast, places: frozenset[str], recorded: int) -> Level:
    """The level's intruder, in a world no larger than the recording's needs to be for it.

    Real events take the place of simulated routine, so `recorded` of them come off its count.
    """
    hops = level.hops if "windows" in places else 0  # from AWS nothing leads on
    wanted = max(_FEWEST_MACHINES, _MACHINES_A_HOP * hops, 2 * len(cast.hosts))
    machines = min(level.machines, wanted)
    share = machines / level.machines
    return level.model_copy(
        update={
            "hops": hops,
            "machines": machines,
            "events": max(round(share * level.events / 2), round(share * level.events) - recorded),
            "errands": round(level.errands * min(1, 2 * share)),
            "projects": round(level.projects * min(1, 2 * share)),
        }
    )


class RecordedWorld(World):
    """Attributes:
    places: Where an intruder would be seen by the kinds of sensor that the recording has.
    recorded: The accounts and the machines that are the recording's own.
    """

    def __init__(
        self, dice: Dice, level: Level, cast: Cast, places: frozenset[str], start: float
    ) -> None:
        """`start` is a midnight by the office's clock."""
        org = found(dice.fork("organisation"), level)
        _Fitter(dice.fork("names"), org, cast).fit()
        super().__init__(dice.fork("dates"), level, org)
        self._first_day = datetime.fromtimestamp(start + cast.utc_offset * HOUR, UTC)
        self.start, self.end = start, start + level.days * DAY
        self.places = places
        self.recorded = {*cast.accounts, *cast.cloud_users, *(each.name for each in cast.hosts)}

    @property
    def workdays(self) -> list[int]:
        """A recording of a weekend shows people at work on it."""
        usual = super().workdays
        return usual if 2 * len(usual) > self.setting.days else list(range(self.setting.days))


class SeenIntruder(Intruder):
    """It keeps to where the recording's sensors are, and begins with one of its people."""

    world: RecordedWorld

    def pursue(self, hops: int) -> bool:
        """With so few ways in, it may have to come earlier to find somebody at work."""
        ways_in = [each for each in techniques().values() if each.login and each.reaches != "vpn"]
        while self.at > self.world.start and not any(map(self._victims, ways_in)):
            self.at -= HOUR / 2
        return super().pursue(hops)

    def liking(self, technique: Technique) -> float:
        return super().liking(technique) if self._stays_in_sight(technique) else 0

    def _stays_in_sight(self, technique: Technique) -> bool:
        return technique.reaches is None or technique.reaches in self.world.places

    def _victims(self, way_in: Technique) -> list[Account]:
        able = super()._victims(way_in) if self._stays_in_sight(way_in) else []
        return [each for each in able if each.name in self.world.recorded] or able


class _Fitter:
    """The recording's names go to those whom the world has room for. The rest are named alike."""

    def __init__(self, dice: Dice, org: Organisation, cast: Cast) -> None:
        self._dice, self._org, self._cast = dice, org, cast
        self._hosts: dict[Machine, Host] = {}

    def fit(self) -> None:
        org, cast = self._org, self._cast
        known: dict[str, Any] = {
            "domain": cast.realm,
            "realm": cast.realm,
            "netbios": cast.netbios,
            "sid": cast.sid,
            "cloud_account": cast.cloud_account,
            "cloud_region": cast.cloud_region,
            "network": cast.addresses and cast.addresses[0].rsplit(".", 2)[0],
        }
        vars(org).update({name: value for name, value in known.items() if value})
        self._name_machines()
        self._give_addresses()
        self._name_accounts()
        org.machines = {each.name: each for each in org.machines.values()}
        org.accounts = {each.name: each for each in org.accounts.values()}

    def _name_machines(self) -> None:
        free = {role: self._dice.shuffled(each) for role, each in self._org.roles.items()}
        for host in self._dice.shuffled(self._cast.hosts):
            spare = () if host.role in ("dc", "workstation") else free["app"] or free["files"]
            if machines := free.get(host.role) or spare:
                self._hosts[machine := machines.pop()] = host
                machine.name, machine.is_laptop = host.name, False
                machine.has_sysmon |= host.has_sysmon
        taken = {each.name for each in self._cast.hosts}
        stations = sorted(each.name for each in self._cast.hosts if each.role == "workstation")
        for machine in self._org.machines.values():
            if machine not in self._hosts:
                like = self._dice.pick(stations) if machine.owner and stations else machine.name
                machine.name = _unused(_numbered(like), taken)

    def _give_addresses(self) -> None:
        cast = self._cast
        taken = set(cast.addresses)
        clients = [] if cast.hosts else cast.clients[::-1]
        given: set[str] = set()
        for machine in self._org.machines.values():
            host = self._hosts.get(machine)
            address = host.address if host else clients.pop() if machine.owner and clients else None
            if address is None or address in given:
                address = _unused(self._addresses_for(machine), taken)
            given.add(address)
            machine.leases = [(0, address)]

    def _addresses_for(self, machine: Machine) -> Iterator[str]:
        """Beside the recording's other workstations, or its other servers."""
        alike = [
            each.address
            for each in self._cast.hosts
            if each.address and (each.role == "workstation") == (machine.role == "workstation")
        ]
        usual = f"{self._org.network}.{30 if machine.owner else 10}.1"
        start, subnet, _ = self._dice.pick(alike or [usual]).rsplit(".", 2)
        for step in count():
            lasts = [*self._dice.shuffled(range(4, 40)), *range(40, 250)]
            yield from (f"{start}.{(int(subnet) + step) % 200}.{last}" for last in lasts)

    def _name_accounts(self) -> None:
        org, cast, dice = self._org, self._cast, self._dice
        pattern = facts()["accounts"]["service"]
        services = [each for each in cast.accounts if re.search(pattern, each)]
        names = dict(zip(dice.shuffled(org.services.values()), services, strict=False))
        names |= self._people([each for each in cast.accounts if each not in services])
        taken = {*cast.accounts, *cast.cloud_users}
        is_dotted = 2 * sum("." in each for each in cast.accounts) > len(cast.accounts)
        for person in org.people:
            first, last = person.name.lower().split(" ", 1)
            made_up = f"{first}.{last}" if is_dotted else first[0] + last
            name = names.get(person.account) or _unused(_numbered(made_up), taken)
            if person.admin:
                person.admin.name = person.admin.name.replace(person.account.name, name)
            names[person.account] = name
        for number, account in enumerate(
            dice.shuffled(org.accounts.values()), cast.last_number + 1
        ):
            account.name = names.get(account, account.name)
            account.number = cast.accounts.get(account.name) or number

    def _people(self, recorded: list[str]) -> dict[Account, str]:
        """Each keeps their own desk if it is known, and otherwise gets a job that suits them."""
        cast, people = self._cast, self._dice.shuffled(self._org.people)
        people.sort(key=lambda person: person.workstation not in self._hosts)
        users = {machine: host.user for machine, host in self._hosts.items()}
        wishes: list[tuple[list[str], Callable[[Person, str], object]]] = [
            (recorded, lambda person, name: users.get(person.workstation) == name),
            (cast.cloud_users, lambda person, _: person.account.cloud_key),
            ([each for each in cast.admins if each in recorded], lambda person, _: person.admin),
            (self._dice.shuffled(recorded), lambda *_: True),
        ]
        given: dict[str, Account] = {}
        for names, suits in wishes:
            for name in names:
                person = next((each for each in people if suits(each, name)), None)
                if person and name not in given:
                    people.remove(person)
                    given[name] = person.account
        return {account: name for name, account in given.items()}


def _numbered(name: str) -> Iterator[str]:
    """The name, and then others like it: `WS07`, `WS08`, `WS09`."""
    yield name
    stem = name.rstrip("0123456789")
    digits = name[len(stem) :]
    for number in count(int(digits or 1) + 1):
        yield f"{stem}{number:0{len(digits)}}"


def _unused(options: Iterable[str], taken: set[str]) -> str:
    chosen = next(each for each in options if each not in taken)
    taken.add(chosen)
    return chosen
