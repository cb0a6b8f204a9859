"""Who and what a recording shows: its domain, machines, accounts, addresses and hours."""

import cmath
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from pydantic import BaseModel

from blueteam_env.graders.siem import account_name
from blueteam_env.scenarios.siem.background.recording import (
    Row,
    Samples,
    facts,
    machine_name,
    rows_in,
)

_WINDOWS = "(security|system|sysmon_|powershell).*"
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{1,40}")  # that is safe in a command and a path
_PRIVATE = [IPv4Network(each) for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")]
_ADDRESSES = ("SourceIp", "DestinationIp", "IpAddress", "id_orig_h", "id_resp_h")
_AT_A_DESK = (2, 7, 10, 11)  # logon types
_MIDDAY = 13
_FIRST_NUMBER = 1104


class Host(BaseModel, frozen=True, defer_build=True):
    """`user` is the account that is most seen at its desktop."""

    name: str
    role: str
    address: str | None
    user: str | None
    has_sysmon: bool


class Cast(BaseModel, frozen=True, defer_build=True):
    """Attributes:
    realm: The Windows domain's full name, and `netbios` its short one.
    accounts: The domain's, each with the last part of its SID if that is seen.
    last_number: The highest last part of any SID of the domain.
    admins: The accounts that are seen to log on with an administrator's rights.
    addresses: Every inside address that is seen, the busiest first.
    clients: Those that open connections, as Zeek saw them.
    utc_offset: The one that puts the busiest time of day at one o'clock.
    """

    realm: str | None
    netbios: str | None
    sid: str | None
    hosts: list[Host]
    accounts: dict[str, int | None]
    last_number: int
    admins: list[str]
    addresses: list[str]
    clients: list[str]
    cloud_account: str | None
    cloud_region: str | None
    cloud_users: list[str]
    utc_offset: int


def learn_cast(samples: Samples) -> Cast:
    windows, cloud = rows_in(samples, _WINDOWS), rows_in(samples, "cloudtrail")
    everything = rows_in(samples, ".*")
    logins = [(row, *login) for row in windows for login in _logins(row)]
    machines = {machine_name(row["host"]) for row in windows if row["host"]}
    netbios = _commonest(
        domain for _, domain, _, _ in logins if "." not in domain and domain not in machines
    )
    realm = _commonest((row["host"] or "").partition(".")[2].lower() for row in windows)
    sid = _commonest(sid.rpartition("-")[0] for *_, sid in logins if sid.startswith("S-1-5-21-"))
    people = [each for each in logins if _is_person(each[2])]
    numbers = {
        name: int(s.rpartition("-")[2]) for *_, name, s in logins if re.fullmatch(rf"{sid}-\d+", s)
    }
    arns = [
        re.fullmatch(r"arn:aws:iam::(\d+):user/(.*)", str(r["userIdentity_arn"])) for r in cloud
    ]
    return Cast(
        realm=realm if realm and _NAME.fullmatch(realm) else None,
        netbios=netbios if netbios and _NAME.fullmatch(netbios) else None,
        sid=sid,
        hosts=_hosts(samples, [(row, name) for row, _, name, _ in people]),
        accounts={name: numbers.get(name) for name in _by_count(name for *_, name, _ in people)},
        last_number=max([_FIRST_NUMBER, *numbers.values()]),
        admins=_by_count(name for row, _, name, _ in people if row["EventID"] == 4672),
        addresses=_by_count(_inside(row.get(each)) for row in everything for each in _ADDRESSES),
        clients=_by_count(_inside(row["id_orig_h"]) for row in rows_in(samples, "zeek_.*")),
        cloud_account=_commonest(arn[1] for arn in arns if arn),
        cloud_region=_commonest(row["awsRegion"] for row in cloud),
        cloud_users=_by_count(arn[2].lower() for arn in arns if arn and _NAME.fullmatch(arn[2])),
        utc_offset=_utc_offset([row for row, *_ in people] or everything),
    )


def _logins(row: Row) -> Iterator[tuple[str, str, str]]:
    """The domain, name and SID of each account that acts or logs on in a row."""
    domain, _, name = str(row.get("User")).rpartition("\\")
    named = [(domain, name, "")]
    if row["EventID"] in (4624, 4634, 4768, 4769, 4776, 4625):
        sides = ["Subject"] + ["Target"] * (row["EventID"] not in (4625, 4776) or _exists(row))
    else:
        sides = ["Subject"]
    named += [
        (
            str(row.get(f"{side}DomainName") or ""),
            str(row.get(f"{side}UserName") or ""),
            str(row.get(f"{side}UserSid") or ""),
        )
        for side in sides
    ]
    if row["EventID"] == 4769:
        named.append((str(row["TargetDomainName"] or ""), str(row["ServiceName"] or ""), ""))
    for domain, name, sid in named:
        if _NAME.fullmatch(domain) and domain.upper() not in ("WORKGROUP", "BUILTIN"):
            yield domain.upper(), account_name(name), sid


def _exists(row: Row) -> bool:
    """A failed logon may name an account that a guesser made up."""
    return "0xc000006a" in (str(row["Status"]).lower(), str(row["SubStatus"]).lower())


def _is_person(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not re.fullmatch(
        facts()["accounts"]["not_a_person"], name
    )


def _hosts(samples: Samples, uses: Iterable[tuple[Row, str]]) -> list[Host]:
    def names(pattern: str) -> list[str]:
        return _by_count(machine_name(row["host"] or "") for row in rows_in(samples, pattern))

    addresses: defaultdict[str, list[str | None]] = defaultdict(list)
    for row in rows_in(samples, "sysmon_network.*"):
        if row["Protocol"] == "tcp":
            own = row["SourceIp" if row["Initiated"] == "true" else "DestinationIp"]
            addresses[machine_name(row["host"] or "")].append(_inside(own))
    for row in rows_in(samples, "security (4624|4768|4769)"):
        if (name := account_name(str(row["TargetUserName"]))).endswith("$"):
            addresses[machine_name(name[:-1])].append(_inside(row["IpAddress"]))
    users: defaultdict[str, list[str]] = defaultdict(list)
    for row, name in uses:
        if row.get("TerminalSessionId") not in (None, 0, "0") or row.get("LogonType") in _AT_A_DESK:
            users[machine_name(row["host"] or "")].append(name)
    controllers, watched = names("security (4768|4769|4771)"), names("sysmon_.*")
    return [
        Host(
            name=name,
            role="dc" if name in controllers else _role(name),
            address=_commonest(addresses[name]),
            user=_commonest(users[name]),
            has_sysmon=name in watched,
        )
        for name in dict.fromkeys([*names(_WINDOWS), *addresses])
        if _NAME.fullmatch(name)
    ]


def _role(name: str) -> str:
    fits = (role for role, pattern in facts()["roles"].items() if re.search(pattern, name))
    return str(next(fits, "workstation"))


def _inside(value: Any) -> str | None:
    try:
        address = IPv4Address(str(value).removeprefix("::ffff:"))
    except ValueError:
        return None
    return str(address) if any(address in each for each in _PRIVATE) else None


def _utc_offset(rows: Iterable[Row]) -> int:
    """From the mean of the hours on a clock's face."""
    turn = math.tau / 24
    mean = sum(
        cmath.rect(1, turn * (int(r["time"][11:13]) + int(r["time"][14:16]) / 60)) for r in rows
    )
    return (round(_MIDDAY - cmath.phase(mean) / turn) + 11) % 24 - 11


def _by_count(values: Iterable[str | None]) -> list[str]:
    return [value for value, _ in Counter(filter(None, values)).most_common()]


def _commonest(values: Iterable[str | None]) -> str | None:
    return next(iter(_by_count(values)), None)
