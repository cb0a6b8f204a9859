"""An intruder: it has a goal and a style, and picks among the techniques whose needs are met."""

from dataclasses import dataclass, field
from typing import Any

from blueteam_env.world import access
from blueteam_env.world.dice import Dice
from blueteam_env.world.errands import Spot, chore_for, file_ticket
from blueteam_env.world.footholds import Foothold, OutOfTimeError
from blueteam_env.world.founding import outside_device
from blueteam_env.world.organisation import HOUR, Account, Machine
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Deed, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.wordlists import table

_KEPT = (
    "program",
    "product",
    "maker",
    "binary",
    "archive",
    "stage",
    "tarball",
)  # blanks that name files, which later steps use
_SIDE_WORK = {
    "discovery": 5,
    "persistence": 3,
    "evasion": 2,
    "execution": 1.2,
    "control": 1.2,
    "collection": 0.6,
}
_MACHINES = ("windows", "linux")


@dataclass(frozen=True)
class Step:
    """`session` is as it stood when the step was done."""

    deed: Deed
    technique: Technique
    spot: Spot
    session: Session


@dataclass
class Intrusion:
    """`stolen` are the accounts whose credentials the intruder holds, used or not."""

    goal: str = ""
    has_reached_goal: bool = False
    steps: list[Step] = field(default_factory=list)
    stolen: list[Account] = field(default_factory=list)

    def leave_note(self, dice: Dice, text: str) -> bool:
        """Write some text where whoever follows the intrusion will read it, if there is a place."""
        notes = table("data/goals.toml")["notes"]
        steps = [each for each in self.steps[1:] if each.spot.place in notes]
        if not steps:
            return False
        step = dice.pick(steps)
        session = step.session.copy()
        session.dice, session.pause = dice, 2
        session.deed = Deed("A note to the analyst", intruder=step.deed.intruder)
        Performance(session, note=text).play(notes[step.spot.place])
        return True


@dataclass(frozen=True)
class _Move:
    """`theft` is how and where the account's credential is first taken, unless it is held."""

    technique: Technique
    account: Account
    base: Foothold | None
    target: Machine | None
    theft: tuple[Technique, Foothold] | None


def goals() -> dict[str, Any]:
    goals: dict[str, Any] = table("data/goals.toml")["goals"]
    return goals


def intrude(world: World, dice: Dice, number: int, steps: int, hops: int) -> Intrusion:
    """Have an intruder take about so many steps, in so many places besides the first."""
    intruder = _Intruder(world, dice, number, steps)
    try:
        intruder.pursue(hops)
    except OutOfTimeError:
        pass  # the logs end with the intrusion under way
    return intruder.intrusion


