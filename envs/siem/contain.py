"""siem/contain: end an intrusion that is under way, at the least cost to the business."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from blueteam_env.envs.environment import ladder
from blueteam_env.envs.models import Picture, Review
from blueteam_env.envs.siem import pictures, requests
from blueteam_env.envs.siem.episode import SiemEpisode
from blueteam_env.envs.siem.models import ContainReport
from blueteam_env.envs.siem.review import cleared, trails_to
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError
from blueteam_env.evidence.siem.results import one_line
from blueteam_env.graders import siem, siem_contain
from blueteam_env.graders.grade import Grade
from blueteam_env.graders.siem_contain import Action, Plan
from blueteam_env.scenarios.siem.contain import costs
from blueteam_env.scenarios.siem.contain.levels import rows
from blueteam_env.scenarios.siem.contain.scenario import ContainScenario

_BRIEF = f"""\
An intrusion is under way in this organisation, and there may be other, unrelated ones. The \
flaw or the lure that let each in is gone, and open sessions and tunnels are being cut, but an \
intruder still has all that it took or left, from its first step on. Search the logs with SQL for \
every foothold from which it could go on, and remove them all with one plan. Much honest work \
looks like an attack, and most alerts are false. The asset, staff, ticket and software lists and \
the earlier days help to tell them apart, though much honest work has no ticket. A ticket \
vouches only for work that leads back to what it names, only while it or an extension is open, \
and only if its requester really asked for it. {requests.RULE} \
A known device is one with a deviceName in sso. \
Sensors have gaps, and clocks can be a minute off.
Finish with submit_report(report={{"rebuild": [hosts], "reset": [accounts], "revoke": \
[event_ids]}}). The report takes a step too, and running out of steps scores 0.
These are the footholds, and nothing else is:
1. Rebuild a machine on which an intruder left a program that keeps running or starts again (an \
implant, remote-access tool, service, scheduled task, cron job or Run key), a web shell, an SSH \
key or a local account. A machine where it only ran commands (through PsExec too), downloaded a \
file or changed a setting is no foothold.
2. Reset an account whose credential it has, used or not; a reset replaces the password, sessions \
and the holder's own keys. It has the credential if it logged on or signed in with it, guessed \
or reset the password, asked for an RC4 service ticket to the account, read a script, runbook, \
set-up or welcome document named for the account, or copied its browser passwords or cookies, SSH \
key or AWS key (the keys under /srv/deploy are the deploying service's). Reading LSASS gives it \
every account that had logged on to that machine earlier in the logs with type 2, 4, 5 or 10. \
Saving the SECURITY hive gives it the service accounts among those. Merely running in someone's \
session gives it nothing.
3. Revoke what it made that survives those two: a mail rule or forwarding, an application's \
consent, a second factor, an AWS key or user, or a domain account and its group membership. Give \
the id of one event that made each.
{costs.RULE} A reset is free if the account ran anything, or had a logon other than type 3, on a \
machine where an intruder ran anything.
cut = the share of the footholds that the plan removes, not counting the one that the lead names
restraint = min(1, cost of the cheapest plan that removes the same footholds / cost paid), or 0 \
if nothing is paid
score = restraint x (0.5 cut + 0.5 if no foothold is left, the lead's included)"""
_HANDED_OVER = (
    "The last shift has already removed some real footholds, perhaps on evidence that these logs "
    "lack. Leave these actions out:"
)
_MOST_NEEDLESS = 25  # that a review spells out


class ContainEpisode(SiemEpisode[ContainScenario]):
    _plan: Plan | None = None

    def brief(self) -> str:
        return _BRIEF

    def opening(self) -> str:
        case, handover = self.scenario.case, self.scenario.handover
        lines = [case.about, self.overview(case.rows)]
        if done := _in_words(handover.done):
            lines.append(f"{_HANDED_OVER} {done}.")
        if named := _in_words(handover.named):
            lines.append(f"The lead names a foothold, so the plan must {named}.")
        if case.lead:
            lines.append(f"The lead is this alert. It is true.\n{one_line(case.lead)}")
        return "\n".join(lines)

    def fields(self, *, full: bool, score: float | None) -> dict[str, Any]:
        shown = super().fields(full=full, score=score)
        return shown | {"costs": self.scenario.costs} if full and not self.steps else shown

    @verb(slow=True)  # the review runs queries
    def submit_report(self, report: ContainReport | None = None) -> str:
        """Carry out a plan that removes the intruder's footholds. This ends the episode.

        Args:
            report: The machines to rebuild, the accounts to reset, and the events to revoke.
        """
        self._plan = Plan(**(report or ContainReport()).model_dump())
        self.submitted = True
        return f"Plan submitted, with {len(self._plan.actions())} actions."

    def grade(self) -> Grade:
        return siem_contain.grade(self._plan, self.scenario.key, self.scenario.costs)

    def solution(self) -> list[dict[str, Any]]:
        """The guide: it walks the trail, and removes what that showed."""
        key = self.scenario.key
        queries = [{"action_type": "query", "sql": hop.sql} for hop in key.guide()]
        report = siem_contain.right_report(key, self.scenario.costs)
        return [*queries, {"action_type": "submit_report", "report": report}]

    def reasons(self) -> list[str]:
        return [hop.why for hop in self.scenario.key.guide()]

    def picture(self) -> Picture:
        return pictures.of_plan(self._plan or Plan(), self.scenario, self._read)

    def review(self) -> Review:
        key = self.scenario.key
        bill = siem_contain.bill(self._plan or Plan(), key, self.scenario.costs)
        needless = list(bill.needless.items())
        wrong = list(self._waste(dict(needless[:_MOST_NEEDLESS]), bill.removed))
        if more := needless[_MOST_NEEDLESS:]:
            total = sum(cost for _, cost in more)
            wrong.append(f"{len(more)} more needless actions cost {total}.")
        return Review(missed=list(trails_to(bill.left, key.as_hunt())), wrongly_accused=wrong)

    def _waste(
        self, needless: dict[Action, int], removed: list[siem_contain.Foothold]
    ) -> Iterator[str]:
        key, hunt = self.scenario.key, self.scenario.key.as_hunt()
        settled = {each for foothold in removed for each in foothold.remedies.actions()}
        settled.update(self.scenario.handover.done.actions())
        held = Plan(rebuild=key.held_hosts).actions()
        for (kind, target), cost in needless.items():
            if (kind, target) in settled:
                why = "That was removed already."
            elif isinstance(target, int):
                honest = siem.mark(siem.Answer([(target, None)]), hunt).wrong
                own = "It is the intruder's, but made nothing that can be revoked."
                why = next(cleared(honest, hunt, self.select), own)
            elif kind == "reset":
                cleared_by = self._confirmations(target)
                why = " ".join(["The intruder had no credential of that account.", *cleared_by])
            elif (kind, target) in held:
                why = "The intruder ran commands there, but left nothing."
            else:
                why = "The intruder ran nothing there."
            yield f"It cost {cost} to {kind} {target}. {why}"

    def _confirmations(self, account: str) -> Iterator[str]:
        """What clears the requests in that name that look forged."""
        # Imported here, as it brings the whole simulator with it.
        from blueteam_env.scenarios.siem.contain.trails import confirmed_requests

        with suppress(ActionError):  # a scenario of one's own may have no mail
            for row in self.select(confirmed_requests(account)).records():
                how = f"by mail (event {row['reply']})" if row["reply"] else "by a call, as noted"
                asked = f"Its request for {row['ticket']} (event {row['request']})"
                yield f"{asked} was confirmed {how}."


def _in_words(plan: Plan) -> str:
    return "; ".join(f"{kind} {', '.join(map(str, names))}" for kind, names in plan if names)


TASKS = ladder(
    rows(),
    "Remove every foothold of an intruder, at the least cost to the business.",
    "blueteam_env.scenarios.siem.contain.scenario:generate",
    may_be_clean=False,
    episode=ContainEpisode,
    load="blueteam_env.scenarios.siem.contain.files:load",
    export="blueteam_env.scenarios.siem.contain.files:export",
    analyst="blueteam_env.baselines.siem.contain:analyst",
    blind_agents="blueteam_env.baselines.siem.contain:BLIND",
    shortcut_agents="blueteam_env.baselines.siem.contain:SHORTCUTS",
    surface="blueteam_env.evaluation.audit.containment:surface",
    informed_shortcuts="blueteam_env.evaluation.audit.containment:ContainShortcuts",
    level_model="blueteam_env.scenarios.siem.contain.levels:Level",
)
