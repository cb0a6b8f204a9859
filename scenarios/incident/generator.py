"""Tells one story, renders it three times, and reads the keys off it."""

from collections.abc import Sequence
from dataclasses import dataclass

from blueteam_env.graders.incident import LinksKey
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.gateway import assembly
from blueteam_env.scenarios.gateway.attacks.attack import Attack
from blueteam_env.scenarios.gateway.scenario import GatewayScenario
from blueteam_env.scenarios.host.decoys import live
from blueteam_env.scenarios.host.generate import collect
from blueteam_env.scenarios.host.scenario import HostScenario
from blueteam_env.scenarios.host.staff import Staff
from blueteam_env.scenarios.incident import bystanders
from blueteam_env.scenarios.incident.intrusion import Intrusion, intrude
from blueteam_env.scenarios.incident.scenario import IncidentScenario, combine
from blueteam_env.scenarios.incident.setting import HOST_TIER, Setting, draw_setting
from blueteam_env.scenarios.incident.site import Exchange
from blueteam_env.scenarios.incident.ways_in import INTRUDER, WAYS_IN, WayIn
from blueteam_env.scenarios.incident.wire import Sensor
from blueteam_env.scenarios.packet import synthesiser
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.packet.scenario import PacketScenario

PATTERNS = (
    "web_probe",
    "web_sql_injection",
    "web_xss",
    "web_bruteforce",
    "web_shell",
    "ssh_bruteforce",
    "remote_shell",
    "tool_download",
    "exfiltration",
)
_HONEST_REQUESTS = 300  # before the episode begins
_BATCH, _BATCHES = 12, 99
_HOSTILE_SHARE = 0.2


@dataclass(frozen=True)
class Story:
    """Everything that happened."""

    setting: Setting
    way_in: WayIn
    first_ip: str
    entry: Exchange
    intrusion: Intrusion
    exchanges: Sequence[Exchange]  # in order of time
    ongoing: Sequence[Attack]


def generate(_tier: str, draw: Draw) -> IncidentScenario:
    story = tell(draw.dice)
    host = _on_the_host(story)
    gateway = _at_the_gateway(story, draw.dice.fork("gateway"))
    packet, download = _on_the_wire(story, draw.dice.fork("wire"))
    techniques = {bystanders.PROBING, *host.key.techniques, *gateway.key.techniques}
    links = LinksKey(
        first_attacker_ip=story.first_ip,
        entry_request_id=gateway.traffic.backlog[story.exchanges.index(story.entry)].request_id,
        download_packets=download,
        techniques=tuple(sorted(techniques.union(story.way_in.techniques))),
    )
    return combine((packet, host, gateway), links, story.setting.skew)


def tell(dice: Dice) -> Story:
    setting = draw_setting(dice.fork("setting"))
    cast, machine = setting.cast, setting.machine
    # A web shell leaves no shell history, so it is fair only on a host that logs what is run.
    way_in = dice.pick([w for w in WAYS_IN.values() if machine.audited or w.pattern != "web_shell"])

    scout, client = cast.internet.stranger(dice), cast.internet.stranger(dice)
    time = bystanders.probe(setting, dice, scout, setting.start + dice.uniform(60, 1200), INTRUDER)
    foothold = way_in.play(setting, dice, client, time + dice.uniform(200, 700))
    intrusion = intrude(setting, dice, foothold, client)
    since = setting.end - dice.uniform(600, 1200)
    bystanders.keep_at_it(setting, dice, foothold.sequel, since, way_in.pattern, INTRUDER)

    dice = dice.fork("bystanders")
    noise = bystanders.make_noise(setting, dice)
    travellers = [cast.internet.stranger(dice) for _ in range(setting.host_tier.travellers)]
    busiest = intrusion.breach.spans["persistence"][0]
    live(Staff(machine, dice.fork("staff"), cast), setting.host_tier, travellers, busiest)
    seconds = setting.end - setting.start - 1
    honest = setting.customers.requests(dice, setting.start, seconds, _HONEST_REQUESTS)
    exchanges = setting.site.in_order(bystanders.serve_customers(setting, dice, honest))
    ongoing = [foothold.sequel, noise]
    return Story(setting, way_in, scout.ip, foothold.entry, intrusion, exchanges, ongoing)


