"""The organisation's web application, which customers use and attackers aim at."""

from dataclasses import dataclass

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.wordlists import table, text, words


@dataclass(frozen=True)
class Website:
    """Paths that end in `=` take one more value."""

    host: str
    software: str  # its Server header
    cookie: str  # the name of its session cookie
    login: str
    login_form: str  # with {user} and {password}
    account: str  # where a good login leads
    search: str
    item: str
    comment: str
    health: str
    pages: tuple[str, ...]
    listing: bytes  # markup that fills its pages


def draw_website(dice: Dice, domain: str) -> Website:
    choices = table("packet/data/website.toml")
    extension = dice.pick(choices["extensions"])
    item = dice.pick(choices["item"]).format(extension)
    goods = dice.sample(words("packet/data/goods.txt"), 24)
    row = text("packet/data/listing_row.html")
    listing = "".join(
        row.format(href=f"{item}{dice.integer(1, 900)}", name=name, price=dice.integer(4, 240))
        for name in goods
    )
    return Website(
        host=dice.pick(("www.", "shop.", "")) + domain,
        software=dice.pick(choices["software"]),
        cookie=dice.pick(choices["cookie"]),
        login=dice.pick(choices["login"]).format(extension),
        login_form=dice.pick(choices["login_form"]),
        account=dice.pick(choices["account"]).format(extension),
        search=dice.pick(choices["search"]).format(extension),
        item=item,
        comment=dice.pick(choices["comment"]).format(extension),
        health=dice.pick(choices["health"]),
        pages=("/", *(page.format(extension) for page in dice.sample(choices["pages"], 7))),
        listing=listing.encode(),
    )
