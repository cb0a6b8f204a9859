"""Hunts for attacks on the web application: injection and password guessing."""

import re
from collections import Counter
from urllib.parse import unquote_plus

from blueteam_env.baselines.agent import Steps
from blueteam_env.baselines.packet.findings import Finding, finding
from blueteam_env.baselines.packet.views import Group, among, flows, follow, roll_up

# Syntax, not words: customers also type apostrophes, "select" and "<3".
_GAP = r"(\+|%20|%2F%2A%2A%2F|/\*\*/)+"
_OPEN, _EQUALS, _QUOTE = r"(\(|%28)", "(=|%3D)", "(%27|%22|')?"
_SQL = (
    f"union{_GAP}(all{_GAP})?select|order{_GAP}by{_GAP}\\d|waitfor{_GAP}delay|{_OPEN}select"
    f"|(sleep|substring|concat){_OPEN}|{_GAP}(and|or){_GAP}{_QUOTE}\\w+{_QUOTE}{_EQUALS}"
)
_MARKUP = (
    f"(<|%3C)(script|iframe|svg)|on(error|load|focus|toggle|mouseover){_EQUALS}"
    f"|javascript(:|%3A)|(alert|prompt|confirm){_OPEN}"
)
# Once decoded, SQL must break out of its value, and script must call something.
_BREAKOUT = r"""['"\d)](\W|/\*\*/)+(and|or|union|order|select|waitfor|rlike)\b"""
_CALL = r"""<script|\w\((\d+\)|['"]|document)"""
_INJECTIONS = {"web_sql_injection": (_SQL, _BREAKOUT), "web_xss": (_MARKUP, _CALL)}
_PERSISTENT = 3  # connections
_LOGIN = 'http.request.method == "POST" && http.file_data matches "(pass|pwd)[a-z]*="'
_MOST_SLIPS = 5  # more tries than a person makes before giving up or getting in
_PACKETS_OF_ONE_SIGN_IN = 20


def injections() -> Steps[list[Finding]]:
    """Requests that carry SQL or script, once a look at the stream bears the filter out."""
    found = []
    for pattern, (syntax, proof) in _INJECTIONS.items():
        sign = (
            f'(http.request.uri matches r"{syntax}"'
            f' || (http.request && http.file_data matches r"{syntax}"))'
        )
        senders = []
        for group in (yield from roll_up("client_service", sign, limit=6)):
            # The proof may lie in another connection of a sender who keeps at it.
            if (yield from _says(group, proof)) or group.flows >= _PERSISTENT:
                senders.append(group)
        if senders:
            found.append(finding(pattern, sign, senders, sole_use=(yield from _one_user(senders))))
    return found


def password_guessing() -> Steps[list[Finding]]:
    """More attempts to log in from one address than a forgetful customer makes."""
    senders = yield from roll_up("client_service", _LOGIN, limit=8)
    busy = [each.client for each in senders if each.packets > _PACKETS_OF_ONE_SIGN_IN]
    if not busy:
        return []
    attempts = yield from flows(f"{among('src', busy)} && {_LOGIN}", limit=60)
    # A redirect is a login that worked: someone else at the same address, most likely.
    failures = [flow for flow in attempts if not flow.reply.startswith("30")]
    tries: Counter[str] = Counter()
    for flow in failures:
        tries[flow.client] += flow.requests
    guessers = [each for each in senders if tries[each.client] > _MOST_SLIPS]
    if not guessers:
        return []
    honest = [str(flow.stream) for flow in attempts if flow not in failures]
    sign = f"{_LOGIN} && tcp.stream not in {{{', '.join(honest)}}}" if honest else _LOGIN
    return [finding("web_bruteforce", sign, guessers, sole_use=(yield from _one_user(guessers)))]


def _says(sender: Group, proof: str) -> Steps[bool]:
    requests = [turn.text for turn in (yield from follow(sender.first)) if turn.from_client]
    return any(re.search(proof, unquote_plus(text), re.IGNORECASE) for text in requests)


def _one_user(senders: list[Group]) -> Steps[bool]:
    """Whether these addresses hold no more browsers than one each. An office's gateway does."""
    addresses = [each.client for each in senders]
    agents = yield from roll_up("user_agent", f"{among('src', addresses)} && http", limit=5)
    return len(agents) <= len(addresses)
