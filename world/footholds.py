"""A place that an intruder holds, and how it gets back there."""

from dataclasses import dataclass, field

from blueteam_env.world.organisation import HOUR, Account, Machine
from blueteam_env.world.scripts import Line
from blueteam_env.world.session import RefusedError, Session

_IDLE = 0.75 * HOUR  # after which a remote session has been closed
_SITTING = 0.4 * HOUR  # the time that is wanted for a step
_FILES = ("program", "product", "maker", "binary", "archive", "stage", "tarball")


class OutOfTimeError(Exception):
    """The logs end before the place can be reached again."""


@dataclass(eq=False)
class Foothold:
    """Attributes:
    session: The latest one there.
    base: The foothold from which it was reached, or None for the internet.
    door: The action that leads there.
    facts: What the steps taken there have brought about.
    done: Their techniques.
    blanks: The names of the files that they left.
    """

    session: Session
    base: "Foothold | None"
    door: Line | None
    facts: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)
    blanks: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._deed = self.session.deed

    @property
    def place(self) -> str:
        return self.session.place

    @property
    def machine(self) -> Machine:
        return self.session.machine

    @property
    def account(self) -> Account:
        return self.session.account

    def note_files(self, blanks: dict[str, str]) -> None:
        self.blanks |= {name: blanks[name] for name in _FILES if name in blanks}

    def enter(self, at: float) -> Session:
        """A session there, at that time or as soon after as can be.

        Logging on again belongs to the step that first got there.
        """
        last, world = self.session, self.session.world
        at = self._open_from(at)
        if at > world.end - _SITTING:
            raise OutOfTimeError
        if last.runs:
            self.session = last.resumed(last.dice, self._deed, at)
        elif at - last.at < _IDLE:
            last.at = max(at, last.at)
        else:
            assert self.door and last.device
            origin = (
                self.base.enter(at)
                if self.base
                else Session.outside(world, last.dice, self._deed, at, last.account, last.device)
            )
            origin.deed, origin.process = self._deed, None
            try:
                self.session = self.door.action(origin, *self.door.arguments) or origin
            except RefusedError:
                raise OutOfTimeError from None
        return self.session

    def _open_from(self, at: float) -> float:
        """What runs in someone's desktop session can be reached only while they are at work."""
        session, owner = self.session, self.machine.owner
        if owner and (session.runs or session.via is None):
            desk = session.world.desk_from(owner, at, _SITTING)
            if desk is None:
                raise OutOfTimeError
            return (
                max(at, desk.start + 60 * session.dice.uniform(5, 30))
                if at < desk.start + 60
                else at
            )
        return self.base._open_from(at) if self.base and not session.runs else at
