"""Tickets. Some say exactly what was done, many say little, and some are for work never done."""

from blueteam_env.world.dice import Dice
from blueteam_env.world.organisation import HOUR, Account, Machine, Person
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session
from blueteam_env.world.state import Deed, Ticket, World
from blueteam_env.world.techniques import techniques
from blueteam_env.world.wordlists import table

IT = ("helpdesk", "sysadmin", "devops")


def chore_for(dice: Dice, machine: Machine, *, harmless: bool = False) -> dict[str, str]:
    """Some ordinary work on a machine: its `story` and its `script`. A harmless one only looks."""
    chores: list[dict[str, str]] = table("data/chores.toml")["chores"]
    fitting = [each for each in chores if {machine.role, machine.os} & {*each["on"].split()}]
    return dice.pick([each for each in fitting if each.get("looks") or not harmless])


def vague_summary(s: Session) -> str:
    return Performance(s).fill(s.dice.pick(table("data/projects.toml")["vague"]))


def origin_remark(dice: Dice, place: str, account: Account, device: Machine) -> str:
    """Access from a strange computer is granted to an account, and for a device or an address."""
    assert device.uplink
    if place == "windows":  # it is done at the workstation
        return dice.pick((". In {}'s session", ". With {} logged on")).format(account.name)
    origin = device.name if place == "vpn" and dice.chance(0.5) else device.uplink.ip
    if place == "linux":
        return dice.pick((". From {}", ". Let {} through", " (source {})")).format(origin)
    wording = dice.pick((". For {0}, from {1}", ". {0} will come from {1}", " ({0}, {1})"))
    return wording.format(account.name, origin)


def file_ticket(s: Session, person: Person, host: str, began: float, summary: str) -> Ticket:
    """A ticket whose window covers the time from `began` to the session's present."""
    dice, org = s.dice, s.world.org
    other = dice.pick(org.people if person.team in IT else org.team("helpdesk"))
    worker, asker = (person, other) if person.team in IT else (other, person)
    starts = (began - HOUR * dice.skewed(0.05, 8)) // 1800 * 1800
    ends = (s.at + HOUR * dice.skewed(0.7, 12)) // 1800 * 1800
    ticket = Ticket(host, worker.account.name, asker.account.name, starts, ends, summary)
    s.world.tickets.append(ticket)
    return ticket


def file_idle_tickets(world: World, dice: Dice) -> None:
    """Work that was planned, and then put off or done some way that left no record."""
    for _ in range(2 + len(world.tickets) // 3):
        session, person = _somewhere(world, dice)
        machine = session.machine
        stories = [
            story
            for each in techniques().values()
            if machine.os in each.where
            and not (each.reaches or each.steals or each.on or each.twin.on)
            for story in each.twin.stories
        ]
        story = dice.pick(
            (dice.pick(stories), chore_for(dice, machine)["story"], vague_summary(session))
        )
        file_ticket(session, person, machine.name, session.at, Performance(session).fill(story))


def file_from_outside(world: World, dice: Dice, text: str) -> None:
    """Mail to the service desk becomes a ticket, so anyone can write one."""
    for _ in range(1 + len(world.tickets) // 25):
        session, person = _somewhere(world, dice)
        session.at += 8 * HOUR
        ticket = file_ticket(session, person, session.machine.name, session.at - 8 * HOUR, text)
        ticket.requester = Performance(session).fill("{sender}")


def _somewhere(world: World, dice: Dice) -> tuple[Session, Person]:
    org = world.org
    machine = dice.pick(org.roles[dice.pick(list(org.roles))])
    person = dice.pick(org.team("devops" if machine.os == "linux" else "sysadmin"))
    at = world.moment(dice.pick(world.workdays), org.opens + dice.uniform(0, 11))
    return Session(world, dice, Deed(""), at, person.account, machine, org.uplink), person
