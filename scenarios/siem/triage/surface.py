"""A queue's alerts with their labels, for the audit."""

from collections import Counter
from datetime import datetime

from blueteam_env.scenarios.siem.triage.scenario import TriageScenario

_SEVERITIES = {"low": 1, "medium": 2, "high": 3}


def surface(scenario: TriageScenario) -> list[tuple[dict[str, float], bool]]:
    """A row for each alert, with features that should say nothing."""
    queue = scenario.queue
    true = {each.alert_id for each in scenario.key.alerts if each.is_true}
    counts = {name: Counter(each[name] for each in queue) for name in ("host", "account", "rule")}
    places = Counter((each["host"], each["account"]) for each in queue)
    times = [datetime.fromisoformat(str(each["time"])).replace(tzinfo=None) for each in queue]

    def features(place: int) -> dict[str, float]:
        alert, time = queue[place], times[place]
        gaps = [abs(time - other).total_seconds() for other in times[:place] + times[place + 1 :]]
        return {
            "severity": _SEVERITIES.get(str(alert["severity"]), 0),
            **{f"alerts_of_the_{name}": count[alert[name]] for name, count in counts.items()},
            "alerts_of_both": places[alert["host"], alert["account"]],
            "place_in_the_queue": place / len(queue),
            "seconds_to_the_nearest_alert": min(gaps),
            "minute_of_the_hour": time.minute,
            "millisecond": time.microsecond // 1000,
            "last_digit_of_id": int(str(alert["alert_id"])[-1]),
            "length_of_detail": len(str(alert["detail"])),
        }

    return [(features(place), each["alert_id"] in true) for place, each in enumerate(queue)]
