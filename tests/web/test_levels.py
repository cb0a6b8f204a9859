"""Visitors play the tasks with levels: in SQL, and with the enterprise tasks' own verbs."""

import re

import pytest
from playwright.sync_api import expect
from visitors import solution, started

from blueteam_env.evidence.gateway.expressions import ExpressionRule, refused_by
from blueteam_env.evidence.packets.record import frame_number


def run(visitor, sql):
    visitor.type("SQL", sql)
    visitor.spend("Run")


def pick(visitor, column, row=0):
    titles = visitor.named("grid", "Results").locator("th").all_text_contents()
    cell = visitor.rows("Results").nth(row).locator("td").nth(titles.index(column))
    cell.click()
    return cell.text_content()


def has_rows(visitor, count):
    expect(visitor.page.locator(".pivots .size")).to_have_text(
        re.compile(rf"(^|of ){count:,} rows?$")
    )


def test_a_hunt_is_chosen_by_level_and_solved_from_its_notebook(play):
    report = solution("siem/hunt@1", 0)[-1]["report"]
    visitor = play("host/t1_login", "seed=0")
    visitor.has_steps(30)
    expect(visitor.named("combobox", "Level")).to_be_hidden()
    visitor.choose("Task", "siem/hunt")
    visitor.choose("Level", "1")
    visitor.click("New episode")
    visitor.sees("#permalink", "siem/hunt@1 · seed 0")
    visitor.sees(".pivots", "The lead")

    techniques = {each["event_id"]: each["technique"] for each in report["findings"]}
    run(visitor, f"SELECT * FROM events WHERE event_id IN {tuple(techniques)}")
    for row in range(len(techniques)):
        event_id = int(pick(visitor, "event_id", row))
        visitor.click("Cite event")
        visitor.page.keyboard.type(techniques[event_id])
    expect(visitor.page.locator(".results tr.flagged")).to_have_count(len(techniques))
    visitor.type("Machines it controlled", ", ".join(report["hosts"]))
    visitor.type("Accounts it acted as", ", ".join(report["accounts"]))
    if entry := report["entry_event_id"]:
        visitor.click(f"{entry} is the entry")
    visitor.type("SQL", "SELECT 'not run yet'")

    visitor.page.reload()
    visitor.has_typed("SQL", "SELECT 'not run yet'")
    visitor.click("History", "tab")
    visitor.named("list", "History").get_by_text("FROM events").click()
    expect(visitor.named("list", "History")).to_contain_text("SELECT 'not run yet'not run")
    visitor.click("Submit report")
    if not entry:
        visitor.click("Submit as it is")
    visitor.scores(1)


@pytest.mark.slow
def test_each_pivot_asks_what_it_says(play):
    def count(rows):
        return episode.select(f"SELECT count(*) FROM {rows}").rows[0][0]

    episode = started("siem/hunt@1", 0)
    visitor = play("siem/hunt@1", "seed=0")
    visitor.page.get_by_text("sysmon_process", exact=True).click()
    visitor.spend("Rows of sysmon_process")
    host = pick(visitor, "host")
    visitor.spend("Not this")
    image = pick(visitor, "Image")
    visitor.spend("Only this")
    has_rows(visitor, kept := count(f"sysmon_process WHERE host <> '{host}' AND Image = '{image}'"))
    pick(visitor, "host")
    visitor.spend("Count values")
    counts = visitor.rows("Results").locator("td:last-child").all_text_contents()
    assert sum(map(int, counts)) == kept

    run(visitor, "SELECT * FROM events;")
    visitor.spend("Chart every row")
    visitor.sees(".sql .chart", f"{count('events'):,} events")
    bar = visitor.page.locator(".chart .columns button").nth(9)
    promised = int(bar.get_attribute("title").split()[0].replace(",", ""))
    bar.click()
    has_rows(visitor, promised)

    run(visitor, "SELECT account FROM staff WHERE workstation IS NOT NULL")
    account = pick(visitor, "account")
    visitor.spend("Find everywhere")
    sources = visitor.rows("Results").locator("td:nth-child(4)").all_text_contents()
    assert {"staff", "assets", "security", "sysmon_process"} <= set(sources)
    matches = int(pick(visitor, "matches", sources.index("sysmon_process")))
    visitor.spend("List the matches")
    has_rows(visitor, matches)
    assert account in visitor.rows("Results").first.text_content()
    event_id = pick(visitor, "event_id")
    visitor.spend("Nearby events")
    visitor.rows("Results").get_by_text(event_id, exact=True).click()
    visitor.spend("Whole event")
    visitor.rows("Results").dblclick()
    visitor.sees("dialog", "OriginalFileName")


@pytest.mark.slow
def test_a_queue_is_triaged(play):
    first, *others = solution("siem/triage@1", 0)[-1]["report"]["escalate"]
    visitor = play("siem/triage@1", "seed=0")
    visitor.rows("Results").get_by_text(str(first["alert_id"]), exact=True).click()
    visitor.click(f"Take up alert {first['alert_id']}")
    visitor.click("Escalate")
    visitor.click("Submit report")
    visitor.sees("dialog", f"Alert {first['alert_id']} has no proof")
    visitor.click("Go back")
    run(visitor, f"SELECT * FROM events WHERE event_id = {first['event_id']}")
    pick(visitor, "host")
    visitor.click(f"Proof of alert {first['alert_id']}")
    for each in others:
        visitor.named("group", f"Alert {each['alert_id']}").locator("summary").click()
        visitor.named("spinbutton", "Proof").fill(str(each["event_id"]))
    visitor.page.reload()
    visitor.sees("aside", f"{len(others) + 1} escalated")
    visitor.click("Submit report")
    visitor.scores(1)


