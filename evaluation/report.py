"""A run, or several side by side, as one HTML page that needs no other file and runs no script."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from blueteam_env.envs.drawing import as_html
from blueteam_env.evaluation.records import SUCCESS, AgentRecord, EpisodeRecord
from blueteam_env.evaluation.standings import Standings, standings_table
from blueteam_env.evaluation.summary import TaskSummary, by_task
from blueteam_env.evaluation.tables import components_table, conduct_table, scores_table

EPISODES_SHOWN = 40  # of each task, so that the page of a large run still opens

_PICTURE_STYLES = Path(__file__).parents[1] / "server" / "data" / "web" / "css" / "picture.css"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "data"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["compact"] = lambda value: json.dumps(value, ensure_ascii=False)


def page(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def render(
    agent: AgentRecord, summaries: Mapping[str, TaskSummary], records: Sequence[EpisodeRecord]
) -> bytes:
    return page(
        "report.html",
        agent=agent,
        summaries=summaries,
        tables=[scores_table(summaries), conduct_table(summaries), components_table(summaries)],
        episodes={task_id: _sample(each) for task_id, each in by_task(records).items()},
    )


def render_standings(standings: Standings) -> bytes:
    shown = [
        {task_id: _sample(each) for task_id, each in by_task(run.episodes).items()}
        for run in standings.runs
    ]
    everything = [each for tasks in shown for records in tasks.values() for each in records]
    return page(
        "standings.html",
        standings=standings,
        runs=standings.runs,
        table=standings_table(standings),
        shown=shown,
        anchors={id(each): f"episode-{number}" for number, each in enumerate(everything)},
    )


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
            reasoning = message.get("reasoning_content") or message.get("reasoning")
            parts = (reasoning, message.get("content"))
            thoughts[position] = "\n\n".join(p for p in parts if p and isinstance(p, str))
            position += len(message.get("tool_calls") or []) or 1
    return thoughts


_TEMPLATES.globals.update(
    success=SUCCESS,
    thoughts=_thoughts,
    sample=_sample,
    identity=id,
    drawing=as_html,
    picture_styles=lambda: _PICTURE_STYLES.read_text("utf-8"),
)
