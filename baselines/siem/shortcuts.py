"""Agents that query the logs, but never ask why a row is there."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps
from blueteam_env.baselines.siem.keywords import ANY_KEYWORD, DEEDS, UNTICKETED, labelled
from blueteam_env.baselines.siem.reading import accuse, around, lead_of, quoted, select
from blueteam_env.envs.models import Observation

_DONE = f"SELECT min(event_id) AS event_id, host, account, what FROM {DEEDS} d"
_RAREST = "ORDER BY count(*), 1 DESC"
_SUSPICIOUS = f"what REGEXP '{ANY_KEYWORD}'"
_ALERTS = "SELECT event_id, host, account, detail AS what FROM alerts"


def _cite(sql: str, pages: int, first: Observation) -> Steps[None]:
    """Cite a query's rows. `{host}` and the like come from the lead, and need one."""
    lead, rows = lead_of(first), []
    if lead:
        sql = sql.replace("{host}", quoted(lead["host"])).replace("{id}", lead["event_id"])
        sql = sql.replace("{near}", around(lead["time"], 30, 60))
    for page in range(pages if lead or "{" not in sql else 0):
        rows += yield from select(f"{sql} LIMIT 50 OFFSET {50 * page}")
    yield accuse(labelled(rows))


# Each one's query, and how many pages of it are cited.
_QUERIES = {
    "rarest_rows": (f"{_DONE} GROUP BY substr(what, 1, 18) {_RAREST}", 1),
    "keywords": (f"{_DONE} WHERE {_SUSPICIOUS} GROUP BY what {_RAREST}", 2),
    "keywords_without_a_ticket": (
        f"{_DONE} WHERE {_SUSPICIOUS} AND {UNTICKETED} GROUP BY what HAVING count(*) = 1",
        1,
    ),
    "every_alert": (_ALERTS, 4),
    "serious_alerts": (f"{_ALERTS} WHERE severity <> 'low'", 4),
    "near_the_lead_in_time": ("SELECT event_id, host FROM events ORDER BY abs(event_id - {id})", 4),
    "on_the_leads_machine": (f"{_DONE} WHERE host = {{host}} GROUP BY what {_RAREST}", 2),
    "near_the_lead_on_its_machine": (
        f"{_DONE} WHERE host = {{host}} AND {{near}} GROUP BY what",
        1,
    ),
}
AGENTS: dict[str, Agent] = {name: partial(_cite, *query) for name, query in _QUERIES.items()}
