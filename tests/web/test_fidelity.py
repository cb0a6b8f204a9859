"""What the page shows is what it sends."""

import re

import pytest
from playwright.sync_api import expect
from visitors import solution, started

from blueteam_env import make
from blueteam_env.evidence.gateway.rules import RateLimit, parse_network
from blueteam_env.evidence.packets.record import frame_number
from blueteam_env.evidence.packets.statistics import roll_up

ATTACKER = "ip.addr == 57.112.136.231"


def apply(visitor, display_filter):
    visitor.type("Display filter", display_filter)
    visitor.spend("Apply")


def has_flagged(visitor, count):
    expect(visitor.named("region", "Findings")).to_contain_text(re.compile(rf"s{count} packets? f"))


def test_the_filter_the_table_the_marks_and_the_action_agree(play):
    capture = started("packet/medium", 3).capture
    visitor = play("packet/medium", "seed=3")
    apply(visitor, ATTACKER)
    visitor.click("Conversations", "tab")
    apply(visitor, "tcp.port == 8080")
    visitor.click("Packets", "tab")
    visitor.has_typed("Display filter", ATTACKER)
    visitor.choose("Apply to", "filter")
    visitor.spend("Flag")
    visitor.sees(".packet .pager", "1\N{EN DASH}62 of 62")
    has_flagged(visitor, 62)
    visitor.spend("Unflag")

    flow = next(each for each in capture.conversations if len(each.numbers) == 15)
    visitor.click("Conversations", "tab")
    apply(visitor, f"tcp.stream == {flow.stream}")
    visitor.click("Packets", "tab")
    visitor.click("and the rest of their conversations", "checkbox")
    row = visitor.page.locator("[aria-label=Conversations] tbody tr")
    for numbers, shown in ((flow.numbers[:1], "1/15"), (flow.numbers[1:], "14/15")):
        visitor.type("Display filter", f"frame.number in {{{', '.join(map(str, numbers))}}}")
        expect(visitor.named("status", "Target")).to_contain_text("you have not applied")
        visitor.spend("Flag")
        expect(row).to_have_class("partly")
        expect(row.locator(".share")).to_have_text(shown)
        visitor.spend("Unflag")

    visitor.click("Conversations", "tab")
    visitor.choose("Group by", "client")
    apply(visitor, "")
    visitor.choose("Apply to", "rows")
    visitor.rows("Groups of conversations").nth(1).click()
    visitor.spend("Flag")
    has_flagged(visitor, roll_up(capture, capture.conversations, "client", "packets")[1].packets)
    expect(visitor.page.locator("tr.flagged:visible")).to_have_count(1)


@pytest.mark.slow
def test_no_session_or_tag_is_lost_unasked(play):
    *groups, entry, _ = solution("packet/medium", 3)
    visitor = play("packet/medium", "seed=3")
    visitor.choose("Apply to", "filter")
    for place, group in enumerate(groups):
        numbers = ",".join(str(frame_number(each)) for each in group["packet_ids"])
        visitor.type("Display filter", f"frame.number in {{{numbers}}}")
        visitor.type("Session name", "same")
        if not place:
            visitor.choose("Attack pattern", group["pattern_type"])
            visitor.spend("Group as a session")
            expect(visitor.named("combobox", "Attack pattern")).to_have_value("")
        else:
            visitor.click("Group as a session")
            visitor.spend(f"Keep it, and call this one same-{place + 1}")
            visitor.choose(f"Pattern of same-{place + 1}", group["pattern_type"])
    apply(visitor, f"frame.number == {frame_number(entry['claimed_entry_point'])}")
    visitor.choose("Apply to", "rows")
    visitor.rows("Packets").click()
    visitor.spend("Entry point")
    visitor.click("Submit report")
    visitor.click(f"Apply and submit ({len(groups)} steps)")
    visitor.scores(1)


@pytest.mark.slow
def test_pages_turn_back_exactly_and_a_payload_is_shown_byte_for_byte(play):
    capture = started("packet/hard", 3).capture
    visitor = play("packet/hard", "seed=3")
    visitor.click("Conversations", "tab")
    visitor.spend("List conversations")
    visitor.spend("Next")
    visitor.spend("Previous")
    visitor.sees(".packet .pager", "1\N{EN DASH}100 of 149")

    number = next(at for at, each in enumerate(capture.packets, 1) if b"\xff" in each.payload)
    visitor.click("Packets", "tab")
    apply(visitor, f"frame.number == {number}")
    visitor.rows("Packets").click()
    visitor.spend("Inspect payload")
    lines = visitor.named("region", "Bytes").text_content().splitlines()
    payload = capture.packet(number).payload
    assert [int(line[:4], 16) for line in lines] == [*range(0, len(payload), 16)]
    assert bytes.fromhex("".join(line[4:55] for line in lines)) == payload
    assert "".join(line[56:] for line in lines) == re.sub(rb"[^ -~]", b".", payload).decode()


