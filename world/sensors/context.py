"""What an organisation keeps on file: its assets, staff, tickets and approved software."""

from collections.abc import Iterator
from typing import Any

from blueteam_env.world.organisation import Machine, Organisation
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.state import World

Row = tuple[Any, ...]


def context_tables(world: World) -> dict[str, list[Row]]:
    tickets = [
        (
            t.number,
            t.host,
            t.assignee,
            t.requester,
            timestamp(t.starts)[:19],
            timestamp(t.ends)[:19],
            t.summary,
        )
        for t in world.tickets
    ]
    software = [
        (s.name, s.path, s.domain, ", ".join(s.hosts), s.purpose) for s in world.software.values()
    ]
    return {
        "assets": sorted(map(_asset, world.org.machines.values())),
        "staff": sorted(_staff(world.org)),
        "tickets": tickets,
        "software": sorted(software, key=str),
    }


def _asset(machine: Machine) -> Row:
    sensors = (
        "auth, auditd" if machine.os == "linux" else "event logs" + ", sysmon" * machine.has_sysmon
    )
    if machine.owner:
        purpose = f"{'laptop' if machine.is_laptop else 'desktop'}, {machine.owner.department}"
        return (
            machine.name,
            machine.role,
            "Windows 11",
            None,
            machine.owner.account.name,
            sensors,
            purpose,
        )
    system, team = (
        ("Ubuntu 24.04", "Platform")
        if machine.os == "linux"
        else ("Windows Server 2022", "IT infrastructure")
    )
    return machine.name, machine.role, system, machine.address(0), team, sensors, machine.purpose


def _staff(org: Organisation) -> Iterator[Row]:
    for person in org.people:
        admin, note = person.admin.name if person.admin else None, "; ".join(person.notes) or None
        yield (
            person.account.name,
            person.name,
            person.department,
            person.account.title,
            admin,
            person.workstation.name,
            note,
        )
    for account in org.accounts.values():
        if account.kind in ("service", "supplier"):
            note = f"Runs on {account.home.name}" if account.home else None
            yield account.name, None, account.kind.title(), account.title, None, None, note
