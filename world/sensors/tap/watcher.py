"""Picks out the events that cross the core switch, and makes an exchange of each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from blueteam_env.world import events
from blueteam_env.world.dice import Dice
from blueteam_env.world.events import Event
from blueteam_env.world.organisation import Organisation
from blueteam_env.world.sensors.tap.connections import Connections, http
from blueteam_env.world.sensors.tap.exchange import Exchange
from blueteam_env.world.wire import dns, kerberos, tls
from blueteam_env.world.wire.dialogue import SERVER_CLOSES, Dialogue, answer, ask

# What stands at the edge: each one's last octet, and its purpose.
APPLIANCES = {
    "vpn": (2, "VPN server; its clients get inside addresses"),
    "gateway": (3, "ends the public site's TLS, and passes requests on from its own address"),
    "mail": (4, "takes mail from the internet"),
}


def appliance_address(organisation: Organisation, name: str) -> str:
    return f"{organisation.network}.0.{APPLIANCES[name][0]}"


def tunnel_ends(happened: Sequence[Event]) -> dict[tuple[str | None, int], float]:
    """When each VPN tunnel closed, by its address and the second in which it opened."""
    return {
        (each.address, round(each.at - each.duration)): each.at
        for each in happened
        if isinstance(each, events.Tunnel) and each.action == "down"
    }


class Watcher:
    def __init__(
        self, dice: Dice, org: Organisation, span: tuple[float, float], happened: Sequence[Event]
    ) -> None:
        self._dice, self._org, self._happened, self._end = dice, org, happened, span[1]
        self._connections = Connections(dice, org, span[0], happened)
        self._closed = tunnel_ends(happened)
        self._from: defaultdict[str | None, list[events.Connection]] = defaultdict(list)
        for event in happened:
            if isinstance(event, events.Connection):
                self._from[event.source].append(event)

    def exchanges(self) -> Iterator[Exchange]:
        for event in self._happened:
            if made := self._exchange(event):
                made.duration = min(made.duration, self._end - event.at)
                yield made

    def _exchange(self, e: Event) -> Exchange | None:
        match e:
            case events.Connection() if self._is_inside(e.source) and e.source != e.destination:
                # A private device sends only what is meant for the organisation through the VPN.
                if e.peer or e.machine.role != "outside":
                    return self._connections.exchange(e)
            case events.Lookup() if e.machine.role not in ("outside", "dc"):
                return self._lookup(e)
            case events.Authentication() if e.kind != "ntlm" and e.client is not e.machine:
                return self._ticket(e) if self._is_inside(e.source) else None
            case events.Tunnel() if e.action != "down":
                return self._tunnel(e)
            case events.Request():
                return self._request(e)
            case events.Mail() if not e.sender.endswith(self._org.domain):
                return self._mail(e)
        return None

    def _is_inside(self, address: str) -> bool:
        return address.startswith(f"{self._org.network}.")

    def _lookup(self, e: events.Lookup) -> Exchange:
        resolver, dice = self._org.roles["dc"][0], self._dice
        said = e.answer or dice.noise(12).hex()
        record = dns.address(said) if e.answer else tls.sized(said.encode(), 1)
        kind, ttl = (dns.A, dice.integer(20, 3600)) if e.answer else (dns.TXT, 1)
        dialogue = Dialogue(dns.lookup(dice, e.name, kind, [record], ttl=ttl))
        made = Exchange(e, e.source, resolver.address(e.at), 53, "dns", dialogue, is_udp=True)
        made.client_name, made.server_name = e.machine.name, resolver.name
        made.log("zeek_dns", query=e.name, qtype_name=e.record_type, answers=said)
        return made

    def _ticket(self, e: events.Authentication) -> Exchange:
        realm, is_first = self._org.realm.upper(), e.kind == "tgt"
        service = f"host/{e.service[:-1]}" if e.service.endswith("$") else e.service
        service = f"krbtgt/{realm}" if is_first else service
        cipher = kerberos.RC4 if e.is_weak else kerberos.AES
        messages = kerberos.ticket_request(
            self._dice, e.at, realm, e.account.name, service, cipher, is_granted=not e.has_failed
        )
        made = Exchange(e, e.source, e.machine.address(e.at), 88, "krb", Dialogue(messages))
        made.client_name, made.server_name = e.client.name, e.machine.name
        named = "rc4-hmac" if e.is_weak else "aes256-cts-hmac-sha1-96"
        made.log(
            "zeek_kerberos",
            request_type="AS" if is_first else "TGS",
            client=e.account.name,
            service=service.partition("/")[0] if is_first else service,
            success="TF"[e.has_failed],
            cipher=None if e.has_failed else named,
            error_msg="KDC_ERR_PREAUTH_FAILED" if e.has_failed else None,
        )
        return made

    def _tunnel(self, e: events.Tunnel) -> Exchange:
        made = self._inbound(e, e.uplink.ip, "vpn", 443)
        made.dialogue = Dialogue(self._connections.tls(made, f"vpn.{self._org.domain}", "openssl"))
        if e.action == "up":
            made.duration = self._closed.get((e.address, round(e.at)), self._end) - e.at
            inside = [c for c in self._from[e.address] if 0 <= c.at - e.at <= made.duration]
            idle = int(made.duration * self._dice.skewed(20, 200))
            made.sent = idle + sum(each.sent for each in inside)
            made.received = idle + sum(each.received for each in inside)
        return made

    def _request(self, e: events.Request) -> Exchange:
        gateway = appliance_address(self._org, "gateway")
        made = Exchange(e, gateway, e.machine.address(e.at), 80, None, Dialogue(()))
        made.client_name, made.server_name = "gateway", e.machine.name
        made.sent, made.received = e.sent, e.received
        asked = (e.method, f"www.{self._org.domain}", e.uri, e.user_agent, e.status)
        messages = http(self._dice, made, *asked, {"X-Forwarded-For": e.uplink.ip})
        made.dialogue = Dialogue(messages, SERVER_CLOSES)
        return made

    def _mail(self, e: events.Mail) -> Exchange:
        made = self._inbound(e, e.source, "mail", 25)
        body = "\r\n".join(filter(None, (e.link, e.attachment and f"Attached: {e.attachment}")))
        letter = f"From: {e.sender}\r\nTo: {e.recipient}\r\nSubject: {e.subject}\r\n\r\n{body}"
        envelope = f"MAIL FROM:<{e.sender}>\r\nRCPT TO:<{e.recipient}>\r\nDATA"
        turns = (
            (answer, f"220 mail.{self._org.domain} ESMTP"),
            (ask, f"EHLO mail.{e.sender.partition('@')[2]}"),
            (answer, f"250-mail.{self._org.domain}\r\n250 PIPELINING"),
            (ask, envelope),
            (answer, "250 Ok\r\n250 Ok\r\n354 Go ahead"),
            (ask, f"{letter}\r\n."),
            (answer, "250 Queued"),
        )
        made.service = "smtp"
        made.dialogue = Dialogue([say(f"{words}\r\n".encode()) for say, words in turns])
        made.log("zeek_smtp", mailfrom=e.sender, rcptto=e.recipient, subject=e.subject)
        return made

    def _inbound(self, e: Event, source: str, appliance: str, port: int) -> Exchange:
        address = appliance_address(self._org, appliance)
        return Exchange(e, source, address, port, None, Dialogue(()), server_name=appliance)
