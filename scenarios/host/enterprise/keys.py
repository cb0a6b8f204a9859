"""Reads the answer key off what happened."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.made import MadeFile
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host import ForensicReport, Phase, Span, TimelineEvent
from blueteam_env.graders.host_enterprise import RULES, Chain, EnterpriseKey, Sitting
from blueteam_env.world import events
from blueteam_env.world.host import work as works
from blueteam_env.world.host.events import RootShell, Statement
from blueteam_env.world.host.simulation import ServerHistory
from blueteam_env.world.sensors.disk import Disk
from blueteam_env.world.sensors.server_logs import clock_of
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed

_PHASES: dict[str, Phase] = {
    "entry": "login",
    "movement": "login",
    "discovery": "recon",
    "escalation": "privesc",
    "persistence": "persistence",
    "collection": "exfil",
    "exfiltration": "exfil",
}


def write_key(history: ServerHistory, disk: Disk, lure: Lure | None) -> EnterpriseKey:
    marks, chains = _Marks(history, disk), []
    for work in history.works:
        fresh = [place for place, each in enumerate(work.sittings) if each.door is None]
        for first, end in pairwise([*fresh, len(work.sittings)]):
            chains.append(_chain(work.sittings[first:end], work.is_hostile, marks))
    chains.sort(key=lambda each: each.sittings[0].start)
    key = EnterpriseKey(RULES, ForensicReport(), lure=lure, chains=tuple(chains))
    intruder = next((each for each in history.works if each.is_hostile), None)
    if intruder is None:
        return key
    spans = _spans(intruder)
    report = _report(key.intrusion, spans, disk, clock_of(history.world))
    touched = {path for act in intruder.acts for path in marks.touched[act.deed]}
    return replace(
        key,
        report=report,
        spans=spans,
        techniques=tuple(dict.fromkeys(act.technique.attack[0] for act in intruder.acts)),
        neutral_files=tuple(sorted(touched.difference(report.modified_files))),
    )


class _Marks:
    """What each deed left behind.

    Attributes:
        touched: The files that it changed and that still exist.
        last: Those that it was the last to change, but for the by-products of adding an account.
        times: The ctimes of these, and when it opened a root shell or first asked the database.
    """

    def __init__(self, history: ServerHistory, disk: Disk) -> None:
        self.disk, provenance = disk, history.world.provenance
        self.touched: defaultdict[Deed, list[str]] = defaultdict(list)
        self.last: defaultdict[Deed, list[str]] = defaultdict(list)
        self.times: defaultdict[Deed, list[int]] = defaultdict(list)
        for path, changes in disk.changes.items():
            for each in changes:
                self.touched[provenance[each]].append(path)
            if not isinstance(changes[-1], events.AccountChange):
                self.last[provenance[changes[-1]]].append(path)
                self.times[provenance[changes[-1]]].append(disk.files[path].ctime)
        for event, deed in provenance.items():
            if isinstance(event, RootShell | Statement):
                self.times[deed].append(int(event.at))


def _report(
    chains: list[Chain], spans: dict[Phase, Span], disk: Disk, clock: Clock
) -> ForensicReport:
    first, (program,) = chains[0].sittings[0], [each.program for each in chains if each.program]
    return ForensicReport(
        compromised_user=first.account,
        initial_ip=first.address,
        modified_files=sorted(path for each in chains for path in each.files),
        backdoor_sha256=MadeFile(disk.files[program]).sha256,
        timeline=[
            TimelineEvent(phase=phase, timestamp=clock.at(start).isoformat())
            for phase, (start, _) in spans.items()
        ],
    )


def _spans(work: works.Work) -> dict[Phase, Span]:
    """Each phase from its first step. Packing data and sending it are one."""
    spans: dict[Phase, Span] = {}
    for act in work.acts:
        phase = _PHASES.get(act.technique.tactic)
        if phase and (phase not in spans or phase == "exfil"):
            spans[phase] = int(spans.get(phase, (act.start,))[0]), int(act.end)
    return spans


def _chain(sittings: list[works.Sitting], is_hostile: bool, marks: _Marks) -> Chain:
    origin, session = sittings[0].origin, sittings[0].session
    via, person = session.via, origin.person
    shift = person.shift_at(session.at)
    is_carried = origin.machine.is_laptop and shift and shift.place != "office"
    source = _address(via if via and via.machine.role == "bastion" else session)
    files = sorted(path for each in sittings for act in each.acts for path in marks.last[act.deed])
    return Chain(
        tuple(_sitting(each, marks) for each in sittings),
        is_hostile,
        f"It began at {origin.marks[0]}, {_allowance(sittings[0], is_hostile)}.",
        source,
        () if origin.is_own else tuple(origin.marks),
        person.account.name if origin.machine is person.workstation and not is_carried else None,
        tuple(files),
        next((path for path in files if marks.disk.files[path].content.kind == "program"), None),
    )


def _allowance(sitting: works.Sitting, is_hostile: bool) -> str:
    origin, name = sitting.origin, sitting.origin.person.account.name
    if origin.kind == "unattended":
        tunnel = "nor" if is_hostile else "but was"
        return f"whose holder {name} was not in the building, {tunnel} on the VPN from home"
    if origin.is_own:
        return f"which staff.csv gives as {name}'s own"
    ticket = sitting.ticket.number if sitting.ticket else "no open ticket"
    return f"which {ticket} allowed {name} to use"


def _sitting(sitting: works.Sitting, marks: _Marks) -> Sitting:
    session, acts = sitting.session, sitting.acts
    return Sitting(
        int(acts[0].start),
        int(acts[-1].end),
        session.account.name,
        _address(session),
        sitting.door.path if sitting.door else None,
        min((time for act in acts for time in marks.times[act.deed]), default=None),
    )


def _address(session: Session) -> str:
    if session.logon and session.logon.connection:
        return session.logon.connection.source
    assert session.device and session.device.uplink
    return session.device.uplink.ip
