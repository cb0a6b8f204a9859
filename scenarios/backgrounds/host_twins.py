"""Honest sessions on a user's machine, with as much in them as an intruder's has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any

from blueteam_env.graders.host import Phase
from blueteam_env.scenarios.backgrounds.host_stretch import DAY, LivedMachine
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries, playbooks
from blueteam_env.scenarios.host.breach import draw_phases
from blueteam_env.scenarios.host.entry import Approach, brute_force, spray, stuff
from blueteam_env.scenarios.host.machine import Account
from blueteam_env.scenarios.host.playbooks import Playbook
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.host.ssh import Login, pause, session
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.host.tiers import Tier
from blueteam_env.scenarios.host.weaknesses import weaken
from blueteam_env.scenarios.internet import Device, Internet, device, domain_name
from blueteam_env.scenarios.wordlists import table

TWINS = 12
_TRAVELLERS = 9  # of them come from an address that the machine has never seen
_SHARING_A_FORM = 10
_LONGEST_JOB = 400
_TRIES = 20


@dataclass
class Twins:
    """Add the intruder first. Nobody then shares their account or a root shell with them."""

    machine: LivedMachine
    dice: Dice
    internet: Internet
    server: str  # where backups go
    tier: Tier

    def __post_init__(self) -> None:
        self.travellers = [self.internet.stranger(self.dice) for _ in range(TWINS)]

    def live(self) -> None:
        """Add the sessions, and attacks that fail."""
        machine, dice = self.machine, self.dice
        known = _work()["twins"]
        forms = [name for name in known if name in machine.wording.unlearnt]
        owed = {name: dice.sample(range(TWINS), _SHARING_A_FORM) for name in forms}
        # Whoever may not use sudo at large may still search the logs with it.
        if "sudo" in forms and not all(each.is_admin for each in machine.accounts):
            search = data("escalation")["sudo rule that allows a shell escape"]
            weaken(machine, dice, search, next(a for a in machine.accounts if not a.is_admin))
        # The victim has had a stranger's visit, so its turn comes last.
        victims = [each.account for each in machine.visits]
        turns = sorted(dice.shuffled(machine.accounts), key=victims.__contains__)
        for number, account in zip(range(TWINS), cycle(turns)):
            usual = machine.usual_addresses(account) if number >= _TRAVELLERS else []
            client = device(dice, dice.pick(usual), hops=10) if usual else self.travellers[number]
            self._visit(account, client, [name for name in forms if number in owed[name]])
        for attack in (partial(brute_force, connections=dice.integer(6, 20)), spray, stuff):
            bot, target = self.internet.stranger(dice), dice.pick(machine.accounts)
            attack(Approach(machine, dice, self.internet, bot, target, machine.login_time(dice)))

    def _visit(self, account: Account, client: Device, forms: Sequence[str]) -> None:
        machine, dice = self.machine, self.dice
        phases = draw_phases(dice)
        needs_root = any(_work()["twins"][name].get("root") for name in forms)
        phases = [each for each in phases if each != "privesc" or account.is_admin or needs_root]
        if needs_root and "privesc" not in phases:
            phases.insert(dice.integer(0, len(phases)), "privesc")
        pauses, absence = [pause(dice) for _ in phases], pause(dice)
        longest = sum(pauses) + absence + _LONGEST_JOB * len(phases)
        time = self._free_time(account, longest, as_root="privesc" in phases or not account.uid)

        has_password = account.name in machine.host.with_password or not account.fingerprint
        by_key = not has_password or (bool(account.fingerprint) and dice.chance(0.5))
        if not by_key and dice.chance(0.3):
            forgetting = Approach(machine, dice, self.internet, client, account, time)
            brute_force(forgetting, connections=dice.integer(1, 3))
        typos = 0 if by_key else dice.pick((0, 0, 0, 1))
        login = Login(account, client, time, by_key, typos=typos, longest=longest)
        work = list(zip(phases, pauses, strict=True))
        # As an intruder may, some leave before they take root, and come back from elsewhere.
        if client in self.travellers and dice.chance(self.tier.second_visit):
            split = dice.integer(
                0, phases.index("privesc") if "privesc" in phases else len(work) - 1
            )
            with session(machine, dice, login) as shell:
                _Visit(shell, self.server, ()).work(work[:split])
            elsewhere, work = self.internet.stranger(dice), work[split:]
            login = replace(login, client=elsewhere, time=shell.time + absence, typos=0)
        with session(machine, dice, login) as shell:
            _Visit(shell, self.server, forms).work(work)

    def _free_time(self, account: Account, longest: float, *, as_root: bool) -> float:
        """A login time, if possible one at which nobody is logged in."""
        machine = self.machine
        own = [each for each in machine.visits if each.account == account]
        hostile = [each for each in machine.visits if each.hostile and (as_root or each in own)]
        times = [machine.login_time(self.dice) for _ in range(_TRIES)]
        # Were only the intruder kept clear of, theirs would be the session that is alone.
        for busy in (machine.visits, [*own, *hostile], hostile):
            for time in times:
                if not any(each.overlaps(time, time + longest) for each in busy):
                    return time
        return max(each.end for each in hostile) + pause(self.dice)


@dataclass
class _Visit:
    """The honest counterpart of each of an intruder's phases."""

    shell: Shell
    server: str
    forms: Sequence[str]  # the records that it must write
    has_root: bool = False

    def work(self, phases: Sequence[tuple[Phase, int]]) -> None:
        """Each comes after a pause of so many seconds."""
        jobs: dict[Phase, Callable[[], None]] = {
            "recon": self._troubleshoot,
            "privesc": self._take_root,
            "persistence": self._install,
            "exfil": self._back_up,
        }
        self.has_root = self.shell.account.uid == 0
        self._write_forms(root=False)
        for phase, seconds in phases:
            self.shell.wait(seconds)
            jobs[phase]()

    def _troubleshoot(self) -> None:
        shell = self.shell
        playbooks.survey(shell, shell.dice.integer(3, 6), root=False, prying=False)
        self._play(shell.dice.pick(_work()["chores"]))

    def _take_root(self) -> None:
        shell, dice = self.shell, self.shell.dice
        if shell.account.is_admin and dice.chance(0.6):
            shell.run("sudo -l")
        if "su" in self.forms or not shell.account.is_admin:
            shell.become_root("su -")
        elif dice.chance(0.5):
            shell.become_root("sudo -i")
        self.has_root = True
        self._play(dice.pick(_work()["root_chores"]))
        self._write_forms(root=True)

    def _install(self) -> None:
        shell, dice = self.shell, self.shell.dice
        name, vendor = playbooks.program_name(dice, shell.machine), domain_name(dice)
        url = playbooks.download_url(dice, vendor, name)
        tool = playbooks.Download(url, binaries.tool(dice, name, vendor))
        playbooks.deploy(shell, tool, dice.pick(self._playbooks("persistence")))
        if dice.chance(0.6) and (ways := self._playbooks("access")):
            playbooks.grant_access(shell, dice.pick(ways))

    def _back_up(self) -> None:
        routes = [each for each in data("exfiltration").values() if not each.get("covert")]
        playbooks.send_away(
            self.shell, self.shell.dice.pick(routes), self.server, root=self.has_root
        )

    def _playbooks(self, book: str) -> list[Playbook]:
        """Those that leave the intruder's files alone."""
        account, machine = self.shell.account, self.shell.machine
        values = {"home": account.home, "crontab": f"{machine.platform['crontabs']}/{account.name}"}
        return [
            each
            for each in playbooks.suited(book, root=self.has_root)
            if not each.get("covert")
            and fill(each.get("shares", ""), values) not in machine.tampered
        ]

    def _write_forms(self, *, root: bool) -> None:
        shell = self.shell
        for name in self.forms:
            twin = _work()["twins"][name]
            if twin.get("root", False) == root:
                self._play(twin["commands"])
                if message := twin.get("logs"):
                    tag = f"{name}[{shell.machine.pid(shell.time)}]"
                    message = fill(message, {"user": shell.account.name})
                    shell.machine.syslog("cron", shell.time, tag, message)

    def _play(self, commands: Sequence[str]) -> None:
        shell, dice, machine = self.shell, self.shell.dice, self.shell.machine
        values = machine.platform["names"] | {
            "auth_log": machine.platform["logs"]["auth"],
            "server": self.server,
            "number": dice.integer(11, 98),
            "uid": dice.integer(2000, 9999),
            "account": dice.pick(data("software")["accounts"]) + str(dice.integer(1, 99)),
            "yesterday": machine.clock.show(shell.time - DAY),
        }
        shell.play(commands, values)


def _work() -> dict[str, Any]:
    return table("backgrounds/data/host.toml")