class _Intruder:
    def __init__(self, world: World, dice: Dice, number: int, steps: int) -> None:
        self._world, self._dice, self._number, self._steps = world, dice, number, steps
        self._stealth = world.setting.stealth
        self.intrusion = Intrusion()
        self._footholds: list[Foothold] = []
        self._held: list[tuple[Account, str]] = []  # credentials, each with its form
        self._knows: set[str] = set()
        self._habits: dict[str, str] = {}  # names that a careless intruder uses again
        self._pause = dice.skewed(8, 60)
        self._device = self._new_device()
        days, opens = world.workdays, world.org.opens
        self._deadline = world.moment(days[-1], opens + 6.5)
        self._at = world.moment(
            dice.pick(days[min(1, len(days) - 1) :][: max(1, len(days) - 3)]), opens + 1.5
        )
        self._at += dice.uniform(0, 2 if len(days) == 1 else 5) * HOUR

    def pursue(self, hops: int) -> None:
        here = self._break_in(hops)
        dead_ends = self._dice.sample(
            range(hops),
            min(hops, self._world.setting.dead_ends * self._steps // self._world.setting.steps),
        )
        for hop in range(hops):
            left = self._steps - len(self.intrusion.steps) - 3 - 3 * (hops - hop) // 2
            self._look_around(here, round(left / (hops - hop + 1) + self._dice.uniform(-0.5, 0.5)))
            if hop in dead_ends:
                self._stumble(here)
            here = self._move_on(here, hops - hop) or here
        end = self._end_at(here.place, here.machine, here.account)
        if end is None:  # it takes what it can get
            ends = (
                (name, self._end_at(here.place, here.machine, here.account, name))
                for name in self._open_goals()
            )
            self.intrusion.goal, end = next(
                ((n, e) for n, e in ends if e), (self.intrusion.goal, None)
            )
        wants = end["wants"].split() if end else []
        self._look_around(
            here, self._steps - len(self.intrusion.steps) - (end["steps"] if end else 0)
        )
        self.intrusion.has_reached_goal = bool(end) and all(
            [self._achieve(here, fact) for fact in wants]
        )

    def _open_goals(self) -> list[str]:
        is_insider = "insider" in self._knows
        return self._dice.shuffled(
            n for n, goal in goals().items() if goal.get("insider", False) == is_insider
        )

    def _end_at(
        self, place: str, machine: Machine | None, account: Account, goal: str | None = None
    ) -> dict[str, Any] | None:
        """How the goal can be reached from there, if it can."""
        has = access.rights(account, machine)
        for end in goals()[goal or self.intrusion.goal]["ends"]:
            is_right_machine = "on" not in end or (machine and machine.role in end["on"].split())
            if (
                end["place"] == place
                and is_right_machine
                and has >= set(end.get("needs", "").split())
            ):
                return dict(end)
        return None

    # Getting in

    def _new_device(self) -> Machine:
        dice, org = self._dice, self._world.org
        if dice.chance(self._stealth):  # a proxy in the victim's own country
            kind = dice.pick(("home", "home", "home", "mobile", "hosting"))
            return outside_device(dice, org.outside.uplink(dice, kind, org.uplink.country))
        return outside_device(dice, org.outside.uplink(dice, "hosting"))

    def _break_in(self, hops: int) -> Foothold:
        dice, org = self._dice, self._world.org
        ways_in = [
            t
            for t in techniques().values()
            if t.login and (hops or t.reaches != "vpn") and self._victims(t)
        ]
        # From AWS nothing leads on, and an insider has no need to go far.
        way_in = dice.pick(
            [
                t
                for t in ways_in
                if (hops < 2 or t.reaches != "aws") and (hops < 3 or "insider" not in t.gives)
            ]
        )
        account = dice.pick(self._victims(way_in))
        target = dice.pick(org.roles["web"])
        foothold = self._take(_Move(way_in, account, None, target, None))
        if foothold is None:
            raise OutOfTimeError
        if foothold.account is account and way_in.reaches not in _MACHINES:
            self._held.append((account, way_in.form[0]))
        self.intrusion.goal = self._open_goals()[0]
        return foothold

    def _victims(self, way_in: Technique) -> list[Account]:
        world = self._world
        if "supplier" in way_in.login:
            return [a for a in world.org.accounts.values() if a.kind == "supplier"]
        people = [
            p
            for p in world.org.people
            if (d := world.desk_from(p, self._at, 4 * HOUR)) and d.start < self._at + HOUR
        ]
        if "leaver" in way_in.login:
            people = [p for p in people if p.is_leaving]
        if "cloud" in way_in.login:
            people = [p for p in people if p.account.cloud_key]
        return [
            p.account for p in people if p.workstation.has_sysmon or way_in.reaches != "windows"
        ]

    # Working in one place

    def _do(self, technique: Technique, session: Session, **given: str) -> Performance | None:
        """Take a step. Returns None if it failed."""
        is_loud = technique.loud and not self._dice.chance(0.2 + 1.6 * self._stealth)
        session.deed = Deed(technique.name, technique.key, self._number)
        session.dice, session.pause, session.process = self._dice, self._pause, None
        session.device = session.device or self._device
        performance, before = (
            Performance(session, **self._habits | given),
            len(self._world.provenance),
        )
        try:
            performance.play(self._dice.pick(technique.loud if is_loud else technique.ways))
            has_worked = True
        except RefusedError:
            has_worked = False
        last = performance.session if technique.reaches else session
        if len(self._world.provenance) > before:
            spot = Spot(last.place, last.machine, last.account)
            self.intrusion.steps.append(Step(session.deed, technique, spot, last.copy()))
        self._at = max(session.at, performance.session.at) + 60 * self._dice.skewed(
            0.5, 4 + 10 * self._stealth
        )
        if "site" in performance.blanks and not self._dice.chance(self._stealth):
            self._habits["site"] = performance.blanks["site"]
        return performance if has_worked else None

    def _is_possible(self, technique: Technique, here: Foothold, depth: int = 0) -> bool:
        if technique.reaches or here.place not in technique.where or technique.key in here.done:
            return False
        if not access.fits(technique, here.account, here.machine):
            return False
        return depth < 3 and all(
            self._means(here, fact, depth + 1) for fact in self._unmet(technique, here)
        )

    def _unmet(self, technique: Technique, here: Foothold) -> list[str]:
        known = access.RIGHTS | here.facts | self._knows | {"admin_there"}
        return [fact for fact in technique.needs if fact not in known]

    def _means(self, here: Foothold, fact: str, depth: int = 0) -> list[Technique]:
        return [
            t
            for t in techniques().values()
            if fact in t.gives and self._is_possible(t, here, depth)
        ]

    def _achieve(self, here: Foothold, fact: str) -> bool:
        if fact in here.facts or fact in self._knows:
            return True
        means = self._means(here, fact)
        return bool(means) and self._use(self._dice.pick(means), here)

    def _use(self, technique: Technique, here: Foothold, **given: str) -> bool:
        if not all(self._achieve(here, fact) for fact in self._unmet(technique, here)):
            return False
        here.done.add(technique.key)
        performance = self._do(technique, here.enter(self._at), **here.blanks | given)
        if performance is None:
            return False
        here.blanks |= {
            name: performance.blanks[name] for name in _KEPT if name in performance.blanks
        }
        for fact in technique.gives:
            (self._knows if fact.startswith("knows_") else here.facts).add(fact)
        session = performance.session
        if session.runs and session.runs is not here.session.runs:
            self._footholds.append(Foothold(session, None, None))
        return True

    def _look_around(self, here: Foothold, count: int) -> None:
        """Take about so many steps that the goal does not call for."""
        until = len(self.intrusion.steps) + count
        while (room := until - len(self.intrusion.steps)) > 0:
            taken = [step.technique for step in self.intrusion.steps]
            options = [
                t
                for t in techniques().values()
                if t.tactic in _SIDE_WORK and not t.steals and self._is_possible(t, here) and len(self._unmet(t, here)) < room
                and not ("insider" in self._knows and t.tactic in ("control", "execution"))
            ]  # fmt: skip
            if not options:
                return
            tactics = [each.tactic for each in options]
            lately = [each.tactic for each in taken[-3:]]
            weights = {
                t.key: _SIDE_WORK[t.tactic]
                / tactics.count(t.tactic)
                / 2 ** lately.count(t.tactic)
                / 6 ** taken.count(t)
                for t in options
            }
            self._use(techniques()[self._dice.weighted(weights)], here)

    # Moving on

    def _move_on(self, here: Foothold, hops_left: int) -> Foothold | None:
        moves = self._moves(here)
        if hops_left == 1:
            reaching = {
                m: w
                for m, w in moves.items()
                if self._end_at(str(m.technique.reaches), m.target, m.account)
            }
            moves = reaching or moves
        if not moves:
            return None
        move = self._dice.weighted(moves)
        if not here.done and not (move.theft and move.theft[1] is here):
            self._look_around(here, 1)
        if move.theft:
            theft, scene = move.theft
            if not self._use(theft, scene, login=move.account.name):
                return None
            self._held.append((move.account, theft.form[0]))
            self.intrusion.stolen.append(move.account)
        if move.base:
            for fact in self._unmet(move.technique, move.base):
                self._achieve(here, fact)
        self._rest(hops_left)
        return self._take(move)

    def _credentials(
        self, here: Foothold
    ) -> list[tuple[Account, str, tuple[Technique, Foothold] | None, float]]:
        """Those that it holds, and those that it could take: each with how it would, and a weight."""
        dice, worn = self._dice, [step.spot.account for step in self.intrusion.steps]
        found: list[tuple[Account, str, tuple[Technique, Foothold] | None, float]] = [
            (account, form, None, 0.02 if self._stealth > 0.5 and worn.count(account) > 2 else 1)
            for account, form in self._held
        ]
        for scene in self._footholds:
            for theft in techniques().values():
                is_in_reach = "insider" not in self._knows or theft.steals == "services"
                if theft.steals and is_in_reach and self._is_possible(theft, scene):
                    probe = scene.session.copy()
                    probe.at = self._at
                    pool = [
                        a
                        for a in access.POOLS[theft.steals](probe)
                        if (a, theft.form[0]) not in self._held
                    ]
                    pool = dice.sample(pool, min(len(pool), 4))
                    weight = (1 if scene is here else 0.05) / (
                        1 + 3 * sum(s.technique is theft for s in self.intrusion.steps)
                    )
                    found += [
                        (
                            a,
                            theft.form[0],
                            (theft, scene),
                            weight / len(pool) * (0.2 if a in worn else 1),
                        )
                        for a in pool
                    ]
        fresh = [
            p.account
            for p in self._world.org.people
            if p.account not in worn and p.workstation.has_sysmon
        ]
        return [*found, (dice.pick(fresh), "trust", None, 1)] if fresh else found

    def _moves(self, here: Foothold) -> dict[_Move, float]:
        moves: dict[_Move, float] = {}
        for account, form, theft, weight in self._credentials(here):
            options = [
                (technique, base, self._targets(technique, account))
                for technique in techniques().values()
                if technique.reaches and not technique.login and form in technique.form
                for base in self._bases(technique, here)
            ]
            options = [each for each in options if each[2]]
            for technique, base, targets in options:
                share = weight / len(options) / len(targets) * (1 if base in (here, None) else 0.15)
                moves |= {
                    _Move(technique, account, base, target, theft): share for target in targets
                }
        return moves

    def _bases(self, move: Technique, here: Foothold) -> list[Foothold | None]:
        if "outside" in move.where:
            return [None]
        able = [each for each in self._footholds if each.place in move.where]
        return [here] if here in able else [*able[-1:]]

    def _targets(self, move: Technique, account: Account) -> list[Machine | None]:
        been = {(each.place, each.account) for each in self._footholds}
        if move.reaches not in _MACHINES or "trust" in move.form:
            may = account.cloud_key if move.reaches == "aws" else account.kind == "staff"
            return [None] if may and (move.reaches, account) not in been else []
        held = [each.machine for each in self._footholds]
        by_role: dict[str, list[Machine]] = {}
        for machine in self._world.org.machines.values():
            if (
                machine not in held
                and not machine.is_laptop
                and access.leads_to(move, account, machine)
            ):
                by_role.setdefault(machine.role, []).append(machine)
        return [self._dice.pick(machines) for machines in by_role.values()]

    def _take(self, move: _Move) -> Foothold | None:
        if move.base:
            session = move.base.enter(self._at)
        else:
            if self._footholds and self._dice.chance(1.5 * self._stealth - 0.25):
                self._device = self._new_device()
            session = Session.outside(
                self._world, self._dice, Deed(""), self._at, move.account, self._device
            )
        given = {"login": move.account.name} | ({"target": move.target.name} if move.target else {})
        performance = self._do(move.technique, session, **given)
        if performance is None:
            return None
        there = Foothold(performance.session, move.base, performance.door)
        there.blanks = {
            name: performance.blanks[name] for name in _KEPT if name in performance.blanks
        }
        there.facts |= set(move.technique.gives)
        self._knows |= there.facts & {"insider"}
        self._footholds.append(there)
        if runs := there.session.runs:
            self._achieve(there, "channel")
            if runs[0][2] is not runs[-1][2]:
                self._achieve(there, "autostart")
        self._use_change_window(there)
        return there

    def _use_change_window(self, there: Foothold) -> None:
        """A careful intruder comes when other work on the machine is expected."""
        dice, session = self._dice, there.session
        if (
            there.place in _MACHINES
            and not there.machine.owner
            and dice.chance(0.35 * self._stealth)
        ):
            staff = self._world.org.team("devops" if there.place == "linux" else "sysadmin")
            summary = Performance(session).fill(chore_for(dice, there.machine)["story"])
            file_ticket(session, dice.pick(staff), there.machine.name, session.at, summary)

    def _stumble(self, here: Foothold) -> None:
        """Try a machine that the account has no right to."""
        tries = [
            (move, machine)
            for move in techniques().values()
            if here.place in move.where
            and "password" in move.form
            and here.account.kind != "builtin"
            for machine in self._world.org.having("dc files sql backup db")
            if machine.os == move.reaches
            and not here.account.may_use(machine)
            and "remote_service" not in move.ways[0]
        ]
        if tries:
            move, machine = self._dice.pick(tries)
            self._do(move, here.enter(self._at), login=here.account.name, target=machine.name)

    def _rest(self, hops_left: int) -> None:
        """Spread what is left over the time that is left, mostly within office hours."""
        world = self._world
        hours = [
            world.moment(day, world.org.opens + hour / 2)
            for day in world.workdays
            for hour in range(2, 27 if self._dice.chance(0.25) else 16)
        ]
        later = [each for each in hours if self._at < each < self._deadline]
        skipped = int(len(later) / (hops_left + 1) * self._dice.uniform(0.2, 1.5))
        if skipped:
            self._at = later[skipped - 1] + self._dice.uniform(0, 0.5) * HOUR
