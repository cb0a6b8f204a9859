"""Plays a recorded episode again, and checks every reward."""

import math

from blueteam_env.envs.env import Playable
from blueteam_env.envs.models import Observation
from blueteam_env.errors import ProtocolError
from blueteam_env.evaluation.records import EpisodeRecord, digest

_TOLERANCE = 1e-9


def replay(record: EpisodeRecord, env: Playable, salted: bool | None) -> str | None:
    """The first way in which the episode now differs from its record, if any."""
    if record.error and not record.actions:
        return None
    try:
        seen = env.reset(**record.slot.scenario, view="text", reward_mode=record.reward_mode)
    except ProtocolError as error:
        return f"it cannot be started ({error}); a scenario of your own needs --scenarios"
    if change := scenario_change(record, seen, salted):
        return change
    for number, (action, reward) in enumerate(zip(record.actions, record.rewards, strict=True), 1):
        if seen.done:
            return f"it ends after step {number - 1} of the {len(record.actions)} recorded"
        seen = env.truncate() if action is None else env.step(action)
        if not _same(seen.reward, reward):
            return f"step {number} pays {seen.reward:.10g}, but {reward:.10g} is recorded"
    score = 0.0 if record.refused else seen.score
    if not _same(score, record.score):
        return f"the score is {score}, but {record.score} is recorded"
    return None


def scenario_change(record: EpisodeRecord, first: Observation, salted: bool | None) -> str | None:
    """Why the episode that `first` opens is not the recorded one, if it is not."""
    version = first.metadata.get("generator_version")
    if version != record.generator_version:
        return f"the generator version differs: {record.generator_version} then, {version} now"
    if digest(first) == record.opening_digest:
        return None
    if record.split is None:
        return "the scenario's file, or the wording of its task, has changed"
    match record.salted, salted:
        case True, False:
            return "the salt differs: BLUETEAM_SALT was set then, and is not now"
        case False, True:
            return "the salt differs: BLUETEAM_SALT is set now, and was not then"
        case False, False:
            return "the first observation differs, so another release must have recorded it"
    return "the scenario differs, most likely because the salt (BLUETEAM_SALT) or generator does"


def _same(now: float | None, then: float | None) -> bool:
    if now is None or then is None:
        return now is then
    return math.isclose(now, then, abs_tol=_TOLERANCE)
