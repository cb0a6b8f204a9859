"""Real TRL trainers on the CPU. The libraries are imported late: the quick suite lacks them."""

import json
import re
from collections import Counter
from statistics import fmean

import pytest
from everything import FIRST_LEVELS, REGISTRY
from servers import blueteam
from tiny_model import OFFLINE, ON_CPU, run_example, save_tiny_model

from blueteam_env import make
from blueteam_env.envs.prompts import result_message
from blueteam_env.envs.tools import openai_tools
from blueteam_env.training import (
    AdaptiveCurriculum,
    Curriculum,
    demonstration,
    environment_factory,
    task_dataset,
)

pytestmark = pytest.mark.train
TASK = "gateway/easy"
GROUP = 8
QUICK_SFT = ON_CPU | {"max_steps": 120, "learning_rate": 5e-3}


def text_of(row):
    """What to build a tokenizer from."""
    messages = row["messages"]
    return "\n".join(each["content"] or json.dumps(each["tool_calls"]) for each in messages)


@pytest.fixture(scope="module", autouse=True)
def offline(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (OFFLINE | {"HF_HOME": str(tmp_path_factory.mktemp("hub"))}).items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="module")
def warm_model(offline, tmp_path_factory):
    """A model that, on seed 0, solves the task about half the time and otherwise gives up."""
    folder = tmp_path_factory.mktemp("warm")
    solving = demonstration(TASK, 0)
    giving_up = solving | {"messages": solving["messages"][:2] + solving["messages"][-3:]}
    (folder / "demos.jsonl").write_text(f"{json.dumps(solving)}\n{json.dumps(giving_up)}\n")
    base = save_tiny_model(folder / "base", text_of(solving))
    run_example("sft.py", base, folder / "demos.jsonl", **QUICK_SFT, output_dir=folder / "sft")
    return folder / "sft"


def grpo(model, folder, *, steps, group=GROUP, length=2048, settings=None, **arguments):
    from trl import GRPOConfig, GRPOTrainer

    usual = {
        "max_steps": steps,
        "num_generations": group,
        "per_device_train_batch_size": group,
        "max_completion_length": length,
        "max_tool_calling_iterations": 8,
        "learning_rate": 1e-4,
        "logging_steps": 1,
    }
    config = GRPOConfig(output_dir=folder, **(usual | ON_CPU | (settings or {})))
    return GRPOTrainer(str(model), args=config, **arguments)


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


def replayed(completion):
    """The score of a completion's calls in a fresh environment, which must answer the same."""
    env = make(TASK)
    verbs = env.registry.find(TASK).environment.verbs
    observation = env.reset(seed=0, view="text")
    calls = [call["function"] for each in completion for call in each.get("tool_calls", [])]
    results = [each["content"] for each in completion if each["role"] == "tool"]
    for call, result in zip(calls, results, strict=False):
        if call["name"] in verbs and isinstance(call["arguments"], dict) and not observation.done:
            observation = env.step(call["arguments"] | {"action_type": call["name"]})
            assert result == result_message(observation)
    return (observation if observation.done else env.truncate()).score


@pytest.mark.parametrize("remote", [False, True], ids=["in process", "on a server"])
def test_tool_calls_reach_the_environment_and_rewards_move_the_weights(
    warm_model, tmp_path, request, remote
):
    batches = []

    def witness(completions, **_):
        batches.append(completions)
        return [0.0] * len(completions)

    url = request.getfixturevalue("server").url if remote else None
    trainer = grpo(
        warm_model,
        tmp_path,
        steps=3,
        train_dataset=task_dataset(TASK, 1),
        environment_factory=environment_factory(TASK, url=url),
        reward_funcs=witness,
    )
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()

    scores = [[replayed(completion) for completion in batch] for batch in batches]
    assert trainer.state.global_step == 3
    assert logged(trainer, "reward") == pytest.approx([fmean(batch) for batch in scores])
    assert logged(trainer, "rewards/gateway/mean") == pytest.approx(logged(trainer, "reward"))
    # A group teaches something exactly when its scores differ.
    teaches = [len(set(batch)) > 1 for batch in scores]
    assert [norm > 0 for norm in logged(trainer, "grad_norm")] == teaches
    assert sum(teaches) >= 2 and max(map(max, scores)) == 1.0
    assert not before.equal(trainer.model.lm_head.weight)


