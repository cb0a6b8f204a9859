"""An inquiry into an organisation's logs."""

from contextlib import closing
from pathlib import Path

from blueteam_env.envs.siem.hunt import HuntEpisode
from blueteam_env.envs.siem.models import MAX_FINDINGS, HuntReport
from blueteam_env.envs.verbs import verb
from blueteam_env.evaluation.investigation.inquiry import Finding, Inquiry, Summary
from blueteam_env.evidence.siem.query import open_database, quoted
from blueteam_env.evidence.siem.results import one_line
from blueteam_env.evidence.siem.schema import EVENTS, LONG_VALUES
from blueteam_env.graders.siem import HuntKey
from blueteam_env.scenarios.siem.scenario import Case, HuntScenario

_LARGEST_ID = (1 << 63) - 1


class LogsInquiry(Inquiry[HuntScenario], HuntEpisode):
    environment = "siem"
    _report = HuntReport()

    @staticmethod
    def of(database: Path, case: Case) -> HuntScenario:
        return HuntScenario(tier="hunt", key=HuntKey(steps=()), database=database, case=case)

    def assignment(self) -> str:
        return (
            "Hunt through these logs with SQL for what an intruder did. Much honest work looks "
            'like an attack. Finish with submit_report(report={"findings": [{"event_id": 123, '
            '"technique": "T1021.001"}, ...], "hosts": [...], "accounts": [...], '
            '"entry_event_id": 123}). Cite an event of each of the intruder\'s steps, with its '
            f"ATT&CK id, in at most {MAX_FINDINGS} findings. hosts and accounts are those that it "
            "controlled, and entry_event_id is an event of its first step."
        )

    @verb()
    def submit_report(self, report: HuntReport | None = None, summary: Summary = "") -> str:
        """Report the intrusion, or that there was none. This ends the investigation.

        Args:
            report: The findings, the hosts and accounts, and the entry. All are optional.
            summary: What happened, in a few sentences.
        """
        self._report, self.summary, self.submitted = report or HuntReport(), summary, True
        return f"Report submitted, with {len(self._report.findings)} findings."

    def findings(self) -> list[Finding]:
        report = self._report
        claims = [(each.technique or "A step", each.event_id) for each in report.findings]
        if report.entry_event_id is not None:
            claims.insert(0, ("The first step", report.entry_event_id))
        found = [
            Finding.citing(f"{what}: event {each}", self._event(each)) for what, each in claims
        ]
        scope = {"machines": report.hosts, "accounts": report.accounts}
        return found + [
            Finding(claim=f"The {kind} that it controlled: {', '.join(names)}", evidence=[])
            for kind, names in scope.items()
            if names
        ]

    def _event(self, event_id: int) -> list[str]:
        """Its whole row, which a query's result might cut short."""
        if abs(event_id) > _LARGEST_ID:
            return []
        where, records = f"WHERE event_id = {event_id}", []
        with closing(open_database(self.scenario.database)) as database:
            for (table,) in database.execute(f"SELECT source FROM {EVENTS} {where}").fetchall():
                rows = database.execute(f"SELECT * FROM {quoted(str(table))} {where}")
                names = [name for name, _ in rows.get_description()]
                cells = zip(names, next(rows), strict=True)
                filled = {name: value for name, value in cells if value is not None}
                if database.table_exists("main", LONG_VALUES):
                    rests = f"SELECT field, text FROM {LONG_VALUES} WHERE event = ? ORDER BY part"
                    for name, text in database.execute(rests, (event_id,)):
                        filled[str(name)] = f"{filled[str(name)]}{text!s}"
                records.append(one_line({"source": table} | filled))
        return records
