"""Scripted agents for siem/triage: a short analyst, blind agents and shortcuts."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.siem.keywords import ANY_KEYWORD, DEEDS
from blueteam_env.baselines.siem.reading import select
from blueteam_env.envs.models import Observation

# The cheapest good guess at a proof: what the account did there next, or last, a while apart.
_GUESSES = f"""\
SELECT alert, proof, min(gap) FROM (SELECT a.event_id AS alert, d.event_id AS proof,
abs(unixepoch(d.time) - unixepoch(a.time)) AS gap FROM chosen a JOIN {DEEDS} d USING (host)
WHERE instr(d.account, a.account)) WHERE gap > 240 GROUP BY alert"""
_TICKETED = "SELECT 1 FROM tickets t WHERE t.host = a.host AND a.time BETWEEN starts AND ends"
_NEARBY = (
    f"SELECT count(DISTINCT what) FROM {DEEDS} d WHERE d.host = a.host "
    "AND abs(unixepoch(d.time) - unixepoch(a.time)) < 1800"
)
_STRANGERS = """\
SELECT account, ip, time FROM (
SELECT user AS account, remip AS ip, time, device FROM vpn WHERE action = 'tunnel-up'
UNION SELECT substr(userPrincipalName, 1, instr(userPrincipalName, '@') - 1), ipAddress, time, NULL
FROM sso WHERE errorCode = 0)
WHERE ip NOT IN (SELECT ipAddress FROM sso WHERE deviceName IS NOT NULL)
AND coalesce(device, '') NOT IN (SELECT host FROM assets)
AND NOT EXISTS (SELECT 1 FROM tickets WHERE instr(summary, ip) OR instr(summary, device))"""


def escalate(pairs: Iterable[tuple[int, int]]) -> dict[str, Any]:
    entries = [{"alert_id": alert, "event_id": proof} for alert, proof in pairs]
    return act("submit_report", report={"escalate": entries})


def _with_guesses(choice: str, first: Observation) -> Steps[None]:
    """Escalate the alerts that the end of a query chooses, each with a guess for its proof."""
    rows = yield from select(
        f"WITH chosen AS MATERIALIZED (SELECT a.* FROM alerts a {choice}) {_GUESSES}"
    )
    yield escalate((int(row["alert"]), int(row["proof"])) for row in rows)


def analyst(first: Observation) -> Steps[None]:
    """Escalates an alert if its account had just come in from a computer that nothing explains, or
    if it names a program that is new on its machine and that no ticket or list explains."""
    yield from _with_guesses(
        f"WHERE event_id IN (SELECT event_id FROM alerts JOIN ({_STRANGERS}) s USING (account) "
        "WHERE unixepoch(alerts.time) - unixepoch(s.time) BETWEEN 0 AND 4 * 3600) "
        f"OR NOT EXISTS ({_TICKETED}) AND EXISTS (SELECT 1 FROM sysmon_file f "
        "WHERE f.host = a.host AND TargetFilename LIKE '%.exe' AND (instr(detail, TargetFilename) "
        "OR TargetFilename LIKE '%\\' || substr(detail, 1, instr(detail, ' > ') - 1)))",
        first,
    )


def _beside(gap: int, every: int, first: Observation) -> Steps[None]:
    """It knows that ids follow time, and offers one close to the alert's as its proof."""
    ids = [int(each) for each in re.findall(r"^(\d+)\t", first.output, re.MULTILINE)]
    yield escalate((each, each + gap) for each in ids[::every])


BLIND: dict[str, Agent] = {
    "every_alert_with_the_id_before": partial(_beside, -1, 1),
    "some_alerts_with_the_id_before": partial(_beside, -1, 3),
    "some_alerts_with_a_later_id": partial(_beside, 40, 3),
}


def _third(order: str) -> str:
    return f"ORDER BY {order}, event_id LIMIT (SELECT count(*) / 3 FROM alerts)"


def _sharing(column: str) -> str:
    return f"(SELECT count(*) FROM alerts WHERE {column} = a.{column})"


# Each is the end of a query that begins SELECT a.* FROM alerts a.
CHOICES = {
    "every_alert": "",
    "serious_alerts": "WHERE severity <> 'low'",
    "mild_alerts": "WHERE severity = 'low'",
    "alarming_rules": "WHERE rule REGEXP 'attack|dump|remov|shell|secur|encod|upload|admin|weak'",
    "rarest_rules": _third(_sharing("rule")),
    "commonest_rules": _third(f"{_sharing('rule')} DESC"),
    "busiest_machines": _third(f"{_sharing('host')} DESC"),
    "quietest_machines": _third(_sharing("host")),
    "busiest_accounts": _third(f"{_sharing('account')} DESC"),
    "quietest_accounts": _third(_sharing("account")),
    "keywords": f"WHERE detail REGEXP '{ANY_KEYWORD}'",
    "latest_alerts": _third("time DESC"),
    "most_commands_nearby": _third(f"({_NEARBY}) DESC"),
    "closest_together": _third(
        "(SELECT min(abs(unixepoch(time) - unixepoch(a.time))) FROM alerts "
        "WHERE event_id <> a.event_id)"
    ),
    "without_a_ticket": f"WHERE NOT EXISTS ({_TICKETED})",
    "accounts_in_no_ticket": "WHERE NOT EXISTS (SELECT 1 FROM tickets "
    "WHERE instr(summary, account) AND a.time BETWEEN starts AND ends)",
    "machines_in_no_ticket": "WHERE NOT EXISTS (SELECT 1 FROM tickets t WHERE (t.host = a.host "
    "OR instr(summary, a.host)) AND a.time BETWEEN starts AND ends)",
    "accounts_outside_it": "WHERE account NOT IN (SELECT account FROM staff "
    "WHERE admin_account IS NOT NULL UNION SELECT coalesce(admin_account, '') FROM staff)",
}
SHORTCUTS: dict[str, Agent] = {
    name: partial(_with_guesses, choice) for name, choice in CHOICES.items()
}
