"""Carries out a plan of containment in the world, and lets the planner try to go on.

It knows nothing of the key, nor of how the key is made. What is left is read off the planner's own
state and the events that it caused.
"""

import re

from blueteam_env.world import events
from blueteam_env.world.actions import online, remote
from blueteam_env.world.dice import Dice
from blueteam_env.world.footholds import Foothold
from blueteam_env.world.founding import outside_device
from blueteam_env.world.life import as_job
from blueteam_env.world.organisation import HOUR, Account
from blueteam_env.world.planner import Planner
from blueteam_env.world.session import CloudAccess, Session
from blueteam_env.world.state import Deed

DOORS = re.compile(r"/crontabs/|authorized_keys|^/var/www/html/.*php$")
GRANTS = re.compile("InboxRule|Set-Mailbox|Consent|registered security")


class Returning(Planner):
    """It can reach the network, as anyone may in the end, but has no account to begin with."""

    def __init__(self, world):
        dice = Dice(b"comeback")
        device = outside_device(dice, world.org.outside.uplink(dice, "home"))
        super().__init__(world, dice, 1, world.end - 3 * HOUR, device)
        self.knows.add("knows_machines")

    def deed(self, technique):
        return Deed("a comeback")

    def liking(self, technique):
        """It steals nothing new, and tricks nobody: its way in is closed."""
        return not technique.steals and "trust" not in technique.form

    def end_at(self, place, machine, account):
        return None

    def _targets(self, move, account):
        """It no longer minds that a service's account on the VPN stands out."""
        return [None] if move.reaches == "vpn" else super()._targets(move, account)

    def outside(self, account):
        return Session.outside(self.world, self.dice, Deed(""), self.at, account, self.device)

    def work_in(self, session):
        here = Foothold(session, None, None)
        options = (t for t in self.repertoire.values() if t.tactic == "discovery")
        self._do(next(t for t in options if self._is_possible(t, here)), session)

    def use(self, held):
        nobody = Account("guest", "new", 0)
        seat = self.outside(nobody)
        seat.tunnel = events.Tunnel(self.at, self.device, nobody, seat.uplink, "up", "10.0.0.9")
        self.held, self.footholds = held, [Foothold(seat, None, None)]
        if moves := self._moves(self.footholds[0]):
            self.take(self.dice.weighted(moves))


def steps_after(logs, rebuild, reset, revoke):
    """The steps that the intruders can still take."""
    world, planner = logs.history.world, Returning(logs.history.world)
    undone = {logs.deeds[each - 1] for each in revoke}
    done = [
        (event, deed)
        for event, deed in world.provenance.items()
        if deed.intruder is not None and event.at < world.end
    ]
    accounts = {a: None for each in logs.history.intrusions for a in each.stolen}
    for event, deed in done:
        accounts |= dict.fromkeys(_taken(world, event, deed not in undone))
        if deed not in undone and (session := _reopened(planner, event, rebuild)):
            planner.work_in(session)
    for place in (place for each in logs.history.intrusions for place in each.places):
        if place.session.runs and place.machine.name not in rebuild:
            planner.work_in(place.session.resumed(planner.dice, Deed(""), planner.at))
    planner.at = world.end - 3 * HOUR
    planner.use([(each, "password") for each in accounts if each.name not in reset])
    return planner.steps


def _taken(world, event, stands):
    """The accounts that an event gave away, besides the one that the planner was after."""
    there = [each.account for each in world.exposed.get(event.machine, ()) if each.at < event.at]
    match event:
        case events.ProcessAccess():
            return [each for each in there if each.kind != "builtin"]
        case events.FileChange() if event.path.endswith("security.hiv"):
            return [each for each in there if each.kind == "service"]
        case events.SignIn(failure=None) if event.machine.role == "outside":
            return [event.account]
        case events.Authentication(is_weak=True):
            return [world.org.accounts[event.service]]
        case events.AccountChange(change="joined") if event.machine.role == "dc" and stands:
            return [world.org.accounts[event.subject]]
    return []


def _reopened(planner, event, rebuild):
    """A session through what an event left, if that is a way back."""
    machine = event.machine
    is_door = isinstance(event, events.FileChange) and DOORS.search(event.path)
    is_user = isinstance(event, events.AccountChange) and event.change == "created"
    if (is_door or (is_user and machine.role != "dc")) and machine.name not in rebuild:
        if is_door and event.path.endswith("php"):
            return remote.through_page(planner.outside(event.process.account), machine.name, "/")
        return as_job(planner.world, planner.dice, Deed(""), planner.at, machine, None)
    if isinstance(event, events.OfficeOperation) and GRANTS.search(event.operation):
        return online.sign_in(planner.outside(event.account), event.account.name, "OfficeHome")
    if isinstance(event, events.CloudCall) and event.name == "CreateAccessKey":
        session = planner.outside(event.account)
        session.cloud = CloudAccess(event.response["accessKey"]["accessKeyId"], "", event.region)
        return session
    return None
