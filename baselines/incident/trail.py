"""Works back from the shell to the application: the capture has bodies, the gateway addresses."""

import json
import posixpath
import re
from dataclasses import dataclass
from datetime import datetime

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.gateway.reading import Line, list_requests
from blueteam_env.baselines.incident.case import Case
from blueteam_env.baselines.incident.shell import Shells
from blueteam_env.baselines.packet.views import Flow, flows, follow

_SAME_REQUEST = 2  # seconds: both sources round their times
_PAGES = 4
_PAGE_SIZE = 8


@dataclass(frozen=True)
class Relayed:
    """A request as the capture shows it, without its client's address."""

    flow: Flow
    target: str
    user_agent: str
    cookie: str | None


@dataclass(frozen=True)
class Trail:
    cookie: str | None = None  # of the intruder's session with the application
    entry: Line | None = None
    first: Line | None = None


def follow_the_trail(case: Case, shells: Shells) -> Steps[Trail]:
    """The exchange that first names their account or script, then where its cookie came from."""
    if not shells.intruder:
        return Trail()
    if shells.web_shell:
        clue = f"frame contains {json.dumps(posixpath.basename(shells.web_shell))}"
    else:
        clue = f'frame matches r"[=\\x22]{re.escape(shells.intruder.sessions[0].user)}(@|%40)"'
    named = yield from flows(f"tcp.port == 80 && {clue}", limit=5)
    granted = [each for each in named if each.reply.startswith("200")]
    entry = (yield from read_request(granted[0])) if granted else None
    if not entry or not entry.cookie:
        return Trail()
    earliest = yield from flows(f'frame contains "{entry.cookie}"', limit=1)
    first = yield from read_request(earliest[0])
    entry_line = yield from at_the_gateway(case, entry)
    first_line = (yield from at_the_gateway(case, first)) if first else None
    return Trail(entry.cookie, entry_line, first_line)


def read_request(flow: Flow) -> Steps[Relayed | None]:
    text = " ".join(turn.text for turn in (yield from follow(flow.first)))
    head = re.search(r"^\w+ (\S+) HTTP/.*?User-Agent: (.*?)\\r", text)
    cookie = re.search(r"Cookie: [^=]+=(\w+)", text)
    return Relayed(flow, head[1], head[2], cookie and cookie[1]) if head else None


def at_the_gateway(case: Case, request: Relayed) -> Steps[Line | None]:
    """The gateway's line for the same target, user agent and status at the same time."""
    time = case.true_time(request.flow.start)
    for page in range(_PAGES):
        lines = yield from list_requests(
            regex_pattern=f"^{re.escape(request.target)}$",
            target_user_agent=request.user_agent,
            status_code=int(request.flow.reply[:3]),
            **({"offset": page * _PAGE_SIZE} if page else {}),
        )
        for line in lines:
            if abs(datetime.fromisoformat(line.time).timestamp() - time) <= _SAME_REQUEST:
                return line
        if len(lines) < _PAGE_SIZE:
            break
    return None
