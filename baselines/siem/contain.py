"""Scripted agents for siem/contain. They read observations only."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.siem.keywords import ANY_KEYWORD, DEEDS, UNTICKETED
from blueteam_env.baselines.siem.reading import around, lead_of, quoted, select
from blueteam_env.envs.models import Observation
from blueteam_env.envs.siem.models import MAX_ACTIONS

_VERBS = ("rebuild", "reset", "revoke")
_PAGE, _MOST_PAGES, _HOPS = 50, 6, 2
_NO_LEAD = {"host": "", "account": "", "time": "2000-01-01"}  # a user's own file may have none
_LASTING = (
    "schtasks.*/create|register-scheduledtask|sc.exe create|currentversion.run|msiexec.*remote|"
    "administrators|crontab|systemctl enable|authorized_keys|tee /var/www|useradd"
)
_GRANTS = "inboxrule|set-mailbox|consent|registered security|createaccesskey"
_HOSTS = "SELECT host FROM assets"
_ACCOUNTS = "SELECT account FROM staff UNION SELECT admin_account FROM staff"
_POWERFUL = (
    "SELECT account FROM staff WHERE department = 'Service' UNION SELECT admin_account FROM staff"
)
_ALL_GRANTS = f"SELECT event_id FROM {DEEDS} WHERE what REGEXP '{_GRANTS}'"
_SESSIONS = (
    "SELECT TargetUserName FROM security WHERE EventID = 4624 AND LogonType <> 3 AND host IN"
)
# Who got or used a credential, with some text that names whose it was.
_CREDENTIALS = """
SELECT time, SubjectUserName actor, coalesce(RelativeTargetName, TargetUserName) secret
FROM security WHERE EventID IN (4648, 4724, 5145)
UNION ALL SELECT time, TargetUserName, ServiceName FROM security WHERE TicketEncryptionType = '0x17'
UNION ALL SELECT time, UserId, ObjectId FROM office_audit WHERE Operation = 'FileDownloaded'
UNION ALL SELECT time, uid, proctitle FROM auditd WHERE proctitle REGEXP '^ssh |/id_'
"""
_REACHED = "SELECT DestinationHostname FROM sysmon_network WHERE host = {host}"


def plan(first: Observation, found: Mapping[str, Iterable[Any]]) -> dict[str, Any]:
    """The report that removes what the lead names, and these."""
    named = dict(re.findall(r"so the plan must (\w+) (\S+)\.$", first.output, re.M))
    report = {
        verb: list(dict.fromkeys(filter(None, [named.get(verb), *found.get(verb, ())])))
        for verb in _VERBS
    }
    report["revoke"] = list(map(int, report["revoke"]))
    return act("submit_report", report={verb: each[:MAX_ACTIONS] for verb, each in report.items()})


def _values(sql: str) -> Steps[list[str]]:
    """The distinct values in a query's one column."""
    found: list[str] = []
    for page in range(_MOST_PAGES):
        rows = yield from select(
            f"WITH t(name) AS ({sql}) SELECT DISTINCT name, 1 FROM t WHERE name IS NOT NULL "
            f"ORDER BY 1 LIMIT {_PAGE} OFFSET {_PAGE * page}"
        )
        found += [row["name"] for row in rows]
        if len(rows) < _PAGE:
            break
    return found


def _sweep(queries: Mapping[str, str], first: Observation) -> Steps[None]:
    """Act on all that each verb's query shows. `{host}` and the like come from the lead."""
    lead = lead_of(first) or _NO_LEAD
    blanks = {name: quoted(lead[name]) for name in ("host", "account")}
    found = {}
    for verb, sql in queries.items():
        found[verb] = yield from _values(sql.format(near=around(lead["time"], 120, 240), **blanks))
    yield plan(first, found)


