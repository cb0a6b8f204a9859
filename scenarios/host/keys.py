"""Turns a report that someone wrote down into an answer key."""

from collections.abc import Mapping

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.graders.host import WEIGHTS, Findings, ForensicReport, Phase, Span, findings

_FEWEST_PHASES = 3


def fullest_tier(report: ForensicReport) -> str:
    """The tier that asks for as much as the report tells."""
    if findings(report) == Findings():
        return "expert"
    if report.timeline:
        return "t3_timeline"
    return "t2_modified" if report.modified_files or report.backdoor_sha256 else "t1_login"


def require_answers(report: ForensicReport, tier: str) -> None:
    """Raise ValueError unless the report is empty, or has all that the tier asks for."""
    truth = findings(report)
    is_story = len(truth.phases) >= _FEWEST_PHASES
    needs = {
        "user": ("compromised_user", truth.user),
        "ip": ("initial_ip", truth.ip),
        "files": ("modified_files (other than logs)", truth.files),
        "sha256": ("backdoor_sha256", truth.sha256),
        "ordering": (f"a timeline of {_FEWEST_PHASES} or more phases", is_story),
    }
    lacking = [name for part, (name, told) in needs.items() if part in WEIGHTS[tier] and not told]
    if lacking and truth != Findings():
        raise ValueError(f"a key for {tier} needs {' and '.join(lacking)}")


def spans_of(report: ForensicReport, clock: Clock) -> Mapping[Phase, Span]:
    """Each phase lasts from the first to the last time that the report gives for it.

    Raises:
        ValueError: A timestamp does not parse, or only some events have one.
    """
    if not any(event.timestamp for event in report.timeline):
        return {}
    times: dict[Phase, list[float]] = {}
    for event in report.timeline:
        if not event.timestamp:
            raise ValueError(f"the {event.phase} event has no timestamp; give all or none")
        times.setdefault(event.phase, []).append(clock.read(event.timestamp))
    return {phase: (min(each), max(each)) for phase, each in times.items()}