@pytest.mark.slow
def test_a_plan_shows_its_cost_and_contains(play):
    plan = solution("siem/contain@2", 1)[-1]["report"]
    costs = started("siem/contain@2", 1).scenario.costs
    visitor = play("siem/contain@2")
    for verb in "rebuild", "reset":
        for name in plan[verb]:
            visitor.named("combobox", verb.title()).fill(f"CORP\\{name.upper()}")
            visitor.click(f"Add to {verb.title()}")
    visitor.type("Revoke", " ".join(map(str, plan["revoke"])))
    listed = sum(costs[verb][name] for verb in ("rebuild", "reset") for name in plan[verb])
    expect(visitor.named("status", "Cost").locator("b")).to_have_text(
        str(listed + 2 * len(plan["revoke"]))
    )
    visitor.click("Submit report")
    visitor.scores(1)


@pytest.mark.slow
def test_a_sigma_rule_is_tested_and_submitted(play):
    rule = solution("siem/detect@1", 0)[-1]["report"]["rule"]
    matches = started("siem/detect@1", 0).test_rule(rule).splitlines()[0]
    visitor = play("siem/detect@1", "seed=0")
    visitor.type("Sigma rule", "title: [")
    visitor.spend("Test rule")
    visitor.sees("#last-error", "Step 1 failed")
    visitor.type("Sigma rule", rule)
    visitor.click("Submit report")
    visitor.click("Go back")
    visitor.named("textbox", "Sigma rule").press("Control+Enter")
    expect(visitor.named("status", "Test")).to_have_text(matches)
    expect(visitor.rows("Results").first).to_be_visible()
    visitor.click("Submit report")
    visitor.scores(1)


@pytest.mark.slow
def test_connections_are_grouped_from_zeeks_tables(play):
    *actions, entry, _ = solution("packet/enterprise@1", 1)
    visitor = play("packet/enterprise@1")

    def select(ids):
        frames = ", ".join(str(frame_number(each)) for each in ids)
        run(visitor, f"SELECT * FROM zeek_conn WHERE frame IN ({frames})")
        visitor.click("Select all rows", "checkbox")

    for group in (each for each in actions if "session_name" in each):
        select(group["packet_ids"])
        visitor.choose("Attack pattern", group["pattern_type"])
        visitor.spend("Group as a session")
    select([entry["claimed_entry_point"]])
    visitor.spend("Entry point")
    visitor.spend("Follow stream")
    visitor.sees(".stream:visible", "→")
    visitor.click("Submit report")
    visitor.scores(1)


@pytest.mark.slow
def test_an_expression_is_truly_tried_and_added(play):
    episode = started("gateway/enterprise@1", 1)
    refused = refused_by(episode.scenario.present(), ExpressionRule("1", "session", 7))
    ids = ", ".join(map(str, refused))
    limited = episode.select(f"SELECT DISTINCT session FROM requests WHERE event_id IN ({ids})")
    visitor = play("gateway/enterprise@1")
    visitor.type("Expression", " ")
    visitor.click("Add rule")
    visitor.type("Expression", "1")
    visitor.named("spinbutton", "Requests a minute").fill("7")
    visitor.choose("Counted by", "session")
    visitor.spend("What would it match?")
    visitor.sees("#last-step", "Who would go over 7")
    assert refused
    has_rows(visitor, limited.total)

    visitor.named("spinbutton", "Requests a minute").fill("")
    for rule in (each for each in episode.solution() if "expression" in each):
        visitor.type("Expression", rule["expression"])
        visitor.spend("Add rule")
    visitor.sees(".items", "it would have refused")
    visitor.click("Submit report")
    visitor.scores(1)


@pytest.mark.slow
def test_an_examiners_tools_show_every_row_of_their_text(play):
    episode = started("host/enterprise@1", 1)
    visitor = play("host/enterprise@1")

    def shows(table, text, *, less):
        visitor.spend("Search")
        lines = [each for each in text.splitlines()[less:] if each[0] not in "[/"]
        assert lines
        expect(visitor.rows(table)).to_have_count(len(lines))

    visitor.type("Pattern", "Accepted")
    visitor.named("spinbutton", "Context").fill("2")
    shows("Matching lines", episode.grep("Accepted", "/", context=2), less=0)
    visitor.choose("Only count", "true")
    shows("Files found", episode.grep("Accepted", "/", count=True), less=1)
    visitor.choose("Search for", "verify_packages")
    shows("Files found", episode.verify_packages(), less=2)
    visitor.choose("Search for", "timeline")
    shows("Files found", episode.timeline(), less=1)
    visitor.rows("Files found").first.click()
    visitor.click("Add to timeline")
    visitor.has_typed("Time", episode.timeline().splitlines()[1].split()[0])
