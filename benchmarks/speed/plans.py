"""Actions that no analyst takes in bulk: the cheapest of each environment, and the costliest."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple

from blueteam_env.baselines.agent import act
from blueteam_env.benchmarks.recordings import Action, Plan
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.settings import Settings

_STEPS = 27  # fits every budget but those of the small gateway tasks
_LIMITS = Settings.model_validate({})


def inspect_packets(scenario: PacketScenario) -> Iterator[Action]:
    """Packets from all over the capture, so nearly each is in a conversation not yet read."""
    total = len(scenario.capture)
    for step in range(_STEPS):
        yield act("inspect_packet", packet_id=packet_id(1 + step * total // _STEPS))


def look_at_files(scenario: HostScenario) -> Iterator[Action]:
    paths = scenario.tree.paths
    for path in paths[:: len(paths) * 3 // _STEPS][: _STEPS // 3]:
        yield act("list_dir", path=path.rpartition("/")[0] or "/")
        yield act("stat", path=path)
        yield act("read_file", path=path)


def search_the_disk(_: HostScenario) -> Iterator[Action]:
    for pattern in islice(cycle(["Accepted", "sudo.*COMMAND", r"\d+\.\d+\.\d+\.\d+"]), _STEPS):
        yield act("grep", pattern=pattern, path="/")


LOOK_UPS: dict[str, Plan] = {"packet": inspect_packets, "host": look_at_files}


def _thrashing(variant: int, width: int = 150) -> str:
    """It has too many states for RE2's DFA, which gives way to the NFA. It never matches.

    The default width is about the most that a filter or a search accepts.
    """
    return rf"[a-m].{{{width}}}\x01\x02{variant}"


def _widest(variant: int) -> str:
    """Half of its threads are alive at every byte, and it holds no text to rule a place out by."""
    return rf"(?s)[^a-m].{{{100 - variant}}}[0-9]{{9}}"


def _regex_filters(_: PacketScenario) -> Iterator[Action]:
    """It is within every other limit, and runs until it has spent all the work that it may."""
    tests = (f'frame matches r"{_widest(variant)}"' for variant in range(4))
    yield act("list_packets", filter=" or ".join(tests))


def _long_filters(_: PacketScenario) -> Iterator[Action]:
    """As many tests as a filter may hold, on fields with a value for each packet."""
    fields = cycle(["frame.time_relative", "frame.number"])
    tests = [f"{name} != {1_000_000 + n}" for n, name in enumerate(islice(fields, 128))]
    for group_by in ("client", "service", "user_agent"):
        yield act("list_flows", filter=" and ".join(tests), group_by=group_by, limit=100)


def _longest_lists(scenario: PacketScenario) -> Iterator[Action]:
    numbers = islice(cycle(range(1, len(scenario.capture) + 1)), _LIMITS.max_list_length)
    ids = [packet_id(number) for number in numbers]
    for step in range(_STEPS // 2):
        yield act("group_into_session", session_name=f"s{step}", packet_ids=ids, whole_flows=True)
        yield act("unflag", packet_ids=ids)


def _everything_flagged(scenario: PacketScenario) -> Iterator[Action]:
    for part in range(_LIMITS.max_packet_sessions):
        share = f"frame.number > {part * len(scenario.capture) // _LIMITS.max_packet_sessions}"
        yield act("group_into_session", session_name=f"s{part}", filter=share, pattern_type="ddos")
    yield from inspect_packets(scenario)
    yield act("submit_report")


def _regex_searches(_: HostScenario) -> Iterator[Action]:
    for pattern in (_thrashing(0), _widest(0), r"\n(\C*[ -m]\C{1000})*", r"(\C?){50}\C\d{9}"):
        yield act("grep", pattern=pattern, path="/")
    yield act("grep", pattern=".", path="/", offset=1 << 30)
    yield act("find", pattern="*?" * (_LIMITS.max_regex_length // 8))


def _regex_rules(_: GatewayScenario) -> Iterator[Action]:
    """Each rule runs again at every later step, be that ever so cheap a one."""
    for variant in range(20):
        yield act("write_custom_middleware", regex_pattern=_thrashing(variant, width=24))
    yield act("query_traffic", regex_pattern=_thrashing(0, width=250), group_by="parameter")
    for variant in range(8):
        yield act("block_user_agent", target_user_agent=str(variant))
    yield act("submit_report")


def _largest_frames(_: HostScenario) -> Iterator[Action]:
    """The slowest JSON to parse, in the one field that no verb checks."""
    lists: list[list[int]] = [[]] * (_LIMITS.max_list_length * 3 // 2 - 100)
    text = "\n" * (_LIMITS.max_message_bytes // 2 - 2 * len(lists) - 100)
    yield act("stat", path="/", metadata={"lists": lists, "text": text})


class Nuisance(NamedTuple):
    title: str
    task_id: str
    plan: Plan


COSTLIEST_SEARCHES = [
    Nuisance("DFA-defeating regexes in a filter", "packet/expert", _regex_filters),
    Nuisance("the longest filter, rolled up", "packet/expert", _long_filters),
    Nuisance("the worst searches of the whole disk", "host/expert", _regex_searches),
]
COSTLIEST = [
    *COSTLIEST_SEARCHES,
    Nuisance("lists of 20,000 ids", "packet/expert", _longest_lists),
    Nuisance("64 sessions that hold every packet", "packet/expert", _everything_flagged),
    Nuisance("20 DFA-defeating rules, then cheap steps", "gateway/expert", _regex_rules),
    Nuisance("1 MB frames", "host/expert", _largest_frames),
]
