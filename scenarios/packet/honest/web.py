"""Customers and the machines that watch or index the website."""

import html
from collections.abc import Iterable
from itertools import pairwise
from urllib.parse import quote_plus

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_CLOSES,
    CLIENT_RESETS,
    IDLES_OUT,
    SERVER_CLOSES,
    Dialogue,
    Message,
    ask,
)
from blueteam_env.scenarios.packet.protocols import http
from blueteam_env.scenarios.wordlists import table, words

Exchange = tuple[bytes, Message]


def browse(call: Call) -> Dialogue:
    """Pages, products, pictures and searches."""
    return _visit(call, (_click(call, turn) for turn in range(call.turns)))


def awkward_search(call: Call) -> Dialogue:
    """Searches with apostrophes and SQL words in them."""
    terms = _phrases("searches")
    return _visit(call, (_search(call, call.dice.pick(terms)) for _ in range(call.turns)))


def review(call: Call) -> Dialogue:
    """A review, angle brackets and all."""
    form = comment_form(customer_name(call.dice), call.dice.pick(_phrases("reviews")).strip())
    return _visit(
        call, [(http.browser(call, call.site.comment, form, referer="/"), http.page(call))]
    )


def sign_in(call: Call) -> Dialogue:
    """A customer gets the password right on the last turn, after slips of the finger."""
    dice, site = call.dice, call.site
    user = customer_name(dice)
    password = f"{dice.pick(words('packet/data/goods.txt')).title()}{dice.integer(1, 2024)}"
    slips = [password.swapcase(), password[:-1], password.lower(), password + password[-1]]
    exchanges = [
        (
            http.browser(call, site.login, login_form(call, user, slip), referer=site.login),
            refusal(call),
        )
        for slip in dice.sample(slips, min(call.turns - 1, len(slips)))
    ]
    welcome = f"Location: {site.account}\r\nSet-Cookie: {site.cookie}={dice.noise(13).hex()}\r\n"
    request = http.browser(call, site.login, login_form(call, user, password), referer=site.login)
    return _visit(call, [*exchanges, (request, http.respond(call, 302, extra=welcome))])


def follow_link(call: Call) -> Dialogue:
    """One of a crowd who all saw the same link."""
    lines = http.head(call, "browser", call.usual(call.site.pages))
    lines += f"Referer: {call.usual(_phrases('referers'))}\r\n"
    others = (_click(call, turn) for turn in range(1, call.turns))
    return _visit(call, [(http.request(call, lines), http.page(call)), *others])


def slow_upload(call: Call) -> Dialogue:
    """A phone with a poor signal. Its request comes in dribs and drabs, but it does finish."""
    dice = call.dice
    text = "".join(dice.sample(_phrases("reviews"), 5)).strip()
    form = comment_form(customer_name(dice), text)
    request = http.browser(call, call.site.comment, form, referer="/")
    cuts = [
        0,
        *(len(request) - len(form) * left // call.turns for left in range(call.turns, -1, -1)),
    ]
    pieces = [ask(request[start:end], call.thinking(start)) for start, end in pairwise(cuts)]
    return Dialogue([*pieces, http.page(call)])


def refresh_cart(call: Call) -> Dialogue:
    """A page's script polls, with a timestamp to defeat caches."""
    now_ms = call.flow.start_us // 1000
    basket = http.respond(call, 200, b'{"items":%d}' % (call.client.rtt_us % 5), "application/json")
    targets = (f"/api/cart?_={now_ms + turn}" for turn in range(call.turns))
    return _visit(call, ((http.browser(call, target, referer="/"), basket) for target in targets))


def download(call: Call) -> Dialogue:
    """A catalogue or a video."""
    target = f"/media/{call.dice.pick(words('packet/data/goods.txt'))}-guide.epub"
    book = http.binary(call, "application/epub+zip", b"PK\x03\x04")
    return _visit(call, [(http.browser(call, target, referer="/"), book)])


def crawl(call: Call) -> Dialogue:
    """A search engine, one page to a connection."""
    site = call.site
    target = call.dice.pick((*site.pages, *[f"{site.item}{call.dice.integer(1, 900)}"] * 8))
    lines = http.head(call, "script", target, agent=call.usual(_phrases("crawlers")))
    return Dialogue([ask(http.request(call, lines)), http.page(call)])


def health_check(call: Call) -> Dialogue:
    """A monitor or a load balancer asks the same thing for ever."""
    client = call.usual(("script", "script", "load_balancer"))
    lines = http.head(call, client, call.site.health, agent=call.usual(_phrases("monitors")))
    messages = [ask(http.request(call, lines)), http.respond(call, 200, b"ok\n", "text/plain")]
    return Dialogue(messages, ending=SERVER_CLOSES)


def poll_vendor(call: Call) -> Dialogue:
    """Software on every workstation asks its maker for news at a steady interval."""
    path, agent = call.usual(_phrases("polled_paths")), call.usual(_phrases("monitors")[2:])
    request = http.request(call, http.head(call, "script", path, agent=agent))
    return Dialogue(
        [ask(request), http.respond(call, 200, b"", "text/plain")], ending=SERVER_CLOSES
    )


def customer_name(dice: Dice) -> str:
    first, last = dice.pick(words("data/given_names.txt")), dice.pick(words("data/surnames.txt"))
    return dice.pick(
        (f"{first}.{last}", f"{first[0]}{last}", f"{first}{dice.integer(1, 99)}")
    ).lower()


def login_form(call: Call, user: str, password: str) -> str:
    return call.site.login_form.format(user=user, password=quote_plus(password))


def comment_form(author: str, text: str) -> str:
    return f"author={author}&text={quote_plus(text)}"


def refusal(call: Call) -> Message:
    """The login page again."""
    status = 401 if len(call.site.login) % 2 else 200
    return http.page(call, status, "<p>Wrong name or password.</p>")


def results(call: Call, term: str) -> Message:
    return http.page(call, notice=f"<h1>Results for {html.escape(term)}</h1>")


def _phrases(kind: str) -> list[str]:
    phrases: list[str] = table("packet/data/customers.toml")[kind]
    return phrases


def _search(call: Call, term: str) -> Exchange:
    return http.browser(call, call.site.search + quote_plus(term), referer="/"), results(call, term)


def _click(call: Call, turn: int) -> Exchange:
    dice, site = call.dice, call.site
    kind, thing = dice.random(), dice.pick(words("packet/data/goods.txt"))
    referer = "/" if turn or kind > 0.4 else ""
    if kind < 0.15:
        return _search(call, thing)
    if turn and kind < 0.5:
        picture = http.binary(call, "image/webp", b"RIFF")
        return http.browser(call, f"/media/{thing}.webp", referer=referer), picture
    target = dice.pick(site.pages) if kind < 0.75 else f"{site.item}{dice.integer(1, 900)}"
    return http.browser(call, target, referer=referer), http.page(call, 404 if kind > 0.97 else 200)


def _visit(call: Call, exchanges: Iterable[Exchange]) -> Dialogue:
    messages: list[Message] = []
    for turn, (request, response) in enumerate(exchanges):
        messages += ask(request, call.thinking(turn)), response
    endings = (IDLES_OUT, IDLES_OUT, IDLES_OUT, CLIENT_CLOSES, CLIENT_CLOSES, CLIENT_RESETS)
    return Dialogue(messages, ending=call.dice.pick(endings))
