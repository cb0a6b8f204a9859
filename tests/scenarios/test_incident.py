"""The three sources tell one story. Each check reads only the evidence and the key."""

import hashlib
import re
from functools import lru_cache

import pytest
import tshark
from everything import REGISTRY

TASK = REGISTRY.find("incident/breach")
ACCESS_LINE = re.compile(r'(\S+) - - \[(.+?)\] "(\S+) (\S+) HTTP/1.0" (\d+) (\d+) "-" "(.*)"')
SSH_LINE = re.compile(r"^.*(?:Accepted|Failed) \w+ for .* from (\S+) port (\d+)", re.MULTILINE)


def seeds(quick, slow):
    marked = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, slow)]
    return pytest.mark.parametrize("seed", [*range(quick), *marked])


@lru_cache(maxsize=1)
def incident(seed):
    return TASK.scenario(("test", seed))


def dialogues(capture):
    """Each connection's first packet, frame numbers, and what either side sent."""
    for conversation in capture.conversations:
        packets = [capture.packet(number) for number in conversation.numbers]
        sent, received = (
            b"".join(each.payload for each in packets if (each.src == packets[0].src) is forward)
            for forward in (True, False)
        )
        yield packets[0], set(conversation.numbers), sent, received


def text_of(host, *folders):
    paths = [path for folder in folders for path in host.tree.under(folder)]
    return "\n".join(host.tree.files[path].text.decode() for path in paths)


def relayed_to(packet):
    return re.search(r"the host \((\S+)\)", packet.site)[1]


def check_requests(scenario):
    packet, host, gateway = scenario.parts
    relayed = [each for each in dialogues(packet.capture) if b" HTTP/1.0\r\n" in each[2]]
    logged = ACCESS_LINE.findall(text_of(host, "/var/log/nginx"))
    backlog = gateway.traffic.backlog
    assert len(backlog) > 300
    for request, (first, _, sent, received), line in zip(backlog, relayed, logged, strict=True):
        proxy, stamp, *said = line
        size = len(received.partition(b"\r\n\r\n")[2])
        assert sent.startswith(f"{request.method} {request.target} HTTP".encode())
        assert f"User-Agent: {request.user_agent}\r\n".encode() in sent
        assert received.startswith(b"HTTP/1.1 %d " % request.status_code)
        assert said == [
            request.method, request.target, str(request.status_code), str(size), request.user_agent,
        ]  # fmt: skip
        assert proxy == first.src != request.ip
        assert first.time_us / 1e6 == pytest.approx(request.timestamp, abs=0.001)
        assert 0 <= request.timestamp + scenario.clock_skew - host.clock.read(stamp) < 1


def check_ssh(scenario):
    packet, host, _ = scenario.parts
    began = packet.capture.packet(1).time_us / 1e6
    on_the_wire = {
        (first.src, first.src_port): first.time_us / 1e6
        for first, *_ in dialogues(packet.capture)
        if first.dst_port == 22
    }
    is_debian = "ID=debian" in text_of(host, "/etc")
    for first, _, _, received in dialogues(packet.capture):
        if first.dst_port == 22 and b"SSH-" in received and first.dst == relayed_to(packet):
            assert (b"Debian" in received) == is_debian and b"Ubuntu" not in received
    for line in SSH_LINE.finditer(text_of(host, "/var/log")):
        time = host.clock.read_line(line[0]) - scenario.clock_skew
        if time > began + 15:
            assert -1 <= time - on_the_wire[line[1], int(line[2])] <= 12


def check_links(scenario):
    (packet, host, gateway), key = scenario.parts, scenario.key
    connections = list(dialogues(packet.capture))
    ((first, _, _, received),) = (c for c in connections if c[1] == key.links.download_packets)
    tool = received.partition(b"\r\n\r\n")[2]
    assert hashlib.sha256(tool).hexdigest() == key.host.report.backdoor_sha256
    assert any(host.tree.files[path].data == tool for path in key.host.report.modified_files)
    start, end = key.host.spans["persistence"]
    assert start <= first.time_us / 1e6 + scenario.clock_skew <= end + 1

    relayed = [each for each in connections if b" HTTP/1.0\r\n" in each[2]]
    exchanges = list(zip(gateway.traffic.backlog, relayed, strict=True))
    ((entry, (_, frames, sent, received)),) = (
        each for each in exchanges if each[0].request_id == key.links.entry_request_id
    )
    assert frames <= key.packet.malicious
    assert entry.timestamp + scenario.clock_skew < key.host.spans["login"][0]
    yields = [key.host.report.compromised_user, *key.host.report.modified_files]
    assert any(each.rpartition("/")[2].encode() in sent + received for each in yields)
    cookie = re.search(rb"Cookie: (\S+)", sent)[1]
    earliest = next(request for request, each in exchanges if cookie in each[2] + each[3])
    assert earliest.ip == key.links.first_attacker_ip != entry.ip


def check_what_is_missing(scenario):
    (packet, host, gateway), key = scenario.parts, scenario.key
    address = re.compile(rf"(?<![\d.]){re.escape(key.host.report.initial_ip)}(?!\d)")
    assert not address.search(text_of(host, "/"))
    clients = {each.src for each in packet.capture.packets}
    assert key.host.report.initial_ip in clients | {each.ip for each in gateway.traffic.backlog}
    # The capture has the cookie that settles two links, but neither of their answers.
    assert key.links.first_attacker_ip not in clients
    assert not any(b"req_0" in each.payload for each in packet.capture.packets)
    # The gateway has those answers, among requests that it cannot tell apart.
    backlog = gateway.traffic.backlog
    (entry,) = (each for each in backlog if each.request_id == key.links.entry_request_id)
    assert sum((e.ip, e.path, e.status_code) == (entry.ip, entry.path, 200) for e in backlog) >= 4
    assert len({each.ip for each in backlog if each.path == "/" and each.status_code == 200}) >= 3


@seeds(6, 200)
def test_the_three_sources_agree_and_none_is_enough(seed):
    for check in (check_requests, check_ssh, check_links, check_what_is_missing):
        check(incident(seed))


@seeds(2, 20)
def test_tshark_finds_no_fault(seed, tmp_path):
    path = tmp_path / "incident.pcap"
    path.write_bytes(TASK.environment.files_of(incident(seed))[".pcap"])
    assert list(tshark.faults(path)) == []
    assert len(tshark.frames(path, "http.request")) > len(incident(seed).parts[2].traffic.backlog)
