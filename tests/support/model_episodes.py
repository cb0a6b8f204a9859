"""The model agent on a tiny task, against a scripted endpoint."""

import json

import tiny_environment
from scripted_model import calls

from blueteam_env.baselines.agent import play
from blueteam_env.baselines.llm.agent import ModelAgent
from blueteam_env.baselines.llm.endpoint import Endpoint
from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.envs.env import Env
from blueteam_env.envs.registry import Registry
from blueteam_env.evaluation.agents import model_contestant
from blueteam_env.evaluation.runner import Runner
from blueteam_env.evaluation.venue import Venue

TASK = "doors/forced"
REGISTRY = Registry()
REGISTRY.add(tiny_environment.ENVIRONMENT)
FORCED = REGISTRY.find(TASK).scenario().key
CHECK, SUBMIT = calls("check", door=FORCED), calls("submit_report", door=FORCED)
WRITTEN = json.dumps({"action_type": "submit_report", "door": FORCED})


def options(model, **variables):
    return ModelOptions.model_validate(model.variables(**variables))


def episode(model, **variables):
    """The agent, and the observation after each of its steps."""
    env = Env(TASK, REGISTRY)
    agent = ModelAgent(Endpoint(options(model, **variables)), REGISTRY.find(TASK).environment)
    return agent, [seen for _, seen in play(agent, env, env.reset(seed=0, view="text"))]


def run(model, count=1, concurrency=1, task=TASK, tell=lambda _: None, **variables):
    """The records of so many episodes of one scenario, as each ends."""
    venue = Venue(REGISTRY)
    (target,) = venue.targets([task])
    contestant = model_contestant(options(model, **variables), [target], tell)
    return Runner(venue, contestant).run(target.slots("test", None, count), concurrency)


def recorded(model, **variables):
    (record,) = run(model, **variables)
    return record
