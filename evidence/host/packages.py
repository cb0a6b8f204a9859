"""Checks files against the hashes in dpkg's database, as `dpkg --verify` does."""

import re
from typing import Literal, NamedTuple

from blueteam_env.evidence.host.tree import Tree

STATUS, INFO = "/var/lib/dpkg/status", "/var/lib/dpkg/info"
_SUM = re.compile(r"^([0-9a-f]{32})  (.+)$", re.MULTILINE)
_STATUS_LINE = re.compile(r"^(?:Package: (\S+)| (/\S+) ([0-9a-f]{32}))$", re.MULTILINE)


class Verdict(NamedTuple):
    package: str
    state: Literal["intact", "changed", "missing"]
    is_config: bool


def verify(tree: Tree) -> dict[str, Verdict]:
    """Each file that a package owns, in order of path."""
    listed: dict[str, tuple[str, str, bool]] = {}
    for manifest in tree.under(INFO):
        if manifest.endswith(".md5sums"):
            package = manifest.removeprefix(f"{INFO}/").removesuffix(".md5sums")
            for digest, path in _SUM.findall(tree.files[manifest].text.decode()):
                listed[f"/{path}"] = package, digest, False
    status, package = tree.files.get(STATUS), ""
    for name, path, digest in _STATUS_LINE.findall(status.text.decode() if status else ""):
        package = name or package
        if path:
            listed[path] = package, digest, True
    verdicts = {}
    for path, (package, digest, is_config) in sorted(listed.items()):
        if file := tree.files.get(path):
            state: Literal["intact", "changed"] = "intact" if file.md5 == digest else "changed"
            verdicts[path] = Verdict(package, state, is_config)
        else:
            verdicts[path] = Verdict(package, "missing", is_config)
    return verdicts
