"""The gateway environment: block an attack in live HTTP traffic, and let the customers through."""

from pathlib import Path

from blueteam_env.envs.environment import Backgrounds, Environment, Task, ladder
from blueteam_env.envs.gateway.enterprise import EnterpriseEpisode
from blueteam_env.envs.gateway.episode import GatewayEpisode
from blueteam_env.envs.gateway.models import GatewayAction, GatewayObservation
from blueteam_env.scenarios.levels import level_rows

_GENERATOR = "blueteam_env.scenarios.gateway.generator:generate"
_BUNDLED = Path(__file__).parents[2] / "scenarios" / "gateway" / "data" / "bundled"
_ENTERPRISE = "blueteam_env.scenarios.gateway.enterprise"
_AGENTS = "blueteam_env.baselines.gateway.enterprise"
_LEVELS = level_rows("enterprise", "gateway/enterprise/data/levels.toml")

ENVIRONMENT = Environment(
    name="gateway",
    description="Block an attack in live HTTP traffic without blocking the customers.",
    episode=GatewayEpisode,
    action_model=GatewayAction,
    observation_model=GatewayObservation,
    tasks=(
        Task(
            "easy",
            "Block the one address that floods an endpoint.",
            max_steps=10,
            generator=_GENERATOR,
            file=_BUNDLED / "easy.json",
        ),
        Task(
            "medium",
            "Stop a scraper that is spread over many addresses.",
            max_steps=10,
            generator=_GENERATOR,
            file=_BUNDLED / "medium.json",
            shortcut_bar=0.5,
            fair_shortcuts=dict.fromkeys(
                ("top_agent", "most_shared_agent"),
                "the task is defined by one user agent that many addresses share",
            ),
        ),
        Task(
            "hard",
            "Write a regex against SQL injection from rotating addresses and user agents.",
            max_steps=10,
            generator=_GENERATOR,
            file=_BUNDLED / "hard.json",
            shortcut_bar=0.5,
            fair_shortcuts={
                "careful_injection_regex": "a regex for SQL syntax, not keywords, is a real defence"
            },
        ),
        Task(
            "expert",
            "Stop several attackers, who change address, user agent or encoding when blocked.",
            max_steps=30,
            generator=_GENERATOR,
            may_be_clean=True,
            shortcut_bar=0.5,
        ),
        *ladder(
            _LEVELS,
            "Stop a site's attackers with rules that hold whatever they change in reply.",
            f"{_ENTERPRISE}.cache:generate",
            reference_bar=0.95,
            episode=EnterpriseEpisode,
            load=f"{_ENTERPRISE}.files:load",
            export=f"{_ENTERPRISE}.files:export",
            surface=f"{_ENTERPRISE}.surface:rows",
            analyst=f"{_AGENTS}:analyst",
            blind_agents=f"{_AGENTS}:BLIND",
            shortcut_agents=f"{_AGENTS}:SHORTCUTS",
        ),
    ),
    load="blueteam_env.scenarios.gateway.files:load",
    export="blueteam_env.scenarios.gateway.files:export",
    analyst="blueteam_env.baselines.gateway.analyst:analyst",
    blind_agents="blueteam_env.baselines.gateway.blind:AGENTS",
    shortcut_agents="blueteam_env.baselines.gateway.shortcuts:AGENTS",
    surface="blueteam_env.scenarios.gateway.surface:rows",
    catalogue="blueteam_env.scenarios.gateway.catalogue:entries",
    live_grader=True,
    level_model=f"{_ENTERPRISE}.levels:Level",
    backgrounds=Backgrounds(
        ("easy", "medium", "hard", "expert"),
        "blueteam_env.scenarios.backgrounds.access:generate",
        "blueteam_env.evaluation.audit.unseen_access:unseen_form",
        ("busiest",),
    ),
)
