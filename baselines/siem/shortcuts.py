"""Agents that query the logs, but never ask why a row is there."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps
from blueteam_env.baselines.siem.keywords import ANY_KEYWORD, DEEDS, labelled
from blueteam_env.baselines.siem.reading import accuse, around, lead_of, quoted, select
from blueteam_env.envs.models import Observation

_SHOWN = "min(event_id) AS event_id, host, account, what"
_ALERTS = "SELECT event_id, host, account, detail AS what FROM alerts"


def _cite(sql: str, pages: int, first: Observation) -> Steps[None]:
    """Cite a query's rows. `{host}` and the like come from the lead; with none, nothing is cited."""
    lead, rows = lead_of(first), []
    if lead:
        sql = sql.replace("{host}", quoted(lead["host"])).replace("{id}", lead["event_id"])
        sql = sql.replace("{near}", around(lead["time"], 30, 60))
    for page in range(pages if lead or "{" not in sql else 0):
        rows += yield from select(f"{sql} LIMIT 50 OFFSET {50 * page}")
    yield accuse(labelled(rows))


AGENTS: dict[str, Agent] = {
    name: partial(_cite, sql, pages)
    for name, (sql, pages) in {
        "rarest_rows": (
            f"SELECT {_SHOWN} FROM {DEEDS} GROUP BY substr(what, 1, 18) ORDER BY count(*), 1 DESC",
            1,
        ),
        "keywords": (
            f"SELECT {_SHOWN} FROM {DEEDS} WHERE what REGEXP '{ANY_KEYWORD}' GROUP BY what ORDER BY count(*), 1 DESC",
            2,
        ),
        "keywords_without_a_ticket": (
            f"SELECT {_SHOWN} FROM {DEEDS} d WHERE what REGEXP '{ANY_KEYWORD}' AND NOT EXISTS (SELECT 1 FROM tickets t "
            "WHERE t.host = d.host AND d.time BETWEEN starts AND ends) GROUP BY what HAVING count(*) = 1",
            1,
        ),
        "every_alert": (_ALERTS, 4),
        "serious_alerts": (f"{_ALERTS} WHERE severity <> 'low'", 4),
        "near_the_lead_in_time": (
            "SELECT event_id, host FROM events ORDER BY abs(event_id - {id})",
            4,
        ),
        "on_the_leads_machine": (
            f"SELECT {_SHOWN} FROM {DEEDS} WHERE host = {{host}} GROUP BY what ORDER BY count(*), 1 DESC",
            2,
        ),
        "near_the_lead_on_its_machine": (
            f"SELECT {_SHOWN} FROM {DEEDS} WHERE host = {{host}} AND {{near}} GROUP BY what",
            1,
        ),
    }.items()
}
