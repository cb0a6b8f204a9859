"""An inquiry into a web server's access log."""

from collections.abc import Iterable
from itertools import islice

from blueteam_env.envs.gateway import text
from blueteam_env.envs.gateway.episode import GatewayEpisode
from blueteam_env.envs.gateway.verbs import brief
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import InputError
from blueteam_env.evaluation.investigation.inquiry import MOST_CITED, Finding, Inquiry, Summary
from blueteam_env.evidence.gateway.request import Request
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.evidence.gateway.traffic import Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.scenarios.gateway.assembly import request_ids
from blueteam_env.scenarios.gateway.scenario import GatewayScenario

MAX_REQUESTS = 200_000


class AccessInquiry(Inquiry[GatewayScenario], GatewayEpisode):
    """The whole log is there from the start, and nothing more arrives."""

    environment = "gateway"

    @staticmethod
    def of(requests: Iterable[Request]) -> GatewayScenario:
        kept = sorted(islice(requests, MAX_REQUESTS + 1), key=lambda each: each.timestamp)
        if len(kept) > MAX_REQUESTS:
            raise InputError(f"the limit is {MAX_REQUESTS:,} requests; give a part of the log")
        if not kept:
            raise InputError("the log holds no requests")
        numbered = zip(kept, request_ids(), strict=False)
        backlog = tuple(request._replace(request_id=name) for request, name in numbered)
        return GatewayScenario(tier="", key=GatewayKey((), frozenset()), traffic=Traffic(backlog))

    def assignment(self) -> str:
        return (
            "This is a web application's access log. Find any attacks in it. For each, write a "
            "rule that would have stopped it and let everyone else through. The rules in place at "
            "the end are your findings."
        )

    def advance(self) -> str:
        return ""

    @verb()
    def submit_report(self, summary: Summary = "") -> str:
        """End the investigation, and hand in the rules in place.

        Args:
            summary: What happened, in a few sentences.
        """
        self.summary = summary
        return super().submit_report()

    def findings(self) -> list[Finding]:
        return list(map(self._finding, self.gateway.rules.values()))

    def _add(self, rule: Rule) -> str:
        added = super()._add(rule)
        return f"{added}\nIt would have stopped {len(self.gateway.search([rule]))} requests."

    def _finding(self, rule: Rule) -> Finding:
        stopped = self.gateway.search([rule])
        rows = list(map(text.line, stopped[:MOST_CITED]))
        claim = f"{brief(rule)}, which stops {len(stopped):,} of {len(self.gateway.log):,} requests"
        return Finding.citing(claim, rows, len(stopped) - len(rows))
