"""Makes a scenario of a machine's files and a report on what was done to it."""

import ipaddress
from pathlib import Path

from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.graders.host import (
    WEIGHTS,
    Findings,
    ForensicReport,
    HostKey,
    findings,
    is_log_or_history,
)
from blueteam_env.scenarios.files import read_json
from blueteam_env.scenarios.host.keys import fullest_tier, require_answers, spans_of
from blueteam_env.scenarios.importers.host_collection import Collection
from blueteam_env.validation import explain

_FEWEST_INNOCENT = 0.1


def read_key(path: Path, clock: Clock) -> HostKey:
    """A report, bare or under `report`. The tier is the one that asks for all that it tells."""
    document = read_json(path)
    try:
        report = ForensicReport.model_validate(_without_nulls(document.get("report", document)))
        tier = fullest_tier(report)
        if findings(report) == Findings():
            raise ValueError("the key names nothing")
        require_answers(report, tier)
        spans = spans_of(report, clock)
        ipaddress.ip_address(findings(report).ip)
    except ValidationError as error:
        fields = ", ".join(ForensicReport.model_fields)
        raise InputError(f"{path}: {explain(error)}. A key has {fields}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    starts = [start for start, _ in spans.values()]
    if starts != sorted(starts):
        raise InputError(
            f"{path}: the timeline's order is not that of its timestamps; those without a year or "
            f"zone were read as of {clock.now.isoformat()}, which --collected-at sets"
        )
    return HostKey(tier, report, spans)


def check_key(key: HostKey, path: Path, collection: Collection) -> list[str]:
    """Refuse a key that the files cannot bear out, and return warnings about a doubtful one."""
    truth = findings(key.report)
    absent, unseen = set(truth.files), {"compromised_user": truth.user, "initial_ip": truth.ip}
    has_backdoor = "sha256" not in WEIGHTS[key.tier]
    gradable = 0
    for name, file in collection:
        gradable += not is_log_or_history(name)
        absent.discard(name)
        has_backdoor = has_backdoor or file.sha256 == truth.sha256
        if unseen:
            text = file.text.lower()
            unseen = {field: told for field, told in unseen.items() if told.encode() not in text}
    if absent:
        raise InputError(f"{path}: modified_files names {min(absent)!r}, which the host lacks")
    if not has_backdoor:
        raise InputError(f"{path}: no file of the host has that backdoor_sha256")
    if len(truth.files) == gradable > 0:
        raise InputError(f"{path}: modified_files names every file of the host")
    warnings = [f"no file mentions the key's {field}" for field in unseen]
    if len(truth.files) > (1 - _FEWEST_INNOCENT) * gradable:
        warnings.append("under 10% of the files are unmodified, so listing them all scores well")
    if key.report.timeline and not key.spans:
        warnings.append("the timeline has no times, so reciting the phases earns up to 0.4")
    return warnings


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value
