"""The Windows Security, System and PowerShell logs."""

from collections.abc import Iterable
from typing import Any
from xml.sax.saxutils import escape

from blueteam_env.world import events
from blueteam_env.world.organisation import Account, Machine
from blueteam_env.world.sensors.log import Record, Sensor, sees

_LOGON_TYPES = {"console": 2, "network": 3, "batch": 4, "service": 5, "unlock": 7, "desktop": 10}
_ACCOUNT_CHANGES = {"created": 4720, "reset": 4724, "disabled": 4725}
_REPLICATION = (
    "%%7688 {1131f6ad-9c07-11d1-f79f-00c04fc2dcd2} {19195a5b-6da0-11d0-afd3-00c04fd930c9}"
)
_UNSENT_SECONDS = 900  # of a cleared log, so much had not yet been forwarded


def logon_id(logon: events.Logon | None) -> str:
    return hex(logon.number) if logon else "0x3e7"


class Windows(Sensor):
    def covers(self, machine: Machine) -> bool:
        return machine.os == "windows" and machine.role != "outside"

    def watch(self, happened: Iterable[events.Event]) -> list[Record]:
        self._cleared: dict[Machine, list[float]] = {}
        records = super().watch(happened)
        return [
            each
            for each in records
            if each[3].machine not in self._cleared or not self._is_wiped(each)
        ]

    def _is_wiped(self, record: Record) -> bool:
        _, table, _, event = record
        times = self._cleared[event.machine]
        return table == "security" and any(0 < at - event.at < _UNSENT_SECONDS for at in times)

    def _by(
        self, event: events.Event, account: Account, logon: events.Logon | None, **fields: Any
    ) -> None:
        name = f"{event.machine.name}$" if account.kind == "builtin" else account.name
        self.write(
            "security",
            event,
            SubjectUserName=name,
            SubjectDomainName=self.org.netbios,
            SubjectLogonId=logon_id(logon),
            **fields,
        )

    def _sid(self, account: Account) -> str:
        return f"{self.org.sid}-{account.number}"

    @sees(events.Logon)
    def _logon(self, e: events.Logon) -> None:
        link, is_network = e.connection, e.kind == "network"
        is_admin = e.account.is_admin_of(e.machine)
        client = link.machine.name if link and e.proof == "NTLM" else "-"
        fields = {
            "SubjectUserName": "-" if is_network else f"{e.machine.name}$",
            "SubjectLogonId": "0x0" if is_network else "0x3e7",
            "TargetUserName": e.account.name,
            "TargetDomainName": self.org.netbios,
            "LogonType": _LOGON_TYPES[e.kind],
            "IpAddress": link.source if link else "-" if e.kind == "batch" else "127.0.0.1",
            "IpPort": link.source_port if link else 0,
            "WorkstationName": client if is_network or client != "-" else e.machine.name,
            "AuthenticationPackageName": e.proof if is_network else "Negotiate",
            "LogonProcessName": e.proof.replace("NTLM", "NtLmSsp")
            if is_network
            else "Advapi"
            if e.kind == "batch"
            else "User32",
        }
        if e.failure:
            status = (
                ("0xc000006d", "0xc000006a") if e.failure == "password" else ("0xc000015b", "0x0")
            )
            self.write(
                "security",
                e,
                EventID=4625,
                TargetUserSid="S-1-0-0",
                Status=status[0],
                SubStatus=status[1],
                **fields,
            )
            return
        self.write(
            "security",
            e,
            EventID=4624,
            TargetUserSid=self._sid(e.account),
            TargetLogonId=logon_id(e),
            ElevatedToken="%%1842" if is_admin else "%%1843",
            **fields,
        )
        if is_admin and e.kind != "unlock":
            self._by(
                e, e.account, e, EventID=4672, PrivilegeList="SeSecurityPrivilege SeDebugPrivilege"
            )

    @sees(events.Logoff)
    def _logoff(self, e: events.Logoff) -> None:
        self.write(
            "security",
            e,
            EventID=4634,
            TargetUserName=e.logon.account.name,
            TargetDomainName=self.org.netbios,
            TargetUserSid=self._sid(e.logon.account),
            TargetLogonId=logon_id(e.logon),
            LogonType=_LOGON_TYPES[e.logon.kind],
        )

    @sees(events.ExplicitCredentials)
    def _explicit(self, e: events.ExplicitCredentials) -> None:
        self._by(
            e,
            e.process.account,
            e.process.logon,
            EventID=4648,
            TargetUserName=e.account.name,
            TargetDomainName=self.org.netbios,
            TargetServerName=e.target.name,
            ProcessName=e.process.program.path,
        )

    @sees(events.Authentication)
    def _authentication(self, e: events.Authentication) -> None:
        name = f"{e.client.name}$" if e.account.kind == "builtin" else e.account.name
        if e.kind == "ntlm":
            status = "0xc000006a" if e.has_failed else "0x0"
            self.write(
                "security",
                e,
                EventID=4776,
                TargetUserName=name,
                Workstation=e.client.name,
                Status=status,
            )
            return
        asked = {
            "IpAddress": f"::ffff:{e.source}",
            "ServiceName": e.service,
            "IpPort": self.dice.integer(49152, 65535),
        }
        cipher, realm = "0x17" if e.is_weak else "0x12", self.org.realm.upper()
        if e.has_failed:
            self.write(
                "security",
                e,
                EventID=4771,
                TargetUserName=name,
                Status="0x18",
                PreAuthType="2",
                TicketOptions="0x40810010",
                **asked,
            )
        elif e.kind == "tgt":
            self.write(
                "security",
                e,
                EventID=4768,
                TargetUserName=name,
                TargetDomainName=realm,
                Status="0x0",
                TicketEncryptionType=cipher,
                PreAuthType="0" if e.is_weak else "2",
                TicketOptions="0x40810010",
                **asked,
            )
        else:
            self.write(
                "security",
                e,
                EventID=4769,
                TargetUserName=f"{name}@{realm}",
                TargetDomainName=realm,
                Status="0x0",
                TicketEncryptionType=cipher,
                TicketOptions="0x40810000",
                **asked,
            )

    @sees(events.ShareAccess)
    def _share(self, e: events.ShareAccess) -> None:
        link = e.logon.connection if e.logon else None
        self._by(
            e,
            e.account,
            e.logon,
            EventID=5145 if e.path else 5140,
            ShareName=f"\\\\*\\{e.share}",
            RelativeTargetName=e.path,
            IpAddress=link.source if link else "127.0.0.1",
            IpPort=link.source_port if link else 0,
            ObjectType="File",
            AccessMask="0x2" if e.is_write else "0x120089" if e.path else "0x1",
        )

    @sees(events.AccountChange)
    def _account(self, e: events.AccountChange) -> None:
        is_domain = e.machine.role == "dc"
        domain = self.org.netbios if is_domain else e.machine.name
        if e.group:
            number = 4728 if is_domain else 4732
            self._by(
                e,
                e.account,
                e.logon,
                EventID=number,
                TargetUserName=e.group,
                TargetDomainName=domain,
                MemberName=e.subject,
            )
        else:
            self._by(
                e,
                e.account,
                e.logon,
                EventID=_ACCOUNT_CHANGES[e.change],
                TargetUserName=e.subject,
                TargetDomainName=domain,
            )

    @sees(events.Replication)
    def _replication(self, e: events.Replication) -> None:
        kind = "%{19195a5b-6da0-11d0-afd3-00c04fd930c9}"
        self._by(
            e,
            e.account,
            e.logon,
            EventID=4662,
            ObjectType=kind,
            Properties=_REPLICATION,
            AccessMask="0x100",
        )

    @sees(events.TaskCreated)
    def _task(self, e: events.TaskCreated) -> None:
        content = f"<Exec><Command>{escape(e.command)}</Command></Exec>"
        self._by(e, e.account, e.logon, EventID=4698, TaskName=e.name, TaskContent=content)

    @sees(events.LogCleared)
    def _log_cleared(self, e: events.LogCleared) -> None:
        self._cleared.setdefault(e.machine, []).append(e.at)
        self._by(e, e.account, e.logon, EventID=1102)

    @sees(events.ServiceChange)
    def _service(self, e: events.ServiceChange) -> None:
        if e.command:
            start = "demand start" if e.command.startswith("%") else "auto start"
            self.write(
                "system",
                e,
                EventID=7045,
                ServiceName=e.name,
                ImagePath=e.command,
                AccountName="LocalSystem",
                StartType=start,
            )
        else:
            self.write("system", e, EventID=7036, param1=e.name, param2=e.state)

    @sees(events.ScriptBlock)
    def _script_block(self, e: events.ScriptBlock) -> None:
        digits = self.dice.noise(16).hex()
        block = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
        self.write(
            "powershell",
            e,
            EventID=4104,
            AccountName=e.process.account.name,
            ScriptBlockText=e.text,
            ExecutionProcessID=e.process.pid,
            ScriptBlockId=block,
        )
