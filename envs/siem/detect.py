"""siem/detect: write a Sigma rule."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from blueteam_env.envs.environment import ladder
from blueteam_env.envs.models import Review
from blueteam_env.envs.siem.episode import SiemEpisode
from blueteam_env.envs.siem.models import DetectReport
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError, InputError
from blueteam_env.evidence.siem.results import one_line
from blueteam_env.graders import siem_detect
from blueteam_env.graders.grade import Grade
from blueteam_env.offload import offload
from blueteam_env.scenarios.siem.detect.levels import rows
from blueteam_env.scenarios.siem.detect.scenario import DetectScenario

_BRIEF = """\
Write one Sigma rule for the behaviour in the note. It is graded on a hidden day of this \
organisation's logs, which follows those that you can query. That day has ordinary life, honest \
work that falls short of the behaviour, much approved use of it, and at least 20 instances, with \
any of the note's tools and with other paths and arguments.
An instance is an occurrence that no approval covers. An approval is a ticket that allows this \
very work, in words of its own or by citing the id of an event of it, and is in force on the \
hidden day: mind its dates, and later tickets that cite its number to change, extend or withdraw \
it, each from its own start. Such a ticket may itself be cancelled by another. It covers whatever \
keeps to all of its terms, and leaves the rest free. A term may name the account (by), the \
machine (on), the parent program (through), the client's address (from), the hours, or the exact \
target of the step that has one, outright or in words that the staff, asset and software lists or \
the logs explain. Those lists are from before the last evening, when a ticket may move a person, \
machine, program or partner; an approval's words follow such moves. Intruders keep as close to \
approvals as they can, with stolen accounts and look-alike names. Two steps belong together by \
what the note says, whatever files they name.
A rule's fields are its table's columns, with host and `time|hour` (UTC), and its logsource may \
be `service: <table>`. Text has no case, except under `re`. For a count or a sequence, give named \
rules and one correlation (event_count, value_count, temporal or temporal_ordered) as YAML \
documents with `---` between them. A temporal one with `condition: a and not b` finds each a that \
no b follows in time. A rule has a query's limits, and 20,000 characters.
Finish with submit_report(report={"rule": "<YAML>"}). A rule that does not compile costs its \
step, and the episode goes on. Running out of steps scores 0.
score = 2 caught / (instances + caught + false alarms). caught counts the instances, and false \
alarms the honest actions, of which the rule matches an event. A correlation matches the events \
of those groups that satisfy it."""
_MOST_LINES = 25  # of each kind, in a review
_TRIES = 3
_HIDDEN_QUERIES = 8  # the hidden day has more to match, and a rule cannot be mended for it


class DetectEpisode(SiemEpisode[DetectScenario]):
    _rule: str | None = None  # once submitted; empty if the report was

    def brief(self) -> str:
        return _BRIEF

    def opening(self) -> str:
        scenario = self.scenario
        return f"{scenario.case.about}\n{self.overview(scenario.case.rows)}\nNote: {scenario.note}"

    @verb(read_only=True, slow=True)
    def test_rule(self, rule: str) -> str:
        """Show what a Sigma rule matches in the visible tables. It does not say what is honest.

        Args:
            rule: The rule, as YAML.
        """
        output, self._result = self._read(_try_rule, rule)
        return output

    @verb(slow=True)
    def submit_report(self, report: DetectReport | None = None) -> str:
        """Hand in the rule. This ends the episode, unless the rule does not compile.

        Args:
            report: An object with the rule.
        """
        if report:
            self._read(_matches, report.rule)
        self._rule, self.submitted = report.rule if report else "", True
        return "Rule submitted." if report else "No rule was submitted."

    def grade(self) -> Grade:
        return siem_detect.grade(self._rule, self._outcome[0], self.scenario.key.answers)

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it reads the approvals, and excludes just what they cover."""
        answers = self.scenario.key.answers
        actions = [{"action_type": "query", "sql": hop.sql} for hop in answers.trail]
        trial = [{"action_type": "test_rule", "rule": answers.rule}] * self._has_time_to_test()
        return [
            *actions,
            *trial,
            {"action_type": "submit_report", "report": {"rule": answers.rule}},
        ]

    def reasons(self) -> list[str]:
        trial = (
            "Select every tool that the note names, exclude each approval on all of its terms "
            "together, and check that the note's case is still matched."
        )
        return [
            *(hop.why for hop in self.scenario.key.answers.trail),
            *[trial] * self._has_time_to_test(),
        ]

    def review(self) -> Review:
        answers, (matched, failure) = self.scenario.key.answers, self._outcome
        missed, false_alarms = siem_detect.mark(matched, answers)
        lines = [f"The rule failed on the hidden day: {failure}."] if failure else []
        for each in missed[:_MOST_LINES]:
            event = self._hidden_event(each.shown or each.event_ids[0])
            lines.append(f"An instance was missed{': ' * bool(each.why)}{each.why}.\n  {event}")
        if missed:
            lines.append(f"Missed in all: {len(missed)}. A right rule:\n{answers.rule}")
        return Review(missed=lines, wrongly_accused=list(self._cleared(false_alarms)))

    def _has_time_to_test(self) -> bool:
        return len(self.scenario.key.answers.trail) + 2 <= (self.scenario.max_steps or 0)

    def _cleared(self, false_alarms: dict[int, int]) -> Iterator[str]:
        by_reason: defaultdict[str, list[int]] = defaultdict(list)
        for first, matched in false_alarms.items():
            by_reason[self.scenario.key.answers.twins.get(first, "it is other work")].append(
                matched
            )
        for why, ids in sorted(by_reason.items(), key=lambda each: -len(each[1]))[:_MOST_LINES]:
            yield f"False alarms where {why}: {len(ids)}. One is\n  {self._hidden_event(ids[0])}"

    @cached_property
    def _outcome(self) -> tuple[list[int], str | None]:
        """The hidden events that the rule matches. One that fails there matches none."""
        if not self._rule:
            return [], None
        for _ in range(_TRIES):
            try:
                with suppress(FileNotFoundError):  # the cache let it go just then
                    hidden = self.scenario.key.present()
                    return offload("queries", _matches, hidden, self._rule, _HIDDEN_QUERIES), None
            except ActionError as error:
                return [], str(error)
        raise InputError(f"{self.scenario.key.hidden} is gone; keep it, or give the cache room")

    def _hidden_event(self, event_id: int) -> str:
        from blueteam_env.evidence.siem.query import quoted, run_query

        with suppress(ActionError, FileNotFoundError):  # the score must not be lost for a remark
            path = self.scenario.key.present()
            for (table,) in run_query(
                path, f"SELECT source FROM events WHERE event_id = {event_id}"
            ).rows:
                sql = f"SELECT * FROM {quoted(str(table))} WHERE event_id = {event_id}"
                row, known = run_query(path, sql).records()[0], self.schema().get(str(table))
                names = ("time", "host", *known.main) if known else row
                return one_line({n: row[n] for n in names if row.get(n) and "Guid" not in n})
        return f"event {event_id}"


