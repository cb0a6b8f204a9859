"""The tap's packets are well formed, and its tables say what tshark reads in them."""

import hashlib
import json
from collections import Counter
from ipaddress import ip_address

import pytest
import tshark
from taps import level, tapped

from blueteam_env.evidence.packets.tables import schema
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.packet.enterprise.generator import tap
from blueteam_env.world.dice import Dice
from blueteam_env.world.permits import opens_shell
from blueteam_env.world.sites import site

# A column of ours, and the field in which Wireshark shows the same.
FACTS = {
    ("zeek_dns", "query"): "dns.qry.name",
    ("zeek_ssl", "server_name"): "tls.handshake.extensions_server_name",
    ("zeek_ssl", "ja3"): "tls.handshake.ja3",
    ("zeek_kerberos", "client"): "kerberos.CNameString",
    ("zeek_ntlm", "username"): "ntlmssp.auth.username",
    ("zeek_smb_files", "name"): "smb2.filename",
    ("zeek_smb_files", "path"): "smb2.tree",
    ("zeek_ssh", "server"): "ssh.protocol",
}
HEADERS = (
    "frame.number",
    "ip.src",
    "ip.dst",
    "tcp.stream",
    "udp.stream",
    "tcp.dstport",
    "udp.dstport",
    "tcp.seq",
)


def table(rows, name):
    columns = [each.name for each in schema()[name].columns]
    return [dict(zip(columns, row, strict=True)) for row in rows.get(name, ())]


def check_with_tshark(recording, path):
    path.write_bytes(pcap_bytes(recording.packets))
    assert tshark.faults(path) == []
    streams, counts, last_seq, shown = {}, Counter(), {}, set()
    for number, src, dst, tcp, udp, *rest in tshark.fields(
        path, *HEADERS, *FACTS.values(), options=["-Eaggregator=|"]
    ):
        stream = ("tcp", int(tcp)) if tcp else ("udp", int(udp))
        first = streams.setdefault(stream, (int(number), src, dst, int(rest[0] or rest[1])))
        counts[stream] += 1
        last_seq[stream, src] = int(rest[2] or 0)
        said = zip(FACTS.values(), rest[3:], strict=True)
        shown |= {(first[0], name, each) for name, values in said for each in values.split("|")}
    ours = {(row["proto"], row["stream"]): row for row in table(recording.rows, "zeek_conn")}
    ends = ("frame", "id_orig_h", "id_resp_h", "id_resp_p")
    assert {key: tuple(map(row.get, ends)) for key, row in ours.items()} == streams
    assert {key: row["packets"] for key, row in ours.items()} == counts
    for key, row in ours.items():
        if row["proto"] == "tcp" and row["conn_state"] == "SF":  # a SYN, and perhaps a FIN, count
            assert last_seq[key, row["id_orig_h"]] - row["orig_bytes"] in (1, 2)
            assert last_seq[key, row["id_resp_h"]] - row["resp_bytes"] in (1, 2)
    told = {
        (row["frame"], field, row[column])
        for (name, column), field in FACTS.items()
        for row in table(recording.rows, name)
        # Wireshark takes whatever is on port 443 for TLS.
        if row[column]
        and not (name == "zeek_ssh" and ours["tcp", row["stream"]]["id_resp_p"] == 443)
    }
    assert told
    assert told - shown == set()


def test_tshark_agrees_with_the_tables_of_every_protocol(tmp_path):
    recording = tapped(0).recording
    services = {row["service"] for row in table(recording.rows, "zeek_conn")}
    assert services >= {"ssl", "quic", "dns", "smb", "krb", "rdp", "ssh", "ntp", "smtp", "dce_rpc"}
    check_with_tshark(recording, tmp_path / "small.pcap")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("number", range(1, 11))
def test_tshark_agrees_at_every_level(number, seed, tmp_path):
    recording = tap(level(number), Dice(bytes([seed])), has_intruder=True).recording
    check_with_tshark(recording, tmp_path / "level.pcap")


def test_a_lost_segment_comes_twice():
    sent = Counter(
        (p.src, p.src_port, p.seq) for p in tapped(0).recording.packets if p.seq and p.payload
    )
    assert 0.003 < sum(count > 1 for count in sent.values()) / len(sent) < 0.03


def test_the_gateway_hides_its_clients_behind_its_own_address():
    passed_on = [
        row for row in table(tapped(0).recording.rows, "zeek_http") if row["x_forwarded_for"]
    ]
    assert {row["orig_name"] for row in passed_on} == {"gateway"}
    assert all(ip_address(row["x_forwarded_for"]).is_global for row in passed_on)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 12))]
)
def test_a_ticket_vouches_for_every_honest_outsider_and_for_no_intruder(seed):
    traffic = tapped(seed).traffic
    world, outsiders = traffic.history.world, Counter()
    for visit in traffic.visits:
        if visit.way in ("desk", "home"):
            continue
        connections = [each for each in visit.events if hasattr(each, "peer")]
        shells = [each for each in connections if opens_shell(each, world.provenance[each])]
        uploads = [each for each in connections if not each.peer and each.sent >= 1e7]
        names = {
            row["id_resp_h"]: row["resp_name"]
            for row in table(tapped(seed).recording.rows, "zeek_conn")
        }
        wanted = [(each.at, each.peer.name) for each in shells]
        wanted += [
            (each.at, names[each.destination]) for each in uploads if each.destination in names
        ]
        origins = {visit.device.name, visit.device.uplink.ip}
        if visit.channel:
            origins = {visit.channel, site(visit.channel).owner or visit.channel}
        vouches = any(
            any(origin in ticket.summary for origin in origins)
            and (not visit.channel or visit.machine.name in ticket.summary)
            and all(
                ticket.starts <= at <= ticket.ends and to in ticket.summary for at, to in wanted
            )
            for ticket in world.tickets
        )
        assert vouches == (visit.intruder is None)
        outsiders[vouches] += 1
    assert outsiders[True] >= 3


@pytest.mark.parametrize(
    ("number", "seed", "expected"),
    [(1, 0, "d165440977f9"), (2, 1, "394432ef0b8d"), (None, 0, "17e4dbfeae02")],
)
def test_a_seed_keeps_its_packets_and_tables(number, seed, expected):
    made = tap(level(number), Dice(bytes([seed])), has_intruder=True) if number else tapped(seed)
    rows = json.dumps(made.recording.rows, sort_keys=True).encode()
    assert hashlib.sha256(pcap_bytes(made.recording.packets) + rows).hexdigest()[:12] == expected
