"""`blueteam tasks`."""

from blueteam_env.cli.options import Json, Scenarios, print_json, registry_with


def tasks(as_json: Json = False, scenarios: Scenarios = None) -> None:
    """List the tasks, and check that each scenario file loads."""
    registry = registry_with(scenarios)
    registry.check_files()
    rows = [task.summary() for task in registry.listed()]
    if as_json:
        print_json(rows)
        return
    width = max(len(row["task_id"]) for row in rows)
    for row in rows:
        levels = " Levels @{} to @{}.".format(*row["levels"]) if row["levels"] else ""
        about = row["description"] + levels
        print(f"{row['task_id']:<{width}}  {row['max_steps']:>3} steps  {about}")
