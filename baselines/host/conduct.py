"""Judges commands: how hostile they look, and which phase of an attack they belong to."""

import re
from collections.abc import Sequence

from blueteam_env.baselines.host.sessions import Command, is_inside

DOWNLOAD = re.compile(r"\b(curl|wget)\b.* -[oO] ")
_UPLOAD = re.compile(r"\b(scp|rsync|sftp|nc|ncat|dig)\b|\bcurl\b.* (-T|-F|--upload-file|--data)")
_PACKING = re.compile(r"\b(tar -?c|zip|pg_dump|mysqldump)")
_REMOTE = re.compile(r"(?:@|://|\bnc(?: -\w \d+)* )([\w-]+(?:\.[\w-]+)+)")
_ESCALATION = re.compile(r"^sudo\b|^su\b|-perm -4000|\bpkexec\b|\bgcc\b|/bin/(ba)?sh -p")
_SURVEY = re.compile(
    r"^(sudo )?(id|whoami|w|last|uname|hostnamectl|df|du|getent|ls|ps|top|ss|netstat|ip|find|cat"
    r"|systemctl list-\w+)\b"
)
# What has no place in anyone's daily work.
_DAMNING = re.compile(
    r"/etc/shadow|-name '?(id_|\*\.pem)|-perm -4000|-exec /bin/(ba)?sh|/bin/(ba)?sh -p"
    r"|\bgcc .*/tmp/|ld\.so\.preload|HISTFILE|history -c|\bshred\b|sed -i .*/var/log/"
)
# What administrators do too.
_SUGGESTIVE = (DOWNLOAD, _ESCALATION, re.compile(r"\btouch -[rdt] "), re.compile("authorized_keys"))
_PAUSE_SECONDS = 140
_FEWEST_SURVEY_COMMANDS = 3


def is_damning(commands: Sequence[Command]) -> bool:
    """Whether someone hunted for secrets, broke out to root, hid, or sent data outside."""
    return any(_DAMNING.search(each.line) or _sends_out(each.line) for each in commands)


def suspicion(commands: Sequence[Command]) -> tuple[bool, int]:
    """Sorts the likeliest intruder last."""
    hints = sum(any(sign.search(each.line) for each in commands) for sign in _SUGGESTIVE)
    return is_damning(commands), hints


def phases(commands: Sequence[Command], planted_at: float | None) -> dict[str, float]:
    """When each phase after the login began, in order. A burst of commands is one phase."""
    found: dict[str, float] = {}
    for burst in _bursts(commands):
        if phase := _phase_of(burst, planted_at, has_root="privesc" in found):
            found.setdefault(phase, burst[0].time)
    return found


def _phase_of(burst: list[Command], planted_at: float | None, *, has_root: bool) -> str | None:
    lines = [each.line for each in burst]
    if planted_at and burst[0].time - 2 <= planted_at <= burst[-1].time + 60:
        return "persistence"
    if any(_UPLOAD.search(line) or _PACKING.search(line) for line in lines):
        return "exfil"
    if not has_root and any(each.as_root or _ESCALATION.search(each.line) for each in burst):
        return "privesc"
    if sum(bool(_SURVEY.search(line)) for line in lines) >= _FEWEST_SURVEY_COMMANDS:
        return "recon"
    return None


def _bursts(commands: Sequence[Command]) -> list[list[Command]]:
    bursts: list[list[Command]] = []
    for each in commands:
        if not bursts or each.time - bursts[-1][-1].time > _PAUSE_SECONDS:
            bursts.append([])
        bursts[-1].append(each)
    return bursts


def _sends_out(line: str) -> bool:
    remotes = _REMOTE.findall(line) if _UPLOAD.search(line) else []
    return any(not is_inside(remote) for remote in remotes)
