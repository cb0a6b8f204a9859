"""Work in a SIEM: an organisation's logs as SQL tables."""

from dataclasses import replace

from blueteam_env.envs.environment import Backgrounds, Environment, ladder
from blueteam_env.envs.siem import contain, detect, triage
from blueteam_env.envs.siem.hunt import HuntEpisode
from blueteam_env.envs.siem.models import SiemAction, SiemObservation
from blueteam_env.scenarios.siem.levels import rows

_LEVELS = ladder(
    rows(),
    "Find an intruder's steps in an organisation's logs, and clear the honest look-alikes.",
    "blueteam_env.scenarios.siem.cache:generate",
    reference_bar=0.98,
    episode=HuntEpisode,
)
_FIRST_WITH_LOOSE_LINKAGE = 6
_JOINS = {
    f"joined_by_{name}": "it is handed a true event, and low levels are meant to hang together"
    for name in ("session", "process", "address", "account")
}
_HUNTS = tuple(
    replace(task, fair_shortcuts=_JOINS) if level < _FIRST_WITH_LOOSE_LINKAGE else task
    for level, task in enumerate(_LEVELS, start=1)
)

ENVIRONMENT = Environment(
    name="siem",
    description="Hunt an intruder through an organisation's logs, with SQL.",
    episode=HuntEpisode,
    tasks=(*_HUNTS, *triage.TASKS, *contain.TASKS, *detect.TASKS),
    action_model=SiemAction,
    observation_model=SiemObservation,
    load="blueteam_env.scenarios.siem.files:load",
    export="blueteam_env.scenarios.siem.files:export",
    analyst="blueteam_env.baselines.siem.analyst:analyst",
    blind_agents="blueteam_env.baselines.siem.blind:AGENTS",
    shortcut_agents="blueteam_env.baselines.siem.shortcuts:AGENTS",
    informed_shortcuts="blueteam_env.evaluation.audit.hunts:HuntShortcuts",
    surface="blueteam_env.scenarios.siem.records:surface",
    catalogue="blueteam_env.scenarios.siem.catalogue:entries",
    level_model="blueteam_env.scenarios.siem.levels:Level",
    backgrounds=Backgrounds(
        families=("hunt",),
        generator="blueteam_env.scenarios.siem.background.cache:generate",
        unseen_form="blueteam_env.evaluation.audit.unseen_logs:unseen_form",
        variants=("few", "columns"),
    ),
)
