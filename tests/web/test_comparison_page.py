from commands import command
from playwright.sync_api import expect
from runs import write_run

MARKUP = '<img src=x onerror="alert(1)">'


def test_each_cell_leads_to_its_episodes_whose_text_stays_text(visit, tmp_path):
    step = {"actions": [{}], "outputs": [MARKUP], "action_errors": [None], "rewards": [0]}
    runs = [
        write_run(tmp_path / name, MARKUP, {"siem/hunt@1": [[0], [top]]}, **step)
        for name, top in (("a", 0.5), ("b", 0.9))
    ]
    command("report", *runs, "--out", tmp_path)
    page = visit((tmp_path / "comparison.html").as_uri()).page
    shown = page.locator("section:visible")
    expect(shown).to_have_count(0)
    page.get_by_role("link", name="0.450", exact=True).first.click()
    expect(shown.locator("summary b")).to_have_text(["0.000", "0.900"])
    page.get_by_role("link", name="0.50 (1)").click()
    shown.get_by_role("link", name="siem/hunt@1 test 1").click()
    page.locator(":target summary").click()
    expect(page.locator(":target pre:visible").nth(1)).to_have_text(MARKUP)
    assert (page.locator("img").count(), page.locator("svg circle").count()) == (0, 2)
