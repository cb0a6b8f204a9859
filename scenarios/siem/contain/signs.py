"""The events that show each foothold for what it is, so that a trail must reach one of them."""

from collections import defaultdict

from blueteam_env.world import events
from blueteam_env.world.actor import Step
from blueteam_env.world.casting import Spot
from blueteam_env.world.entrenchment import FROM_MEMORY, Hold, holds
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.simulation import History
from blueteam_env.world.state import Deed
from blueteam_env.world.techniques import techniques

Signs = dict[Hold, dict[Step, list[Event]]]  # and by the step that gave the hold
_INSTALLATIONS = (events.TaskCreated, events.ServiceChange, events.AccountChange)


def signs_of(history: History) -> Signs:
    """For each of the intruders' holds, in the order in which the first intruder got them."""
    world = history.world
    happened: defaultdict[Deed, list[Event]] = defaultdict(list)
    for event, deed in world.provenance.items():
        if deed.intruder is not None:
            happened[deed].append(event)
    steps = [step for each in history.intrusions for step in each.steps]
    planned = {step.deed for step in steps}
    steps += [
        _signing_in(deed, event)
        for deed, done in happened.items()
        if deed not in planned
        for event in done
        if isinstance(event, events.SignIn)
    ]
    return {
        hold: {step: _signs(hold, step, happened[step.deed]) for step in causes}
        for hold, causes in holds(world, steps).items()
    }


def _signing_in(deed: Deed, event: events.SignIn) -> Step:
    """An intruder that asks for a ticket from someone's mailbox has their password."""
    spot = Spot("office", event.machine, event.account)
    return Step(deed, techniques()[str(deed.technique)], spot, event.at, login=event.account.name)


def reads_memory(step: Step) -> bool:
    """Its own events do not say whose credentials it got. The machine's logons do."""
    return step.technique.steals in FROM_MEMORY


def _signs(hold: Hold, step: Step, happened: list[Event]) -> list[Event]:
    if isinstance(hold, Step):
        return [each for each in happened if _grants(each)]
    if isinstance(hold, Machine):
        return _installing(step, happened)
    if not reads_memory(step) and (named := [each for each in happened if _names(each, hold)]):
        return named
    # The theft's last command is the one that reads the secret.
    return _commands(happened)[-1:] + [e for e in happened if isinstance(e, events.ScriptBlock)]


def _commands(happened: list[Event]) -> list[Event]:
    """The programs run, but for a terminal that was opened for them."""
    return [
        each
        for each in happened
        if isinstance(each, events.Process) and each.command != f'"{each.program.path}"'
    ]


def _grants(event: Event) -> bool:
    if isinstance(event, events.CloudCall):
        return event.name.startswith("Create")
    return isinstance(event, events.OfficeOperation | events.AccountChange)


def _installing(step: Step, happened: list[Event]) -> list[Event]:
    calls = [each for each in happened if isinstance(each, events.Connection)]
    if "resident" not in step.technique.gives:
        written = (events.ScriptBlock, events.RegistryChange, events.FileChange, *_INSTALLATIONS)
        return [*_commands(happened), *calls, *(e for e in happened if isinstance(e, written))]
    started = [each for each in happened if isinstance(each, events.Process)]
    return [each for each in started if each.program is started[-1].program]


def _names(event: Event, account: Account) -> bool:
    """Whether it shows that account's credential being used, tried with success, set or read."""
    match event:
        case events.Authentication(is_weak=True):
            return event.service == account.name
        case events.AccountChange():
            return event.subject == account.name
        case events.ShareAccess(path=str(path)) | events.OfficeOperation(target=path):
            return account.name in path
        case (
            events.Logon(failure=None)
            | events.SignIn(failure=None)
            | events.Tunnel(action="up")
            | events.Authentication(kind="tgt", has_failed=False)
            | events.CloudCall()
        ):
            return event.account is account
    return False
