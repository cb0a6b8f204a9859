"""`blueteam audit`."""

from dataclasses import asdict
from typing import Annotated

import typer

from blueteam_env.cli.display import note, print_table, printable, task_list, tracked
from blueteam_env.cli.eval import Tasks
from blueteam_env.cli.options import Json, Scenarios, print_json, registry_with
from blueteam_env.errors import InputError


def audit(
    tasks: Tasks = None,
    count: Annotated[
        int,
        typer.Option("-n", min=1, max=100_000, help="Test scenarios a task, in whole tens."),
    ] = 20,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes. [default: one a core]")
    ] = None,
    as_json: Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    scenarios: Scenarios = None,
) -> None:
    """Check that the rewards cannot be gamed. Exits 1 if a bar is missed or a rule is broken."""
    from blueteam_env.evaluation.audit import findings
    from blueteam_env.evaluation.audit.auditor import audit_task
    from blueteam_env.evaluation.workers import workers

    if as_json and markdown:
        raise InputError("give --json or --markdown, not both")
    registry, wanted = registry_with(scenarios), task_list(tasks)
    chosen = registry.select(wanted) if wanted else registry.tasks()
    with workers(jobs) as spread:
        audits = {task.id: audit_task(task, count, spread, tracked) for task in chosen}
    passed = all(each.passed for each in audits.values())
    remarks = [printable(line) for line in findings.remarks(audits)]
    if as_json:
        print_json({"passed": passed, "tasks": {k: asdict(each) for k, each in audits.items()}})
        for line in remarks:
            note(line)
    elif markdown:
        print(findings.table(audits).markdown(), "", *(f"- {line}" for line in remarks), sep="\n")
    else:
        print_table(findings.table(audits))
        print(*remarks, "The audit passed." if passed else "The audit failed.", sep="\n")
    if not passed:
        raise typer.Exit(1)
