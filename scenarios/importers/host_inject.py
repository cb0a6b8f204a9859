"""Plants a generated breach among a real machine's users and log lines."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import chain

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.entry import WAYS_IN, Approach
from blueteam_env.scenarios.host.generate import collect
from blueteam_env.scenarios.host.intrusion import LONGEST_SECONDS, break_in
from blueteam_env.scenarios.host.logs import Logbook
from blueteam_env.scenarios.host.machine import Account
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.tiers import TIERS, Tier
from blueteam_env.scenarios.importers.host_collection import Collection
from blueteam_env.scenarios.importers.host_survey import (
    ACCEPTED,
    IN_REACH,
    accounts_of,
    platform_of,
    read_machine,
    sshd_times,
    style_of,
    victims,
)
from blueteam_env.scenarios.importers.host_survey import JOURNAL_ADVICE as JOURNAL_ADVICE
from blueteam_env.scenarios.importers.host_wording import RealMachine, Wording
from blueteam_env.scenarios.internet import Internet


def inject(
    collection: Collection, clock: Clock, tier: str, seed: int, spared: Container[str] = ()
) -> HostScenario:
    """A scenario whose tree has the files that were in the breach's reach. See `overlaid`.

    The victim is none of the `spared` accounts.
    """
    files, log = read_machine(collection, has_journal=collection.has_journal)
    dice, text = Dice(f"{tier} {seed}".encode()), log.file.text.decode()
    accounts = victims(accounts_of(files, text), spared)
    times = sshd_times(log.file, clock)
    first, last = min(times)[0], max(times)[0]
    start = dice.uniform(
        first + (last - first) / 3, max(last - LONGEST_SECONDS, (first + last) / 2)
    )
    # The breach may outlast a short log, and then the host is collected that much later.
    clock = Clock(clock.at(int(max(clock.now.timestamp(), last, start + LONGEST_SECONDS))))
    since, first_pid = max((each for each in times if each[0] <= start), default=min(times))
    platform = platform_of(log.path, files)
    logs = {kind: files[path].data for kind, path in platform["logs"].items() if path in files}
    wording = Wording(logs, near=sum(time <= start for time, _ in times) / len(times))
    machine = RealMachine(
        wording=wording,
        hostname=log.last["host"].decode(),
        clock=clock,
        platform=platform,
        accounts=accounts,
        files=files,
        style=style_of(log, clock),
        logs=Logbook(clock),
        since=since,
        app="/var/www",
        first_pid=first_pid + 1,
        pids_per_second=0.05,
        audited=TIERS[tier].wipes_history,
    )
    internet = Internet()
    for ip in re.finditer(r"\d+\.\d+\.\d+\.\d+", text):
        internet.reserve(ip[0])
    logged_in = {name for name, _ in ACCEPTED.findall(text)}
    regulars = [each for each in accounts if each.name in logged_in]
    victim, client = dice.pick(regulars or accounts), internet.stranger(dice)
    approach = Approach(machine, dice, internet, client, victim, start)
    return collect(tier, machine, break_in(approach, fitted(TIERS[tier], wording, victim)))


def fitted(tier: Tier, wording: Wording, victim: Account) -> Tier:
    """Nobody guesses a password on a host whose sshd has never taken or refused one."""
    fits = {"stolen key": bool(victim.fingerprint), "reused password": wording.has("password")}
    may_guess = wording.has("password") and wording.has("refusal")
    ways = tuple(name for name in WAYS_IN if fits.get(name, may_guess))
    return replace(tier, ways_in=ways or ("reused password",))


def overlaid(collection: Collection, scenario: HostScenario) -> Iterator[tuple[str, File]]:
    """All of the machine's files, as they are after the breach."""
    tree = scenario.tree
    planted = tuple(f"{path}/" for path in tree.paths if not IN_REACH.search(path))
    untouched = (
        (path, file)
        for path, file in collection
        if path not in tree.files and not IN_REACH.search(path)
    )
    for path, file in chain(tree.files.items(), untouched):
        # The breach may have made a directory where a link was, or a file where a directory was.
        if path not in tree.directories and not path.startswith(planted):
            yield path, file
