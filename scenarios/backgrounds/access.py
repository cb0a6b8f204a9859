"""Generates gateway scenarios on a user's own access log."""

import gzip
import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.request import Request, network
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.scenarios.backgrounds.access_twins import SitePrograms, Twins, parties
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.backgrounds.neighbours import Neighbours
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.files import FilePart
from blueteam_env.scenarios.gateway.assembly import HIDDEN_REQUESTS, assemble
from blueteam_env.scenarios.gateway.attacks.attack import Scene
from blueteam_env.scenarios.gateway.generator import plan_attacks
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.gateway.targets import Targets
from blueteam_env.scenarios.gateway.tiers import TIERS
from blueteam_env.scenarios.importers.access_injection import cut, scene_of
from blueteam_env.scenarios.importers.access_labels import chunks
from blueteam_env.scenarios.internet import Internet

SUFFIX = ".requests.gz"
_RUN, _MOST_RUNS = 5000, 20  # what is kept of a long log
_FEWEST_REQUESTS = 20
_MOST_OF_A_LOG = 0.8  # so that a short log's stretches differ too
_TARGETS = 10  # of each kind, to draw one from


class _Mix(NamedTuple):
    kinds: tuple[str, ...]  # of attacker
    share: float  # of the requests, about, for each attacker and each twin
    twins: int  # for each kind


_MIXES = {
    "easy": _Mix(("flood",), 0.055, 6),
    "medium": _Mix(("scraper",), 0.055, 6),
    "hard": _Mix(("injection",), 0.1, 0),
    "expert": _Mix(("flood", "scraper", "injection"), 0.035, 5),
}


class Settings(FilePart):
    """The `background` object of an access log's file. What `--ignore` named was left out."""


def kept(requests: Iterable[Request]) -> list[Request]:
    """The log in order of time; of a long one, unbroken runs from all over it."""
    dice, runs = Dice(b"access log"), list[list[Request]]()
    for number, run in enumerate(chunks(requests, _RUN)):
        if len(runs) < _MOST_RUNS:
            runs.append(run)
        elif (place := dice.integer(0, number)) < _MOST_RUNS:
            runs[place] = run
    log = sorted(request for run in runs for request in run)
    if len({request[:7] for request in log}) < _FEWEST_REQUESTS:
        raise InputError(f"a background needs at least {_FEWEST_REQUESTS} different requests")
    return log


def warnings(log: Sequence[Request], tier: str) -> list[str]:
    wanted = TIERS[tier].schedule.total + HIDDEN_REQUESTS
    if len(log) >= wanted // 2:
        return []
    return [f"the log has {len(log)} requests, so most of each scenario is added"]


def requests_file(log: Sequence[Request]) -> bytes:
    """The file beside NAME.json: a JSON array of requests, compressed."""
    return gzip.compress(json.dumps(log).encode(), compresslevel=6, mtime=0)


def real_log(background: Background) -> list[Request]:
    return background.loaded(_read, SUFFIX)


def _read(background: Background) -> list[Request]:
    background.settings(Settings)
    path = background.beside(SUFFIX)
    try:
        return kept(TypeAdapter(list[Request]).validate_json(gzip.decompress(path.read_bytes())))
    except (OSError, EOFError, zlib.error, ValidationError):
        raise InputError(f"{path} is damaged; import the log again") from None


def generate(tier: str, draw: Draw, background: Background) -> GatewayScenario:
    """A stretch of the log, with attackers and their twins added."""
    dice, rules, mix, log = draw.dice, TIERS[tier], _MIXES[tier], real_log(background)
    whole = rules.schedule.total + HIDDEN_REQUESTS
    size = min(whole, int(len(log) * _MOST_OF_A_LOG))
    start = dice.fork("stretch").integer(0, len(log) - size)
    scene = _scene(dice.fork("site"), log, log[start : start + size])
    others = parties(dice.fork("parties"), scene, mix.kinds, mix.share, mix.twins)
    addresses = [*scene.honest_addresses, *(ip for party in others for ip in party.addresses)]
    scene = replace(scene, honest_addresses=addresses)
    if _fills_its_site(scene.neighbour, addresses):  # so a flood has no range to rent there
        scene = replace(scene, neighbour=Internet().address(dice.fork("neighbour")))

    planners, _ = rules.draw_planners(dice.fork("plan"))
    attacks, lure = plan_attacks(dice, planners, scene, may_lure=rules.is_deceptive)
    hostile = len(attacks) * mix.share * dice.fork("share").uniform(0.85, 1.15)
    own = 1 - hostile - sum(party.share for party in others)
    size = min(size, round(own * whole))

    # What a right rule would block is a real attack of the same kind, and cannot count as honest.
    answer = [attack.rule for attack in attacks]
    real = _passing(answer, log[start : start + size])
    served = [each for each in real if each.status_code < 400] or real
    twins = Twins(dice.fork("twins"), scene, mix.kinds, others, served)
    shown = rules.schedule.total / whole
    counts = rules.schedule.total, HIDDEN_REQUESTS
    visible, hidden = (
        sorted([*part, *_passing(answer, twins.requests(part, count))])
        for part, count in zip(cut(real, round(len(real) * shown)), counts, strict=True)
    )
    traffic, key = assemble(
        dice.fork("traffic"),
        rules.schedule,
        attacks,
        visible=visible,
        hidden=hidden,
        hostile=(round(hostile * counts[0]), round(hostile * counts[1])),
        lure=lure,
    )
    return GatewayScenario(tier=tier, key=key, traffic=traffic, alert=rules.alert)


def _scene(dice: Dice, log: Sequence[Request], stretch: Sequence[Request]) -> Scene:
    """The site as the stretch shows it, with one target of each kind."""
    scene = scene_of(dice, stretch, _TARGETS)
    clients, found = list(dict.fromkeys(request.ip for request in log)), scene.targets
    # A scraper goes round and round the same pages that honest clients ask for.
    collection = replace(dice.pick(found.collections), numbers=range(1, dice.integer(12, 40)))
    return replace(
        scene,
        targets=Targets([dice.pick(found.chores)], [dice.pick(found.fields)], [collection]),
        internet=Neighbours(clients, may_be_private=True),
        programs=SitePrograms(dice.fork("programs"), scene.honest_browsers),
        honest_addresses=clients,
    )


def _fills_its_site(neighbour: str, addresses: Iterable[str]) -> bool:
    site = f"{neighbour.rsplit('.', 2)[0]}."
    return len({network(each) for each in addresses if each.startswith(site)}) >= 256


def _passing(rules: Iterable[Rule], requests: Sequence[Request]) -> list[Request]:
    batch = Batch(tuple(requests))
    blocked = {position for rule in rules for position in rule.screen()(batch)}
    return [each for position, each in enumerate(requests) if position not in blocked]
