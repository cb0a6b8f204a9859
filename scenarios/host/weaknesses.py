"""Old mistakes that let an ordinary account become root. Clean hosts have them too."""

from dataclasses import replace

from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.playbooks import Playbook
from blueteam_env.scenarios.host.templates import fill


def weaken(machine: Machine, dice: Dice, route: Playbook, user: Account) -> None:
    """Give the machine, since before its logs begin, what a table of escalation.toml needs."""
    names = [each.name for each in machine.accounts if not each.is_admin]
    values = {"app": machine.app, "users": ", ".join(dict.fromkeys([*names, user.name]))}
    long_ago = int(machine.since) - dice.integer(20 * 86400, 200 * 86400)
    for template, text in route.get("files", {}).items():
        content = fill(text, values | {"password": dice.noise(7).hex()}).encode()
        machine.files[fill(template, values)] = File(content, long_ago, long_ago)
    if path := route.get("setuid"):
        file = machine.files.get(path) or File(binaries.program(dice), long_ago, long_ago)
        machine.files[path] = replace(file, mode=0o4755, ctime=max(file.ctime, long_ago))
