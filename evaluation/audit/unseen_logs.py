"""The shortcut on a background of logs: accuse each event of a form that the user's logs lack.

It has both databases, with no budget, and is given the technique of each true event that it cites.
"""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from blueteam_env.baselines.siem.reading import accuse
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.siem.background.cache import RECORDING
from blueteam_env.scenarios.siem.background.recording import kind_of
from blueteam_env.scenarios.siem.records import Row, event_rows, rows_of
from blueteam_env.scenarios.siem.scenario import HuntScenario

Form = tuple[str, str, str]  # a kind of record, a column, and its value's wording
_NUMBERS = re.compile(r"\b(0x)?[0-9a-f]*\d[0-9a-f]*\b|\d+", re.IGNORECASE)


def unseen_form(scenario: HuntScenario, background: Background) -> Script:
    """One event for each unseen form, the rarest first."""
    known = _forms_in(background.beside(RECORDING), background.fingerprint(RECORDING))
    unseen: defaultdict[Form, list[Row]] = defaultdict(list)
    for row in event_rows(scenario).values():
        for form in sorted(forms_of(row) - known):
            unseen[form].append(row)
    named = {each: step.techniques[0] for step in scenario.key.steps for each in step.event_ids}
    cited = (rows[0] for rows in sorted(unseen.values(), key=len))
    return [
        accuse(
            row | {"account": row.get("User", ""), "technique": named.get(row["event_id"], "")}
            for row in cited
        )
    ]


def forms_of(row: Row) -> set[Form]:
    """Numbers and ids are all alike. Case, spacing and punctuation are kept."""
    kind = kind_of(row["source"], row)
    worded = {
        (kind, name, _NUMBERS.sub("0", str(value)))
        for name, value in row.items()
        if name not in ("event_id", "time", "host")
    }
    return worded | {(kind, "time", "whole" if row["time"].endswith(".000") else "fraction")}


@lru_cache(1)
def _forms_in(recording: Path, _fingerprint: str) -> set[Form]:
    return {form for row in rows_of(recording) if row.get("time") for form in forms_of(row)}
