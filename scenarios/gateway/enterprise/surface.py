"""Features that should say nothing about a request's guilt, for the audit's decision tree."""

from contextlib import closing

from blueteam_env.evidence.siem.query import open_database
from blueteam_env.scenarios.gateway.enterprise.scenario import EnterpriseScenario

_EVERY = 3  # one honest visit in so many
_FEATURES = {
    "first_octet": "CAST(ip AS INTEGER)",
    "address_length": "length(ip)",
    "millisecond": "CAST(substr(time, -3) AS INTEGER)",
    "session_letter": "unicode(session)",
    "owner_length": "length(network_owner)",
    "has_consent_cookie": "cookies LIKE '%consent%'",
    "has_currency_cookie": "cookies LIKE '%currency%'",
}


def rows(scenario: EnterpriseScenario) -> list[tuple[dict[str, float], bool]]:
    """A row for some of the hidden sessions, since only there is guilt always recorded.

    Each attacker's first reply stands for it.
    """
    answers = scenario.key.answers
    streams = [answers.honest, *(each.replies[0] for each in answers.attackers)]
    select = f"SELECT {', '.join(_FEATURES.values())} FROM requests WHERE event_id = ?"
    found = []
    with closing(open_database(scenario.key.present())) as connection:
        for stream in streams:
            starts = {visit: place for place, visit in reversed(list(enumerate(stream.visits)))}
            is_guilty = stream is not answers.honest
            for place in list(starts.values())[:: 1 if is_guilty else _EVERY]:
                values = connection.execute(select, (stream.first + place,)).get
                found.append((dict(zip(_FEATURES, values, strict=True)), is_guilty))
    return found
