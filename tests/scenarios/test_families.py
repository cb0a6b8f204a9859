"""Every task is an endless family whose members are fixed by their seed, and differ."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from everything import REGISTRY, each_task

GOLDEN = Path(__file__).with_name("golden_hashes.json")


def digest(task, split, index):
    files = task.environment.files_of(task.scenario((split, index)))
    return hashlib.sha256(b"".join(files[suffix] for suffix in sorted(files))).hexdigest()[:16]


def digests():
    places = [("train", 0), ("validation", 1), ("test", 2)]
    return {
        f"{task.id} v{task.task.version}": [digest(task, *place) for place in places]
        for task in REGISTRY.tasks()
    }


@pytest.mark.parametrize("hash_seed", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_scenarios_are_the_recorded_bytes_in_any_process(hash_seed):
    """After adding a task, run this file to record it."""
    env = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.run(
        [sys.executable, __file__], env=env, capture_output=True, check=True
    ).stdout
    assert json.loads(printed) == json.loads(GOLDEN.read_bytes())


@pytest.mark.parametrize(
    "task", [each for each in REGISTRY.tasks() if each.task.file], ids=lambda task: task.id
)
def test_bundled_files_are_their_generators_output(task):
    for suffix, content in task.frozen_files().items():
        assert task.task.file.with_suffix(suffix).read_bytes() == content


def evidence_digest(files):
    document = json.loads(files[".json"])
    document.pop("answer_key", None)
    return hashlib.sha256(files.get(".pcap") or json.dumps(document).encode()).digest()


def answers(scenario, solution):
    """The addresses, users, hashes and user agents that a right answer names."""
    text = json.dumps(solution)
    named = re.findall(r'"(?:compromised_user|target_user_agent)": "([^"]+)"', text)
    named += re.findall(r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{64})\b", text)
    if sessions := getattr(scenario.key, "sessions", None):
        named += [scenario.capture.packets[min(each) - 1].src for each in sessions.values()]
    return set(named)


@each_task
@pytest.mark.parametrize(
    ("count", "most"), [(12, 2), pytest.param(1000, 50, marks=pytest.mark.slow)]
)
def test_no_evidence_repeats_across_train_and_test_and_no_answer_is_common(task, count, most):
    seen, named = set(), Counter()
    for number in range(count):
        scenario = task.scenario((("train", "test")[number % 2], number // 2))
        seen.add(evidence_digest(task.environment.files_of(scenario)))
        named.update(answers(scenario, task.environment.episode(scenario).solution()))
    assert len(seen) == count
    assert {answer: times for answer, times in named.items() if times > most} == {}


if __name__ == "__main__":
    print(json.dumps(digests(), indent=1))
