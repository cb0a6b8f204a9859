"""host/enterprise: the same investigation, with an examiner's tools for a server of real size."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from blueteam_env.envs.host import guide, looks
from blueteam_env.envs.host.brief import setting
from blueteam_env.envs.host.episode import HostEpisode, Offset, line_search
from blueteam_env.envs.host.review import review_chains
from blueteam_env.envs.models import Review
from blueteam_env.envs.verbs import verb
from blueteam_env.evidence.host.timeline import COLUMNS
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.host import TOLERANCE_SECONDS, Findings, grade

if TYPE_CHECKING:
    from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario

_BRIEF = f"""\
It runs the organisation's site and database. One intruder may have got in, and left a backdoor \
binary; about one server in ten is clean, and then only an empty report scores. The intruder may \
have come several times over weeks: through ways back in that it left, or afresh, with another \
account from another machine. Engineers and their suppliers do all that it does, and a backdoor \
may look like any tool or be another build of a packaged program; but they keep to the access \
policy, which is in /case with the organisation's records.
The report has compromised_user: the account that the intruder first got into (www-data, if \
through the site); initial_ip: the address that this server logged for that; modified_files: every \
file or link that the intruder created or changed and that still exists (logs, what useradd \
writes, and files that others changed afterwards count neither way); backdoor_sha256: the hash of \
its binary; timeline: the phases that happened, in order, each {{phase, timestamp}}: login (first \
got in), recon (listed tables, programs or neighbours, as a file or a log shows), privesc (first \
became root), persistence (installed that binary), exfil (from dumping or packing data to sending \
it out). Some may be absent. A phase counts only with a timestamp within {TOLERANCE_SECONDS} s of \
it, in ISO 8601; the zone defaults to the host's.
score = 0.15 each for user, address, files (Jaccard) and hash + 0.2 F1 of phases + 0.2 their \
order. The report takes a step too, and running out of steps scores 0."""


class EnterpriseEpisode(HostEpisode):
    scenario: "EnterpriseScenario"

    def brief(self) -> str:
        return f"{setting(self.scenario)} {_BRIEF}"

    def opening(self) -> str:
        case, tree = self.scenario.case, self.scenario.tree
        records = [f"{path[6:]} ({tree.files[path].size} bytes)" for path in tree.under("/case")]
        return "\n".join(
            [
                super().opening(),
                f"/case: {', '.join(records)}",
                f"The logs begin at {self.scenario.clock.show(case.logs_from.timestamp())}.",
                case.lead or "There is no lead.",
            ]
        )

    @verb(read_only=True, slow=True)
    def grep(
        self,
        pattern: str,
        path: str,
        offset: Offset = 0,
        context: Annotated[int, Field(ge=0, le=10)] = 0,
        count: bool = False,
    ) -> str:
        """Show up to 100 matching lines of a file, or of all files under a directory.

        Args:
            pattern: An RE2 regex, or else literal text. Begin with (?i) to ignore case.
            path: Absolute path.
            offset: How many hits to skip.
            context: How many lines to show before and after each hit, up to 10.
            count: Give only the number of matching lines in each file that has any.
        """
        tree, path, search = self.scenario.tree, self._existing(path), line_search(pattern)
        found = self._matches(search, path)
        if count:
            counts = Counter(at for at, _ in found)
            rows = [f"{number} {at}" for at, number in counts.items()]
            look = looks.rows_page(f"{counts.total()} lines match:", rows, offset)
        else:
            look = looks.hits(
                found,
                offset,
                with_paths=path in tree.directories,
                around=lambda at, line: tree.files[at].around(line, context),
            )
        return self._show_found(look, search)

    @verb(read_only=True, slow=True)
    def stat(self, path: str) -> str:
        """Show a file's size, mode, owner, times and SHA-256.

        Args:
            path: Absolute path.
        """
        return super().stat(path)

    @verb(read_only=True, slow=True)
    def timeline(
        self,
        path: str = "/",
        start: str | None = None,
        end: str | None = None,
        pattern: str | None = None,
        exclude: str | None = None,
        skip_packaged: bool = False,
        offset: Offset = 0,
    ) -> str:
        """List up to 100 file times, oldest first, as rows of: time mcb mode owner bytes path.

        Args:
            path: Absolute path of the directory whose files are wanted.
            start: Leave out earlier times. ISO 8601.
            end: Leave out later times.
            pattern: Keep the rows in which this RE2 regex is found. A whole row is like
                "2025-03-04T10:11:12 .cb -rwxr-xr-x root 9120 /opt/a", where m, c and b say that
                the time is the file's mtime, ctime or birth. Only an mtime can be forged.
            exclude: Drop the rows in which this regex is found. In both, ^/etc matches a path too.
            skip_packaged: Leave out files that have the hash that their package gives.
            offset: How many rows to skip.
        """
        host = self.scenario
        paths = set(host.tree.under(self._existing(path)))
        if skip_packaged:
            paths -= {at for at, verdict in host.verdicts.items() if verdict.state == "intact"}
        first = self._time("start", start) if start else float("-inf")
        last = self._time("end", end) if end else float("inf")
        found = [e for e in host.timeline if first <= e.time <= last and e.path in paths]
        if exclude:
            unwanted = line_search(exclude)
            found = [each for each in found if not unwanted.finds(each.searched)]
        if not pattern:
            return self._show(looks.rows_page(COLUMNS, [each.row for each in found], offset))
        wanted = line_search(pattern)
        rows = [each.row for each in found if wanted.finds(each.searched)]
        return self._show_found(looks.rows_page(COLUMNS, rows, offset), wanted)

    @verb(read_only=True, slow=True)
    def verify_packages(self, path: str = "/", offset: Offset = 0) -> str:
        """List the packaged files that are missing, or differ from dpkg's hashes.

        Args:
            path: Absolute path of the file or directory to check.
            offset: How many results to skip.
        """
        host, stem = self.scenario, f"{self._existing(path).rstrip('/')}/"
        checked = {at: each for at, each in host.verdicts.items() if f"{at}/".startswith(stem)}
        rows = []
        for at, (package, state, is_config) in checked.items():
            if state != "intact":
                file = host.tree.files.get(at)
                ctime = host.clock.show(file.ctime) if file else "-"
                rows.append(f"{state} {'config' if is_config else 'file'} {package} {ctime} {at}")
        heading = f"Of {len(checked)} packaged files, {len(rows)} differ."
        if not rows:
            return self._show(looks.Look(heading))
        return self._show(
            looks.rows_page(f"{heading}\nstate kind package ctime path", rows, offset)
        )

    def grade(self) -> Grade:
        key = self.scenario.key
        return grade(self.answer and key.graded(self.answer), key)

    def trail(self) -> list[guide.Hop]:
        """The guide's looks, with each further page as a step of its own."""
        scratch, hops = EnterpriseEpisode(self.scenario), []
        for hop in guide.trail(self.scenario):
            offset: int | None = 0
            while offset is not None:
                hops.append(hop.from_offset(offset))
                arguments = dict(hops[-1].action)
                self.verbs[arguments.pop("action_type")].call(scratch, arguments)
                offset = scratch._look.next_offset
        return hops

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it walks the trail, and reports what that showed."""
        return [*(hop.action for hop in self.trail()), *super().solution()]

    def reasons(self) -> list[str]:
        return [hop.why for hop in self.trail()]

    def review(self) -> Review:
        return review_chains(self.scenario.key.graded(self.answer or Findings()), self.scenario)
