"""Chooses the protocol of each connection that a machine opens, and says what it shows."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus

from blueteam_env.world import events
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Connection, Event, Logon
from blueteam_env.world.organisation import DAY, Organisation
from blueteam_env.world.sensors.log import timestamp
from blueteam_env.world.sensors.network import USER_AGENTS
from blueteam_env.world.sensors.tap.exchange import Exchange
from blueteam_env.world.sites import BROWSERS, HastySetUp, site
from blueteam_env.world.wire import hellos, kerberos, quic, ssh, windows
from blueteam_env.world.wire.dialogue import (
    CLIENT_CLOSES,
    CLIENT_RESETS,
    HANDSHAKE,
    REFUSED,
    SECOND,
    SERVER_CLOSES,
    Dialogue,
    Message,
    answer,
    ask,
    attempt,
)
from blueteam_env.world.wire.filler import filler

_SSH_PROGRAMS = ("ssh", "ssh.exe")
_POSTGRES_TLS = bytes.fromhex("0000000804d2162f")
_NTP_EPOCH = 2_208_988_800
_REPLICATION_PORT = 49667
_SMALL_REQUEST = 10_000


class Connections:
    def __init__(
        self, dice: Dice, organisation: Organisation, start: float, happened: Sequence[Event]
    ) -> None:
        self._dice, self._org, self._start = dice, organisation, start
        self._realm = organisation.realm.upper()
        self._logons = {e.connection: e for e in happened if isinstance(e, Logon)}
        self._names = {e.answer: e.name for e in happened if isinstance(e, events.Lookup)}
        self._hasty = {e.name for e in happened if isinstance(e, HastySetUp)}
        self._done: defaultdict[Logon | None, list[Event]] = defaultdict(list)
        for event in happened:
            if isinstance(event, events.BySession):
                self._done[event.logon].append(event)
        self._well_known = {*organisation.outside.popular, *organisation.outside.sites[::2]}
        self._speakers = {
            22: self._ssh,
            80: self._http,
            123: self._ntp,
            135: self._activation,
            389: self._ldap,
            445: self._smb,
            3389: self._remote_desktop,
            5432: self._postgres,
            5985: self._winrm,
        }

    def exchange(self, e: Connection) -> Exchange:
        made = Exchange(e, e.source, e.destination, e.port, None, Dialogue(()))
        made.sent, made.received, made.duration = e.sent, e.received, e.duration
        made.client_name = e.machine.name
        made.server_name = (
            e.peer.name if e.peer else e.server_name or self._names.get(e.destination)
        )
        if not e.sent:
            made.dialogue = attempt(*(REFUSED if e.is_refused else (*HANDSHAKE, *CLIENT_RESETS)))
            return made
        is_tunnel = _program(e) in _SSH_PROGRAMS
        speak = self._ssh if is_tunnel else self._speakers.get(e.port, self._https)
        endings = (CLIENT_CLOSES, CLIENT_CLOSES, SERVER_CLOSES, CLIENT_RESETS)
        made.dialogue = Dialogue(speak(e, made), self._dice.pick(endings))
        return made

    def tls(self, made: Exchange, name: str, library: str) -> list[Message]:
        """A handshake with a site, or with one of the organisation's own machines."""
        served, shown = site(name), None
        if name in self._hasty:
            issued = int(self._start - site(name).age % 3 * DAY)
            library, shown = "embedded", hellos.Certificate(name, None, None, issued)
            shown = shown._replace(owner=served.owner if served.shows_certificate else None)
        elif served.shows_certificate and not name.endswith(self._org.domain):
            issued = int(self._start - served.age * DAY)
            shown = hellos.Certificate(name, served.owner, served.issuer, issued)
        made.service = made.service or "ssl"
        made.log(
            "zeek_ssl",
            server_name=name,
            version="TLSv12" if shown else "TLSv13",
            ja3=hellos.ja3(library, has_name=True),
            subject=shown and shown.subject,
            issuer=shown and shown.signer,
            not_valid_before=shown and timestamp(shown.issued)[:19],
        )
        return hellos.opening(self._dice, library, name, shown)

    def _https(self, e: Connection, made: Exchange) -> list[Message]:
        name, library = self._full_name(made), hellos.library_of(_program(e))
        is_browsing = _program(e) in BROWSERS and e.sent < _SMALL_REQUEST
        if not (is_browsing and name in self._well_known):
            return self.tls(made, name, library)
        made.service, made.is_udp = "quic", True
        fingerprint = hellos.ja3(library, has_name=True, is_quic=True)
        made.log("zeek_ssl", server_name=name, version="TLSv13", ja3=fingerprint)
        return quic.opening(self._dice, library, name)

    def _postgres(self, e: Connection, made: Exchange) -> list[Message]:
        made.service = "postgresql"
        return [ask(_POSTGRES_TLS), answer(b"S"), *self.tls(made, self._full_name(made), "openssl")]

    def _remote_desktop(self, e: Connection, made: Exchange) -> list[Message]:
        made.service, account = "rdp", self._logons[e].account.name
        made.log("zeek_rdp", cookie=account)
        secured = hellos.opening(self._dice, "schannel", self._full_name(made), None)
        return [*windows.remote_desktop(account), *secured]

    def _ssh(self, e: Connection, made: Exchange) -> list[Message]:
        servers, clients = ssh.software("servers"), ssh.software("clients")
        server = servers[zlib.crc32(made.server.encode()) % len(servers)]
        made.service = "ssh"
        if e.sent < len("SSH-2.0-"):  # it only reads the banner
            made.sent = made.received = 0
            made.log("zeek_ssh", server=f"SSH-2.0-{server}")
            return [answer(f"SSH-2.0-{server}\r\n".encode())]
        on_windows = clients[2 + zlib.crc32(e.machine.name.encode()) % 2]
        client = clients[1] if e.machine.os == "linux" else on_windows
        is_accepted = not (e in self._logons and self._logons[e].failure)
        banners = {"client": f"SSH-2.0-{client}", "server": f"SSH-2.0-{server}"}
        made.log("zeek_ssh", auth_success="FT"[is_accepted], **banners)
        opening = ssh.handshake(self._dice, client, made.server, server)
        return [*opening, *ssh.login(self._dice, accepted=is_accepted)]

    def _http(self, e: Connection, made: Exchange) -> list[Message]:
        agent = USER_AGENTS.get(_program(e), e.machine.user_agent or "Microsoft-CryptoAPI/10.0")
        return http(self._dice, made, "GET", str(e.server_name), e.uri or "/", agent, 200)

    def _winrm(self, e: Connection, made: Exchange) -> list[Message]:
        token, logon = self._token(e, made, "HTTP"), self._logons[e]
        header = {"Authorization": f"Negotiate {base64.b64encode(token).decode()}"}
        asked = ("POST", self._full_name(made), "/wsman", "Microsoft WinRM Client")
        return http(self._dice, made, *asked, 401 if logon.failure else 200, header, has_body=False)

    def _ntp(self, e: Connection, made: Exchange) -> list[Message]:
        made.service, made.is_udp = "ntp", True
        stamp = int((e.at + _NTP_EPOCH) * (1 << 32)).to_bytes(8)
        reply = b"\x24\3\x0e\xe9" + bytes(8) + b"\x0a\0\0\1" + stamp * 4
        return [ask(b"\x23" + bytes(39) + stamp), answer(reply)]

    def _ldap(self, e: Connection, made: Exchange) -> list[Message]:
        made.service = "ldap"
        return windows.ldap(self._token(e, made, "ldap"))

    def _activation(self, e: Connection, made: Exchange) -> list[Message]:
        return self._call(e, made, windows.ACTIVATION)

    def _call(self, e: Connection, made: Exchange, call: windows.Call) -> list[Message]:
        made.service, is_refused = "dce_rpc", bool(self._logons[e].failure)
        if not is_refused:
            made.log("zeek_dce_rpc", endpoint=call.endpoint, operation=call.operation)
        return windows.rpc(self._dice, self._token(e, made, "host"), call, is_refused=is_refused)

    def _smb(self, e: Connection, made: Exchange) -> list[Message]:
        logon = self._logons.get(e)
        done = self._done[logon] if logon else []
        if any(isinstance(each, events.Replication) for each in done):
            made.port = _REPLICATION_PORT
            return self._call(e, made, windows.REPLICATION)
        made.service, token = "smb", self._token(e, made, "cifs")
        if logon and logon.failure:
            made.sent = made.received = 0
            return windows.smb(self._dice, token, None, ())
        accesses = [each for each in done if isinstance(each, events.ShareAccess)]
        share = accesses[0].share if accesses else "IPC$" if logon else "Backup"
        path, files, last = f"\\\\{made.server_name}\\{share}", [], e.at
        for each in accesses:
            if each.path:
                files.append(
                    windows.Opened(each.path, each.is_write, int((each.at - last) * SECOND))
                )
                action = "SMB::FILE_WRITE" if each.is_write else "SMB::FILE_OPEN"
                made.log("zeek_smb_files", path=path, name=each.path, action=action)
                last = each.at
        if not files:
            made.log("zeek_smb_files", path=path)
        return windows.smb(self._dice, token, path, files)

    def _token(self, e: Connection, made: Exchange, service: str) -> bytes:
        logon = self._logons.get(e)
        if logon is None or logon.proof != "NTLM":
            return kerberos.kerberos_token(self._dice, self._realm, f"{service}/{made.server_name}")
        account, computer = logon.account.name, e.machine.name
        made.log(
            "zeek_ntlm", username=account, hostname=computer, success="TF"[bool(logon.failure)]
        )
        return kerberos.ntlm_token(self._dice, self._org.netbios, account, computer)

    def _full_name(self, made: Exchange) -> str:
        name = made.server_name or made.server
        return f"{name.lower()}.{self._org.realm}" if name in self._org.machines else name


