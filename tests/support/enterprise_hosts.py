"""Small servers of host/enterprise, and an examiner who reads all of one with no key."""

import csv
import re
from datetime import datetime
from functools import cache

from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.host.enterprise.generator import build
from blueteam_env.scenarios.host.enterprise.levels import Level
from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario
from blueteam_env.scenarios.levels import level_rows
from blueteam_env.world.dice import Dice

# The chains of the top level, in a small organisation.
SMALL = {"machines": 45, "days": 21, "software": 0.02, "visits": 6, "customers": 4}
SMALL |= {"projects": 5, "errands": 4}


def level(number, **changes):
    rows = level_rows("enterprise", "host/data/levels.toml")
    return Level(**rows[f"enterprise@{number}"] | changes)


def server(row, seed, clean=False):
    case, key = build(row, Draw(Dice(f"server {seed}".encode()), clean=clean))
    return EnterpriseScenario.of("enterprise@10", case, key, row.max_steps)


@cache
def small(seed, clean=False):
    return server(level(10, **SMALL), seed, clean)


def text(host, stem):
    """Of all files whose paths begin so."""
    files = host.tree.files
    return "".join(files[path].text.decode() for path in files if path.startswith(stem))


@cache
def records(host, name):
    return list(csv.DictReader(text(host, f"/case/{name}.csv").splitlines()))


def seconds(stamp):
    return int(datetime.fromisoformat(stamp).timestamp())


class Examiner:
    """Applies the access policy to the files, by other means than the generator's."""

    def __init__(self, host):
        self.host, self.files, auth = host, host.tree.files, text(host, "/var/log/auth.log")
        keys = {pid: each for pid, *each in re.findall(r"(\d+)\]: .* found at (\S+):(\d+)", auth)}
        self.sessions = [
            (user, address, seconds(start), seconds(end), keys.get(pid))
            for user, _, address, start, _, end, _, pid in map(
                str.split, text(host, "/var/log/wtmp").splitlines()
            )
        ]
        pattern = r"^(\S+) .* session opened for user root\(uid=0\) by ([^(]+)\("
        self.shells = sorted((seconds(at), user) for at, user in re.findall(pattern, auth, re.M))
        pattern = r'^(\S+) - - \[(\S+)\] "POST (/admin/\S+|\S+\.php) \S+ 200'
        posts = re.findall(pattern, text(host, "/var/log/nginx"), re.M)
        self.posts = sorted((seconds(at), address, page) for address, at, page in posts)

    def beginning(self, path):
        """The account, address and time of the logon that all work on a file goes back to."""
        at = self.files[path].ctime
        now = [each for each in self.sessions if each[2] <= at <= each[3]]
        shells = [(time, user) for time, user in self.shells if at - 2400 < time <= at]
        rooted = [e for e in now if any(u == e[0] and t >= e[2] for t, u in shells)]
        rooted += [each for each in now if each[0] == "root"]
        owner = self.files[path].owner
        found = rooted or [each for each in now if each[0] == owner]
        posts = [each for each in self.posts if at - 30 < each[0] <= at]
        is_by_site = owner == "www-data" or (shells and shells[-1][1] == "www-data" and posts)
        if is_by_site and not rooted:
            start, address, page = posts[-1]
            if page.endswith(".php"):
                return self.beginning(f"/var/www/portal/shared/public{page}")
            return "www-data", address, start
        ((user, address, start, _, key),) = found
        if key and self._is_new(*key, start):
            return self.beginning(key[0])
        return user, address, start

    def _is_new(self, path, line, used):
        file = self.files[path]
        is_last = file.text.count(b"\n") == int(line)
        return is_last and self.host.case.logs_from.timestamp() < file.ctime < used

    def is_allowed(self, user, address, at):
        now, staff = self.host.clock.show(at), records(self.host, "staff")
        if any(address == e["address"] for e in records(self.host, "servers")):
            address = [
                e["source"]
                for e in records(self.host, "bastion")
                if e["account"] == user and e["time"] <= now
            ][-1]
        names = {address}
        for each in records(self.host, "vpn"):
            if each["address"] == address and each["start"] <= now <= each["end"]:
                names |= {each["machine"], each["public_address"]}
        for each in records(self.host, "dhcp"):
            if each["address"] == address and each["time"][:10] == now[:10]:
                names.add(each["machine"])
        engineers = [e for e in staff if e["department"] in ("Platform", "Engineering")]
        people = [each for each in engineers if each["account"] == user] or engineers
        own = {e[k] for e in people for k in ("workstation", "home_computer", "home_address")}
        if holder := next((e for e in people if e["workstation"] in names), None):
            return self._is_present(holder, now)
        return bool(names & own) or any(
            ticket["opens"] <= now <= ticket["closes"]
            and {ticket["assignee"], ticket["requester"]} & {each["account"] for each in people}
            and names & set(re.findall(r"[\w.-]*\w", ticket["summary"]))
            for ticket in records(self.host, "tickets")
        )

    def _is_present(self, holder, now):
        spans = [(e["in"], e["out"], e["account"]) for e in records(self.host, "badges")] + [
            (e["start"], e["end"], e["account"])
            for e in records(self.host, "vpn")
            if e["machine"] in (holder["workstation"], holder["home_computer"])
        ]
        return any(start <= now <= end and name == holder["account"] for start, end, name in spans)

    def forbidden_files(self):
        """Each with the account, address and time of the logon that it goes back to."""
        routine = r"/(case|var/(log|lib|backups))/|.*/(releases/|invoices/|current$|\.(bashrc|pro))"
        logons = {
            path: self.beginning(path)
            for path, file in self.files.items()
            if file.ctime > self.host.case.logs_from.timestamp()
            and not re.match(f"{routine}|/etc/(passwd|group|shadow)", path)
            and (path not in self.host.verdicts or self.host.verdicts[path].state != "intact")
        }
        return {path: logon for path, logon in logons.items() if not self.is_allowed(*logon)}
