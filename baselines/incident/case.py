"""What the brief says of how the sources fit together."""

import re
from dataclasses import dataclass
from datetime import datetime

from blueteam_env.envs.models import Observation


@dataclass(frozen=True)
class Case:
    """Converts between the capture's relative times, true time and the host's clock."""

    host_ip: str
    skew: int
    capture_start: float

    @classmethod
    def of(cls, first: Observation) -> "Case":
        brief = first.task_description
        (host_ip,) = re.findall(r"to the host \((\S+)\)", brief) or [""]
        seconds, way = re.findall(r"clock is (\d+) s (ahead|behind)", brief)[0]
        start = re.search(r" s from (\S+ \S+) UTC", first.output)
        began = datetime.fromisoformat(f"{start[1]}Z").timestamp() if start else 0.0
        return cls(host_ip, int(seconds) * (1 if way == "ahead" else -1), began)

    def true_time(self, seconds_in: float) -> float:
        return self.capture_start + seconds_in

    def host_time(self, seconds_in: float) -> float:
        return self.true_time(seconds_in) + self.skew
