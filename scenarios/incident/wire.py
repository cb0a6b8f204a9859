"""Puts the story on the wire, as a sensor beside the host records it."""

import re
from collections.abc import Iterator, Sequence
from email.utils import formatdate
from http import HTTPStatus
from urllib.parse import urlsplit

from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.host.machine import Caller
from blueteam_env.scenarios.incident.intrusion import Intrusion
from blueteam_env.scenarios.incident.setting import Setting
from blueteam_env.scenarios.incident.site import Body, Exchange
from blueteam_env.scenarios.internet import Device, device
from blueteam_env.scenarios.packet.dialogue import (
    CLIENT_CLOSES,
    SECOND,
    SERVER_CLOSES,
    Dialogue,
    Message,
    answer,
    ask,
)
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.packet.protocols import ssh, tls
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.packet.synthesiser import Connection
from blueteam_env.scenarios.packet.transport import Link, tcp

Commands = Sequence[tuple[float, str]]  # each with its time by the host's clock

_URL = re.compile(r"https?://\S+")
_ARCHIVE = re.compile(r"/\S+\.(?:tar\.gz|dump)")
_FETCHERS = {"curl": "curl/8.5.0", "wget": "Wget/1.21.4"}


class Sensor:
    """Sees the host talk to the gateway, the office and the internet, but not to other servers."""

    def __init__(self, setting: Setting, dice: Dice) -> None:
        self._setting, self._dice = setting, dice
        self._host = setting.cast.servers["app"].device
        self._gateway = setting.cast.servers["web"].device
        self._openssh = setting.machine.platform["openssh"]
        self._outside: dict[str, Device] = {}
        self._last_port: dict[str, int] = {}
        self.downloads: dict[str, Connection] = {}  # by URL

    def relayed(self, exchange: Exchange) -> Connection:
        """A request as the gateway passes it on: from its own address, and without the client's."""
        request, site = exchange.request, self._setting.site
        cookie = [exchange.cookie] * bool(exchange.cookie)
        asked = [
            f"{request.method} {request.target} HTTP/1.0",
            f"Host: {site.host_name}",
            "Connection: close",
            f"User-Agent: {request.user_agent}",
            *(f"Cookie: {each}" for each in cookie if not exchange.is_new_session),
        ]
        extra = [f"Set-Cookie: {each}; Path=/" for each in cookie if exchange.is_new_session]
        extra += [f"Location: {request.path}/"] * (
            request.status_code == HTTPStatus.MOVED_PERMANENTLY
        )
        answered = _response(request.status_code, request.timestamp + self._setting.skew, extra)
        messages = [
            ask(_http(asked, exchange.sent)),
            answer(_http(answered, exchange.received), int(self._dice.skewed(2_000, 90_000))),
        ]
        link = self._link(self._gateway, self._host, 80, request.timestamp)
        packets = tcp(self._dice, link, Dialogue(messages, SERVER_CLOSES))
        return Connection(packets, exchange.label)

    def to_sshd(self, caller: Caller, label: str) -> Connection:
        dice, visit, skew = self._dice, caller.visit, self._setting.skew
        kinds = ssh.software("libraries" if label == "ssh_bruteforce" else "clients")
        client = kinds[caller.client.rtt_us % len(kinds)]
        messages = ssh.handshake(dice, client, self._host.ip, self._openssh)
        for _ in caller.refused_at:
            messages += ssh.login(dice, accepted=False)
        if visit:
            messages += ssh.login(dice, accepted=True)
            for pause_us, line in _paced(visit.start, [*caller.commands, (visit.end, "exit")]):
                messages.append(ask(filler(dice, 36 + len(line)), pause_us))
                messages.append(answer(filler(dice, int(dice.skewed(110, 1400)))))
        end = visit.end if visit else caller.refused_at[-1] + 0.4
        start_us, duration_us = _micro(caller.start - skew), _micro(end - caller.start)
        link = Link(caller.client, caller.port, self._host, 22, start_us, duration_us)
        return Connection(tcp(dice, link, Dialogue(messages)), label)

    def fetches(self, commands: Commands, label: str) -> Iterator[Connection]:
        """The downloads among these commands."""
        dice, web = self._dice, self._setting.machine.web
        for time, line in commands:
            if (found := _URL.search(line)) and found[0] in web:
                url, time = urlsplit(found[0]), time - self._setting.skew
                agent = next(agent for name, agent in _FETCHERS.items() if name in line)
                head = [f"GET {url.path} HTTP/1.1", f"Host: {url.netloc}", f"User-Agent: {agent}"]
                content = "application/octet-stream", web[found[0]]
                messages = [ask(_http(head)), answer(_http(_response(200, time), content))]
                if url.scheme == "https":
                    messages = _in_tls(dice, url.netloc, messages)
                port = 443 if url.scheme == "https" else 80
                self.downloads[found[0]] = self._outbound(url.netloc, port, time, messages, label)
                yield self.downloads[found[0]]

    def intruders_own(self, intrusion: Intrusion) -> Iterator[Connection]:
        """The stolen data's way out and, for a web shell, the reverse shell and its downloads."""
        dice, setting, site = self._dice, self._setting, intrusion.breach.drop_site
        commands = [(each.time, each.line) for each in intrusion.shell.typed]
        time, line = next((time, line) for time, line in commands if site in line)
        archive = setting.machine.files_at(time)[_ARCHIVE.findall(line)[0]].data
        if line.startswith("nc "):
            port, messages = int(line.split()[4]), [ask(archive)]
        elif "https://" in line:
            port, messages = 443, _in_tls(dice, "", [ask(archive), answer(bytes(120))])
        else:
            port, messages = (
                22,
                ssh.handshake(dice, self._openssh, site) + ssh.login(dice, accepted=True),
            )
            messages += ask(filler(dice, len(archive) + 120)), answer(filler(dice, 124))
        yield self._outbound(site, port, time - setting.skew, messages, "exfiltration")

        if intrusion.listener:
            address, opened = intrusion.listener
            later = [each for each in commands if each[0] > opened]
            messages = tls.handshake(dice, "")
            for pause_us, line in _paced(opened, later):
                messages.append(answer(tls.data(dice, len(line) + 22), pause_us))
                messages.append(ask(tls.data(dice, int(dice.skewed(60, 1400)))))
            seconds = intrusion.shell.time - opened
            yield self._outbound(
                address, 443, opened - setting.skew, messages, "remote_shell", seconds
            )
            yield from self.fetches(later, "tool_download")

    def _outbound(
        self,
        name: str,
        port: int,
        time: float,
        messages: list[Message],
        label: str = BENIGN,
        seconds: float | None = None,
    ) -> Connection:
        dice = self._dice
        if name not in self._outside:
            ip = name if name[-1].isdigit() else self._setting.cast.internet.address(dice)
            self._outside[name] = device(dice, ip, hops=dice.integer(7, 22), system="linux")
        link = self._link(self._host, self._outside[name], port, time)
        link = link._replace(duration_us=_micro(seconds) if seconds else None)
        return Connection(tcp(dice, link, Dialogue(messages, CLIENT_CLOSES)), label)

    def _link(self, client: Device, server: Device, port: int, time: float) -> Link:
        low, high = client.ports
        last = self._last_port.get(client.ip) or self._dice.integer(low, high)
        own = self._last_port[client.ip] = low + (last - low + self._dice.integer(1, 8)) % (
            high - low
        )
        return Link(client, own, server, port, _micro(time))


def _response(status: int, time: float, extra: Sequence[str] = ()) -> list[str]:
    line = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}"
    return [line, "Server: nginx", f"Date: {formatdate(time, usegmt=True)}", *extra]


def _http(head: Sequence[str], body: Body = ("", b"")) -> bytes:
    content_type, content = body
    lines = [*head, *[f"Content-Type: {content_type}"] * bool(content_type)]
    if content or head[0].startswith("HTTP/"):
        lines.append(f"Content-Length: {len(content)}")
    return "\r\n".join([*lines, "", ""]).encode() + content


def _in_tls(dice: Dice, server_name: str, messages: Sequence[Message]) -> list[Message]:
    sealed = [each._replace(data=tls.data(dice, len(each.data) + 22)) for each in messages]
    return tls.handshake(dice, server_name) + sealed


def _paced(start: float, commands: Commands) -> Iterator[tuple[int, str]]:
    """Each command, with the microseconds since the one before."""
    for time, line in commands:
        yield _micro(time - start), line
        start = time


def _micro(seconds: float) -> int:
    return round(seconds * SECOND)
