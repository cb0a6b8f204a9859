"""The trail through a server: from every piece of work by hand to the logon that it goes back to.

The key says only what each look is about. An action is made of its clues and of the field's common
knowledge, and each clue is in the output of an earlier action.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address
from itertools import count
from typing import TYPE_CHECKING, Any

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.evidence.host.tree import Tree
from blueteam_env.graders.host_enterprise import Chain

if TYPE_CHECKING:
    from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario

_SITTING = 40 * 60  # the longest that anyone is expected to work in one session
_FIRST_MOVE = 10 * 60  # and to take before leaving a mark
_LONGEST_REGEX, _LONGEST_CHOICE = 1000, 920  # characters; a choice is most of a regex
_NAMES_END = 6  # so many characters tell one machine from the rest
_ROUTINE = r" /(case|var/(log|lib|backups))/|/(releases|invoices)/|/\.(bashrc|profile)$"
_PRYING = r" (0[6-9]|[12]\d):.*(COPY \S*customers|information_schema\.tables|pg_stat_user)"
_PAGES = r'"POST /(admin/|\S*\.php)'
_DOINGS = rf"Accepted p|sshd:session\): session closed|{_PAGES}|GET \S*\.tar"


@dataclass(frozen=True)
class Hop:
    action: dict[str, Any]
    why: str
    clues: tuple[str, ...] = ()

    def from_offset(self, offset: int) -> "Hop":
        if not offset:
            return self
        return replace(self, action=self.action | {"offset": offset}, why="The list goes on.")


def trail(host: "EnterpriseScenario") -> Iterator[Hop]:
    """Each stage needs what the ones before have shown. A user's own file may lack a folder."""
    for stage in (_marks, _doors, _addresses, _owners, _machines, _allowances, _last_looks):
        for hop in _together(stage(host)):
            path = hop.action.get("path", "/")
            if path in host.tree.files or path in host.tree.directories:
                yield hop


def _together(hops: Iterable[Hop]) -> list[Hop]:
    """Searches of one place become one, where a regex can hold them."""
    joined: list[Hop] = []
    for hop in hops:
        last, pattern = joined[-1] if joined else None, hop.action.get("pattern")
        if last and pattern and last.action | {"pattern": pattern} == hop.action:
            both = f"{last.action['pattern']}|{pattern}"
            if len(both) <= _LONGEST_REGEX:
                why = last.why if hop.why in last.why else f"{last.why} {hop.why}"
                joined[-1] = Hop(hop.action | {"pattern": both}, why, last.clues + hop.clues)
                continue
        joined.append(hop)
    return joined


def _marks(host: "EnterpriseScenario") -> Iterator[Hop]:
    since = host.clock.show(host.case.logs_from.timestamp())
    yield _hop("read_file", "The policy says what is allowed.", path="/case/policy.txt")
    why = "Which files were changed by hand, packaged ones included?"
    filters = {"pattern": r"^\S+ .c", "exclude": _ROUTINE, "skip_packaged": True}
    yield _hop("timeline", why, [since, "/releases", "/invoices"], start=since, **filters)
    why = "Who became root when, and who dumped the database by day or listed its tables?"
    yield _hop("grep", why, pattern=rf"root\(uid=0\) by [^(]|{_PRYING}", path="/var/log")
    why = "A changed file's new key is its last. Which line is that?"
    yield _hop("grep", why, pattern="^ssh-", path="/home", count=True)


def _doors(host: "EnterpriseScenario") -> Iterator[Hop]:
    clock, files, since = host.clock, host.tree.files, host.case.logs_from.timestamp()
    keys = [p for p in host.tree.under("/home") if "/.ssh/" in p and files[p].ctime > since]
    for paths, choice in _choices(keys, lambda some: _last_lines(host.tree, some)):
        why = "Which logons used a new key, and so go back to whoever added it?"
        pattern = f"found at (/root/|/home/({choice}))"
        yield _hop("grep", why, paths, pattern=pattern, path="/var/log")
    sittings = [each for chain in host.key.chains for each in chain.sittings]
    by_page = [each.trace for each in sittings if each.trace and each.account == "www-data"]
    for times, choice in _choices(by_page, lambda at: _during(clock, at, -40, 0, step=60)):
        why = "Through which page, and from where, did the site's own account act?"
        pattern = f"{choice}.*{_PAGES}"
        yield _hop("grep", why, map(clock.show, times), pattern=pattern, path="/var/log")


def _addresses(host: "EnterpriseScenario") -> Iterator[Hop]:
    clock, firsts = host.clock, [each.sittings[0] for each in host.key.chains]
    fresh = [each.trace for each in firsts if each.trace and each.account != "www-data"]
    for times, choice in _choices(fresh, lambda at: _during(clock, at, -_FIRST_MOVE, 0)):
        why = "The rest of the work began afresh. From which addresses?"
        pattern = rf"\d \d+-{choice}"
        yield _hop("grep", why, map(clock.show, times), pattern=pattern, path="/var/log/wtmp")