def test_the_examples_go_from_demonstrations_through_sft_to_grpo(tmp_path):
    demos, warm = tmp_path / "demos.jsonl", tmp_path / "sft"
    assert blueteam("dataset", "--tasks", TASK, "-n", 50, "--out", demos).returncode == 0
    base = save_tiny_model(tmp_path / "base", text_of(demonstration(TASK, 0)))
    # With less, the tiny model seldom writes a call that parses.
    longer = {"max_steps": 400, "learning_rate": 2e-3, "per_device_train_batch_size": 1}
    run_example("sft.py", base, demos, **ON_CPU, **longer, output_dir=warm)
    options = {"max_steps": 2, "max_completion_length": 512, "max_tool_calling_iterations": 4}
    printed = run_example(
        "grpo.py", warm, TASK, **ON_CPU, **options, logging_steps=1, output_dir=tmp_path
    )
    steps = [line for line in printed.splitlines() if "rewards/gateway/mean" in line]
    assert len(steps) == 2 and not any("'tools/call_frequency': '0'" in line for line in steps)
    assert (tmp_path / "model.safetensors").is_file()


def test_a_curriculum_changes_the_task_in_the_middle_of_a_run(warm_model, tmp_path):
    tasks = [TASK, "host/t1_login"]
    curriculum = Curriculum(tasks, threshold=0, window=4, review=0)
    groups = []

    def witness(task, seed, **_):
        groups.append(set(zip(task, seed, strict=True)))
        return [0.0] * len(task)

    trainer = grpo(
        warm_model,
        tmp_path,
        steps=5,
        group=2,
        length=32,
        train_dataset=curriculum.dataset(),
        environment_factory=environment_factory(tasks),
        reward_funcs=[curriculum.watch, witness],
    )
    trainer.train()
    played = [task for ((task, _seed),) in groups]
    assert logged(trainer, "curriculum/level") == [0, 1, 1, 1, 1]
    assert played[:2] == [TASK] * 2 and played[3:] == ["host/t1_login"] * 2  # one is read ahead


def test_an_adaptive_curriculum_follows_the_groups_and_resumes_from_a_checkpoint(
    warm_model, tmp_path
):
    tasks = [TASK, "host/t1_login"]

    def train(curriculum, steps, **resume):
        trainer = grpo(
            warm_model,
            tmp_path,
            steps=steps,
            group=2,
            length=16,  # too short for a report, so every score is 0
            settings={"save_strategy": "steps", "save_steps": 3},
            train_dataset=curriculum.dataset(),
            environment_factory=environment_factory(tasks),
            reward_funcs=[curriculum.watch, witness],
            callbacks=[curriculum.callback()],
        )
        trainer.train(**resume)
        return trainer

    def witness(task, **_):
        expected.record(task[0], [0, 0])
        return [0.0] * len(task)

    expected, first, resumed = (AdaptiveCurriculum(tasks, window=2) for _ in range(3))
    trainer = train(first, 3)
    assert first.shares == expected.shares != resumed.shares
    assert logged(trainer, f"curriculum/{TASK}")[-1] == pytest.approx(first.shares[TASK])
    train(resumed, 5, resume_from_checkpoint=True)
    assert resumed.shares == expected.shares


def test_one_step_mixes_tasks_and_each_has_its_own_tools(tmp_path):
    from transformers import AutoTokenizer
    from trl.chat_template_utils import qwen2_5_chat_template

    tasks = ["packet/easy", *FIRST_LEVELS]
    shown = {task: demonstration(task, 0) for task in tasks}
    model = save_tiny_model(tmp_path / "model", json.dumps(list(shown.values())))
    tokenizer = AutoTokenizer.from_pretrained(model, chat_template=qwen2_5_chat_template)
    seen = {}

    def witness(task, completions, **_):
        seen["played"] = list(zip(task, completions, strict=True))
        return [0.0] * len(task)

    trainer = grpo(
        model,
        tmp_path,
        steps=1,
        group=2,
        length=16_384,
        settings={
            "per_device_train_batch_size": 1,
            "gradient_accumulation_steps": 2 * len(tasks),
            "max_tool_calling_iterations": 4,
        },
        train_dataset=task_dataset(tasks, 1),
        environment_factory=environment_factory(tasks),
        reward_funcs=witness,
        processing_class=tokenizer,
    )
    prompts = script_the_sampling(trainer, shown)
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()

    assert Counter(task for task, _ in seen["played"]) == dict.fromkeys(tasks, 2)
    for task, row in shown.items():
        # The prompt is, to the letter, how a demonstration of that scenario begins.
        opening = tokenizer.apply_chat_template(
            row["messages"][:2], tools=row["tools"], add_generation_prompt=True, tokenize=False
        )
        assert prompts.count(opening) == 2
        verbs = REGISTRY.find(task).environment.verbs
        assert re.findall(r'"function": \{"name": "(\w+)"', opening) == sorted(verbs)
        results = [
            [each["content"] for each in completion if each["role"] == "tool"]
            for name, completion in seen["played"]
            if name == task
        ]
        assert max(results, key=len) == [each["content"] for each in row["messages"][3::2]]
        assert logged(trainer, f"rewards/{row['environment']}/mean") == [
            pytest.approx(row["score"] / 2)
        ]
    assert trainer.state.global_step == 1 and logged(trainer, "grad_norm")[0] > 0
    assert not before.equal(trainer.model.lm_head.weight)


