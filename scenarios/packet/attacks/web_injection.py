"""SQL injection and cross-site scripting, in a query string or a form."""

from collections.abc import Callable
from urllib.parse import quote, quote_plus

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import IDLES_OUT, SERVER_CLOSES, Dialogue, Message, ask
from blueteam_env.scenarios.packet.honest.web import comment_form, customer_name, results
from blueteam_env.scenarios.packet.protocols import http
from blueteam_env.scenarios.wordlists import lines, table, words


def sqlmap(call: Call) -> Dialogue:
    """A scanner's boolean, error, time and UNION tests, each on a connection of its own."""
    payload = _payload(call, "sql_scanner", 0)
    target = call.site.item + quote(f"{call.habit % 900 + 1}{payload}", safe="")
    request = http.request(call, http.head(call, "sqlmap", target))
    return Dialogue([ask(request), _database_reply(call)], ending=SERVER_CLOSES, telling=1)


def manual_sql_injection(call: Call) -> Dialogue:
    """Someone at a browser, working from a tautology towards the table of users."""
    site = call.site
    field, value = call.usual(
        (
            (site.item, call.habit % 900 + 1),
            (site.search, call.usual(words("packet/data/goods.txt"))),
        )
    )

    def exchange(turn: int) -> tuple[bytes, Message]:
        target = field + quote_plus(f"{value}{_payload(call, 'sql_manual', turn)}")
        return http.browser(call, target, referer="/"), _database_reply(call)

    return _browsing(call, exchange)


def reflected_xss(call: Call) -> Dialogue:
    """Markup in the search box, to see what comes back unescaped."""
    encodings: list[Callable[[str], str]] = [quote_plus, quote, _sparingly]
    encode = call.usual(encodings)

    def exchange(turn: int) -> tuple[bytes, Message]:
        payload = _payload(call, "xss", turn)
        request = http.browser(call, call.site.search + encode(payload), referer="/")
        return request, results(call, payload)

    return _browsing(call, exchange)


def stored_xss(call: Call) -> Dialogue:
    """Markup in a review, to run in the browser of whoever reads it."""

    def exchange(turn: int) -> tuple[bytes, Message]:
        remark = call.dice.pick(table("packet/data/customers.toml")["reviews"])
        form = comment_form(customer_name(call.dice), remark + _payload(call, "xss", turn))
        return http.browser(call, call.site.comment, form, referer="/"), http.page(call)

    return _browsing(call, exchange)


def _browsing(call: Call, exchange: Callable[[int], tuple[bytes, Message]]) -> Dialogue:
    messages: list[Message] = []
    for turn in range(call.turns):
        request, response = exchange(turn)
        messages += ask(request, call.thinking(turn)), response
    return Dialogue(messages, ending=IDLES_OUT, telling=1)


def _payload(call: Call, kind: str, turn: int) -> str:
    dice = call.dice
    payload = call.next_of(lines(f"packet/data/{kind}.txt"), turn).format(
        n=dice.integer(1000, 9999), small=dice.integer(2, 9), host=call.client.ip
    )
    if call.habit % 5:
        return payload
    # One attacker in five scrambles the case, to get past a filter.
    return "".join([letter.swapcase() if dice.chance(0.4) else letter for letter in payload])


def _sparingly(payload: str) -> str:
    """As a browser's address bar encodes."""
    return quote(payload, safe="/()=;:,!*'")


def _database_reply(call: Call) -> Message:
    if call.dice.chance(0.3):
        return http.page(call, 500, "<p>The query could not be run: syntax error at line 1</p>")
    return http.page(call)
