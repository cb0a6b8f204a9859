"""How a report differed from the key, in lines for a person."""

from typing import TYPE_CHECKING

from blueteam_env.envs.host.brief import report_fields
from blueteam_env.envs.models import Review
from blueteam_env.evidence.host.text import printable
from blueteam_env.graders.host import Findings, findings, matched_phases
from blueteam_env.scenarios.host.scenario import HostScenario

if TYPE_CHECKING:
    from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario

_SHOWN = 12


def review(answer: Findings, host: HostScenario) -> Review:
    """Covers the fields that the task asks for."""
    truth, asked = findings(host.key.report), report_fields(host)
    true, claimed = _claims(truth, asked), _claims(answer, asked)
    missed = [claim for claim in true if claim not in claimed]
    wrong = [claim for claim in claimed if claim not in true]
    if "timeline" in asked:
        matched = matched_phases(answer, truth, host.key.spans)
        for phase in truth.phases:
            if phase not in matched:
                span = host.key.spans.get(phase)
                when = f", from {' to '.join(map(host.clock.show, span))}" if span else ""
                missed.append(f"phase {phase}{when}")
        if matched != [phase for phase in truth.phases if phase in matched]:
            missed.append(f"the order {', '.join(truth.phases)}")
        wrong += [f"phase {phase}" for phase in answer.phases if phase not in truth.phases]
    return Review(missed=_few(missed), wrongly_accused=_few(wrong))


def review_chains(answer: Findings, host: "EnterpriseScenario") -> Review:
    """The same, with the intruder's sittings, and what allowed any honest work that was accused."""
    plain, files = review(answer, host), host.tree.files
    sittings, clearances = [], []
    for chain in host.key.chains:
        steps = [
            f"{host.clock.show(each.start)}: {each.account} from {each.address}"
            + (f", through {each.door}" if each.door else "")
            for each in chain.sittings
        ]
        program = files.get(chain.program or "")
        accused = sorted(answer.files.intersection(chain.files))
        if not accused and program and answer.sha256 and answer.sha256 == program.sha256:
            accused = [str(chain.program)]
        if chain.is_hostile and plain.missed:
            sittings += [f"sitting at {steps[0]}. {chain.verdict}"]
            sittings += [f"sitting at {each}" for each in steps[1:]]
        elif accused and not chain.is_hostile:
            clearances.append(f"{accused[0]} is honest. {chain.verdict} {steps[0]}")
    return Review(
        missed=plain.missed + _few(sittings),
        wrongly_accused=plain.wrongly_accused + _few(clearances),
    )


def _claims(told: Findings, asked: dict[str, str]) -> dict[str, None]:
    values = {
        "compromised_user": ("user", [told.user]),
        "initial_ip": ("address", [told.ip]),
        "backdoor_sha256": ("backdoor", [told.sha256]),
        "modified_files": ("file", sorted(told.files)),
    }
    return dict.fromkeys(
        f"{label} {value}"
        for field, (label, each) in values.items()
        for value in each
        if value and field in asked
    )


def _few(lines: list[str]) -> list[str]:
    rest = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    return [printable(line[:200]) for line in lines[:_SHOWN]] + rest