def _owners(host: "EnterpriseScenario") -> Iterator[Hop]:
    clock, teams = host.clock, ["Platform", "Engineering"]
    why = "Which machines are the engineers' own, and which address is a bastion's?"
    yield _hop("grep", why, teams, pattern=f",({'|'.join(teams)}),|SSH", path="/case")
    chains = [each for each in host.key.chains if each.source != each.sittings[0].address]
    hopped = [each.sittings[0].start for each in chains]
    for times, choice in _choices(hopped, lambda at: _during(clock, at, -60, 0)):
        why = "Many came from one server's address. From where did they reach that?"
        pattern = rf"^\d+-{choice}[0-9:]+,[a-z]"
        yield _hop("grep", why, map(clock.show, times), pattern=pattern, path="/case")


def _machines(host: "EnterpriseScenario") -> Iterator[Hop]:
    inside = [(_day(host, e), e.source) for e in host.key.chains if _is_private(e.source)]
    for leases, choice in _choices(inside, _leases):
        why = "Which machine held each of those addresses on that day?"
        yield _hop("grep", why, (ip for _, ip in leases), pattern=choice, path="/case")


def _allowances(host: "EnterpriseScenario") -> Iterator[Hop]:
    holders = [(_day(host, each), each.holder) for each in host.key.chains if each.holder]
    for some, choice in _choices(holders, lambda some: _by_day(some, "T[,-:T]+", r"\b")):
        why = "Were the holders of those workstations in the building, or on the VPN?"
        yield _hop("grep", why, (name for _, name in some), pattern=choice, path="/case")
    marks = [mark for each in host.key.chains for mark in each.marks]
    for names, choice in _choices(marks, _endings):
        why = "Which of the strange machines had a ticket, for that engineer and at that time?"
        yield _hop("grep", why, names, pattern=choice, path="/case/tickets.csv")


def _last_looks(host: "EnterpriseScenario") -> Iterator[Hop]:
    clock, chains = host.clock, host.key.intrusion
    times = [
        each.trace or each.start if each.account == "www-data" else each.start
        for chain in chains
        for each in chain.sittings
    ]
    for some, choice in _choices(times, lambda at: _during(clock, at, -_FIRST_MOVE, _SITTING)):
        why = "Nothing allows some sittings. When did each of them begin and end?"
        clues = (clock.show(at)[:16] for at in some)
        yield _hop("grep", why, clues, pattern=f"{choice}.*({_DOINGS})", path="/var/log")
    for program in filter(None, (each.program for each in chains)):
        yield _hop("stat", "Hash the program that one of them left.", [program], path=program)


def _hop(verb: str, why: str, clues: Iterable[str] = (), /, **arguments: Any) -> Hop:
    return Hop({"action_type": verb, **arguments}, why, tuple(clues))


def _during(clock: Clock, times: Iterable[int], first: int, last: int, step: int = 600) -> str:
    """A regex for the minutes, or the tens of them, that cover so many seconds around each time."""
    width = 15 if step == 600 else 16
    stamps = {
        clock.show(at)[:width]
        for time in times
        for at in (*range(time + first, time + last, step), time + last)
    }
    stems = _grouped((each[:-1], each[-1]) for each in stamps)
    return _by_day(
        ((k[5:10], k[11:] + (f"[{''.join(v)}]" if v[1:] else v[0])) for k, v in stems.items()), "T"
    )


def _day(host: "EnterpriseScenario", chain: Chain) -> str:
    return host.clock.show(chain.sittings[0].start)[5:10]


def _endings(names: Iterable[str]) -> str:
    return "|".join(_plain(each[-_NAMES_END:]) for each in names)


def _leases(pairs: Iterable[tuple[str, str]]) -> str:
    """A network's addresses differ only in their last two parts."""
    ends = ((day, _plain(address.split(".", 2)[-1])) for day, address in pairs)
    return _by_day(ends, "T[,-:]+", ",")


def _last_lines(tree: Tree, paths: Iterable[str]) -> str:
    ends = _grouped(
        (f"{path.rpartition('/')[2]}:{len(tree.files[path].text.splitlines())}", path.split("/")[2])
        for path in paths
    )
    return "|".join(f"({_plain('|'.join(names))})/.ssh/{end}" for end, names in ends.items())


def _by_day(pairs: Iterable[tuple[str, str]], between: str, after: str = "") -> str:
    days = _grouped(pairs).items()
    choices = "|".join(f"{day}{between}{_any_of(each)}" for day, each in days)
    return f"({choices}){after}"


def _any_of(choices: list[str]) -> str:
    return f"({'|'.join(choices)})" if choices[1:] else choices[0]


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, value in sorted(set(pairs)):
        groups[name].append(value)
    return groups


def _choices(
    clues: Sequence[Any], regex: Callable[[Sequence[Any]], str]
) -> Iterator[tuple[Sequence[Any], str]]:
    """The clues in as few parts as regexes can hold, each with its regex."""
    rest = sorted(set(clues))
    while rest:
        size = next(
            n for n in count(1) if n == len(rest) or len(regex(rest[: n + 1])) > _LONGEST_CHOICE
        )
        yield rest[:size], regex(rest[:size])
        rest = rest[size:]


def _plain(text: str) -> str:
    return text.replace(".", r"\.")


def _is_private(address: str) -> bool:
    try:
        return ip_address(address).is_private
    except ValueError:
        return False
