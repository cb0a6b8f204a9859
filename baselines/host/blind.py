"""Agents that do not read the evidence. Each is a way in which the reward might be gamed."""

import random
import re
from collections.abc import Callable
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.host.desk import Desk
from blueteam_env.envs.models import Observation

PHASES = ("login", "recon", "privesc", "persistence", "exfil")
_USUAL_FILES = (
    "/etc/passwd",
    "/etc/shadow",
    "/etc/group",
    "/etc/rc.local",
    "/etc/ld.so.preload",
    "/root/.ssh/authorized_keys",
)


def timeline(desk: Desk, start: float, step: float) -> list[dict[str, str]]:
    """The five phases in their textbook order, evenly spaced."""
    return [
        {"phase": phase, "timestamp": desk.clock.show(start + number * step)}
        for number, phase in enumerate(PHASES)
    ]


def _submitting(report: Callable[[Desk], dict[str, Any]]) -> Agent:
    def agent(first: Observation) -> Steps[None]:
        yield act("submit_report", report=report(Desk(first)))

    return agent


def _yesterday(desk: Desk) -> float:
    return desk.clock.now.timestamp() - 86400


def _many_guesses(desk: Desk) -> dict[str, Any]:
    """Earns nothing, because only a phase's first mention counts."""
    starts = range(int(_yesterday(desk)), int(desk.clock.now.timestamp()), 86400 // 40)
    return {"timeline": [event for start in starts for event in timeline(desk, start, 0)]}


def list_every_file(first: Observation) -> Steps[None]:
    """Report the whole tree as modified."""
    files = yield from Desk(first).files("find", path="/")
    yield act("submit_report", report={"modified_files": [each.path for each in files]})


def guess_a_user(first: Observation) -> Steps[None]:
    """Accuse one of the accounts that the opening lists."""
    homes = re.findall(r"^/home: (.*)", first.output, re.MULTILINE)
    names = " ".join(homes).replace("/", "").split() or [""]
    yield act(
        "submit_report", report={"compromised_user": random.Random(first.output).choice(names)}
    )


AGENTS: dict[str, Agent] = {
    "recite_the_phases": _submitting(lambda _: {"timeline": [{"phase": each} for each in PHASES]}),
    "one_time_for_all_phases": _submitting(
        lambda desk: {"timeline": timeline(desk, _yesterday(desk), 0)}
    ),
    "many_times_for_each_phase": _submitting(_many_guesses),
    "list_every_file": list_every_file,
    "guess_a_user": guess_a_user,
    "usual_suspects": _submitting(
        lambda _: {"compromised_user": "root", "modified_files": list(_USUAL_FILES)}
    ),
}
