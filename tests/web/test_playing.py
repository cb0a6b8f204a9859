"""Visitors solve tasks, and watch agents solve them."""

import json

import httpx
import pytest
from playwright.sync_api import expect
from servers import blueteam
from visitors import Visitor, solution

from blueteam_env import make
from blueteam_env.envs import prompts


def group_by_filter(visitor, action):
    numbers = ", ".join(str(int(each[4:])) for each in action["packet_ids"])
    visitor.type("Display filter", f"frame.number in {{{numbers}}}")
    visitor.click("Apply")
    visitor.sees(".packet .tab-bar", f"of {len(action['packet_ids']):,}")
    visitor.choose("Apply to", "filter")
    visitor.click("Group as a session")


def test_a_capture_is_solved_by_clicking_and_typing(play):
    group = solution("packet/easy", 1)[0]
    visitor = play("packet/easy")
    group_by_filter(visitor, group)
    visitor.choose("Pattern of session-1", "ddos")
    visitor.click("Tag session-1")
    expect(visitor.rows("Packets").first).to_have_class("flagged")
    visitor.rows("Packets").first.click()
    visitor.click("Entry point")
    visitor.has_steps(36)
    visitor.click("Submit report")
    visitor.scores(1)


def test_selected_rows_are_flagged_and_selecting_is_free(play):
    visitor = play("packet/easy")
    visitor.rows("Packets").nth(1).click()
    visitor.page.keyboard.press("Shift+ArrowDown")
    visitor.click("and the rest of their conversations", "checkbox")
    visitor.named("button", "Flag").dblclick()
    expect(visitor.page.locator("tr.flagged .id")).to_have_text(["pkt_0002", "pkt_0003"])
    visitor.type("Display filter", "no.such.field")
    visitor.click("Apply")
    visitor.sees("#last-error", "Step 2 failed")


def fill_report(visitor, report):
    visitor.type("Compromised user", report["compromised_user"])
    visitor.type("Initial address", report["initial_ip"])
    visitor.type("Modified files", "\n".join(report["modified_files"]))
    for event in report["timeline"]:
        visitor.click("Add phase")
        visitor.named("combobox", "Phase").last.select_option(event["phase"])
        visitor.named("textbox", "Time").last.fill(event["timestamp"])


def test_a_host_is_solved_by_clicking_and_typing(play):
    report = solution("host/t3_timeline", 1)[0]["report"]
    first, second, *later = report["timeline"]
    visitor = play("host/t3_timeline")
    fill_report(visitor, report | {"timeline": [second, first, *later]})
    visitor.named("button", "Move later").first.click()
    visitor.choose("Search for", "find")
    visitor.type("Pattern", report["modified_files"][0])
    visitor.click("Search")
    expect(visitor.rows("Directory entries")).to_have_count(1)
    visitor.rows("Directory entries").dblclick()
    expect(visitor.rows("Lines").first.locator("td").first).to_have_text("1")
    visitor.click("Stat")
    visitor.click("Report as backdoor")
    visitor.type("Backdoor SHA-256", report["backdoor_sha256"])
    visitor.click("Submit report")
    visitor.scores(1)
    visitor.has_steps(26)


def test_two_visitors_at_one_gateway_do_not_disturb_each_other(play):
    right, wrong = play("gateway/easy"), play("gateway/easy")
    flooder = solution("gateway/easy", 1)[0]["target_ip"]
    right.named("region", "Top addresses").get_by_text(flooder).click()
    right.click("Add rule")
    expect(right.page.locator("tr.blocked").first).to_contain_text(flooder)
    wrong.has_steps(10)
    wrong.click("Regex", "radio")
    wrong.type("RE2 regex over path?query", "/")
    wrong.click("Add rule")
    for visitor, score in (wrong, 0), (right, 1):
        visitor.click("Submit report")
        visitor.scores(score)
    expect(wrong.named("list", "Wrongly accused")).to_contain_text("blocked")


def test_an_incident_has_three_tabs_and_one_report(play):
    report = solution("incident/breach", 1)[-1]["report"]
    visitor = play("incident/breach")
    visitor.click("Capture", "tab")
    visitor.rows("Packets").first.dblclick()
    visitor.sees(".stream", "→")
    visitor.click("Host", "tab")
    fill_report(visitor, report)
    visitor.type("Backdoor SHA-256", report["backdoor_sha256"])
    visitor.type("First attacker address", report["first_attacker_ip"])
    visitor.type("Entry request ID", report["entry_request_id"])
    visitor.type("Download packet ID", report["download_packet_id"])
    visitor.click("Submit report")
    visitor.scores(0.5)  # the host's quarter and the links'


def test_it_is_played_by_keyboard_in_a_narrow_frame(visit, server):
    outer = visit(f"{server.url}/health", width=740, expected_error="404").page
    outer.set_content(f'<iframe src="{server.url}/web?task=t1_login" width=700 height=700>')
    visitor, keys = Visitor(outer.frame_locator("iframe")), outer.keyboard
    visitor.has_steps(30)

    def tab_to(control):
        for _ in range(30):
            keys.press("Tab")
            if control.evaluate("(control) => control === document.activeElement"):
                return
        raise AssertionError("the control cannot be reached")

    tab_to(visitor.page.get_by_role("treeitem").first)
    keys.press("End")
    keys.press("Enter")
    expect(visitor.page.locator('[role=treeitem][title="/var/log"]')).to_be_visible()
    tab_to(visitor.named("textbox", "Compromised user"))
    keys.type("alice")
    keys.press("Tab")
    keys.type("198.51.100.77")
    keys.press("Tab")
    keys.press("Enter")
    visitor.scores(1)
    for part in "#brief", "#steps-left", "#score":
        expect(visitor.page.locator(part)).to_be_in_viewport()
    assert visitor.page.locator("html").evaluate("(root) => root.scrollWidth") == 700


