"""One intrusion, seen at the gateway, on the wire and on the host."""

from blueteam_env.envs.environment import Environment, Task
from blueteam_env.envs.incident.episode import IncidentEpisode
from blueteam_env.envs.incident.models import IncidentAction, IncidentObservation
from blueteam_env.scenarios.incident.scenario import TIER

ENVIRONMENT = Environment(
    name="incident",
    description="Follow one intrusion through a gateway's traffic, a capture and a host's files.",
    episode=IncidentEpisode,
    tasks=(
        Task(
            TIER,
            "Trace a break-in across three sources, and stop what is still going on.",
            max_steps=100,
            generator="blueteam_env.scenarios.incident.generator:generate",
            reference_bar=0.90,
            shortcut_bar=0.25,  # one source's own quarter: the links must need a second source
            fair_shortcuts={
                f"{source}_analyst": "it answers one source's part, so it can earn only a quarter"
                for source in ("packet", "host", "gateway")
            },
        ),
    ),
    action_model=IncidentAction,
    observation_model=IncidentObservation,
    load="blueteam_env.scenarios.incident.files:load",
    export="blueteam_env.scenarios.incident.files:export",
    analyst="blueteam_env.baselines.incident.analyst:analyst",
    blind_agents="blueteam_env.baselines.incident.blind:AGENTS",
    shortcut_agents="blueteam_env.baselines.incident.shortcuts:AGENTS",
    surface="blueteam_env.scenarios.incident.surface:rows",
    catalogue="blueteam_env.scenarios.incident.catalogue:entries",
)
