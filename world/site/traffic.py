"""Some hours of the site's traffic, and what follows them."""

import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from blueteam_env.world.dice import Dice
from blueteam_env.world.founding import found
from blueteam_env.world.internet import domain_name
from blueteam_env.world.organisation import DAY, HOUR
from blueteam_env.world.setting import Setting
from blueteam_env.world.site.clients import Never, by_chance, combine, traits
from blueteam_env.world.site.kits import Workshop
from blueteam_env.world.site.programs import CLIENT_ID, Operator, Program, waves
from blueteam_env.world.site.setting import SiteSetting
from blueteam_env.world.site.shop import Errand, Shop, Visit, errands
from blueteam_env.world.state import World

Replies = dict[tuple[str, ...], list[Visit]]  # by form
LOG_HOURS = 2
_NEXT = 0.25  # how long the traffic goes on after the log, as a share of its length
_FEWEST_NEXT = 1500  # requests
_REPLY_TRIES = 60
_STAFF, _UNLUCKY = 0.02, 0.07  # of the shoppers
_PLACES = ("hosting", "tethered", "abroad")
_ORGANISATION = dict.fromkeys(Setting.model_fields, 0) | {
    "machines": 40,
    "days": 1,
    "events": 2000,
    "steps": 3,
}


@dataclass(frozen=True)
class Approval:
    """What the organisation has on file about a partner."""

    name: str
    purpose: str
    endpoint: str
    client_id: str | None
    addresses: str | None
    starts: float
    ends: float
    sponsor: str


@dataclass
class Traffic:
    """Visits, each with the program that made it if one did.

    Attributes:
        kits: The attackers' programs.
        log: All that happened during the log.
        next: The honest visits that follow.
        replies: For each kit and each of its forms, the visits that it would make next.
    """

    shop: Shop
    start: float
    kits: list[Program] = field(default_factory=list)
    partners: list[tuple[Program, Approval]] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    log: list[tuple[Visit, Program | None]] = field(default_factory=list)
    next: list[tuple[Visit, Program | None]] = field(default_factory=list)
    replies: list[Replies] = field(default_factory=list)

    @property
    def end(self) -> float:
        return self.start + LOG_HOURS * HOUR


def live_site(
    dice: Dice, setting: SiteSetting, probe: Callable[[Dice], str], *, is_attacked: bool
) -> Traffic:
    """A site that is not attacked has the same look-alikes, or its calm would give it away."""
    size = Setting.model_validate(_ORGANISATION)
    world = World(dice.fork("dates"), size, found(dice.fork("organisation"), size))
    shop = Shop(dice.fork("shop"), world.org, probe)
    traffic = Traffic(shop, world.moment(0, dice.fork("hour").integer(9, 19)))
    _Day(dice, setting, traffic).live(is_attacked=is_attacked)
    return traffic


