"""Everyone who is not the intruder: customers, staff, scanners, and an attacker who fails."""

from collections.abc import Hashable
from dataclasses import replace

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack
from blueteam_env.scenarios.gateway.attacks.injection import injection, shapes
from blueteam_env.scenarios.host.entry import Approach, brute_force
from blueteam_env.scenarios.incident.setting import Setting
from blueteam_env.scenarios.incident.site import NO_BODY, as_json, facts, request_from
from blueteam_env.scenarios.internet import Device
from blueteam_env.scenarios.packet.protocols.filler import filler

PROBING = "T1595.003"
_JFIF = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0"
_NOISE = {
    "web_xss": ("web", ("script_tag", "event_handler")),
    "web_sql_injection": ("sql", ("tautology", "string_tautology", "having", "order_by")),
}


def probe(setting: Setting, dice: Dice, client: Device, time: float, jar: Hashable) -> float:
    """Look at the front page, then for files that should not be there. Returns when it ends."""
    paths = [
        ("/", 200),
        *((path, 404) for path in dice.sample(facts("probes"), dice.integer(5, 9))),
    ]
    for path, status in paths:
        request = request_from(client, time, f"GET {path}", status)
        setting.site.serve(request, label="web_probe", jar=jar)
        time += dice.uniform(2, 12)
    return time


def keep_at_it(
    setting: Setting, dice: Dice, attack: Attack, since: float, label: str, jar: Hashable
) -> None:
    """The first requests of an attack that goes on into the episode."""
    for turn in range(dice.integer(18, 28)):
        time = round(dice.uniform(since, setting.end), 3)
        request = attack.guises[0].request(dice, turn, time)
        received = NO_BODY if label == "web_shell" else None  # it was given no command
        setting.site.serve(request, received=received, label=label, jar=jar)


def make_noise(setting: Setting, dice: Dice) -> Attack:
    """An unrelated attacker probes, guesses at SSH and tries payloads. Scanners only probe."""
    machine, internet = setting.machine, setting.cast.internet
    for number in range(dice.integer(1, 2)):
        time = setting.start + dice.skewed(30, 4000)
        probe(setting, dice, internet.stranger(dice), time, f"scanner {number}")

    client = internet.stranger(dice)
    probed = probe(setting, dice, client, setting.start + dice.uniform(60, 1200), "noise")
    time = dice.uniform(setting.start + 1200, setting.end - 300) + setting.skew
    approach = Approach(machine, dice, internet, client, dice.pick(machine.accounts), time)
    brute_force(approach, connections=dice.integer(4, 7))

    label = dice.pick(list(_NOISE))
    family, names = _NOISE[label]
    attack = injection(dice, setting.scene, shapes(family)[dice.pick(names)], evasive=0)
    addresses = [client.ip, *attack.guises[0].addresses[:20]]
    attack = replace(attack, guises=[replace(attack.guises[0], addresses=addresses)])
    keep_at_it(setting, dice, attack, probed + dice.uniform(100, 3000), label, "noise")
    return attack


def serve_customers(setting: Setting, dice: Dice, requests: list[Request]) -> set[Hashable]:
    """Honest requests, and a few uploads. Returns the cookie jars of those who had been before."""
    site, parties = setting.site, setting.customers.parties.values()
    people = {client for party in parties if party.is_human for client in party.clients}
    visits = [each for each in requests if (each.ip, each.user_agent) in people]
    for request in requests:
        client = request.ip, request.user_agent
        site.serve(request, jar=client if client in people else None)
    for visit in dice.sample(visits, dice.integer(5, 9)):
        time = round(min(visit.timestamp + dice.uniform(5, 60), setting.end - 1), 3)
        upload = Request("", time, visit.ip, "POST", site.upload_path, "", visit.user_agent, 200)
        name = dice.pick(facts("uploads")["pictures"])
        picture, url_path = _picture(dice), site.stored_as(name)
        setting.store(time, url_path, picture)
        sent, received = site.upload_form(name, picture), as_json({"url": url_path})
        site.serve(upload, sent=sent, received=received, jar=(visit.ip, visit.user_agent))
    return {(each.ip, each.user_agent) for each in visits if dice.chance(0.3)}


def _picture(dice: Dice) -> bytes:
    """A JPEG's frame around one segment of noise."""
    noise = filler(dice, dice.integer(500, 2500))
    return _JFIF + b"\xff\xfe" + (len(noise) + 2).to_bytes(2) + noise + b"\xff\xd9"
