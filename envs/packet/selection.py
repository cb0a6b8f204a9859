"""Reads the ways in which an action names packets."""

from collections.abc import Iterable

from blueteam_env.errors import ActionError
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.conversations import Conversation
from blueteam_env.evidence.packets.frameset import FrameSet, first_frames, frame_set, members
from blueteam_env.evidence.packets.record import frame_number, packet_id
from blueteam_env.settings import settings


def number_of(capture: Capture, identifier: str) -> int:
    number = frame_number(identifier)
    if number is None or not 1 <= number <= len(capture):
        raise ActionError(
            f"there is no packet {identifier[:40]!r}; "
            f"ids run from {packet_id(1)} to {packet_id(len(capture))}"
        )
    return number


def matching(capture: Capture, display_filter: str) -> FrameSet:
    """What a filter selects. An empty one selects everything."""
    if not display_filter.strip():
        return first_frames(len(capture))
    # Imported here because the parser takes as long to load as the rest of the environment.
    from blueteam_env.evidence.packets.filters.parser import compile_filter

    return compile_filter(display_filter).select(capture)


def flows_of(capture: Capture, frames: FrameSet) -> list[Conversation]:
    """The conversations that these packets are in, in the order of their first packets."""
    touched = set(map(capture.conversation, members(frames)))
    return sorted(touched, key=lambda flow: flow.numbers[0])


def chosen(
    capture: Capture,
    one: str | None,
    many: list[str] | str | None,
    display_filter: str | None,
    whole_flows: bool,
) -> FrameSet:
    """All that `packet_id`, `packet_ids` and `filter` name between them."""
    listed = [many] if isinstance(many, str) else many or []
    identifiers = _split(listed if one is None else [one, *listed])
    has_filter = bool(display_filter and display_filter.strip())
    if not identifiers and not has_filter:
        raise ActionError("name the packets with packet_id, packet_ids or filter")
    frames = frame_set(number_of(capture, each) for each in identifiers)
    if display_filter and has_filter:
        frames |= matching(capture, display_filter)
    if whole_flows:
        return frame_set(number for flow in flows_of(capture, frames) for number in flow.numbers)
    return frames


def _split(texts: Iterable[str]) -> list[str]:
    identifiers = " ".join(texts).replace(",", " ").split()
    limit = settings().max_list_length
    if len(identifiers) > limit:
        raise ActionError(f"packet_ids is over the limit of {limit} items; use a filter")
    return identifiers
