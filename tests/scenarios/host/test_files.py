import json
from pathlib import Path

import pytest
from hosts import NOON, TIERS, document, generated

from blueteam_env.envs.host import ENVIRONMENT
from blueteam_env.errors import InputError
from blueteam_env.scenarios.draws import bundled_draw
from blueteam_env.scenarios.host.files import export, load
from blueteam_env.scenarios.host.generate import generate

PATH = Path("own.json")
BUNDLED = {task.name: task.file for task in ENVIRONMENT.tasks if task.file}


@pytest.mark.parametrize("tier", TIERS)
def test_a_scenario_survives_export(tier):
    host = generated(tier, 1)
    loaded = load(json.loads(export(host)[".json"]), PATH)
    assert (loaded.tree.files, loaded.key, loaded.clock) == (host.tree.files, host.key, host.clock)


@pytest.mark.parametrize("tier", BUNDLED)
def test_bundled_files_are_the_generators_output(tier):
    host = generate(tier, bundled_draw(f"host/{tier}"))
    assert export(host)[".json"] == BUNDLED[tier].read_bytes()
    assert not host.asks_for_times
    assert all(event.timestamp is None for event in host.key.report.timeline)


def test_text_stays_readable():
    passwd = json.loads(BUNDLED["t1_login"].read_bytes())["files"]["/etc/passwd"]
    assert passwd["lines"][0] == "root:x:0:0:root:/root:/bin/bash"


def test_a_file_without_a_tier_asks_for_what_its_key_tells():
    report = {"compromised_user": "a", "initial_ip": "::1"}
    assert load(document({"/a": ""}, report), PATH).tier == "t1_login"
    report |= {"modified_files": ["/a"], "backdoor_sha256": "00"}
    assert load(document({"/a": ""}, report), PATH).tier == "t2_modified"


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (document({"etc/a": ""}), "plain absolute path"),
        (document({"/a\nb": ""}), "plain absolute path"),
        (document({"/a": "", "/a/b": ""}), "both a file and a directory"),
        (document({"/a": {"base64": "!"}}), "files./a"),
        (document({"/a": {"lines": ["\ud800"]}}), "files./a"),
        (document({"/a": {}}), "exactly one of"),
        (document({"/a": ""}, tier="t9"), "tier must be"),
        (document({"/a": ""}, tier="t2_modified"), "needs modified_files"),
        (document({"/a": ""}, collected_at=NOON[:19]), "collected_at"),
        (document({}), "files"),
        (document({"/a": ""}, ask_for_times=False), "ask_for_times: Extra inputs"),
        (document({}) | {"files": {"/a": "text"}}, "files./a: give an object, with .* lines"),
    ],
)
def test_a_bad_file_is_refused_by_name(broken, message):
    with pytest.raises(InputError, match=f"^own.json: .*{message}"):
        load(broken, PATH)
