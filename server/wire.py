"""The action and observation classes that OpenEnv's handlers and `/schema` work with."""

from typing import Any

from pydantic import RootModel, create_model
from pydantic_core import to_json

from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.tools import action_schema


class WireAction(RootModel[dict[str, Any]]):
    """Any object. A bad action must reach the episode, where it costs a step and is explained."""


class Reply:
    """An observation as OpenEnv serialises it, without the deep copy that `model_dump` makes."""

    def __init__(self, observation: Observation) -> None:
        self._fields = vars(observation)
        self.reward = observation.reward
        self.done = observation.done
        self.metadata = observation.metadata

    def model_dump(self, *, exclude: set[str]) -> dict[str, Any]:
        return {name: value for name, value in self._fields.items() if name not in exclude}


def observation_frame(observation: Observation) -> str:
    """What OpenEnv's handler would send for an observation."""
    fields = vars(observation).copy()
    data = {
        "observation": fields,
        "reward": fields.pop("reward"),
        "done": fields.pop("done"),
        "metadata": observation.metadata,
    }
    return to_json({"type": "observation", "data": data}, inf_nan_mode="null").decode()


def action_class(environments: list[Environment]) -> Any:
    """`WireAction`, publishing the verbs' fields as its schema."""
    schema = action_schema(environments)

    class PublishedAction(WireAction):
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return schema

    return PublishedAction


def observation_class(environments: list[Environment]) -> Any:
    """A model with every environment's observation fields."""
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for environment in environments
        for name, field in environment.observation_model.model_fields.items()
    }
    return create_model("Observation", **fields)
