"""A step's cost on a capture, and on one of ten times the size."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from statistics import median

from blueteam_env.baselines.agent import act
from blueteam_env.benchmarks.recordings import Action
from blueteam_env.benchmarks.speed.report import Section, Target
from blueteam_env.benchmarks.speed.resets import cpu_seconds
from blueteam_env.envs.models import ResetOptions
from blueteam_env.envs.registry import default_registry
from blueteam_env.envs.run import Run
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.record import packet_id
from blueteam_env.scenarios.packet.scenario import PacketScenario

_TASK = "packet/hard"
_STEPS = 60
_REPEATS = 5
_UNCHANGED = 1.25  # as near to 1 as two timings of the same step come
_UNUSED = count(100)
_HOUR_US = 3_600_000_000

# Each makes the action for a packet's number. No filter is repeated, as results are remembered.
_ACTIONS: dict[str, tuple[Callable[[int], Action], float]] = {
    "a filter": (
        lambda _: act("list_packets", filter=f'tcp and frame contains "{next(_UNUSED)}"'),
        12,
    ),
    "inspect": (lambda n: act("inspect_packet", packet_id=packet_id(n)), _UNCHANGED),
    "flag": (lambda n: act("flag_as_suspicious", packet_id=packet_id(n)), _UNCHANGED),
}


def measure() -> Section:
    small = default_registry().find(_TASK).scenario(("train", 0))
    assert isinstance(small, PacketScenario)
    scenarios = [small, _tenfold(small)]
    columns = ["µs a step", *(f"{len(each.capture):,} packets" for each in scenarios)]
    section = Section("A capture ten times the size", columns)
    for name, (action, limit) in _ACTIONS.items():
        trials = [[_step_seconds(each, action) for each in scenarios] for _ in range(_REPEATS)]
        before, after = map(median, zip(*trials, strict=True))
        section.rows.append([name, f"{before * 1e6:,.0f}", f"{after * 1e6:,.0f}"])
        section.targets.append(Target(f"ten times the packets: {name}", after / before, limit))
    return section


def _tenfold(scenario: PacketScenario) -> PacketScenario:
    """The same traffic again each hour, on new connections and with new payloads."""
    packets = [
        each._replace(
            time_us=each.time_us + hour * _HOUR_US,
            seq=each.seq + hour * 1_000_003,
            ack=each.ack + hour * 1_000_003,
            payload=each.payload and each.payload[:-1] + bytes([(each.payload[-1] + hour) % 128]),
        )
        for hour in range(10)
        for each in scenario.capture.packets
    ]
    return replace(scenario, capture=Capture(packets))


def _step_seconds(scenario: PacketScenario, action: Callable[[int], Action]) -> float:
    run = Run(default_registry().find(_TASK), scenario, ResetOptions())
    numbers = (1 + step * len(scenario.capture) // _STEPS for step in range(_STEPS))
    return median(cpu_seconds(partial(run.step, action(number))) for number in numbers)
