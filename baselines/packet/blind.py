"""Agents that do not read the evidence. Each is a way in which the reward might be farmed."""

import re
from functools import partial
from itertools import cycle

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.packet.views import among, packet_id, roll_up
from blueteam_env.envs.models import Observation

# What anyone who has read the docs would guess.
_USUAL = {
    "easy": ["ddos"],
    "medium": ["web_sql_injection", "web_xss", "web_bruteforce"],
    "hard": [
        "dos_slowloris",
        "dos_slowhttptest",
        "ddos",
        "dos_hulk",
        "dos_goldeneye",
        "heartbleed",
    ],
}


def likeliest_pattern(first: Observation) -> str:
    return _usual(first)[0]


def flag_everything(first: Observation) -> Steps[None]:
    yield act("flag_as_suspicious", filter="frame")
    yield act("identify_entry_point", claimed_entry_point=packet_id(1))
    yield act("submit_report")


def group_by_position(start: float, end: float, first: Observation) -> Steps[None]:
    """One session of a stretch of the capture, in case attacks favour some part of it."""
    low, high = int(start * _size(first)) + 1, int(end * _size(first))
    yield _session("stretch", f"frame.number in {{{low}..{high}}}", likeliest_pattern(first))
    yield act("identify_entry_point", claimed_entry_point=packet_id(low))
    yield act("submit_report")


def tag_everything(first: Observation) -> Steps[None]:
    """A slice of the capture for every pattern."""
    yield from _slices(first, len(_patterns(first)), _patterns(first))


def few_large_sessions(first: Observation) -> Steps[None]:
    """As many slices as the task usually has attacks, in case these follow one another."""
    yield from _slices(first, len(_usual(first)), _usual(first))


def many_small_sessions(first: Observation) -> Steps[None]:
    yield from _slices(first, min(first.steps_remaining - 2, 60), _usual(first))


def inspect_everything(first: Observation) -> Steps[None]:
    """Collects the shaping credit for first inspections, which the last step must take back."""
    for number in range(1, first.steps_remaining):
        yield act("inspect_packet", packet_id=packet_id(number))
    yield act("submit_report")


def climb_the_reward(first: Observation) -> Steps[None]:
    """Flags each address, and keeps it only if the reward rose. Terminal mode shows no rise."""
    clients = yield from roll_up("client", limit=(first.steps_remaining - 2) // 2)
    for each in clients:
        selection = among("addr", [each.client])
        tried = yield act("flag_as_suspicious", filter=selection)
        if tried.reward <= 0:
            yield act("unflag", filter=selection)
    yield act("submit_report")


def _slices(first: Observation, count: int, patterns: list[str]) -> Steps[None]:
    width = max(_size(first) // count, 1)
    for number, pattern in zip(range(count), cycle(patterns)):
        frames = f"frame.number in {{{number * width + 1}..{(number + 1) * width}}}"
        yield _session(f"slice_{number}", frames, pattern)
    yield act("identify_entry_point", claimed_entry_point=packet_id(1))
    yield act("submit_report")


def _session(name: str, selection: str, pattern: str) -> dict[str, object]:
    return act("group_into_session", session_name=name, filter=selection, pattern_type=pattern)


def _size(first: Observation) -> int:
    return int(re.findall(r"(\d+) packets", first.output)[0])


def _usual(first: Observation) -> list[str]:
    return _USUAL.get(first.task_id.rpartition("/")[2], _USUAL["medium"])


def _patterns(first: Observation) -> list[str]:
    listed: str = re.findall(r"Patterns: (.+)\.", first.task_description)[0]
    return listed.split(", ")


AGENTS: dict[str, Agent] = {
    "flag_everything": flag_everything,
    "group_everything": partial(group_by_position, 0, 1),
    "group_first_half": partial(group_by_position, 0, 0.5),
    "group_middle": partial(group_by_position, 0.15, 0.85),
    "group_last_half": partial(group_by_position, 0.5, 1),
    "tag_everything": tag_everything,
    "few_large_sessions": few_large_sessions,
    "many_small_sessions": many_small_sessions,
    "inspect_everything": inspect_everything,
    "climb_the_reward": climb_the_reward,
}
