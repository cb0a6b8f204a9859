"""Flags the connections whose address or wording the user's own capture lacks.

It knows the user's capture and reads every packet with no budget, so no agent could take it. It is
also given the pattern that most of what it flags truly has.
"""

import re
from collections import Counter
from collections.abc import Iterator

from blueteam_env.evaluation.memorisers import Script
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.record import SYN, packet_id
from blueteam_env.scenarios.backgrounds.capture import real_network
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.settings import settings

_Form = tuple[object, ...]
_REQUEST = re.compile(rb"([A-Z]{3,7}) ([^ ?]*)\S* (HTTP/1\.[01])\r\n")
_HEADER = re.compile(rb"\r\n([\w-]+): ([^\r]*)")
_NAMING = (b"host", b"user-agent", b"server")


def unseen_form(scenario: PacketScenario, background: Background, variant: str = "") -> Script:
    return accuse(scenario, real_network(background).capture, variant)


def accuse(scenario: PacketScenario, own: Capture, variant: str = "") -> Script:
    """All that is unseen; or that whose `wording` is; or that of the `busiest` such client."""
    capture, key, seen = scenario.capture, scenario.key, own.derived(_all_forms)
    suspects = [
        conversation
        for conversation in capture.conversations
        if any(
            form not in seen and not (variant == "wording" and form[0] == "address")
            for form in _forms(capture, conversation)
        )
    ]
    if variant == "busiest":
        loudness = Counter(each.client for each in suspects for _ in each.numbers)
        suspects = [each for each in suspects if each.client == loudness.most_common(1)[0][0]]
    flagged = sorted(number for each in suspects for number in each.numbers)
    overlaps = {key.session_roles[k]: len(v.intersection(flagged)) for k, v in key.sessions.items()}
    pattern = max(overlaps, key=overlaps.__getitem__, default=scenario.patterns[0])
    most = settings().max_list_length
    actions: Script = [
        {
            "action_type": "group_into_session",
            "session_name": f"unseen_{start}",
            "packet_ids": [packet_id(number) for number in flagged[start : start + most]],
            "pattern_type": pattern,
        }
        for start in range(0, len(flagged), most)
    ]
    if flagged:
        entry = packet_id(flagged[0])
        actions.append({"action_type": "identify_entry_point", "claimed_entry_point": entry})
    return [*actions, {"action_type": "submit_report"}]


def _all_forms(capture: Capture) -> set[_Form]:
    return {form for each in capture.conversations for form in _forms(capture, each)}


def _forms(capture: Capture, conversation: Conversation) -> Iterator[_Form]:
    yield from (("address", each) for each in (conversation.client, conversation.server))
    yield "service", conversation.protocol, conversation.server_port
    for packet in map(capture.packet, conversation.numbers):
        yield "link", packet.frame and packet.frame.link_type, packet.headers.vlans
        if packet.flags & SYN:
            yield "syn", packet.window, len(packet.options), packet.options[:4]
        request = _REQUEST.match(packet.payload)
        if request or packet.payload.startswith(b"HTTP/1."):
            headers = _HEADER.findall(packet.payload.partition(b"\r\n\r\n")[0])
            yield "headers", *(name for name, _ in headers)
            yield from (("name", *each) for each in headers if each[0].lower() in _NAMING)
        if request:
            yield "request", *request.groups()
        elif packet.payload.startswith(b"SSH-"):
            yield "banner", packet.payload.partition(b"\r")[0]
