import pytest
import tshark
from packet_stories import saved, staged

from blueteam_env.scenarios.packet.activities import activities
from blueteam_env.scenarios.packet.catalogue import entries
from blueteam_env.scenarios.packet.scenario import PATTERNS

POST = 'http.request.method == "POST"'
LOGIN = f'{POST} and urlencoded-form.key matches "^(pass|pwd)"'
SYN_PROBE = "tcp.flags == 2 and tcp.window_size_value == 1024 and tcp.hdr_len == 24"
# How Wireshark knows each tool.
MARKS = {
    "loic": 'http.request.version == "HTTP/1.0" and not http.host',
    "hoic": 'http.request.version == "HTTP/1.0" and http.referer and http.accept == "*/*"',
    "syn_flood": "tcp.flags == 2 and tcp.hdr_len == 24",
    "udp_flood": "udp.dstport in {80, 8080}",
    "hulk": 'http.request.uri.query matches "(?-i)^[A-Z]+=[A-Z]+$" and http.connection == "close"',
    "goldeneye": 'http.cache_control and http.connection == "keep-alive"',
    "slowloris": 'tcp.payload matches "^X-a: "',
    "slow_body": 'tcp.payload matches "^&\\\\w+=\\\\w+$"',
    "slow_read": "tcp.analysis.window_full",
    "heartbleed": "tls.heartbeat_message.type == 1 and tls.record.length == 3",
    "patator": LOGIN,
    "hydra": f'{LOGIN} and http.request.version == "HTTP/1.0"',
    "password_spray": LOGIN,
    "credential_stuffing": LOGIN,
    "reflected_xss": 'http.request.uri matches "%3C|alert"',
    "stored_xss": 'urlencoded-form.value matches "<script|on[a-z]+=|alert"',
    "manual_sql_injection": 'http.request.uri matches "%27|%22"',
    "sqlmap": 'http.request.uri matches "and|select|order|waitfor" and http.connection == "close"',
    "syn_scan": SYN_PROBE,
    "connect_scan": "tcp.flags == 2 and tcp.options.sack_perm",
    "stealth_scan": "tcp.flags.fin == 1 and tcp.flags.ack == 0",
    "host_sweep": SYN_PROBE,
    "ssh_guessing": "ssh.message_code == 31",
    "iodine": "dns.qry.type == 10 and dns.qry.name.len > 100",
    "dnscat": 'dns.txt matches "^[0-9a-f]+$"',
    "dns_exfiltration": "dns.qry.type == 1 and dns.qry.name.len > 80",
    "cookie_beacon": "len(http.cookie) == 172",
    "polling_agent": f"{POST} and json",
    "tls_beacon": "tls.handshake.type == 1 and not tls.handshake.extensions_server_name",
    "http_upload": 'http.request.method == "PUT" and http.content_length > 40000',
    "tls_upload": "tls.record.length == 16384",
    "raw_upload": "data.len == 1448",
}


@pytest.fixture(scope="module")
def every_activity(tmp_path_factory):
    """A capture of each activity in turn, with the activity and stream of each frame."""
    packets, owners = [], []
    for name in sorted(activities().keys() - {"opaque"}):
        capture = staged(name).capture
        packets += capture.packets
        owners += [(name, capture.conversation(n).numbers[0]) for n in range(1, len(capture) + 1)]
    return saved(tmp_path_factory.mktemp("activities"), packets), owners


def test_every_connection_of_an_attack_bears_its_tools_mark(every_activity):
    path, owners = every_activity
    attacks = [name for name, each in activities().items() if each.pattern in PATTERNS]
    selected = tshark.frames_of_each(path, [MARKS[name] for name in attacks])
    marked = {
        owners[number - 1]
        for name in attacks
        for number in selected[MARKS[name]]
        if owners[number - 1][0] == name
    }
    assert marked == {owner for owner in owners if owner[0] in attacks}


def test_only_heartbleed_probes_are_malformed(every_activity):
    path, owners = every_activity
    faults = tshark.faults(path)
    assert faults == tshark.frames(path, MARKS["heartbleed"])
    assert {owners[number - 1][0] for number in faults} == {"heartbleed"}


def test_the_catalogue_shows_every_family_with_its_techniques():
    listed = entries()
    assert {entry.name.partition(":")[0] for entry in listed} == set(PATTERNS)
    assert all(entry.techniques and entry.summary for entry in listed)
    assert any("GET /" in entry.example for entry in listed)