class _Day:
    def __init__(self, dice: Dice, setting: SiteSetting, traffic: Traffic) -> None:
        self._dice, self._setting, self._traffic, self._shop = dice, setting, traffic, traffic.shop
        self._operator = Operator(traffic.shop, setting.stealth, 0.4 + 0.6 * setting.stealth)
        self._workshop = Workshop(setting)
        self._threats = self._workshop.kits(dice.fork("attackers"))
        self._never = [frozenset(each.fixed) for each in self._threats]

    def live(self, *, is_attacked: bool) -> None:
        dice, setting, traffic = self._dice, self._setting, self._traffic
        traffic.partners = [
            self._partner(dice.fork(f"partner {n}")) for n in range(setting.partners)
        ]
        traffic.approvals = [approval for _, approval in traffic.partners]
        threats = self._file_others(dice.fork("approvals"))
        traffic.kits = threats if is_attacked else []
        share = max(_NEXT, _FEWEST_NEXT / setting.requests)
        after = (traffic.end, traffic.end + share * LOG_HOURS * HOUR)
        for number, (partner, _) in enumerate(traffic.partners):
            own = dice.fork(f"partner {number} at work")
            traffic.log += self._work(own, partner, (traffic.start, traffic.end), 1)
            traffic.next += self._work(own, partner, after, share)
        for number, kit in enumerate(traffic.kits):
            own = dice.fork(f"kit {number} at work")
            traffic.log += self._work(own, kit, (traffic.start, traffic.end), 1)
            traffic.replies.append(self._replies(own, kit))
        made = sum(len(visit.requests) for visit, _ in traffic.log)
        left = max(setting.requests - made, setting.requests // 2)
        traffic.log += self._shoppers(dice.fork("shoppers"), left, (traffic.start, traffic.end))
        traffic.next += self._shoppers(dice.fork("later shoppers"), int(left * share), after)

    def _never_for(self, program: Program) -> Never:
        """Nobody else has all of a kit's fixed traits, not even another kit."""
        return [each for each in self._never if each != frozenset(program.fixed)]

    def _partner(self, dice: Dice) -> tuple[Program, Approval]:
        """Half of them work beside a kit, with all but one of its fixed traits."""
        like = dice.pick(self._threats)
        if dice.chance(0.5):
            errand, shared = like.errand, dice.sample(like.fixed, len(like.fixed) - 1)
        else:
            errand, shared = dice.pick(list(errands().values())), []
        fixed = self._workshop.fixed(dice, self._never, shared)
        is_brief = dice.chance(self._setting.spares / 4)
        program = self._workshop.program(dice, errand, fixed, self._never, is_brief=is_brief)
        approval = self._approval(dice, program.errand)
        moves = {"tethered", "relayed"} & set(program.fixed) or {*_PLACES} & set(program.costs)
        if moves or dice.chance(0.4):
            return replace(program, client_id=approval.client_id), approval
        kind, near = self._shop.clients.place(dice, program.fixed, is_phone=False)
        block = f"{near.ip.rpartition('.')[0]}.0/24"
        return replace(program, block=(kind, near)), replace(
            approval, client_id=None, addresses=block
        )

    def _approval(self, dice: Dice, errand: Errand, *, has_lapsed: bool = False) -> Approval:
        today, org = self._traffic.start // DAY * DAY, self._shop.org
        ends = today + DAY * (-dice.integer(2, 90) if has_lapsed else dice.integer(3, 300))
        return Approval(
            name=domain_name(dice),
            purpose=dice.pick(errand.approved),
            endpoint=self._shop.endpoints[errand.name],
            client_id=f"pk_{dice.text(string.ascii_lowercase + string.digits, 8)}",
            addresses=None,
            starts=min(today, ends) - DAY * dice.integer(5, 400),
            ends=ends,
            sponsor=dice.pick(org.people).account.name,
        )

    def _file_others(self, dice: Dice) -> list[Program]:
        """File approvals that are idle or have lapsed. Returns the kits, some with their ids.

        An id that has leaked is past its date, or is for another endpoint.
        """
        kinds, threats = list(errands().values()), []
        for _ in range(self._setting.partners):
            idle = self._approval(dice, dice.pick(kinds), has_lapsed=dice.chance(0.4))
            self._traffic.approvals.append(idle)
        for each in self._threats:
            if self._setting.is_cunning and not each.price and dice.chance(0.35):
                errand = each.errand if dice.chance(0.6) else dice.pick(kinds)
                leaked = self._approval(dice, errand, has_lapsed=errand is each.errand)
                self._traffic.approvals.append(leaked)
                # It takes the place of a trait, so that the kit has no more forms than before.
                costs = dict(list(each.costs.items())[1:]) | {CLIENT_ID: 0.0}
                each = replace(each, client_id=leaked.client_id, costs=costs)
            threats.append(each)
        return threats

    def _work(
        self,
        dice: Dice,
        program: Program,
        span: tuple[float, float],
        scale: float,
    ) -> Iterator[tuple[Visit, Program]]:
        start, end = (span[0] + each * (span[1] - span[0]) for each in program.stint)
        never = self._never_for(program)
        for form, tries, first, last in list(waves(dice, program)):
            when = (start + first * (end - start), start + last * (end - start))
            for visit in self._operator.run(dice, program, form, round(tries * scale), when, never):
                yield visit, program

    def _replies(self, dice: Dice, kit: Program) -> Replies:
        """Each is a stretch of work at the pace that the log shows."""
        end, never = self._traffic.end, self._never_for(kit)
        hours = LOG_HOURS * (kit.stint[1] - kit.stint[0]) * _REPLY_TRIES / kit.tries
        span = (end, end + hours * HOUR)
        return {
            form: list(self._operator.run(dice, kit, form, _REPLY_TRIES, span, never))
            for form in kit.forms()
        }

    def _shoppers(
        self, dice: Dice, requests: int, span: tuple[float, float]
    ) -> Iterator[tuple[Visit, None]]:
        shop, setting = self._shop, self._setting
        while requests > 0:
            wanted = [name for name, each in errands().items() if dice.chance(each.share)]
            odd = by_chance(dice, self._operator.oddness)
            if dice.chance(setting.lookalikes):
                like = dice.pick(self._threats)
                loose = [each for each in like.costs if each in traits() and dice.chance(0.55)]
                odd = [*dice.sample(like.fixed, len(like.fixed) - 1), *loose, *odd]
                wanted.append(like.errand.name)
            client = shop.clients.make(dice, combine(odd, never=self._never))
            if dice.chance(_STAFF) and client.traits.isdisjoint(_PLACES):
                client = replace(client, uplink=shop.org.uplink, network_type="business")
            visit = Visit(shop, dice, client, dice.uniform(*span))
            if dice.chance(_UNLUCKY * setting.stealth):
                errand = errands()[dice.pick(wanted or ["product"])]
                visit.shop_for(wanted, until=errand.name)
                visit.struggle(errand)
            else:
                visit.shop_for(wanted or ["product"])
            requests -= len(visit.requests)
            yield visit, None
