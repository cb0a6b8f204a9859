"""Jobs that an administrator and an intruder do alike. Only the software and its source differ."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries
from blueteam_env.scenarios.host.machine import Machine
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.internet import domain_name

Playbook = Mapping[str, Any]
TIDY_UP = "{sudo}rm -f {archive}"


@dataclass(frozen=True)
class Download:
    """A program and where it comes from. It is installed under the URL's last part."""

    url: str
    content: bytes

    @property
    def name(self) -> str:
        return posixpath.basename(self.url)


def program_name(dice: Dice, machine: Machine) -> str:
    """A name for a daemon, which nothing downloaded so far has."""
    names = data("software")["names"]
    taken = [posixpath.basename(url) for url in machine.web]
    stems = [stem for stem in names["stems"] if not any(name.startswith(stem) for name in taken)]
    return f"{dice.pick(stems)}{dice.pick(names['endings'])}"


def download_url(dice: Dice, site: str, name: str) -> str:
    layout = dice.pick(data("software")["urls"])
    return fill(layout, {"site": site, "name": name, "version": binaries.version(dice)})


def suited(book: str, *, root: bool) -> list[Playbook]:
    """Those of a file's playbooks that are for someone with, or without, root."""
    return [each for each in data(book).values() if each["root"] == root]


def survey(shell: Shell, count: int, *, root: bool, prying: bool) -> list[str]:
    """Look around, for secrets too if `prying`. Returns the ATT&CK techniques that this shows."""
    allowed = [
        each
        for each in data("discovery").values()
        if (root or not each.get("root")) and (prying or not each.get("prying"))
    ]
    chosen = shell.dice.sample(allowed, count)
    shell.play([shell.dice.pick(each["commands"]) for each in chosen], {"app": shell.machine.app})
    return [technique for each in chosen for technique in each["techniques"]]


def deploy(shell: Shell, download: Download, autostart: Playbook) -> str:
    """Fetch a program, put it in place and have it start by itself. Returns its path."""
    dice, software, root = shell.dice, data("software"), autostart["root"]
    shell.machine.web[download.url] = download.content
    values = {"name": download.name, "url": download.url, "home": shell.account.home}
    places = autostart.get("places") or software["places"]["system" if root else "user"]
    path = fill(dice.pick(places), values)
    values |= {
        "path": path,
        "folder": posixpath.dirname(path),
        "staged": f"{dice.pick(software['staging'])}/{download.name}.{dice.noise(2).hex()}",
        "sudo": "sudo " * root,
    }
    shell.play([*dice.pick(software["fetches"]), *autostart["commands"]], values)
    return path


def grant_access(shell: Shell, playbook: Playbook) -> None:
    """Let another key or account in."""
    dice, machine = shell.dice, shell.machine
    values = {
        "key": f"{binaries.public_key(dice)} {dice.pick(data('software')['key_comments'])}",
        "account": dice.pick(data("software")["accounts"]) + str(dice.integer(1, 99)),
        "uid": dice.integer(2000, 9999),
        "home": shell.account.home,
        "user": shell.account.name,
        "sshd": machine.platform["names"]["ssh_unit"],
        "number": dice.integer(10, 89),
    }
    shell.play(playbook["commands"], values)


def send_away(shell: Shell, playbook: Playbook, destination: str, *, root: bool) -> bool:
    """Pack data and send it to another machine. Returns whether the archive was then deleted."""
    dice, software, machine = shell.dice, data("software"), shell.machine
    name = f"{dice.pick(software['archives'])}-{dice.noise(2).hex()}"
    sources = dice.pick(software["valuables"]["system" if root else "user"])
    values = {
        "archive": f"{dice.pick(software['staging'])}/{name}.{playbook.get('suffix', 'tar.gz')}",
        "sources": fill(sources, {"app": machine.app, "home": shell.account.home}),
        "destination": destination,
        "zone": domain_name(dice),
        "account": dice.pick(software["accounts"]),
        "port": dice.integer(1025, 9999),
        "sudo": "sudo " * root,
    }
    deleted = dice.chance(0.6)
    shell.play([*playbook["commands"], *[TIDY_UP] * deleted], values)
    return deleted
