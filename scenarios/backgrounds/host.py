"""Generates host scenarios on a user's own machine."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from ipaddress import ip_network

from blueteam_env.evidence.gateway.rules import holds
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import File, Tree
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host import ForensicReport, HostKey
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.backgrounds.host_stretch import DAY, LivedMachine, RealHost
from blueteam_env.scenarios.backgrounds.host_twins import Twins
from blueteam_env.scenarios.backgrounds.neighbours import Neighbours
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.files import FilePart, read_document
from blueteam_env.scenarios.host.breach import Breach
from blueteam_env.scenarios.host.entry import Approach
from blueteam_env.scenarios.host.files import export_in_pieces, load
from blueteam_env.scenarios.host.generate import collect
from blueteam_env.scenarios.host.intrusion import break_in
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.templates import data
from blueteam_env.scenarios.host.tiers import TIERS, Tier
from blueteam_env.scenarios.host.weaknesses import weaken
from blueteam_env.scenarios.importers.host_ignore import ignoring, spelt
from blueteam_env.scenarios.importers.host_inject import fitted
from blueteam_env.scenarios.lures import draw_lure

SUFFIX = ".tree"
_INSIDE = [ip_network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_PROMOTED = 0.4  # the chance that an account which has no sudo rights is given them


class Settings(FilePart):
    """The `background` object of a host's file."""

    ignore: tuple[str, ...] = ()


def tree_file(files: Iterable[tuple[str, File]], clock: Clock) -> Iterator[bytes]:
    """The file beside it, which has the format of a clean host's scenario."""
    key = HostKey("expert", ForensicReport())
    clean = HostScenario(
        tier=key.tier, key=key, hostname="", clock=clock, tree=Tree({}), asks_for_times=False
    )
    return export_in_pieces(clean, files)


def real_host(background: Background) -> RealHost:
    return background.loaded(_read, SUFFIX)


def _read(background: Background) -> RealHost:
    path = background.beside(SUFFIX)
    clean = load(read_document(path), path)
    return RealHost(clean.tree.files, clean.clock, spelt(background.settings(Settings).ignore))


def generate(tier_name: str, draw: Draw, background: Background) -> HostScenario:
    """Some days of the machine's life, with an intruder among a dozen honest visitors."""
    tier, host = TIERS[tier_name], real_host(background)
    rehearsal, machine = (host.machine(draw.dice.fork("stretch"), tier) for _ in range(2))
    _tell(rehearsal, tier, draw)
    machine.number_as(rehearsal)
    scenario = collect(tier_name, machine, *_tell(machine, tier, draw))
    return ignoring(replace(scenario, tree=_sound(scenario.tree)), host.known)


def _tell(machine: LivedMachine, tier: Tier, draw: Draw) -> tuple[Breach, Lure | None]:
    """Add the story to the machine. The same draw gives the same one."""
    dice, host = draw.dice.fork("story"), machine.host
    _furnish(machine, dice)
    internet = Neighbours([each for each in host.addresses if each not in host.known])
    for each in host.known:
        internet.reserve(each)
    twins = Twins(machine, dice.fork("twins"), internet, _backup_server(dice, host), tier)

    victim, client = dice.pick(machine.accounts), internet.stranger(dice)
    tier = fitted(tier, machine.wording, victim)
    if victim.fingerprint and victim.name not in host.with_password:
        tier = replace(tier, ways_in=("stolen key",))
    drawn = draw_lure(dice.fork("lure"), twins.travellers[0].ip) if tier.lures else None
    lure, note = drawn or (None, None)
    start = machine.login_time(dice)
    approach = Approach(machine, dice.fork("breach"), internet, client, victim, start)
    breach = break_in(approach, tier, note)
    twins.live()
    return breach, lure


def _furnish(machine: LivedMachine, dice: Dice) -> None:
    """Old sudo rights and old mistakes, which are there whether or not an intruder uses them."""
    promoted = [each for each in machine.accounts if not each.is_admin and dice.chance(_PROMOTED)]
    if promoted:
        rules = "".join(f"{each.name} ALL=(ALL:ALL) ALL\n" for each in promoted).encode()
        long_ago = int(machine.since) - dice.integer(20 * DAY, 200 * DAY)
        machine.files["/etc/sudoers.d/50-operators"] = File(rules, long_ago, long_ago, 0o440)
    machine.accounts = tuple(
        replace(each, is_admin=True) if each in promoted else each for each in machine.accounts
    )
    users = [each for each in machine.accounts if not each.is_admin]
    for route in data("escalation").values():
        if users and dice.chance(0.4):
            weaken(machine, dice, route, users[0])


def _backup_server(dice: Dice, host: RealHost) -> str:
    """An address beside the private ones in the log."""
    inside = [each for each in host.addresses if any(holds(site, each) for site in _INSIDE)]
    network = inside[0].rpartition(".")[0] if inside else f"10.{dice.integer(0, 254)}.0"
    return f"{network}.{dice.integer(4, 250)}"


def _sound(tree: Tree) -> Tree:
    """Without a link or a file in whose place a command has made a directory."""
    return Tree({path: file for path, file in tree.files.items() if path not in tree.directories})
