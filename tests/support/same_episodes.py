"""Scripted episodes, and what `blueteam eval` makes of them, for other harnesses to be held to."""

import json
import tempfile
from functools import cache
from pathlib import Path

from scripted_model import Answer, calls, says, scripted_model
from servers import blueteam

from blueteam_env import make
from blueteam_env.evaluation.records import read_episodes

# One whose score builds up step by step, and one that is all in the report.
RELEASED, HUNT = "packet/easy", "siem/hunt@2"


def flawed_actions(task_id, split="test"):
    """For scenario 0: two mistakes and then most of the answer, so that the score is a fraction."""
    env = make(task_id)
    env.reset(split=split, index=0)
    *work, report = env.run.episode.solution()
    mistakes = [{"action_type": "guess"}, {"action_type": work[0]["action_type"], "nonsense": 1}]
    if task_id == HUNT:
        some = {"findings": report["report"]["findings"][1:]}
        return [*mistakes, *work, report | {"report": report["report"] | some}]
    return [*mistakes, *work[:-1], report]


def as_call(action):
    arguments = dict(action)
    return calls(arguments.pop("action_type"), **arguments)


def as_text(action):
    return f"<think>Not {json.dumps({'action_type': 'submit_report'})}.</think>{json.dumps(action)}"


def streams(text, finish_reason="stop"):
    """A reply as server-sent events, which is how verifiers asks for it."""
    delta = {"role": "assistant", "content": text}
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}
    return Answer(f"data: {json.dumps(chunk | {'choices': [choice]})}\n\ndata: [DONE]\n\n")


@cache
def evaluated(task_id):
    """The record of `blueteam eval` for a model that says nothing useful, then `flawed_actions`."""
    replies = [says("Hmm."), *map(as_call, flawed_actions(task_id))]
    with scripted_model(*replies) as model, tempfile.TemporaryDirectory() as out:
        options = ["--tasks", task_id, "-n", 1, "--out", out]
        done = blueteam("eval", "--agent", "llm", *options, env=model.variables())
        assert done.returncode == 0, done.stderr
        (record,) = read_episodes(Path(out))
    assert 0 < record.score < 1 and record.invalid_actions == 3
    return record


def cut_short(task_id, actions):
    """The score of scenario 0 of the test split if it is truncated after these actions."""
    env = make(task_id)
    env.reset(split="test", index=0)
    for action in actions:
        env.step(action)
    return env.truncate().score
