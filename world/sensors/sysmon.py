"""Sysmon, on the Windows machines that have it."""

import zlib
from functools import lru_cache
from typing import Any

from blueteam_env.world import events
from blueteam_env.world.organisation import Machine
from blueteam_env.world.sensors.log import Sensor, sees
from blueteam_env.world.sensors.windows import logon_id

# As in the usual configurations, which leave out what would drown everything else.
_UNLOGGED_CONNECTIONS = frozenset(
    {
        "chrome.exe",
        "msedge.exe",
        "firefox.exe",
        "svchost.exe",
        "outlook.exe",
        "ms-teams.exe",
        "onedrive.exe",
    }
)


@lru_cache(1024)
def _guid(host: str, started: int, pid: int) -> str:
    """As Sysmon's, it is made of the machine, the start time and the process's number."""
    machine, serial = zlib.crc32(host.encode()), (pid // 4).to_bytes(2, "little").hex()
    return f"{{{machine:08x}-{started & 0xFFFF:04x}-{started >> 16:04x}-{serial}-000000000400}}"


def guid(process: events.Process) -> str:
    return _guid(process.machine.name, int(process.at), process.pid)


class Sysmon(Sensor):
    def covers(self, machine: Machine) -> bool:
        return machine.has_sysmon

    def _by(self, table: str, event: events.Event, process: events.Process, **fields: Any) -> None:
        self.write(
            table,
            event,
            User=self.qualified(process.account),
            Image=process.program.path,
            ProcessGuid=guid(process),
            ProcessId=process.pid,
            **fields,
        )

    @sees(events.Process)
    def _process(self, e: events.Process) -> None:
        parent, is_system = e.parent, e.account.kind == "builtin"
        assert parent
        is_high = e.account.kind != "staff" and e.account.is_admin_of(e.machine)
        is_remote = is_system or not e.logon or e.logon.kind in ("network", "batch")
        self._by(
            "sysmon_process",
            e,
            e,
            EventID=1,
            CommandLine=e.command,
            LogonId=logon_id(e.logon),
            OriginalFileName=e.program.name,
            Company=e.program.company,
            Hashes=f"SHA256={e.program.sha256}",
            CurrentDirectory="C:\\Windows\\system32\\"
            if is_remote
            else f"C:\\Users\\{e.account.name}\\",
            IntegrityLevel="System" if is_system else "High" if is_high else "Medium",
            ParentImage=parent.program.path,
            ParentProcessGuid=guid(parent),
            ParentProcessId=parent.pid,
            ParentCommandLine=parent.command,
        )

    @sees(events.Connection)
    def _connection(self, e: events.Connection) -> None:
        if (
            e.process
            and not e.is_refused
            and e.port != 445
            and e.process.program.name.lower() not in _UNLOGGED_CONNECTIONS
        ):
            self._by(
                "sysmon_network",
                e,
                e.process,
                EventID=3,
                SourceIp=e.source,
                SourcePort=e.source_port,
                DestinationIp=e.destination,
                DestinationPort=e.port,
                Protocol="tcp",
                Initiated="true",
                DestinationHostname=e.peer.name if e.peer else "-",
            )

    @sees(events.Lookup)
    def _lookup(self, e: events.Lookup) -> None:
        if e.process:
            answer = f"::ffff:{e.answer};" if e.answer else "-"
            self._by(
                "sysmon_dns",
                e,
                e.process,
                EventID=22,
                QueryName=e.name,
                QueryResults=answer,
                QueryStatus="0",
            )

    @sees(events.FileChange)
    def _file(self, e: events.FileChange) -> None:
        self._by(
            "sysmon_file", e, e.process, EventID=23 if e.is_deletion else 11, TargetFilename=e.path
        )

    @sees(events.RegistryChange)
    def _registry(self, e: events.RegistryChange) -> None:
        self._by("sysmon_registry", e, e.process, EventID=13, TargetObject=e.key, Details=e.value)

    @sees(events.ProcessAccess)
    def _access(self, e: events.ProcessAccess) -> None:
        self.write(
            "sysmon_process_access",
            e,
            EventID=10,
            SourceUser=self.qualified(e.process.account),
            SourceImage=e.process.program.path,
            SourceProcessGUID=guid(e.process),
            SourceProcessId=e.process.pid,
            TargetImage=e.target.program.path,
            TargetProcessId=e.target.pid,
            GrantedAccess=e.rights,
        )
