"""Real TRL trainers on the CPU. The libraries are imported late: the quick suite lacks them."""

import json
from statistics import fmean

import pytest
from everything import REGISTRY, each_environment
from servers import blueteam
from tiny_model import OFFLINE, ON_CPU, run_example, save_tiny_model

from blueteam_env import make
from blueteam_env.envs.prompts import result_message
from blueteam_env.envs.tools import openai_tools
from blueteam_env.training import Curriculum, demonstration, environment_factory, task_dataset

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


def grpo(model, folder, *, steps, group=GROUP, length=2048, **arguments):
    from trl import GRPOConfig, GRPOTrainer

    config = GRPOConfig(
        output_dir=folder,
        max_steps=steps,
        num_generations=group,
        per_device_train_batch_size=group,
        max_completion_length=length,
        max_tool_calling_iterations=8,
        learning_rate=1e-4,
        logging_steps=1,
        **ON_CPU,
    )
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


@each_environment
def test_trl_shows_a_model_the_declared_tools(environment):
    from transformers.utils import get_json_schema

    (factory,) = environment_factory(environment.name).values()
    rollout = factory()
    for tool in openai_tools(environment):
        declared = tool["function"]
        shown = get_json_schema(getattr(rollout, declared["name"]))["function"]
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
