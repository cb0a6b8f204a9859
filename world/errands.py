"""Twins: honest work that looks like a technique, with what shows it to be honest."""

from contextlib import suppress

from blueteam_env.world import access
from blueteam_env.world.actions import online, remote
from blueteam_env.world.casting import MACHINES, Casting, Spot
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import outside_device
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import DAY, HOUR, WEB_USER, Account, Machine, Person
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Clearance, Deed, Software, World
from blueteam_env.world.techniques import Technique, techniques
from blueteam_env.world.tickets import IT, chore_for, file_ticket, origin_remark, vague_summary
from blueteam_env.world.wordlists import table

_FROM_HOME, _FROM_ANOTHER_DESK, _THROUGH_A_SERVER, _AS_A_SERVICE = 0.25, 0.06, 0.35, 0.14
_SERVICE_REMARKS = ("Needs the {} account", "Run as {}", "Use {} for this")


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
    """Each logon on the way is a deed of its own, as an intruder's is. One record clears all."""

    def __init__(self, world: World, dice: Dice, technique: Technique, near: Spot | None) -> None:
        self._world, self._dice, self._technique = world, dice, technique
        self._cast = Casting(world, dice, technique, near)
        self._twin = twin = technique.twin
        is_alike = not twin.ways or dice.chance(world.setting.likeness)
        self._way = dice.pick(technique.ways if is_alike else twin.ways)
        self._plot = dice.pick(twin.stories)  # the story, with its blanks
        self._story = "Routine work"
        self._deeds: list[Deed] = []
        self._clearance: Clearance | None = None
        self._is_odd = False  # so odd that its ticket must say so
        self._remarks: list[str] = []  # what is unusual about the route, for the ticket

    def run(self) -> Spot | None:
        try:
            return self._do(self._cast.place(), self._dice.pick(self._twin.by))
        except RefusedError:
            return None
        finally:
            for deed in self._deeds:
                deed.story, deed.clearance = self._story, self._clearance

    def _do(self, place: str, by: str) -> Spot:
        """A twin of a step comes by the same kind of route, where there is an honest one."""
        cast, stays = self._cast, not self._technique.reaches
        if by == "agent":
            return self._as_agent(place)
        if stays and place == "linux" and cast.near_account([WEB_USER]):
            return self._through_the_site()
        is_remote = stays and cast.is_near_resident() and not self._twin.before
        share = 1 - 0.4 * self._world.setting.likeness
        if is_remote and cast.agents(place) and self._dice.chance(share):
            return self._through_a_program(place)
        if place == "vpn":
            return self._through_the_vpn()
        if by == "job":
            return self._as_job(place)
        return self._from_outside(by) if place == "outside" else self._by_hand(place)

    def _deed(self, technique: str | None = None) -> Deed:
        self._deeds.append(Deed("", technique))
        return self._deeds[-1]

    def _perform(self, session: Session, **given: str) -> Performance:
        pool = access.POOLS.get(self._technique.steals or "")
        if pool and "login" not in given:
            given["login"] = self._dice.pick(pool(session) or [session.account]).name
        performance, twin = Performance(session, **given), self._twin
        parts = ((twin.before, None), (self._way, self._technique.key), (twin.after, None))
        with suppress(RefusedError):
            for script, technique in parts:
                performance.session.deed = self._deed(technique)
                performance.play(script)
        self._story = performance.fill(self._plot)
        if performance.session.runs and performance.session.runs is not session.runs:
            self._world.agents.append(performance.session)
        return performance

    def _as_job(self, place: str) -> Spot:
        """It runs every day, and is on the software list."""
        world, dice, org = self._world, self._dice, self._world.org
        if place == "aws":
            machine, account = org.services["ci"].home, org.services["ci"]
            assert machine
        else:
            servers = [m for m in org.machines.values() if m.os == place and not m.owner]
            machine = self._cast.machine(servers)
            admins = [each for each in org.services.values() if each.is_admin_of(machine)]
            able = [each for each in admins if access.fits(self._technique, each, machine)]
            account = self._cast.account(able)
        self._clearance = listing = Software("", None, None, [machine.name], "")
        offset, blanks = dice.uniform(0.02, 0.95) * DAY // 300 * 300, dict[str, str]()
        for day in range(world.setting.days):
            at = world.moment(day, 0) + offset
            session = as_job(world, dice, self._deed(), at, machine, account)
            opening = Performance(session, **blanks)
            starter = opening.play(table("data/life.toml")["jobs"][machine.os]).acting
            session.shell = starter
            if place == "aws":
                session = online.use_key(session, account.name, opening.fill("{aws_agent}"))
            blanks = self._perform(session, **opening.blanks).blanks
        listing.name, listing.path = blanks["job"], starter.command.rpartition(" ")[2]
        listing.domain = blanks.get("storage_site") or blanks.get("site")
        listing.purpose = f"{self._story}. Daily, as {account.name}"
        world.software[f"{listing.name} {len(world.software)}"] = listing
        return Spot(place, machine, account)

    def _as_agent(self, place: str) -> Spot:
        world, dice = self._world, self._dice
        agent = self._cast.agent(place)
        assert agent.runs
        machine, listing = agent.machine, agent.deed.clearance
        self._clearance = listing if isinstance(listing, Software) else agent.runs[0][2]
        spans = [(begins, ends) for begins, ends, _ in agent.runs]
        if not machine.owner:
            days = [(world.moment(d, 0), world.moment(d + 1, 0)) for d in world.workdays]
            spans = [(max(spans[0][0], begins), ends) for begins, ends in days]
        # A program does the same thing whenever it does it, so an earlier day vouches for a later.
        blanks: dict[str, str] = {}
        for begins, ends in spans[:1] + [each for each in spans[1:] if dice.chance(0.3)]:
            at = dice.uniform(begins, max(begins, ends - 900))
            session = agent.resumed(dice, self._deed(), at)
            session.pause = 1
            blanks = self._perform(session, **blanks).blanks
        return Spot(place, machine, agent.account)

    def _sit(self, person: Person, host: Person | None = None) -> Session:
        """The person at their desk, at a time when `host` is at theirs too."""
        world, dice = self._world, self._dice
        spans = [
            (desk, max(desk.start, other.start), min(desk.end, other.end) - HOUR)
            for desk in world.desks[person]
            for other in world.desks[host or person]
        ]
        spans = [each for each in spans if each[1] < each[2]]
        if not spans:
            raise RefusedError
        desk, begins, ends = dice.pick(spans)
        session = Session.at_desk(world, dice, self._deed(), desk, dice.uniform(begins, ends))
        session.device, session.pause = person.computer, dice.skewed(8, 60)
        self._clearance = desk.logon
        return session

    def _from_outside(self, by: str) -> Spot:
        """From home on one's own computer; or, with a ticket, from a strange one and elsewhere."""
        world, dice = self._world, self._dice
        person = self._cast.person(self._cast.people() or world.org.team("sysadmin"))
        account, device = person.account, person.computer
        if by == "supplier":
            account = dice.pick([a for a in world.org.accounts.values() if a.kind == "supplier"])
        is_ticketed = by == "supplier" or dice.chance(self._twin.ticketed)
        if is_ticketed:
            country = world.org.uplink.country if dice.chance(0.7) else None
            kind = dice.pick(("home", "home", "mobile", "business", "hosting"))
            device = outside_device(dice, world.org.outside.uplink(dice, kind, country))
        began = self._sit(person).at
        shift = person.shift_at(began)
        # Only a ticket explains being in two places at once.
        is_by_day = is_ticketed or "at_desk" in self._way or (shift and shift.place == "home")
        began = began if is_by_day else _evening(world, dice, began)
        session = Session.outside(world, dice, self._deed(), began, account, device)
        web = dice.pick(world.org.roles["web"]).name
        last = self._perform(session, login=account.name, target=web).session
        place = str(self._technique.reaches)
        if is_ticketed:
            host = last.machine.name if place in MACHINES else place
            summary = self._story + origin_remark(dice, place, account, device)
            self._clearance = file_ticket(last, person, host, began, summary)
        elif place not in MACHINES:
            at_home = (each for each in world.sign_ins[account] if each.uplink == device.uplink)
            others = (each for each in at_home if world.provenance[each] not in self._deeds)
            self._clearance = next(others, account)
        return Spot(place, last.machine, account)

    def _through_the_site(self) -> Spot:
        """An engineer uses the site's own admin pages, and so its account."""
        world, dice = self._world, self._dice
        person = self._cast.person(world.org.team("devops", "developer"))
        server, began = self._cast.machine(world.org.roles["web"]), self._sit(person).at
        home = Session.outside(world, dice, self._deed(), began, person.account, person.computer)
        session = remote.through_page(home, server.name, Performance(home).fill("{tool_page}"))
        last = self._perform(session).session
        origin = origin_remark(dice, "linux", person.account, person.computer)
        summary = f"{self._story}. Through the admin pages{origin}"
        self._clearance = file_ticket(last, person, server.name, began, summary)
        return Spot("linux", server, WEB_USER)

    def _through_a_program(self, place: str) -> Spot:
        """Someone in IT drives an installed program from afar."""
        agent = self._cast.agent(place)
        assert agent.runs
        person = self._cast.person(self._world.org.team(*IT))
        session = agent.resumed(self._dice, self._deed(), self._sit(person).at)
        began = session.at
        last = self._perform(session).session
        summary = f"{self._story}. Done from afar, through {agent.runs[0][2].program.name}"
        self._clearance = file_ticket(last, person, agent.machine.name, began, summary)
        return Spot(place, agent.machine, agent.account, is_resident=True)

    def _through_the_vpn(self) -> Spot:
        """In the evening, on one's own computer."""
        able = [p for p in self._cast.people() if access.fits(self._technique, p.account, None)]
        person = self._cast.person(able)
        session = self._from_home(person, self._sit(person).at)
        began = session.at
        self._file(self._perform(session).session, person, "vpn", began)
        return Spot("vpn", session.machine, person.account)

    def _at_home(self, person: Person, day: float) -> Session:
        world, dice, deed = self._world, self._dice, self._deed()
        at = _evening(world, dice, day)
        return Session.outside(world, dice, deed, at, person.account, person.computer)

    def _from_home(self, person: Person, day: float) -> Session:
        session = remote.vpn(self._at_home(person, day), person.account.name)
        self._clearance = session.tunnel
        return session

    def _by_hand(self, place: str) -> Spot:
        technique, dice = self._technique, self._dice
        given: dict[str, str] = {}
        if place not in MACHINES:
            able = [p for p in self._cast.people() if access.fits(technique, p.account, None)]
            person, host = self._cast.person(able), place
            session = self._sit(person)
            if dice.chance(_FROM_HOME):
                session = self._at_home(person, session.at)
                if place == "office":
                    session = online.sign_in(session, person.account.name, "OfficeHome")
            began = session.at
            if place == "aws":
                agent = Performance(session).fill("{aws_agent}")
                session = online.use_key(session, person.account.name, agent)
            if technique.reaches:
                given["login"] = dice.pick(self._world.org.people).account.name
            last = self._perform(session, **given).session
        else:
            person, machine, account = self._cast.by_hand(str(technique.reaches or place))
            session = self._sit(person, machine.owner if machine.is_laptop else None)
            session, account = self._vary_route(session, person, machine, account)
            began, host = session.at, machine.name
            if technique.reaches:
                chore = chore_for(dice, machine)
                self._way, self._plot = f"{self._way}\n{chore['script']}", chore["story"]
                last = session = self._perform(session, target=host, login=account.name).session
            else:
                if machine is not session.machine:
                    session = self._hop(session, machine, account)
                self._glance(session)
                last = self._perform(session).session
        self._file(last, person, host, began)
        return Spot(place, session.machine, session.account)

    def _file(self, s: Session, person: Person, host: str, began: float) -> None:
        """The more alike twins are, the fewer and vaguer their tickets."""
        dice = self._dice
        sloppiness = 0 if self._twin.is_grave or self._is_odd else self._world.setting.likeness
        if dice.chance(max(self._twin.ticketed, bool(self._remarks)) * (1 - 0.5 * sloppiness)):
            summary = ". ".join([self._story, *self._remarks])
            summary = vague_summary(s) if dice.chance(0.55 * sloppiness) else summary
            self._clearance = file_ticket(s, person, host, began, summary)

    def _vary_route(
        self, s: Session, person: Person, machine: Machine, account: Account
    ) -> tuple[Session, Account]:
        """Administrators improvise: from home, from another desk, with a service's password."""
        world, dice = self._world, self._dice
        if machine is s.machine:
            return s, account
        colleague = dice.pick(world.org.people)
        can_visit = colleague.workstation is not machine and colleague.shift_at(s.at)
        if not machine.is_laptop and dice.chance(_FROM_HOME * (1 + bool(self._technique.reaches))):
            s = self._from_home(person, s.at)
        elif can_visit and dice.chance(_FROM_ANOTHER_DESK):
            s = remote.at_desk(s, colleague.account.name)
            self._is_odd = True
            self._remarks.append(f"Done from {s.machine.name}, during a desk visit")
        stops = [
            m
            for m in world.org.having("jump bastion app build")
            if m.os == machine.os and m is not machine and account.may_use(m)
        ]
        if stops and dice.chance(_THROUGH_A_SERVER * world.setting.likeness):
            meant = [each for each in stops if each.role in ("jump", "bastion")]
            s = self._hop(s, dice.pick(meant * 3 + stops), account)
        services = [each for each in world.org.services.values() if self._cast.can(each, machine)]
        if services and (self._cast.near_account(services) or dice.chance(_AS_A_SERVICE)):
            account = self._cast.account(services)
            self._remarks.append(dice.pick(_SERVICE_REMARKS).format(account.name))
        return s, account

    def _hop(self, s: Session, target: Machine, account: Account) -> Session:
        moves = [
            t
            for t in techniques().values()
            if access.starts_from(t, s) and access.leads_to(t, account, target)
        ]
        if not moves:
            raise RefusedError
        move = self._dice.pick(moves + moves[:1] * 2)
        s.deed = self._deed()
        if self._dice.chance(0.06):
            remote.mistype(s, target.name, account.name)
        way = self._dice.pick(move.ways)
        return Performance(s, target=target.name, login=account.name).play(way)

    def _glance(self, s: Session) -> None:
        """People who have just logged on to a server often look around first."""
        looks = [
            t
            for t in techniques().values()
            if t.tactic == "discovery" and t.twin.ticketed < 0.5 and s.machine.os in t.where
        ]
        if s.via and self._dice.chance(0.4 * self._world.setting.likeness):
            s.deed = self._deed()
            Performance(s).play(self._dice.pick(self._dice.pick(looks).ways))