def http(
    dice: Dice,
    made: Exchange,
    method: str,
    host: str,
    uri: str,
    agent: str,
    status: int,
    headers: dict[str, str] | None = None,
    *,
    has_body: bool = True,
) -> list[Message]:
    """A request and its response, with the start of each one's body."""
    lengths = (made.sent * (method == "POST") * has_body, made.received * has_body)
    lines = {"Host": host, "User-Agent": agent, **(headers or {})}
    asked = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    heads = (
        f"{method} {uri} HTTP/1.1\r\n{asked}",
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n",
    )
    request, response = (
        head + f"Content-Type: application/octet-stream\r\nContent-Length: {length}\r\n\r\n"
        if length or head is heads[1]
        else head + "\r\n"
        for head, length in zip(heads, lengths, strict=True)
    )
    if has_body:
        made.sent, made.received = len(request) + lengths[0], len(response) + lengths[1]
    made.service = "http"
    made.log(
        "zeek_http",
        method=method,
        http_host=host,
        uri=uri,
        status_code=status,
        user_agent=agent,
        x_forwarded_for=lines.get("X-Forwarded-For"),
        request_body_len=lengths[0],
        response_body_len=lengths[1],
    )
    mine, theirs = (filler(dice, min(length, 64)) for length in lengths)
    return [ask(request.encode() + mine), answer(response.encode() + theirs)]


def _program(e: Connection) -> str:
    return e.process.program.name if e.process else ""
