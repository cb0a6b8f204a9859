import inspect
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import tiny_environment
from everything import each_task, each_task_and_first_levels, reference_play
from servers import blueteam

from blueteam_env import make
from blueteam_env.envs.env import Env
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import EpisodeStateError, InputError, ProtocolError
from blueteam_env.evaluation.venue import RETRY_PAUSES
from blueteam_env.training import environment_factory, task_rows
from blueteam_env.training.rollouts import _rollout_class


def call(rollout, action):
    arguments = dict(action)
    return getattr(rollout, arguments.pop("action_type"))(**arguments)


def solution(task_id, **place):
    env = make(task_id)
    env.reset(**place)
    return env.run.episode.solution()


@pytest.fixture(params=["in process", "on a server"])
def gateway(request):
    url = request.getfixturevalue("server").url if request.param == "on a server" else None
    return environment_factory("gateway", url=url)["gateway"]()


@each_task_and_first_levels
def test_the_public_methods_are_the_verbs_and_nothing_else(task):
    environment = task.environment
    (factory,) = environment_factory(task.id).values()
    rollout = factory()
    members = dict(inspect.getmembers(type(rollout), inspect.isfunction))
    public = {name for name in members if not name.startswith("_")}
    assert public == {"reset", "get_reward", *environment.verbs}
    for name, declared in environment.verbs.items():
        parameters = inspect.signature(getattr(rollout, name)).parameters
        assert list(parameters) == [each.name for each in declared.parameters]


@each_task
def test_a_row_plays_the_episode_that_the_environment_gives(task):
    (row,) = task_rows(task.id, 1, split="validation", start=3)
    first, steps = reference_play(task, split="validation", index=3, view="text")
    rollout = environment_factory(task.id)[row.pop("environment")]()
    assert rollout.reset(**row) == f"{first.task_description}\n\n{first.output}"
    for action, observation in steps:
        if action is not None:
            assert call(rollout, action).startswith(observation.output)
    assert rollout.get_reward() == steps[-1][1].score


def test_an_episode_that_is_cut_off_is_graded_as_when_the_steps_run_out(gateway):
    *rules, _submit = solution("gateway/easy", seed=4)
    gateway.reset("gateway/easy", seed=4)
    for rule in rules:
        call(gateway, rule)
    assert [gateway.get_reward(), gateway.get_reward()] == [1.0, 1.0]


def test_doing_nothing_is_no_answer_to_a_clean_scenario():
    seed = next(n for n in range(10) if len(solution("gateway/expert", seed=n)) == 1)
    rollout = environment_factory("gateway/expert")["gateway"]()
    rollout.reset("gateway/expert", seed=seed)
    assert rollout.get_reward() == 0.0
    rollout.reset("gateway/expert", seed=seed)
    rollout.submit_report()
    assert rollout.get_reward() == 1.0


def test_the_score_freezes_at_the_first_report(gateway):
    gateway.reset("gateway/easy", seed=4)
    gateway.submit_report()
    for action in solution("gateway/easy", seed=4):
        assert "The episode is over" in call(gateway, action)
    assert gateway.get_reward() == 0.0


def test_a_pooled_instance_keeps_nothing_of_its_last_episode(gateway):
    gateway.reset("gateway/easy", seed=4)
    call(gateway, solution("gateway/easy", seed=4)[0])
    gateway.reset("gateway/easy", seed=4)
    assert gateway.get_reward() == 0.0


@pytest.mark.parametrize(
    "arguments",
    [{}, {"target_ip": 5}, {"self": 1}, {"action_type": "submit_report"}],
    ids=str,
)
def test_a_wrong_argument_costs_a_step_and_is_explained(gateway, arguments):
    gateway.reset("gateway/easy", seed=4)
    result = gateway.add_rate_limit(**arguments)
    assert result.startswith("Error: ") and "target_ip" in result
    assert result.endswith("[9 steps left]")


