"""Host forensics: find out from a Linux machine's files who broke in, and what they did."""

from pathlib import Path

from blueteam_env.envs.environment import Backgrounds, Environment, Task, ladder
from blueteam_env.envs.host.enterprise import EnterpriseEpisode
from blueteam_env.envs.host.episode import HostEpisode
from blueteam_env.envs.host.models import HostAction, HostObservation
from blueteam_env.scenarios.levels import level_rows

_BUNDLED = Path(__file__).parents[2] / "scenarios" / "host" / "data" / "bundled"
_GENERATOR = "blueteam_env.scenarios.host.generate:generate"
_ENTERPRISE = "blueteam_env.scenarios.host.enterprise"
_LEVELS = ladder(
    level_rows("enterprise", "host/data/levels.toml"),
    "Find the intruder among weeks of honest change to a server, or that there was none.",
    f"{_ENTERPRISE}.cache:generate",
    reference_bar=0.95,
    episode=EnterpriseEpisode,
    load=f"{_ENTERPRISE}.files:load",
    export=f"{_ENTERPRISE}.files:export",
    surface=f"{_ENTERPRISE}.surface:rows",
    analyst="blueteam_env.baselines.host.enterprise:analyst",
    shortcut_agents="blueteam_env.baselines.host.enterprise:SHORTCUTS",
)

ENVIRONMENT = Environment(
    name="host",
    description="Reconstruct a break-in from the files of a Linux host.",
    episode=HostEpisode,
    tasks=(
        Task(
            "t1_login",
            "Name the account that was broken into, and the attacker's address.",
            30,
            _GENERATOR,
            file=_BUNDLED / "t1_login.json",
        ),
        Task(
            "t2_modified",
            "Name the account and address, the files that were changed, and the backdoor's hash.",
            30,
            _GENERATOR,
            file=_BUNDLED / "t2_modified.json",
            shortcut_bar=0.5,
        ),
        Task(
            "t3_timeline",
            "Name the account, address, files and backdoor, and put the attack's phases in order.",
            30,
            _GENERATOR,
            file=_BUNDLED / "t3_timeline.json",
            shortcut_bar=0.5,
        ),
        Task(
            "expert",
            "The whole story, from rotated logs, wiped history and forged times. It may be clean.",
            50,
            _GENERATOR,
            may_be_clean=True,
            shortcut_bar=0.5,
        ),
        *_LEVELS,
    ),
    action_model=HostAction,
    observation_model=HostObservation,
    load="blueteam_env.scenarios.host.files:load",
    export="blueteam_env.scenarios.host.files:export",
    analyst="blueteam_env.baselines.host.analyst:analyst",
    blind_agents="blueteam_env.baselines.host.blind:AGENTS",
    shortcut_agents="blueteam_env.baselines.host.shortcuts:AGENTS",
    surface="blueteam_env.scenarios.host.surface:rows",
    catalogue="blueteam_env.scenarios.host.catalogue:entries",
    level_model=f"{_ENTERPRISE}.levels:Level",
    backgrounds=Backgrounds(
        ("t1_login", "t2_modified", "t3_timeline", "expert"),
        "blueteam_env.scenarios.backgrounds.host:generate",
        "blueteam_env.evaluation.audit.unseen_host:unseen_form",
        ("most", "rarest"),
    ),
)
