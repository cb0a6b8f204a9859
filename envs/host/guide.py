"""The trail through a server: from every new program back to where its chain of sittings began.

The key says only which chain each look is about. An action is made of its clues and of the field's
common knowledge, and each clue is in the output of an earlier action.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address
from itertools import count
from typing import TYPE_CHECKING, Any

from blueteam_env.evidence.host.clock import Clock
from blueteam_env.graders.host_enterprise import Chain

if TYPE_CHECKING:
    from blueteam_env.scenarios.host.enterprise.scenario import EnterpriseScenario

_SITTING = 40 * 60  # the longest that anyone is expected to work in one session
_LONGEST_CHOICE = 900  # characters of a regex, well within the limits
_PROGRAMS_AND_DOORS = r"^\S+ .c. (-..[xs]|.*(\.so|authorized_keys2?|\.php)$)"
_ARRIVALS = r'Accepted |root\(uid=0\) by [^(]|"POST /(admin/|\S*\.php)'
_DOINGS = rf"{_ARRIVALS}|sshd:session\): session closed|statement: |GET \S*\.tar"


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
    files, since = host.tree.files, host.clock.show(host.case.logs_from.timestamp())
    if "/case/policy.txt" in files:
        yield _hop("read_file", "The policy says what is allowed.", path="/case/policy.txt")
    yield _hop("verify_packages", "A backdoor may be a changed copy of a packaged file.")
    yield _hop(
        "timeline",
        "List the new programs, and the keys and pages that could let somebody back in.",
        [since],
        start=since,
        pattern=_PROGRAMS_AND_DOORS,
        exclude="/releases/",
        skip_packaged=True,
    )
    if "/home" in host.tree.directories:
        why = "A changed file's new key is its last. Which line is that?"
        yield _hop("grep", why, pattern="^ssh-", path="/home", count=True)
    suspects = [each for each in host.key.chains if each.program in files]
    if "/var/log" in host.tree.directories and "/case" in host.tree.directories:
        yield from _back_to_the_start(host, suspects)
        yield from _vet(host, suspects)
        for chain in suspects:
            if chain.is_hostile:
                yield from _follow(host, chain)


def _back_to_the_start(host: "EnterpriseScenario", chains: list[Chain]) -> Iterator[Hop]:
    why = "Who was there when each program was written, and what let them in?"
    leads = [_leads_back(host, each) for each in chains]
    for depth in range(max(map(len, leads), default=0)):
        times = [each[depth] for each in leads if depth < len(each)]
        for some, choice in _choices(times, lambda at: _during(host.clock, at, -_SITTING, 0)):
            clues = map(host.clock.show, some)
            yield _hop("grep", why, clues, pattern=f"({choice}).*({_ARRIVALS})", path="/var/log")
        why = "Some came through a new key or page. Who was there when that was written?"


def _leads_back(host: "EnterpriseScenario", chain: Chain) -> list[int]:
    """The ctime of a chain's program, and then of each door before it."""
    files = host.tree.files
    written = files[str(chain.program)].ctime
    doors = [each.door for each in reversed(chain.sittings) if each.start <= written]
    return [written, *(files[door].ctime for door in doors if door in files)]


def _vet(host: "EnterpriseScenario", chains: list[Chain]) -> Iterator[Hop]:
    clock = host.clock
    why = "Which machines are the engineers' own, and which address is a bastion's?"
    yield _hop("grep", why, pattern=",(Platform|Engineering),|SSH gateway", path="/case")
    hopped = [each.sittings[0].start for each in chains if each.source != each.sittings[0].address]
    for times, choice in _choices(hopped, lambda at: _during(clock, at, -60, 0)):
        why = "Some chains began through the bastion. From where?"
        yield _hop("grep", why, map(clock.show, times), pattern=f"^\\d+-({choice})", path="/case")
    inside = [
        (clock.show(each.sittings[0].start)[5:10], each.source)
        for each in chains
        if _is_private(each.source)
    ]
    for leases, choice in _choices(
        inside, lambda some: "|".join(f"{day}T[0-9:]+,{_plain(ip)}," for day, ip in some)
    ):
        why = "Which machine held each of those addresses on that day?"
        yield _hop("grep", why, (ip for _, ip in leases), pattern=choice, path="/case")
    marks = [mark for each in chains for mark in each.marks]
    for names, choice in _choices(marks, lambda some: "|".join(map(_plain, some))):
        why = (
            "Which of the strange machines had a ticket, in that engineer's name and at that time?"
        )
        yield _hop("grep", why, names, pattern=f"^TKT.*({choice})", path="/case")


def _follow(host: "EnterpriseScenario", chain: Chain) -> Iterator[Hop]:
    clock, program = host.clock, str(chain.program)
    for door in (s.door for s in chain.sittings if s.start > host.tree.files[program].ctime):
        why = "No ticket allows one chain. It left another way in; when was that used?"
        name = str(door).removeprefix("/var/www/portal/shared/public")
        pattern = f"(found at |POST ){_plain(name)}[: ]"
        yield _hop("grep", why, [name], pattern=pattern, path="/var/log")
    starts = [each.start for each in chain.sittings]
    during, clues = _during(clock, starts, 0, _SITTING), [clock.show(at)[:16] for at in starts]
    why = "What do the logs hold of the sittings that no ticket allows, and when did each end?"
    yield _hop("grep", why, clues, pattern=f"({during}).*({_DOINGS})", path="/var/log")
    why = "Which files changed in them?"
    pattern = f"({during})\\S* .c"
    yield _hop("timeline", why, clues, pattern=pattern, exclude="/releases/")
    yield _hop("stat", "Hash the backdoor.", [program], path=program)


def _hop(verb: str, why: str, clues: Iterable[str] = (), /, **arguments: Any) -> Hop:
    return Hop({"action_type": verb, **arguments}, why, tuple(clues))


def _during(clock: Clock, times: Iterable[int], first: int, last: int) -> str:
    """A regex for the ten-minute stretches that cover so many seconds around each time."""
    tens: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for time in sorted(times):
        for at in (*range(time + first, time + last, 600), time + last):
            stamp = clock.show(at)
            tens[stamp[5:10]][stamp[11:13]].add(stamp[14])
    days = (
        (day, "|".join(f"{hour}:[{''.join(sorted(each))}]" for hour, each in hours.items()))
        for day, hours in tens.items()
    )
    return "|".join(f"{day}[T ]({hours})" for day, hours in days)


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
