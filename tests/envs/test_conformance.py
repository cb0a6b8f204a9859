"""The rules that hold for every environment, over every registered task."""

import dataclasses
from functools import cache

import pytest
from everything import WITH_FIRST_LEVELS, each_environment, reference_play
from everything import each_task_and_first_levels as each_task

from blueteam_env import make
from blueteam_env.envs.models import ResetOptions
from blueteam_env.envs.run import Run
from blueteam_env.envs.tools import tools
from blueteam_env.errors import ProtocolError

SUBMIT = {"action_type": "submit_report"}
NONSENSE = {"action_type": "dance"}


@cache
def untidy_actions(task):
    """The analyst's or guide's actions on seed 0, with a repeat and a mistake if steps allow."""
    if task.task.is_guided:
        actions = task.environment.episode(task.scenario(("train", 0))).solution()
    else:
        actions = [action for action, _ in reference_play(task, seed=0)[1]]
    spare = task.task.max_steps - len(actions)
    return [*[actions[0], NONSENSE][:spare], *actions]


def replay(task, actions, **options):
    env = make(task.id)
    return [env.reset(seed=0, **options), *map(env.step, actions)]


@each_task
@pytest.mark.parametrize("mode", ["shaped", "terminal"])
def test_return_equals_score(task, mode):
    *earlier, last = replay(task, untidy_actions(task), reward_mode=mode)
    assert 0 < last.score <= 1
    assert sum(each.reward for each in earlier) + last.reward == pytest.approx(last.score)
    assert mode == "shaped" or {each.reward for each in earlier} == {0}
    assert {(each.done, each.score, each.score_breakdown) for each in earlier} == {
        (False, None, None)
    }


@each_task
def test_return_equals_score_when_the_steps_run_out(task):
    work = task.environment.episode(task.scenario(("train", 0))).solution()[:-1]
    stalling = [NONSENSE] * (task.task.max_steps - len(work))
    observations = replay(task, work + stalling)
    assert [each.steps_remaining for each in observations] == [*range(task.task.max_steps, -1, -1)]
    assert observations[-1].done
    assert sum(each.reward for each in observations) == pytest.approx(observations[-1].score)


@each_task
@pytest.mark.parametrize("view", ["full", "text"])
def test_observations_do_not_depend_on_the_key(task, view):
    scenario = task.scenario(("train", 0))
    *before_the_end, last = untidy_actions(task)

    def play(key):
        run = Run(task, dataclasses.replace(scenario, key=key), ResetOptions(seed=0, view=view))
        observations = [run.observation, *map(run.step, before_the_end)]
        return [each.model_dump(exclude={"reward"}) for each in observations], run.step(last).score

    seen, score = play(scenario.key)
    # One good regex can fit several keys, and only a key that it does not fit proves anything.
    others = (play(task.scenario(("train", index)).key) for index in range(1, 20))
    assert next(shown for shown, lower in others if lower < score) == seen


@each_task
def test_a_mistake_costs_one_step_and_says_what_is_accepted(task):
    verb = next(
        each
        for each in task.environment.verbs.values()
        if each.parameters and each.parameters[0].default is each.parameters[0].empty
    )
    field = verb.parameters[0].name
    mistakes = [
        (NONSENSE, ["dance", "submit_report"]),
        ({}, ["action_type", "submit_report"]),
        ({"action_type": ["submit_report"]}, ["action_type"]),
        ({"action_type": verb.name}, [field, "required", verb.usage]),
        ({"action_type": verb.name, field: None}, [field, "required"]),
        ({"action_type": verb.name, field: {"a": 1}}, [field, verb.usage]),
        ({"action_type": verb.name, field: "\ud800"}, [field, "surrogate"]),
        ({"action_type": verb.name, field: "x" * 300_000}, [field, "limit"]),
        (SUBMIT | {"colour": "red"}, ["colour", "submit_report("]),
    ]
    env = make(task.id)
    left = env.reset().steps_remaining
    for action, words in mistakes:
        observation = env.step(action)
        left -= 1
        assert (observation.steps_remaining, observation.done) == (left, False)
        assert [word for word in words if word not in observation.action_error] == []
        assert observation.action_error in observation.output
        assert observation.reward <= 0


