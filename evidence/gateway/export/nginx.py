"""Rules as nginx configuration. Their text goes into it only as hex escapes and comments."""

from collections.abc import Mapping
from importlib.resources import files

from blueteam_env.evidence.gateway.export import pcre
from blueteam_env.evidence.gateway.export.characters import InexpressibleError
from blueteam_env.evidence.gateway.rules import (
    AddressBlock,
    AgentBlock,
    PatternBlock,
    RateLimit,
    Rule,
)

_LONGEST_PARAMETER = 4000  # nginx reads its configuration through a buffer of 4,096 bytes


def translate(rule_id: str, rule: Rule) -> str:
    """One rule's part of the file. It sets `$blueteam_<id>` to 1 for a request that gets a 403."""
    variable = f"$blueteam_{rule_id}"
    match rule:
        case AddressBlock(network):
            directives = f"geo {variable} {{\n    {network} 1;\n}}\n"
        case AgentBlock(user_agent):
            # nginx tries no regex on an empty value, and a missing header is one.
            regex = rf"\A={pcre.literal(user_agent)}\z"
            directives = _map('"=$http_user_agent"', variable, regex, then="1", otherwise="0")
        case PatternBlock(source):
            directives = _search(variable, source)
        case RateLimit():
            directives = _limit(rule_id, rule)
    comment = str(rule).encode("ascii", "backslashreplace").decode()
    return f"\n# {rule_id}: {comment[:1000]}\n{directives}"


def assemble(parts: Mapping[str, str]) -> str:
    """The whole file, from each rule's part by its id."""
    preamble = (files(__package__) / "data" / "preamble.conf").read_text(encoding="utf-8")
    limits = [rule_id for rule_id, part in parts.items() if "\nlimit_req " in part]
    blocks = "".join(f"$blueteam_{rule_id}" for rule_id in parts if rule_id not in limits)
    status = "\nlimit_req_status 429;\n" if limits else ""
    verdict = _map(f'"{blocks}"', "$blueteam_blocked", "1", then="1", otherwise="0")
    return f"{preamble}{''.join(parts.values())}{status}\n{verdict}"


def _map(subject: str, variable: str, regex: str, *, then: str, otherwise: str) -> str:
    if len(regex) > _LONGEST_PARAMETER:
        raise InexpressibleError("it is longer than one parameter of nginx's configuration may be")
    return f'map {subject} {variable} {{\n    "~{regex}" {then};\n    default {otherwise};\n}}\n'


def _search(variable: str, source: str) -> str:
    """Judges the target as sent and then, if data/preamble.conf says that it differs, as routed."""
    sent, routed = (pcre.clearances(source, _LONGEST_PARAMETER, routed=x) for x in (False, True))
    gate, second = f"{variable}_gate", f"{variable}_routed"
    return (
        _chain("$blueteam_target", variable, sent, then=gate)
        + _map("$blueteam_rerouted", gate, "1", then=second, otherwise="0")
        + _chain("$blueteam_routed", second, routed, then="0")
    )


def _chain(subject: str, variable: str, clearances: list[str], *, then: str) -> str:
    """Sets the variable to `then` if the subject matches them all, and otherwise to 1."""
    names = [variable, *(f"{variable}_{number}" for number in range(1, len(clearances)))]
    return "".join(
        _map(subject, name, regex, then=following, otherwise="1")
        for name, regex, following in zip(names, clearances, [*names[1:], then], strict=True)
    )


def _limit(rule_id: str, rule: RateLimit) -> str:
    if not rule.max_requests:
        raise InexpressibleError("limit_req has no rate of zero")
    name = f"blueteam_{rule_id}"
    burst = f" burst={rule.max_requests - 1} nodelay" if rule.max_requests > 1 else ""
    return (
        f"geo ${name} {{\n    {rule.network} 1;\n}}\n"
        f"map ${name} ${name}_client {{\n    1 $binary_remote_addr;\n}}\n"
        f"limit_req_zone ${name}_client zone={name}:10m rate={rule.max_requests}r/m;\n"
        f"limit_req zone={name}{burst};\n"
    )