def _on_the_host(story: Story) -> HostScenario:
    setting, machine = story.setting, story.setting.machine
    gateway_ip = setting.cast.servers["web"].ip
    for exchange in story.exchanges:
        request = exchange.request
        moment = machine.clock.at(request.timestamp + setting.skew)
        stamp = (
            f"{moment:%d}/{moment.ctime()[4:7]}/{moment:%Y:%H:%M:%S %z}"  # %b follows the locale
        )
        line = (
            f'{gateway_ip} - - [{stamp}] "{request.method} {request.target} HTTP/1.0" '
            f'{request.status_code} {len(exchange.received[1])} "-" "{request.user_agent}"'
        )
        machine.logs.add("/var/log/nginx/access.log", moment.timestamp(), line)
    return collect(HOST_TIER, machine, story.intrusion.breach)


def _at_the_gateway(story: Story, dice: Dice) -> GatewayScenario:
    setting = story.setting
    history = [each.request for each in story.exchanges]
    shown, withheld = _BATCH * _BATCHES, assembly.HIDDEN_REQUESTS
    hostile = round(_HOSTILE_SHARE * shown), round(_HOSTILE_SHARE * withheld)
    pace = (setting.end - setting.start) / len(history)
    later = setting.end + shown * pace
    traffic, key = assembly.assemble(
        dice,
        assembly.Schedule(len(history), _BATCH, _BATCHES),
        story.ongoing,
        visible=setting.customers.requests(dice, setting.end + 1, shown * pace, shown - hostile[0]),
        hidden=setting.customers.requests(dice, later + 1, withheld * pace, withheld - hostile[1]),
        hostile=hostile,
        history=history,
    )
    return GatewayScenario(tier="expert", key=key, traffic=traffic)


def _on_the_wire(story: Story, dice: Dice) -> tuple[PacketScenario, frozenset[int]]:
    """The capture, and the frames of the backdoor's download."""
    setting, sensor = story.setting, Sensor(story.setting, dice)
    callers = setting.machine.callers
    known = {each.client.ip for each in callers if each.visit}  # their failures are slips
    connections = [sensor.relayed(each) for each in story.exchanges]
    for caller in callers:
        visit = caller.visit
        if (visit.end if visit else caller.start + 15) - setting.skew < setting.start:
            continue
        hostile = bool(visit and visit.hostile)
        label = (
            "remote_shell" if hostile else BENIGN if caller.client.ip in known else "ssh_bruteforce"
        )
        connections.append(sensor.to_sshd(caller, label))
        connections += sensor.fetches(caller.commands, "tool_download" if hostile else BENIGN)
    connections += sensor.intruders_own(story.intrusion)

    # A connection that was open when the sensor started is seen from its middle.
    first_us = int(setting.start * SECOND)
    seen = [
        each._replace(packets=[packet for packet in each.packets if packet.time_us >= first_us])
        for each in connections
    ]
    capture, key = synthesiser.assemble([each for each in seen if each.packets])
    download = set(sensor.downloads[story.intrusion.breach.backdoor.url].packets)
    frames = frozenset(n for n, packet in enumerate(capture.packets, 1) if packet in download)
    servers = setting.cast.servers
    site = (
        f"The gateway ({servers['web'].ip}) relays requests to the host ({servers['app'].ip}). "
        "The capture holds the host's traffic with it, the office and the internet."
    )
    scenario = PacketScenario(tier="expert", key=key, capture=capture, patterns=PATTERNS, site=site)
    return scenario, frames
