"""Small packet scenarios for tests: one activity, or a few rows."""

from blueteam_env.evidence.packets.record import TCP
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.draws import draw
from blueteam_env.scenarios.packet.activities import activities
from blueteam_env.scenarios.packet.flow import Flow
from blueteam_env.scenarios.packet.generator import generate
from blueteam_env.scenarios.packet.planner import plan
from blueteam_env.scenarios.packet.scenario import PacketScenario
from blueteam_env.scenarios.packet.stage import Stage
from blueteam_env.scenarios.packet.story import background
from blueteam_env.scenarios.packet.synthesiser import Synthesiser, assemble

START_US = 1_750_000_000_000_000
TIERS = ("easy", "medium", "hard", "expert")


def generated(tier, index):
    return generate(tier, draw(f"packet/{tier}", 1, "test", index))


def staged(name, seed=0, *, everyday=0):
    """One occurrence of an activity, among about so many packets of everyday traffic."""
    dice = Dice(f"{name} {seed}".encode())
    stage = Stage(dice, draw_cast(dice), START_US, 600_000_000)
    flows = plan(stage, activities()[name], packets=100) + background(stage, everyday)
    capture, key = assemble(Synthesiser(dice, stage.site).render(flows))
    return PacketScenario(tier="expert", key=key, capture=capture, site=stage.describe())


def row(label, packets, sizes=(None, None), *, port=80, protocol=TCP, seconds=2.0, client=1):
    """A measured row."""
    src = f"10.1.{client // 250}.{client % 250 + 1}"
    ends = src, 40_000, "10.2.0.1", port, protocol
    return Flow(label, START_US + client * 10**8, round(seconds * 1e6), *ends, *packets, *sizes)


def saved(folder, packets):
    path = folder / "capture.pcap"
    path.write_bytes(pcap_bytes(packets))
    return path
