"""HTTP/1: a message belongs to the frame that brings its last byte."""

import re
import zlib
from urllib.parse import unquote_to_bytes

from blueteam_env.evidence.packets.protocols.pipe import Fields, Message, Pipe, Reading
from blueteam_env.evidence.packets.text import escaped

HEADER_FIELDS = {
    name.replace("_", "-").encode(): f"http.{name}"
    for name in (
        "accept", "accept_encoding", "accept_language", "authorization", "cache_control",
        "connection", "content_encoding", "content_type", "cookie", "host", "location", "referer",
        "server", "set_cookie", "transfer_encoding", "upgrade", "user_agent", "x_forwarded_for",
    )
}  # fmt: skip
_METHODS = (
    rb"GET|POST|HEAD|PUT|DELETE|OPTIONS|PATCH|TRACE|CONNECT|PROPFIND|PROPPATCH|MKCOL|COPY|MOVE"
    rb"|LOCK|UNLOCK|SEARCH|REPORT|NOTIFY|SUBSCRIBE|UNSUBSCRIBE|M-[A-Z]+"
)
_REQUEST_LINE = re.compile(rb"(%s) +([^ \r\n]*) *([^\r\n]*)" % _METHODS)
_STATUS_LINE = re.compile(rb"(HTTP/[^ \r\n]*) +([0-9]{3}) *([^\r\n]*)")
_LOOKS_LIKE = re.compile(rb"HTTP/1\.|[^\r\n]*HTTP/1\.[01]\r?\n")
_LINE_END, _HEAD_END = re.compile(rb"[\r\n]"), re.compile(rb"\n\r?\n")
_NEWLINE = re.compile(rb"\n")
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,8}")
_SEEN, _ASKED_FOR_HEAD = "http", "HEAD"
_MAX_INFLATION = 16  # times, so that a zip bomb in the traffic stays small
_MAX_FORM_FIELDS = 200
_SUMMARY_LENGTH = 400


def looks_like(payload: bytes) -> bool:
    return bool(_LOOKS_LIKE.match(payload))


def parse(pipe: Pipe) -> Reading[None]:
    first = yield from pipe.peek(1)
    line = (yield from pipe.peek_through(_LINE_END)) if b" " <= first <= b"~" else b""
    request, status = _REQUEST_LINE.match(line), _STATUS_LINE.match(line)
    if request:
        yield from _request(pipe, *request.groups())
    elif status:
        yield from _response(pipe, *status.groups())
    elif (data := pipe.drain()) and _SEEN in pipe.notes:
        pipe.emit(Message("http", "Continuation", data, [("http.file_data", data)]))


def _request(pipe: Pipe, method: bytes, uri: bytes, version: bytes) -> Reading[None]:
    head = yield from pipe.take_through(_HEAD_END)
    headers, fields = _headers(head, "http.request.line")
    body = yield from _body(pipe, headers)
    fields += [
        ("http.request", 1),
        ("http.request.method", method),
        ("http.request.uri", uri),
        ("http.request.version", version),
    ]
    path, has_query, query = uri.partition(b"?")
    if has_query:
        fields += [("http.request.uri.path", path), ("http.request.uri.query", query)]
    if b"host" in headers:
        origin = b"" if uri.startswith((b"http://", b"https://")) else b"http://" + headers[b"host"]
        fields.append(("http.request.full_uri", origin + uri))
    (pipe.notes.add if method == b"HEAD" else pipe.notes.discard)(_ASKED_FOR_HEAD)
    _emit(pipe, b"%s %s" % (method, uri), head, body, headers, fields)


def _response(pipe: Pipe, version: bytes, code: bytes, phrase: bytes) -> Reading[None]:
    head = yield from pipe.take_through(_HEAD_END)
    headers, fields = _headers(head, "http.response.line")
    if code.startswith((b"1", b"204", b"304")) or _ASKED_FOR_HEAD in pipe.notes:
        body = b""
    else:
        body = yield from _body(pipe, headers, may_end_at_close=True)
    fields += [
        ("http.response", 1),
        ("http.response.code", int(code)),
        ("http.response.phrase", phrase),
        ("http.response.version", version),
    ]
    _emit(pipe, b"%s %s" % (code, phrase), head, body, headers, fields)


def _headers(head: bytes, line_field: str) -> tuple[dict[bytes, bytes], Fields]:
    headers: dict[bytes, bytes] = {}
    fields: Fields = []
    for line in head.splitlines(keepends=True)[1:]:
        name, colon, value = line.partition(b":")
        if not colon:
            continue
        name, value = name.lower(), value.strip()
        headers[name] = value
        fields.append((line_field, line))
        if name in HEADER_FIELDS:
            fields.append((HEADER_FIELDS[name], value))
    if (length := _content_length(headers)) is not None:
        fields.append(("http.content_length", length))
    return headers, fields


def _content_length(headers: dict[bytes, bytes]) -> int | None:
    digits = headers.get(b"content-length", b"")
    return int(digits) if digits.isdigit() and len(digits) < 19 else None


def _body(
    pipe: Pipe, headers: dict[bytes, bytes], may_end_at_close: bool = False
) -> Reading[bytes]:
    if b"chunked" in headers.get(b"transfer-encoding", b"").lower():
        return (yield from _chunks(pipe))
    if (length := _content_length(headers)) is not None:
        return (yield from pipe.take(length))
    if may_end_at_close and headers.get(b"connection", b"").lower() != b"keep-alive":
        return (yield from pipe.take_until_closed())
    return b""


def _chunks(pipe: Pipe) -> Reading[bytes]:
    chunks = []
    while digits := _CHUNK_SIZE.match((yield from pipe.take_through(_NEWLINE))):
        size = int(digits[0], 16)
        chunks.append((yield from pipe.take(size)))
        yield from pipe.take_through(_NEWLINE)
        if not size:
            break
    return b"".join(chunks)


def _emit(
    pipe: Pipe,
    summary: bytes,
    head: bytes,
    body: bytes,
    headers: dict[bytes, bytes],
    fields: Fields,
) -> None:
    if content := _inflated(body) if b"content-encoding" in headers else body:
        fields.append(("http.file_data", content))
    if content and b"x-www-form-urlencoded" in headers.get(b"content-type", b""):
        summary += b" " + content[:_SUMMARY_LENGTH]
        for pair in content.replace(b"+", b" ").split(b"&")[:_MAX_FORM_FIELDS]:
            key, _, value = map(unquote_to_bytes, pair.partition(b"="))
            fields += [("urlencoded-form.key", key), ("urlencoded-form.value", value)]
    pipe.notes.add(_SEEN)
    pipe.emit(Message("http", escaped(summary, _SUMMARY_LENGTH), head + body, fields))


def _inflated(body: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=47).decompress(body, _MAX_INFLATION * len(body) + 1)
    except zlib.error:
        return body