def analyst(first: Observation) -> Steps[None]:
    """A baseline, held to no bar. It takes the lead's account for the intruder's, for some hours.

    So it takes each account whose credential those got or used, and removes what they all left.
    """
    lead = lead_of(first) or _NO_LEAD
    near, accounts = around(lead["time"], 180, 360), [lead["account"]]

    def theirs(column: str) -> str:
        names = " OR ".join(f"instr({column}, {quoted(each)})" for each in accounts[:_PAGE])
        return f"{near} AND ({names})"

    for _ in range(_HOPS):
        taken = yield from _values(
            f"SELECT account FROM ({_ACCOUNTS}), ({_CREDENTIALS}) "
            f"WHERE {theirs('actor')} AND instr(secret, account)"
        )
        accounts = list(dict.fromkeys(accounts + taken))
    deeds = f"FROM {DEEDS} WHERE {theirs('account')} AND what REGEXP"
    rebuild = yield from _values(f"SELECT host {deeds} '{_LASTING}'")
    revoke = yield from _values(f"SELECT event_id {deeds} '{_GRANTS}'")
    yield plan(first, {"rebuild": rebuild, "reset": accounts, "revoke": revoke})


def _priced(costs: Mapping[str, Iterable[int]], first: Observation) -> Steps[None]:
    """Take every action of those costs. The full view's opening lists them."""
    listed = getattr(first, "costs", {})
    found = {
        verb: [name for name, cost in listed.get(verb, {}).items() if cost in wanted]
        for verb, wanted in costs.items()
    }
    yield plan(first, found)


def _the_lead_alone(first: Observation) -> Steps[None]:
    lead = lead_of(first) or {}
    yield plan(first, {"reset": [lead.get("account")]})


_ANY = range(1, 6)
BLIND: dict[str, Agent] = {
    "all_that_the_lead_names": _the_lead_alone,
    "every_machine_and_account": partial(_priced, {"rebuild": _ANY, "reset": _ANY}),
    "every_account": partial(_priced, {"reset": _ANY}),
    "every_powerful_account": partial(_priced, {"reset": _ANY[1:]}),
}

_UNTICKETED_DEEDS = f"FROM {DEEDS} d WHERE {UNTICKETED} AND what REGEXP"
_SWEEPS = {
    "everything": {"rebuild": _HOSTS, "reset": _ACCOUNTS, "revoke": _ALL_GRANTS},
    "every_machine_with_an_alert": {"rebuild": f"{_HOSTS} INTERSECT SELECT host FROM alerts"},
    "all_that_alerts_name": {
        "rebuild": f"{_HOSTS} INTERSECT SELECT host FROM alerts",
        "reset": "SELECT account FROM alerts",
        "revoke": f"SELECT event_id FROM alerts WHERE detail REGEXP '{_GRANTS}'",
    },
    "all_that_serious_alerts_name": {
        "rebuild": f"{_HOSTS} INTERSECT SELECT host FROM alerts WHERE severity = 'high'",
        "reset": "SELECT account FROM alerts WHERE severity <> 'low'",
    },
    "the_leads_neighbours": {
        "rebuild": _REACHED,
        "reset": f"{_SESSIONS} ({_REACHED} UNION SELECT {{host}})",
    },
    "users_of_the_leads_machine": {"reset": f"{_SESSIONS} ({{host}}) UNION SELECT {{account}}"},
    "near_the_lead_in_time": {
        "rebuild": f"SELECT host FROM {DEEDS} WHERE {{near}} AND what REGEXP '{_LASTING}'",
        "reset": f"SELECT account FROM {DEEDS} WHERE {{near}} AND what REGEXP '{ANY_KEYWORD}'",
        "revoke": f"{_ALL_GRANTS} AND {{near}}",
    },
    "all_persistence_and_powerful_accounts": {
        "rebuild": f"SELECT host FROM {DEEDS} WHERE what REGEXP '{_LASTING}'",
        "reset": _POWERFUL,
        "revoke": _ALL_GRANTS,
    },
    "persistence_without_a_ticket": {
        "rebuild": f"SELECT host {_UNTICKETED_DEEDS} '{_LASTING}'",
        "reset": f"SELECT account {_UNTICKETED_DEEDS} '{_LASTING}|{_GRANTS}|lsass|user data'",
        "revoke": f"SELECT event_id {_UNTICKETED_DEEDS} '{_GRANTS}'",
    },
}
SHORTCUTS: dict[str, Agent] = {name: partial(_sweep, each) for name, each in _SWEEPS.items()}
