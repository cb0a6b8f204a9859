"""siem/hunt: find what an intruder did."""

from typing import Any

from blueteam_env.envs.models import Picture, Review
from blueteam_env.envs.siem import pictures
from blueteam_env.envs.siem.episode import SiemEpisode
from blueteam_env.envs.siem.models import MAX_FINDINGS, HuntReport
from blueteam_env.envs.siem.review import review
from blueteam_env.envs.verbs import verb
from blueteam_env.evidence import attack
from blueteam_env.evidence.siem.results import one_line
from blueteam_env.evidence.siem.schema import Schema
from blueteam_env.graders import siem
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.siem.recorded import RecordedCase
from blueteam_env.scenarios.siem.scenario import HuntScenario

_ODDS = "; about one scenario in ten is clean"
_SIMULATED = f"""\
Hunt through this organisation's logs with SQL. There may be an intruder, or two unrelated ones, \
or a member of staff turned thief{_ODDS}. Much honest work looks \
like an attack, and most alerts are false. The asset, staff, ticket and software lists and the \
earlier days help to tell them apart, though not all honest work has a ticket, and a ticket \
vouches only for work that leads back to those it names. Sensors have gaps, \
and clocks can be a minute off. Scans and password guesses from the internet that got nowhere are \
no intrusion."""
_RECORDED = """\
Hunt through this organisation's logs with SQL. They are a recording of real machines, which may \
hold an intrusion or none. Honest work can look like an attack, and alerts can be false. Tables \
have more columns than are named here, and describe shows them."""
_RULES = f"""\
Finish with submit_report(report={{"findings": [{{"event_id": 123, "technique": "T1021.001"}}, \
...], "hosts": [...], "accounts": [...], "entry_event_id": 123}}). If the scenario is clean, only \
an empty report scores. The report takes a step too, and running out of steps scores 0.
A step is one use of one technique, such as a way in, a look around, a theft of credentials or a \
logon to another machine. Cite at least one event of each step, from any table, with its ATT&CK \
v{attack.VERSION} id (a parent or an older id will do), in at most {MAX_FINDINGS} findings. More \
of the intruder's events cost nothing; each honest action that you cite counts as wrong. hosts \
and accounts are those that the intruder controlled, and entry_event_id is an event of its first \
step.
score = 2 hit / (steps + hit + wrong) x (0.45 + 0.15 techniques right + 0.25 F1 of hosts and \
accounts + 0.15 entry right). The lead's own step, host and account count neither way."""
_SURE = "It is true, unless the scenario is clean"
_UNSURE = "It may well be false"


class HuntEpisode(SiemEpisode[HuntScenario]):
    _answer: siem.Answer | None = None

    def brief(self) -> str:
        case = self.scenario.case
        if not isinstance(case, RecordedCase):
            return f"{_SIMULATED}\n{_RULES}"
        return f"{_SIMULATED.replace(_ODDS, '') if case.is_background else _RECORDED}\n{_RULES}"

    def schema(self) -> Schema:
        case = self.scenario.case
        return case.tables() if isinstance(case, RecordedCase) else super().schema()

    def opening(self) -> str:
        case = self.scenario.case
        if case.lead is None:
            lead = "There is no lead."
        else:
            trust = _SURE if case.is_lead_sure else _UNSURE
            lead = f"The lead is this alert. {trust}.\n{one_line(case.lead)}"
        return f"{case.about}\n{self.overview(case.rows)}\n{lead}"

    @verb(slow=True)  # the review runs queries
    def submit_report(self, report: HuntReport | None = None) -> str:
        """Report the intrusion, or that there was none. This ends the episode.

        Args:
            report: The findings, the hosts and accounts, and the entry. All are optional.
        """
        given = report or HuntReport()
        findings = [(each.event_id, each.technique) for each in given.findings]
        self._answer = siem.Answer(findings, given.hosts, given.accounts, given.entry_event_id)
        self.submitted = True
        return f"Report submitted, with {len(findings)} findings."

    def grade(self) -> Grade:
        return siem.grade(self._answer, self.scenario.key)

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it walks the trail, and reports what that showed."""
        key = self.scenario.key
        queries = [{"action_type": "query", "sql": hop.sql} for hop in key.trail]
        return [*queries, {"action_type": "submit_report", "report": siem.right_report(key)}]

    def reasons(self) -> list[str]:
        return [hop.why for hop in self.scenario.key.trail]

    def review(self) -> Review:
        return review(self._answer or siem.Answer(), self.scenario.key, self.select)

    def picture(self) -> Picture:
        return pictures.of_hunt(self._answer or siem.Answer(), self.scenario, self._read)
