"""What each action costs the business, by the asset and staff lists."""

from contextlib import closing
from pathlib import Path

from blueteam_env.graders.siem_contain import OTHER_COST

_WORKSTATION, _SERVER, _VITAL_SERVER = 2, 3, 5
_PERSON, _PRIVILEGED, _SERVICE = 1, 2, 4
_VITAL_ROLES = ("dc", "files", "sql", "db", "web")
_BY_ROLE = {"workstation": _WORKSTATION} | dict.fromkeys(_VITAL_ROLES, _VITAL_SERVER)
_BY_DEPARTMENT = {"Supplier": _PRIVILEGED, "Service": _SERVICE}

RULE = (
    f"Rebuilding costs {_WORKSTATION} for a workstation, {_VITAL_SERVER} where assets.role is "
    f"{', '.join(_VITAL_ROLES[:-1])} or {_VITAL_ROLES[-1]}, and {_SERVER} for another server. "
    f"Resetting costs {_SERVICE} where staff.department is Service, {_PRIVILEGED} for a Supplier "
    f"or an admin_account, and {_PERSON} for a person's everyday account. Each revocation, and "
    f"any name that is on neither list, costs {OTHER_COST}."
)


def costs_in(database: Path) -> dict[str, dict[str, int]]:
    """By verb, and then by name. Which resets are free is for the key to know."""
    from blueteam_env.evidence.siem.query import open_database

    with closing(open_database(database)) as connection:
        assets = connection.execute("SELECT host, role FROM assets").fetchall()
        staff = connection.execute(
            "SELECT account, department, admin_account FROM staff"
        ).fetchall()
    everyday = {str(name): _BY_DEPARTMENT.get(str(team), _PERSON) for name, team, _ in staff}
    return {
        "rebuild": {str(name): _BY_ROLE.get(str(role), _SERVER) for name, role in assets},
        "reset": everyday | {str(admin): _PRIVILEGED for *_, admin in staff if admin},
    }
