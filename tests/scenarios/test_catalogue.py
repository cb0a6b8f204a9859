from everything import REGISTRY

from blueteam_env.scripts.build_catalogue import PAGE, catalogue, page


def test_the_page_is_up_to_date():
    assert PAGE.read_text(encoding="utf-8") == page()


def test_at_least_thirty_techniques_occur_in_scenarios_and_all_are_catalogued():
    listed = {t for section in catalogue().values() for entry in section for t in entry.techniques}
    rendered = set()
    for task in REGISTRY.tasks():
        for index in range(10):
            episode = task.environment.episode(task.scenario(("train", index)))
            rendered.update(episode.grade().breakdown["techniques"])
    assert len({technique.partition(".")[0] for technique in rendered}) >= 30
    assert rendered <= listed
