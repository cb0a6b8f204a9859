"""An intrusion, as commands typed on a machine. The key is read off what they did."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from blueteam_env.evidence.host.tree import Tree
from blueteam_env.graders.host import (
    ForensicReport,
    Phase,
    Span,
    TimelineEvent,
    is_log_or_history,
)
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import playbooks
from blueteam_env.scenarios.host.machine import Account, Machine
from blueteam_env.scenarios.host.playbooks import Download, Playbook
from blueteam_env.scenarios.host.shell import Shell
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.host.weaknesses import weaken

LATER_PHASES: tuple[Phase, ...] = ("recon", "privesc", "persistence", "exfil")
DEPLOYING = ("T1105", "T1036.005")
STAGING, TIDYING = "T1074.001", "T1070.004"


@dataclass
class Breach:
    """What the intruder has in hand, and a record of what they have done with it.

    Call `entered` once, then `carry_out` for each later phase, at any shell that is `hostile`.
    """

    machine: Machine
    dice: Dice
    victim: Account
    ip: str
    backdoor: Download
    drop_site: str  # where data is sent
    forges_times: bool = False
    exfiltration: Playbook | None = None  # a table of data/exfiltration.toml; drawn if not given
    spans: dict[Phase, Span] = field(default_factory=dict)
    details: dict[Phase, str] = field(default_factory=dict)
    techniques: list[str] = field(default_factory=list)
    backdoor_path: str = ""
    has_root: bool = False

    def entered(self, time: float, how: str, techniques: Sequence[str]) -> None:
        self.spans["login"], self.details["login"] = (int(time), int(time)), how
        self.techniques += techniques

    def carry_out(self, phase: Phase, shell: Shell) -> None:
        """Play a phase, starting at the shell's present time."""
        stages: dict[Phase, Callable[[Shell], str]] = {
            "recon": self._look_around,
            "privesc": self._escalate,
            "persistence": self._persist,
            "exfil": self._exfiltrate,
        }
        first = len(shell.typed)
        self.details[phase] = stages[phase](shell)
        self.spans[phase] = int(shell.typed[first].time), int(shell.time)

    def cover_tracks(self, shell: Shell, playbook: Playbook) -> None:
        """Run a table of data/evasion.toml. That belongs to no phase."""
        values = {"ip": self.ip, "auth_log": self.machine.platform["logs"]["auth"]}
        shell.play(playbook["commands"], values)
        self.techniques += playbook["techniques"]

    def report(self, tree: Tree) -> ForensicReport:
        """The whole truth, given the machine's snapshot."""
        changed = [path for path in tree.paths if path in self.machine.tampered]
        return ForensicReport(
            compromised_user=self.victim.name,
            initial_ip=self.ip,
            modified_files=[path for path in changed if not is_log_or_history(path)],
            backdoor_sha256=tree.files[self.backdoor_path].sha256,
            timeline=[
                TimelineEvent(
                    phase=phase,
                    detail=self.details[phase],
                    timestamp=self.machine.clock.at(start).isoformat(),
                )
                for phase, (start, _) in self.spans.items()
            ],
        )

    def _look_around(self, shell: Shell) -> str:
        count = self.dice.integer(4, 7)
        self.techniques += playbooks.survey(shell, count, root=self.has_root, prying=True)
        return "Looked over the system, its users and its network."

    def _escalate(self, shell: Shell) -> str:
        routes = data("escalation").values()
        route = self.dice.pick([each for each in routes if each["admin"] == self.victim.is_admin])
        weaken(self.machine, self.dice, route, self.victim)
        source = f"{playbooks.program_name(self.dice, self.machine)}.c"
        url = f"{self.backdoor.url.rpartition('/')[0]}/{source}"
        self.machine.web[url] = data("software")["exploit_source"].encode()
        values = {"app": self.machine.app, "url": url, "tool": f"/tmp/{source[:-2]}"}
        shell.play(route["commands"], values)
        if "root_shell" in route:
            shell.become_root(fill(route["root_shell"], values))
        shell.play(route["then"], values)
        self.has_root = True
        return self._used(route)

    def _persist(self, shell: Shell) -> str:
        autostart = self.dice.pick(playbooks.suited("persistence", root=self.has_root))
        self.backdoor_path = playbooks.deploy(shell, self.backdoor, autostart)
        self.techniques += DEPLOYING
        if self.dice.chance(0.6):
            access = self.dice.pick(playbooks.suited("access", root=self.has_root))
            playbooks.grant_access(shell, access)
            self._used(access)
        if self.forges_times:
            self._forge_times(shell)
        return self._used(autostart)

    def _forge_times(self, shell: Shell) -> None:
        machine, playbook = self.machine, data("evasion")["forged times"]
        long_ago = machine.clock.show(machine.since - self.dice.integer(30, 400) * 86400)
        models = [path for path in ("/etc/hostname", "/usr/bin/ls") if path in machine.files]
        model = self.dice.pick([f"-d {long_ago}", *(f"-r {path}" for path in models)])
        files = machine.snapshot().files
        for path in sorted(machine.tampered):
            if path in files and not files[path].is_link and not is_log_or_history(path):
                values = {"sudo": "sudo " * self.has_root, "model": model, "path": path}
                shell.play(playbook["commands"], values)
        self._used(playbook)

    def _exfiltrate(self, shell: Shell) -> str:
        route = self.exfiltration or self.dice.pick(list(data("exfiltration").values()))
        if playbooks.send_away(shell, route, self.drop_site, root=self.has_root):
            self.techniques.append(TIDYING)
        self.techniques.append(STAGING)
        return self._used(route)

    def _used(self, playbook: Playbook) -> str:
        self.techniques += playbook["techniques"]
        return str(playbook["summary"])


def draw_phases(dice: Dice) -> list[Phase]:
    """Two to four phases to follow the login. There is always a backdoor to be found."""
    missing = dice.sample(("recon", "privesc", "exfil"), dice.weighted({0: 5, 1: 4, 2: 1}))
    order = LATER_PHASES if dice.chance(0.4) else dice.shuffled(LATER_PHASES)
    return [phase for phase in order if phase not in missing]
