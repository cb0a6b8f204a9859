"""One direction of a TCP connection, as a parser sees it.

A parser is a generator. It reads with `yield from`, which waits for later segments, so it is
written as if the whole stream were there.
"""

import re
from collections.abc import Callable, Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]
Fields: TypeAlias = list[tuple[str, int | bytes]]
Parser: TypeAlias = Callable[["Pipe"], Reading[None]]

_LONGEST_DELIMITER = 3


class Message(NamedTuple):
    """One unit of an application protocol."""

    protocol: str  # its name in a display filter
    summary: str  # one line of ASCII
    data: bytes
    fields: Fields


class Pipe:
    """Bytes that have arrived in order, and the messages that a parser has made of them."""

    def __init__(self, parser: Parser, notes: set[str]) -> None:
        self.notes = notes  # what the two directions tell each other
        self.wanted = 0  # how many more bytes the parser knows that its message has
        self._buffer = bytearray()
        self._messages: list[Message] = []
        self._cut = self._closed = False
        self._steps = self._run(parser)

    def feed(self, data: bytes, *, cut: bool, closed: bool) -> list[Message]:
        """The messages that a segment completes. One that the snap length `cut` ends its own."""
        self._buffer += data
        self._cut, self._closed, self._messages = cut, closed, []
        next(self._steps)
        return self._messages

    def emit(self, message: Message) -> None:
        self._messages.append(message)

    def announce(self, protocol: str) -> None:
        """Count this frame as the protocol's, as Wireshark does where a message only begins."""
        self._messages.append(Message(protocol, "", b"", []))

    def wait(self) -> Reading[None]:
        """Until there is something to read."""
        while not self._buffer:
            yield

    def peek(self, size: int) -> Reading[bytes]:
        while len(self._buffer) < size and not self._cut:
            self.wanted = size - len(self._buffer)
            yield
        self.wanted = 0
        return bytes(self._buffer[:size])

    def take(self, size: int) -> Reading[bytes]:
        data = yield from self.peek(size)
        del self._buffer[:size]
        return data

    def peek_through(self, delimiter: re.Pattern[bytes]) -> Reading[bytes]:
        searched = 0
        while not (found := delimiter.search(self._buffer, searched)) and not self._cut:
            searched = max(0, len(self._buffer) - _LONGEST_DELIMITER)
            yield
        return bytes(self._buffer[: found.end() if found else None])

    def take_through(self, delimiter: re.Pattern[bytes]) -> Reading[bytes]:
        data = yield from self.peek_through(delimiter)
        del self._buffer[: len(data)]
        return data

    def take_until_closed(self) -> Reading[bytes]:
        while not (self._closed or self._cut):
            yield
        return self.drain()

    def drain(self) -> bytes:
        """Whatever has arrived."""
        data = bytes(self._buffer)
        self._buffer.clear()
        return data

    def _run(self, parser: Parser) -> Reading[None]:
        while True:
            yield from self.wait()
            yield from parser(self)
