"""The manual's links lead somewhere, and its examples run."""

import json
import re

import pytest
from servers import ROOT

from blueteam_env import make
from blueteam_env.scripts.build_docs import refreshed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# The examples that need a model, or a file of the reader's, begin otherwise.
SELF_CONTAINED = (
    "from blueteam_env import make",
    "from blueteam_env.client",
    "from blueteam_env.scenarios",
    "import asyncio",
)


def name(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return CODE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in prose(PAGES[0])] == []


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=name(page))
        for page in PAGES
        for language, code in CODE.findall(page.read_text(encoding="utf-8"))
        if language == "python" and code.startswith(SELF_CONTAINED)
    ],
)
def test_an_example_runs_and_prints_what_its_comments_say(code, server, capsys):
    exec(re.sub(r"http://(localhost|127.0.0.1):8000", server.url, code), {"__name__": "__main__"})
    printed = capsys.readouterr().out.splitlines()
    assert set(re.findall(r"^ *print\(.*  # ([\d.]+)$", code, re.MULTILINE)) <= set(printed)


def test_the_generated_parts_are_current():
    texts = {name(page): page.read_text(encoding="utf-8") for page in PAGES}
    stale = [page for page, text in texts.items() if refreshed(text) != text]
    assert stale == [], "run python scripts/build_docs.py"


def test_a_stale_part_is_replaced_and_the_prose_is_kept():
    page = refreshed("Before.\n<!-- generated: settings -->\nStale.\n<!-- end -->\nAfter.\n")
    assert "| `BLUETEAM_MAX_RULES` | 64 |" in page
    assert re.findall("Before|Stale|After", page) == ["Before", "After"]


@pytest.mark.parametrize(
    ("page", "score", "steps_left"), [("docs/worked-hunt.md", 1, 8), ("README.md", 0.4, 13)]
)
def test_a_hunt_shows_what_its_actions_return(page, score, steps_left):
    blocks = CODE.findall((ROOT / page).read_text(encoding="utf-8"))
    env = make("siem/hunt@2")
    seen = env.reset(seed=0)
    for language, code in blocks:
        if language == "sql":
            seen = env.step({"action_type": "query", "sql": code})
        elif language == "json":
            seen = env.step({"action_type": "submit_report", "report": json.loads(code)})
        elif language == "text" and seen.steps_remaining == 16:  # an excerpt of the opening
            assert set(code.splitlines()) - {"…"} <= set(seen.output.splitlines())
        elif language == "text":
            assert code.split() == seen.output.split()
    assert (round(seen.score, 2), seen.steps_remaining) == (score, steps_left)
