"""What the network's own equipment records: Zeek, DHCP, the VPN and the gateway."""

import binascii
import hashlib
from functools import lru_cache

from blueteam_env.world import events
from blueteam_env.world.organisation import Machine
from blueteam_env.world.sensors.log import Sensor, sees

_SERVICES = {
    22: "ssh",
    80: "http",
    135: "dce_rpc",
    389: "ldap",
    443: "ssl",
    445: "smb",
    3389: "rdp",
    5985: "http",
}
USER_AGENTS = {
    "curl": "curl/8.5.0",
    "curl.exe": "curl/8.9.1",
    "wget": "Wget/1.21.4",
    "apt-get": "Debian APT-HTTP/1.3 (2.7.14)",
    "certutil.exe": "Microsoft-CryptoAPI/10.0",
    "svchost.exe": "Microsoft BITS/7.8",
    "powershell.exe": (
        "Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.22621.4391"
    ),
}
_LETTERS = bytes.maketrans(b"+/", b"Zk")
_TLS_LIBRARIES = 6  # programs share a few, so a fingerprint names no program


@lru_cache(4096)
def _fingerprint(program: str) -> str:
    library = hashlib.sha256(program.encode()).digest()[0] % _TLS_LIBRARIES
    return hashlib.sha256(bytes([library])).hexdigest()[:32]


class Zeek(Sensor):
    """It sits between the subnets, so it misses what stays within one."""

    def _uid(self) -> str:
        random = self.dice.random
        bits = int(random() * 2**52) << 52 | int(random() * 2**52)
        return f"C{binascii.b2a_base64(bits.to_bytes(13)).translate(_LETTERS)[:17].decode()}"

    def _is_inside(self, address: str) -> bool:
        return address.startswith(f"{self.org.network}.")

    @sees(events.Connection)
    def _connection(self, e: events.Connection) -> None:
        is_local = e.source.rpartition(".")[0] == e.destination.rpartition(".")[0]
        if (
            is_local
            or not self._is_inside(e.source)
            or (e.machine.role == "outside" and not e.peer)
        ):
            return
        ends = {
            "uid": self._uid(),
            "id_orig_h": e.source,
            "id_resp_h": e.destination,
            "id_resp_p": e.port,
        }
        state, history = (
            ("REJ", "Sr") if e.is_refused else ("SF", "ShADadFf") if e.sent else ("RSTO", "ShAR")
        )
        self.write(
            "zeek_conn",
            e,
            "zeek",
            id_orig_p=e.source_port,
            proto="tcp",
            service=_SERVICES.get(e.port) if e.sent else None,
            duration=round(e.duration, 3),
            orig_bytes=e.sent,
            resp_bytes=e.received,
            conn_state=state,
            history=history,
            **ends,
        )
        program = e.process.program.name if e.process else ""
        if e.uri:
            self.write(
                "zeek_http",
                e,
                "zeek",
                http_host=e.server_name,
                method="GET",
                uri=e.uri,
                status_code=200,
                request_body_len=0,
                user_agent=USER_AGENTS.get(program, e.machine.user_agent or None),
                response_body_len=e.received,
                **ends,
            )
        elif e.server_name:
            self.write(
                "zeek_ssl",
                e,
                "zeek",
                server_name=e.server_name,
                ja3=_fingerprint(program),
                version="TLSv13",
                cipher="TLS_AES_256_GCM_SHA384",
                **ends,
            )

    @sees(events.Lookup)
    def _lookup(self, e: events.Lookup) -> None:
        if e.machine.role not in ("outside", "dc"):
            resolver = self.org.roles["dc"][0].address(e.at)
            self.write(
                "zeek_dns",
                e,
                "zeek",
                uid=self._uid(),
                id_orig_h=e.source,
                id_resp_h=resolver,
                query=e.name,
                qtype_name=e.record_type,
                answers=e.answer,
                rcode_name="NOERROR",
            )


class Edge(Sensor):
    """The DHCP server, the VPN and the gateway of the public site."""

    @sees(events.Lease)
    def _lease(self, e: events.Lease) -> None:
        self.write(
            "dhcp",
            e,
            self.org.roles["dc"][0].name,
            Description="Assign" if e.is_new else "Renew",
            IPAddress=e.address,
            HostName=e.machine.name,
            MACAddress=_hardware_address(e.machine),
        )

    @sees(events.Tunnel)
    def _tunnel(self, e: events.Tunnel) -> None:
        client = {
            "user": e.account.name,
            "remip": e.uplink.ip,
            "srccountry": e.uplink.country,
            "isp": e.uplink.isp,
            "device": e.machine.name,
        }
        if e.action == "failed":
            self.write(
                "vpn",
                e,
                "vpn",
                action="ssl-login-fail",
                reason="sslvpn_login_permission_denied",
                **client,
            )
        elif e.action == "up":
            self.write("vpn", e, "vpn", action="tunnel-up", tunnelip=e.address, **client)
        else:
            sent = int(e.duration * self.dice.skewed(2000, 40_000))
            self.write(
                "vpn",
                e,
                "vpn",
                action="tunnel-down",
                tunnelip=e.address,
                duration=round(e.duration),
                sentbyte=sent,
                rcvdbyte=int(sent * self.dice.uniform(0.05, 0.4)),
                reason="User requested termination of service",
                **client,
            )

    @sees(events.Request)
    def _request(self, e: events.Request) -> None:
        self.write(
            "gateway",
            e,
            "gateway",
            remote_addr=e.uplink.ip,
            request_method=e.method,
            request_uri=e.uri,
            status=e.status,
            body_bytes_sent=e.received,
            http_user_agent=e.user_agent,
            upstream_addr=e.machine.address(e.at),
            request_length=e.sent,
            request_time=round(self.dice.skewed(0.004, 0.9), 3),
        )


def _hardware_address(machine: Machine) -> str:
    return "3C52" + hashlib.sha256(machine.name.encode()).hexdigest()[:8].upper()
