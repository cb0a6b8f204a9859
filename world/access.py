"""What an account can do where. Intruders plan by it, and honest work keeps to it."""

from collections.abc import Callable

from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.session import Session
from blueteam_env.world.state import World
from blueteam_env.world.techniques import Technique

RIGHTS = frozenset(
    {"admin", "domain_user", "domain_admin", "replicator", "it_staff", "cloud_admin"}
)

# What a move may need: rights on its target, and a session that can show a remote desktop.
MOVE_NEEDS = frozenset({"admin_there", "screen"})


def rights(account: Account, machine: Machine | None) -> set[str]:
    """Those of `RIGHTS` that the account has, on that machine if any."""
    is_service = account.kind == "service"
    is_devops = account.owner is not None and account.owner.team == "devops"
    held = {
        "admin": machine is not None and account.is_admin_of(machine),
        "domain_user": account.kind != "builtin",
        "domain_admin": "dc" in account.administers,
        "replicator": "dc" in account.administers
        or (is_service and account.administers == {"sync"}),
        "it_staff": account.kind == "admin",
        "cloud_admin": account.cloud_key is not None and (is_devops or is_service),
    }
    return {name for name, is_held in held.items() if is_held}


def fits(technique: Technique, account: Account, machine: Machine | None) -> bool:
    """Whether a technique that leads nowhere else suits this account and machine."""
    if technique.on and (machine is None or machine.role not in technique.on):
        return False
    return RIGHTS.intersection(technique.needs) <= rights(account, machine)


def starts_from(move: Technique, session: Session) -> bool:
    has_screen = session.logon is None or session.logon.kind != "network"
    return session.place in move.where and (has_screen or "screen" not in move.needs)


def leads_to(move: Technique, account: Account, target: Machine) -> bool:
    """Whether this move gets the account onto that machine."""
    if target.os != move.reaches or (move.on and target.role not in move.on):
        return False
    return account.is_admin_of(target) if "admin_there" in move.needs else account.may_use(target)


def in_memory(world: World, machine: Machine, at: float) -> list[Account]:
    """Whose credentials a machine holds at that time."""
    earlier = (each.account for each in world.exposed[machine] if each.at < at)
    return [each for each in dict.fromkeys(earlier) if each.kind != "builtin"]


def _logged_on(s: Session) -> list[Account]:
    return in_memory(s.world, s.machine, s.at)


def _engineers(s: Session) -> list[Account]:
    """Whose keys lie on a machine: its owner's or, on a server, those of the deploying service."""
    if s.machine.owner is None:
        return [s.world.org.services["ci"]] if s.machine.os == "linux" else []
    return [s.account] if s.account is s.machine.owner.account else []


# Whose credentials a technique can yield, in a session.
POOLS: dict[str, Callable[[Session], list[Account]]] = {
    "logged_on": _logged_on,
    "owner": lambda s: [s.machine.owner.account] if s.machine.owner else [],
    "ssh_keys": lambda s: [a for a in _engineers(s) if "web" in a.uses | a.administers],
    "cloud_keys": lambda s: [a for a in _engineers(s) if a.cloud_key],
    "local_services": lambda s: [a for a in _logged_on(s) if a.kind == "service"],
    "services": lambda s: [a for a in s.world.org.services.values() if not a.cloud_key],
    "with_spn": lambda s: [a for a in s.world.org.services.values() if a.has_spn],
    "staff": lambda s: [person.account for person in s.world.org.people],
    "admins": lambda s: [person.admin for person in s.world.org.people if person.admin],
}