# pySigma takes a while to import, and only the process that runs a rule needs it.
def _try_rule(path: Path, rule: str) -> tuple[str, Any]:
    from blueteam_env.evidence.siem.sigma import try_rule

    return try_rule(path, rule)


def _matches(path: Path, rule: str, queries: int = 1) -> list[int]:
    from blueteam_env.evidence.siem.sigma import run_rule

    return list(run_rule(path, rule, queries).events)


TASKS = ladder(
    rows(),
    "Write a Sigma rule that catches a behaviour on a later day, and spares its approved uses.",
    "blueteam_env.scenarios.siem.detect.scenario:generate",
    may_be_clean=False,
    episode=DetectEpisode,
    load="blueteam_env.scenarios.siem.detect.files:load",
    export="blueteam_env.scenarios.siem.detect.files:export",
    analyst="blueteam_env.baselines.siem.detect:analyst",
    blind_agents="blueteam_env.baselines.siem.detect:BLIND",
    shortcut_agents="blueteam_env.baselines.siem.detect:SHORTCUTS",
    surface="blueteam_env.scenarios.siem.detect.files:surface",
    informed_shortcuts="blueteam_env.evaluation.audit.detections:RuleShortcuts",
    level_model="blueteam_env.scenarios.siem.detect.levels:Level",
)
