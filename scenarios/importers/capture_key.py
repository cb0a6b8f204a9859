"""Makes an answer key from what the user says of a capture."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from blueteam_env.errors import ActionError, InputError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.filters.parser import Filter, compile_filter
from blueteam_env.evidence.packets.frameset import members
from blueteam_env.graders.packet import PacketKey
from blueteam_env.scenarios.importers.balance import check_balance
from blueteam_env.scenarios.packet.scenario import OWN_TIER, PacketScenario, offered_patterns
from blueteam_env.scenarios.wordlists import table


class Attack(NamedTuple):
    """One `--attack PATTERN=FILTER`."""

    pattern: str
    filter: Filter
    text: str

    @classmethod
    def parse(cls, text: str) -> "Attack":
        pattern, _, expression = text.partition("=")
        if not expression.strip() or expression.startswith("="):
            example = "'ddos=ip.addr == 192.0.2.7'"
            raise InputError(f"--attack takes PATTERN=FILTER, such as {example}, not {text[:80]!r}")
        pattern = pattern.strip().lower()
        offered_patterns([pattern])
        return cls(pattern, parse_filter("--attack", expression), text)


def parse_filter(option: str, expression: str) -> Filter:
    try:
        return compile_filter(expression)
    except ActionError as error:
        raise InputError(f"{option} {expression[:80]!r}: {error}") from None


def apply_attacks(
    capture: Capture, attacks: Sequence[Attack], *, whole_flows: bool
) -> tuple[dict[int, str], list[str]]:
    """The pattern of each frame that a filter selects, and warnings. The first filter wins."""
    roles: dict[int, str] = {}
    warnings = []
    for attack in attacks:
        numbers = members(attack.filter.select(capture))
        if not numbers:
            raise InputError(
                f"--attack {attack.text[:80]!r} selects none of the {len(capture)} packets"
            )
        if whole_flows:
            numbers = _widened(capture, numbers)
        if taken := sum(
            roles.setdefault(number, attack.pattern) != attack.pattern for number in numbers
        ):
            warnings.append(
                f"{taken} packets of {attack.pattern} keep an earlier --attack's pattern"
            )
    if left_out := len(_widened(capture, roles)) - len(roles):
        warnings.append(
            f"the filters leave out {left_out} packets of the attacks' connections, but agents are "
            "asked for whole connections; --whole-flows takes them in"
        )
    return roles, warnings


def labelled(
    capture: Capture, roles: Mapping[int, str], unknown: Collection[int] = ()
) -> tuple[PacketScenario, list[str]]:
    """The scenario with one session for each pattern in `roles`, and any warnings."""
    ignored = frozenset(unknown).difference(roles)
    benign = len(capture) - len(roles) - len(ignored)
    warnings = check_balance(malicious=len(roles), benign=benign, unit="packets")
    sessions: dict[str, list[int]] = {}
    for number in sorted(roles):
        sessions.setdefault(roles[number], []).append(number)
    key = PacketKey(
        sessions={pattern: frozenset(numbers) for pattern, numbers in sessions.items()},
        session_roles={pattern: pattern for pattern in sessions},
        entry_point=min(roles),
        entry_connection=frozenset(capture.conversation(min(roles)).numbers),
        techniques=_techniques(sessions),
        ignored=ignored,
    )
    patterns = offered_patterns(sessions)
    return PacketScenario(tier=OWN_TIER, key=key, capture=capture, patterns=patterns), warnings


def _widened(capture: Capture, numbers: Collection[int]) -> list[int]:
    return [number for flow in set(map(capture.conversation, numbers)) for number in flow.numbers]


def _techniques(patterns: Collection[str]) -> tuple[str, ...]:
    """A label names no tool, so each pattern gets the main technique of its first variant."""
    variants = reversed(table("packet/data/attacks.toml").values())
    main = {variant["pattern"]: variant["techniques"][0] for variant in variants}
    return tuple(sorted({main[pattern] for pattern in patterns if pattern in main}))
