"""What every siem task observes: the tables, and a query's rows as data."""

from abc import ABC
from typing import Any, TypeVar

from blueteam_env.envs.sql import SqlEpisode
from blueteam_env.evidence.siem.results import Result
from blueteam_env.scenarios.siem.scenario import SiemScenario

S = TypeVar("S", bound=SiemScenario[Any])


class SiemEpisode(SqlEpisode[S], ABC):
    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        result, self._result = self._result, None
        if not full:
            return {}
        shown = result or Result([], [], 0)
        return {
            "tables": self.scenario.case.rows,
            "columns": shown.columns,
            "rows": shown.rows,
            "rows_left_out": shown.total - len(shown.rows),
        }
