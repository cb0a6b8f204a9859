"""Agents that never pivot: the reference analyst kept to one source, and each source's own."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps
from blueteam_env.baselines.gateway.analyst import analyst as gateway_analyst
from blueteam_env.baselines.host.analyst import analyst as host_analyst
from blueteam_env.baselines.incident.analyst import analyst
from blueteam_env.baselines.packet.analyst import analyst as packet_analyst
from blueteam_env.envs.incident.episode import IncidentEpisode
from blueteam_env.envs.models import Observation


def kept_to(source: str, first: Observation) -> Steps[None]:
    """The reference analyst, to whom the other two sources show nothing."""
    opening = first.output.partition(f"[{source}]\n")[2].partition("\n\n")[0]
    nothing = first.model_copy(update={"output": "", "action_error": "out of reach"})
    steps = analyst(first.model_copy(update={"output": opening}))
    action = next(steps)
    while part := IncidentEpisode.verbs[action["action_type"]].part:
        action = steps.send((yield action) if part == source else nothing)
    yield action


AGENTS: dict[str, Agent] = {
    **{f"only_{source}": partial(kept_to, source) for source in ("packet", "host", "gateway")},
    "packet_analyst": packet_analyst,
    "host_analyst": host_analyst,
    "gateway_analyst": gateway_analyst,
}
