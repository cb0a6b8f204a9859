"""Work that moves over machines and accounts, for days: an intrusion, or an honest project.

The planner knows only what it has found out.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blueteam_env.world import access
from blueteam_env.world.actor import Actor
from blueteam_env.world.casting import MACHINES
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import chore_for

Theft = tuple[Technique, Foothold]


@dataclass(frozen=True)
class Move:
    """`theft` is how and where the account's credential is first got, unless it is held."""

    technique: Technique
    account: Account
    base: Foothold | None = None
    target: Machine | None = None
    theft: Theft | None = None


class Planner(Actor):
    @abstractmethod
    def end_at(
        self, place: str, machine: Machine | None, account: Account
    ) -> dict[str, Any] | None:
        """How the goal can be reached from there, if it can."""

    def arrive(self, there: Foothold) -> None:
        """Called on reaching a new place."""

    def device_for(self, move: Move) -> Machine:
        return self.device

    def travel(self, here: Foothold, hops: int, dead_ends: int = 0) -> Foothold:
        """Work from place to place, and return the last."""
        stumbles = self.dice.sample(range(hops), min(hops, dead_ends))
        for hop in range(hops):
            left = self.length - len(self.steps) - 3 - 2 * (hops - hop)
            self.look_around(here, round(left / (hops - hop + 1) + self.dice.uniform(-0.5, 0.5)))
            if hop in stumbles:
                self._stumble(here)
            here = self._move_on(here, hops - hop) or here
        return here

    def finish(self, here: Foothold, end: dict[str, Any] | None) -> bool:
        """Use up the steps that are left, and bring about what the goal wants."""
        self.look_around(here, self.length - len(self.steps) - (end["steps"] if end else 0))
        return end is not None and all(self.achieve(here, fact) for fact in end["wants"].split())

    def _move_on(self, here: Foothold, hops_left: int) -> Foothold | None:
        moves = self._moves(here)
        if hops_left == 1:
            moves = {
                m: w
                for m, w in moves.items()
                if self.end_at(str(m.technique.reaches), m.target, m.account)
            } or moves
        if not moves:
            return None
        move = self.dice.weighted(moves)
        if not here.done and not (move.theft and move.theft[1] is here):
            self.look_around(here, 1)
        if move.theft and not self.steal(move.account, *move.theft):
            return None
        for fact in self._unmet(move.technique, move.base) if move.base else ():
            self.achieve(here, fact)
        self._rest(hops_left + 1)
        return self.take(move)

    def steal(self, account: Account, theft: Technique, scene: Foothold) -> bool:
        if has_worked := self._use(theft, scene, login=account.name):
            self.held.append((account, theft.form[0]))
        return has_worked

    def _credentials(self, here: Foothold) -> Iterator[tuple[Account, str, Theft | None, float]]:
        """Those held, and those that could be got: each with its form, how, and a weight."""
        dice, worn = self.dice, [step.spot.account for step in self.steps]
        for account, form in self.held:
            # A careful actor lets no one account join up much of its work.
            is_worn = self.stealth > 0.5 and worn.count(account) > 2
            yield account, form, None, 0.002 if is_worn else 1
        used = [step.technique for step in self.steps]
        for scene in self.footholds:
            probe = scene.session.copy()
            probe.at = self.at
            for theft in techniques().values():
                if theft.steals and self._is_possible(theft, scene):
                    pool = [
                        a
                        for a in access.POOLS[theft.steals](probe)
                        if (a, theft.form[0]) not in self.held
                    ]
                    pool = dice.sample(pool, min(len(pool), 3))
                    weight = (
                        self.liking(theft)
                        * (1 if scene is here else 0.05)
                        / (1 + 5 * used.count(theft))
                    )
                    for account in pool:
                        share = 0.1 if worn.count(account) > 2 else 1
                        yield account, theft.form[0], (theft, scene), weight * share / len(pool)
        if fresh := [
            p.account
            for p in self.world.org.people
            if p.account not in worn and p.workstation.has_sysmon
        ]:
            yield dice.pick(fresh), "trust", None, 1

    def _moves(self, here: Foothold) -> dict[Move, float]:
        moves: dict[Move, float] = {}
        ways = [
            (t, base)
            for t in techniques().values()
            if t.reaches and not t.login and self.liking(t)
            for base in self._bases(t, here)
        ]
        for account, form, theft, weight in self._credentials(here):
            options = [
                (t, base, targets)
                for t, base in ways
                if form in t.form and (targets := self._targets(t, account))
            ]
            for technique, base, targets in options:
                # Coming back from the internet breaks the chain of logons, which suits stealth.
                pull = 1 if base is here else 0.15 if base else 1 + 2 * self.stealth
                share = weight * pull / len(options) / len(targets)
                moves |= {Move(technique, account, base, each, theft): share for each in targets}
        return moves

    def _bases(self, move: Technique, here: Foothold) -> list[Foothold | None]:
        if "outside" in move.where:
            return [None]
        able = [each for each in self.footholds if access.starts_from(move, each.session)]
        return [here] if here in able else [*able[-1:]]

    def _targets(self, move: Technique, account: Account) -> list[Machine | None]:
        if move.reaches not in MACHINES or "trust" in move.form:
            been = any(
                (each.place, each.account) == (move.reaches, account) for each in self.footholds
            )
            may = account.cloud_key if move.reaches == "aws" else account.kind == "staff"
            return [None] if may and not been else []
        held, targets = [each.machine for each in self.footholds], list[Machine | None]()
        for role, machines in self.world.org.roles.items():
            own = account.owner.workstation if account.owner and account.kind == "staff" else None
            machine = own if role == "workstation" and own else self.dice.pick(machines)
            if (
                machine not in held
                and not machine.is_laptop
                and access.leads_to(move, account, machine)
            ):
                targets.append(machine)
        return targets

    def take(self, move: Move) -> Foothold | None:
        if move.base:
            session = move.base.enter(self.at)
        else:
            session = Session.outside(
                self.world, self.dice, Deed(""), self.at, move.account, self.device_for(move)
            )
        given = {"login": move.account.name} | ({"target": move.target.name} if move.target else {})
        performance = self._do(move.technique, session, **given)
        if performance is None:
            return None
        there = Foothold(
            performance.session, move.base, performance.door, set(move.technique.gives)
        )
        there.note_files(performance.blanks)
        self.footholds.append(there)
        if runs := there.session.runs:
            self.achieve(there, "channel")
            if runs[0][2] is not runs[-1][2]:
                self.achieve(there, "autostart")
        elif move.base and there.place in MACHINES and self.dice.chance(0.6 * self.stealth):
            # What anyone might do on such a machine. It belongs to the step that got there.
            Performance(there.session).play(
                chore_for(self.dice, there.machine, harmless=True)["script"]
            )
            self.at = max(self.at, there.session.at + 30)
        self.arrive(there)
        return there

    def _stumble(self, here: Foothold) -> None:
        """Try a machine that the account has no right to."""
        tries = [
            (move, machine)
            for move in techniques().values()
            if access.starts_from(move, here.session)
            and "password" in move.form
            and here.account.kind != "builtin"
            for machine in self.world.org.having("dc files sql backup db")
            if machine.os == move.reaches and not here.account.may_use(machine)
        ]
        if tries:
            move, machine = self.dice.pick(tries)
            self._do(move, here.enter(self.at), login=here.account.name, target=machine.name)


def goal_end(
    ends: list[dict[str, Any]], place: str, machine: Machine | None, account: Account
) -> dict[str, Any] | None:
    """The first of a goal's ends that can be reached from there."""
    has = access.rights(account, machine)
    for end in ends:
        is_right_machine = "on" not in end or (machine and machine.role in end["on"].split())
        if end["place"] == place and is_right_machine and has >= set(end.get("needs", "").split()):
            return end
    return None
