"""Floods: one endpoint, asked the same thing again and again."""

import string
from collections.abc import Callable
from functools import partial

from blueteam_env.evidence.gateway.request import network
from blueteam_env.evidence.gateway.rules import AddressBlock, parse_network
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise, Scene, browsers
from blueteam_env.scenarios.gateway.targets import Field, Form, Targets

SEARCH_FLOOD_TECHNIQUE = "T1499.003"
# How many addresses and user agents a flood uses, at first and after each time it is blocked.
_ESCALATION = ((1, 1), (1, 10), (5, 10), (60, 25))


def flood(dice: Dice, scene: Scene, *, search_chance: float = 0.2) -> Attack:
    """One address abuses the form, or exhausts the search."""
    call, technique = _abuse(dice, scene.targets, search_chance)
    [ip] = scene.addresses(dice, 1)
    agents = browsers(dice, 1) if dice.chance(0.6) else [scene.programs.user_agent("services")]
    return Attack([Guise([ip], agents, call)], AddressBlock(parse_network(ip)), (technique,))


def roaming_flood(dice: Dice, scene: Scene) -> Attack:
    """A flood that moves about one rented /24, in the same /16 as a busy customer."""
    call, technique = _abuse(dice, scene.targets, search_chance=0.2)
    taken = {network(ip) for ip in scene.honest_addresses}
    site = scene.neighbour.rsplit(".", 2)[0]
    ranges = [f"{site}.{octet}.0/24" for octet in range(256)]
    rented = dice.pick([each for each in ranges if each not in taken])
    near = rented.removesuffix("/24")
    guises = [
        Guise(
            [scene.internet.address(dice, near=near) for _ in range(addresses)],
            browsers(dice, agents),
            call,
        )
        for addresses, agents in _ESCALATION
    ]
    return Attack(guises, AddressBlock(parse_network(rented)), (technique, "T1583.003"))


def submit(form: Form, dice: Dice, _turn: int) -> Call:
    return Call(form.method, form.path, "", int(dice.weighted(form.statuses)))


def search_for_noise(search: Field, dice: Dice, _turn: int) -> Call:
    """Random words miss every cache, and the search service gives way."""
    word = dice.text(string.ascii_lowercase, dice.integer(4, 9))
    status_code = dice.weighted({503: 6, 504: 2, 200: 2})
    return Call("GET", search.path, f"{search.parameter}={word}", status_code)


def _abuse(
    dice: Dice, targets: Targets, search_chance: float
) -> tuple[Callable[[Dice, int], Call], str]:
    if dice.chance(search_chance):
        return partial(search_for_noise, targets.search), SEARCH_FLOOD_TECHNIQUE
    return partial(submit, targets.form), targets.form.technique
