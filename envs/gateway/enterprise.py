"""gateway/enterprise: write rules that hold against the attackers' best replies."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from blueteam_env.envs.gateway.models import Count
from blueteam_env.envs.gateway.verbs import GatewayVerbs, brief
from blueteam_env.envs.models import Review
from blueteam_env.envs.sql import SqlEpisode
from blueteam_env.envs.verbs import Verb, verb
from blueteam_env.errors import ActionError, InputError
from blueteam_env.evidence.gateway import expressions
from blueteam_env.evidence.gateway.expressions import ExpressionRule, Per, refused_by, translated
from blueteam_env.evidence.gateway.groups import Look, Page
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.evidence.siem.schema import Schema
from blueteam_env.graders.gateway_enterprise import grade
from blueteam_env.graders.grade import Grade
from blueteam_env.offload import offload
from blueteam_env.scenarios.gateway.enterprise.scenario import EnterpriseScenario
from blueteam_env.settings import settings

T = TypeVar("T")
_TRIES = 3
_BRIEF = """\
You defend a shop's gateway. Study its log with SQL, and write rules that stop the attackers and \
let everyone else through: shoppers, many of whom have odd browsers and networks, and the approved \
programs in `partners`, which behave much as attackers do. There may be several unrelated \
attackers, even at one endpoint: credential stuffing, scraping, enumeration of orders, voucher \
guessing, card testing or injection. About one scenario in ten is clean, and there only submitting \
no rules scores.
The rules in place at the end are graded on later traffic that you never see, in which each \
attacker makes its best reply to them. New addresses, sessions, accounts and user agents cost it \
nothing, so long as they are of the kinds that it has used. Any other change that it can make, it \
has made somewhere in the log: often if the change is free, and in one short trial if it costs a \
part of its yield (from 5% to a half). One such change is to turn to a spare kit, which looks \
nothing like its main one and is in the log for a shorter time. What a kit has never changed comes \
with the tools, proxies and sessions that were bought for it, and will stay.
score = the share of its yield that an attacker loses, averaged over the attackers, less 5 times \
the share of honest requests blocked, and 0 if that share is over 10%. One refused request spoils \
an honest visit, so all of that visit's requests count as blocked."""


