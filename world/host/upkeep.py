"""A server's ordinary weeks: deployments, upgrades, jobs, engineers who look, and the public."""

from contextlib import suppress

from blueteam_env.evidence.host.made import Content
from blueteam_env.world.actions import remote
from blueteam_env.world.actions.programs import launch
from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import outside_device
from blueteam_env.world.host import routes
from blueteam_env.world.host.actions import store
from blueteam_env.world.host.events import Upgrade
from blueteam_env.world.host.server import LINGER, Server
from blueteam_env.world.host.software import system
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import ROOT, WEB_USER, Account
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import RefusedError, Session
from blueteam_env.world.state import Deed
from blueteam_env.world.techniques import techniques
from blueteam_env.world.tickets import chore_for
from blueteam_env.world.wordlists import table

_RELEASES_KEPT = 3
_LONGEST_LOOK = 900


def deploy(server: Server, dice: Dice) -> None:
    """The pipeline unpacks a release on most days, and removes an old one."""
    world, account, facts = server.world, server.deployer, system()["release"]
    assert account.home
    names = [f"{part}/{name}.php" for part in facts["parts"] for name in facts["names"]]
    names = dice.sample(names, max(4, round(len(names) * server.setting.software)))
    texts = {name: _source(dice, name) for name in names}
    releases: list[str] = []
    for day in world.workdays:
        at = server.free_time(dice, world.moment(day, world.org.opens + dice.uniform(1, 8)), 60)
        if at is None or (releases and dice.chance(0.3)):
            continue
        s = as_job(world, dice, Deed("a deployment"), at, account.home, account)
        s = s if account.home is server.machine else routes.log_on(server, s, account)
        texts |= {name: _source(dice, name) for name in dice.sample(names, 3)}
        releases.append(f"{facts['folder']}/{world.date(day):%Y%m%d}-{dice.noise(4).hex()[:7]}")
        s.pause, built = 1, at - dice.uniform(100, 280)
        launch(s, f"tar -xz -C {releases[-1]}", s.shell)
        for name, text in texts.items():
            store(s, f"{releases[-1]}/{name}", Content(text), mtime=built)
            s.at -= 0.03
        Performance(s, release=releases[-1]).play(facts["script"])
        for old in releases[-_RELEASES_KEPT - 1 : -_RELEASES_KEPT]:
            Performance(s, old=old).play("run rm -r {old}\ndelete {old}/")
        server.book(at, s.at, account)


def _source(dice: Dice, path: str) -> str:
    facts, (part, name) = system()["release"], path.removesuffix(".php").rsplit("/", 1)
    methods = [
        facts["method"].format(verb=verb, table=name.lower(), limit=dice.integer(10, 500))
        for verb in dice.sample(facts["verbs"], dice.integer(2, len(facts["verbs"])))
    ]
    source: str = facts["source"]
    return source.format(part=part.rpartition("/")[2], name=name, methods="\n".join(methods))


def upgrade(server: Server, dice: Dice) -> None:
    """Early on some mornings. A package that has a program rebuilt by hand is held back."""
    world, held = server.world, set(system()["replaceable"])
    names = [
        name
        for name, package in server.packages.items()
        if held.isdisjoint(path for path, _, _ in package.files)
    ]
    for day in range(world.setting.days):
        at = world.moment(day, dice.uniform(6, 6.9))
        for name in dice.sample(names, dice.pick((0, 0, 0, 0, 0, 1, 1, 3))):
            at += dice.uniform(3, 9)
            world.provenance[Upgrade(at, server.machine, name)] = Deed("an upgrade")


def run_jobs(server: Server, dice: Dice) -> None:
    world = server.world
    for job in system()["jobs"]:
        for day in range(world.setting.days):
            for hour in job.get("hours", range(24)):
                at = world.moment(day, hour + job["minute"] / 60) + 1
                s = as_job(world, dice, Deed("a scheduled job"), at, server.machine, ROOT)
                launch(s, job["command"], s.shell)
                s.shell, expired = s.process, f"{world.date(day - 7):%Y%m%d}"
                size = str(4_800_000 + 9000 * day + dice.integer(0, 8000))
                Performance(s, expired=expired, size=size).play(job.get("script", ""))


def look_in(server: Server, dice: Dice) -> None:
    """Engineers log on from their own machines, and change nothing."""
    world, machine = server.world, server.machine
    glances = [
        way
        for each in techniques().values()
        if each.tactic == "discovery" and each.where == ("linux",)
        for way in each.ways
    ]
    zeal = {each: each.zeal**3 for each in server.engineers}
    for _ in range(round(server.setting.visits * len(world.workdays))):
        at, person = server.any_time(dice) + dice.uniform(0, 300), dice.weighted(zeal)
        origin = routes.own_origin(server, dice, person, at)
        account = WEB_USER if origin.kind == "site" else person.account
        booked = server.bookings(at, at + _LONGEST_LOOK + LINGER)
        is_busy = any({account.name, person.account.name} & {*each.accounts} for each in booked)
        if is_busy or not (server.desk_of(person, at) or dice.chance(0.35)):
            continue
        s = routes.set_out(server, dice, Deed("a look at the server"), origin, at)
        s = routes.dial_in(s, origin)
        if origin.kind == "site":
            s = remote.through_page(s, machine.name, dice.pick(system()["admin_pages"]))
        else:
            s = routes.log_on(server, s, account)
        s.pause = dice.skewed(8, 40)
        scripts = [chore_for(dice, machine, harmless=True)["script"], dice.pick(glances)]
        scripts += system()["looks"]["anyone"]
        scripts += system()["looks"]["admins"] * account.is_admin_of(machine)
        Performance(s, unit=dice.pick(system()["units"])).play(dice.pick(scripts))


def be_visited(server: Server, dice: Dice) -> None:
    """Customers; and scanners and password guessers, who get nowhere."""
    world, facts = server.world, system()["public"]
    routines = [
        each for each in table("data/life.toml")["public"] if each["story"] in facts["stories"]
    ]
    weights = {place: each["daily"] for place, each in enumerate(routines)}
    for _ in range(round(server.setting.customers * world.setting.days)):
        routine = routines[dice.weighted(weights)]
        s = _stranger(server, dice, routine["story"], dice.pick(routine["from"].split()))
        s.machine.user_agent = dice.pick(routine.get("agents", [s.machine.user_agent]))
        Performance(s).play(dice.pick(routine["ways"]))
    for _ in range(round(server.setting.customers * world.setting.days / 30)):
        s = _stranger(server, dice, "password guesses, which got nowhere", "hosting")
        for _ in range(int(dice.skewed(1, 25))):
            name = dice.pick([*facts["guessed"], dice.pick(server.accounts).name])
            s.tick(9)
            with suppress(RefusedError):
                remote.log_on(s, server.machine, Account(name, "new", 0), "ssh", 22, is_wrong=True)


def _stranger(server: Server, dice: Dice, story: str, network: str) -> Session:
    world = server.world
    country = world.org.uplink.country if dice.chance(0.6) else None
    device = outside_device(
        dice,
        world.org.outside.uplink(dice, network, country),
        dice.pick(("windows", "windows", "ios", "android")),
    )
    at = dice.uniform(world.start, world.end - 600)
    return Session.outside(world, dice, Deed(story), at, WEB_USER, device)
