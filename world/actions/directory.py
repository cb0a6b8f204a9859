"""What can be asked of the domain, and changed in it."""

from blueteam_env.world.actions.network import reach
from blueteam_env.world.actions.remote import check, log_on
from blueteam_env.world.events import AccountChange, Replication
from blueteam_env.world.organisation import Account
from blueteam_env.world.session import Session, action
from blueteam_env.world.wordlists import table


@action
def ldap(s: Session, received: str = "4000-60000") -> None:
    controller = s.dice.pick(s.world.org.roles["dc"])
    if controller is not s.machine:
        reach(s, controller, 389, "900-9000", received)


@action
def ticket(s: Session, service: str, cipher: str = "aes") -> None:
    """Ask for a Kerberos ticket to a service account."""
    check(s, s.account, "service", service=service, is_weak=cipher == "rc4")


@action
def ticket_without_password(s: Session, login: str) -> None:
    check(s, s.world.org.accounts[login], "tgt", is_weak=True)


@action
def try_password(s: Session, login: str, outcome: str) -> None:
    s.tick(5)
    check(s, s.world.org.accounts[login], "tgt", has_failed=outcome != "right")


@action
def replicate(s: Session) -> None:
    there = _at_controller(s)
    for _ in range(3):
        s.record(Replication(there.tick(0.05), there.machine, s.account, there.logon))


@action
def add_user(s: Session, name: str, scope: str = "local") -> None:
    if scope == "domain":
        s.world.org.accounts.setdefault(name, Account(name, "new", s.dice.integer(3000, 3999)))
    _change(s, scope, "created", name)


@action
def add_member(s: Session, name: str, group: str, scope: str = "local") -> None:
    account = s.world.org.accounts.get(name)
    if account and account.kind == "new" and scope == "domain":
        facts = table("data/organisation.toml")["rights"]
        rights = facts["domain" if group == "Domain Admins" else "sysadmin"]
        account.administers = frozenset(rights["administers"].split())
    _change(s, scope, "joined", name, group)


@action
def reset_password(s: Session, name: str) -> None:
    _change(s, "domain", "reset", name)


@action
def disable_user(s: Session, name: str) -> None:
    _change(s, "domain", "disabled", name)


def _change(s: Session, scope: str, change: str, name: str, group: str | None = None) -> None:
    there = _at_controller(s) if scope == "domain" else s
    s.record(
        AccountChange(there.tick(), there.machine, s.account, there.logon, change, name, group)
    )
    s.at = there.at


def _at_controller(s: Session) -> Session:
    if s.machine.role == "dc":
        return s
    return log_on(s, s.world.org.roles["dc"][0], s.account, "network", 445)
