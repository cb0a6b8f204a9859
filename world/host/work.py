"""Work by hand, in one sitting or a series of them: an intrusion, a project or an errand.

All three are planned and done by this one class. What sets an intrusion apart is only that no
ticket or VPN record allows the sittings that it begins afresh.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from blueteam_env.world.actions import remote
from blueteam_env.world.actor import Actor
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.host import actions as actions  # importing it fills the library
from blueteam_env.world.host import routes
from blueteam_env.world.host.blanks import Blanks, can_fill, draw_blanks
from blueteam_env.world.host.routes import Kind, Origin
from blueteam_env.world.host.server import Server
from blueteam_env.world.host.software import system
from blueteam_env.world.organisation import DAY, HOUR, ROOT, Account
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Ticket
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import file_ticket, vague_summary
from blueteam_env.world.wordlists import table

_GOAL_SECONDS = 720  # allowed for a goal, with the steps that it needs first
_BETWEEN_STEPS = (135, 240)  # over two minutes, so that no one time fits two steps
_HANDED_ON: dict[Kind, float] = {"desk": 0.6, "vpn": 3, "internet": 3}  # for those given a key
_AS_THE_DEPLOYER = 0.2


@cache
def server_techniques() -> Mapping[str, Technique]:
    entries = table("host/data/techniques.toml")
    return {
        key: Technique.model_validate(entry | {"key": key, "where": "linux"})
        for key, entry in entries.items()
    }


@dataclass(frozen=True)
class Door:
    """A way back in: a file of keys with the account that it opens, or a page."""

    path: str
    account: Account | None = None
    key: str | None = None


@dataclass(frozen=True)
class Act:
    technique: Technique
    deed: Deed
    start: float
    end: float
    blanks: Blanks


@dataclass
class Sitting:
    """Attributes:
    session: As it was on arriving.
    door: The one that it came through, unless it began afresh.
    ticket: The one that allows its machine, if that needs one and has one.
    """

    origin: Origin
    session: Session
    door: Door | None
    acts: list[Act] = field(default_factory=list)
    ticket: Ticket | None = None


class Work(Actor):
    def __init__(self, server: Server, dice: Dice, *, is_hostile: bool = False) -> None:
        super().__init__(server.world, dice, 0, 0, server.machine)
        self.server, self.is_hostile = server, is_hostile
        self.sittings: list[Sitting] = []
        self._pause = dice.skewed(5, 16)
        self._is_careless = is_hostile and not dice.chance(0.2 + 1.6 * self.stealth)

    @property
    def repertoire(self) -> Mapping[str, Technique]:
        return server_techniques()

    @property
    def acts(self) -> list[Act]:
        return [act for sitting in self.sittings for act in sitting.acts]

    @property
    def installation(self) -> Act | None:
        """The step that left a program running."""
        return next((each for each in self.acts if "lasting" in each.technique.gives), None)

    def deed(self, technique: Technique) -> Deed:
        return Deed(technique.name, technique.key, 0 if self.is_hostile else None)

    def liking(self, technique: Technique) -> float:
        if not can_fill(self.server, self.footholds[-1].session, technique.ways[0]):
            return 0
        if self._is_careless and technique.tactic == "persistence" and not technique.loud:
            return 0
        return float(system()["liking"].get(technique.key, 1))

    def way(self, technique: Technique) -> str:
        return self.dice.pick((self._is_careless and technique.loud) or technique.ways)

    def pursue(self, plan: list[list[str]], after: float, origin: Origin | None = None) -> None:
        """Bring about each sitting's goals. If time runs short, the last sitting takes the rest."""
        server, dice, door = self.server, self.dice, None
        while plan:
            goals, plan = plan[0], plan[1:]
            if plan and after > self.world.end - 4 * DAY:
                goals, plan = [g for each in (goals, *plan) for g in each if g != "door"], []
            at = self._time_for(len(goals), after, origin)
            if at is None:
                return
            here = self._arrive(at, origin or self._origin(at, door), door)
            for goal in goals:
                self.achieve(here, goal)
            sitting, origin = self.sittings[-1], None
            server.book(at, here.session.at, sitting.session.account, sitting.origin.person.account)
            if door is None and not self.is_hostile:
                self._file_ticket(here.session, at)
            door = self._door(sitting.acts[-1].blanks) if "door" in goals else None
            after = server.later(at, dice.skewed(5, 70), 1 / (len(plan) + 2))

    def _time_for(self, goals: int, after: float, origin: Origin | None) -> float | None:
        server, seconds = self.server, 300 + _GOAL_SECONDS * goals
        if origin and (owner := origin.machine.owner):
            return server.free_time(self.dice, after, seconds, lambda t: server.desk_of(owner, t))
        at = server.free_time(self.dice, after, seconds)
        return at if at or self.sittings else server.free_time(self.dice, 0, seconds)

    def _origin(self, at: float, door: Door | None) -> Origin:
        server, dice, stealth = self.server, self.dice, self.stealth
        if door:
            last = self.sittings[-1].origin
            if last.machine.uplink and not dice.chance(stealth):
                return replace(last, kind="internet" if door.key else "site")
            weights: dict[Kind, float] = _HANDED_ON if door.key else {"site": 1}
            return routes.strange_origin(server, dice, dice.pick(server.engineers), at, weights)
        at_work = [each for each in server.engineers if server.desk_of(each, at)]
        person = dice.pick(at_work or server.engineers)
        if self.is_hostile or dice.chance(server.setting.likeness):
            weights = {"desk": stealth, "unattended": 2 * stealth, "vpn": 0.2 + 0.3 * stealth}
            weights |= {"internet": 1.05 - stealth, "site": 0.12}
            return routes.strange_origin(server, dice, person, at, weights)
        return routes.own_origin(server, dice, person, at)

    def _arrive(self, at: float, origin: Origin, door: Door | None) -> Foothold:
        server, dice = self.server, self.dice
        way_in = techniques()["web_exploit" if origin.kind == "site" else "ssh"]
        deed = self.deed(way_in)
        s = routes.set_out(server, dice, deed, origin, at)
        s = s if self.is_hostile else routes.dial_in(s, origin)
        began, host = s.at, server.machine.name
        if origin.kind != "site":
            session = self._log_on(s, origin, door)
            began = session.at
        elif door:
            uri = door.path.removeprefix(system()["site"])
            session = Performance(remote.through_page(s, host, uri)).play("run id")
        else:
            page = dice.pick(system()["admin_pages"])
            session = Performance(s, target=host, tool_page=page).play(way_in.ways[0])
        act = Act(way_in, deed, began, session.at, {})
        self.sittings.append(Sitting(origin, session.copy(), door, [act]))
        self.device, self.at = origin.device, session.at + dice.uniform(*_BETWEEN_STEPS)
        facts = {"site" if session.relay else "terminal"}
        if session.account is ROOT:
            facts.add("root")
        elif session.logon and not session.account.is_admin_of(server.machine):
            facts.add("no_sudo")
        self.footholds.append(Foothold(session, None, None, facts))
        return self.footholds[-1]

    def _log_on(self, s: Session, origin: Origin, door: Door | None) -> Session:
        server, dice = self.server, self.dice
        if door and door.account:
            return routes.log_on(server, s, door.account, door.key)
        account = server.deployer if dice.chance(_AS_THE_DEPLOYER) else origin.person.account
        if self._is_careless and origin.kind == "internet" and account.number % 4 == 0:
            for _ in range(dice.integer(8, 20)):
                remote.mistype(s, server.machine.name, account.name)
        return routes.log_on(server, s, account)

    def _do(self, technique: Technique, session: Session, **given: str) -> Performance | None:
        began = session.at
        if technique.tactic == "exfiltration":  # it sends what the step before has packed
            blanks = self.acts[-1].blanks
        else:
            blanks = draw_blanks(self.server, session, "".join(technique.ways))
        performance = super()._do(technique, session, **blanks)
        assert performance, "none of these techniques can fail"
        act = Act(technique, session.deed, began, session.at, performance.blanks)
        self.sittings[-1].acts.append(act)
        self.at = session.at + self.dice.uniform(*_BETWEEN_STEPS)
        return performance

    def _door(self, blanks: Blanks) -> Door:
        org = self.world.org
        if name := blanks.get("newcomer"):
            account = Account(name, "new", 1, administers=frozenset({self.server.machine.role}))
            return Door(f"/home/{name}/.ssh/authorized_keys", account, blanks["key"])
        if name := blanks.get("key_user"):
            return Door(blanks["key_file"], org.accounts.get(name, ROOT), blanks["key"])
        return Door(blanks["console"])

    def _file_ticket(self, s: Session, began: float) -> None:
        """A strange machine always has one. Other work has one now and then."""
        sitting, dice, host = self.sittings[-1], self.dice, self.server.machine.name
        act, likeness = sitting.acts[-1], self.server.setting.likeness
        story = Performance(s, **act.blanks).fill(dice.pick(act.technique.twin.stories))
        if len(sitting.acts) == 1 or dice.chance(likeness):
            story = vague_summary(s)
        if not sitting.origin.is_own:
            sitting.ticket = routes.vouch(s, sitting.origin, host, began, story)
        elif dice.chance(1 - 0.6 * likeness):
            file_ticket(s, sitting.origin.person, host, began, story)

    def come_earlier(self, sitting: Sitting) -> None:
        """The holder had used the same machine days before, with a ticket that has since closed."""
        began, origin = sitting.acts[0].start, sitting.origin
        after = began - DAY * self.dice.uniform(4, 9)
        visit = Work(self.server, self.dice.fork(f"before {began}"))
        at = visit._time_for(0, after, origin)
        if at and at < began - 48 * HOUR:
            visit.pursue([[]], after, origin)


def plan_series(dice: Dice, sittings: int, breaks: int) -> list[list[str]]:
    """Look around early; then, in either order, leave a program running and take data.

    A sitting ends by leaving a way back in, unless the next begins afresh. Each does something.
    """
    plan: list[list[str]] = [[] for _ in range(sittings)]
    plan[dice.integer(0, sittings // 2)].append("surveyed")
    ends = dice.shuffled(["lasting", *["exfiltrated"] * dice.chance(0.85)])
    for goal in ends[:-1]:
        plan[dice.integer(sittings // 2, sittings - 1)].append(goal)
    plan[-1].append(ends[-1])
    for place in dice.sample(range(sittings - 1), sittings - 1 - breaks):
        plan[place].append("door")
    return [["configured"] * (not goals or dice.chance(0.12)) + goals for goals in plan]
