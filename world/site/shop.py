"""The site, and a visit to it. Shoppers, partners and attackers all act through `Visit`."""

import json
import string
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote_plus

from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import DAY, Organisation
from blueteam_env.world.site.clients import Client, Clients
from blueteam_env.world.wordlists import table, words

_FACTS = "data/site.toml"
_CODE = string.ascii_uppercase + string.digits
_ERROR_BYTES = 180


@dataclass(frozen=True)
class Errand:
    """The fields are explained in data/site.toml."""

    name: str
    share: float
    before: Sequence[str]
    refusals: Mapping[str, float]
    fails: Sequence[float]
    tries: Sequence[int]
    repeats: int
    attack: str
    techniques: Sequence[str]
    alert: str
    approved: Sequence[str]
    is_loud: bool = False


@cache
def errands() -> dict[str, Errand]:
    return {name: Errand(name, **entry) for name, entry in table(_FACTS)["errands"].items()}


@dataclass(frozen=True, slots=True)
class WebSession:
    """`earlier` is how many requests it had made before this visit."""

    name: str
    ip: str
    issued: float
    earlier: int
    cookies: str
    client_id: str | None


@dataclass(slots=True, eq=False)
class WebRequest(Event):
    """`machine` is the server. `previous` is when the session last asked, if it has."""

    client: Client
    session: WebSession
    number: int  # in its visit
    previous: float | None
    ip: str
    endpoint: str
    path: str
    query: str | None
    body: str | None
    referer: str | None
    account: str | None
    status: int
    size: int


class Shop:
    """Attributes:
    probe: Gives a query's value, as sent, that tests for injection.
    """

    def __init__(self, dice: Dice, org: Organisation, probe: Callable[[Dice], str]) -> None:
        facts = table(_FACTS)
        self.org, self.probe, self.host = org, probe, f"www.{org.domain}"
        self.clients = Clients(dice.fork("clients"), org)
        self.endpoints = {name: dice.pick(each["paths"]) for name, each in facts["pages"].items()}
        self.session_cookie = dice.pick(facts["session_cookies"])
        self.script_cookie = dice.pick(facts["script_cookies"])
        first = dice.integer(10_000, 80_000)
        numbers = dice.shuffled(range(first, first + 6000))
        self._products, self._withdrawn = numbers[:3400], numbers[3400:]
        self._last_order = dice.integer(400_000, 900_000)
        self._vouchers = dice.sample(("GIFT", "WELCOME", "THANKS", "SORRY", "CLUB", "BDAY"), 3)
        self._issuers = [dice.pick("45") + dice.text(string.digits, 5) for _ in range(60)]

    def customer(self, dice: Dice) -> str:
        first, last = (dice.pick(words(f"data/{each}.txt")) for each in ("given_names", "surnames"))
        name = dice.pick((f"{first}.{last}", f"{first[0]}{last}", f"{first}{last[0]}")).lower()
        return f"{name}{dice.integer(1, 99)}@{dice.pick(table(_FACTS)['mail'])}"

    def phrase(self, dice: Dice) -> str:
        facts = table(_FACTS)
        return quote_plus(f"{dice.pick(facts['qualities'])} {dice.pick(facts['nouns'])}")

    def number(self, dice: Dice, page: str, *, fails: bool) -> int | None:
        """The id in a page's path."""
        if page == "product":
            return dice.pick(self._withdrawn if fails else self._products)
        if page == "order":
            return self._last_order - dice.integer(0, 90_000)
        return dice.integer(1, 48) if page == "listing" else None

    def form(self, dice: Dice, page: str, account: str | None) -> dict[str, object] | None:
        """What is posted to a page. The gateway logs no password, and no whole card number."""
        if page == "login":
            return {"email": account, "password": "[redacted]"}
        if page == "coupon":
            return {"code": f"{dice.pick(self._vouchers)}-{dice.text(_CODE, 6)}"}
        if page == "payment":
            card = {"bin": dice.pick(self._issuers), "last4": dice.text(string.digits, 4)}
            return card | {"amount": round(dice.skewed(4, 300), 2)}
        return None


