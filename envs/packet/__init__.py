"""The packet environment: find, group and name the attacks in a network capture."""

from blueteam_env.envs.environment import Backgrounds, Environment
from blueteam_env.envs.packet.enterprise import LEVELS
from blueteam_env.envs.packet.episode import PacketEpisode
from blueteam_env.envs.packet.models import PacketAction, PacketObservation
from blueteam_env.envs.packet.tasks import TASKS

ENVIRONMENT = Environment(
    name="packet",
    description="Find, group and name the attacks in a network capture.",
    episode=PacketEpisode,
    action_model=PacketAction,
    observation_model=PacketObservation,
    tasks=(*TASKS, *LEVELS),
    load="blueteam_env.scenarios.packet.file:load",
    export="blueteam_env.scenarios.packet.file:export",
    analyst="blueteam_env.baselines.packet.analyst:analyst",
    blind_agents="blueteam_env.baselines.packet.blind:AGENTS",
    shortcut_agents="blueteam_env.baselines.packet.shortcuts:AGENTS",
    surface="blueteam_env.scenarios.packet.surface:rows",
    catalogue="blueteam_env.scenarios.packet.catalogue:entries",
    level_model="blueteam_env.scenarios.packet.enterprise.levels:Level",
    backgrounds=Backgrounds(
        ("easy", "medium", "hard", "expert"),
        "blueteam_env.scenarios.backgrounds.capture:generate",
        "blueteam_env.evaluation.audit.unseen_capture:unseen_form",
        ("wording", "busiest"),
    ),
)