def test_a_call_too_large_to_send_is_explained_and_the_episode_goes_on(gateway):
    gateway.reset("gateway/easy", seed=4)
    assert gateway.block_user_agent(target_user_agent="x" * 1_100_000).startswith("Error: ")
    for action in solution("gateway/easy", seed=4):
        call(gateway, action)
    assert gateway.get_reward() == 1.0


def test_misuse_is_an_error(gateway):
    with pytest.raises(EpisodeStateError, match="reset first"):
        gateway.get_reward()
    with pytest.raises(ProtocolError, match="did you mean gateway/easy"):
        gateway.reset("gateway/eazy", seed=1)


class Flaky(Env):
    """Loses its connection, and the episode with it, whenever the script says so."""

    def __init__(self, script):
        super().__init__()
        self.script = script

    def step(self, action):
        if next(self.script, False):
            self.close()
            raise ConnectionError("the connection was lost")
        return super().step(action)


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, which are noted and not waited out."""
    noted = []
    monkeypatch.setattr(time, "sleep", noted.append)
    return noted


def flaky_gateway(*script):
    failures = iter(script)
    return _rollout_class(Env().registry.environment("gateway"))(lambda: Flaky(failures))


def test_a_lost_connection_is_made_good_by_playing_the_episode_again(pauses):
    *rules, submit = solution("gateway/easy", seed=4)
    actions = [*rules, {"action_type": "query_traffic"}, submit]
    steady, flaky = flaky_gateway(), flaky_gateway(False, True, True)
    assert flaky.reset("gateway/easy", seed=4) == steady.reset("gateway/easy", seed=4)
    assert [call(flaky, each) for each in actions] == [call(steady, each) for each in actions]
    assert flaky.get_reward() == 1.0


def test_an_episode_that_stays_lost_has_no_reward_rather_than_zero(caplog, pauses):
    rollout = flaky_gateway(*[True] * (len(RETRY_PAUSES) + 1))
    rollout.reset("gateway/easy", seed=4)
    rollout.query_traffic()
    assert rollout.get_reward() is None
    assert "lost" in caplog.text
    rollout.reset("gateway/easy", seed=4)
    assert rollout.get_reward() == 0.0


def test_a_reset_waits_for_a_server_that_is_down_and_in_the_end_gives_up(pauses):
    def connect():
        if sum(pauses) < down_for:
            raise ConnectionError("refused")
        return Env()

    rollout, down_for = _rollout_class(Env().registry.environment("gateway"))(connect), 10
    assert "steps" in rollout.reset("gateway/easy", seed=4)
    down_for = 600
    with pytest.raises(ConnectionError, match="refused"):
        rollout.reset("gateway/easy", seed=4)


def test_a_scenario_file_can_be_trained_on(tmp_path):
    blueteam("export", "gateway/easy", "--seed", 4, "--out", tmp_path, "--name", "ours")
    (row,) = task_rows("ours", 1, scenarios=tmp_path)
    rollout = environment_factory("ours", scenarios=tmp_path)["gateway"]()
    rollout.reset(**row)
    call(rollout, solution("gateway/easy", seed=4)[0])
    assert (row["seed"], rollout.get_reward()) == (None, 1.0)
    with pytest.raises(InputError, match="no test split"):
        task_rows("ours", split="test", scenarios=tmp_path)


def test_a_verb_may_not_take_a_name_that_trl_reserves():
    class Resetting(tiny_environment.DoorEpisode):
        @verb()
        def reset(self) -> str:
            """Lock all doors."""
            return "Locked."

    with pytest.raises(InputError, match="'reset'"):
        _rollout_class(replace(tiny_environment.ENVIRONMENT, episode=Resetting))


def test_playing_in_process_imports_nothing_heavy():
    script = (
        "import sys; from blueteam_env.training import *;"
        "environment_factory()['gateway']().reset(**task_rows('gateway/easy')[0]);"
        "print({'openenv', 'torch', 'datasets', 'trl', 'accelerate'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
