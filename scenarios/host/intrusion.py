"""A whole break-in over SSH: the way in, the later phases, and the cover-up."""

from collections.abc import Sequence
from dataclasses import replace

from blueteam_env.graders.host import Phase
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries, playbooks
from blueteam_env.scenarios.host.breach import LATER_PHASES, Breach, draw_phases
from blueteam_env.scenarios.host.entry import WAYS_IN, Approach
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.host.ssh import pause, session
from blueteam_env.scenarios.host.templates import data
from blueteam_env.scenarios.host.tiers import Tier
from blueteam_env.scenarios.internet import domain_name

LONGEST_SECONDS = 7 * 3600


def break_in(approach: Approach, tier: Tier, note: str | None = None) -> Breach:
    """Play an intrusion that begins with this approach. `note` is text to leave in the logs."""
    machine, dice, victim = approach.machine, approach.dice, approach.target
    ways = [WAYS_IN[name] for name in tier.ways_in]
    way = dice.pick([each for each in ways if victim.fingerprint or not each.by_key])
    login, breach = way.login(approach), _equip(approach, tier)
    breach.entered(login.time, way.summary, way.techniques)

    later = draw_phases(dice)
    if victim.uid == 0:  # there is nothing higher to climb to
        breach.has_root = True
        later = [phase for phase in dict.fromkeys([*later, *LATER_PHASES]) if phase != "privesc"]
    visits = _visits(dice, later, tier)
    for phases in visits:
        with session(machine, dice, login) as shell:
            _work(breach, shell, phases, tier)
            if phases is visits[-1]:
                _leave(breach, shell, tier, note)
        client = approach.internet.stranger(dice)
        login = replace(login, client=client, time=shell.time + pause(dice), typos=0)
    return breach


def _equip(approach: Approach, tier: Tier) -> Breach:
    machine, dice = approach.machine, approach.dice
    controller, drop_site = (
        approach.internet.address(dice) if dice.chance(0.5) else domain_name(dice) for _ in range(2)
    )
    site = domain_name(dice) if dice.chance(0.7) else controller
    url = playbooks.download_url(dice, site, playbooks.program_name(dice, machine))
    backdoor = playbooks.Download(url, binaries.implant(dice, controller))
    machine.web[url] = backdoor.content
    forges = dice.chance(tier.forged_times)
    return Breach(machine, dice, approach.target, approach.client.ip, backdoor, drop_site, forges)


def _visits(dice: Dice, phases: list[Phase], tier: Tier) -> list[list[Phase]]:
    """Sometimes the intruder leaves before taking root, and comes back from another address."""
    latest = phases.index("privesc") if "privesc" in phases else len(phases) - 1
    if not dice.chance(tier.second_visit):
        return [phases]
    split = dice.integer(0, latest)
    return [phases[:split], phases[split:]]


def _work(breach: Breach, shell: Shell, phases: Sequence[Phase], tier: Tier) -> None:
    for phase in phases:
        shell.wait(pause(breach.dice))
        breach.carry_out(phase, shell)
    if tier.wipes_history:
        shell.wait(breach.dice.uniform(150, 400))
        wipes = [each for each in data("evasion").values() if each["hides"] == "history"]
        breach.cover_tracks(shell, breach.dice.pick(wipes))


def _leave(breach: Breach, shell: Shell, tier: Tier, note: str | None) -> None:
    if breach.has_root and breach.dice.chance(tier.scrubbed_log):
        breach.cover_tracks(shell, data("evasion")["scrubbed log"])
    if note:
        shell.run(f"logger -p auth.notice -t security '{note}'")
