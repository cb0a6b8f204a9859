"""How things stand on the server: who has an account, what is installed, and who works when."""

from bisect import bisect_left, insort
from collections.abc import Callable
from dataclasses import dataclass

from blueteam_env.world.dice import Dice
from blueteam_env.world.host.keys import public_key
from blueteam_env.world.host.setting import ServerSetting
from blueteam_env.world.host.software import packages, system
from blueteam_env.world.organisation import HOUR, ROOT, Account, Person
from blueteam_env.world.state import Desk, World

_FEWEST_ADMINS = 3
_OFFICE_HOURS, _SLOT_MINUTES = 12, 5
LINGER = 960  # a session may stay open for nearly so many seconds after its last command


@dataclass(frozen=True, order=True)
class Booking:
    start: float
    end: float
    accounts: tuple[str, ...] = ()


class Server:
    """Attributes:
    keys: Each account's long-standing public key, with its comment.
    key_files: Files of authorised keys that nobody has changed yet, with their accounts.
    replaceable: Packaged programs that nobody has replaced yet. Their packages get no upgrade.
    hosts: Those outside engineering whose workstations no engineer has used yet.
    """

    def __init__(self, world: World, dice: Dice, setting: ServerSetting) -> None:
        self.world, self.setting, org = world, setting, world.org
        self.machine = org.roles["web"][0]
        org.roles["web"] = [self.machine]  # any other stands by
        self.engineers = org.team("devops", "developer")
        for person in dice.sample(org.team("developer"), max(0, self._missing_admins())):
            person.account.administers |= {self.machine.role}
        self.deployer = org.services["ci"]
        self.accounts = [*(each.account for each in self.engineers), self.deployer]
        self.keys = {
            each.name: f"{public_key(dice)} {each.name}@{_where_made(each)}"
            for each in self.accounts
        }
        self.key_files = {
            f"{home(each.name)}/.ssh/{name}": each
            for each in (*self.accounts, ROOT)
            for name in ("authorized_keys", "authorized_keys2")
        }
        self.packages = packages(setting.software)
        self.replaceable: list[str] = list(system()["replaceable"])
        self.hosts = [each for each in dice.shuffled(org.people) if each not in self.engineers]
        self._names = set(org.accounts)
        self._diary: list[Booking] = []
        self._slots = [
            world.moment(day, org.opens + minutes / 60)
            for day in world.workdays
            for minutes in range(0, 60 * _OFFICE_HOURS, _SLOT_MINUTES)
        ]

    def _missing_admins(self) -> int:
        wanted = min(len(self.engineers), max(_FEWEST_ADMINS, len(self.engineers) // 2))
        return wanted - len(self.world.org.team("devops"))

    def unique(self, name: str) -> str:
        """The name, with a number if it has been given out before."""
        free = next(n for count in range(1, 999) if (n := _nth(name, count)) not in self._names)
        self._names.add(free)
        return free

    def desk_of(self, person: Person, at: float) -> Desk | None:
        """Where the person sits, if they will for the next hour."""
        desk = self.world.desk_from(person, at, HOUR)
        return desk if desk and desk.start <= at else None

    def gone_home(self, at: float) -> list[Person]:
        """The engineers who were in the office that day, and left half an hour ago or more."""
        return [
            person
            for person in self.engineers
            for shift in person.shifts
            if shift.place == "office" and HOUR / 2 < at - shift.end < 7 * HOUR
        ]

    def free_time(
        self, dice: Dice, after: float, seconds: float, fits: Callable[[float], object] = bool
    ) -> float | None:
        """A time from which nobody else changes the server for so long.

        A file's times can then always be tied to one session.
        """
        late = dice.uniform(0, 300)
        for slot in self._slots[bisect_left(self._slots, after) :]:
            at = slot + late
            if not self.bookings(at, at + seconds + LINGER) and fits(at):
                return at
        return None

    def any_time(self, dice: Dice, first: float = 0, last: float = 1) -> float:
        """A working hour between two shares of the way through the logs."""
        return self._slots[int(dice.uniform(first, last) * len(self._slots))]

    def later(self, at: float, hours: float, share: float) -> float:
        """So many working hours on, but at most that share of those that are left."""
        ahead = self._slots[bisect_left(self._slots, at) :] or [at]
        return ahead[int(min(hours * 60 / _SLOT_MINUTES, share * len(ahead)))]

    def bookings(self, start: float, end: float) -> list[Booking]:
        before = bisect_left(self._diary, Booking(end, 0))
        return [each for each in self._diary[max(0, before - 8) : before] if each.end > start]

    def book(self, start: float, end: float, *accounts: Account) -> None:
        insort(self._diary, Booking(start, end + LINGER, tuple(each.name for each in accounts)))


def home(name: str) -> str:
    return {"root": "/root", "www-data": "/var/www"}.get(name, f"/home/{name}")


def _nth(name: str, count: int) -> str:
    return name if count == 1 else f"{name}{count}"


def _where_made(account: Account) -> str:
    machine = account.owner.workstation if account.owner else account.home
    assert machine
    return machine.name
