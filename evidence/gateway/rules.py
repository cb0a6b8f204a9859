"""The rules that a gateway can enforce. Each judges every request, whatever the others say."""

import ipaddress
import json
from collections import deque
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeAlias

from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.batch import Batch
from blueteam_env.evidence.gateway.pattern import Pattern
from blueteam_env.evidence.gateway.request import address

WINDOW_SECONDS = 60
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
# A rule in force: given one batch after another, it returns the positions that it refuses.
Screen: TypeAlias = Callable[[Batch], Set[int]]


@dataclass(frozen=True)
class AddressBlock:
    """Refuses every client in a range."""

    network: Network
    status_code: ClassVar = 403

    def __str__(self) -> str:
        return f"block address {spelled(self.network)}"

    def action(self) -> dict[str, Any]:
        return {"action_type": "add_rate_limit", "target_ip": spelled(self.network)}

    def screen(self) -> Screen:
        return partial(sent_from, self.network)


@dataclass(frozen=True)
class RateLimit:
    """Lets each client in a range make `max_requests` in any 60 s. Refused ones do not count."""

    network: Network
    max_requests: int
    status_code: ClassVar = 429

    def __str__(self) -> str:
        return f"limit {spelled(self.network)} to {self.max_requests} requests a minute per client"

    def action(self) -> dict[str, Any]:
        return AddressBlock(self.network).action() | {"max_requests": self.max_requests}

    def screen(self) -> Screen:
        return partial(self._refused, {})

    def _refused(self, admitted: dict[str, deque[float]], batch: Batch) -> set[int]:
        refused = set()
        for client in clients_in(self.network, batch):
            times = admitted.setdefault(client, deque())
            for position in batch.by_client[client]:
                now = batch.requests[position].timestamp
                while times and times[0] <= now - WINDOW_SECONDS:
                    times.popleft()
                if len(times) < self.max_requests:
                    times.append(now)
                else:
                    refused.add(position)
        return refused


@dataclass(frozen=True)
class AgentBlock:
    """Refuses requests whose whole User-Agent is this."""

    user_agent: str
    status_code: ClassVar = 403

    def __str__(self) -> str:
        return f"block user agent {json.dumps(self.user_agent)}"

    def action(self) -> dict[str, Any]:
        return {"action_type": "block_user_agent", "target_user_agent": self.user_agent}

    def screen(self) -> Screen:
        return lambda batch: set(batch.by_agent.get(self.user_agent, ()))


@dataclass(frozen=True)
class PatternBlock:
    """Refuses requests in whose `path?query`, as sent or decoded once, a regex is found."""

    source: str
    pattern: Pattern = field(init=False, compare=False, repr=False)
    status_code: ClassVar = 403

    def __post_init__(self) -> None:
        object.__setattr__(self, "pattern", Pattern(self.source))

    def __str__(self) -> str:
        shown = self.source if self.source.isprintable() else json.dumps(self.source)
        return f"block regex {shown}"

    def action(self) -> dict[str, Any]:
        return {"action_type": "write_custom_middleware", "regex_pattern": self.source}

    def screen(self) -> Screen:
        return lambda batch: batch.matching(self.pattern)


Rule: TypeAlias = AddressBlock | RateLimit | AgentBlock | PatternBlock


def rule_from(action: Mapping[str, Any]) -> Rule:
    """The rule whose `action()` this is."""
    match action:
        case {"action_type": "add_rate_limit", "target_ip": str(ip), "max_requests": int(limit)}:
            return RateLimit(parse_network(ip), limit)
        case {"action_type": "add_rate_limit", "target_ip": str(ip), **rest} if not rest:
            return AddressBlock(parse_network(ip))
        case {"action_type": "block_user_agent", "target_user_agent": str(user_agent)}:
            return AgentBlock(user_agent)
        case {"action_type": "write_custom_middleware", "regex_pattern": str(source)}:
            return PatternBlock(source)
    raise ActionError("not an add_rate_limit, block_user_agent or write_custom_middleware action")


def parse_network(text: str) -> Network:
    """An address or CIDR range. Host bits are ignored, and `::ffff:a.b.c.d` is `a.b.c.d`."""
    try:
        if "%" not in text:  # a zone names an interface, and may be any text
            return ipaddress.ip_network(address(text.strip()) or text.strip(), strict=False)
    except ValueError:
        pass
    raise ActionError(
        f"{text!r:.60} is not an address or a CIDR range, such as 192.0.2.7 or 192.0.2.0/24"
    )


def spelled(network: Network) -> str:
    return str(network.network_address if network.num_addresses == 1 else network)


def holds(network: Network, client: str) -> bool:
    parsed = address(client)
    return parsed is not None and parsed in network


def clients_in(network: Network, batch: Batch) -> list[str]:
    # Most rules name whole IPv4 octets, so the text rules out nearly everyone without parsing.
    octets = network.prefixlen // 8 if network.version == 4 else 0
    prefix = ".".join(str(network.network_address).split(".")[:octets])
    return [each for each in batch.by_client if each.startswith(prefix) and holds(network, each)]


def sent_from(network: Network, batch: Batch) -> set[int]:
    """The positions of the requests from a range."""
    return {position for each in clients_in(network, batch) for position in batch.by_client[each]}
