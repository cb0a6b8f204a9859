"""The other environments' blind agents, alone and three at a time."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.gateway.blind import AGENTS as GATEWAY
from blueteam_env.baselines.host.blind import AGENTS as HOST
from blueteam_env.baselines.packet.blind import AGENTS as PACKET
from blueteam_env.envs.models import Observation


def in_turn(agents: list[Agent], first: Observation) -> Steps[None]:
    """Plays each agent up to its report. Only the last one's is submitted."""
    report = act("submit_report")
    for agent in agents:
        steps = agent(first)
        action = next(steps)
        while action["action_type"] != "submit_report":
            action = steps.send((yield action))
        report = action
    yield report


def guess_the_links(first: Observation) -> Steps[None]:
    """The busiest client, an early request and a packet from the middle."""
    busiest = first.output.partition("statuses latest\n")[2].partition(" ")[0]
    links = {"entry_request_id": "req_0080", "download_packet_id": "pkt_2000"}
    yield act("submit_report", report=links | {"first_attacker_ip": busiest})


def guess_the_web_user(_first: Observation) -> Steps[None]:
    yield act("submit_report", report={"compromised_user": "www-data"})


AGENTS: dict[str, Agent] = {
    **PACKET,
    **HOST,
    **GATEWAY,
    "guess_the_links": guess_the_links,
    "accuse_everything": partial(
        in_turn, [PACKET["tag_everything"], GATEWAY["block_everyone"], HOST["list_every_file"]]
    ),
    "likeliest_of_each": partial(
        in_turn, [PACKET["group_last_half"], GATEWAY["regex_union"], guess_the_web_user]
    ),
}
