"""`blueteam import access`."""

from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blueteam_env.cli.importing import shared
from blueteam_env.cli.options import Force, Json
from blueteam_env.envs.environment import Task
from blueteam_env.errors import ActionError, InputError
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
    background: shared.AsBackground = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="WHAT", help="Leave out CIDR, agent=TEXT or regex=REGEX; repeatable."),
    ] = None,
) -> None:
    """Turn an access log into a gateway task."""
    from blueteam_env.scenarios.backgrounds import access as backgrounds
    from blueteam_env.scenarios.importers.access_injection import injected
    from blueteam_env.scenarios.importers.access_labels import labelled, without
    from blueteam_env.scenarios.importers.access_lines import LineReader
    from blueteam_env.scenarios.importers.access_log import Census, read_requests

    given = {"ip": attack_ip, "agent": attack_agent, "regex": attack_regex}
    labels = dict(
        _rule(f"--attack-{kind}", kind, text)
        for kind, texts in given.items()
        for text in texts or ()
    )
    ignores = dict(_rule("--ignore", *_kind_and_text(each)) for each in ignore or ())
    task = shared.injected_task("gateway", inject, background=background, seed=seed)
    _check_options(is_labelled=bool(labels), task=task, seed=seed, dry_run=dry_run)
    reader = LineReader(log_format, field or (), trust_proxy or ())
    name = name or shared.default_name(files[0])

    census, scenario, ignored = Census(), None, Counter[str]()
    found: dict[str, Any] = {}
    warnings: list[str] = []
    with shared.progress_bar(files) as progress:
        requests = read_requests(files, census, progress, reader)
        if ignores:
            requests = without(requests, ignores, labels.values(), ignored)
        if task and background:
            log = backgrounds.kept(requests)
            warnings = backgrounds.warnings(log, task.name)
            evidence = {backgrounds.SUFFIX: backgrounds.requests_file(log)}
            found = {"kept_requests": len(log)} | shared.save_background(
                "gateway",
                task,
                backgrounds.Settings(),
                evidence,
                out,
                name,
                force=force,
                sources=files,
                dry_run=dry_run,
            )
        elif task:
            dice = draw(f"gateway/{task.name}", task.version, "train", seed or 0).dice
            scenario, warnings = injected(requests, task.name, dice)
        elif labels:
            scenario, found["malicious"], warnings = labelled(requests, labels)
        else:
            deque(requests, maxlen=0)
    summary = census.summary() | ({"ignored": ignored.total()} if ignores else {}) | found
    warnings += [f"{option} leaves out no request" for option in ignores if not ignored[option]]
    if scenario:
        summary["visible_requests"] = len(scenario.traffic.requests)
        summary["hidden_requests"] = len(scenario.key.hidden_requests)
    if scenario and not dry_run:
        summary |= shared.save("gateway", scenario, out, name, force=force, sources=files)
    shared.report(summary, [*census.warnings(), *reader.warnings(), *warnings], as_json=as_json)


def _check_options(
    *, is_labelled: bool, task: Task | None, seed: int | None, dry_run: bool
) -> None:
    if is_labelled and task:
        raise InputError(
            "--inject takes the log for honest traffic, so it takes no --attack-*; "
            "--ignore leaves a real attack out"
        )
    if seed is not None and not task:
        raise InputError("--seed chooses the attack that --inject adds")
    if not (is_labelled or task or dry_run):
        raise InputError(
            "label the attack with --attack-ip, --attack-agent or --attack-regex, or add one "
            "with --inject"
        )


def _kind_and_text(ignore: str) -> tuple[str, str]:
    kind, is_named, text = ignore.partition("=")
    if is_named and not (text and kind in ("ip", "agent", "regex")):
        raise InputError(f"--ignore takes CIDR, agent=TEXT or regex=REGEX, not {ignore!r:.60}")
    return (kind, text) if is_named else ("ip", ignore)


def _rule(option: str, kind: str, text: str) -> tuple[str, "Rule"]:
    """The rule that selects what an option names, after the words for it in a warning."""
    from blueteam_env.evidence.gateway import rules

    text = text.encode(errors="replace").decode()
    makers: dict[str, Callable[[str], Rule]] = {
        "ip": lambda ip: rules.AddressBlock(rules.parse_network(ip)),
        "agent": rules.AgentBlock,
        "regex": rules.PatternBlock,
    }
    try:
        return f"{option} {text!r}", makers[kind](text)
    except ActionError as error:
        raise InputError(f"{option}: {error}") from None
