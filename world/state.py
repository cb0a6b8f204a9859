"""A world as it is being lived: what has happened, who did it, and how things stand."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event, Logon, Process, Program, SignIn
from blueteam_env.world.organisation import (
    DAY,
    HOUR,
    ROOT,
    SYSTEM,
    Account,
    Machine,
    Organisation,
    Person,
)
from blueteam_env.world.setting import Setting
from blueteam_env.world.wordlists import table

if TYPE_CHECKING:
    from blueteam_env.world.session import Session

_PROGRAMS = "data/programs.toml"
_TUNNEL_HOURS = 14  # for which a VPN address is kept from others


@dataclass(slots=True, eq=False)
class Ticket:
    """`host` is a machine or a service. `number` is given once all tickets are in order."""

    host: str
    assignee: str
    requester: str
    starts: float
    ends: float
    summary: str
    number: str = ""


@dataclass(slots=True, eq=False)
class Software:
    name: str
    path: str | None
    domain: str | None
    hosts: list[str]
    purpose: str


Clearance = Ticket | Software | Event | Account | Machine


@dataclass(slots=True, eq=False)
class Deed:
    """One thing that somebody set out to do. Every event belongs to one. No sensor sees this.

    Attributes:
        story: What it was, in a few words.
        technique: The name of the technique that it is or, if honest, that it looks like.
        intruder: Which intruder did it. None if it is honest.
        clearance: What shows an honest deed to be so. For routine work, that is who or what did it.
    """

    story: str
    technique: str | None = None
    intruder: int | None = None
    clearance: Clearance | None = None


@dataclass(slots=True, eq=False)
class Desk:
    """A stretch for which a person sits at their workstation."""

    start: float
    end: float
    logon: Logon
    explorer: Process
    sign_in: SignIn


class World:
    """Attributes:
    provenance: Every event, with its deed.
    exposed: The logons that leave a password's hash in a machine's memory.
    agents: The honest programs that keep running.
    able: For a technique and a system, who can do its twin on each machine.
    visits: Remote sessions, which are closed when all is done.
    """

    def __init__(self, dice: Dice, setting: Setting, organisation: Organisation) -> None:
        self.setting, self.org = setting, organisation
        # A longer log has the weekend in its middle, so that it begins and ends with work.
        weekday = dice.integer(0, 5 - setting.days) if setting.days <= 5 else dice.integer(2, 3)
        self._first_day = datetime(2025, 1, 6, tzinfo=UTC) + timedelta(
            weeks=dice.integer(0, 90), days=weekday
        )
        self.start = self._first_day.timestamp() - organisation.utc_offset * HOUR
        self.end = self.start + setting.days * DAY
        self.provenance: dict[Event, Deed] = {}
        self.tickets: list[Ticket] = []
        self.software: dict[str, Software] = {}
        self.desks: defaultdict[Person, list[Desk]] = defaultdict(list)
        self.exposed: defaultdict[Machine, list[Logon]] = defaultdict(list)
        self.sign_ins: defaultdict[Account, list[SignIn]] = defaultdict(list)
        self.visits: list[Session] = []
        self.agents: list[Session] = []
        self.able: dict[tuple[str, str], dict[Machine, list[Person]]] = {}
        self.daemons: dict[tuple[Machine, str], Process] = {}
        self._programs: dict[str, Program] = {}
        self._tunnels: defaultdict[str, list[float]] = defaultdict(list)

    @property
    def workdays(self) -> list[int]:
        return [day for day in range(self.setting.days) if self.date(day).weekday() < 5]

    def date(self, day: int) -> datetime:
        return self._first_day + timedelta(days=day)

    def moment(self, day: int, hour: float) -> float:
        """A time by the office's clock."""
        return self.start + day * DAY + hour * HOUR

    def desk_from(self, person: Person, at: float, needs: float = 0) -> Desk | None:
        """Where the person sits at that time or next, with so many seconds to spare."""
        return next((d for d in self.desks[person] if max(at, d.start) + needs < d.end), None)

    def lend_address(self, dice: Dice, at: float) -> str:
        """A VPN address that nobody holds around that time."""
        size = 20 + 3 * self.setting.machines
        first = dice.integer(0, size - 1)
        for step in range(5000):
            block, last = divmod((first + step) % size if step < size else step, 250)
            address = f"{self.org.network}.{200 + block}.{last + 2}"
            if all(abs(at - other) > _TUNNEL_HOURS * HOUR for other in self._tunnels[address]):
                break
        self._tunnels[address].append(at)
        return address

    def daemon(self, machine: Machine, name: str) -> Process:
        """One of the system's own processes, which started before the logs do."""
        if (machine, name) not in self.daemons:
            command = table(_PROGRAMS)["daemons"][name]
            account = ROOT if machine.os == "linux" else SYSTEM
            program = self.program(machine, command)
            self.daemons[machine, name] = Process(
                self.start - 3 * DAY, machine, account, None, None, program, command
            )
        return self.daemons[machine, name]

    def program(self, machine: Machine, command: str) -> Program:
        """The program that a command starts."""
        word = (
            command[1 : command.index('"', 1)] if command[0] == '"' else command.partition(" ")[0]
        )
        key = f"{machine.os} {word}"
        if key not in self._programs:
            self._programs[key] = self._find_program(word, is_linux=machine.os == "linux")
        return self._programs[key]

    def _find_program(self, word: str, *, is_linux: bool) -> Program:
        name = word.replace("/", "\\").rpartition("\\")[2]
        if is_linux:
            folder = "/usr/sbin" if name in table(_PROGRAMS)["sbin"] else "/usr/bin"
            return Program(word if "/" in word else f"{folder}/{name}", name, "", "")
        name += "" if "." in name else ".exe"
        digest = hashlib.sha256(f"{self.org.sid} {name.lower()}".encode()).hexdigest().upper()
        known = table(_PROGRAMS)["windows"].get(name.lower())
        if "\\" not in word:
            folder, company = known or ("C:\\Windows\\System32", "Microsoft Corporation")
            return Program(f"{folder}\\{name}", name, company, digest)
        if known or word.lower().startswith("c:\\windows\\system32"):
            return Program(word, name, known[1] if known else "Microsoft Corporation", digest)
        # Anyone can write a maker's name into a program, and many honest makers do not bother.
        stem = name.rpartition(".")[0]
        maker = "".join(c for n, c in enumerate(stem) if n == 0 or stem[1 : n + 1].islower())
        suffix = ("", "", " Software", " Inc.", " Labs", " Ltd")[int(digest[:2], 16) % 6]
        return Program(word, name, maker.title() + suffix if suffix else "-", digest)
