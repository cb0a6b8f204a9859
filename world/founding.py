"""Draws an organisation of a given size."""

import string
from typing import Any

from blueteam_env.world.dice import Dice
from blueteam_env.world.internet import device, domain_name
from blueteam_env.world.organisation import Account, Machine, Organisation, Person
from blueteam_env.world.outside import Outside, Uplink
from blueteam_env.world.setting import Setting
from blueteam_env.world.wordlists import table, words

_FACTS = "data/organisation.toml"
_ALWAYS_STAFFED = ("helpdesk", "sysadmin", "devops", "finance", "sales", "developer")
_TECHNICAL = ("helpdesk", "sysadmin", "devops", "developer")
_CAPITALS = string.ascii_uppercase + string.digits


def found(dice: Dice, setting: Setting) -> Organisation:
    outside = Outside(dice.fork("outside"), sites=20 + 3 * setting.machines)
    organisation = Organisation(
        domain=domain_name(dice),
        network=dice.pick((f"10.{dice.integer(0, 254)}", f"172.{dice.integer(16, 31)}")),
        sid="S-1-5-21-" + "-".join(str(dice.integer(10**9, 4 * 10**9)) for _ in range(3)),
        cloud_account=dice.text(string.digits, 12),
        cloud_region=dice.pick(("us-east-1", "us-west-2", "eu-west-1", "eu-central-1")),
        uplink=outside.uplink(dice, "business"),
        opens=dice.integer(8, 9),
        outside=outside,
    )
    _Founder(dice, setting, organisation).build()
    return organisation


def outside_device(dice: Dice, uplink: Uplink, system: str = "windows") -> Machine:
    """A computer or a phone that the organisation does not manage."""
    name = {
        "windows": f"{dice.pick(('DESKTOP', 'DESKTOP', 'LAPTOP'))}-{dice.text(_CAPITALS, 7)}",
        "ios": "iPhone",
        "android": dice.pick(("Pixel 8", "Pixel 9", "SM-S921B", "SM-A546B")),
    }[system]
    agent = device(dice, uplink.ip, hops=9, system=system).user_agent
    return Machine(name, system, "outside", user_agent=agent, uplink=uplink)


def cloud_key(dice: Dice, prefix: str = "AKIA") -> str:
    """An id in the form of AWS's. Real ones have no 0, so this can be nobody's."""
    return f"{prefix}0{dice.text(_CAPITALS, 15)}"


class _Founder:
    def __init__(self, dice: Dice, setting: Setting, organisation: Organisation) -> None:
        self._dice, self._setting, self._org = dice, setting, organisation
        self._facts = table(_FACTS)
        self._styles = {name: dice.pick(each) for name, each in self._facts["styles"].items()}
        self._numbers = iter(dice.sample(range(1105, 3000), 900))

    def build(self) -> None:
        org, dice = self._org, self._dice
        self._add_servers()
        count = self._setting.machines - len(org.machines)
        tags = dice.sample(range(100, 1000), count)
        for team, tag in zip(self._teams(count), tags, strict=True):
            self._add_person(team, tag)
        self._add_services()
        for _ in range(1 + self._setting.machines // 70):
            firm = dice.pick(org.outside.sites)
            name = f"ext-{firm.partition('.')[0].replace('-', '')[:14]}"
            self._account(
                name, "supplier", self._facts["rights"]["supplier"], title=f"Support, {firm}"
            )
        for machine in org.machines.values():
            machine.has_sysmon = machine.os == "windows" and not dice.chance(self._setting.gaps)

    def _add_servers(self) -> None:
        dice, size = self._dice, self._setting.machines
        hosts = iter(dice.sample(range(10, 250), 120))
        for role, entry in self._facts["servers"].items():
            if size < entry["from"]:
                continue
            stem, subnet = dice.pick(entry["names"]), 10 if entry["os"] == "windows" else 20
            for number in range(1, 2 + size // entry.get("each", 1000)):
                name = self._styles["server"].format(stem, number)
                server = Machine(name, entry["os"], role, purpose=entry["purpose"])
                server.leases.append((0, f"{self._org.network}.{subnet}.{next(hosts)}"))
                self._add(server)

    def _teams(self, count: int) -> list[str]:
        """Each department gets its share, so that none that the work depends on is left empty."""
        shares = {name: each["share"] for name, each in self._facts["departments"].items()}
        teams = list(_ALWAYS_STAFFED)
        while len(teams) < count:
            teams.append(min(shares, key=lambda name: (teams.count(name) + 0.5) / shares[name]))
        return self._dice.shuffled(teams[:count])

    def _add_person(self, team: str, tag: int) -> None:
        org, dice, rights = self._org, self._dice, self._facts["rights"]
        first, last = (dice.pick(words(f"data/{each}.txt")) for each in ("given_names", "surnames"))
        name = self._styles["account"].format(first=first, last=last).lower()
        name += str(tag % 90 + 2) if name in org.accounts else ""
        department = self._facts["departments"][team]
        everyday = rights[team if team in ("developer", "devops") else "staff"]
        account = self._account(name, "staff", everyday, title=dice.pick(department["titles"]))
        is_laptop = dice.chance(0.7)
        workstation = Machine(
            self._styles["laptop" if is_laptop else "desktop"].format(tag),
            "windows",
            "workstation",
            is_laptop=is_laptop,
            user_agent=device(dice, "", hops=1, system="windows").user_agent,
        )
        home, mobile = (org.outside.uplink(dice, k, org.uplink.country) for k in ("home", "mobile"))
        agent = workstation.user_agent
        person = Person(
            name=f"{first} {last}",
            team=team,
            department=department["name"],
            account=account,
            workstation=workstation,
            computer=outside_device(dice, home),
            phone=outside_device(dice, mobile, dice.pick(("ios", "android"))),
            browser="firefox" if "Firefox" in agent else "msedge" if "Edg/" in agent else "chrome",
            is_local_admin=team in _TECHNICAL or dice.chance(0.25),
            logs_off=dice.chance(0.4),
            clumsiness=dice.skewed(0.01, 0.3),
            zeal=dice.skewed(0.5, 1.8),
        )
        account.owner = workstation.owner = person.phone.owner = person
        if team in ("helpdesk", "sysadmin"):
            is_senior = team == "sysadmin" and len(org.team(team)) % 2 == 0
            admin = self._styles["admin"].format(name)
            person.admin = self._account(admin, "admin", rights["domain" if is_senior else team])
            person.admin.owner = person
            account.title += " (domain admin)" if is_senior else ""
        if team == "devops" or (team == "developer" and dice.chance(0.6)):
            account.cloud_key = cloud_key(dice)
        org.people.append(person)
        self._add(workstation)

    def _add_services(self) -> None:
        for job, entry in self._facts["services"].items():
            name = self._styles["service"].format(job)
            account = self._account(name, "service", entry, title=entry["title"])
            account.home = self._org.having(entry["home"])[-1]
            account.has_spn = entry.get("spn", False)
            self._org.services[job] = account
        self._org.services["ci"].cloud_key = cloud_key(self._dice)

    def _account(self, name: str, kind: str, rights: dict[str, Any], title: str = "") -> Account:
        uses, administers = (frozenset(rights.get(k, "").split()) for k in ("uses", "administers"))
        account = Account(name, kind, next(self._numbers), None, uses, administers, title)
        self._org.accounts[name] = account
        return account

    def _add(self, machine: Machine) -> None:
        self._org.machines[machine.name] = machine
        self._org.roles.setdefault(machine.role, []).append(machine)
