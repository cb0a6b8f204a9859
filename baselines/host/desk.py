"""The host's verbs, with their text output read back into values."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.envs.models import Observation
from blueteam_env.evidence.host.clock import Clock

_SETTING = re.compile(r"collected at (\S+)\. Its time zone is UTC([+-]\d\d:\d\d)")
_ROW = re.compile(r"^([-l][-rwxsStT]{9}) (\S+) (\d+) (\S+) (\S+) (.+?)(?: -> .*)?$", re.MULTILINE)
_MOMENT = re.compile(r"^(\S+) ([m.])c[b.] (\S{10}) (\S+) (\d+) (.+)$", re.MULTILINE)
_HIT = re.compile(r"^\d+:(.*)$", re.MULTILINE)
_MORE = re.compile(r"repeat with offset=(\d+)\]$")
_MOST_PAGES = 4


@dataclass(frozen=True)
class Listed:
    """A row of `find` or `list_dir`."""

    path: str
    mode: str
    owner: str
    size: int
    mtime: float
    ctime: float


class Desk:
    """Asks only while steps are to spare. After that, and after a mistake, it finds nothing."""

    def __init__(self, observation: Observation, reserve: int = 1) -> None:
        """`reserve` is the number of steps to leave for whatever comes afterwards."""
        self.brief = observation.task_description
        setting = _SETTING.search(self.brief)
        if setting is None:
            raise ValueError("the brief does not say when the host's files were collected")
        self.clock = Clock(datetime.fromisoformat(setting[1] + setting[2]))
        self._spare = observation.steps_remaining - reserve

    def ask(self, verb: str, **arguments: Any) -> Steps[str]:
        if self._spare <= 0:
            return ""
        self._spare -= 1
        observation = yield act(verb, **arguments)
        return "" if observation.action_error else observation.output

    def grep(self, pattern: str, path: str) -> Steps[list[str]]:
        """The matching lines."""
        return _HIT.findall((yield from self._all_pages("grep", pattern=pattern, path=path)))

    def files(self, verb: str, **arguments: str) -> Steps[list[Listed]]:
        """What `find` or `list_dir` lists."""
        rows = _ROW.findall((yield from self._all_pages(verb, **arguments)))
        return [
            Listed(path, mode, owner, int(size), self._time(mtime), self._time(ctime, mtime))
            for mode, owner, size, mtime, ctime, path in rows
        ]

    def timeline(self, **arguments: Any) -> Steps[list[Listed]]:
        """The files whose ctime `timeline` lists. Their `mtime` is 0 if it is another time."""
        rows = _MOMENT.findall((yield from self._all_pages("timeline", **arguments)))
        return [
            Listed(path, mode, owner, int(size), self._time(at) * (m == "m"), self._time(at))
            for at, m, mode, owner, size, path in rows
        ]

    def sha256(self, path: str) -> Steps[str | None]:
        found = re.search(r"^sha256=(\w+)", (yield from self.ask("stat", path=path)), re.MULTILINE)
        return found[1] if found else None

    def _all_pages(self, verb: str, **arguments: Any) -> Steps[str]:
        pages = [(yield from self.ask(verb, **arguments))]
        while (more := _MORE.search(pages[-1])) and len(pages) < _MOST_PAGES:
            pages.append((yield from self.ask(verb, **arguments, offset=int(more[1]))))
        return "\n".join(pages)

    def _time(self, column: str, ditto: str = "") -> float:
        return self.clock.read_line(ditto if column == "=" else column) or 0.0
