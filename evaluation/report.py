"""A run as one HTML page, which needs no other file and runs no script."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from blueteam_env.evaluation.records import SUCCESS, AgentRecord, EpisodeRecord
from blueteam_env.evaluation.summary import TaskSummary, by_task
from blueteam_env.evaluation.tables import components_table, scores_table

EPISODES_SHOWN = 40  # of each task, so that the page of a large run still opens

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["compact"] = lambda value: json.dumps(value, ensure_ascii=False)


def render(
    agent: AgentRecord, summaries: Mapping[str, TaskSummary], records: Sequence[EpisodeRecord]
) -> bytes:
    page = _TEMPLATES.get_template("report.html").render(
        agent=agent,
        summaries=summaries,
        tables=[scores_table(summaries), components_table(summaries)],
        episodes={task_id: _sample(each) for task_id, each in by_task(records).items()},
        success=SUCCESS,
        thoughts=_thoughts,
    )
    return page.encode(errors="replace")


def _sample(records: Sequence[EpisodeRecord]) -> list[EpisodeRecord]:
    """Episodes from the worst to the best, evenly spaced if there are too many."""
    ranked = sorted(records, key=lambda each: -1.0 if each.score is None else each.score)
    if len(ranked) <= EPISODES_SHOWN:
        return ranked
    last = len(ranked) - 1
    return [ranked[place * last // (EPISODES_SHOWN - 1)] for place in range(EPISODES_SHOWN)]


def _thoughts(record: EpisodeRecord) -> dict[int, str]:
    """What a model wrote, by the position of the step that it led to."""
    thoughts, position = {}, 0
    for message in record.messages:
        if message.get("role") == "assistant":
            thoughts[position] = message.get("content") or ""
            position += len(message.get("tool_calls") or []) or 1
    return thoughts