class EnterpriseEpisode(SqlEpisode[EnterpriseScenario], GatewayVerbs[EnterpriseScenario]):
    # Each of them reads the log here, or the hidden requests.
    verbs: ClassVar[dict[str, Verb]] = {
        name: replace(each, slow=True)
        for name, each in (SqlEpisode.verbs | GatewayVerbs.verbs).items()
    }

    def __init__(self, scenario: EnterpriseScenario) -> None:
        super().__init__(scenario)
        self.rules: dict[str, ExpressionRule] = {}
        self._rules_added = 0
        self._hidden_refusals: dict[ExpressionRule, list[int]] = {}
        self._potential: float | None = 0.0

    def schema(self) -> Schema:
        return expressions.schema()

    def brief(self) -> str:
        return _BRIEF

    def opening(self) -> str:
        case, lines = self.scenario.case, []
        for name, table in self.schema().items():
            columns = " ".join(each.name for each in table.columns)
            lines.append(f"{name} ({table.about}; {case.rows.get(name, 0):,} rows): {columns}")
        return "\n".join([case.about, *lines])

    @verb(slow=True)
    def add_rule(
        self,
        expression: str,
        action: Literal["block", "limit"] = "block",
        per: Per | None = None,
        max_requests: Count | None = None,
    ) -> str:
        """Block or limit the requests that an expression matches, and try that on the log.

        Args:
            expression: As after WHERE in a query of `requests`, in up to 4,000 characters. It has
                no subquery, and cannot use status, bytes, event_id or time.
            action: block, unless you give limit.
            per: What a limit is counted by; address unless you say. fingerprint is ja4.
            max_requests: How many matching requests a limit allows each in any 60 seconds.
        """
        if action == "limit" and max_requests is None:
            raise ActionError("a limit needs max_requests")
        if action == "block" and (per or max_requests is not None):
            raise ActionError('per and max_requests belong to a limit; give action="limit"')
        return self._enforce(ExpressionRule(expression, per or "address", max_requests))

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        rules = [f"{name} {brief(rule)}" for name, rule in self.rules.items()]
        return {"active_rules": rules, "traffic_query": self._query if full else None}

    def grade(self) -> Grade:
        rules = [each.expression for each in self.rules.values()]
        return grade(rules, self._refused(), self.scenario.key.answers, submitted=self.submitted)

    def tells_progress(self) -> bool:
        return self.scenario.case.attacks is not None

    def potential(self) -> float:
        if self._potential is None:
            self._potential = self.grade().score if self.tells_progress() else 0.0
        return self._potential

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it walks the trail, and blocks what each attacker cannot change."""
        answers = self.scenario.key.answers
        return [
            {"action_type": "describe", "table": "requests"},
            *({"action_type": "query", "sql": hop.sql} for hop in answers.trail),
            *(ExpressionRule(rule).action() for rule in self._right_rules()),
            {"action_type": "submit_report"},
        ]

    def reasons(self) -> list[str]:
        return [
            "Learn what the columns mean.",
            *(hop.why for hop in self.scenario.key.answers.trail),
            *self._right_rules().values(),
        ]

    def review(self) -> Review:
        refused = self._refused()
        return Review(missed=list(self._missed(refused)), wrongly_accused=self._harmed(refused))

    def _right_rules(self) -> dict[str, str]:
        """The attackers' rules in as few expressions as will hold them, each with its reason."""
        merged: dict[str, str] = {}
        for each in self.scenario.key.answers.attackers:
            rule, why = f"({each.rule})", f"There is {each.name}. {each.why}"
            if merged and len(f"{[*merged][-1]} OR {rule}") <= expressions.MAX_LENGTH:
                earlier, reason = merged.popitem()
                rule, why = f"{earlier} OR {rule}", f"{reason} {why}"
            merged[rule] = why
        return merged

    def _missed(self, refused: set[int]) -> Iterator[str]:
        for each in self.scenario.key.answers.attackers:
            reply = each.best_reply(refused)
            if gain := reply.gain(refused):
                how = ", and ".join(reply.changes) or "goes on as it was"
                yield (
                    f"The {each.name} keeps {gain:.0%} of its yield: it {how}. {each.why}\n"
                    f"  A right rule: {each.rule}"
                )

    def _harmed(self, refused: set[int]) -> list[str]:
        answers = self.scenario.key.answers
        if not answers.attackers and self.rules:
            return ["There was no attack, so no rule was needed."]
        spoilt, lines = answers.spoilt(refused), []
        for record, visits in answers.partners.items():
            if count := len(spoilt.intersection(visits)):
                lines.append(f"Visits of {record}, were spoilt: {count} of {len(visits)}.")
                spoilt.difference_update(visits)
        for name, rule in self.rules.items():
            if count := len(spoilt & answers.spoilt(set(self._hidden_refusals[rule]))):
                lines.append(f"Shoppers' visits that {name} spoilt: {count}.")
        return lines

    def _refused(self) -> set[int]:
        """The hidden requests that the rules refuse. A rule that fails there refuses none."""
        key = self.scenario.key
        restarts = sorted(each.first for each in key.answers.streams)
        for rule in self.rules.values():
            if rule not in self._hidden_refusals:
                try:
                    ids = _read(key.present, refused_by, rule, restarts)
                except ActionError:
                    ids = []
                self._hidden_refusals[rule] = ids
        return {each for rule in self.rules.values() for each in self._hidden_refusals[rule]}

    def _enforce(self, rule: ExpressionRule) -> str:
        for rule_id, other in self.rules.items():
            if other == rule:
                raise ActionError(f"that rule is already in place as {rule_id}")
        if len(self.rules) >= settings().max_rules:
            raise ActionError(f"the limit is {settings().max_rules} rules; remove one first")
        refused, case = _read(self.scenario.present, refused_by, rule), self.scenario.case
        self._rules_added += 1
        rule_id = f"r{self._rules_added}"
        self.rules[rule_id], self._potential = rule, None
        outcome = f"Of the requests in the log, it would have refused {len(refused):,}"
        if case.attacks is not None:
            hostile = len(set(refused).intersection(case.attacks))
            outcome += f": {hostile:,} from attackers, and {len(refused) - hostile:,} honest"
        return f"Added {rule_id}: {brief(rule)}\n{outcome}."

    def _add(self, rule: Rule) -> str:
        return self._enforce(translated(rule))

    def _remove(self, rule_id: str) -> ExpressionRule:
        if rule_id not in self.rules:
            known = f"the rules are {', '.join(self.rules)}" if self.rules else "there are no rules"
            raise ActionError(f"no rule has the id {rule_id!r:.40}; {known}")
        self._potential = None
        self._hidden_refusals.pop(self.rules[rule_id], None)
        return self.rules.pop(rule_id)

    def _rule_ids(self) -> Iterable[str]:
        return self.rules

    def _look(self, look: Look) -> tuple[Page, int]:
        where = " AND ".join(f"({translated(each).expression})" for each in look.filters) or "1"
        return _read(
            self.scenario.present, expressions.look_at, look._replace(filters=()), where, self.rules
        )


def _read(database: Callable[[], Path], reader: Callable[..., T], *arguments: Any) -> T:
    for _ in range(_TRIES):
        with suppress(FileNotFoundError):  # the cache let it go just then
            return offload("queries", reader, database(), *arguments)
    raise InputError(f"{database()} is gone; keep it there, or give the cache room")
