"""The reference analyst: survey the services, hunt through those in use, and report.

It reads the text of observations and nothing else.
"""

from collections.abc import Callable

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.baselines.packet import denial, intrusion, outbound, web
from blueteam_env.baselines.packet.findings import Finding, report
from blueteam_env.baselines.packet.views import Group, roll_up
from blueteam_env.envs.models import Observation

_SURVEYED = 20  # services


def analyst(first: Observation) -> Steps[None]:
    yield from report((yield from investigate(first.task_description)))
    yield act("submit_report")


def investigate(brief: str) -> Steps[list[Finding]]:
    """Every campaign in the capture. Where two overlap, the later is the better attributed."""
    services = yield from roll_up("service", limit=_SURVEYED)

    def in_use(sign: Callable[[Group], bool]) -> bool:
        return len(services) == _SURVEYED or any(map(sign, services))

    hunts = [
        denial.packet_floods(),
        denial.request_floods(),
        denial.cache_busters(),
        denial.slow_requests(),
        web.password_guessing(),
        web.injections(),
    ]
    if in_use(lambda each: not each.sent):
        hunts.append(intrusion.scans())
    if in_use(lambda each: each.request.startswith("SSH-")):
        hunts.append(intrusion.ssh_guessing())
    if in_use(lambda each: "Hello" in each.request):
        hunts.append(intrusion.heartbleed())
    if in_use(lambda each: each.request.startswith("query")):
        hunts.append(outbound.dns_tunnels())
    if in_use(lambda each: each.clients == 1 and each.flows >= outbound.CHECK_INS):
        hunts.append(outbound.beacons())
    if in_use(lambda each: each.sent > 10 * each.received):
        hunts.append(outbound.exfiltration(brief))
    findings = []
    for hunt in hunts:
        findings += yield from hunt
    return findings
