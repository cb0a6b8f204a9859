"""Packets as the agent sees them: the list, and one packet in full."""

from collections.abc import Iterator, Sequence
from typing import Any

from blueteam_env.envs.packet.models import PacketRecord
from blueteam_env.envs.packet.paging import check_offset, fitting, page
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.frameset import FrameSet
from blueteam_env.evidence.packets.record import TCP, Packet, packet_id
from blueteam_env.evidence.packets.summaries import endpoint, info, protocol_name
from blueteam_env.evidence.packets.text import escaped, is_text, preview, shortened, strings

_INFO_LENGTH, _PREVIEW_LENGTH = 120, 40
_TEXT_PAGE, _BINARY_PAGE, _HEX_SHOWN = 3000, 1500, 96


def stream_label(flow: Conversation) -> str:
    """Such as `tcp:7`, for the stream that `tcp.stream == 7` selects."""
    if flow.stream is None:
        return "-"
    return f"{'tcp' if flow.protocol == TCP else 'udp'}:{flow.stream}"


def packet_record(capture: Capture, number: int, *, revealed: bool) -> PacketRecord:
    """A record of the caller's own. Only what goes into it is shared between episodes."""
    record = PacketRecord.model_validate(capture.derived(_record_fields, number))
    if revealed:
        record.is_revealed = True
        record.full_payload = capture.packet(number).payload.decode(errors="backslashreplace")
    return record


def _record_fields(capture: Capture, number: int) -> dict[str, Any]:
    packet = capture.packet(number)
    return {
        "packet_id": packet_id(number),
        "timestamp": packet.time_us / 1e6,
        "src_ip": packet.src,
        "dst_ip": packet.dst,
        "src_port": packet.src_port,
        "dst_port": packet.dst_port,
        "protocol": protocol_name(packet),
        "payload_size": packet.payload_size,
        "ttl": packet.ttl,
        "flags": tuple(packet.flag_names),
        "payload_preview": preview(packet.payload, _PREVIEW_LENGTH),
        "length": packet.length,
        "stream": capture.conversation(number).stream,
        "info": shortened(info(capture, number), _INFO_LENGTH),
    }


def packet_list(
    capture: Capture, numbers: Sequence[int], offset: int, total: int, flagged: FrameSet
) -> str:
    if not total:
        return "No packet matches."
    rows = fitting(
        f"{packet_id(number)}{'*' * (flagged >> number & 1)} {capture.seconds(number):.3f} "
        f"{stream_label(capture.conversation(number))} {_route(capture.packet(number))} "
        f"{capture.packet(number).length} {shortened(info(capture, number), _INFO_LENGTH)}"
        for number in numbers
    )
    heading = f"{total} packets: id (* flagged), seconds, stream, from > to, bytes, info"
    return page([heading], rows, offset, total)


def packet_detail(capture: Capture, number: int, offset: int) -> str:
    packet = capture.packet(number)
    check_offset(offset, len(packet.payload), "bytes of payload")
    lines = [
        f"{packet_id(number)} at {capture.seconds(number):.6f} s, "
        f"{stream_label(capture.conversation(number))} {_route(packet)}, {packet.length} bytes",
        f"{protocol_name(packet)} ttl={packet.ttl} id={packet.ip_id & 0xFFFF}{_tcp_header(packet)}",
        f"Info: {shortened(info(capture, number), 400)}",
        *_payload(packet, offset),
    ]
    return "\n".join(lines)


def _route(packet: Packet) -> str:
    return f"{endpoint(packet.src, packet.src_port)} > {endpoint(packet.dst, packet.dst_port)}"


def _tcp_header(packet: Packet) -> str:
    if packet.protocol != TCP:
        return ""
    return (
        f" flags={','.join(packet.flag_names)} seq={packet.seq & 0xFFFFFFFF}"
        f" ack={packet.ack & 0xFFFFFFFF} window={packet.window}"
    ) + (f" options={packet.options.hex()}" if packet.options else "")


def _payload(packet: Packet, offset: int) -> Iterator[str]:
    payload = packet.payload
    lost = packet.payload_size - len(payload)
    yield f"Payload: {packet.payload_size} bytes" + (
        f", {lost} of them not captured" if lost else ""
    )
    if is_text(payload[offset:]):
        end = offset + _TEXT_PAGE
        if payload:
            yield f"Text: {escaped(payload[offset:end])}"
    else:
        end = offset + _BINARY_PAGE
        yield f"Hex from byte {offset}: {payload[offset : offset + _HEX_SHOWN].hex(' ', -4)}"
        if found := strings(payload[offset:end]):
            yield f"Strings: {escaped(b' | '.join(found))}"
    if end < len(payload):
        yield f"[{len(payload) - end} more bytes: repeat with offset={end}]"