def script_the_sampling(trainer, demonstrations):
    """One rollout of each group makes a demonstration's calls, and the other gives up.

    A model this small solves nothing, so only the choice of tokens is replaced. It returns a list
    that the first prompts are added to.
    """
    tokenizer, prompts = trainer.processing_class, []

    def sample(prompt_ids, *_, **__):
        replies = []
        for text in map(tokenizer.decode, prompt_ids):
            reply = "Done."
            if "</tool_response>" not in text:
                if text not in prompts:
                    (row,) = (
                        r for r in demonstrations.values() if r["messages"][1]["content"] in text
                    )
                    calls = [each["tool_calls"][0]["function"] for each in row["messages"][2:-1:2]]
                    reply = "\n".join(f"<tool_call>\n{json.dumps(c)}\n</tool_call>" for c in calls)
                prompts.append(text)
            replies.append([*tokenizer.encode(reply), tokenizer.eos_token_id])
        return replies, None, None

    trainer._generate_single_turn = sample
    return prompts


@pytest.mark.parametrize("environment", REGISTRY.variants(), ids=lambda each: each.key)
def test_trl_shows_a_model_the_declared_tools_as_demonstrations_do(environment):
    from transformers.utils import get_json_schema

    task = next(each for each in REGISTRY.every_task() if each.environment is environment)
    rollout = environment_factory(task.id)[environment.key]()
    names = sorted(environment.verbs)
    read = {name: get_json_schema(getattr(rollout, name)) for name in names}
    # As text, since a chat template keeps the order of the keys.
    assert json.dumps(demonstration(task.id, 0)["tools"]) == json.dumps(list(read.values()))
    for tool in openai_tools(environment):
        declared = tool["function"]
        shown = read[declared["name"]]["function"]
        assert shown["description"] == declared["description"]
        assert shown["parameters"].get("required") == declared["parameters"].get("required")
        for name, schema in declared["parameters"]["properties"].items():
            seen = shown["parameters"]["properties"][name]
            assert seen["description"].startswith(schema["description"])
            assert seen.get("enum") == schema.get("enum")
            assert "type" not in schema or seen["type"] == schema["type"]
            assert all(field in seen["description"] for field in schema.get("properties", ()))


def test_demonstrations_of_every_task_load_as_they_are(tmp_path):
    from datasets import load_dataset
    from transformers import AutoTokenizer
    from trl import SFTConfig, SFTTrainer
    from trl.chat_template_utils import qwen2_5_chat_template

    out = tmp_path / "demos.jsonl"
    assert blueteam("dataset", "-n", 2, "--out", out).returncode == 0
    written = [json.loads(line) for line in out.read_text().splitlines()]
    dataset = load_dataset("json", data_files=str(out), split="train")
    assert len(written) == 2 * len(REGISTRY.tasks()) and list(dataset) == written

    model = save_tiny_model(tmp_path / "model", out.read_text())
    tokenizer = AutoTokenizer.from_pretrained(model, chat_template=qwen2_5_chat_template)
    options = {"max_length": None, "assistant_only_loss": True, "per_device_train_batch_size": 1}
    config = SFTConfig(tmp_path / "sft", max_steps=2, **options, **ON_CPU)
    trainer = SFTTrainer(str(model), config, train_dataset=dataset, processing_class=tokenizer)
    for row, prepared in zip(written, trainer.train_dataset, strict=True):
        text = tokenizer.decode(prepared["input_ids"])
        report = row["messages"][-3]["tool_calls"][0]["function"]
        assert all(json.dumps(part, ensure_ascii=False) in text for part in [*row["tools"], report])
    assert trainer.train().training_loss > 0
