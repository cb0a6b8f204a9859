"""Detection rules. They know nothing of intent, so most of their alerts are false."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from blueteam_env.world import events
from blueteam_env.world.sensors.log import Record, Sensor
from blueteam_env.world.wordlists import table

_RULES = "data/alerts.toml"
_QUIET_SECONDS = 6 * 3600  # after an alert, for which its rule does not fire there again


def facts(e: events.Event) -> tuple[str, str, str, str] | None:
    """An event as rules see it: its kind, its host, its account and a line of text."""
    here, is_watched = e.machine.name, e.machine.has_sysmon or e.machine.os == "linux"
    match e:
        case events.Process() if is_watched and e.parent:
            return "process", here, e.account.name, f"{e.parent.program.name} > {e.command}"
        case events.ScriptBlock() if e.machine.role != "outside":
            return "process", here, e.process.account.name, f"script block > {e.text}"
        case events.Connection(process=events.Process() as process) if is_watched and e.server_name:
            amount = "over 50 MB" if e.sent > 50e6 else "data"
            return (
                "connection",
                here,
                process.account.name,
                f"{process.program.path} sent {amount} to {e.server_name}",
            )
        case events.Logon(connection=events.Connection() as link):
            outcome = "failed" if e.failure else "succeeded"
            return (
                "logon",
                here,
                e.account.name,
                f"{e.kind} logon from {link.source} to port {link.port} {outcome}",
            )
        case events.ShareAccess(path=str()):
            return "share", here, e.account.name, f"{e.share}\\{e.path}"
        case events.AccountChange():
            return (
                "account",
                here,
                e.account.name,
                f"{e.subject} {e.change} {e.group or ''}".strip(),
            )
        case events.Authentication(kind="service" | "tgt") if e.is_weak or e.has_failed:
            return (
                "ticket",
                here,
                e.account.name,
                f"{'RC4 ticket' if e.is_weak else 'failure'} for {e.service} from {e.source}",
            )
        case events.Tunnel(action="up"):
            return (
                "sign-in",
                "vpn",
                e.account.name,
                f"{e.machine.name} from {e.uplink.ip} ({e.uplink.isp}, {e.uplink.country})",
            )
        case events.SignIn() if e.machine.role == "outside" and not e.failure:
            device = e.machine.name if e.machine.owner else "unregistered device"
            return (
                "sign-in",
                "office",
                e.account.name,
                f"{device} from {e.uplink.ip} ({e.uplink.isp}, {e.uplink.country})",
            )
        case events.OfficeOperation():
            return (
                "office",
                "office",
                e.account.name,
                f"{e.operation} {e.target} from {e.uplink.ip}",
            )
        case events.CloudCall():
            return "cloud", "aws", e.account.name, f"{e.name} from {e.uplink.ip}"
    return None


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
