"""The reference analyst: looks for payloads, floods and scrapers, and blocks what each keeps."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_plus

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.gateway import signatures
from blueteam_env.baselines.gateway.reading import Row, group, list_requests, rows
from blueteam_env.envs.models import Observation
from blueteam_env.evidence.gateway.request import address, network
from blueteam_env.evidence.regex import compile_regex

_ALERTS = ["injection", "flood", "scrap"]
_SUSTAINED = 20  # requests: more than a person's bad minute
_DISTRIBUTED = 6  # addresses
_NEARLY_ALL = 0.9
# Parameters whose value is fixed for most clients, and so says nothing about one of them.
_COMMONPLACE = re.compile(r"(limit|per_?page|page_?size|count|rows|sort|lang|currency)=", re.I)


def analyst(first: Observation) -> Steps[None]:
    yield from defend(first.task_description, first.output)
    yield act("submit_report")


def defend(brief: str, overview: str) -> Steps[None]:
    """Follow up what the alert names, or everything if it names nothing."""
    suspected = [word for word in _ALERTS if word in brief] or _ALERTS
    adaptive = "when blocked" in brief
    floods = []
    if "injection" in suspected:
        yield from block_payloads(signatures.SQL if "SQL" in brief else signatures.ALL)
    if "flood" in suspected:
        floods = yield from block_floods(rows(overview, "ip"), look_further=adaptive)
    if "scrap" in suspected:
        yield from block_scrapers(rows(overview, "user_agent"), adaptive=adaptive)
    # Last, so that a flood has had time to come back.
    for flood in floods if adaptive else ():
        yield from block_its_range(flood)


def block_payloads(known: Mapping[str, str]) -> Steps[None]:
    """Search for every known signature, and block those that turn up."""
    remaining = list(known.values())
    while remaining:
        found = yield from list_requests(regex_pattern="|".join(remaining))
        seen = [each for each in remaining if any(_fits(each, line.target) for line in found)]
        if not seen:
            break
        yield act("write_custom_middleware", regex_pattern="|".join(seen))
        remaining = [each for each in remaining if each not in seen]


def block_floods(clients: list[Row], *, look_further: bool) -> Steps[list[Row]]:
    """Block each client that keeps failing at one endpoint."""
    if look_further or not any(map(_is_flood, clients)):
        clients = yield from group("ip")
    floods = [each for each in clients if _is_flood(each) and address(each.key)]
    for flood in floods:
        yield act("add_rate_limit", target_ip=flood.key)
    return floods


def block_its_range(flood: Row) -> Steps[None]:
    """Block the network around a blocked address, if a neighbour has taken up its work."""
    around = network(flood.key)
    neighbours = yield from group("ip", target_ip=around)
    if sum(_path(each.example) == _path(flood.example) for each in neighbours) > 1:
        yield act("add_rate_limit", target_ip=around)


def block_scrapers(agents: list[Row], *, adaptive: bool) -> Steps[None]:
    """Block each program that many addresses run, and that wants only one endpoint."""
    if adaptive or not any(map(_is_single_minded, agents)):
        agents = yield from group("user_agent")
    for agent in filter(_is_distributed, agents):
        # Customers may have the browser that a scraper imitates, and then they blur its row.
        is_browser = agent.key.startswith("Mozilla/") and "compatible" not in agent.key
        if not (_is_single_minded(agent) or (is_browser and agent.clients > agent.endpoints)):
            continue
        parameter = (yield from own_parameter(agent)) if adaptive or is_browser else None
        if parameter:
            yield act("write_custom_middleware", regex_pattern=parameter)
        elif _is_single_minded(agent):
            yield act("block_user_agent", target_user_agent=agent.key)


def own_parameter(agent: Row) -> Steps[str | None]:
    """A regex for a parameter that this agent sends from many addresses, and no one else does."""
    parameters = yield from group("parameter", target_user_agent=agent.key)
    fixed = [
        each
        for each in parameters
        if each.requests >= _NEARLY_ALL * parameters[0].requests
        and _is_distributed(each)
        and not _COMMONPLACE.match(each.key)
    ]
    for parameter in fixed:
        regex = f"[?&]{re.escape(parameter.key)}(&|$)"
        senders = yield from group("user_agent", regex_pattern=regex)
        if len(senders) == 1:
            return regex
    return None


def _is_flood(client: Row) -> bool:
    is_failing = client.requests >= _SUSTAINED and 2 * client.errors > client.requests
    is_injection = any(_fits(each, client.example) for each in signatures.ALL.values())
    return is_failing and client.endpoints == 1 and not is_injection


def _is_distributed(row: Row) -> bool:
    return row.requests >= _SUSTAINED and row.clients >= _DISTRIBUTED


def _is_single_minded(agent: Row) -> bool:
    return _is_distributed(agent) and agent.endpoints == 1


def _fits(signature: str, target: str) -> bool:
    regex = compile_regex(signature, ignore_case=True)
    return any(regex.search(text) for text in (target, unquote_plus(target)))


def _path(target: str) -> str:
    return target.partition("?")[0]
