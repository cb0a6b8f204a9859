"""Reads the cells of a flow table as flow meters, pandas and spreadsheets write them."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from itertools import product

from blueteam_env.evidence.packets.record import ICMP, IPV4, IPV6, TCP, UDP
from blueteam_env.scenarios.wordlists import table

_MISSING = {"", "nan", "inf", "-inf", "infinity", "-infinity", "na", "n/a", "#n/a", "null", "none"}
_GROUPED = re.compile(
    r"(-?[1-9][0-9]{0,2}(?P<mark>[,.' \xa0\u202f])[0-9]{3}(?:(?P=mark)[0-9]{3})*)"
    r"(?:(?!(?P=mark))[.,][0-9]+)?"
)
_UNCLEAR = re.compile(r"-?[1-9][0-9]{0,2}[.,]000")
_CLOCK = re.compile(
    r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE
)
_MINUTES_ONLY = re.compile(r"\s*[0-9]{2}:[0-9]{2}[.,][0-9]")  # all that Excel saves of a fine time
_EPOCH = re.compile(r"([0-9]{10})(?:\.?([0-9]+))?")
_PROTOCOLS = {"tcp": TCP, "udp": UDP, "icmp": ICMP}
_ETHER_TYPES = (IPV4, IPV6)  # which PyPI's cicflowmeter writes in the protocol's place
_DAY = 86_400
# Milliseconds come last, as `1.234` read the wrong way makes either of the others look like them.
_UNITS = (1, 10**6, 1000)


class AmbiguousCellError(Exception):
    """A cell that can be read in two ways. It stops the import, where a bad one skips its row."""


def squeezed(name: str) -> str:
    """A column's name or a label, as the spellings in `data/flow_tables.toml` are compared."""
    return re.sub("[^a-z0-9]", "", name.lower())


@lru_cache(maxsize=1024)
def pattern_of(label: str) -> str | None:
    """The pattern that a label means, or "benign"; None if there is no traffic model for it."""
    spelling = squeezed(label)
    for pattern, spellings in table("importers/data/flow_tables.toml")["labels"].items():
        if spelling == squeezed(pattern) or spelling in spellings:
            return str(pattern)
    return None


def whole_number(cell: str, delimiter: str, *, may_round: bool = False) -> int | None:
    """A count, port or duration; None for an empty, infinite or NaN cell.

    These columns hold no fractions, so `1.234` and `1,234` can only be thousands. Any other
    fraction is a sign of a table that was scaled for a model, and is refused unless `may_round`.
    """
    text = cell.strip().removesuffix(".0")
    if text.isdecimal():
        return int(text)
    if text.lower() in _MISSING:
        return None
    if _UNCLEAR.fullmatch(text):
        if delimiter != ",":
            raise AmbiguousCellError(f"{text} could be {text[:-4]} or {text[:-4]}000")
        text = text.removesuffix(".000")
    grouped = _GROUPED.fullmatch(text)
    number = float(grouped[1].replace(grouped["mark"], "") if grouped else text.replace(",", "."))
    if not math.isfinite(number):
        return None
    if not (may_round or number.is_integer()):
        raise ValueError
    return round(number)


def protocol_number(cell: str, delimiter: str) -> int | None:
    number = _PROTOCOLS.get(cell.strip().lower()) or whole_number(cell, delimiter)
    return None if number in _ETHER_TYPES else number


def unit_of(duration: str, amount: int, rate: str) -> int | None:
    """The microseconds in a duration's unit, if `amount` at `rate` a second bears one out."""
    for unit, length, speed in product(_UNITS, _readings(duration), _readings(rate)):
        if 0.5 * amount < length * unit / 10**6 * speed < 2 * amount:
            return unit
    return None


def scaled(cell: str, unit: int) -> int | None:
    """The microseconds of a duration in a larger unit, where `1.234` is a fraction."""
    return next((round(number * unit) for number in _readings(cell)), None)


def _readings(cell: str) -> list[float]:
    """What a number may mean: its mark as a decimal point, then as one between thousands."""
    text = cell.strip()
    spellings = [text.replace(",", ".")]
    if grouped := _GROUPED.fullmatch(text):
        spellings.append(text.replace(grouped["mark"], "").replace(",", "."))
    numbers = []
    for spelling in spellings:
        with suppress(ValueError):
            numbers.append(float(spelling))
    return [number for number in numbers if abs(number) < 1e30]


@lru_cache(maxsize=4096)
def address(cell: str) -> str:
    return str(ip_address(cell.strip()))


@lru_cache(maxsize=4096)
def moment(cell: str) -> tuple[str, int]:
    """The day, as it is written, and the microseconds since its midnight.

    Days are only ever compared for equality, so it does not matter whether 5/7/2017 is in May.
    """
    if epoch := _EPOCH.fullmatch(cell.strip()):
        day, seconds = divmod(int(epoch[1]), _DAY)
        return str(day), seconds * 10**6 + _microseconds(epoch[2])
    clock = _CLOCK.search(cell)
    if not clock or _MINUTES_ONLY.match(cell):
        raise ValueError
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    if clock[5]:
        hour = hour % 12 + 12 * (clock[5].lower() == "p")
    if hour > 23 or minute > 59 or second > 60:
        raise ValueError
    day_as_written = squeezed(cell[: clock.start()] + cell[clock.end() :])
    return day_as_written, (hour * 3600 + minute * 60 + second) * 10**6 + _microseconds(clock[4])


def _microseconds(fraction: str | None) -> int:
    return int(f"{fraction or '':0<6.6}")
