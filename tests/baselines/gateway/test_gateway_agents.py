from statistics import mean

import pytest
from gateway_kit import episode, request, targets
from hypothesis import given
from hypothesis import strategies as st

from blueteam_env import make
from blueteam_env.baselines.agent import play
from blueteam_env.baselines.gateway import blind, shortcuts
from blueteam_env.baselines.gateway.analyst import analyst
from blueteam_env.envs.actions import parse
from blueteam_env.envs.models import Observation
from blueteam_env.errors import ActionError


def score(agent, env, **scenario):
    first = env.reset(view="text", reward_mode="terminal", **scenario)
    observations = [observation for _, observation in play(agent, env, first)]
    assert not [each.action_error for each in observations if each.action_error]
    return observations[-1].score


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_the_analyst_solves_each_bundled_task(tier):
    assert score(analyst, make(f"gateway/{tier}")) == 1


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("tier", "bar"), {"easy": 0.95, "medium": 0.95, "hard": 0.95, "expert": 0.9}.items()
)
def test_the_analyst_meets_its_bar_on_unseen_scenarios(tier, bar, count):
    env = make(f"gateway/{tier}")
    assert mean(score(analyst, env, split="test", index=n) for n in range(count)) >= bar


@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_blind_agents_earn_next_to_nothing_on_the_bundled_tasks(tier):
    env = make(f"gateway/{tier}")
    scores = {name: score(agent, env) for name, agent in blind.AGENTS.items()}
    assert max(scores.values()) <= 0.1, scores


strange = st.builds(
    request,
    target=targets | st.just("") | st.just("/?q=1+union+select+" + "a" * 900),
    ip=st.sampled_from(["::1", "monitor", *(f"192.0.2.{n}" for n in range(8))]),
    agent=st.sampled_from(["", '"', "Mozilla/5.0", "é\n" * 500]),
    status=st.sampled_from([0, 200, 401]),
)


@given(st.lists(strange, min_size=1, max_size=12), st.sampled_from(["", "when blocked"]))
def test_no_agent_crashes_on_strange_traffic(requests, brief):
    for agent in (analyst, *shortcuts.AGENTS.values()):
        played = episode(requests * 20)
        steps = agent(Observation(task_description=brief, output=played.opening()))
        action = next(steps)
        while action["action_type"] != "submit_report":
            try:
                verb, arguments = parse(played.verbs, action)
                output = verb.call(played, arguments)
            except ActionError as error:
                output = f"Error: {error}"
            action = steps.send(Observation(output=output))
        assert action == {"action_type": "submit_report"}
