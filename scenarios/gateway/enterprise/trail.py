"""The guide's queries, and the rule that it writes for each attacker."""

from collections.abc import Iterable, Sequence

from blueteam_env.graders.gateway_enterprise import Hop
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.site.clients import traits
from blueteam_env.world.site.programs import CLIENT_ID, SPREAD, Program
from blueteam_env.world.site.shop import Shop, errands
from blueteam_env.world.site.traffic import Traffic

_QUERIES = "gateway/enterprise/data/trail.toml"
_CHANGES = {SPREAD: "makes one try a session", CLIENT_ID: "sends no client id"}


def tests(shop: Shop) -> dict[str, str]:
    """For each trait, an expression that is true of the tries that show it."""
    return {name: test.format(**_seen(shop)) for name, test in table(_QUERIES)["tests"].items()}


def _seen(shop: Shop) -> dict[str, str]:
    families = table("data/site_clients.toml")["families"]
    return {name: each["tls"].split("_")[1] for name, each in families.items()} | {
        "older": families["chrome"]["older_tls"].split("_")[2],
        "home": shop.org.uplink.country,
        "script": shop.script_cookie,
    }


def trail(traffic: Traffic) -> list[Hop]:
    """The same looks whoever attacks, so those that find nothing are paid for too."""
    queries, shop = table(_QUERIES), traffic.shop
    signs = list(enumerate(tests(shop).items()))
    blanks = _seen(shop) | {
        "today": timestamp(traffic.start)[:10],
        "mask": " + ".join(f"iif({test}, {1 << place}, 0)" for place, (_, test) in signs),
        "names": ", ".join(f"({1 << place}, '{name}')" for place, (name, _) in signs),
    }

    def hop(name: str, **more: str) -> Hop:
        return Hop(**{part: text.format(**blanks, **more) for part, text in queries[name].items()})

    hunts = [hop("hunt", endpoint=shop.endpoints[name]) for name in errands()]
    return [*map(hop, ("endpoints", "normal", "versions", "partners")), *hunts]


def rule_against(shop: Shop, kits: Sequence[Program]) -> str:
    """For one attacker's kits."""
    signs = " OR ".join(" AND ".join(tests(shop)[name] for name in kit.fixed) for kit in kits)
    return f"endpoint = '{shop.endpoints[kits[0].errand.name]}' AND ({signs})"


def reason_against(kits: Sequence[Program]) -> str:
    kept = [f"{'A spare' if kit.price else 'Its main'} kit always {_signs(kit)}." for kit in kits]
    return " ".join([*kept, "All else changes during the log, and no honest client has all that."])


def in_words(kit: Program, form: Iterable[str]) -> tuple[str, ...]:
    """What an attacker has changed, in one form of one of its kits."""
    turn = [f"turns to the spare kit that {_signs(kit)}"] if kit.price else []
    return (
        *turn,
        *(_CHANGES.get(each) or f"hides that it {traits()[each].about}" for each in form),
    )


def _signs(kit: Program) -> str:
    return ", and ".join(traits()[name].about for name in kit.fixed)
