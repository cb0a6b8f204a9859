"""Ways in over SSH. Each leaves what comes before the login, and returns the login."""

from collections.abc import Callable
from dataclasses import dataclass

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.ssh import Login, guess
from blueteam_env.scenarios.internet import Device, Internet


@dataclass(frozen=True)
class Approach:
    """Someone closing in on an account. They get in, or give up, at `time`."""

    machine: Machine
    dice: Dice
    internet: Internet
    client: Device
    target: Account
    time: float


@dataclass(frozen=True)
class WayIn:
    """A technique of initial access."""

    summary: str
    techniques: tuple[str, ...]
    lead_up: Callable[[Approach], None] = lambda approach: None
    by_key: bool = False

    def login(self, approach: Approach) -> Login:
        self.lead_up(approach)
        typos = 0 if self.by_key else approach.dice.pick((0, 0, 0, 1))
        return Login(approach.target, approach.client, approach.time, self.by_key, True, typos)


def brute_force(approach: Approach, connections: int = 0) -> None:
    """Many passwords for one account, from one address."""
    dice, time = approach.dice, approach.time
    pause = dice.integer(14, 90)
    for _ in range(connections or dice.integer(4, 12)):
        time -= pause * dice.uniform(1, 1.4)
        guess(approach.machine, dice, approach.client, approach.target.name, time, tries=3)


def spray(approach: Approach) -> None:
    """A password or two for every account, from a few neighbouring addresses."""
    machine, dice, time = approach.machine, approach.dice, approach.time
    clients = [approach.client]
    clients += [approach.internet.stranger(dice, near=approach.client.ip) for _ in range(2)]
    for _ in range(dice.integer(1, 2)):
        for account in dice.shuffled(machine.accounts)[:12]:
            time -= dice.uniform(20, 150)
            guess(machine, dice, dice.pick(clients), account.name, time, tries=1)


def stuff(approach: Approach) -> None:
    """Leaked passwords for one account, each from another address."""
    dice, time = approach.dice, approach.time
    for _ in range(dice.integer(8, 16)):
        time -= dice.uniform(30, 300)
        bot = approach.internet.stranger(dice)
        guess(approach.machine, dice, bot, approach.target.name, time, dice.integer(1, 2))


WAYS_IN = {
    "brute force": WayIn(
        "One address guesses at one account until a password works.", ("T1110.001",), brute_force
    ),
    "password spraying": WayIn(
        "Neighbouring addresses try a password or two on every account.", ("T1110.003",), spray
    ),
    "credential stuffing": WayIn(
        "A botnet tries leaked passwords on one account, each from another address.",
        ("T1110.004",),
        stuff,
    ),
    "reused password": WayIn(
        "The right password arrives from a place where its owner has never been.", ("T1078.003",)
    ),
    "stolen key": WayIn(
        "The owner's own key is used from a place where they have never been.",
        ("T1078.003", "T1021.004"),
        by_key=True,
    ),
}
