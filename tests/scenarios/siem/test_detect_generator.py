"""The scenarios of siem/detect are fair, and stay as they are."""

import hashlib
import json
import re

import pytest
import yaml
from worlds import seeded

from blueteam_env.evidence.siem.query import run_query
from blueteam_env.evidence.siem.sigma import run_rule
from blueteam_env.graders.siem_detect import grade
from blueteam_env.scenarios.siem.detect.behaviours import behaviours
from blueteam_env.scenarios.siem.detect.generator import build, live
from blueteam_env.scenarios.siem.detect.levels import Level, rows
from blueteam_env.world.techniques import techniques

# The approvals of the top level, in a small and quiet organisation.
SMALL = {"machines": 40, "days": 1, "events": 2000, "errands": 0, "near_misses": 12}
SMALL |= {"approvals": 6, "uses": 6, "other_approvals": 12}
QUICK = ("registry_hives", "many_secrets", "pack_and_send", "firewall_left_off")


def level(number=10, **changes):
    return Level(**rows()[f"detect@{number}"] | changes)


def check_the_guide(row, seed, folder, behaviour=None):
    """Returns its score, having checked that it saw each value that its rule excludes."""
    built = build(row, seeded(seed), folder / "x", behaviour)
    answers = built.answers
    outputs = [str(run_query(folder / "x.sqlite", hop.sql)) for hop in answers.trail]
    seen = "\n".join([built.case.about, *outputs])
    seen += re.sub(r"\\\d\.\d+\\", r"\\*\\", seen)  # a precedent holds for any version
    filters = [
        each
        for document in yaml.safe_load_all(answers.rule)
        for name, each in document.get("detection", {}).items()
        if name.startswith("approved")
    ]
    values = {
        value for each in filters for name in each if name != "time|hour" for value in each[name]
    }
    bare = {each.replace("\\\\", "\\").strip('\\/@=:;" ') for each in values}
    assert {each for each in bare if each.strip("/") not in seen} == set()
    assert len(filters) >= 0.8 * row.approvals  # a notice can empty a group
    assert len(answers.instances) == row.instances
    assert [each for each in re.findall(r"approved_(\d+)", answers.rule) if each not in seen] == []
    assert len(answers.trail) < row.max_steps
    case = int(re.search(r"event (\d+),", built.note)[1])
    assert case in run_rule(folder / "x.sqlite", answers.rule).events
    return grade(answers.rule, run_rule(folder / "x.hidden", answers.rule, 8).events, answers).score


@pytest.mark.parametrize(
    "key", [pytest.param(k, marks=[pytest.mark.slow] * (k not in QUICK)) for k in behaviours()]
)
def test_the_guide_wins_each_behaviour_with_what_its_queries_showed(key, tmp_path):
    assert check_the_guide(level(**SMALL), 0, tmp_path, behaviours()[key]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 11))
def test_the_guide_wins_each_level_within_its_budget(number, tmp_path_factory):
    scores = [check_the_guide(level(number), n, tmp_path_factory.mktemp("x")) for n in range(4)]
    assert min(scores) >= 0.95


@pytest.mark.parametrize("behaviour", behaviours().values(), ids=behaviours())
def test_a_note_names_every_tool_and_a_word_of_every_approval(behaviour):
    words, note = re.compile("|".join(behaviour.words), re.IGNORECASE), behaviour.note.lower()
    assert all(re.search(each, note) for each in behaviour.words)
    assert all(map(words.search, behaviour.work))
    assert {*behaviour.unlike} <= {*techniques()}
    steps = filter(None, (behaviour.before, behaviour.step, behaviour.after))
    for way in (way for step in steps for way in step.ways):
        action, tools = re.match(r"(\w+) (\[\[.*?\]\]\S*|\S+)", way).groups()
        for tool in re.findall(r"(\w+)(?:\.exe)?(?=$|\||\]\])", tools):
            is_described = action != "run" and not behaviour.is_counted
            assert is_described or tool.lower() in note or tool == "powershell"


@pytest.mark.parametrize(
    ("row", "seed", "expected"),
    [(level(1), 0, "1b7d26f191ce"), (level(**SMALL), 1, "26c35915bb6e")],
)
def test_a_seed_keeps_its_logs(row, seed, expected):
    lived = live(row, seeded(seed))
    both = json.dumps([lived.rows(hidden=False), lived.rows(hidden=True)], sort_keys=True)
    assert hashlib.sha256(both.encode()).hexdigest()[:12] == expected
