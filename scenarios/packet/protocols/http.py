"""HTTP/1 requests and responses."""

import time
from functools import cache, lru_cache
from http import HTTPStatus

from blueteam_env.evidence.packets.record import Packet
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import SECOND, Message, answer
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.wordlists import table

FORM = "application/x-www-form-urlencoded"
HTML = "text/html; charset=utf-8"
_PADDING = "Cookie: _ga=\r\n"
_PAGE_END = b"</ul></body></html>\n"


@cache
def template(name: str) -> str:
    """The head of one client's requests, without the empty line that ends it."""
    return str(table("packet/data/requests.toml")[name]).replace("\n", "\r\n")


def head(call: Call, client: str, target: str, method: str = "GET", **values: object) -> str:
    """A request line and headers, in the order in which that client writes them."""
    agent = call.client.user_agent
    if call.flow.remark:
        agent = f"{agent} ({call.flow.remark})"
    fields = {"method": method, "target": target, "host": call.name, "agent": agent}
    return template(client).format_map(fields | values)


def request(call: Call, lines: str, body: bytes = b"", content_type: str = FORM) -> bytes:
    """A whole request. A cookie brings it up to the size that the row gives."""
    if body:
        lines += f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n"
    missing = call.sent() - len(lines) - len(body) - len(_PADDING) - 2
    if missing > 0:
        lines += f"Cookie: _ga={filler(call.dice, missing).hex()[:missing]}\r\n"
    return lines.encode() + b"\r\n" + body


def browser(call: Call, target: str, body: str = "", *, referer: str = "") -> bytes:
    """What a browser sends, or a script that drives one: a POST if there is a form to send."""
    lines = head(call, "browser", target, "POST" if body else "GET")
    if referer:
        lines += f"Referer: http://{call.name}{referer}\r\n"
        lines += f"Cookie: {call.site.cookie}={call.token()}\r\n"
    return request(call, lines, body.encode())


def response_head(
    call: Call, status: int, content_type: str, length: int, extra: str = ""
) -> bytes:
    return (
        f"HTTP/1.1 {_status_line(status)}\r\nServer: {call.site.software}\r\n"
        f"Date: {_date(call.flow.start_us // SECOND)}\r\nContent-Type: {content_type}\r\n"
        f"Content-Length: {length}\r\n{extra}\r\n"
    ).encode()


def respond(
    call: Call, status: int, body: bytes = b"", content_type: str = HTML, extra: str = ""
) -> Message:
    """A response with exactly this body."""
    return answer(response_head(call, status, content_type, len(body), extra) + body)


def page(call: Call, status: int = 200, notice: str = "", extra: str = "") -> Message:
    """One of the site's pages, of the size that the row gives, with `notice` at its top."""
    top = f"<!doctype html><html><head><title>{call.name}</title></head><body>{notice}<ul>".encode()
    size = call.received(1100)
    size -= len(response_head(call, status, HTML, size, extra)) + len(top) + len(_PAGE_END)
    listing = call.site.listing * (size // len(call.site.listing) + 1)
    rows = listing[: listing.rfind(b"\n", 0, max(size, 0)) + 1]
    return respond(call, status, top + rows.ljust(size) + _PAGE_END, extra=extra)


def binary(call: Call, content_type: str, magic: bytes) -> Message:
    """A file of the size that the row gives."""
    size = call.received(2000)
    size -= len(response_head(call, 200, content_type, size)) + len(magic)
    return respond(call, 200, magic + filler(call.dice, size), content_type)


def dated(packet: Packet) -> Packet:
    """The packet, with its own time in the Date header if it begins a response.

    A voice cannot know that time, since pauses are stretched after it has spoken.
    """
    if not packet.payload.startswith(b"HTTP/1.1 "):
        return packet
    before, header, after = packet.payload.partition(b"\r\nDate: ")
    date = _date(packet.time_us // SECOND).encode()[: len(after)]
    if after.startswith(date):
        return packet
    return packet._replace(payload=before + header + date + after[len(date) :])


@cache
def _status_line(status: int) -> str:
    return f"{status} {HTTPStatus(status).phrase}"


@lru_cache(maxsize=64)
def _date(seconds: int) -> str:
    # Unlike strftime, asctime ignores the locale.
    weekday, month, day, clock, year = time.asctime(time.gmtime(seconds)).split()
    return f"{weekday}, {day:0>2} {month} {year} {clock} GMT"
