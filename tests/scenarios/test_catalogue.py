import pytest
from everything import REGISTRY

from blueteam_env import make
from blueteam_env.scripts.build_catalogue import PAGE, catalogue, page


@pytest.fixture(scope="module")
def sections():
    return catalogue()


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page(), "run python scripts/build_docs.py"


def test_at_least_thirty_techniques_occur_in_scenarios_and_all_are_catalogued(sections):
    listed = {t for section in sections.values() for entry in section for t in entry.techniques}
    rendered = set()
    for task in REGISTRY.tasks():
        for index in range(10):
            episode = task.environment.episode(task.scenario(("train", index)))
            rendered.update(episode.grade().breakdown["techniques"])
    assert len({technique.partition(".")[0] for technique in rendered}) >= 30
    assert rendered <= listed


@pytest.mark.parametrize("level", [1, pytest.param(6, marks=pytest.mark.slow)])
@pytest.mark.parametrize("task", ["packet/enterprise", "host/enterprise", "gateway/enterprise"])
def test_an_enterprise_tasks_techniques_are_in_its_own_section(task, level, sections):
    env, rendered = make(f"{task}@{level}"), set()
    for seed in range(level):
        env.reset(seed=seed, view="text")
        rendered.update(env.truncate().score_breakdown["techniques"])
    assert set() < rendered <= {each for entry in sections[task] for each in entry.techniques}


def test_a_revoked_technique_is_shown_with_its_successor_and_the_version():
    successors = {}
    for seed in range(12):
        env = make("host/expert")
        env.reset(seed=seed, view="text")
        breakdown = env.truncate().score_breakdown
        found = breakdown.get("technique_successors", {})
        assert found.keys() == {"T1562.003", "T1070.002"}.intersection(breakdown["techniques"])
        assert not found or breakdown["attack_version"] == "19"
        successors |= found
    assert successors == {"T1562.003": "T1690", "T1070.002": "T1685.006"}
    assert "ATT&CK v19" in (text := PAGE.read_text(encoding="utf-8"))
    assert ("T1690/" in text, "T1562/003" in text, "T1070/002" in text) == (True, False, False)
