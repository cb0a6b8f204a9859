"""Floods: one endpoint, asked the same thing again and again."""

from functools import partial

from blueteam_env.evidence.gateway.request import network
from blueteam_env.evidence.gateway.rules import AddressBlock, parse_network
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise, Scene
from blueteam_env.scenarios.gateway.targets import Chore

# How many addresses and user agents a flood uses, at first and after each time it is blocked.
_ESCALATION = ((1, 1), (1, 10), (5, 10), (60, 25))


def flood(dice: Dice, scene: Scene) -> Attack:
    """One address guesses at a form, or exhausts a search."""
    chore = dice.pick(scene.targets.chores)
    [ip] = scene.addresses(dice, 1)
    agents = (
        scene.browsers(dice, 1) if dice.chance(0.6) else [scene.programs.user_agent("services")]
    )
    return Attack(
        [Guise([ip], agents, partial(_repeat, chore))],
        AddressBlock(parse_network(ip)),
        (chore.technique,),
    )


def roaming_flood(dice: Dice, scene: Scene) -> Attack:
    """A flood that moves about one rented /24, in the same /16 as a busy customer."""
    chore = dice.pick(scene.targets.chores)
    taken = {network(ip) for ip in scene.honest_addresses}
    site = scene.neighbour.rsplit(".", 2)[0]
    ranges = [f"{site}.{octet}.0/24" for octet in range(256)]
    rented = dice.pick([each for each in ranges if each not in taken])
    near = rented.removesuffix("/24")
    guises = [
        Guise(
            [scene.internet.address(dice, near=near) for _ in range(addresses)],
            scene.browsers(dice, agents),
            partial(_repeat, chore),
        )
        for addresses, agents in _ESCALATION
    ]
    return Attack(guises, AddressBlock(parse_network(rented)), (chore.technique, "T1583.003"))


def _repeat(chore: Chore, dice: Dice, _turn: int) -> Call:
    return Call(chore.method, chore.path, chore.query_string, int(dice.weighted(chore.statuses)))
