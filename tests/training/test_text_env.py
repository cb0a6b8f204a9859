import json

import pytest
from everything import REGISTRY, each_environment, reference_play

from blueteam_env import make
from blueteam_env.envs.prompts import SYSTEM_PROMPT
from blueteam_env.errors import BlueteamError, EpisodeStateError, InputError
from blueteam_env.training import TextEnv

SUBMIT = '{"action_type": "submit_report"}'


@pytest.fixture
def gateway():
    env = TextEnv("gateway/easy")
    env.reset(seed=4)
    return env


def right_rule():
    env = make("gateway/easy")
    env.reset(seed=4)
    return env.run.episode.solution()[0]


@each_environment
def test_replies_play_the_environments_episode_and_only_its_end_pays(environment):
    task = REGISTRY.tasks(environment.name)[0]
    first, steps = reference_play(task, split="validation", index=3, view="text")
    env = TextEnv(task.id)
    prompt, info = env.reset(seed=3, split="validation")
    assert prompt.startswith(SYSTEM_PROMPT) and prompt.endswith(first.output)
    assert all(tool["function"]["description"] in prompt for tool in env.tools())
    assert (info["task"], info["split"], info["seed"]) == (task.id, "validation", 3)
    for action, seen in steps:
        env.score_so_far()  # which must change nothing
        text, reward, terminated, truncated, info = env.step(f"I will. {json.dumps(action)}")
        assert text.startswith(seen.output)
        assert (reward, terminated, truncated) == (seen.score or 0, seen.done, False)
    assert info["score"] == env.score_so_far() == seen.score


def test_a_model_that_is_shown_the_tools_can_call_them_as_its_template_has_it():
    env = TextEnv("gateway/easy", system_prompt="", manual=False)
    first = make("gateway/easy").reset(seed=4)
    assert env.reset(seed=4)[0] == f"{first.task_description}\n\n{first.output}"
    arguments = right_rule()
    call = {"name": arguments.pop("action_type"), "arguments": arguments}
    env.step(f"<think>Not yet {SUBMIT}</think><tool_call>{json.dumps(call)}</tool_call>")
    assert env.step(SUBMIT)[1:4] == (1, True, False)


@pytest.mark.parametrize(
    ("reply", "cut_off", "cause"),
    [
        ("", False, "no action"),
        (SUBMIT[:-1], False, "no action"),
        (SUBMIT, True, "before it was finished"),
        (f"<think>I could send {SUBMIT} but", False, "before it was finished"),
    ],
)
def test_a_reply_that_is_no_action_costs_a_step_and_is_explained(gateway, reply, cut_off, cause):
    step = gateway.step(reply, cut_off=cut_off)
    assert cause in step.text and step.text.endswith("[9 steps left]")
    assert (step.reward, step.done, step.info["invalid_actions"]) == (0, False, 1)


def test_an_episode_that_is_cut_off_is_graded_as_when_the_steps_run_out(gateway):
    assert gateway.score_so_far() == 0
    gateway.act(right_rule())
    assert gateway.metrics() == {"score": 1, "steps": 1, "invalid_actions": 0, "submitted": 0}
    assert gateway.truncate()[1:4] == (1, False, True)
    gateway.reset(seed=4)
    gateway.act(right_rule())
    ends = [gateway.step("Hmm.")[1:4] for _ in range(9)]
    assert ends == [(0, False, False)] * 8 + [(1, False, True)]


def test_misuse_is_an_error(gateway):
    with pytest.raises(InputError, match="not dict"):
        gateway.step({"action_type": "submit_report"})
    with pytest.raises(InputError, match="give a seed"):
        gateway.reset(split="test")
    with pytest.raises(BlueteamError, match="bad reset"):
        gateway.reset(seed=-1)
    gateway.step(SUBMIT)
    with pytest.raises(EpisodeStateError, match="is over"):
        gateway.step(SUBMIT)
    with pytest.raises(EpisodeStateError, match="reset first"):
        TextEnv("gateway/easy").step(SUBMIT)
    with pytest.raises(BlueteamError, match="did you mean gateway/easy"):
        TextEnv("gateway/eazy")
