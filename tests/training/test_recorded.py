"""`blueteam dataset --from-run`."""

import json

import pytest
from commands import command
from scripted_model import calls, message, says, scripted_model, tool_call

from blueteam_env.errors import InputError
from blueteam_env.training import demonstration, environment_factory

TASK = "gateway/easy"


def run(folder, *options, agent="reference"):
    command("eval", "--agent", agent, "--tasks", TASK, "--out", folder, *options)
    return folder


def written(run, *options):
    out = run.parent / "data.jsonl"
    summary = json.loads(command("dataset", "--from-run", run, "--out", out, "--json", *options))
    return [json.loads(line) for line in out.read_text().splitlines()], summary["tasks"]


def test_the_reference_analysts_run_gives_its_demonstrations(tmp_path):
    rows, _ = written(run(tmp_path / "run", "--split", "train", "-n", 2))
    assert rows == [demonstration(TASK, seed) for seed in range(2)]


def test_a_models_good_episodes_keep_its_words_and_are_what_a_rollout_would_see(
    tmp_path, monkeypatch
):
    rule, other = (
        demonstration(TASK, n)["messages"][2]["tool_calls"][0]["function"] for n in (0, 2)
    )
    looks = [tool_call("query_traffic", "{}", name) for name in "ab"]
    good = [
        message(content="<think>Who is busy?</think>I look twice.", tool_calls=looks),
        says("Hmm."),
        says(f"That one.\n```json\n{json.dumps(rule)}\n```"),
        calls("submit_report"),
    ]
    wrong, unreported = [calls("submit_report")], [says(json.dumps(other)), says("Hmm.")]
    with scripted_model(*good, *wrong, *unreported) as model:
        for name, value in model.variables().items():
            monkeypatch.setenv(name, value)
        folder = run(tmp_path / "run", "--split", "train", "-n", 3, "--concurrency", 1, agent="llm")
    (row,), summary = written(folder, "--min-score", 0.9)
    assert summary == {TASK: {"n": 1, "left_out": 2, "mean": 1}}
    assert row["tools"] == demonstration(TASK, 0)["tools"]
    asked, answered = row["messages"][2:-1:2], row["messages"][3::2]
    assert [(each.get("reasoning_content"), each["content"]) for each in asked] == [
        ("Who is busy?", "I look twice."),
        (None, ""),
        (None, "That one."),
        (None, ""),
    ]
    assert asked[2]["tool_calls"][0]["function"] == rule
    rollout = environment_factory(TASK)["gateway"]()
    assert row["messages"][1]["content"] == rollout.reset(TASK, 0)
    results = [rollout.query_traffic(), rollout.query_traffic()]
    rollout.add_rate_limit()  # a mistake, for the step that "Hmm." cost
    results += [getattr(rollout, rule["name"])(**rule["arguments"]), rollout.submit_report()]
    assert [each["content"] for each in answered] == results


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_that_was_recorded_beside_a_reply_is_kept(tmp_path, field):
    path = run(tmp_path / "run", "--split", "train", "-n", 1) / "episodes.jsonl"
    messages = demonstration(TASK, 0)["messages"][:-2]
    messages[-1] |= {field: "That is all."}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"messages": messages}))
    (row,), _ = written(path)
    assert row["messages"][-3]["reasoning_content"] == "That is all."


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (("--split", "test", "-n", 1), "of the test split"),
        (("--split", "validation", "-n", 1), "of the validation split"),
        ((), "a bundled or fixed scenario"),
    ],
)
def test_a_run_with_any_episode_of_another_split_is_refused(tmp_path, other, cause):
    run(run(tmp_path / "run", "--split", "train", "-n", 1), *other, agent="reference")
    with pytest.raises(InputError, match=cause):
        written(tmp_path / "run")
    assert [each.name for each in tmp_path.iterdir()] == ["run"]


def test_options_that_leave_nothing_or_do_not_apply_are_refused(tmp_path):
    folder = run(tmp_path / "run", "--split", "train", "-n", 1)
    for options, cause in [(("--tasks", "host"), "no episode of host"), (("-n", 100), "no -n")]:
        with pytest.raises(InputError, match=cause):
            written(folder, *options)
    with pytest.raises(InputError, match="No such file"):
        written(tmp_path / "missing")
