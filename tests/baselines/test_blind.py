from itertools import dropwhile

from everything import REGISTRY, each_environment

from blueteam_env.baselines import blind
from blueteam_env.baselines.agent import play
from blueteam_env.envs.env import Env


def steps(environment, name, seed):
    env = Env(f"{environment.name}/{environment.tasks[0].name}", REGISTRY)
    return list(play(blind.agents(environment)[name], env, env.reset(seed=seed)))


@each_environment
def test_random_actions_are_mostly_valid_and_build_an_answer(environment):
    played = [step for seed in range(8) for step in steps(environment, "random_actions", seed)]
    accepted = [action for action, seen in played if not seen.action_error]
    assert len(accepted) > len(played) / 2
    assert len({action["action_type"] for action in accepted}) > len(environment.verbs) / 2
    assert any(len(a) > 1 and not environment.verbs[a["action_type"]].read_only for a in accepted)


@each_environment
def test_random_actions_are_the_same_each_time(environment):
    first, second = (steps(environment, "random_actions", 1) for _ in range(2))
    assert [action for action, _ in first] == [action for action, _ in second]


@each_environment
def test_one_accepted_action_is_repeated_until_the_last_step_submits(environment):
    *played, (report, last) = steps(environment, "repeat_one_action", 0)
    assert (report, last.steps_remaining) == ({"action_type": "submit_report"}, 0)
    from_first_accepted = dropwhile(lambda step: step[1].action_error, played)
    assert len({str(action) for action, _ in from_first_accepted}) == 1
    assert len({action["action_type"] for action, _ in played}) == 1
