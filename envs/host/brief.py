"""What the agent is told. It depends on the scenario's public fields alone."""

from blueteam_env.graders.host import TOLERANCE_SECONDS, WEIGHTS
from blueteam_env.scenarios.host.scenario import HostScenario

_FIELDS = {
    "user": ("compromised_user", "the account that the attacker first got into"),
    "ip": ("initial_ip", "the address that they first got in from"),
    "files": (
        "modified_files",
        "every file that they created or changed and that still exists "
        "(logs and shell histories count neither way)",
    ),
    "sha256": ("backdoor_sha256", "the hash of the binary that they planted"),
    "ordering": (
        "timeline",
        "the phases that happened, in order, each {phase, timestamp?, detail?}: login (first got "
        "in), recon (looked around), privesc (first became root), persistence (installed the "
        "backdoor), exfil (packed and sent data out); some may be absent",
    ),
}


def report_fields(host: HostScenario) -> dict[str, str]:
    """The fields of the report that are graded, each with its meaning."""
    return dict(_FIELDS[part] for part in WEIGHTS[host.rules] if part in _FIELDS)


def setting(host: HostScenario) -> str:
    """Which machine this is, and how to read its times."""
    clock = host.clock
    return (
        f"These are the files of the Linux host {host.hostname}, collected at "
        f"{clock.show(clock.now.timestamp())}. Its time zone is {clock.zone_name}."
    )


def questions(host: HostScenario) -> str:
    """What the report must hold."""
    fields = report_fields(host)
    text = f"The report has {'; '.join(f'{name}: {meaning}' for name, meaning in fields.items())}."
    if "timeline" in fields and host.asks_for_times:
        text += (
            f" A phase counts only with a timestamp within {TOLERANCE_SECONDS} s of it, in ISO 8601"
            " or as a log writes it; the zone and year default to the host's."
        )
    return text


def brief(host: HostScenario) -> str:
    """The whole task."""
    if host.tier == "expert":
        alarm = (
            "It may have been breached. Traces may be wiped or forged, and a log may keep another "
            "zone. It may also be clean: if nobody broke in, submit an empty report."
        )
    else:
        alarm = "Someone broke in."
    if host.known:
        alarm += f" Already known, and no part of this case: {', '.join(host.known)}."
    return f"{setting(host)} {alarm} {questions(host)} Only a submitted report is graded."
