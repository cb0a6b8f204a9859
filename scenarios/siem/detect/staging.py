"""Has a behaviour done: by those who may, by an intruder, and by those who stop short of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from blueteam_env.scenarios.siem.detect.approvals import Approval
from blueteam_env.scenarios.siem.detect.behaviours import Step
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.scenarios.siem.detect.terms import PARTS_OF_DAY, Act, Drafter, Terms, covers
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.actions import online, programs, remote
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.founding import outside_device
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import HOUR
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Ticket, World

_VISIBLE_INSTANCES = 3
_WAY_IN = 300  # seconds, more than logging on takes
_TRIES = 30  # to find a free time
_MOST_DRAWS = 500
_TERMS = {
    "who": "account",
    "where": "machine",
    "through": "parent program",
    "origin": "address",
    "target": "target",
    "when": "hour",
}
_Booking = tuple[float, float, bool]  # from, until, and whether the act is approved
# When each script is played, in spans from the first, with the `item` that it acts on.
Plan = list[tuple[float, str, int]]


@dataclass(frozen=True)
class Occurrence:
    """Attributes:
    event: The first that shows the behaviour, or what looks like it.
    main: That of the step which has the target.
    why: What makes it honest or not. `{ticket}` is `ticket`'s number.
    """

    deed: Deed
    act: Act
    day: int
    event: Event
    main: Event
    why: str
    ticket: Ticket | None
    is_approved: bool = False


class Stage:
    """Attributes:
    count: How many steps make a burst.
    minutes: The time within which the steps belong together.
    """

    def __init__(
        self, world: World, dice: Dice, level: Level, drafter: Drafter, approvals: list[Approval]
    ) -> None:
        self._world, self._dice, self._level = world, dice, level
        self._drafter, self._approvals, self._behaviour = drafter, approvals, drafter.behaviour
        self.count, self.minutes = dice.integer(5, 10), dice.pick((10, 15, 20))
        self.occurrences: list[Occurrence] = []
        self._span = 0 if self._behaviour.kind == "single" else 60 * self.minutes
        self._booked: defaultdict[tuple[str, ...], list[_Booking]] = defaultdict(list)

    def perform(self) -> None:
        """The first occurrence is the smallest instance, and is visible."""
        level, dice, hidden = self._level, self._dice, self._level.days
        for number in range(_VISIBLE_INSTANCES):
            self._stray(dice.integer(0, hidden - 1), self._whole(is_first=not number), None)
        for _ in range(level.instances):
            self._stray(hidden, self._whole(), None)
        for day in range(hidden + 1):
            for approval in self._approvals:
                self._use(approval, day)
            for _ in range(level.near_misses if day == hidden else level.near_misses // 3):
                self._stray(day, *self._near_miss())

    def _use(self, approval: Approval, day: int) -> None:
        dice, is_hidden = self._dice, day == self._level.days
        in_force = approval.ahead if is_hidden else approval.so_far
        in_force = list(filter(self._drafter.is_possible, in_force))
        uses = self._level.uses * dice.uniform(0.7, 1.3)
        for _ in range(round(uses if is_hidden else 2 + uses / 30) if in_force else 0):
            act, deed = self._drafter.act(dice.pick(in_force)), Deed("", self._behaviour.key)
            if events := self._do(deed, act, day, self._whole(), is_approved=True):
                why = "{ticket} approves it"
                self.occurrences.append(
                    Occurrence(deed, act, day, *events, why, approval.ticket, True)
                )

    def _stray(self, day: int, plan: Plan, excuse: str | None) -> None:
        """An act that no approval covers. It is an instance unless it has an `excuse`."""
        is_hidden = day == self._level.days
        in_force = [
            (terms, each.ticket)
            for each in self._approvals
            for terms in (each.ahead if is_hidden else each.so_far)
        ]
        # Or the visible days would not show what such a program has always done.
        studied = [
            terms["through"].values[0]
            for terms, _ in in_force
            if not is_hidden and any(clause.usual for clause in terms.values())
        ]
        # Nor may a right rule, which is for the hidden day, spare a visible instance.
        covering = [terms for terms, _ in in_force]
        covering += [terms for each in self._approvals for terms in each.ahead if not is_hidden]
        for _ in range(_TRIES if excuse else _MOST_DRAWS):
            act, why, ticket = self._draw_stray(in_force, is_hidden=is_hidden)
            if act.get("through") in studied or any(covers(terms, act) for terms in covering):
                continue
            deed = Deed("", self._behaviour.key, None if excuse else 0)
            if events := self._do(deed, act, day, plan, is_approved=False):
                self.occurrences.append(Occurrence(deed, act, day, *events, excuse or why, ticket))
                return

    def _draw_stray(
        self, in_force: Sequence[tuple[Terms, Ticket]], *, is_hidden: bool
    ) -> tuple[Act, str, Ticket | None]:
        dice, drafter = self._dice, self._drafter
        void = [(*entry, each.ticket) for each in self._approvals for entry in each.void]
        in_force = [each for each in in_force if drafter.is_possible(each[0])]
        if not in_force or not dice.chance(self._level.mimicry):
            return drafter.act({}), "no approval covers it", None
        if void and is_hidden and dice.chance(0.1 + self._level.changes / 3):
            terms, reason, ticket = dice.pick(void)
            return drafter.act(terms), f"it keeps to terms of {{ticket}}, which {reason}", ticket
        terms, ticket = dice.pick(in_force)
        act, term = drafter.stray(terms, [each for each, _ in in_force])
        return act, f"it keeps to {{ticket}} in all but its {_TERMS[term]}", ticket

    def _whole(self, *, is_first: bool = False) -> Plan:
        """The behaviour in full. The note's case is the smallest."""
        dice, behaviour = self._dice, self._behaviour
        if behaviour.is_counted:
            return self._burst(self.count + (0 if is_first else dice.pick((0, 0, 1, 2, 4))))
        if behaviour.kind == "sequence":
            return self._steps(self._pair(), dice.uniform(0.1, 0.8))
        if behaviour.kind == "unanswered" and not is_first and dice.chance(0.3):
            return self._steps(self._pair(), dice.uniform(1.4, 2.5))
        return self._steps([behaviour.step], 0)

    def _near_miss(self) -> tuple[Plan, str]:
        """Honest work that needs no approval, and why not."""
        dice, behaviour, short = self._dice, self._behaviour, self.count - 2
        misses = [([(0.0, dice.pick(behaviour.near), 0)], "it only looks like the behaviour")]
        if behaviour.is_counted:
            slow = self._steps([behaviour.step] * (self.count + 2), 1.2 / (short - 1))
            misses += [
                (self._burst(dice.integer(max(2, short - 2), short)), "its steps are too few"),
                (slow, "its steps are too far apart"),
                ([(at, misses[0][0][0][1], n) for at, _, n in self._whole()], misses[0][1]),
            ]
        if behaviour.kind == "distinct":
            again = [(at, slow[0][1], n % short) for at, _, n in self._whole()]
            misses.append((again, "it goes back to the same few things"))
        if behaviour.kind == "sequence":
            pair, soon = self._pair(), dice.uniform(0.1, 0.8)
            misses += [
                (self._steps([dice.pick(pair)], 0), "it is only one of the steps"),
                (self._steps(pair[::-1], soon), "its steps come in the other order"),
                (self._steps(pair, dice.uniform(1.4, 2.5)), "its steps are too far apart"),
            ]
        if behaviour.kind == "unanswered":
            misses += [
                (self._steps(self._pair(), dice.uniform(0.1, 0.8)), "it is undone in time")
            ] * 3
        return dice.pick(misses)

    def _pair(self) -> list[Step]:
        behaviour = self._behaviour
        return [each for each in (behaviour.before, behaviour.step, behaviour.after) if each]

    def _burst(self, size: int) -> Plan:
        return self._steps([self._behaviour.step] * size, self._dice.uniform(0.2, 0.75) / size)

    def _steps(self, steps: Sequence[Step], gap: float) -> Plan:
        return [(n * gap, self._dice.pick(step.ways), n) for n, step in enumerate(steps)]

    def _do(
        self, deed: Deed, act: Act, day: int, plan: Plan, *, is_approved: bool
    ) -> tuple[Event, Event] | None:
        """Returns the events of its first and its main step, or None if no time is free."""
        begins = self._book(act, day, plan[-1][0] * self._span, is_approved=is_approved)
        if begins is None:
            return None
        session, provenance = self._enter(deed, act, day, begins - _WAY_IN), self._world.provenance
        performance, firsts = Performance(session, target=act.get("target", "")), []
        stem, is_copy = (
            performance.fill("{word5}-{digit5}"),
            self._dice.chance(self._level.disguise),
        )
        for offset, script, item in plan:
            session.at, session.process = max(session.at, begins + offset * self._span), None
            performance.blanks["item"] = f"{stem}{item:02}"
            performance.play(script)
            firsts.append(session.process or next(reversed(provenance)))
            if is_copy:
                self._rename(performance)
        return firsts[0], firsts[-1 if self._behaviour.before else 0]

    def _book(self, act: Act, day: int, length: float, *, is_approved: bool) -> float | None:
        """A time at which no other act of its group is near enough to join with it.

        Approved acts may overlap each other, since a right rule sets them all aside. So may they
        overlap a hidden burst, or an instance would be known by the quiet around it.
        """
        world, owner = self._world, self._world.org.accounts[act["who"]].owner
        opens, closes = (world.moment(day, world.org.opens + hour) for hour in (0.5, 9))
        if owner:
            desk = world.desks[owner][day]
            opens, closes = max(opens, desk.start + _WAY_IN), min(closes, desk.end - HOUR)
        first, last = (world.moment(day, hour) for hour in PARTS_OF_DAY[act["when"]])
        opens, closes = max(opens, first + _WAY_IN), min(closes, last - length - _WAY_IN)
        target = act["target"] if self._behaviour.is_one_target else ""
        booked, margin = self._booked[act["who"], act["where"], target], 1.2 * self._span
        if is_approved and self._behaviour.is_counted and day == self._level.days:
            booked = []
        busy = [(start, end) for start, end, other in booked if not (other and is_approved)]
        for _ in range(_TRIES if opens < closes else 0):
            begins = self._dice.uniform(opens, closes)
            if not any(start < begins + length and begins < end for start, end in busy):
                booked.append((begins - margin, begins + length + margin, is_approved))
                return begins
        return None

    def _enter(self, deed: Deed, act: Act, day: int, at: float) -> Session:
        """An intruder with a stolen account gets there as its holder would."""
        world, dice, place = self._world, self._dice, self._behaviour.place
        account = world.org.accounts[act["who"]]
        at += dice.uniform(0, _WAY_IN / 2)
        if "origin" in act:
            uplink = self._drafter.uplinks[act["origin"]]
            device = account.owner.computer if account.owner else outside_device(dice, uplink)
            s = Session.outside(world, dice, deed, at, account, device)
            s.uplink, s.pause = uplink, 4
            if place == "office":
                return online.sign_in(s, account.name, "OfficeHome")
            return online.use_key(s, account.name, Performance(s).fill("{aws_agent}"))
        machine = world.org.machines[act["where"]]
        if account.owner:
            desk = world.desk_from(account.owner, at)
            assert desk
            s = Session.at_desk(world, dice, deed, desk, at)
            s.pause = 4
            moves = (remote.ssh,) if place == "linux" else (remote.winrm, remote.remote_desktop)
            s = dice.pick(moves)(s, machine.name, account.name)
        else:
            s = as_job(world, dice, deed, at, machine, account)
            s.shell = Performance(s).play(table("data/life.toml")["jobs"][place]).acting
        if program := act.get("through"):
            version = f"{2 + len(program) % 7}.{dice.integer(0, 2) + 3 * day}"
            programs.start(s, f'"{program.replace("*", version)}"')
            s.shell = s.process
        return s

    def _rename(self, performance: Performance) -> None:
        """The tool that has just run was a copy, as some products ship and intruders make."""
        process = performance.session.process
        if process and process.program.name.removesuffix(".exe") in self._behaviour.site.copied:
            path = performance.fill("C:\\ProgramData\\{brand5}\\bin\\{any_word}.exe")
            process.program = replace(process.program, path=path)
            process.command = f"{path} {process.command.partition(' ')[2]}"
