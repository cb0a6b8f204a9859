"""A whole capture."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from blueteam_env.evidence.packets.conversations import Conversation, conversation_of_each
from blueteam_env.evidence.packets.protocols.dissection import dissect
from blueteam_env.evidence.packets.protocols.pipe import Message
from blueteam_env.evidence.packets.record import Packet

T = TypeVar("T")


class Capture:
    """Packets in capture order. Whatever is derived from them is worked out when first needed."""

    def __init__(self, packets: Iterable[Packet]) -> None:
        self.packets = tuple(packets)
        self._derived: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.packets)

    def packet(self, number: int) -> Packet:
        return self.packets[number - 1]

    def seconds(self, number: int) -> float:
        """The time of a frame since the first one."""
        return (self.packets[number - 1].time_ns - self.packets[0].time_ns) / 1e9

    @cached_property
    def conversations(self) -> list[Conversation]:
        """In the order of their first packets."""
        return list(dict.fromkeys(self._conversation_of))

    def conversation(self, number: int) -> Conversation:
        return self._conversation_of[number - 1]

    def messages_in(self, conversation: Conversation) -> dict[int, list[Message]]:
        """The application's messages, by the number of the frame that completes them."""
        return self.derived(_dissected, conversation)

    def messages(self, number: int) -> list[Message]:
        return self.messages_in(self.conversation(number)).get(number, [])

    def derived(self, work_out: Callable[..., T], *arguments: Any) -> T:
        """`work_out(self, *arguments)`, kept for every episode that plays this capture."""
        key = (work_out, *arguments)
        if key not in self._derived:
            self._derived[key] = work_out(self, *arguments)
        result: T = self._derived[key]
        return result

    @cached_property
    def _conversation_of(self) -> list[Conversation]:
        return list(conversation_of_each(self.packets))


def _dissected(capture: Capture, conversation: Conversation) -> dict[int, list[Message]]:
    return dissect(conversation, [capture.packet(number) for number in conversation.numbers])
