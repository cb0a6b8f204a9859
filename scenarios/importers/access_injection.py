"""Makes a gateway scenario of an honest log, by adding a generated attack on its own endpoints."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import Request, address
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.assembly import HIDDEN_REQUESTS, assemble
from blueteam_env.scenarios.gateway.attacks.attack import Scene
from blueteam_env.scenarios.gateway.generator import plan_attacks
from blueteam_env.scenarios.gateway.programs import Programs
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.gateway.targets import (
    OVERLOAD_TECHNIQUE,
    OVERLOADED,
    Chore,
    Collection,
    Field,
    Targets,
)
from blueteam_env.scenarios.gateway.tiers import TIERS
from blueteam_env.scenarios.importers.access_labels import chunks, repeats
from blueteam_env.scenarios.internet import Internet

_HONEST_PER_HOSTILE = 4
_BUSIEST = 3
# Without escapes: a rule names the path as sent, and must find it in the decoded request too.
_PLAIN_PATH = re.compile(r"/[\w/.~,-]{0,100}", re.ASCII)
_PLAIN_PARAMETER = re.compile(r"([\w-]{1,30})=([\w.-]{1,30})", re.ASCII)
_ASSET = re.compile(
    r"\.(css|js|png|jpe?g|gif|svg|ico|webp|woff2?|ttf|txt)$|^/(images?|static)/", re.I
)


def injected(
    requests: Iterable[Request], tier: str, dice: Dice
) -> tuple[GatewayScenario, list[str]]:
    """The scenario, set in one stretch of the log, and any warnings."""
    rules = TIERS[tier]
    total = rules.schedule.total + HIDDEN_REQUESTS
    needed = total * _HONEST_PER_HOSTILE // (_HONEST_PER_HOSTILE + 1)
    honest = _stretch(dice.fork("stretch"), requests, needed)
    visible, hidden = cut(honest, len(honest) * rules.schedule.total // total)

    planners, _ = rules.draw_planners(dice.fork("plan"))
    scene = scene_of(dice.fork("site"), honest)
    attacks, lure = plan_attacks(dice, planners, scene, may_lure=rules.is_deceptive)
    least = len(attacks) * max(len(attack.guises) for attack in attacks)
    shown, withheld = (max(least, len(each) // _HONEST_PER_HOSTILE) for each in (visible, hidden))
    traffic, key = assemble(
        dice.fork("traffic"),
        rules.schedule,
        attacks,
        visible=visible,
        hidden=hidden,
        hostile=(shown, withheld),
        lure=lure,
    )
    warnings = []
    if len(honest) < needed:
        warnings.append(f"the log has {len(honest)} requests; a task of full size takes {needed}")
    if alike := len(key.blocked_by(key.rules) - key.malicious):
        warnings.append(
            f"{alike} of the log's own requests look like the attack, so a score of 1 may be out "
            "of reach; try another --seed"
        )
    return GatewayScenario(tier=tier, key=key, traffic=traffic, alert=rules.alert), warnings


def _stretch(dice: Dice, requests: Iterable[Request], size: int) -> list[Request]:
    """One of the log's runs of `size` requests, or all of a shorter log."""
    chosen: list[Request] = []
    for number, chunk in enumerate(chunks(requests, size), 1):
        if len(chunk) >= len(chosen) and dice.chance(1 / number):
            chosen = chunk
    return chosen


def cut(requests: Sequence[Request], about: int) -> tuple[list[Request], list[Request]]:
    """The earlier and the later requests. Repeats of one request stay on the same side."""
    groups = repeats(requests)
    if len(groups) < 4:
        raise InputError("the log has too few different requests to show some and hide others")
    earlier = [request for group in groups[:2] for request in group]
    later: list[Request] = []
    for group in groups[2:-2]:
        (earlier if len(earlier) < about else later).extend(group)
    return earlier, [*later, *groups[-2], *groups[-1]]


def scene_of(dice: Dice, honest: Sequence[Request], busiest: int = _BUSIEST) -> Scene:
    """The site that the requests show, with so many targets of each kind."""
    clients = [client for client, _ in Counter(each.ip for each in honest).most_common()]
    internet = Internet()
    for client in clients:
        internet.reserve(client)
    version_4 = (each for each in clients if ":" not in each and address(each))
    agents = dict.fromkeys(request.user_agent for request in honest)
    browsers = [each for each in agents if each.startswith("Mozilla/") and "http" not in each]
    return Scene(
        targets=_targets(honest, busiest),
        internet=internet,
        programs=Programs(dice.fork("programs")),
        honest_addresses=clients,
        neighbour=next(version_4, None) or internet.address(dice),
        # In a log that records no user agents, an attacker's would be the only ones.
        honest_browsers=browsers or list(agents),
    )


def _targets(honest: Sequence[Request], busiest: int) -> Targets:
    """The busiest pages, and the parameters that they are most often given."""
    served = [
        each for each in honest if each.status_code < 400 and _PLAIN_PATH.fullmatch(each.path)
    ]
    pages = [each for each in served if not _ASSET.search(each.path)] or served
    calls = _commonest(busiest, ((each.method, each.path) for each in pages)) or [("GET", "/")]
    parameters = _commonest(
        busiest,
        (
            (each.path, match[1], match[2])
            for each in pages
            for match in map(_PLAIN_PARAMETER.fullmatch, each.query_string.split("&"))
            if match
        ),
    )
    fields = [Field(*each) for each in parameters] or [Field(calls[0][1], "id", "1")]
    counters = [each for each in fields if each.value.isdigit()] or [
        Field(calls[0][1], "page", "1")
    ]
    return Targets(
        chores=[Chore(method, path, "", OVERLOADED, OVERLOAD_TECHNIQUE) for method, path in calls],
        fields=fields,
        collections=[
            Collection(each.path, [f"{each.parameter}={{}}"], range(1, 10_000)) for each in counters
        ],
    )


def _commonest(count: int, values: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    return [value for value, _ in Counter(values).most_common(count)]
