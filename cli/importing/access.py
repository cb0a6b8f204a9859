"""`blueteam import access`."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import ActionError, InputError
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import draw

if TYPE_CHECKING:
    from blueteam_env.evidence.gateway.rules import Rule


def _label(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"Label requests {what}; repeatable.")


def access(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Access logs, compressed or not.")
    ],
    attack_ip: Annotated[list[str] | None, _label("CIDR", "from an address or range")] = None,
    attack_agent: Annotated[list[str] | None, _label("TEXT", "with this whole User-Agent")] = None,
    attack_regex: Annotated[list[str] | None, _label("REGEX", "whose path?query matches")] = None,
    inject: Annotated[
        str | None, typer.Option(metavar="TASK", help="Add this gateway task's kind of attack.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Which attack. [default: 0]")] = None,
    log_format: Annotated[
        str | None,
        typer.Option(metavar="FORMAT", help="Your nginx log_format or Apache LogFormat."),
    ] = None,
    field: Annotated[
        list[str] | None,
        typer.Option(metavar="PART=KEY", help="The JSON key of client, time, ...; repeatable."),
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", help="Believe these proxies' forwarded-for; repeatable."),
    ] = None,
    out: shared.Out = shared.DEFAULT_OUT,
    name: shared.Name = None,
    dry_run: shared.DryRun = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn an access log into a gateway task."""
    from blueteam_env.evidence.gateway import rules
    from blueteam_env.scenarios.importers.access_injection import injected
    from blueteam_env.scenarios.importers.access_labels import labelled
    from blueteam_env.scenarios.importers.access_lines import LineReader
    from blueteam_env.scenarios.importers.access_log import Census, read_requests

    labels = (
        _rules("--attack-ip", attack_ip, lambda ip: rules.AddressBlock(rules.parse_network(ip)))
        | _rules("--attack-agent", attack_agent, rules.AgentBlock)
        | _rules("--attack-regex", attack_regex, rules.PatternBlock)
    )
    if labels and inject:
        raise InputError("--inject takes the log for honest traffic, so it takes no --attack-*")
    if seed is not None and not inject:
        raise InputError("--seed chooses the attack that --inject adds")
    if not (labels or inject or dry_run):
        raise InputError(
            "label the attack with --attack-ip, --attack-agent or --attack-regex, or add one "
            "with --inject"
        )
    attack = _attack(inject, seed or 0) if inject else None
    reader = LineReader(log_format, field or (), trust_proxy or ())

    census, scenario, found = Census(), None, {}
    warnings: list[str] = []
    with shared.progress_bar(files) as progress:
        requests = read_requests(files, census, progress, reader)
        if attack:
            scenario, warnings = injected(requests, *attack)
        elif labels:
            scenario, found["malicious"], warnings = labelled(requests, labels)
        else:
            deque(requests, maxlen=0)
    summary = census.summary() | found
    if scenario:
        summary["visible_requests"] = len(scenario.traffic.requests)
        summary["hidden_requests"] = len(scenario.key.hidden_requests)
    if scenario and not dry_run:
        name = name or shared.default_name(files[0])
        summary |= shared.save("gateway", scenario, out, name, force=force, sources=files)
    shared.report(summary, [*census.warnings(), *reader.warnings(), *warnings], as_json=as_json)


def _rules(
    option: str, values: list[str] | None, make: Callable[[str], "Rule"]
) -> dict[str, "Rule"]:
    try:
        texts = [value.encode(errors="replace").decode() for value in values or ()]
        return {f"{option} {text!r}": make(text) for text in texts}
    except ActionError as error:
        raise InputError(f"{option}: {error}") from None


def _attack(task_id: str, seed: int) -> tuple[str, Dice]:
    task = Registry().find(task_id, "gateway")
    if task.environment.name != "gateway":
        raise InputError(f"--inject takes a gateway task, such as gateway/hard, not {task.id}")
    return task.task.name, draw(task.id, task.task.version, "train", seed).dice
