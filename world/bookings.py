"""Keeps work apart, so that the wire can tell whose each onward connection is.

While somebody from outside has a shell on a machine, nobody else opens one from it or sends data
out of it, and the reverse. Work that would clash is put off, and so leaves no trace.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from blueteam_env.world.events import Authentication, Connection, Event, Request
from blueteam_env.world.organisation import Machine
from blueteam_env.world.permits import opens_shell, sends_out
from blueteam_env.world.session import Session
from blueteam_env.world.state import World
from blueteam_env.world.visits import ORDER_SECONDS, events_since

T = TypeVar("T")
_LINGERS = 900  # the most seconds for which a session stays open after its last command


class _Span(NamedTuple):
    start: float
    end: float
    is_shell: bool  # or else the machine itself acts
    is_outside: bool

    def clashes(self, other: "_Span") -> bool:
        overlaps = self.start <= other.end and other.start <= self.end
        return (
            overlaps and self.is_shell != other.is_shell and (self.is_outside or other.is_outside)
        )


class Bookings:
    def __init__(self, world: World) -> None:
        """What has happened so far is routine, of which only the noteworthy is in anyone's way."""
        self._world = world
        self._spans: defaultdict[Machine, list[_Span]] = defaultdict(list)
        noteworthy: list[Event] = [
            event
            for event, deed in world.provenance.items()
            if isinstance(event, Connection) and (opens_shell(event, deed) or sends_out(event))
        ]
        for machine, span in _acts(noteworthy, is_outside=False):
            self._spans[machine].append(span)
        for machine, span in _shells(world.visits, is_outside=False):
            if not machine.owner:
                self._spans[machine].append(span)

    def book(self, work: Callable[[], T | None], *, is_outside: bool) -> T | None:
        """Have some work done, unless it clashes or gives None: then it never happened."""
        world = self._world
        lists: list[list[Any]] = [world.visits, world.agents, world.tickets]
        events, listed, lengths = len(world.provenance), len(world.software), [*map(len, lists)]
        result = work()
        done = events_since(world, events)
        wanted = [
            *_acts(done, is_outside=is_outside),
            *_orders(world, done),
            *_shells(world.visits[lengths[0] :], is_outside=is_outside),
        ]
        if result and not any(s.clashes(t) for machine, s in wanted for t in self._spans[machine]):
            for machine, span in wanted:
                self._spans[machine].append(span)
            return result
        for kept, length in zip(lists, lengths, strict=True):
            del kept[length:]
        while len(world.provenance) > events:
            world.provenance.popitem()
        while len(world.software) > listed:
            world.software.popitem()
        return None


def _acts(events: list[Event], *, is_outside: bool) -> Iterator[tuple[Machine, _Span]]:
    for event in events:
        if isinstance(event, Connection | Authentication):
            machine = event.client if isinstance(event, Authentication) else event.machine
            yield machine, _Span(event.at, event.at, False, is_outside)


def _orders(world: World, events: list[Event]) -> Iterator[tuple[Machine, _Span]]:
    """A machine that has just had an order from outside is as good as held by a shell."""
    for event in events:
        is_posted = isinstance(event, Request) and event.method == "POST"
        if is_posted or world.provenance[event].technique == "web_channel":
            yield event.machine, _Span(event.at, event.at + ORDER_SECONDS, True, True)


def _shells(sessions: list[Session], *, is_outside: bool) -> Iterator[tuple[Machine, _Span]]:
    ends = {session: session.at for session in sessions}
    for session in reversed(sessions):
        ends[session] += _LINGERS if session.shell else 15
        if session.via in ends:
            ends[session.via] = max(ends[session.via], ends[session])
    for session, end in ends.items():
        if session.logon and session.logon.connection and session.shell:
            yield session.machine, _Span(session.logon.at - 1, end, True, is_outside)