@each_task
def test_explicit_nulls_mean_not_given(task):
    nulls = dict.fromkeys(task.environment.action_model.model_fields)
    actions = untidy_actions(task)
    assert replay(task, [nulls | each for each in actions]) == replay(task, actions)


@each_task
def test_a_misuse_is_an_error_that_the_episode_survives(task):
    env = make(task.id)
    with pytest.raises(ProtocolError, match="reset"):
        env.step(SUBMIT)
    env.reset(episode_id="first")
    env.step(NONSENSE)
    for bad in ({"seed": -1}, {"seed": "7"}, {"task": "easy"}, {"view": "all"}, {"task_id": "x"}):
        with pytest.raises(ProtocolError):
            env.reset(**bad)
    assert (env.state.episode_id, env.state.step_count) == ("first", 1)
    env.step(SUBMIT)
    with pytest.raises(ProtocolError, match="over"):
        env.step(SUBMIT)
    assert env.state.done


@each_task
def test_an_empty_report_ends_the_episode_with_nothing(task):
    env = make(task.id)
    env.reset()
    last = env.step(SUBMIT)
    assert (last.done, last.score, last.reward, last.action_error) == (True, 0, 0, None)


@each_task
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_the_key_scores_one(task, seed):
    env = make(task.id)
    env.reset(seed=seed)
    observations = [env.step(action) for action in env.run.episode.solution()]
    assert [each.action_error for each in observations if each.action_error] == []
    assert observations[-1].score == pytest.approx(1)
    assert observations[-1].review.missed == observations[-1].review.wrongly_accused == []


@each_task
def test_observations_fit_their_model_and_the_text_view_is_the_same_text(task):
    full, text = (replay(task, untidy_actions(task), view=view) for view in ("full", "text"))
    for whole, plain in zip(full, text, strict=True):
        assert task.environment.observation_model.model_validate(whole.model_dump()) == whole
        assert whole.output == plain.output
        assert 0 < len(plain.output.encode()) <= 16 * 1024
        assert len(plain.model_dump_json()) <= len(whole.model_dump_json())


@each_task
def test_the_answer_is_shown_only_for_train_scenarios(task):
    env = make(task.id)
    for split in ("train", "validation", "test"):
        env.reset(split=split, index=0)
        last = env.step(SUBMIT)
        assert (last.review is not None) == (split == "train")
        assert last.score_breakdown["techniques"]


@each_task
def test_an_episode_leaves_its_shared_scenario_unchanged(task):
    actions = untidy_actions(task)
    assert replay(task, actions) == replay(task, actions)


@pytest.mark.parametrize(
    "task", [each for each in WITH_FIRST_LEVELS if each.task.may_be_clean], ids=lambda task: task.id
)
def test_one_scenario_in_ten_is_clean_and_pays_only_for_a_submitted_empty_report(task):
    env = make(task.id)

    def score(index, *actions):
        assert "clean" in env.reset(index=index).task_description.lower()
        observations = [env.step(action) for action in actions]
        assert {each.reward for each in observations[:-1]} <= {0}
        return observations[-1].score if env.state.done else env.truncate().score

    (clean,) = (index for index in range(10) if score(index, SUBMIT) == 1)
    assert clean != 0
    assert score(clean) == 0
    env.reset(index=0)
    accusation = env.run.episode.solution()
    env.reset(index=clean)
    assert [env.step(action) for action in accusation][-1].score == 0


@each_environment
def test_the_action_model_has_exactly_the_verbs_fields(environment):
    verbs = [
        verb for task in environment.tasks for verb in environment.for_task(task).verbs.values()
    ]
    declared = {each.name for verb in verbs for each in verb.parameters}
    model = environment.action_model
    inherited = {name for base in model.__bases__ for name in base.model_fields}
    assert set(model.model_fields) == declared | inherited


@each_environment
def test_every_verb_and_argument_is_described(environment):
    for tool in tools(environment):
        assert tool.description
        assert all(each.get("description") for each in tool.parameters["properties"].values())
