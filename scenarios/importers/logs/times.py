"""Turns the times that sources write into the tables' one form."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from blueteam_env.world.sensors.log import timestamp

_NUMBER = re.compile(r"(?:/Date\()?(\d{9,19}(?:\.\d+)?)(?:[+-]\d{4})?(?:\)/)?")
_UTC_BY_NAME = re.compile(r"Z? ?(UTC|GMT)$")
# Splunk writes these. IST, for one, is the name of three zones, so a name is as good as none.
_ZONE_BY_NAME = re.compile(r" [A-Z]{2,4}T$")
_IS_NEARLY_WRITTEN = re.compile(r".{10}[T ].{8}\.\d{3,}(Z|\+00:?00)").fullmatch
_QUARTER_HOUR = 900
_ROUNDING = 5e-7  # a float can lie just below the microsecond that was written
_LAST_SECOND = 1e11  # a larger number counts milliseconds, microseconds or nanoseconds


class Clock:
    """Reads times. One with no zone is in `zone`, or else is taken for UTC and counted."""

    def __init__(self, zone: tzinfo | None = None) -> None:
        self._zone = zone
        self.assumed = 0
        self.unread: Counter[str] = Counter()  # by field

    def read(self, value: object, *, is_utc: bool = False) -> str:
        """Raises `ValueError` for what is no time."""
        if type(value) is str and _IS_NEARLY_WRITTEN(value):
            datetime.fromisoformat(value)
            return f"{value[:10]} {value[11:23]}"
        if type(value) is float and 0 <= value < _LAST_SECOND:
            return timestamp(value + _ROUNDING)
        moment = _moment(value)
        if moment.tzinfo is None and not is_utc:
            self.assumed += self._zone is None
            moment = moment.replace(tzinfo=self._zone)
        return _written(moment)

    def read_beside(self, local: object, received: object, received_utc: object) -> str:
        """NXLog writes local times, and Logstash adds the UTC time at which it got them."""
        if self._zone or not all(isinstance(each, str) for each in (local, received, received_utc)):
            return self.read(local)
        return _shifted(local, received, str(received_utc)) or self.read(local)


@lru_cache(256)
def _shifted(local: str, received: str, received_utc: str) -> str | None:
    moment, here, there = _moment(local), _moment(received), _moment(received_utc)
    if moment.tzinfo or here.tzinfo or not there.tzinfo:
        return None
    gap = (there - here.replace(tzinfo=UTC)).total_seconds()
    return _written(moment + timedelta(seconds=round(gap / _QUARTER_HOUR) * _QUARTER_HOUR))


def _moment(value: object) -> datetime:
    if isinstance(value, str):
        if value[4:5] == "-":
            if value[-1] in "CT":
                value = _ZONE_BY_NAME.sub("", _UTC_BY_NAME.sub("Z", value))
            return datetime.fromisoformat(value[:11] + value[11:].replace(" ", ""))
        if number := _NUMBER.fullmatch(value):
            value = float(number[1])
    if not isinstance(value, int | float) or isinstance(value, bool) or not 0 <= value < 1e20:
        raise ValueError(value)
    while value >= _LAST_SECOND:
        value /= 1000
    return datetime.fromtimestamp(value, UTC)


def _written(moment: datetime) -> str:
    try:
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat(" ", "milliseconds")[
            :23
        ]
    except OverflowError:
        raise ValueError(moment) from None
