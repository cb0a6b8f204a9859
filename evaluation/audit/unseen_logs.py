"""The shortcut on a background of logs: accuse each event of a form that the user's logs lack.

It has both databases, with no budget, and is given the technique of each true event that it cites.
"""

import re
from collections import Counter
from math import fsum

from blueteam_env.baselines.siem.reading import accuse
from blueteam_env.evaluation.memorisers import Script
from blueteam_env.scenarios.backgrounds.file import Background
from blueteam_env.scenarios.siem.background.cache import RECORDING
from blueteam_env.scenarios.siem.background.recording import kind_of
from blueteam_env.scenarios.siem.records import Row, event_rows, rows_of
from blueteam_env.scenarios.siem.scenario import HuntScenario

Form = tuple[str, str, str]  # a kind of record, a column, and its value's wording
_FEW = 10
_NUMBERS = re.compile(r"\b(0x)?[0-9a-f]*\d[0-9a-f]*\b|\d+", re.IGNORECASE)


def unseen_form(scenario: HuntScenario, background: Background, variant: str = "") -> Script:
    """Cite events by how many unseen forms they have, where a rare form counts for more.

    Args:
        variant: With "few", only the first ten. With "columns", the first ten by the kinds of
            record and the columns that the user's logs lack, whatever their wording.
    """
    known, rows = background.loaded(_forms_in, RECORDING), event_rows(scenario)
    size = 2 if variant == "columns" else 3
    seen = {form[:size] for form in known}
    unseen = {
        event_id: new
        for event_id, row in rows.items()
        if (new := {form[:size] for form in forms_of(row)} - seen)
    }
    counts = Counter(form for forms in unseen.values() for form in forms)
    novelty = {n: fsum(1 / counts[form] for form in forms) for n, forms in unseen.items()}
    ranked = sorted(novelty, key=novelty.__getitem__, reverse=True)
    cited = [rows[each] for each in ranked[: _FEW if variant else None]]
    named = {each: step.techniques[0] for step in scenario.key.steps for each in step.event_ids}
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


def _forms_in(background: Background) -> set[Form]:
    rows = rows_of(background.beside(RECORDING))
    return {form for row in rows if row.get("time") for form in forms_of(row)}
