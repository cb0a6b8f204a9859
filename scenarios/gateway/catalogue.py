"""The attacks that gateway scenarios can hold, each with an example from the generator."""

from dataclasses import replace
from functools import partial

from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Planner
from blueteam_env.scenarios.gateway.attacks.flood import flood, roaming_flood
from blueteam_env.scenarios.gateway.attacks.injection import adaptive_injection, shapes
from blueteam_env.scenarios.gateway.attacks.scraper import disguised_scraper, scraper
from blueteam_env.scenarios.gateway.generator import draw_site
from blueteam_env.scenarios.gateway.targets import OVERLOAD_TECHNIQUE, OVERLOADED, Chore
from blueteam_env.scenarios.wordlists import table


def entries() -> list[Entry]:
    chores = {
        form["abuse"]["name"]: Chore(
            "POST", form["paths"][0], "", form["abuse"]["statuses"], form["abuse"]["technique"]
        )
        for form in table("gateway/data/routes.toml")["forms"].values()
    }
    chores["search flood"] = Chore("GET", "/search", "q=oak", OVERLOADED, OVERLOAD_TECHNIQUE)
    payloads = {f"SQL injection: {name}": shape for name, shape in shapes("sql").items()}
    return [
        *(
            _entry(name, "One address repeats a request, which mostly fails", flood, chore)
            for name, chore in chores.items()
        ),
        _entry("roaming flood", "A flood that moves about one /24 when blocked", roaming_flood),
        _entry("scraper", "Many addresses with one user agent read every record", scraper),
        _entry(
            "disguised scraper",
            "A scraper that imitates browsers when blocked, but keeps a parameter of its own",
            disguised_scraper,
        ),
        *(
            _entry(name.replace("_", " "), shape.summary, partial(adaptive_injection, shape=shape))
            for name, shape in (payloads | shapes("web")).items()
        ),
    ]


def _entry(name: str, summary: str, planner: Planner, chore: Chore | None = None) -> Entry:
    dice = Dice(name.encode())
    _, scene = draw_site(dice, draw_cast(dice))
    if chore:
        scene = replace(scene, targets=replace(scene.targets, chores=[chore]))
    attack = planner(dice, scene)
    request = attack.guises[0].request(dice, 0, 0)
    example = f"{request.ip} {request.method} {request.decoded_target} {request.status_code}"
    return Entry(name, f"{summary}.", attack.techniques, example)
