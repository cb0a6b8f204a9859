"""The picture of the intrusion, in the page and in a run's report, and the guide's replay."""

import httpx
import pytest
from commands import command
from playwright.sync_api import expect
from visitors import started, stop_the_clock

HUNT = "siem/hunt@1"


def assert_a_click_shows_the_trail(page, key):
    place = len(key.steps) - 1
    expect(page.locator(".picture .trail:visible")).to_have_count(0)
    page.locator(".picture svg a:not(.given)").nth(place).click()
    trail = page.locator(".picture .trail:visible")
    expect(trail.locator("li").last).to_contain_text(key.trail[key.steps[place].hop].why)
    expect(trail).to_be_in_viewport()


def test_the_guide_gives_its_reasons_and_its_picture_follows(play):
    episode = started(HUNT, 0)
    key = episode.scenario.key
    visitor = play(HUNT, "seed=0", prepare=stop_the_clock)
    visitor.click("Watch the guide")
    visitor.click("Forward")
    visitor.sees("#reason", episode.reasons()[0])
    visitor.has_typed("SQL", key.trail[0].sql)
    visitor.named("slider", "Position").press("End")
    visitor.scores(1)
    visitor.sees(".picture figcaption", f"{len(key.steps)} found")
    address = visitor.page.url
    assert_a_click_shows_the_trail(visitor.page, key)
    assert visitor.page.url == address


@pytest.mark.slow
def test_a_runs_report_has_the_same_drawing(visit, tmp_path):
    run = ["--agent", "submit_at_once", "--tasks", HUNT, "-n", 1, "--split", "train"]
    command("eval", *run, "--out", tmp_path)
    key = started(HUNT, 0).scenario.key
    page = visit((tmp_path / "report.html").as_uri()).page
    page.locator(".task > summary").click()
    page.locator(".episode > summary").click()
    expect(page.locator(".picture svg a.missed")).to_have_count(len(key.steps))
    assert_a_click_shows_the_trail(page, key)


def test_the_guide_cannot_be_asked_about_another_split(server):
    def script(**place):
        query = {"task_id": HUNT} | place
        return httpx.get(f"{server.url}/workbench/guide", params=query, trust_env=False).json()

    assert script(split="test", index=1)["actions"] == started(HUNT, 0).solution()
    assert script(task_id="host/t1_login") == {"detail": "no guide may be watched on host/t1_login"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "task",
    [
        *(f"siem/{name}" for name in ("triage", "contain", "detect")),
        *(f"{name}/enterprise" for name in ("packet", "host", "gateway")),
    ],
)
def test_every_guide_is_watched_to_the_end_and_rewound(play, task):
    visitor = play(f"{task}@1")
    visitor.click("Watch the guide")
    visitor.named("slider", "Position").press("End")
    visitor.scores(1)
    expect(visitor.page.locator(".picture")).to_have_count(
        int(task in ("siem/triage", "siem/contain"))
    )
    visitor.click("Back")
    visitor.sees("#reason", started(f"{task}@1", 1).reasons()[-1])
    expect(visitor.page.locator("#score, .picture")).to_have_count(0)
