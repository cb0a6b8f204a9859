"""Detection rules. They know nothing of intent, so most of their alerts are false."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from blueteam_env.world import events
from blueteam_env.world.outside import Uplink
from blueteam_env.world.sensors.log import Record, Sensor
from blueteam_env.world.wordlists import table

_RULES = "data/alerts.toml"
_QUIET_SECONDS = 6 * 3600  # after an alert, for which its rule does not fire there again
Facts = tuple[str, str, str, str]


def facts(e: events.Event) -> Facts | None:
    """An event as rules see it: its kind, its host, its account and a line of text."""
    return _online(e) if isinstance(e, events.Remote) else _on_a_machine(e)


def _on_a_machine(e: events.Event) -> Facts | None:
    here, is_watched = e.machine.name, e.machine.has_sysmon or e.machine.os == "linux"
    match e:
        case events.Process() if is_watched and e.parent:
            return "process", here, e.account.name, f"{e.parent.program.name} > {e.command}"
        case events.ScriptBlock() if e.machine.role != "outside":
            return "process", here, e.process.account.name, f"script block > {e.text}"
        case events.Connection(process=events.Process() as process) if is_watched and e.server_name:
            amount = "over 50 MB" if e.sent > 50e6 else "data"
            text = f"{process.program.path} sent {amount} to {e.server_name}"
            return "connection", here, process.account.name, text
        case events.Logon(connection=events.Connection() as link):
            outcome = "failed" if e.failure else "succeeded"
            text = f"{e.kind} logon from {link.source} to port {link.port} {outcome}"
            return "logon", here, e.account.name, text
        case events.ShareAccess(path=str()):
            return "share", here, e.account.name, f"{e.share}\\{e.path}"
        case events.AccountChange():
            text = f"{e.subject} {e.change} {e.group or ''}".strip()
            return "account", here, e.account.name, text
        case events.Authentication(kind="service" | "tgt") if e.is_weak or e.has_failed:
            text = f"{'RC4 ticket' if e.is_weak else 'failure'} for {e.service} from {e.source}"
            return "ticket", here, e.account.name, text
    return None


def _online(e: events.Remote) -> Facts | None:
    name, link = e.account.name, e.uplink
    match e:
        case events.Tunnel(action="up"):
            return "sign-in", "vpn", name, f"{e.machine.name} from {_origin(link)}"
        case events.SignIn() if e.machine.role == "outside" and not e.failure:
            device = e.machine.name if e.machine.owner else "unregistered device"
            return "sign-in", "office", name, f"{device} from {_origin(link)}"
        case events.OfficeOperation():
            return "office", "office", name, f"{e.operation} {e.target} from {link.ip}"
        case events.CloudCall():
            return "cloud", "aws", name, f"{e.name} from {link.ip}"
    return None


def _origin(link: Uplink) -> str:
    return f"{link.ip} ({link.isp}, {link.country})"


@cache
def _rules(kind: str) -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    return [(re.compile(rule["pattern"], re.IGNORECASE), rule) for rule in table(_RULES)[kind]]


@lru_cache(8192)
def _first_match(kind: str, text: str) -> dict[str, Any]:
    """The last rule of each kind matches anything, and seldom fires."""
    return next(rule for pattern, rule in _rules(kind) if pattern.search(text))


def most_telling(happened: Sequence[events.Event]) -> events.Event:
    """Of some events that rules can read, the last that is likeliest to raise an alert."""

    def chance(event: events.Event) -> float:
        seen = facts(event)
        return float(_first_match(seen[0], seen[3])["chance"]) if seen else 0

    return max(reversed(happened[:12]), key=chance)


class Alerts(Sensor):
    def watch(self, happened: Iterable[events.Event]) -> list[Record]:
        fired: dict[tuple[str, str, str], float] = {}
        for event in happened:
            if seen := facts(event):
                kind, host, account, text = seen
                rule = _first_match(kind, text)
                topic = (rule["name"], host, account)
                if (
                    self.dice.chance(rule["chance"])
                    and event.at - fired.get(topic, 0) > _QUIET_SECONDS
                ):
                    fired[topic] = event.at
                    self.notice(event)
        return self.records

    def notice(self, event: events.Event) -> Record:
        """Raise the alert that fits an event, however unlikely its rule was to fire."""
        seen = facts(event)
        assert seen
        kind, host, account, text = seen
        rule = _first_match(kind, text)
        late = event.at + self.dice.uniform(1, 20) + self._skews.get(host, 0)
        self.records.append(
            (late, "alerts", (host, rule["name"], rule["severity"], account, text[:300]), event)
        )
        return self.records[-1]
