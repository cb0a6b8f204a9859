"""A short, general hunt that reads observations only. It is a baseline, and is held to no bar."""

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.siem.keywords import ANY_KEYWORD, DEEDS, UNTICKETED, labelled
from blueteam_env.baselines.siem.reading import accuse, around, lead_of, quoted, select
from blueteam_env.envs.models import Observation

_RARE = f"what IN (SELECT what FROM {DEEDS} GROUP BY what HAVING count(*) < 4)"


def analyst(first: Observation) -> Steps[None]:
    """Takes the lead's session, or else the one with the most suspicious commands that have no
    ticket, and reports what is rare in it."""
    lead = lead_of(first)
    if lead and "It is true" in first.output:
        where = (
            f"host = {quoted(lead['host'])} AND instr(account, {quoted(lead['account'])}) "
            f"AND {around(lead['time'], 5, 90)}"
        )
    else:
        where = f"what REGEXP '{ANY_KEYWORD}' AND {UNTICKETED}"
    sessions = yield from select(
        f"SELECT session, min(time) AS time FROM {DEEDS} d "
        f"WHERE session IS NOT NULL AND {where} AND {_RARE} "
        "GROUP BY session, date(time) ORDER BY count(DISTINCT what) DESC LIMIT 1"
    )
    found = []
    for each in sessions:
        found += yield from select(
            f"SELECT event_id, host, account, what FROM {DEEDS} d "
            f"WHERE session = {quoted(each['session'])} AND {around(each['time'], 30, 120)} "
            f"AND (what REGEXP '{ANY_KEYWORD}' OR {_RARE}) AND {UNTICKETED} ORDER BY 1"
        )
    yield accuse(labelled(found))
