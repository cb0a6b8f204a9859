"""The honest people who use a host, and the jobs that they log in to do."""

from collections.abc import Callable
from dataclasses import dataclass

from blueteam_env.scenarios.cast import Cast, Person
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries, playbooks
from blueteam_env.scenarios.host.install import working_days
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.host.ssh import Login, pause, session
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.internet import Device, domain_name

Job = Callable[[Shell], None]
_LONGEST_JOB = 200


@dataclass(frozen=True)
class Staff:
    """Add the intruder first. The staff then keep out of their way, so far as fairness needs.

    Nobody shares an account or a root shell with the intruder at the same moment, or edits a
    file that they edit: no evidence could say whose work was whose.
    """

    machine: Machine
    dice: Dice
    cast: Cast

    def keep_office_hours(self) -> None:
        """Everyone is in on the first day. Some also work from home, on more days than one."""
        dice, (opens, closes) = self.dice, self.cast.working_hours
        first, *later = (day.timestamp() for day in working_days(self.cast))
        for account in self.machine.accounts:
            person = self.person(account)
            for day in [first, *(day for day in later if dice.chance(0.25))]:
                time = day + dice.uniform(opens, closes - 1) * 3600
                self.visit(account, person.workstation, time, self.chore, lingers=dice.chance(0.2))
            if dice.chance(0.3):
                for day in sorted(dice.sample([first, *later], 2)):
                    self.visit(account, person.home, day + dice.uniform(6, 20) * 3600, self.chore)

    def visit(
        self, account: Account, client: Device, time: float, *jobs: Job, lingers: bool = False
    ) -> None:
        """Log in at that time, or as soon after as the account is free, and do these jobs."""
        dice, machine = self.dice, self.machine
        pauses = [pause(dice) if lingers else int(dice.skewed(5, 300)) for _ in jobs]
        longest = sum(pauses) + _LONGEST_JOB * len(jobs)
        for other in sorted(machine.visits, key=lambda each: each.start):
            if other.account == account and other.overlaps(time, time + longest):
                time = other.end + dice.uniform(120, 900)
        if time + longest > machine.now:
            return
        by_key = account.fingerprint is not None and dice.chance(0.85)
        typos = 0 if by_key else dice.pick((0, 0, 0, 1, 2))
        login = Login(account, client, time, by_key, typos=typos, longest=longest)
        is_alone = not any(each.overlaps(time, time + longest) for each in machine.visits)
        with session(machine, dice, login) as shell:
            if account.is_admin and is_alone and dice.chance(0.3):
                shell.become_root(dice.pick(("sudo -i", "sudo su -")))
            for seconds, job in zip(pauses, jobs, strict=True):
                shell.wait(seconds)
                job(shell)

    def person(self, account: Account) -> Person:
        return next(each for each in self.cast.people if each.username == account.name)

    def chore(self, shell: Shell) -> None:
        """Everyday work, which for an administrator often needs root."""
        root = shell.is_root or (shell.account.is_admin and self.dice.chance(0.6))
        chores = data("routine")["admin" if root else "user"]
        values = self.machine.platform["names"] | {
            "app": self.machine.app,
            "auth_log": self.machine.platform["logs"]["auth"],
            "number": self.dice.integer(11, 98),
            "ip": f"{self.cast.server_prefix}.{self.dice.integer(2, 3)}",
        }
        shell.play(self.dice.pick(chores), values)

    def troubleshoot(self, shell: Shell) -> None:
        playbooks.survey(shell, self.dice.integer(3, 6), root=False, prying=False)

    def install_tool(self, shell: Shell) -> None:
        """A vendor's program, set up in the same ways as a backdoor is."""
        dice = self.dice
        name, vendor = playbooks.program_name(dice, self.machine), domain_name(dice)
        url = playbooks.download_url(dice, vendor, name)
        download = playbooks.Download(url, binaries.tool(dice, name, vendor))
        playbooks.deploy(shell, download, self._playbook("persistence", shell))

    def grant_access(self, shell: Shell) -> None:
        playbooks.grant_access(shell, self._playbook("access", shell))

    def back_up(self, shell: Shell) -> None:
        """Copy data to the backup server, in the same ways as it is stolen."""
        routes = [each for each in data("exfiltration").values() if not each.get("covert")]
        server = self.cast.servers["backup"]
        destination = self.dice.pick((server.ip, server.hostname))
        playbooks.send_away(shell, self.dice.pick(routes), destination, root=shell.account.is_admin)

    def _playbook(self, book: str, shell: Shell) -> playbooks.Playbook:
        account, crontabs = shell.account, self.machine.platform["crontabs"]
        values = {"home": account.home, "crontab": f"{crontabs}/{account.name}"}
        return self.dice.pick(
            [
                each
                for each in playbooks.suited(book, root=account.is_admin)
                if not each.get("covert")
                and fill(each.get("shares", ""), values) not in self.machine.tampered
            ]
        )
