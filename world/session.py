"""Somebody at work on one machine, under one account. Actions take one, and move its clock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event, Logon, Process, SignIn, Tunnel
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.outside import Uplink
from blueteam_env.world.state import Deed, Desk, World

E = TypeVar("E", bound=Event)
F = TypeVar("F", bound=Callable[..., "Session | None"])

# The library, by the names that scripts use. An action that leads elsewhere returns a new session.
ACTIONS: dict[str, Callable[..., "Session | None"]] = {}


def action(function: F) -> F:
    ACTIONS[function.__name__] = function
    return function


class RefusedError(Exception):
    """An action failed, so the rest of its script does not happen."""


@dataclass(slots=True)
class CloudAccess:
    key: str
    user_agent: str
    region: str
    role: str | None = None


@dataclass(slots=True, eq=False)
class Session:
    """Attributes:
    device: The actor's own device on the internet.
    shell: The parent of whatever is run.
    process: The last thing run, to which files, keys and connections belong.
    wraps: Each command is handed to a shell of its own, as services and agents do.
    relay: The page of the public site through which each command arrives.
    pause: The usual seconds between commands.
    via: The session from which this one was opened.
    runs: When a program that stays is running: from, until, and as which process.
    """

    world: World
    dice: Dice
    deed: Deed
    at: float
    account: Account
    machine: Machine
    uplink: Uplink
    device: Machine | None = None
    logon: Logon | None = None
    shell: Process | None = None
    process: Process | None = None
    wraps: bool = False
    relay: str | None = None
    share: str | None = None
    pause: float = 20
    tunnel: Tunnel | None = None
    sign_in: SignIn | None = None
    cloud: CloudAccess | None = None
    via: "Session | None" = None
    runs: list[tuple[float, float, Process]] | None = None

    @classmethod
    def at_desk(cls, world: World, dice: Dice, deed: Deed, desk: Desk, at: float) -> Self:
        logon, shell, sign_in = desk.logon, desk.explorer, desk.sign_in
        session = cls(
            world, dice, deed, max(at, desk.start), logon.account, logon.machine, sign_in.uplink
        )
        session.logon, session.shell, session.sign_in = logon, shell, sign_in
        return session

    @classmethod
    def outside(
        cls, world: World, dice: Dice, deed: Deed, at: float, account: Account, device: Machine
    ) -> Self:
        assert device.uplink
        return cls(world, dice, deed, at, account, device, device.uplink, device)

    @classmethod
    def of_daemon(cls, world: World, dice: Dice, deed: Deed, at: float, daemon: Process) -> Self:
        machine, uplink = daemon.machine, world.org.uplink
        return cls(world, dice, deed, at, daemon.account, machine, uplink, shell=daemon, pause=1)

    @property
    def address(self) -> str:
        """Where its connections seem to come from, inside."""
        if self.tunnel:
            return str(self.tunnel.address)
        return self.machine.address(self.at) if self.machine.leases else self.uplink.ip

    @property
    def place(self) -> str:
        """What kind of place it is, as techniques name them."""
        if self.cloud:
            return "aws"
        if self.machine.role != "outside":
            return self.machine.os
        return "vpn" if self.tunnel else "office" if self.sign_in else "outside"

    @property
    def acting(self) -> Process:
        """The process to which an effect belongs."""
        process = self.process or self.shell
        assert process, "nothing runs in this session"
        return process

    def onward(self, machine: Machine, account: Account) -> "Session":
        """A new session that this one opens."""
        uplink = self.uplink if machine is self.machine else self.world.org.uplink
        return Session(
            self.world, self.dice, self.deed, self.at, account, machine, uplink, self.device,
            pause=self.pause, via=self,
        )  # fmt: skip

    def resumed(self, dice: Dice, deed: Deed, at: float) -> "Session":
        """The session of a program that stays, at that time or when it next runs."""
        assert self.runs
        begins, _, process = next((run for run in self.runs if at < run[1]), self.runs[-1])
        return replace(
            self,
            dice=dice,
            deed=deed,
            at=max(at, begins),
            shell=process,
            process=None,
            logon=process.logon,
        )

    def copy(self) -> "Session":
        return replace(self)

    def tick(self, longest: float = 0.4) -> float:
        """Let a machine's moment pass, and give the time."""
        self.at += longest * (0.1 + 0.9 * self.dice.random())
        return self.at

    def think(self) -> float:
        """Let a person's moment pass, and give the time."""
        self.at += self.pause * self.dice.skewed(0.25, 3)
        return self.at

    def record(self, event: E) -> E:
        self.world.provenance[event] = self.deed
        return event
