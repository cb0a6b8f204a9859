"""Attacks and their twins in a user's own capture."""

import json
import re
from dataclasses import replace
from statistics import fmean

import pytest
import tshark
from commands import command

from blueteam_env.baselines.agent import act
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.evaluation.audit.unseen_capture import accuse
from blueteam_env.evidence.packets.capture import Capture
from blueteam_env.evidence.packets.decoder import Decoder
from blueteam_env.evidence.packets.record import ACK, ETHERNET, SYN, Frame
from blueteam_env.evidence.packets.wire import frame_of
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.backgrounds.capture import real_network
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import device
from blueteam_env.scenarios.packet.dialogue import SECOND, Dialogue, answer, ask
from blueteam_env.scenarios.packet.surface import rows
from blueteam_env.scenarios.packet.synthesiser import Connection, assemble
from blueteam_env.scenarios.packet.transport import Link, tcp

SERVER, INTRUDER, VLAN = "192.168.7.20", "91.200.1.1", b"\x81\x00\x00\x2a"
SERVER_MAC, ROUTER_MAC = b"\x00\x1b\x21\x01\x02\x03", b"\x00\x0c\x29\x0a\x0b\x0c"
AGENT = "Mozilla/5.0 (Windows NT 6.1; rv:40.0) Gecko/20100101 Firefox/40.0"
SEEDS = range(3)


def visits():
    """Ten minutes of a wiki on VLAN 42, whose server has a window of its own."""
    dice = Dice(b"wiki")
    server = replace(device(dice, SERVER, hops=0, system="linux"), ttl=63)
    for number in range(60):
        client = device(dice, INTRUDER if number % 6 == 0 else f"62.30.{number}.4", hops=9)
        target = dice.pick(["/wiki/Main", "/wiki/Help", "/find?words=owls", "/user/login"])
        request = f"GET {target} HTTP/1.1\r\nHost: wiki.example\r\nUser-Agent: {AGENT}\r\n\r\n"
        reply = b"HTTP/1.1 200 OK\r\nServer: lighttpd/1.4.35\r\nContent-Length: 0\r\n\r\n"
        link = Link(client, 50_000 + number, server, 80, (1_440_000_000 + 10 * number) * SECOND)
        for packet in tcp(dice, link, Dialogue([ask(request.encode()), answer(reply)])):
            is_reply = packet.src == SERVER
            packet = packet._replace(window=14_480) if is_reply else packet
            frame = frame_of(packet)
            macs = ROUTER_MAC + SERVER_MAC if is_reply else SERVER_MAC + ROUTER_MAC
            data = macs + VLAN + frame.data[12:]
            yield packet._replace(frame=frame._replace(data=data, length=len(data)))


@pytest.fixture(scope="module")
def pcap(tmp_path_factory):
    path = tmp_path_factory.mktemp("wiki") / "wiki.pcap"
    path.write_bytes(pcap_bytes(sorted(visits())))
    return path


@pytest.fixture(scope="module")
def own(imported, pcap):
    return imported("capture", pcap, "packet/medium", "--ignore", f"ip.src == {INTRUDER}")


def test_each_seed_has_another_stretch_and_other_attacks_that_the_key_finds(own):
    assert len({own[seed].capture.packets[0].time_us for seed in SEEDS}) == len(SEEDS)
    assert len({own[seed].key.malicious for seed in SEEDS}) == len(SEEDS)
    assert {own.score(own[seed], own.solution(own[seed])) for seed in SEEDS} == {1}


@pytest.mark.parametrize("seed", SEEDS)
def test_attacks_aim_at_the_real_server_which_answers_as_it_really_does(own, seed):
    capture, key = own[seed].capture, own[seed].key
    web = [k for k, pattern in key.session_roles.items() if pattern.startswith("web_")]
    packets = [capture.packet(number) for name in web for number in key.sessions[name]]
    replies = [each for each in packets if each.src == SERVER]
    assert all(SERVER in (each.src, each.dst) for each in packets)
    assert {each.frame.data[:16] for each in replies} == {ROUTER_MAC + SERVER_MAC + VLAN}
    assert {(each.ttl, each.window) for each in replies if each.flags == SYN | ACK} == {
        (63, 14_480)
    }
    assert {each.dst[:6] for each in replies} == {"62.30."}
    text = b"".join(each.payload for each in packets).decode()
    assert set(re.findall(r"\r\n(?:Host|Server): (.*)\r", text)) == {
        "wiki.example",
        "lighttpd/1.4.35",
    }
    assert set(re.findall(r"Firefox/(\d+)", text)) <= set(map(str, range(34, 41)))
    assert "POST /user/login " in text


def test_ignored_connections_are_in_the_brief_and_count_neither_way(own):
    scenario = own[0]
    theirs = {n for n, each in enumerate(scenario.capture.packets, 1) if INTRUDER in each[1:3]}
    assert scenario.key.ignored == theirs != set()
    [listed] = re.findall(r"no part of this case: (tcp\.stream in \{.*?\})", own.brief(scenario))
    flag = act("group_into_session", session_name="old", filter=listed, pattern_type="ddos")
    assert own.score(scenario, [flag, *own.solution(scenario)]) == 1


def test_the_unseen_form_wins_where_only_attacks_are_added_and_loses_among_twins(own):
    real = real_network(own.task.task.background).capture
    scenario = own[0]
    attack = [scenario.capture.packet(n) for n in sorted(scenario.key.sessions["campaign_1"])]
    capture, key = assemble([Connection(real.packets), Connection(attack, "web_xss")])
    naive = replace(scenario, capture=Capture(capture.packets), key=key)
    for variant in ("", "wording"):
        assert own.score(naive, accuse(naive, real, variant)) > 0.9
        assert fmean(own.score(own[n], accuse(own[n], real, variant)) for n in SEEDS) <= 0.25


def test_the_audits_surface_rows_pass_over_frames_that_are_not_ip(own):
    arp = Frame(0, ETHERNET, 60, ROUTER_MAC + SERVER_MAC + b"\x08\x06" + bytes(46))
    capture = Capture([*own[0].capture.packets, Decoder().decode(arp)])
    assert len(rows(replace(own[0], capture=capture))) == len(rows(own[0])) > 0


def test_inject_alone_writes_one_scenario_that_tshark_finds_sound(pcap, tmp_path):
    options = "--inject", "easy", "--seed", 2, "--out", tmp_path, "--json"
    summary = json.loads(command("import", "capture", pcap, *options))
    task = Registry(tmp_path).find("packet/wiki")
    assert (task.task.generator, task.task.max_steps) == (None, 40)
    assert summary["attacks"] == {"ddos": len(task.scenario().key.malicious)}
    assert tshark.faults(tmp_path / "wiki.pcap") == []
    assert tshark.frames(tmp_path / "wiki.pcap", "not vlan.id == 42") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--inject", "packet/enterprise"], "takes a packet task, one of packet/easy"),
        (["--inject", "easy", "--attack", "ddos=tcp"], "takes no --attack"),
        (["--inject", "easy", "--background", "--ignore", "tcp.prot == 1"], "--ignore"),
        (["--seed", "1", "--attack", "ddos=tcp"], "--seed chooses"),
    ],
)
def test_bad_options_are_refused(pcap, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        command("import", "capture", pcap, *options, "--out", tmp_path)


def test_the_capture_is_never_written_over(pcap):
    options = "--inject", "easy", "--background", "--out", pcap.parent, "--force"
    with pytest.raises(InputError, match="is being imported"):
        command("import", "capture", pcap, *options)
