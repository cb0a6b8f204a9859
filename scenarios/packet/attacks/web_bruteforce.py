"""Guessing at the login form."""

from collections.abc import Callable

from blueteam_env.scenarios.packet.call import Call
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_CLOSES,
    SERVER_CLOSES,
    Dialogue,
    Message,
    ask,
)
from blueteam_env.scenarios.packet.honest.web import customer_name, login_form, refusal
from blueteam_env.scenarios.packet.protocols import http
from blueteam_env.scenarios.wordlists import words


def hydra(call: Call) -> Dialogue:
    """Hydra: one account and a word list, over HTTP/1.0 with a connection for each guess."""
    form = login_form(call, *_dictionary(call, 0))
    lines = http.head(call, "hydra", call.site.login, "POST")
    messages = [ask(http.request(call, lines, form.encode())), refusal(call)]
    return Dialogue(messages, ending=SERVER_CLOSES, telling=1)


def patator(call: Call) -> Dialogue:
    """Patator: one account and a word list, many guesses to a connection."""
    return _guesses(call, _dictionary)


def password_spray(call: Call) -> Dialogue:
    """One likely password, tried on account after account."""
    password = call.usual(words("packet/data/passwords.txt"))
    return _guesses(call, lambda call, _: (customer_name(call.dice), password))


def credential_stuffing(call: Call) -> Dialogue:
    """Pairs that leaked from some other site."""

    def leaked(call: Call, turn: int) -> tuple[str, str]:
        word = call.dice.pick(words("packet/data/goods.txt"))
        return customer_name(call.dice), f"{word.title()}{call.dice.integer(1, 2024)}"

    return _guesses(call, leaked)


def _dictionary(call: Call, turn: int) -> tuple[str, str]:
    account = call.usual(
        ("admin", "administrator", "support", "webmaster", "manager", "info", "sales")
    )
    return account, call.next_of(words("packet/data/passwords.txt"), turn)


def _guesses(call: Call, guess: Callable[[Call, int], tuple[str, str]]) -> Dialogue:
    login = call.site.login
    messages: list[Message] = []
    for turn in range(call.turns):
        request = http.browser(call, login, login_form(call, *guess(call, turn)), referer=login)
        messages += ask(request, call.thinking(turn)), refusal(call)
    return Dialogue(messages, ending=CLIENT_CLOSES, telling=1)
