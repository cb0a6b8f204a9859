"""An investigation of one host: five ways to look at its files, and a report."""

import difflib
import fnmatch
import posixpath
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from blueteam_env.envs.episode import Episode
from blueteam_env.envs.host import looks
from blueteam_env.envs.host.brief import brief, report_fields
from blueteam_env.envs.host.models import HostFacts
from blueteam_env.envs.host.review import review
from blueteam_env.envs.models import Review
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import Line, normal_path
from blueteam_env.evidence.regex import RegexSyntaxError, compile_regex
from blueteam_env.evidence.regex.search import Budget, Search, require_small
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.host import PHASES, Findings, ForensicReport, findings, grade
from blueteam_env.scenarios.host.scenario import HostScenario

Offset = Annotated[int, Field(ge=0, lt=1 << 40)]


class HostEpisode(Episode[HostScenario]):
    """Nothing is paid until the report is in."""

    answer: Findings | None = None
    _look = looks.Look("")

    def brief(self) -> str:
        return brief(self.scenario)

    def opening(self) -> str:
        tree = self.scenario.tree
        self.list_dir("/")
        lines = [f"{len(tree.paths)} files."]
        for directory in ("/", "/home", "/var/log"):
            if children := tree.directories.get(directory):
                names = [
                    posixpath.basename(path) + "/" * (path in tree.directories)
                    for path in children[:40]
                ]
                lines.append(f"{directory}: {' '.join(names)}{' ...' * (len(children) > 40)}")
        return "\n".join(lines)

    @verb(read_only=True)
    def list_dir(self, path: str, offset: Offset = 0) -> str:
        """List a directory, with each file's mode, owner, size and times.

        Args:
            path: Absolute path.
            offset: How many results to skip.
        """
        path = self._existing(path)
        children = self.scenario.tree.directories.get(path)
        if children is None:
            raise ActionError(f"{path} is not a directory; use read_file or stat")
        return self._show(looks.listing(self.scenario, children, offset, by_name=True))

    @verb(read_only=True)
    def read_file(
        self, path: str, max_bytes: Annotated[int, Field(gt=0)] = 4096, offset: int = 0
    ) -> str:
        """Read a file. Gzip is unpacked, and a binary shows its strings.

        Args:
            path: Absolute path.
            max_bytes: How much to read, up to 16000.
            offset: The byte to start at; a negative one counts from the end.
        """
        path = self._existing(path)
        file = self.scenario.tree.files.get(path)
        if file is None:
            raise ActionError(f"{path} is a directory; use list_dir")
        if file.is_link:
            return self._show(looks.Look(f"{path} is a symbolic link to {looks.link_target(file)}"))
        return self._show(looks.page(path, file, offset, max_bytes))

    @verb(read_only=True, slow=True)
    def grep(self, pattern: str, path: str, offset: Offset = 0) -> str:
        """Show up to 100 matching lines of a file, or of all files under a directory.

        Args:
            pattern: An RE2 regex, or else literal text. Begin with (?i) to ignore case.
            path: Absolute path.
            offset: How many hits to skip.
        """
        path, search = self._existing(path), line_search(pattern)
        is_folder = path in self.scenario.tree.directories
        look = looks.hits(self._matches(search, path), offset, with_paths=is_folder)
        return self._show_found(look, search)

    @verb(read_only=True)
    def stat(self, path: str) -> str:
        """Show a file's size, mode, owner, times and SHA-256.

        Args:
            path: Absolute path.
        """
        return self._show(looks.status(self.scenario, self._existing(path)))

    @verb(read_only=True, slow=True)
    def find(
        self,
        path: str = "/",
        pattern: str | None = None,
        newer_than: str | None = None,
        offset: Offset = 0,
    ) -> str:
        """List the files under a directory, with their modification and change times.

        Args:
            path: Absolute path.
            pattern: A glob for the name or path. If it fits no file, a regex sought in the path.
            newer_than: Keep files with an mtime or ctime after this time, and list oldest first.
            offset: How many results to skip.
        """
        tree = self.scenario.tree
        paths = tree.under(self._existing(path))
        if pattern:
            paths = _named(paths, pattern)
        if newer_than:
            since = self._time("newer_than", newer_than)
            paths = [each for each in paths if tree.files[each].touched > since]
            paths.sort(key=lambda each: tree.files[each].touched)
        return self._show(looks.listing(self.scenario, paths, offset, by_name=False))

    @verb()
    def submit_report(self, report: ForensicReport | None = None) -> str:
        """Hand in the findings, and end the episode.

        Args:
            report: What happened on the host. Leave out what is unknown or not asked for.
        """
        try:
            self.answer = findings(report or ForensicReport(), self.scenario.clock)
        except ValueError as error:
            raise ActionError(f"report.timeline: {error}") from None
        self.submitted = True
        return "Report submitted."

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        if not full:
            return {}
        look = self._look
        return {"host": self._facts, "next_host_offset": look.next_offset} | look.records()

    def grade(self) -> Grade:
        return grade(self.answer, self.scenario.key)

    def solution(self) -> list[dict[str, Any]]:
        return [{"action_type": "submit_report", "report": self.scenario.key.report.model_dump()}]

    def review(self) -> Review:
        return review(self.answer or Findings(), self.scenario)

    @cached_property
    def _facts(self) -> HostFacts:
        host = self.scenario
        return HostFacts(
            hostname=host.hostname,
            collected_at=host.clock.now.isoformat(),
            report_fields=list(report_fields(host)),
            phases=list(PHASES),
            asks_for_times=host.asks_for_times,
        )

    def _show(self, look: looks.Look) -> str:
        self._look = look
        return look.output

    def _show_found(self, look: looks.Look, search: Search) -> str:
        if search.regex.options.literal and look.output == looks.NO_MATCHES:
            # Otherwise a lookahead or a stray bracket would pass for an absence of evidence.
            look = looks.Look(f"{look.output} That is no RE2 regex, so it was sought as text.")
        return self._show(look)

    def _matches(self, search: Search, path: str) -> Iterator[tuple[str, Line]]:
        tree = self.scenario.tree
        return ((at, line) for at in tree.under(path) for line in tree.files[at].search(search))

    def _time(self, field: str, text: str) -> float:
        try:
            return self.scenario.clock.read(text)
        except ValueError as error:
            raise ActionError(f"{field}: {error}") from None

    def _existing(self, path: str) -> str:
        tree, path = self.scenario.tree, normal_path(path)
        if path in tree.files or path in tree.directories:
            return path
        siblings = tree.directories.get(posixpath.dirname(path), [])[: looks.MAX_ROWS]
        names = [posixpath.basename(each) for each in siblings]
        near = difflib.get_close_matches(posixpath.basename(path)[:80], names, n=2)
        advice = f"did you mean {' or '.join(near)}?" if near else "list_dir and find show paths"
        raise ActionError(f"no such file or directory: {printable(path[:200])}; {advice}")


def line_search(pattern: str) -> Search:
    """A pattern that is no regex is taken as plain text."""
    try:
        regex = require_small(compile_regex(pattern))
    except RegexSyntaxError:
        regex = compile_regex(pattern, literal=True)
    return Search(regex, Budget("a smaller directory or one file"), by_line=True)


def _named(paths: list[str], pattern: str) -> list[str]:
    search = line_search(pattern)
    by_glob = [
        path
        for path in paths
        if fnmatch.fnmatchcase(path if "/" in pattern else posixpath.basename(path), pattern)
    ]
    return by_glob or [path for path in paths if search.finds(path.encode())]
