"""Who would honestly do a technique's twin, on which machine, and under which account."""

from dataclasses import dataclass

from blueteam_env.world import access
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import Account, Machine, Person
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import World
from blueteam_env.world.techniques import Technique
from blueteam_env.world.tickets import IT

MACHINES = ("windows", "linux")


@dataclass(frozen=True)
class Spot:
    """Where something was done, as whom, and whether through a program that stays."""

    place: str
    machine: Machine
    account: Account
    is_resident: bool = False

    @property
    def host(self) -> str:
        """As logs and tickets name it."""
        return self.machine.name if self.place in MACHINES else self.place


class Casting:
    """It keeps to the spot `near` where that fits, and raises `RefusedError` if nothing does."""

    def __init__(self, world: World, dice: Dice, technique: Technique, near: Spot | None) -> None:
        self._world, self._dice, self._technique, self._near = world, dice, technique, near
        self._roles = technique.twin.on or technique.on

    def place(self) -> str:
        """Where the work is done or, for a move, where it sets out."""
        places = [p for p in self._technique.where if p != "vpn" or not self._technique.reaches]
        if self._near and self._near.place in places:
            return self._near.place
        return self._dice.pick(places)

    def is_near_resident(self) -> bool:
        return self._near is not None and self._near.is_resident

    def agents(self, place: str) -> list[Session]:
        """The honest programs that stay, and could do it."""
        return [
            each
            for each in self._world.agents
            if each.runs
            and each.place == place
            and access.fits(self._technique, each.account, each.machine)
        ]

    def agent(self, place: str) -> Session:
        agents = self.agents(place)
        machine = self.machine([each.machine for each in agents])
        return self._dice.pick([each for each in agents if each.machine is machine])

    def machine(self, machines: list[Machine]) -> Machine:
        machines = [each for each in machines if not self._roles or each.role in self._roles]
        if not machines:
            raise RefusedError
        if self._near and self._near.machine in machines:
            return self._near.machine
        # By role first, or workstations would get nearly all the work.
        role = self._dice.pick(list(dict.fromkeys(each.role for each in machines)))
        return self._dice.pick([each for each in machines if each.role == role])

    def account(self, accounts: list[Account]) -> Account:
        if not accounts:
            raise RefusedError
        return self.near_account(accounts) or self._dice.pick(accounts)

    def near_account(self, accounts: list[Account]) -> Account | None:
        return self._near.account if self._near and self._near.account in accounts else None

    def people(self) -> list[Person]:
        """Those whose job it could be."""
        by, desks = self._technique.twin.by, self._world.desks
        people = [
            p for p in self._world.org.people if desks[p] and (p.team in by or "anyone" in by)
        ]
        if "cloud" in self._technique.form or "aws" in self._technique.where:
            people = [each for each in people if each.account.cloud_key]
        return people

    def person(self, people: list[Person]) -> Person:
        if not people:
            raise RefusedError
        near = self._near.account.owner if self._near else None
        return near if near and near in people else self._dice.pick(people)

    def by_hand(self, system: str) -> tuple[Person, Machine, Account]:
        """Who does it on such a system, where, and under which of their accounts."""
        known, topic = self._world.able, (self._technique.key, system)
        if topic not in known:
            known[topic] = self._hands(system)
        machine = self.machine(list(known[topic]))
        hands = known[topic][machine]
        is_own = machine.owner in hands and self._dice.chance(0.7)
        person = machine.owner if is_own and machine.owner else self.person(hands)
        account = self._account_of(person, machine)
        assert account
        return person, machine, account

    def can(self, account: Account, machine: Machine) -> bool:
        test = access.leads_to if self._technique.reaches else access.fits
        return account.may_use(machine) and test(self._technique, account, machine)

    def _hands(self, system: str) -> dict[Machine, list[Person]]:
        people, able = self.people(), {}
        technical = [each for each in people if each.team in (*IT, "developer")]
        for machine in self._world.org.machines.values():
            if machine.os == system and (not self._roles or machine.role in self._roles):
                owner = [machine.owner] if machine.owner and machine.owner in people else []
                if hands := [p for p in technical + owner if self._account_of(p, machine)]:
                    able[machine] = hands
        return able

    def _account_of(self, person: Person, machine: Machine) -> Account | None:
        is_own = person is machine.owner
        if is_own and self._technique.reaches:
            return None
        account = person.account if is_own or machine.os == "linux" else person.admin
        return account if account and self.can(account, machine) else None
