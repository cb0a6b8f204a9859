"""Reads the answer key off a recording's provenance, as far as the trail reaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from blueteam_env.graders.packet_enterprise import Activity, EnterpriseKey, Intrusion
from blueteam_env.scenarios.packet.enterprise.scenario import stages
from blueteam_env.scenarios.packet.enterprise.trail import Trail
from blueteam_env.world import events
from blueteam_env.world.permits import opens_shell
from blueteam_env.world.sensors.tap.recorder import Stream
from blueteam_env.world.state import Deed, Software, Ticket
from blueteam_env.world.traffic import Traffic
from blueteam_env.world.visits import ORDER_SECONDS, Visit

_SHELL, _COMMAND, _DOWNLOAD, _CALL = "T1021", "T1190", "T1105", "T1071.001"
_WAYS = {"vpn": "on the VPN", "home": "on the VPN", "site": "through the public site"}


def origin_of(visit: Visit) -> str:
    assert visit.device.uplink
    return f"{visit.channel} on {visit.machine.name}" if visit.channel else visit.device.uplink.ip


def count_tags(traffic: Traffic, streams: Sequence[Stream]) -> int:
    """The most sessions that a right report can need."""
    by_deed = _by_deed(traffic, streams)
    deeds = [deed for visit in traffic.faults for deed in visit.deeds]
    return len({tag for deed in deeds for tag, _ in _tagged(deed, by_deed[deed])})


def write_key(traffic: Traffic, streams: Sequence[Stream], trail: Trail) -> EnterpriseKey:
    by_deed = _by_deed(traffic, streams)
    campaigns: defaultdict[str, list[int]] = defaultdict(list)
    intrusions, controlling = [], []
    for visit, fault in traffic.faults.items():
        tagged = [pair for deed in visit.deeds for pair in _tagged(deed, by_deed[deed])]
        controlling += tagged
        hop, shown = trail.shown.get(origin_of(visit), (0, set()))
        if found := [(tag, stream.frame) for tag, stream in tagged if stream.frame in shown]:
            for tag, frame in found:
                campaigns[tag].append(frame)
            calls = [frame for tag, frame in found if tag == _CALL]
            intrusions.append(
                Intrusion(
                    story=f"An intruder came {_WAYS.get(visit.way, 'through a program')}, "
                    f"from {origin_of(visit)}. "
                    f"No ticket vouches for that: {fault}.",
                    connections=tuple(sorted(frame for _, frame in found)),
                    entries=(*(each.frame for each in by_deed[visit.deeds[0]]), *calls[:1]),
                    hop=hop,
                )
            )
    doubtful = set(_under_control(controlling, streams))
    honest = [
        Activity(story=_story(deed), connections=frames)
        for deed, own in by_deed.items()
        if deed.intruder is None and (frames := tuple(s.frame for s in own if s not in doubtful))
    ]
    return EnterpriseKey(
        campaigns={tag: tuple(sorted(campaigns[tag])) for tag in stages() if tag in campaigns},
        intrusions=tuple(sorted(intrusions, key=lambda each: each.connections)),
        honest=tuple(honest),
        trail=tuple(trail.hops),
    )


def _by_deed(traffic: Traffic, streams: Sequence[Stream]) -> defaultdict[Deed, list[Stream]]:
    by_deed: defaultdict[Deed, list[Stream]] = defaultdict(list)
    for stream in streams:
        by_deed[traffic.history.world.provenance[stream.exchange.event]].append(stream)
    return by_deed


def _tagged(deed: Deed, streams: Sequence[Stream]) -> Iterator[tuple[str, Stream]]:
    """The connections of a step that show its technique, or a logon or command on the way."""
    own = [
        (tag, stage["ports"])
        for tag, stage in stages().items()
        if deed.technique in stage.get("techniques", "").split()
    ]
    for stream in streams:
        event = stream.exchange.event
        if isinstance(event, events.Connection) and opens_shell(event, deed):
            yield _SHELL, stream
        elif isinstance(event, events.Request):
            yield from [(_COMMAND, stream)] * (event.method == "POST")
        elif own and stream.exchange.port in own[0][1] and _is_telling(stream, own[0][0], streams):
            yield own[0][0], stream


def _is_telling(stream: Stream, tag: str, step: Sequence[Stream]) -> bool:
    match stream.exchange.event:
        case events.Tunnel(action=action):
            return action == "up"
        case events.Lookup(answer=answer):
            return answer is None
        case _:
            # The browsing that leads to a download is the victim's own.
            return tag != _DOWNLOAD or stream is step[-1]


def _under_control(tagged: list[tuple[str, Stream]], streams: Sequence[Stream]) -> Iterator[Stream]:
    """What left a machine just when an intruder could have made it so."""
    spans = defaultdict(list)
    for tag, stream in tagged:
        made, at = stream.exchange, stream.exchange.event.at
        if tag == _SHELL:
            spans[made.server_name].append((at, at + made.duration))
        elif tag in (_COMMAND, _CALL):
            machine = made.server_name if tag == _COMMAND else made.client_name
            spans[machine].append((at, at + ORDER_SECONDS))
    for stream in streams:
        made = stream.exchange
        if any(start <= made.event.at <= end for start, end in spans.get(made.client_name, ())):
            yield stream


def _story(deed: Deed) -> str:
    match deed.clearance:
        case Ticket(number=number):
            return f"{deed.story}, under {number}"
        case Software(name=name):
            return f"{deed.story}; the software list has {name}"
        case _:
            return f"{deed.story}, under no control from outside" if deed.technique else deed.story
