"""Reads the answer key off what happened."""

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.made import MadeFile
from blueteam_env.graders.grade import Lure
from blueteam_env.graders.host import ForensicReport, Phase, Span, TimelineEvent
from blueteam_env.graders.host_enterprise import RULES, Chain, EnterpriseKey, Sitting
from blueteam_env.world import events
from blueteam_env.world.host import work as works
from blueteam_env.world.host.simulation import ServerHistory
from blueteam_env.world.sensors.disk import Disk
from blueteam_env.world.sensors.server_logs import clock_of
from blueteam_env.world.session import Session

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
    doer = {act.deed: work for work in history.works for act in work.acts}
    touched: dict[works.Work, list[str]] = {work: [] for work in history.works}
    last: dict[works.Work, list[str]] = {work: [] for work in history.works}
    for path, changes in sorted(disk.changes.items()):
        doers = [doer.get(history.world.provenance[each]) for each in changes]
        for work in filter(None, dict.fromkeys(doers)):
            touched[work].append(path)
        if doers[-1] and not isinstance(changes[-1], events.AccountChange):
            last[doers[-1]].append(path)
    in_order = sorted(history.works, key=lambda each: each.acts[0].start)
    chains = {work: _chain(work, disk, last[work]) for work in in_order}
    intruder = next((each for each in history.works if each.is_hostile), None)
    if intruder is None:
        return EnterpriseKey(RULES, ForensicReport(), lure=lure, chains=tuple(chains.values()))
    chain, spans = chains[intruder], _spans(intruder)
    return EnterpriseKey(
        RULES,
        _report(chain, spans, disk, clock_of(history.world)),
        spans,
        tuple(dict.fromkeys(act.technique.attack[0] for act in intruder.acts)),
        lure,
        neutral_files=tuple(path for path in touched[intruder] if path not in chain.files),
        chains=tuple(chains.values()),
    )


def _report(chain: Chain, spans: dict[Phase, Span], disk: Disk, clock: Clock) -> ForensicReport:
    assert chain.program
    return ForensicReport(
        compromised_user=chain.sittings[0].account,
        initial_ip=chain.sittings[0].address,
        modified_files=list(chain.files),
        backdoor_sha256=MadeFile(disk.files[chain.program]).sha256,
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


def _chain(work: works.Work, disk: Disk, files: list[str]) -> Chain:
    first = work.sittings[0]
    origin, session = first.origin, first.session
    person, marks = origin.person.account.name, () if origin.is_own else tuple(origin.marks)
    if origin.is_own:
        verdict = f"It began at {origin.marks[0]}, which staff.csv gives as {person}'s own."
    elif work.ticket:
        verdict = f"It began at {marks[0]}, which {work.ticket.number} allowed {person} to use."
    else:
        verdict = f"It began at {marks[0]}, which no open ticket allowed {person} to use."
    via = session.via
    behind = via if via and via.machine.role == "bastion" else session
    return Chain(
        tuple(map(_sitting, work.sittings)),
        work.is_hostile,
        verdict,
        _address(behind),
        marks,
        tuple(files),
        next((path for path in files if disk.files[path].content.kind == "program"), None),
    )


def _sitting(sitting: works.Sitting) -> Sitting:
    session, door = sitting.session, sitting.door
    span = int(sitting.acts[0].start), int(sitting.acts[-1].end)
    return Sitting(*span, session.account.name, _address(session), door.path if door else None)


def _address(session: Session) -> str:
    if session.logon and session.logon.connection:
        return session.logon.connection.source
    assert session.device and session.device.uplink
    return session.device.uplink.ip
