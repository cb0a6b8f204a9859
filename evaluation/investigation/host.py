"""An inquiry into a machine's files."""

import re
from collections.abc import Iterator
from itertools import islice

from blueteam_env.envs.host import brief, looks
from blueteam_env.envs.host.episode import HostEpisode
from blueteam_env.envs.verbs import verb
from blueteam_env.evaluation.investigation.inquiry import MOST_CITED, Finding, Inquiry, Summary
from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.text import printable
from blueteam_env.evidence.host.tree import Tree, normal_path
from blueteam_env.graders.host import ForensicReport, HostKey, TimelineEvent
from blueteam_env.scenarios.host.scenario import HostScenario

_TIER = "t3_timeline"  # it asks for every field of the report
_CITATION = re.compile(r"(/[^\s:,;()]+):(\d{1,9})")
_EXCERPT_BYTES = 1000
_MOST_FILES = 200


class HostInquiry(Inquiry[HostScenario], HostEpisode):
    environment = "host"
    _report = ForensicReport()

    @staticmethod
    def of(tree: Tree, hostname: str, clock: Clock) -> HostScenario:
        key = HostKey(_TIER, ForensicReport())
        return HostScenario(
            tier=_TIER, key=key, hostname=hostname, clock=clock, tree=tree, asks_for_times=False
        )

    def assignment(self) -> str:
        return (
            f"{brief.setting(self.scenario)} Find out whether anyone broke in. "
            f"{brief.questions(self.scenario)} In each phase's detail, cite the lines that show "
            "it, as /var/log/auth.log:120. If nobody broke in, leave the report empty."
        )

    @verb()
    def submit_report(self, report: ForensicReport | None = None, summary: Summary = "") -> str:
        """Hand in the findings, and end the investigation.

        Args:
            report: What happened on the host. Leave out what is unknown.
            summary: What happened, in a few sentences.
        """
        # Nothing is graded, so a time that cannot be parsed is no reason to refuse the report.
        self._report, self.summary, self.submitted = report or ForensicReport(), summary, True
        return "Report submitted."

    def findings(self) -> list[Finding]:
        report, found = self._report, []
        user, address = (report.compromised_user or "").strip(), (report.initial_ip or "").strip()
        if user or address:
            claim = f"The way in: {user or 'an unknown account'}, from {address or 'somewhere'}"
            lines = self._lines_with([each for each in (user, address) if each])
            shown = list(islice(lines, MOST_CITED))
            found.append(Finding.citing(claim, shown, sum(1 for _ in lines)))
        found += map(self._phase, report.timeline)
        paths = dict.fromkeys(map(normal_path, report.modified_files))
        found += [self._file(path) for path in islice(paths, _MOST_FILES)]
        if rest := list(paths)[_MOST_FILES:]:
            found.append(Finding(claim=f"Also changed: {', '.join(rest)}", evidence=[]))
        if digest := (report.backdoor_sha256 or "").strip().lower():
            files = self.scenario.tree.files
            same = [path for path, file in files.items() if file.sha256 == digest]
            shown = [looks.status(self.scenario, path).output for path in same[:MOST_CITED]]
            claim = f"The backdoor has the SHA-256 {digest}"
            found.append(Finding.citing(claim, shown, len(same) - len(shown)))
        return found

    def _lines_with(self, words: list[str]) -> Iterator[str]:
        """The lines that hold every one of the words, whole. A log may lie anywhere."""
        sought = [re.compile(rf"(?<![\w.-]){re.escape(each)}(?![\w-]|\.\w)") for each in words]
        for path, file in self.scenario.tree.files.items():
            if not file.is_binary:
                for number, line in enumerate(file.text.decode().split("\n"), start=1):
                    if words[-1] in line and all(each.search(line) for each in sought):
                        yield _cited(path, number, line)

    def _phase(self, event: TimelineEvent) -> Finding:
        when = f" at {event.timestamp}" if event.timestamp else ""
        claim = f"{event.phase}{when}{': ' * bool(event.detail)}{event.detail}"
        places = _CITATION.findall(event.detail)[:MOST_CITED]
        lines = []
        for path, number in places:
            if (file := self.scenario.tree.files.get(path)) and int(number):
                line = file.text.removesuffix(b"\n").split(b"\n", int(number))[int(number) - 1 :]
                lines += [_cited(path, int(number), each.decode()) for each in line[:1]]
        return Finding(claim=claim, evidence=lines, is_found=len(lines) == len(places))

    def _file(self, path: str) -> Finding:
        records = []
        if file := self.scenario.tree.files.get(path):
            text = looks.page(path, file, 0, _EXCERPT_BYTES).output
            records = [looks.status(self.scenario, path).output, text]
        return Finding.citing(f"The intruder changed {path}", records)


def _cited(path: str, number: int, line: str) -> str:
    return f"{printable(path)}:{number}: {line[:_EXCERPT_BYTES]}"
