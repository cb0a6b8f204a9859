"""A server as a JSON file that says how each file is made, and its tree as an archive."""

import gzip
import io
import tarfile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import Tree, normal_path
from blueteam_env.graders.host import findings
from blueteam_env.graders.host_enterprise import RULES, EnterpriseKey
from blueteam_env.scenarios.files import FORMAT_VERSION, dump_document
from blueteam_env.scenarios.host.enterprise.scenario import Case, EnterpriseScenario
from blueteam_env.validation import explain

_MOST_BYTES = 2 << 30  # a check against the packages makes them all
_YEARS = range(1971, 2200)


class _Document(Case):
    format_version: int = FORMAT_VERSION
    environment: str = "host"
    tier: str
    max_steps: int | None = None
    answer_key: EnterpriseKey


def load(document: dict[str, Any], path: Path) -> EnterpriseScenario:
    """The scenario that a file's contents describe."""
    try:
        read = _Document.model_validate(document)
        case = Case.model_construct(**{name: getattr(read, name) for name in Case.model_fields})
        scenario = EnterpriseScenario.of(read.tier, case, read.answer_key, read.max_steps)
        _check_files(scenario.tree)
        _check_key(scenario)
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return scenario


def export(scenario: EnterpriseScenario) -> dict[str, bytes]:
    """The file that `load` reads, and the tree for other tools, which holds nothing of the key."""
    document = _Document.model_construct(
        tier=scenario.tier,
        max_steps=scenario.max_steps,
        answer_key=scenario.key,
        **dict(scenario.case),
    ).model_dump(mode="json", exclude_defaults=True)
    document["files"] = document.pop("files")  # the long part comes last
    return {".json": dump_document("host", document), ".tar.gz": _archive(scenario.tree)}


def _check_files(tree: Tree) -> None:
    total = 0
    for path, file in tree.files.items():
        if path != printable(normal_path(path)) or len(path) > 4096:
            raise ValueError(f"files: {path!r:.80} is not a plain absolute path")
        if path in tree.directories:
            raise ValueError(f"files: {path} is both a file and a directory")
        try:
            total += file.size
        except ValueError as error:
            raise ValueError(f"files.{path}: {error}") from None
    if total > _MOST_BYTES:
        raise ValueError(f"files: they come to more than {_MOST_BYTES >> 30} GiB")


def _check_key(scenario: EnterpriseScenario) -> None:
    key, case = scenario.key, scenario.case
    if case.logs_from.year not in _YEARS or case.collected_at.year not in _YEARS:
        raise ValueError(f"logs_from and collected_at must be from {_YEARS[0]} to {_YEARS[-1]}")
    if key.tier != RULES:
        raise ValueError(f"answer_key.tier must be {RULES}, whose weights apply")
    try:
        findings(key.report, scenario.clock)
    except ValueError as error:
        raise ValueError(f"answer_key.report: {error}") from None
    times = [time for span in key.spans.values() for time in span]
    for chain in key.chains:
        if not chain.sittings:
            raise ValueError("answer_key.chains: each needs a sitting")
        times += [time for each in chain.sittings for time in (each.start, each.trace or 0)]
    if not all(0 <= time <= case.collected_at.timestamp() for time in times):
        raise ValueError("answer_key: a time is before 1970 or after collected_at")


def _archive(tree: Tree) -> bytes:
    packed = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=4, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for path, file in tree.files.items():
            member = tarfile.TarInfo(path[1:])
            member.mtime, member.mode = file.mtime, file.mode
            member.uname, member.gname = file.owner, file.group
            member.pax_headers = {"ctime": str(file.ctime)}
            if file.is_link:
                member.type, member.linkname = tarfile.SYMTYPE, file.data.decode()
                archive.addfile(member)
            else:
                member.size = file.size
                archive.addfile(member, io.BytesIO(file.data))
    return packed.getvalue()
