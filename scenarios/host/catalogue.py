"""The techniques that the generator renders, each with a sample from a host made for it."""

from collections.abc import Iterator
from datetime import timedelta

from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import playbooks
from blueteam_env.scenarios.host.breach import DEPLOYING, STAGING, TIDYING
from blueteam_env.scenarios.host.entry import WAYS_IN, Approach
from blueteam_env.scenarios.host.install import install
from blueteam_env.scenarios.host.machine import Machine
from blueteam_env.scenarios.host.ssh import session
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.host.tiers import TIERS
from blueteam_env.scenarios.internet import DOCUMENTATION_PREFIXES, Internet

_BOOKS = ("discovery", "escalation", "persistence", "access", "exfiltration", "evasion")


def entries() -> list[Entry]:
    """Ways in are shown by their log lines, and playbooks by their commands."""
    return [*_ways_in(), *(entry for book in _BOOKS for entry in _playbooks(book)), *_habits()]


def _ways_in() -> Iterator[Entry]:
    for name, way in WAYS_IN.items():
        dice = Dice(name.encode())
        cast = draw_cast(dice, Internet(DOCUMENTATION_PREFIXES))
        now = cast.day + timedelta(hours=20)
        machine = install(dice, cast, cast.servers["web"], now, TIERS["t1_login"])
        victim = max(machine.accounts, key=lambda each: each.fingerprint is not None)
        client, time = cast.internet.stranger(dice), cast.day.timestamp()
        login = way.login(Approach(machine, dice, cast.internet, client, victim, time))
        with session(machine, dice, login):
            pass
        yield Entry(name, way.summary, way.techniques, _last_attempts(machine))


def _last_attempts(machine: Machine) -> str:
    log = machine.snapshot().files[machine.platform["logs"]["auth"]].data.decode()
    attempts = [line for line in log.splitlines() if "Accepted" in line or "Failed" in line]
    return "\n".join(attempts[-2:])


def _playbooks(book: str) -> Iterator[Entry]:
    for name, playbook in data(book).items():
        summary = playbook.get("summary", f"Looked for {name}.")
        yield Entry(f"{book}: {name}", summary, tuple(playbook["techniques"]), _sample(playbook))


def _habits() -> Iterator[Entry]:
    """What goes with every playbook of persistence and of exfiltration."""
    fetch = _sample({"commands": data("software")["fetches"][0]})
    yield Entry("deploying", "Fetched a backdoor, named like a daemon.", DEPLOYING, fetch)
    pack = next(iter(data("exfiltration").values()))["commands"][0]
    staging = _sample({"commands": [pack, playbooks.TIDY_UP]})
    summary = "Packed data in a temporary folder, and often deleted it afterwards."
    yield Entry("staging", summary, (STAGING, TIDYING), staging)


def _sample(playbook: playbooks.Playbook) -> str:
    commands = [*playbook["commands"], *filter(None, [playbook.get("root_shell")])]
    return fill("\n".join(commands[:2]), data("samples"))
