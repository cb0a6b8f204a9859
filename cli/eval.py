"""`blueteam eval`."""

from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from blueteam_env.cli import options as flags
from blueteam_env.cli.display import note, print_table, task_list, tracked
from blueteam_env.cli.options import Json, Scenarios, print_json, registry_with
from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import Split
from blueteam_env.scenarios.files import write_files
from blueteam_env.server.without_gradio import import_openenv

if TYPE_CHECKING:
    from blueteam_env.baselines.llm.options import ModelOptions
    from blueteam_env.evaluation.agents import Contestant
    from blueteam_env.evaluation.records import AgentRecord, EpisodeRecord, Slot
    from blueteam_env.evaluation.venue import Target, Venue

Tasks = Annotated[
    str | None,
    typer.Option(
        metavar="T,T",
        help="Ids, environments, globs, or ranges such as siem/hunt@3..7. "
        "[default: all without levels]",
    ),
]
Url = Annotated[str | None, typer.Option(help="Play on this server, not in this process.")]
_ERRORS_SHOWN = 5


def evaluate(
    agent: Annotated[
        str, typer.Option(help="reference, llm, guide, a blind or shortcut agent, or module:name.")
    ],
    tasks: Tasks = None,
    split: Annotated[Split | None, typer.Option(help="[default: test]")] = None,
    count: Annotated[
        int | None,
        typer.Option("-n", min=1, max=100_000, help="Scenarios a task. [default: the bundled one]"),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Episodes a scenario.")] = 1,
    concurrency: Annotated[int, typer.Option(min=1, max=1024, help="Episodes at once.")] = 8,
    url: Url = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the episodes and a report here, or resume there."),
    ] = None,
    model: flags.ModelName = None,
    temperature: flags.Temperature = None,
    max_tokens: flags.MaxTokens = None,
    context_tokens: flags.ContextTokens = None,
    as_json: Json = False,
    scenarios: Scenarios = None,
    reasoning_effort: flags.ReasoningEffort = None,
    extra_body: flags.ExtraBody = None,
    api: flags.Api = None,
    allow_other_endpoint: Annotated[
        bool,
        typer.Option("--allow-other-endpoint", help="Resume a run that another endpoint began."),
    ] = False,
) -> None:
    """Score an agent. Exits 1 if any episode was lost to an error."""
    from blueteam_env.baselines.llm.options import model_options
    from blueteam_env.evaluation.agents import LLM, model_contestant, scripted_contestant
    from blueteam_env.evaluation.journal import locked
    from blueteam_env.evaluation.records import FILE_NAME
    from blueteam_env.evaluation.venue import Venue

    if url and scenarios:
        raise InputError("with --url the server has the scenarios: give --scenarios to its serve")
    if split and not count:
        note("Without -n the bundled scenarios are played, so --split has no effect.")
    given = {
        "model_name": model,
        "model_temperature": temperature,
        "model_max_tokens": max_tokens,
        "model_context_tokens": context_tokens,
        "model_reasoning_effort": reasoning_effort,
        "model_extra_body": extra_body,
        "model_api": api,
    }
    options = model_options(**given) if agent == LLM else None
    if url:
        import_openenv()
    venue = Venue(registry_with(scenarios), url)
    targets = venue.targets(task_list(tasks))
    if options:
        contestant = model_contestant(_as_begun(options, out), targets, note)
    else:
        contestant = scripted_contestant(agent, targets, venue.registry)
    slots = [
        slot
        for target in _playable(targets, contestant)
        for slot in target.slots(split or "test", count, repeats)
    ]
    with locked(out / FILE_NAME) if out else nullcontext():
        records = _play(slots, venue, contestant, concurrency, out, allow_other_endpoint)
        _report(contestant.record, records, out, as_json=as_json)
    errors = Counter(record.error for record in records if record.error)
    for error, times in errors.most_common(_ERRORS_SHOWN):
        note(f"{times} of {len(records)} episodes failed: {error}")
    if errors:
        raise typer.Exit(1)


def _as_begun(options: "ModelOptions", out: Path | None) -> "ModelOptions":
    """Release 0.1.0, which recorded no endpoint, limited the prompt unasked. Its runs go on so."""
    from blueteam_env.evaluation.journal import Journal

    begun = Journal(out).first_agent() if out else None
    if not begun or begun.endpoint or not begun.context_tokens or options.model_context_tokens:
        return options
    note(f"This run began with --context-tokens {begun.context_tokens}, and keeps to it.")
    return options.model_copy(update={"model_context_tokens": begun.context_tokens})


def _playable(targets: "list[Target]", contestant: "Contestant") -> "list[Target]":
    if others := [each.id for each in targets if each.id not in contestant.makers]:
        note(f"{contestant.record.name} does not play {', '.join(others)}.")
    return [each for each in targets if each.id in contestant.makers]


def _play(
    slots: "list[Slot]",
    venue: "Venue",
    contestant: "Contestant",
    concurrency: int,
    out: Path | None,
    any_endpoint: bool,
) -> "list[EpisodeRecord]":
    from blueteam_env.evaluation.journal import Journal
    from blueteam_env.evaluation.runner import Runner

    journal = Journal(out) if out else None
    agent = contestant.record
    earlier = journal.resume(slots, agent, venue, any_endpoint=any_endpoint) if journal else []
    done = {record.slot: record for record in earlier}
    if done:
        note(f"Resuming: {len(done)} of {len(slots)} episodes are done.")
    left = [slot for slot in slots if slot not in done]
    with closing(Runner(venue, contestant).run(left, concurrency)) as ended:
        for record in tracked(ended, len(left), "Episodes"):
            done[record.slot] = record
            if journal:
                journal.append(record)
    return [done[slot] for slot in slots]


def _report(
    agent: "AgentRecord", records: "list[EpisodeRecord]", out: Path | None, *, as_json: bool
) -> None:
    from blueteam_env.evaluation import report, summary, tables

    summaries = {name: summary.summarise(each) for name, each in summary.by_task(records).items()}
    if out:
        page = report.render(agent, summaries, records)
        note(f"Report: {write_files(out, 'report', {'.html': page}, force=True)[0]}")
    if as_json:
        tasks = {task_id: asdict(each) for task_id, each in summaries.items()}
        print_json({"agent": agent.model_dump(), "tasks": tasks})
        return
    for tabulate in (tables.scores_table, tables.conduct_table, tables.components_table):
        if (table := tabulate(summaries)).rows:
            print_table(table)
