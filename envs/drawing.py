"""Draws a `Picture` as HTML with an SVG graph. It needs no script, so a report can hold it too.

The graph has a lane for each machine and each account, and a column for each step, in order of
time. A step links to its entry in the list below, which holds its trail. The styles are in
`server/data/web/css/picture.css`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, tostring

from blueteam_env.envs.models import Outcome, Picture, PicturedStep
from blueteam_env.graders.siem import account_name, host_name

_WORDS: dict[Outcome, str] = {
    "found": "found",
    "missed": "missed",
    "wrong": "wrongly accused",
    "given": "given by the lead",
}
_LEAST_WIDTH, _WIDTH, _LABELS, _TOP = 620, 980, 150, 34
_NARROWEST, _WIDEST, _ROOM_FOR_A_TIME, _ROOM_FOR_AN_ID = 26, 90, 36, 58  # columns
_RADIUS, _ACCOUNT_LANE, _HEADING = 10, 17, 18
_LONGEST_NAME = 18
_LONG_GAP_HOURS = 1


def as_html(picture: Picture, prefix: str) -> str:
    """`prefix` keeps its ids apart from those of other drawings on the page."""
    return tostring(_Drawing(picture, prefix).figure(), encoding="unicode", method="html")


def as_tree(picture: Picture) -> list[Any]:
    """As `[tag, attributes, *children]`, for a page that may parse no markup."""

    def nested(node: Element) -> list[Any]:
        return [node.tag, node.attrib, *filter(None, [node.text]), *map(nested, node)]

    return nested(_Drawing(picture, "picture").figure())


def _tag(name: str, kind: str, *content: "str | Element | None", **attributes: object) -> Element:
    """An element of the class `kind`, which holds either text or other elements."""
    given = {key: f"{v:g}" if isinstance(v, float) else str(v) for key, v in attributes.items()}
    element = Element(name, given | ({"class": kind} if kind else {}))
    element.text = "".join(each for each in content if isinstance(each, str))
    element.extend(each for each in content if isinstance(each, Element))
    return element


class _Drawing:
    def __init__(self, picture: Picture, prefix: str) -> None:
        self._picture, self._steps, self._prefix = picture, picture.steps, prefix
        self._words = _WORDS | picture.words
        count = max(1, len(self._steps))
        self._column = min(_WIDEST, max(_NARROWEST, (_WIDTH - _LABELS) / count))
        self._width = max(_LEAST_WIDTH, _LABELS + self._column * count)
        self._lane = 38 if self._column >= _ROOM_FOR_AN_ID else 26
        hosts: dict[str, str] = {}
        for step in self._steps:
            hosts.setdefault(host_name(step.host), step.host)
        accounts = {account_name(s.account): s.account for s in self._steps if s.account}
        self._names = {"Machines": hosts, "Accounts": accounts}
        self._outcomes = {"Machines": picture.hosts, "Accounts": picture.accounts}
        self._host_y = {name: _TOP + self._lane * (at + 0.5) for at, name in enumerate(hosts)}
        self._middle = _TOP + self._lane * len(hosts) + _HEADING
        self._account_y = {
            name: self._middle + _ACCOUNT_LANE * (at + 0.5) for at, name in enumerate(accounts)
        }
        self._bottom = self._middle + _ACCOUNT_LANE * len(accounts)

    def figure(self) -> Element:
        return _tag(
            "figure",
            "picture",
            _tag("figcaption", "", *self._legend()),
            _tag("div", "graph", self._graph()) if self._steps else None,
            *self._others(),
            _tag("div", "steps", *(self._entry(*each) for each in enumerate(self._steps))),
        )

    def _legend(self) -> Iterator[Element]:
        counts = Counter(step.outcome for step in self._steps)
        if counts["wrong"] == len(self._steps):
            yield _tag("b", "", "There was no intruder.")
        for outcome, word in self._words.items():
            if count := counts[outcome]:
                yield _tag("span", outcome, _tag("i", "mark"), _tag("span", "", f"{count} {word}"))
        if left_out := self._picture.left_out:
            yield _tag("span", "faint", f"{left_out} more {self._words['wrong']}, not drawn")
        if self._steps:
            yield _tag("span", "faint advice", "Times are UTC. Click a step for its trail.")

    def _graph(self) -> Element:
        return _tag(
            "svg",
            "long" if self._column < _ROOM_FOR_A_TIME else "",
            *self._times(),
            *self._lanes("Machines", self._host_y, _TOP - 8),
            *self._lanes("Accounts", self._account_y, self._middle - 4),
            *self._moves(),
            *(self._node(*each) for each in enumerate(self._steps)),
            width=self._width,
            viewBox=f"0 0 {self._width:g} {self._bottom + 16:g}",
            **{"aria-label": "The intrusion over time"},
        )

    def _x(self, place: float) -> float:
        return _LABELS + self._column * (place + 0.5)

    def _point(self, place: int) -> tuple[float, float]:
        return self._x(place), self._host_y[host_name(self._steps[place].host)]

    def _times(self) -> Iterator[Element]:
        """Columns are evenly spaced, so a long pause is written out."""
        stride, free_from = 1 if self._column >= _ROOM_FOR_A_TIME else 2, 0.0
        for place, step in enumerate(self._steps):
            before, edge = self._steps[place - 1].time if place else "", self._x(place - 0.5)
            if before[:10] != step.time[:10] and edge >= free_from:
                yield _tag("text", "day", step.time[5:10], x=edge + 4, y=11)
                free_from = edge + _ROOM_FOR_A_TIME
            if place % stride == 0:
                yield _tag("text", "time", step.time[11:16], x=self._x(place), y=_TOP - 8)
            if (hours := _hours_between(before, step.time)) >= _LONG_GAP_HOURS:
                pause = f"{hours:.0f} h" if hours < 48 else f"{hours / 24:.0f} d"
                yield _tag("line", "pause", x1=edge, x2=edge, y1=_TOP, y2=self._bottom + 2)
                yield _tag("text", "time", pause, x=edge, y=self._bottom + 13)

    def _lanes(self, title: str, heights: Mapping[str, float], top: float) -> Iterator[Element]:
        if heights:
            yield _tag("text", "heading", title, x=0, y=top)
        for name, y in heights.items():
            shown, outcome = self._names[title][name], self._outcomes[title].get(name)
            label = shown if len(shown) <= _LONGEST_NAME else f"{shown[: _LONGEST_NAME - 1]}…"
            about = f"{shown}: {self._words[outcome]}" if outcome else shown
            sign = {"found": "✓", "missed": "?", "wrong": "✕"}.get(outcome or "", "")
            held = [
                self._x(place)
                for place, step in enumerate(self._steps)
                if step.outcome != "wrong" and name == _lane_of(step, title)
            ]
            yield _tag(
                "g",
                f"lane {outcome or ''}",
                _tag("title", "", about),
                _tag("text", "", sign, x=0, y=y + 4),
                _tag("text", "", label, x=13, y=y + 4),
                _tag("line", "rule", x1=_LABELS, x2=self._width, y1=y, y2=y),
                _tag("line", "held", x1=held[0], x2=held[-1], y1=y, y2=y) if held else None,
            )

    def _moves(self) -> Iterator[Element]:
        """A curve leads to a step from its account's last one, or else from its logon's source."""
        by_account: dict[str | None, int] = {}
        by_host: dict[str, int] = {}
        for place, step in enumerate(self._steps):
            if step.outcome == "wrong":
                continue
            account, host = _lane_of(step, "Accounts"), host_name(step.host)
            sources = [by_host[each] for each in step.sources if each in by_host and each != host]
            before = by_account.get(account) if account else None
            before = max(sources, default=None) if before is None else before
            if before is not None and host_name(self._steps[before].host) != host:
                (x0, y0), (x1, y1) = self._point(before), self._point(place)
                start, bend = x1 - self._column, x1 - self._column / 2
                curve = f"M{x0:g} {y0:g}H{start:g}C{bend:g} {y0:g} {bend:g} {y1:g} {x1:g} {y1:g}"
                yield _tag("path", "move", d=curve)
            by_account[account] = by_host[host] = place

    def _node(self, place: int, step: PicturedStep) -> Element:
        x, y = self._point(place)
        under = self._account_y.get(_lane_of(step, "Accounts") or "")
        corners = 3 if step.outcome == "wrong" else _RADIUS
        caption = step.technique if self._column >= _ROOM_FOR_AN_ID else None
        column = {"width": self._column, "height": self._bottom - _TOP}
        return _tag(
            "a",
            step.outcome,
            _tag("title", "", f"{place + 1}. {step.name} ({self._words[step.outcome]})"),
            _tag("rect", "column", x=self._x(place - 0.5), y=_TOP, rx=4, **column),
            _tag("line", "tie", x1=x, x2=x, y1=y, y2=under) if under else None,
            _tag("circle", "mark", cx=x, cy=under, r=3.5) if under else None,
            _tag("circle", "entry", cx=x, cy=y, r=_RADIUS + 3) if step.is_entry else None,
            _square(x, y, corners),
            _tag("text", "number", str(place + 1), x=x, y=y + 4),
            _tag("text", "technique", caption, x=x, y=y + _RADIUS + 12) if caption else None,
            href=f"#{self._prefix}-{place + 1}",
        )

    def _others(self) -> Iterator[Element]:
        """The names that have no lane."""
        for title, outcomes in self._outcomes.items():
            for outcome in ("missed", "wrong"):
                names = [n for n, o in outcomes.items() if o == outcome]
                if names := [each for each in names if each not in self._names[title]]:
                    words = (
                        f"{title.lower() if names[1:] else title.lower()[:-1]} {', '.join(names)}"
                    )
                    yield _tag("p", outcome, f"Also {self._words[outcome]}: the {words}.")

    def _entry(self, place: int, step: PicturedStep) -> Element:
        where = " · ".join(filter(None, [step.time[5:16], step.host, step.account]))
        tags = " · ".join(filter(None, ["entry" * step.is_entry, step.technique]))
        return _tag(
            "details",
            step.outcome,
            _tag(
                "summary",
                "",
                _tag("i", "mark", str(place + 1)),
                _tag("span", "name", step.name),
                _tag("span", "faint", tags),
                _tag("span", "faint where", where),
                _tag("span", "outcome", self._words[step.outcome]),
            ),
            _tag(
                "div",
                "trail",
                *(_tag("p", "", note) for note in step.notes),
                _tag("pre", "", f"Event {step.event_id}. {step.record}"),
                _tag("ol", "", *self._trail(step.trail)) if step.trail else None,
                id=f"{self._prefix}-{place + 1}",
            ),
        )

    def _trail(self, places: Iterable[int]) -> Iterator[Element]:
        for query in (self._picture.queries[place] for place in places):
            reason, sql = _tag("summary", "", query.why), _tag("pre", "", query.sql)
            yield _tag("li", "", _tag("details", "", reason, sql))


def _square(x: float, y: float, corners: float) -> Element:
    side = 2 * _RADIUS
    return _tag("rect", "mark", x=x - _RADIUS, y=y - _RADIUS, width=side, height=side, rx=corners)


def _lane_of(step: PicturedStep, title: str) -> str | None:
    if title == "Machines":
        return host_name(step.host)
    return account_name(step.account) if step.account else None


def _hours_between(first: str, second: str) -> float:
    with suppress(ValueError):
        start, end = (datetime.fromisoformat(each[:19]) for each in (first, second))
        return (end - start).total_seconds() / 3600
    return 0.0