class Visit:
    """One sitting of one client.

    Attributes:
        tries: The places in `requests` of its attempts.
    """

    def __init__(
        self, shop: Shop, dice: Dice, client: Client, at: float, client_id: str | None = None
    ) -> None:
        self.shop, self.dice, self.client = shop, dice, client
        self.requests: list[WebRequest] = []
        self.tries: list[int] = []
        self._at, self._server = at, dice.pick(shop.org.roles["web"])
        self._account: str | None = None
        self._page: str | None = None
        self._ip = first_ip = client.uplink.ip
        if "roaming" in client.traits:
            block, _, last = first_ip.rpartition(".")
            first_ip = f"{block}.{(int(last) + dice.integer(0, 252)) % 254 + 1}"
        is_old = "old_session" in client.traits
        age = dice.skewed(1.1 * DAY, 20 * DAY) if is_old else 0
        self._previous = at - dice.uniform(0.1, 0.9) * age if is_old else None
        script = () if "no_script" in client.traits else (shop.script_cookie,)
        others = [name for name in ("consent", "currency") if dice.chance(0.5)]
        self._session = WebSession(
            name=dice.noise(6).hex(),
            ip=first_ip,
            issued=at - age,
            earlier=dice.integer(2, 30) if is_old else 0,
            cookies=",".join([shop.session_cookie, *script, *others]),
            client_id=client_id,
        )

    def shop_for(self, wanted: Collection[str], until: str | None = None) -> None:
        """Run these errands as a shopper does. With `until`, stop on the page that leads to it."""
        if self.dice.chance(0.6) or "search" in (*wanted, until):
            self._ask("home")
        has_orders = "order" in (*wanted, until)
        for name, errand in errands().items():
            if name == until or name in wanted or (name == "login" and has_orders):
                for page in errand.before:
                    self._ask(page)
                if name == until:
                    return
                self._run(errand, must_work=name == "login" and has_orders)

    def attempt(self, errand: Errand, fails: float, *, is_probe: bool = False) -> None:
        """A try of a series, each with another account, number or text."""
        self.tries.append(len(self.requests))
        text = self.shop.probe(self.dice) if is_probe else None
        self._try(errand, self.shop.customer(self.dice), self.dice.chance(fails), text)

    def struggle(self, errand: Errand) -> None:
        """Fail again and again, as with old bookmarks, a blocked card or a lost password."""
        for _ in range(self.dice.integer(*errand.tries)):
            self.attempt(errand, errand.fails[1])

    def search_for(self, text: str) -> None:
        self._try(errands()["search"], "", fails=False, text=quote_plus(text))

    def _run(self, errand: Errand, *, must_work: bool) -> None:
        dice = self.dice
        account = self.shop.customer(dice)
        for _ in range(dice.integer(1, errand.repeats)):
            while self._try(errand, account, dice.chance(errand.fails[0])):
                if not must_work and dice.chance(0.3):
                    break
                if dice.chance(0.3):  # people have several addresses, and forget which they gave
                    account = self.shop.customer(dice)

    def _try(self, errand: Errand, account: str, fails: bool, text: str | None = None) -> bool:
        shop, dice, name = self.shop, self.dice, errand.name
        status = int(dice.weighted(errand.refusals)) if fails else 200
        query = f"q={text or shop.phrase(dice)}" if name == "search" else None
        form = shop.form(dice, name, account)
        if name == "login":
            self._account = account
        self._ask(name, status, query, form and json.dumps(form, separators=(",", ":")))
        if name == "login" and fails:
            self._account = None
        return fails

    def _ask(
        self, page: str, status: int = 200, query: str | None = None, body: object = None
    ) -> None:
        shop, dice, has = self.shop, self.dice, self.client.traits
        endpoint, number = shop.endpoints[page], shop.number(dice, page, fails=status != 200)
        path = endpoint if number is None else endpoint.replace("*", str(number))
        if self.requests:
            self._at += dice.uniform(0.1, 0.9) if "hurried" in has else dice.skewed(2, 45)
        is_new = self._previous is None
        usual = table(_FACTS)["pages"][page]["bytes"] if status == 200 else _ERROR_BYTES
        self.requests.append(
            WebRequest(
                at=self._at,
                machine=self._server,
                client=self.client,
                session=self._session,
                number=len(self.requests),
                previous=self._previous,
                ip=self._session.ip if is_new else self._ip,
                endpoint=endpoint,
                path=path,
                query=query,
                body=body if isinstance(body, str) else None,
                referer=None if "no_referer" in has else self._page,
                account=self._account,
                status=status,
                size=int(usual * dice.uniform(0.8, 1.25)),
            )
        )
        self._previous = self._at
        if page not in errands():
            self._page = path
