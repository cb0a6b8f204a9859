"""The web application behind the gateway: its routes, and the requests that it expects."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.programs import HEX
from blueteam_env.scenarios.gateway.targets import (
    OVERLOAD_TECHNIQUE,
    OVERLOADED,
    Chore,
    Collection,
    Field,
    Targets,
)
from blueteam_env.scenarios.wordlists import table

_PAGES = range(1, 10)
_BLANK = re.compile(r"\{(\w+)\}")
_PLURALS = {"category": "categories", "quality": "qualities", "noun": "nouns"}


@dataclass(frozen=True)
class Application:
    """One business, with one spelling of every route and parameter."""

    names: Mapping[str, str]  # the layout in data/routes.toml, `form`, `promotion` and the like
    words: Mapping[str, list[str]]  # what may fill each other blank
    form: Mapping[str, Any]  # one of the forms in data/routes.toml
    today: date

    def request(
        self, dice: Dice, activity: str, timestamp: float, ip: str, user_agent: str
    ) -> Request:
        """An honest request, as yet without an id. The activities are in data/routes.toml."""
        entry = table("gateway/data/routes.toml")["activities"][activity]
        method, template = dice.pick(entry["requests"]).split(" ", 1)
        path, _, query = self._filled(dice, template).partition("?")
        query = query.replace("'", "%27").replace(" ", self.names["space"])
        statuses = (self.form if activity == "form" else entry).get("statuses")
        status_code = int(dice.weighted(statuses)) if statuses else 200
        return Request("", timestamp, ip, method, path, query, user_agent, status_code)

    def targets(self, dice: Dice) -> Targets:
        """What can be attacked. Attackers ask just as the application's own clients do."""
        names, abuse = self.names, self.form["abuse"]
        form = Chore("POST", names["form"], "", abuse["statuses"], abuse["technique"])
        replayed = self.request(dice, "promotion", 0, "", "").query_string
        search = Chore("GET", names["search"], replayed, OVERLOADED, OVERLOAD_TECHNIQUE)
        number = int(self._fill(dice, "number"))
        pages = [
            names["paging"].replace("{small}", "{}").replace("{category}", category)
            for category in self.words["category"]
        ]
        records = [f"{names['id']}={{}}{names['extras']}"]
        return Targets(
            chores=(form, form, form, search),
            fields=(
                Field(names["search"], names["q"], dice.pick(self.words["category"])),
                Field(names["lookup"], names["id"], str(number)),
            ),
            collections=(
                Collection(names["listing"], pages, _PAGES),
                Collection(names["lookup"], records, range(number, 10 * number), missing=0.08),
            ),
        )

    def _filled(self, dice: Dice, template: str) -> str:
        return _BLANK.sub(lambda blank: self._fill(dice, blank[1]), template)

    def _fill(self, dice: Dice, blank: str) -> str:
        if blank in self.names:
            name = self.names[blank]
            return self._filled(dice, name) if "{" in name else name
        if blank in self.words:
            return _escaped(dice.pick(self.words[blank]))
        match blank:
            case "small":
                return str(dice.pick(_PAGES))
            case "deep":
                return str(dice.integer(1, 900))
            case "hundreds":
                return str(100 * dice.integer(1, 20))
            case "date":
                return str(self.today - timedelta(days=dice.pick((1, 7, 30, 90))))
            case "cursor":
                return quote(base64.b64encode(b"id:%d" % dice.integer(1000, 9999)), safe="")
            case "slug":
                noun = dice.pick(self.words["noun"]).lower().replace(" ", "-")
                return f"{_escaped(noun)}-{self._fill(dice, 'number')}"
        return str(int(dice.skewed(1000, 60_000)))


def draw_application(
    dice: Dice, today: date, *, brand: str | None = None, bundled: bool = False
) -> Application:
    """An application with a promotion under way.

    Args:
        brand: The SQL keyword that the promotion's name holds; by default, any.
        bundled: Use the routes that the bundled scenarios are known by.
    """
    routes = table("gateway/data/routes.toml")
    business = dice.pick(list(table("gateway/data/businesses.toml").values()))
    form = routes["forms"]["login"] if bundled else dice.pick(list(routes["forms"].values()))
    names = {name: business[name] for name in ("thing", "things", "measure")}
    for name, spellings in (routes["layout"] | {"form": form["paths"]}).items():
        names[name] = _BLANK.sub(lambda blank: names.get(blank[1], blank[0]), dice.pick(spellings))
    if bundled:
        names |= routes["bundled"]

    owners, brands = routes["promotion"]["owners"], routes["promotion"]["brands"]
    promotion = f"{dice.pick(owners)} {brands[brand or dice.pick(list(brands))]}"
    names |= {
        "promotion": _escaped(f"{promotion} {dice.pick(business['nouns'])}"),
        "campaign": f"{dice.pick(business['categories'])}--{today:%Y-%m}",
        "build": dice.text(HEX, 8),
        "client_id": dice.text(HEX, 12),
    }
    words = routes["blanks"] | {blank: business[plural] for blank, plural in _PLURALS.items()}
    return Application(names, words, form, today)


@lru_cache(maxsize=1024)
def _escaped(text: str) -> str:
    """Spaces are left for last, since applications differ in how they write them."""
    return quote(text, safe=" /()")
