"""How the intruder gets from the application to the host.

In each, several requests succeed as far as the gateway can tell. Which of them mattered is in the
bodies, which only the capture has, and in what then happened on the host.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from blueteam_env.evidence.gateway.rules import PatternBlock
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.attacks.attack import Attack, Call, Guise
from blueteam_env.scenarios.gateway.attacks.encodings import PLAIN
from blueteam_env.scenarios.gateway.attacks.flood import flood
from blueteam_env.scenarios.gateway.attacks.injection import injection, shapes
from blueteam_env.scenarios.host.machine import Account
from blueteam_env.scenarios.incident.setting import Setting
from blueteam_env.scenarios.incident.site import Exchange, as_json, facts, request_from
from blueteam_env.scenarios.internet import Device

INTRUDER = "intruder"  # the cookie jar that their tools share, whatever address they use


@dataclass(frozen=True)
class Foothold:
    """What the attack on the application yielded."""

    entry: Exchange
    account: Account  # on the host
    finished: float
    sequel: Attack  # what they are still doing at the gateway when the episode begins
    web_shell: tuple[str, str] | None = None  # its URL path, and the field that takes a command


@dataclass(frozen=True)
class WayIn:
    summary: str
    pattern: str
    techniques: tuple[str, ...]
    play: Callable[[Setting, Dice, Device, float], Foothold]


def leak_a_password(setting: Setting, dice: Dice, client: Device, time: float) -> Foothold:
    """Count the columns, then read the staff table one row at a time."""
    site, victim = setting.site, dice.pick(setting.machine.accounts)
    field, encoding = dice.pick(setting.scene.targets.fields), dice.pick(PLAIN)
    table, columns = (dice.pick(facts("injection")[name]) for name in ("tables", "columns"))

    def inject(sql: str, status: int = 200, rows: list[object] | None = None) -> Exchange:
        nonlocal time
        time += dice.uniform(4, 14)
        payload = encoding.escaped(encoding.restyle(dice, f"' {sql}-- -"))
        line = f"GET {field.path}?{field.parameter}={field.value}{payload}"
        received = as_json({"items": rows}) if rows else None
        request = request_from(client, time, line, status)
        return site.serve(request, received=received, label="web_sql_injection", jar=INTRUDER)

    for count in range(1, 5):
        inject(f"ORDER BY {count}", 200 if count < 4 else 500)
    leaks = {}
    for row, person in enumerate(dice.shuffled(setting.cast.people)):
        leaked = site.item(f"{person.username}@{setting.cast.domain}", dice.noise(16).hex())
        sql = f"UNION SELECT id,{','.join(columns)} FROM {table} LIMIT {row},1"
        leaks[person.username] = inject(sql, rows=[leaked])
    shape = shapes("sql")[dice.pick(("union", "union_schema", "boolean_blind"))]
    sequel = injection(dice, setting.scene, shape, evasive=0)
    return Foothold(leaks[victim.name], victim, time, sequel)


def stuff_credentials(setting: Setting, dice: Dice, client: Device, time: float) -> Foothold:
    """Try leaked pairs. A few customers' work, and that of one member of staff."""
    site, cast, victim = setting.site, setting.cast, dice.pick(setting.machine.accounts)
    staff = {f"{each.username}@{cast.domain}": each.username for each in cast.people}
    customers = [site.customer() for _ in range(dice.integer(14, 24))]
    victims_email = f"{victim.name}@{cast.domain}"
    working = {victims_email, *dice.sample(customers, dice.integer(3, 5))}
    attempts = {}
    for email in dice.shuffled([*staff, *customers]):
        time += dice.uniform(4, 9)
        line = f"POST {site.application.names['form']}"
        request = request_from(client, time, line, 200 if email in working else 401)
        sent = site.login_form(email)
        attempts[email] = site.serve(request, sent=sent, label="web_bruteforce", jar=INTRUDER)
    targets = setting.scene.targets
    at_the_form = replace(setting.scene, targets=replace(targets, chores=targets.chores[:1]))
    return Foothold(attempts[victims_email], victim, time, flood(dice, at_the_form))


def plant_a_web_shell(setting: Setting, dice: Dice, client: Device, time: float) -> Foothold:
    """Upload one script under several endings. The application stores one of them."""
    site, uploads = setting.site, facts("uploads")
    field = dice.pick(uploads["fields"])
    script = uploads["shell"].format(field=field).encode()
    names = [f"photo.{ending}" for ending in dice.sample(uploads["disguises"], dice.integer(5, 8))]
    accepted = dice.pick(names)
    url_path = site.stored_as(accepted)
    attempts = {}
    for name in names:
        time += dice.uniform(4, 12)
        answer = {"url": url_path} if name == accepted else {"error": "file type not allowed"}
        attempts[name] = site.serve(
            request_from(client, time, f"POST {site.upload_path}"),
            sent=site.upload_form(name, script),
            received=as_json(answer),
            label="web_shell",
            jar=INTRUDER,
        )
    entry = attempts[accepted]
    setting.machine.tampered.add(setting.store(entry.request.timestamp, url_path, script))

    def check_in(_: Dice, __: int) -> Call:
        return Call("GET", url_path, "", 200)

    scene = setting.scene
    guise = Guise(scene.addresses(dice, 80), scene.browsers(dice, 30), check_in)
    rule = PatternBlock(url_path.replace(".", r"\."))
    return Foothold(entry, setting.web_user, time, Attack([guise], rule, ()), (url_path, field))


WAYS_IN = {
    "leaked password": WayIn(
        "SQL injection reads the staff's password hashes, and one cracked password opens SSH.",
        "web_sql_injection",
        ("T1190", "T1213.006", "T1110.002", "T1078.003"),
        leak_a_password,
    ),
    "credential stuffing": WayIn(
        "Leaked pairs are tried on the login form, and a member of staff's also opens SSH.",
        "web_bruteforce",
        ("T1110.004", "T1078.003"),
        stuff_credentials,
    ),
    "web shell": WayIn(
        "An upload plants a script, which starts an encrypted reverse shell.",
        "web_shell",
        ("T1190", "T1505.003", "T1059.004", "T1573.002"),
        plant_a_web_shell,
    ),
}
