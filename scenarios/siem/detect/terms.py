"""The terms that an approval can lay down, in an organisation's own words, and the acts they cover.

An act is one doing of a behaviour: who, where, through which program, from where, to what, and
in which part of the day.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from blueteam_env.scenarios.siem.detect.behaviours import Behaviour, Term
from blueteam_env.scenarios.siem.detect.levels import Level
from blueteam_env.scenarios.wordlists import table
from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import Account, Machine, Person
from blueteam_env.world.outside import Uplink
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Software, World

T = TypeVar("T")
K = TypeVar("K")
Act = Mapping[Term, str]  # `through` is empty for work at a prompt, or in a plain scheduled job
WORDING = "siem/detect/data/approvals.toml"
PARTS_OF_DAY = {"morning": (0, 12), "midday": (12, 15), "afternoon": (15, 24)}  # office hours
_HOURS = {
    "before 12:00": ("morning",),
    "before 15:00": ("morning", "midday"),
    "between 12:00 and 15:00": ("midday",),
    "after 12:00": ("midday", "afternoon"),
}
_LONGEST_LIST = 250  # characters, so that one value of a query's result holds a group
_WAYS_TO_NAME_STAFF: list[tuple[str, str, Callable[[Person], str]]] = [
    ("department", "anyone in {}", lambda each: each.department),
    ("title", "any {}", lambda each: each.account.title),
    ("name", "{}", lambda each: each.name),
]


@dataclass(frozen=True)
class Lookup:
    """Stands for `column` in the rows of a list whose `by` is `key`."""

    table: str
    by: str
    key: str
    column: str

    @classmethod
    def of_machine(cls, machine: Machine) -> "Lookup":
        """The group that it is in."""
        if machine.owner is None:
            return cls("assets", "role", machine.role, "host")
        kind = "laptop" if machine.is_laptop else "desktop"
        return cls("assets", "purpose", f"{kind}, {machine.owner.department}", "host")

    @property
    def called(self) -> str:
        """As tickets name it."""
        if self.table != "assets":
            return self.key
        kind, _, department = self.key.partition(", ")
        return f"the {kind}s of {department}" if department else table(WORDING)["roles"][kind]


@dataclass(frozen=True)
class Clause:
    """One term of an approval.

    Attributes:
        text: As its ticket has it.
        values: The accounts, machines, program, address or target that it stands for.
        lookup: Where a list gives those, if the text does not.
        usual: A query that shows them, if they are whatever the approval's program has used so far.
    """

    text: str
    values: tuple[str, ...]
    lookup: Lookup | None = None
    usual: str | None = None


Terms = Mapping[Term, Clause]


def covers(terms: Terms, act: Act) -> bool:
    return all(act[term] in clause.values for term, clause in terms.items())


def worded(terms: Terms) -> str:
    return "; ".join(each.text for each in terms.values())


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Drafter:
    """Draws terms for one behaviour, and acts that keep to them or do not."""

    def __init__(self, world: World, dice: Dice, behaviour: Behaviour, level: Level) -> None:
        self.behaviour, self._world, self._dice = behaviour, world, dice
        self._indirection, self._provisos = level.indirection, level.provisos
        self._org = world.org
        self.uplinks: dict[str, Uplink] = {world.org.uplink.ip: world.org.uplink}
        self._machines = [
            each
            for each in world.org.machines.values()
            if each.os == behaviour.place and each.role in (behaviour.on or (each.role,))
        ]
        able = {each.name: self._machines_of(each) for each in self._holders()}
        is_online = "where" not in behaviour.terms
        self._able = {name: hosts for name, hosts in able.items() if hosts or is_online}
        self._teams, self._estates = self._groups_of_accounts(), self._groups_of_machines()

    def terms(self, *, has_history: bool = False) -> Terms:
        """Two or three. With `has_history`, one may point to what was done in the earlier days."""
        dice, possible = self._dice, self.behaviour.terms
        chosen = dice.sample(possible, dice.pick((2, 3, 3) if possible[3:] else (2, 2, 3)))
        terms: dict[Term, Clause] = {}
        is_broad = {*chosen} == {"who", "where"} or {*chosen} == {"who", "origin"}
        for term in (each for each in possible if each in chosen):
            terms[term] = self.clause(term, terms, is_narrow=is_broad)
        if has_history and "through" in terms and dice.chance(self._indirection):
            terms |= self._usual(terms)
        if not any(each.usual for each in terms.values()) and dice.chance(self._provisos):
            terms["when"] = self.clause("when", terms)
        return terms

    def clause(self, term: Term, others: Terms, *, is_narrow: bool = False) -> Clause:
        """One that leaves some act possible under the other terms."""
        dice, is_indirect = self._dice, self._dice.chance(self._indirection)
        if term == "when":
            hours = dice.pick(list(_HOURS))
            return Clause(f"{hours} office time", _HOURS[hours])
        if term == "through":
            return self._product(is_indirect=is_indirect)
        if term == "origin":
            return self._origin(is_indirect=is_indirect)
        if term == "target":
            return self._target(is_indirect=is_indirect)
        pairs = self._pairs({name: each for name, each in others.items() if name != term})
        names = list(dict.fromkeys(pair[term == "where"] for pair in pairs))
        groups = self._teams if term == "who" else self._estates
        is_few = is_narrow or dice.chance(0.35)
        fitting = [
            each
            for each in groups
            if not {*each.values}.isdisjoint(names) and (len(each.values) == 1) == is_few
        ]
        if is_indirect and fitting:
            return self._with_exception(dice.pick(fitting), names)
        named = sorted(dice.sample(names, min(len(names), 1 if is_narrow else dice.integer(1, 3))))
        return Clause(f"{'by' if term == 'who' else 'on'} {' or '.join(named)}", tuple(named))

    def is_possible(self, terms: Terms) -> bool:
        return bool(self._pairs(terms))

    def act(self, terms: Terms) -> Act:
        """One that keeps to the terms, and is whatever it happens to be in all else."""
        dice, machines = self._dice, self._org.machines
        pairs = self._pairs(terms)
        who = dice.pick(list(dict.fromkeys(name for name, _ in pairs)))
        hosts = [host for name, host in pairs if name == who]
        # By role first, or workstations would get nearly all the work.
        roles = _grouped(hosts, lambda host: machines[host].role if host else "")
        act: dict[Term, str] = {"who": who, "where": dice.pick(dice.pick([*roles.values()]))}
        others: list[Term] = [*self.behaviour.terms, "when"]
        for term in others:
            if term not in act:
                act[term] = dice.pick(terms[term].values) if term in terms else self._any(term, who)
        return act

    def stray(self, terms: Terms, others: Sequence[Terms]) -> tuple[Act, Term]:
        """An act that may break one term: with another approval's value, a lookalike, or any."""
        dice = self._dice
        term = dice.pick(list(terms))
        kept = {name: each for name, each in terms.items() if name != term}
        lenders = [each[term] for each in others if term in each and each is not terms]
        if (
            lenders
            and dice.chance(0.4)
            and self.is_possible(mixed := kept | {term: dice.pick(lenders)})
        ):
            return self.act(mixed), term
        if term in ("through", "target") and dice.chance(0.5):
            kept[term] = Clause("", (self._lookalike(term, terms[term].values[0]),))
        return self.act(kept), term

    def successor(self, term: Term, value: str) -> str:
        """What a program's path, a partner's site or a supplier's address changes to."""
        if term == "through":
            return self.fill("[[D:\\Apps|C:\\Apps|C:\\Tools]]\\") + value.split("\\", 2)[2]
        if term == "origin":
            return self._address(self._org.outside.uplink(self._dice, "hosting"))
        return self._any(term, "")

    def fill(self, text: str) -> str:
        world, machine = self._world, self._org.roles["dc"][0]
        account = self._org.people[0].account
        s = Session(world, self._dice, Deed(""), world.start, account, machine, self._org.uplink)
        return Performance(s).fill(text)

    def _with_exception(self, group: Clause, able: Sequence[str]) -> Clause:
        members = [each for each in group.values if each in able]
        if len(members) < 3 or not self._dice.chance(self._provisos):
            return group
        barred = self._dice.pick(members)
        rest = tuple(each for each in group.values if each != barred)
        return replace(group, text=f"{group.text} except {barred}", values=rest)

    def _holders(self) -> list[Account]:
        """The accounts that could do it. Whoever is away on any day is left out."""
        world, place = self._world, self.behaviour.place
        suits: Callable[[Account], object] = {
            "windows": lambda each: each.kind in ("admin", "service"),
            "linux": lambda each: each.kind in ("staff", "service"),
            "aws": lambda each: each.cloud_key,
            "office": lambda each: each.kind == "staff",
        }[place]
        return [
            each
            for each in self._org.accounts.values()
            if suits(each)
            and (not each.owner or len(world.desks[each.owner]) == len(world.workdays))
        ]

    def _machines_of(self, account: Account) -> list[str]:
        may = account.is_admin_of if self.behaviour.place == "windows" else account.may_use
        others = (m for m in self._machines if not m.owner or m.owner is not account.owner)
        return [each.name for each in others if may(each)]

    def _pairs(self, terms: Terms) -> list[tuple[str, str]]:
        """Each account with each machine on which it could do the work. Online there is none."""
        who, where = terms.get("who"), terms.get("where")
        return [
            (name, host)
            for name, hosts in self._able.items()
            if not who or name in who.values
            for host in hosts or [""]
            if not where or host in where.values
        ]

    def _groups_of_accounts(self) -> list[Clause]:
        org, is_admin = self._org, self.behaviour.place == "windows"
        column = "admin_account" if is_admin else "account"
        held = {each: each.admin if is_admin else each.account for each in org.people}
        holders = {person: account.name for person, account in held.items() if account}
        by = "by the admin account of" if is_admin else "by"
        names = Counter(each.name for each in org.people)
        # A title that another begins with could be read to take that one in.
        titles = {each.account.title for each in org.people}
        vague = {each.partition(" (")[0] for each in titles if " (" in each}
        found = []
        for field, text, of in _WAYS_TO_NAME_STAFF:
            for key, people in _grouped(holders, of).items():
                if names[key] <= 1 and key not in vague:
                    accounts = [holders[each] for each in people]
                    found.append(_group(f"{by} {text.format(key)}", accounts, column, field, key))
        for each in org.services.values():
            text = f"by the service account titled '{each.title}'"
            found.append(_group(text, [each.name], "account", "title", each.title))
        return [each for each in found if len(",".join(each.values)) <= _LONGEST_LIST]

    def _groups_of_machines(self) -> list[Clause]:
        groups = _grouped(self._org.machines.values(), Lookup.of_machine)
        found = [
            Clause(f"on {lookup.called}", tuple(sorted(each.name for each in machines)), lookup)
            for lookup, machines in groups.items()
        ]
        return [each for each in found if len(",".join(each.values)) <= _LONGEST_LIST]

    def _listing(self, name: str, purpose: str, domain: str | None = None) -> Software:
        """A new row of the software list, under a name that no other has."""
        taken = {each.name for each in self._world.software.values()}
        own = next(each for each in iter(lambda: self.fill(name), "") if each not in taken)
        listing = Software(own, None, domain, ["any"], purpose)
        self._world.software[own] = listing
        return listing

    def _product(self, *, is_indirect: bool) -> Clause:
        listing = self._listing("{product}", self._dice.pick(table(WORDING)["purposes"]))
        folder = self.fill("C:\\[[Program Files|Program Files|Program Files (x86)|ProgramData]]")
        listing.path = f"{folder}\\{listing.name}\\*\\{listing.name}.exe"
        if is_indirect:
            lookup = _listed("path", listing)
            return Clause(f"through {listing.name}", (listing.path,), lookup)
        return Clause(f"through {listing.path}", (listing.path,))

    def _origin(self, *, is_indirect: bool) -> Clause:
        if self._dice.chance(0.2):
            return Clause("from the office", (self._org.uplink.ip,))
        address = self._address(self._org.outside.uplink(self._dice, "hosting"))
        if is_indirect:
            listing = self._listing("{product}", f"Hosted desktops. They connect from {address}")
            return Clause(f"from {listing.name}", (address,), _listed("purpose", listing))
        return Clause(f"from {address}", (address,))

    def _target(self, *, is_indirect: bool) -> Clause:
        aim, to = self.behaviour.aim, self.behaviour.to
        assert aim
        value = self._any("target", "")
        if is_indirect and "{site}" in aim.values[0]:
            listing = self._listing("{brand} {brand2}", "A partner", domain=value)
            text = f"{to} the {aim.noun} of {listing.name}"
            return Clause(text, (value,), _listed("domain", listing))
        return Clause(f"{to} the {aim.noun} {value}", (value,))

    def _usual(self, terms: Terms) -> Terms:
        """A term that only the program's own earlier work spells out."""
        program = literal(terms["through"].values[0].replace("*", "%"))
        its_work = f"FROM sysmon_process WHERE ParentImage LIKE {program}"
        if (aim := self.behaviour.aim) and "target" in terms:
            text = f"{self.behaviour.to} the {aim.noun} that this program has always used"
            marks = literal("|".join(each.partition("{")[0] for each in aim.forms))
            query = (
                f"SELECT ParentImage, min(CommandLine) {its_work} AND CommandLine REGEXP {marks}"
            )
            return {"target": Clause(text, terms["target"].values, usual=query)}
        if "who" in terms:
            who = self._dice.pick(self._pairs(terms))[0]
            text = "by the account that this program has always run as"
            return {"who": Clause(text, (who,), usual=f"SELECT ParentImage, min(User) {its_work}")}
        return {}

    def _any(self, term: Term, who: str) -> str:
        """What a term is when nothing lays it down."""
        dice, aim, org = self._dice, self.behaviour.aim, self._org
        if term == "target" and aim:
            return self.fill(dice.pick(aim.values))
        if term == "when":
            return dice.pick(list(PARTS_OF_DAY))
        if term == "origin":
            owner = org.accounts[who].owner
            home = owner.computer.uplink if owner else None
            elsewhere = org.outside.uplink(dice, dice.pick(("hosting", "business", "mobile")))
            return self._address(dice.pick((org.uplink, home or org.uplink, elsewhere)))
        return ""

    def _lookalike(self, term: Term, value: str) -> str:
        if aim := term == "target" and self.behaviour.aim:
            return self.fill(self._dice.pick(aim.lookalikes)).replace("{}", value)
        _, folder, rest = value.split("\\", 2)
        folders = ("ProgramData", "Users\\Public", "Windows\\Temp", "Program Files\\Common Files")
        return f"C:\\{self._dice.pick([each for each in folders if each != folder])}\\{rest}"

    def _address(self, uplink: Uplink) -> str:
        return self.uplinks.setdefault(uplink.ip, uplink).ip


def _grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: defaultdict[K, list[T]] = defaultdict(list)
    for each in things:
        groups[key(each)].append(each)
    return groups


def _group(text: str, accounts: Iterable[str], column: str, by: str, key: str) -> Clause:
    return Clause(text, tuple(sorted(accounts)), Lookup("staff", by, key, column))


def _listed(column: str, listing: Software) -> Lookup:
    return Lookup("software", "name", listing.name, column)
