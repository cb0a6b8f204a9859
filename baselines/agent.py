"""What an agent is, and the loop that plays one."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, TypeAlias, TypeVar

from blueteam_env.envs.env import Playable
from blueteam_env.envs.models import Observation

T = TypeVar("T")

# Part of an investigation: it yields actions, is sent their observations, and returns a finding.
Steps: TypeAlias = Generator[dict[str, Any], Observation, T]
# An agent is a generator function, called with the episode's first observation.
Agent: TypeAlias = Callable[[Observation], Steps[None]]


def act(action_type: str, **arguments: Any) -> dict[str, Any]:
    """An action, for `observation = yield act("list_dir", path="/var/log")`."""
    return {"action_type": action_type, **arguments}


def play(
    agent: Agent, env: Playable, first: Observation
) -> Iterator[tuple[dict[str, Any] | None, Observation]]:
    """Play an episode to its end, yielding each action with its observation.

    If the agent stops early, the episode is truncated, and that last pair has no action.
    """
    with closing(agent(first)) as steps:
        action = next(steps, None)
        while action is not None:
            observation = env.step(action)
            yield action, observation
            if observation.done:
                return
            try:
                action = steps.send(observation)
            except StopIteration:
                break
    yield None, env.truncate()