def test_a_host_is_searched_where_it_was_clicked_and_a_command_keeps_its_time(play):
    tree = started("host/t3_timeline", 7).scenario.tree
    path = next(each for each in tree.under("/home") if each.endswith("/.bash_history"))
    stamp, command = tree.files[path].text.decode().splitlines()[2:4]
    visitor = play("host/t3_timeline", "seed=7")
    visitor.type("Pattern", ".")
    visitor.type("Under", "/var/log")
    visitor.spend("Search")
    first = visitor.rows("Matching lines").first.text_content()
    assert first.startswith(tree.under("/var/log")[0])
    visitor.spend("Next")
    visitor.spend("Previous")
    expect(visitor.rows("Matching lines").first).to_have_text(first)

    visitor.spend("home", "treeitem")
    visitor.choose("Search for", "find")
    visitor.type("Pattern", ".bash_history")
    visitor.spend("Search")
    visitor.sees("#last-step", 'find(path="/home"')

    visitor.choose("Search for", "grep")
    visitor.type("Pattern", "^[^#]")
    visitor.type("Under", path)
    visitor.spend("Search")
    visitor.rows("Matching lines").nth(1).click()
    visitor.spend("Add to timeline")
    visitor.has_typed("Detail", command)
    visitor.has_typed("Time", stamp.removeprefix("#"))
    visitor.click("Remove phase")
    visitor.rows("Lines").nth(3).click()
    visitor.click("Add to timeline")
    visitor.has_typed("Time", stamp.removeprefix("#"))
    visitor.type("Time", "")
    visitor.click("Submit report")
    visitor.sees("dialog", "The phase login has no time")


@pytest.mark.slow
def test_a_blank_rule_is_refused_for_free_and_a_limit_is_truly_tried(play):
    episode = started("gateway/hard", 5)
    backlog = episode.scenario.traffic.indexed_backlog
    visitor = play("gateway/hard", "seed=5")
    visitor.click("Regex", "radio")
    for blank in "", "  ":
        visitor.type("RE2 regex over path?query", blank)
        visitor.click("Add rule")
        visitor.click("What would it match?")
    visitor.type("RE2 regex over path?query", "admin|")
    visitor.click("Add rule")
    visitor.sees("dialog", "it blocks every request")
    visitor.click("Cancel")

    visitor.click("Address", "radio")
    visitor.type("Address or CIDR range", "0.0.0.0/0")
    visitor.spend("What would it match?")
    visitor.has_steps(make("gateway/hard").reset().steps_remaining - 1)
    for limit in 0, 2, 9:
        refused = len(RateLimit(parse_network("0.0.0.0/0"), limit).screen()(backlog))
        visitor.named("spinbutton", "Requests allowed a minute").fill(str(limit))
        expect(visitor.named("status", "Dry run")).to_contain_text(f"refused {refused:,} of")
    visitor.click("Submit report")
    visitor.sees("dialog", "The rule for 0.0.0.0/0 is drafted, but not added.")


@pytest.mark.slow
@pytest.mark.parametrize("width", [1366, 700])
def test_tables_stay_usable_beside_their_details_on_a_small_screen(play, width):
    def click_a_row(table):
        visitor.rows(table).nth(3).click()
        expect(visitor.rows(table).nth(3)).to_be_in_viewport(ratio=0.5)
        room = visitor.named("grid", table).evaluate("(table) => table.parentNode.clientHeight")
        assert room >= 5 * visitor.rows(table).first.bounding_box()["height"]

    visitor = play("incident/breach", width=width)
    click_a_row("Requests")
    visitor.click("Query all traffic", "tab")
    visitor.spend("Query")
    click_a_row("Groups")
    visitor.click("Capture", "tab")
    apply(visitor, "http.request")
    visitor.rows("Packets").nth(3).click()
    visitor.spend("Inspect payload")
    click_a_row("Packets")
