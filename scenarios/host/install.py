"""A server as it stood before its logs begin: system files, an application and accounts."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.logbook import Logbook, SyslogStyle
from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.cast import Cast, Person, Server
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.host.tiers import Tier
from blueteam_env.scenarios.host.weaknesses import weaken
from blueteam_env.scenarios.wordlists import words

DAY = 86400
_WORKING_DAYS = 4


def working_days(cast: Cast) -> list[datetime]:
    """The midnights of the weekdays that the logs cover, ending with the cast's day."""
    days = (cast.day - timedelta(days=back) for back in range(7, -1, -1))
    return [day for day in days if day.weekday() < 5][-_WORKING_DAYS:]


def install(
    dice: Dice, cast: Cast, server: Server, now: datetime, tier: Tier, web_user: str | None = None
) -> Machine:
    """A machine whose files will be collected at `now`. Nothing has happened on it yet.

    The application runs as `web_user`, or else as the platform's usual account.
    """
    clock, since = Clock(now), working_days(cast)[0].timestamp()
    platform = dice.pick(list(data("platforms").values()))
    if web_user:
        platform = platform | {"names": platform["names"] | {"web_user": web_user}}
    people = dice.shuffled(cast.people)
    keys = {each.username: binaries.public_key(dice) for each in people if dice.chance(0.65)}
    midnights = range(int(since) + DAY, int(now.timestamp()), DAY)
    machine = Machine(
        hostname=server.hostname,
        clock=clock,
        platform=platform,
        accounts=tuple(_account(each, 1001 + n, keys) for n, each in enumerate(people)),
        files={},
        style=_syslog_style(dice, now, tier),
        logs=Logbook(clock, midnights if tier.rotated_logs else (), platform["dated_logs"]),
        since=since,
        app=f"{dice.pick(('/srv', '/var/www', '/opt'))}/{cast.domain.partition('.')[0]}",
        first_pid=dice.integer(2_000, 900_000),
        pids_per_second=dice.uniform(0.4, 1.5),
        audited=tier.wipes_history,
    )
    _add_system(machine, dice, _facts(machine, dice, cast, server, people))
    for account in machine.accounts:
        _add_home(machine, dice, account, keys.get(account.name))
    for route in data("escalation").values():
        if dice.chance(0.4):
            weaken(machine, dice, route, next(a for a in machine.accounts if not a.is_admin))
    return machine


def _account(person: Person, uid: int, keys: Mapping[str, str]) -> Account:
    key = keys.get(person.username)
    home = f"/home/{person.username}"
    return Account(person.username, uid, home, person.is_admin, key and binaries.fingerprint(key))


def _syslog_style(dice: Dice, now: datetime, tier: Tier) -> SyslogStyle:
    offset = now.utcoffset() or timedelta()
    if tier.two_zones:
        # rsyslog keeps the zone in which it started, whatever the host is set to afterwards.
        offset = timedelta(hours=0 if offset else dice.pick((-7, -5, 2, 8)))
    zone = timezone(offset)
    return dice.pick(
        (SyslogStyle(zone), SyslogStyle(zone, now.astimezone(zone).isoformat()[-6:], 6))
    )


def _facts(
    machine: Machine, dice: Dice, cast: Cast, server: Server, people: Sequence[Person]
) -> dict[str, Any]:
    """What the templates in system.toml leave blank."""
    accounts, day = machine.accounts, int(machine.since // DAY)
    offset = machine.clock.zone_name
    customers = zip(
        dice.sample(words("data/given_names.txt"), 6),
        dice.sample(words("data/surnames.txt"), 6),
        strict=True,
    )
    return {
        **machine.platform["names"],
        "auth_log": machine.platform["logs"]["auth"],
        "hostname": server.hostname,
        "domain": cast.domain,
        "organisation": cast.organisation,
        "ip": server.ip,
        "app": machine.app,
        "zone": data("system")["zones"].get(offset, offset),
        "dns": cast.servers["dns"].ip,
        "database": cast.servers["database"].hostname,
        "servers": "\n".join(
            f"{each.ip} {each.hostname}.{cast.domain} {each.hostname}"
            for each in cast.servers.values()
        ),
        "passwd": "\n".join(
            f"{each.name}:x:{each.uid}:{each.uid}:{person.full_name}:{each.home}:/bin/bash"
            for each, person in zip(accounts, people, strict=True)
        ),
        "shadow": "\n".join(
            f"{name}:{binaries.password_hash(dice)}:{day - dice.integer(20, 300)}:0:99999:7:::"
            for name in ("root", *(each.name for each in accounts))
        ),
        "groups": "\n".join(f"{each.name}:x:{each.uid}:" for each in accounts),
        "admins": ",".join(each.name for each in accounts if each.is_admin),
        "customers": "\n".join(
            f"{dice.integer(1000, 99999)},{first} {last},{first.lower()}@example.com"
            for first, last in customers
        ),
        "host_key": binaries.public_key(dice),
        "machine_id": dice.noise(16).hex(),
        "secret": dice.noise(12).hex(),
    }


def _add_system(machine: Machine, dice: Dice, facts: Mapping[str, Any]) -> None:
    system, built = data("system"), int(machine.since) - dice.integer(320 * DAY, 700 * DAY)
    templates = system["files"] | machine.platform["files"]
    if machine.audited:
        templates |= system["audited"]
    for template, text in templates.items():
        path, content = fill(template, facts), fill(text, facts)
        # What names this site was written some time after the system was installed.
        time = built + dice.integer(0, 600 if content == text else 300 * DAY)
        mode = system["modes"].get(path, 0o755 if content.startswith("#!") else 0o644)
        machine.files[path] = File(content.encode(), time, time, mode)
    zone = f"/usr/share/zoneinfo/{facts['zone']}".encode()
    zone_set = int(machine.since) - dice.integer(DAY, 30 * DAY)
    machine.files["/etc/localtime"] = File(zone, zone_set, zone_set, 0o777, is_link=True)
    for paths in system["packages"].values():
        packaged = built - dice.integer(10 * DAY, 300 * DAY)
        for path in paths:
            mode = system["modes"].get(path, 0o755)
            machine.files[path] = File(binaries.program(dice), packaged, built, mode)


def _add_home(machine: Machine, dice: Dice, account: Account, key: str | None) -> None:
    joined = int(machine.since) - dice.integer(20 * DAY, 300 * DAY)
    contents = dict(data("system")["home"])
    if key:
        contents[".ssh/authorized_keys"] = f"{key} {account.name}\n"
    for name, text in contents.items():
        mode = 0o600 if name.startswith(".ssh") else 0o644
        file = File(text.encode(), joined, joined, mode, account.name, account.name)
        machine.files[f"{account.home}/{name}"] = file
