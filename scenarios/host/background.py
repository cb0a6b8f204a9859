"""What goes on with nobody at a keyboard: cron, timers, package upgrades and bots."""

from datetime import datetime

from blueteam_env.evidence.host.tree import File
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host import binaries
from blueteam_env.scenarios.host.machine import ROOT, Machine
from blueteam_env.scenarios.host.ssh import guess
from blueteam_env.scenarios.host.templates import data, fill
from blueteam_env.scenarios.internet import Internet

_HOUR = 3600


def run_schedules(machine: Machine, dice: Dice) -> None:
    """The jobs of /etc/crontab and of systemd's daily timers, by the clock that syslog keeps."""
    cron = machine.platform["cron_tag"]
    minute = datetime.fromtimestamp(machine.since, machine.style.zone).minute
    first = int(machine.since) + (17 - minute) % 60 * 60
    for hour in range(first, int(machine.now), _HOUR):
        time = hour + dice.uniform(1, 1.9)
        tag = f"{cron}[{machine.pid(time)}]"
        machine.syslog("cron", time, tag, "(root) CMD (run-parts /etc/cron.hourly)")
        if machine.platform["cron_logs_sessions"]:
            machine.pam_session(tag, "cron", ROOT, (time - 0.003, time + 0.008))
    for timer in data("routine")["timers"]:
        phase = dice.integer(0, 24 * _HOUR - 1)
        for day in range(int(machine.since) + phase, int(machine.now), 24 * _HOUR):
            time = day + dice.random()
            machine.syslog("system", time, "systemd[1]", f"Starting {timer}...")
            machine.syslog(
                "system", time + dice.uniform(0.1, 4), "systemd[1]", f"Finished {timer}."
            )


def upgrade_packages(machine: Machine, dice: Dice, time: float) -> None:
    """An unattended upgrade. As package managers do, it keeps the mtime of each file's build."""
    packages, manager = data("system")["packages"], machine.platform["upgrade"]
    for name in dice.sample(packages, dice.integer(2, 3)):
        time += dice.uniform(2, 9)
        built, release = int(time) - dice.integer(3, 40) * 86400, dice.integer(1, 8)
        for path in packages[name]:
            file = File(binaries.program(dice), built, 0, machine.files[path].mode)
            machine.put(time, path, file)
        moment, version = machine.clock.at(time), binaries.version(dice)
        values = {
            "time": moment.strftime(manager["time"]),
            "name": name,
            "old": f"{version}-{release}",
            "new": f"{version}-{release + 1}",
        }
        for line in manager["lines"]:
            machine.logs.add(manager["log"], time, fill(line, values))
        entry = fill(manager["entry"], values).encode()
        machine.write(time, manager["database"], entry, append=True)


def let_bots_knock(machine: Machine, dice: Dice, internet: Internet) -> None:
    """Scanners that try a few well-known names and move on."""
    names = data("routine")["guessed_names"]
    for _ in range(dice.integer(7, 12)):
        bot, time = internet.stranger(dice), dice.uniform(machine.since, machine.now - 600)
        for _ in range(dice.integer(1, 4)):
            guess(machine, dice, bot, dice.pick(names), time, dice.integer(1, 3))
            time += dice.uniform(12, 90)
