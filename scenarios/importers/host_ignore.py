"""What `import host --ignore` sets aside: addresses, accounts and files."""

from collections.abc import Sequence
from dataclasses import replace

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.request import canonical
from blueteam_env.evidence.host.tree import normal_path
from blueteam_env.graders.host import findings
from blueteam_env.scenarios.host.scenario import HostScenario

MOST_IGNORED = 50  # the brief lists them


def spelt(given: Sequence[str]) -> tuple[str, ...]:
    """The values of `--ignore`, as a report's are compared."""
    if len(given) > MOST_IGNORED:
        raise InputError(f"--ignore can be given at most {MOST_IGNORED} times")
    values = []
    for each in map(str.strip, given):
        is_path = each.startswith("/")
        if not (0 < len(each) <= 255 and each.isprintable()) or ("/" in each and not is_path):
            raise InputError(
                f"--ignore takes one address, account or absolute path, not {each!r:.60}"
            )
        values.append(normal_path(each) if is_path else canonical(each.lower()))
    return tuple(dict.fromkeys(values))


def ignoring(scenario: HostScenario, known: tuple[str, ...]) -> HostScenario:
    """The scenario, whose brief sets these aside. The files among them count neither way."""
    key, truth = scenario.key, findings(scenario.key.report)
    if both := sorted({truth.user, truth.ip}.intersection(known)):
        raise InputError(f"--ignore names {both[0]}, which is the key's own answer")
    files = [path for path in key.report.modified_files if normal_path(path) not in known]
    if truth.files and not files:
        raise InputError("--ignore names every file in the key")
    report = key.report.model_copy(update={"modified_files": files})
    paths = frozenset(each for each in known if each.startswith("/"))
    return replace(scenario, key=replace(key, report=report, ignored=paths), known=known)
