"""Sorts the capture into campaigns. The gateway hides addresses, so cookies stand in for them."""

import posixpath
import re
from collections.abc import Sequence

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.gateway import signatures
from blueteam_env.baselines.host.conduct import DOWNLOAD
from blueteam_env.baselines.host.sessions import Command
from blueteam_env.baselines.incident.shell import Shells
from blueteam_env.baselines.incident.trail import Trail, read_request
from blueteam_env.baselines.packet.findings import Finding
from blueteam_env.baselines.packet.views import among, any_of, flows

_SENSITIVE = r'http.request.uri matches r"^/(\.|admin|wp-|php|server-status|actuator)|\.(sql|zip)$"'
_MOST_SCANNERS = 6
_PAYLOADS = {
    "web_sql_injection": "|".join(signatures.SQL.values()),
    "web_xss": signatures.WEB["script"],
}
_URL = re.compile(r"https?://([^/\s]+)(/\S*)")
_ADDRESS = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")
_REVERSE_SHELL = re.compile(r"EXEC:|/dev/tcp/| -e /bin/")


def campaigns(shells: Shells, trail: Trail) -> Steps[list[Finding]]:
    """Where two overlap, the later is the better attributed."""
    found = []
    if cookies := (yield from _scanners()):
        found.append(Finding("web_probe", f'frame matches "{"|".join(cookies)}"'))
    for pattern, syntax in _PAYLOADS.items():
        if (yield from flows(sign := f'http.request.uri matches r"{syntax}"', limit=1)):
            found.append(Finding(pattern, sign))
    posts = f'http.request.method == "POST" && frame contains "{trail.cookie}"'
    if shells.web_shell:
        name = posixpath.basename(shells.web_shell)
        found.append(Finding("web_shell", f'({posts}) || http.request.uri contains "{name}"'))
    elif trail.cookie and (yield from flows(posts, limit=1)):
        found.append(Finding("web_bruteforce", posts))
    if shells.guessers:
        found.append(Finding("ssh_bruteforce", among("src", shells.guessers)))
    if shells.ssh_stream is not None:
        found.append(Finding("remote_shell", f"tcp.stream == {shells.ssh_stream}"))
    return found + _outbound(shells.intruder.commands if shells.intruder else [])


def download_filter(line: str) -> str | None:
    """Selects the request that a command's download made."""
    url = _URL.search(line)
    if url and DOWNLOAD.search(line):
        return f'(http.host == "{url[1]}" && http.request.uri == "{url[2]}")'
    return None


def _scanners() -> Steps[list[str]]:
    """The cookie of each client that asks for files that are none of its business."""
    cookies: list[str] = []
    for _ in range(_MOST_SCANNERS):
        others = f' && !(frame matches "{"|".join(cookies)}")' if cookies else ""
        probes = yield from flows(_SENSITIVE + others, limit=1)
        probe = (yield from read_request(probes[0])) if probes else None
        if not probe or not probe.cookie:
            break
        cookies.append(probe.cookie)
    return cookies


def _outbound(commands: Sequence[Command]) -> list[Finding]:
    """The connections that the intruder's own commands opened."""
    signs: dict[str, list[str]] = {}
    for _, line, _ in commands:
        if sign := download_filter(line):
            signs.setdefault("tool_download", []).append(sign)
        elif address := _ADDRESS.search(line):
            pattern = "remote_shell" if _REVERSE_SHELL.search(line) else "exfiltration"
            signs.setdefault(pattern, []).append(among("dst", [address[0]]))
    return [Finding(pattern, any_of(each)) for pattern, each in signs.items()]
