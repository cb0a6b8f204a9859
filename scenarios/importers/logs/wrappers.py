"""Takes events out of what search tools wrap them in, and lays nested fields side by side."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from xml.etree import ElementTree

import orjson

from blueteam_env.scenarios.importers.logs.records import Record
from blueteam_env.scenarios.importers.logs.sources import catalogue

# Elasticsearch's, Splunk's and AWS's. A record with none of these fields is no wrapper.
_LISTS = ("Records", "Events", "events", "hits", "results")
_TEXTS = ("_raw", "CloudTrailEvent")
MARKS = frozenset({*_LISTS, *_TEXTS, "_source", "result", "lastrow", "event", "Payload"})
_BESIDE = {
    "result": {"preview", "offset", "lastrow", "result"},
    "event": {"time", "host", "source", "sourcetype", "index", "fields", "event"},
}
_DEEPEST = 6
_ESCAPE = re.compile(r'\\["\\]|&(?:lt|gt|amp);')
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}


def unwrapped(record: Record) -> Iterator[Record]:
    """The events in a record, which is most often itself the one event."""
    inner = _inner(record)
    if inner is None:
        yield record
    else:
        for each in inner:
            yield from unwrapped(each)


def _inner(record: Record) -> list[Record] | None:
    if isinstance(source := record.get("_source"), dict):
        return [source]
    for name, beside in _BESIDE.items():
        if isinstance(event := record.get(name), dict) and record.keys() <= beside:
            return [event | {k: record[k] for k in record.keys() & {"time", "host"} - event.keys()}]
    if record.keys() <= _BESIDE["result"] - {"result"}:  # the end of Splunk's export
        return []
    for name in _TEXTS:
        if event := _parsed(record.get(name)):
            is_dated = "Event" in event or "_time" not in record or _has_time(event)
            return [event if is_dated else event | {"_time": record["_time"]}]
    if (payload := _parsed(record.get("Payload"))) and payload.keys() & {"EventData", "UserData"}:
        return [record | {"Payload": payload}]
    return _listed(record)


def _listed(record: Record) -> list[Record] | None:
    """An event that only holds a list has a time of its own, and a wrapper has none."""
    for name in _LISTS:
        held = record.get(name)
        if name == "hits" and isinstance(held, dict):
            held = held.get("hits")
        is_list = isinstance(held, list) and all(isinstance(each, dict) for each in held)
        if is_list and not _has_time(record):
            return list(held or ())
    return None


def _has_time(record: Record) -> bool:
    times = {each.lower() for each in catalogue()["sources"]["other"]["time"]}
    return not times.isdisjoint(key.lstrip("@_").lower() for key in record)


def is_preview(record: Record) -> bool:
    """Splunk's export gives a running search's results so far, and then all of them again."""
    return record.get("preview") is True and record.keys() <= _BESIDE["result"]


def unescaped(text: str) -> str:
    """Wazuh leaves the escapes of XML and of JSON in a value."""
    return _ESCAPE.sub(lambda found: _ENTITIES.get(found[0], found[0][1]), text)


def sysmon_fields(message: str) -> dict[str, str]:
    """A command line can hold what looks like a further field, so a repeated one keeps both."""
    parts = _sysmon_line().split(message)
    fields: dict[str, str] = {}
    for name, value in zip(parts[1::2], parts[2::2], strict=True):
        fields[name] = f"{fields[name]}\n{value}" if name in fields else value
    return fields


@cache
def _sysmon_line() -> re.Pattern[str]:
    return re.compile(rf"\r?\n({'|'.join(catalogue()['sysmon']['fields'].split())}): ?")


def _parsed(text: object) -> Record | None:
    """A record that was written as text within another."""
    if not isinstance(text, str):
        return None
    try:
        if text.startswith("<Event"):
            return {"Event": _element(ElementTree.fromstring(text))}
        record: Record | None = orjson.loads(text) if text.startswith("{") else None
    except (ValueError, ElementTree.ParseError):
        return None
    return record


def _element(element: ElementTree.Element) -> Any:
    if not len(element) and not element.attrib:
        return element.text
    fields: Record = {**element.attrib, **({"#text": element.text} if element.text else {})}
    for child in element:
        tag = child.tag.rpartition("}")[2]
        if tag != "Data":
            fields[tag] = _element(child)
        elif name := child.get("Name"):
            fields[name] = child.text or ""
        else:
            fields.setdefault(tag, []).append(child.text)
    return fields


def flattened(record: Record) -> Record:
    """Each nested field under its path, with dots between the parts."""
    flat: Record = {}
    _flatten(record, "", flat, _whole(), _DEEPEST)
    return flat


def _flatten(record: Record, path: str, flat: Record, whole: frozenset[str], depth: int) -> None:
    for name, value in record.items():
        if type(value) is dict and depth and name not in whole:
            _flatten(value, f"{path}{name}.", flat, whole, depth - 1)
        elif name == "Data" and type(value) is list and all(map(_is_named, value)):
            flat.update({path + str(each["@Name"]): each.get("#text") for each in value})
        else:
            flat[path + name] = value


def _is_named(item: object) -> bool:
    """As converters of XML write `<Data Name="Image">`."""
    return isinstance(item, dict) and "@Name" in item


@cache
def _whole() -> frozenset[str]:
    return frozenset(catalogue()["whole"])
