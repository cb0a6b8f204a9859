"""Fresh addresses that look like those in a user's evidence."""

from collections.abc import Iterable

from blueteam_env.evidence.gateway.request import address
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import Internet

_NETWORKS = 200


def internet_around(dice: Dice, seen: Iterable[str], *, may_be_private: bool = False) -> Internet:
    """Hands out addresses from the same /16s as the IPv4 ones that were seen, and never those.

    With none to go by, they come from all public space.
    """
    seen = list(seen)
    sites = [
        each.rsplit(".", 2)[0]
        for each in seen
        if (parsed := address(each))
        and ":" not in each
        and not (parsed.is_loopback or parsed.is_multicast or each.startswith(("0.", "255.")))
        and (parsed.is_global or may_be_private)
    ]
    count = _NETWORKS if sites else 0
    internet = Internet([f"{dice.pick(sites)}.{dice.integer(0, 255)}" for _ in range(count)])
    for each in seen:
        internet.reserve(each)
    return internet