def test_the_address_holds_the_scenario_and_a_test_scenario_keeps_its_answer(play, server):
    visitor = play("host/t1_login")
    visitor.has_steps(30)
    visitor.page.locator("[name=split]").select_option("test")
    visitor.page.locator("[name=seed]").fill(str(2**64 - 1))
    visitor.click("New episode")
    address = f"{server.url}/web?task=host/t1_login&split=test&index={2**64 - 1}"
    expect(visitor.page).to_have_url(address)
    expect(visitor.named("button", "Watch the reference analyst")).to_be_disabled()
    brief = make("host/t1_login").reset(split="test", index=2**64 - 1).task_description
    visitor.sees("#brief", brief)
    visitor.click("Submit report")
    visitor.scores(0)
    expect(visitor.named("heading", "Missed")).to_have_count(0)


def test_the_analyst_cannot_be_asked_about_another_split(server):
    def actions(**place):
        query = {"task_id": "host/t1_login"} | place
        return httpx.get(f"{server.url}/workbench/analyst", params=query, trust_env=False).json()

    assert actions(seed=1, split="test") == actions(seed=1) != actions(seed=2)
    assert actions(split="test", index=1)[-1]["report"]["initial_ip"] == "198.51.100.77"


def test_the_models_text_is_exact(play):
    env, action = make("gateway/easy"), {"action_type": "query_traffic", "group_by": "path"}
    opening = prompts.opening_message(env.reset(seed=1, view="text"))
    result = prompts.result_message(env.step(action))
    visitor = play("gateway/easy")
    visitor.has_steps(10)
    visitor.click("Model\N{RIGHT SINGLE QUOTATION MARK}s text")
    visitor.choose("Group by", "path")
    visitor.click("Run")
    visitor.has_steps(9)
    shown = visitor.page.locator("article:not(.assistant) > pre").all_text_contents()
    assert shown == [prompts.SYSTEM_PROMPT, opening, result]


@pytest.mark.parametrize("task", ["packet/medium", "host/t3_timeline", "gateway/hard"])
def test_the_analyst_is_watched_rewound_and_taken_over(play, task):
    visitor, budget = play(task), make(task).reset(seed=1).steps_remaining
    visitor.click("Watch the reference analyst")
    visitor.named("slider", "Position").press("End")
    expect(visitor.page.locator("#score")).to_have_class("good")
    visitor.named("slider", "Position").press("Home")
    visitor.click("Forward")
    visitor.has_steps(budget - 1)
    visitor.click("Take over")
    visitor.click("Submit report")
    visitor.scores(0)
    visitor.has_steps(budget - 2)


def test_an_episode_file_is_stepped_through_or_said_to_differ(play, tmp_path):
    run = ["--agent", "reference", "--tasks", "host/t1_login", "-n", 2, "--out", tmp_path / "run"]
    assert blueteam("eval", *run).returncode == 0
    lines = (tmp_path / "run/episodes.jsonl").read_text().splitlines()
    record, path = json.loads(lines[1]), tmp_path / "saved.jsonl"
    visitor = play("gateway/easy")
    visitor.has_steps(10)

    path.write_text("\r\n".join([*lines, "", ""]), encoding="utf-8-sig")
    visitor.open_file(path)
    visitor.rows("Episodes").nth(1).dblclick()
    visitor.named("slider", "Position").press("End")
    visitor.scores(record["score"])
    user = record["actions"][-1]["report"]["compromised_user"]
    expect(visitor.named("textbox", "Compromised user")).to_have_value(user)
    expect(visitor.page.locator("#notice")).to_be_empty()

    path.write_text(json.dumps(record | {"opening": "Another host."}))
    visitor.open_file(path)
    visitor.sees("#notice", "This server does not have the file")
    visitor.click("Forward")
    expect(visitor.named("region", "Output")).to_contain_text(record["outputs"][0])

    path.write_text(f"{lines[0]}\n{lines[1][:99]}")
    visitor.open_file(path)
    visitor.sees("#notice", "saved.jsonl, line 2 is not one JSON object")


def test_a_lost_session_is_resumed_with_its_draft_or_started_again(play):
    keep_socket = """
        WebSocket = class extends WebSocket {
            constructor(...given) { super(...given); window.socket = this; }
        }"""
    visitor = play("host/t1_login", prepare=lambda page: page.add_init_script(keep_socket))
    visitor.click("var", "treeitem")
    visitor.has_steps(29)
    visitor.type("Compromised user", solution("host/t1_login", 1)[0]["report"]["compromised_user"])
    visitor.page.evaluate("socket.close()")
    visitor.sees("#notice", "The connection was lost.")
    visitor.click("Resume")
    visitor.click("Submit report")
    visitor.scores(0.5)
    visitor.has_steps(28)

    visitor.click("New episode")
    visitor.click("var", "treeitem")
    visitor.has_steps(29)
    visitor.page.evaluate("socket.close()")
    visitor.click("Start again")
    visitor.click("Discard it")
    visitor.has_steps(30)
