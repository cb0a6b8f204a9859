"""The attack families, each with a line of its own traffic."""

from blueteam_env.evidence.packets.summaries import exchange
from blueteam_env.evidence.packets.text import shortened
from blueteam_env.scenarios.cast import draw_cast
from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.internet import DOCUMENTATION_PREFIXES, Internet
from blueteam_env.scenarios.packet.activities import Activity, variants
from blueteam_env.scenarios.packet.dialogue import SECOND
from blueteam_env.scenarios.packet.planner import plan
from blueteam_env.scenarios.packet.scenario import PATTERNS
from blueteam_env.scenarios.packet.stage import Stage
from blueteam_env.scenarios.packet.synthesiser import Synthesiser, assemble

_EXAMPLE_LENGTH = 90


def entries() -> list[Entry]:
    """One entry for each variant of each family."""
    return [
        Entry(f"{pattern}: {each.name}", each.summary, each.techniques, _example(each))
        for pattern in PATTERNS
        for each in variants(pattern)
    ]


def _example(attack: Activity) -> str:
    dice = Dice(attack.name.encode())
    cast = draw_cast(dice, Internet(DOCUMENTATION_PREFIXES))
    stage = Stage(dice, cast, int(cast.day.timestamp()) * SECOND, 600 * SECOND)
    flows = plan(stage, attack)
    capture, _ = assemble(Synthesiser(dice, stage.site).render(flows[:1]))
    (connection,) = capture.conversations
    said = exchange(capture, connection)
    words = said.request or f"[{','.join(capture.packet(1).flag_names)}] {said.state}"
    return (
        f"{len(flows)} connections like {connection.client} > "
        f"{connection.server}:{connection.server_port}, {len(capture)} packets, "
        f"{connection.sent}/{connection.received} bytes: {shortened(words, _EXAMPLE_LENGTH)}"
    )
