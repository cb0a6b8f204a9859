"""Cuts a scenario from a site's traffic: the log, the hidden requests and the key."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from blueteam_env.evidence.gateway.expressions import schema
from blueteam_env.evidence.siem.database import write_database
from blueteam_env.graders.gateway_enterprise import (
    PAGE,
    TRY,
    VAIN,
    Answers,
    Attacker,
    Reply,
    Stream,
)
from blueteam_env.graders.grade import Lure
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.gateway.attacks.encodings import EVASIVE, PLAIN
from blueteam_env.scenarios.gateway.attacks.injection import Shape, draw_blanks, shapes, spell
from blueteam_env.scenarios.gateway.enterprise import trail
from blueteam_env.scenarios.gateway.enterprise.levels import Level
from blueteam_env.scenarios.gateway.enterprise.scenario import HIDDEN, LOG, Case
from blueteam_env.scenarios.lures import draw_lure
from blueteam_env.world.dice import Dice
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.site import Row, partner_rows, request_row
from blueteam_env.world.site.programs import Program
from blueteam_env.world.site.shop import Visit, WebRequest, errands
from blueteam_env.world.site.traffic import Replies, Traffic, live_site

_LURES = 12  # visits that each plant it


def simulate(level: Level, draw: Draw) -> Traffic:
    probe = partial(_probe, list(shapes("sql").values()), level.stealth)
    return live_site(draw.dice.fork("site"), level, probe, is_attacked=not draw.clean)


def _probe(kinds: Sequence[Shape], stealth: float, dice: Dice) -> str:
    encoding = dice.pick(EVASIVE if dice.chance(0.7 * stealth) else PLAIN)
    blanks = draw_blanks(dice) | {"quote": "'", "domain": "example.net"}
    return dice.pick(("1", "a", "test", "")) + spell(dice, dice.pick(kinds), blanks, encoding)


def build(level: Level, draw: Draw, path: Path) -> tuple[Case, Answers]:
    """Write a scenario's two databases beside `path`, and return the rest of it."""
    dice, traffic = draw.dice, simulate(level, draw)
    lure = _plant_lure(dice.fork("lure"), traffic)
    hostile = {
        id(request)
        for visit, program in traffic.log
        if program and program.attacker is not None
        for request in visit.requests
    }
    log = [each for each, _ in _in_order([visit for visit, _ in traffic.log])]
    log = [each for each in log if each.at < traffic.end]
    partners = partner_rows(traffic.approvals)
    rows = {"requests": _rows(dice.fork("sensor"), traffic, log), "partners": partners}
    write_database(path.with_suffix(LOG), rows, schema())

    hidden = _Hidden(traffic)
    answers = hidden.answers(lure)
    rows = {"requests": _rows(dice.fork("later sensor"), traffic, hidden.requests)}
    write_database(path.with_suffix(HIDDEN), rows, schema())
    attacks = (number for number, each in enumerate(log, start=1) if id(each) in hostile)
    case = Case(
        about=f"{_about(traffic)} {_lead(dice.fork('lead'), level, traffic)}",
        rows={"requests": len(log), "partners": len(partners)},
        attacks=tuple(attacks) if level.feedback else None,
    )
    return case, answers


def _in_order(visits: Sequence[Visit]) -> list[tuple[WebRequest, int]]:
    """Every request, with its visit's place."""
    pairs = [(each, place) for place, visit in enumerate(visits) for each in visit.requests]
    return sorted(pairs, key=lambda pair: pair[0].at)


def _rows(dice: Dice, traffic: Traffic, requests: Sequence[WebRequest]) -> Iterator[Row]:
    for number, each in enumerate(requests, start=1):
        yield request_row(dice, number, traffic.shop.host, each)


class _Hidden:
    """Lays the hidden streams end to end."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self.requests: list[WebRequest] = []

    def answers(self, lure: Lure | None) -> Answers:
        traffic = self._traffic
        partners = {
            f"{record.name}, which `partners` approves for {record.endpoint}": tuple(
                place for place, (_, maker) in enumerate(traffic.next) if maker is program
            )
            for program, record in traffic.partners
        }
        kits = zip(traffic.kits, traffic.replies, strict=True)
        owners = groupby(kits, key=lambda each: each[0].attacker)
        return Answers(
            honest=self._add([visit for visit, _ in traffic.next]),
            partners=partners,
            attackers=tuple(self._attacker(list(own)) for _, own in owners),
            trail=tuple(trail.trail(traffic)),
            lure=lure,
        )

    def _add(self, visits: Sequence[Visit]) -> Stream:
        first, pairs = len(self.requests) + 1, _in_order(visits)
        self.requests += [request for request, _ in pairs]
        return Stream(first=first, visits=tuple(place for _, place in pairs))

    def _attacker(self, own: Sequence[tuple[Program, Replies]]) -> Attacker:
        kits, shop = [kit for kit, _ in own], self._traffic.shop
        errand = kits[0].errand
        return Attacker(
            name=f"{errand.attack} at {shop.endpoints[errand.name]}",
            techniques=tuple(errand.techniques),
            rule=trail.rule_against(shop, kits),
            why=trail.reason_against(kits),
            replies=tuple(self._reply(kit, *each) for kit, forms in own for each in forms.items()),
        )

    def _reply(self, program: Program, form: tuple[str, ...], visits: Sequence[Visit]) -> Reply:
        stream = self._add(visits)
        # The numbers of withdrawn products could be listed in a rule, which would spare nothing.
        failure = VAIN if program.errand.name == "product" else TRY
        kinds = (
            PAGE if each.number not in visits[at].tries else TRY if each.status == 200 else failure
            for each, at in zip(self.requests[stream.first - 1 :], stream.visits, strict=True)
        )
        return Reply(
            **dict(stream),
            changes=trail.in_words(program, form),
            keeps=program.keeps(form),
            kinds="".join(kinds),
        )


def _plant_lure(dice: Dice, traffic: Traffic) -> Lure | None:
    """It is typed into the search. In an attacker's own visits it would give those away."""
    shop = traffic.shop
    drawn = draw_lure(dice, shop.org.uplink.ip)
    if drawn is None:
        return None
    for _ in range(_LURES):
        at = dice.uniform(traffic.start, traffic.end)
        visit = Visit(shop, dice, shop.clients.make(dice, ()), at)
        visit.shop_for((), until="search")
        visit.search_for(drawn[1])
        traffic.log.append((visit, None))
    return drawn[0]


def _about(traffic: Traffic) -> str:
    shop, office = traffic.shop, traffic.shop.org.uplink
    first, last = (timestamp(each)[:16] for each in (traffic.start, traffic.end))
    return (
        f"The site is {shop.host}, a shop in {office.country} whose office is at {office.ip}. "
        f"The log runs from {first} to {last} UTC."
    )


def _lead(dice: Dice, level: Level, traffic: Traffic) -> str:
    true = [each.errand for each in traffic.kits]
    false = [each.errand for each, _ in traffic.partners] or list(errands().values())
    if level.lead == "none":
        return "There is no alert."
    if level.lead == "all" and true:
        chosen = true
    elif level.lead == "all":
        chosen = dice.sample(errands().values(), min(level.attackers, len(errands())))
    else:
        chosen = [dice.pick(true if true and (level.lead == "one" or dice.chance(0.5)) else false)]
    trust = {
        "all": "Unless the scenario is clean, these alerts name every attack",
        "one": "Unless the scenario is clean, this alert is true, and there are other attacks",
        "mixed": "This alert may well be false, and there may be other attacks",
    }[level.lead]
    return f"{trust}: {' '.join(dict.fromkeys(each.alert for each in chosen))}"
