"""Twins: honest work that looks like a technique, with what shows it to be honest."""

from contextlib import suppress
from dataclasses import dataclass

from blueteam_env.world import access
from blueteam_env.world.actions import online, remote
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import outside_device
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import DAY, HOUR, Account, Machine, Person
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Deed, Software, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import IT, chore_for, file_ticket, vague_summary
from blueteam_env.world.wordlists import table

_FROM_HOME, _FROM_ANOTHER_DESK, _THROUGH_A_SERVER, _AS_A_SERVICE = 0.14, 0.06, 0.35, 0.14
_MACHINES = ("windows", "linux")


@dataclass(frozen=True)
class Spot:
    """Where something was done, and as whom."""

    place: str
    machine: Machine
    account: Account

    @property
    def host(self) -> str:
        """As logs and tickets name it."""
        return self.machine.name if self.place in _MACHINES else self.place


def run_errand(
    world: World, dice: Dice, technique: Technique, near: Spot | None = None
) -> Spot | None:
    """Have a technique's twin done: at that spot as far as it fits, or else anywhere.

    Returns where it was done, or None if the organisation has nobody and nowhere for it.
    """
    return _Errand(world, dice, technique, near).run()


def _evening(world: World, dice: Dice, at: float) -> float:
    return world.moment(int((at - world.start) // DAY), dice.uniform(19.5, 22.5))


class _Errand:
    def __init__(self, world: World, dice: Dice, technique: Technique, near: Spot | None) -> None:
        self._world, self._dice, self._technique, self._near = world, dice, technique, near
        self._twin = twin = technique.twin
        is_alike = not twin.ways or dice.chance(world.setting.likeness)
        way = dice.pick(technique.ways if is_alike else twin.ways)
        self._script = f"{twin.before}\n{way}\n{twin.after}"
        self._story = dice.pick(twin.stories)
        self._deed = Deed("", technique.key)
        self._is_odd = False  # so odd that its ticket must say so
        self._remarks: list[
            str
        ] = []  # whatever is unusual about the route, which a ticket then says

    def run(self) -> Spot | None:
        places = [each for each in self._technique.where if each != "vpn"]
        place = (
            self._near.place
            if self._near and self._near.place in places
            else self._dice.pick(places)
        )
        by = self._dice.pick(self._twin.by)
        with suppress(RefusedError):
            if by == "job":
                return self._as_job(place)
            if by == "agent":
                return self._as_agent()
            return self._from_outside(by) if place == "outside" else self._by_hand(place)
        return None

    def _perform(self, session: Session, **given: str) -> Performance:
        pool = access.POOLS.get(self._technique.steals or "")
        if pool and "login" not in given:
            given["login"] = self._dice.pick(pool(session) or [session.account]).name
        performance = Performance(session, **given)
        with suppress(RefusedError):
            performance.play(self._script)
        session.deed.story = performance.fill(self._story)
        if performance.session.runs and performance.session.runs is not session.runs:
            self._world.agents.append(performance.session)
        return performance

    def _prefer_near(self, machines: list[Machine]) -> Machine:
        on = self._twin.on or self._technique.on
        machines = [each for each in machines if not on or each.role in on]
        if not machines:
            raise RefusedError
        if self._near and self._near.machine in machines:
            return self._near.machine
        # By role first, or workstations would get nearly all the work.
        role = self._dice.pick(list(dict.fromkeys(each.role for each in machines)))
        return self._dice.pick([each for each in machines if each.role == role])

    def _as_job(self, place: str) -> Spot:
        """It runs every day, and is on the software list."""
        world, dice, org = self._world, self._dice, self._world.org
        if place == "aws":
            machine, account = org.services["ci"].home, org.services["ci"]
        else:
            machine = self._prefer_near(
                [m for m in org.machines.values() if m.os == place and not m.owner]
            )
            able = [
                a
                for a in org.services.values()
                if a.is_admin_of(machine) and access.fits(self._technique, a, machine)
            ]
            if not able:
                raise RefusedError
            account = (
                self._near.account if self._near and self._near.account in able else dice.pick(able)
            )
        assert machine
        listing, blanks = Software("", None, None, [machine.name], ""), dict[str, str]()
        offset = dice.uniform(0.02, 0.95) * DAY // 300 * 300
        for day in range(world.setting.days):
            deed = Deed("", self._technique.key, clearance=listing)
            session = as_job(world, dice, deed, world.moment(day, 0) + offset, machine, account)
            opening = Performance(session, **blanks)
            session.shell = starter = opening.play(
                table("data/life.toml")["jobs"][machine.os]
            ).acting
            if place == "aws":
                session = online.use_key(session, account.name, opening.fill("{aws_agent}"))
            blanks = self._perform(session, **opening.blanks).blanks
        listing.name, listing.path, listing.domain = (
            blanks["job"],
            starter.command.rpartition(" ")[2],
            blanks.get("storage_site") or blanks.get("site"),
        )
        listing.purpose = f"{deed.story}. Daily, as {account.name}"
        world.software[f"{listing.name} {len(world.software)}"] = listing
        return Spot(place, machine, account)

    def _as_agent(self) -> Spot:
        agents = [
            a
            for a in self._world.agents
            if a.runs and access.fits(self._technique, a.account, a.machine)
        ]
        machine = self._prefer_near([each.machine for each in agents])
        agent = self._dice.pick([each for each in agents if each.machine is machine])
        assert agent.runs
        self._deed.clearance = (
            agent.deed.clearance if isinstance(agent.deed.clearance, Software) else agent.runs[0][2]
        )
        # A program does the same thing whenever it does it, so an earlier day vouches for a later.
        blanks: dict[str, str] = {}
        runs = (
            agent.runs
            if machine.owner
            else [
                (
                    max(agent.runs[0][0], self._world.moment(d, 0)),
                    self._world.moment(d + 1, 0),
                    None,
                )
                for d in self._world.workdays
            ]
        )
        for begins, ends, _ in runs[:1] + [run for run in runs[1:] if self._dice.chance(0.3)]:
            deed = Deed("", self._technique.key, clearance=self._deed.clearance)
            session = agent.resumed(
                self._dice, deed, self._dice.uniform(begins, max(begins, ends - 900))
            )
            session.pause = 1
            blanks = self._perform(session, **blanks).blanks
        return Spot("windows", machine, agent.account)

    def _people(self) -> list[Person]:
        by = self._twin.by
        people = [
            p
            for p in self._world.org.people
            if self._world.desks[p] and (p.team in by or "anyone" in by)
        ]
        if "cloud" in self._technique.form or "aws" in self._technique.where:
            people = [each for each in people if each.account.cloud_key]
        return people

    def _pick_person(self, people: list[Person]) -> Person:
        if not people:
            raise RefusedError
        near = self._near.account.owner if self._near else None
        return near if near in people and near else self._dice.pick(people)

    def _sit(self, person: Person, host: Person | None = None) -> Session:
        """The person at their desk, at a time when `host` is at theirs too."""
        spans = [
            (desk, max(desk.start, other.start), min(desk.end, other.end) - HOUR)
            for desk in self._world.desks[person]
            for other in self._world.desks[host or person]
        ]
        spans = [each for each in spans if each[1] < each[2]]
        if not spans:
            raise RefusedError
        desk, begins, ends = self._dice.pick(spans)
        session = Session.at_desk(
            self._world, self._dice, self._deed, desk, self._dice.uniform(begins, ends)
        )
        session.device, session.pause = person.computer, self._dice.skewed(8, 60)
        self._deed.clearance = desk.logon
        return session

    def _from_outside(self, by: str) -> Spot:
        """From home on one's own computer; or, with a ticket, from a strange one and elsewhere."""
        world, dice = self._world, self._dice
        person = self._pick_person(self._people() or world.org.team("sysadmin"))
        account, device = person.account, person.computer
        if by == "supplier":
            account = dice.pick([a for a in world.org.accounts.values() if a.kind == "supplier"])
        is_ticketed = by == "supplier" or dice.chance(self._twin.ticketed)
        if is_ticketed:
            country = world.org.uplink.country if dice.chance(0.7) else None
            kind = dice.pick(("home", "home", "mobile", "business", "hosting"))
            device = outside_device(dice, world.org.outside.uplink(dice, kind, country))
        began = self._sit(person).at
        if by != "supplier" and "at_desk" not in self._script:
            began = _evening(world, dice, began)
        session = Session.outside(world, dice, self._deed, began, account, device)
        web = dice.pick(world.org.roles["web"]).name
        last = self._perform(session, login=account.name, target=web).session
        place = str(self._technique.reaches)
        if is_ticketed:
            host = last.machine.name if place in _MACHINES else place
            self._deed.clearance = file_ticket(last, person, host, began, self._deed.story)
        elif place not in _MACHINES:
            at_home = (each for each in world.sign_ins[account] if each.uplink == device.uplink)
            self._deed.clearance = next(
                (e for e in at_home if world.provenance[e] is not self._deed), account
            )
        return Spot(place, last.machine, account)

    def _by_hand(self, place: str) -> Spot:
        technique, dice = self._technique, self._dice
        if place not in _MACHINES:
            person = self._pick_person(
                [p for p in self._people() if access.fits(technique, p.account, None)]
            )
            session = self._sit(person)
            began = session.at
            if place == "aws":
                session = online.use_key(
                    session, person.account.name, Performance(session).fill("{aws_agent}")
                )
            given = (
                {"login": dice.pick(self._world.org.people).account.name}
                if technique.reaches
                else {}
            )
            last, host = self._perform(session, **given).session, place
        else:
            person, machine, account = self._cast(str(technique.reaches or place))
            session = self._sit(person, machine.owner if machine.is_laptop else None)
            session, account = self._vary_route(session, person, machine, account)
            began, host = session.at, machine.name
            if technique.reaches:
                chore = chore_for(dice, machine)
                self._script, self._story = f"{self._script}\n{chore['script']}", chore["story"]
                last = session = self._perform(session, target=host, login=account.name).session
            else:
                if machine is not session.machine:
                    session = self._hop(session, machine, account)
                self._glance(session)
                last = self._perform(session).session
        sloppiness = 0 if self._twin.is_grave or self._is_odd else self._world.setting.likeness
        if dice.chance(max(self._twin.ticketed, bool(self._remarks)) * (1 - 0.5 * sloppiness)):
            summary = ". ".join([self._deed.story, *self._remarks])
            summary = vague_summary(last) if dice.chance(0.55 * sloppiness) else summary
            self._deed.clearance = file_ticket(last, person, host, began, summary)
        return Spot(place, session.machine, session.account)

    def _cast(self, system: str) -> tuple[Person, Machine, Account]:
        """Who does it, where, and under which of their accounts."""
        known = self._world.able.setdefault((self._technique.key, system), {})
        able = known or self._find_hands(system, known)
        machine = self._prefer_near(list(able))
        hands = able[machine]
        is_own = machine.owner in hands and self._dice.chance(0.7)
        person = machine.owner if is_own and machine.owner else self._pick_person(hands)
        account = self._account_for(person, machine)
        assert account
        return person, machine, account

    def _find_hands(
        self, system: str, able: dict[Machine, list[Person]]
    ) -> dict[Machine, list[Person]]:
        people, on = self._people(), self._twin.on or self._technique.on
        technical = [each for each in people if each.team in (*IT, "developer")]
        for machine in self._world.org.machines.values():
            if machine.os == system and (not on or machine.role in on):
                owner = [machine.owner] if machine.owner in people and machine.owner else []
                if hands := [
                    each for each in technical + owner if self._account_for(each, machine)
                ]:
                    able[machine] = hands
        return able

    def _account_for(self, person: Person, machine: Machine) -> Account | None:
        if person is machine.owner:
            return None if self._technique.reaches else self._if_able(person.account, machine)
        is_engineer = machine.os == "linux"
        return self._if_able(person.account if is_engineer else person.admin, machine)

    def _if_able(self, account: Account | None, machine: Machine) -> Account | None:
        if account is None or not account.may_use(machine):
            return None
        test = access.leads_to if self._technique.reaches else access.fits
        return account if test(self._technique, account, machine) else None

    def _vary_route(
        self, s: Session, person: Person, machine: Machine, account: Account
    ) -> tuple[Session, Account]:
        """Administrators improvise: from home, from a colleague's desk, with a service's password."""
        world, dice = self._world, self._dice
        if machine is s.machine:
            return s, account
        colleague = dice.pick(world.org.people)
        if not machine.is_laptop and dice.chance(_FROM_HOME):
            evening = _evening(world, dice, s.at)
            home = Session.outside(
                world, dice, self._deed, evening, person.account, person.computer
            )
            s = remote.vpn(home, person.account.name)
            self._deed.clearance = s.tunnel
        elif (
            dice.chance(_FROM_ANOTHER_DESK)
            and colleague.workstation is not machine
            and colleague.shift_at(s.at)
        ):
            s = remote.at_desk(s, colleague.account.name)
            self._is_odd = True
            self._remarks.append(f"Done from {s.machine.name}, during a desk visit")
        stops = [
            m
            for m in world.org.having("jump bastion app build")
            if m.os == machine.os and m is not machine and account.may_use(m)
        ]
        if stops and dice.chance(_THROUGH_A_SERVER):
            s = self._hop(
                s,
                dice.pick([m for m in stops if m.role in ("jump", "bastion")] * 3 + stops),
                account,
            )
        services = [a for a in world.org.services.values() if self._if_able(a, machine)]
        wanted = self._near.account if self._near else None
        if services and (wanted in services or dice.chance(_AS_A_SERVICE)):
            account = wanted if wanted and wanted in services else dice.pick(services)
            self._remarks.append(
                dice.pick(("Needs the {} account", "Run as {}", "Use {} for this")).format(
                    account.name
                )
            )
        return s, account

    def _hop(self, s: Session, target: Machine, account: Account) -> Session:
        moves = [
            t
            for t in techniques().values()
            if access.starts_from(t, s) and access.leads_to(t, account, target)
        ]
        if not moves:
            raise RefusedError
        if self._dice.chance(0.06):
            remote.mistype(s, target.name, account.name)
        move = self._dice.pick(moves + moves[:1] * 2)
        return Performance(s, target=target.name, login=account.name).play(
            self._dice.pick(move.ways)
        )

    def _glance(self, s: Session) -> None:
        """People who have just logged on to a server often look around first."""
        looks = [
            each
            for each in techniques().values()
            if each.tactic == "discovery"
            and each.twin.ticketed < 0.5
            and s.machine.os in each.where
        ]
        if s.via and self._dice.chance(0.4 * self._world.setting.likeness):
            Performance(s).play(self._dice.pick(self._dice.pick(looks).ways))
