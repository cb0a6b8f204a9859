"""What a visitor does while the server is slow, and what a replay does as time passes."""

import pytest
from playwright.sync_api import expect
from visitors import stop_the_clock

# The page's frames wait, from its opening or from hold(), until release().
HOLD_FRAMES = """
    let held = [];
    window.hold = () => { held = []; };
    window.release = () => { held.forEach((send) => send()); held = null; };
    window.isWaiting = () => held.length > 0;
    WebSocket = class extends WebSocket {
        send(frame) { held ? held.push(() => super.send(frame)) : super.send(frame); }
    }"""
WATCH = "Watch the reference analyst"


@pytest.fixture
def waiting(visit, server):
    """A visitor whose first reset is on its way."""
    visitor = visit(
        f"{server.url}/web?task=gateway/easy&seed=1",
        prepare=lambda page: page.add_init_script(HOLD_FRAMES),
    )
    visitor.page.wait_for_function("() => isWaiting()")
    return visitor


def start(visitor, seed):
    visitor.type("Seed", str(seed))
    visitor.click("New episode")


def assert_nothing_can_be_chosen(visitor):
    for role, name in ("button", WATCH), ("button", "New episode"), ("textbox", "Seed"):
        assert visitor.named(role, name).is_disabled()


def test_nothing_is_chosen_until_the_episode_has_started(waiting):
    assert_nothing_can_be_chosen(waiting)
    waiting.page.evaluate("release()")
    waiting.click(WATCH)
    waiting.sees("#player-name", "Reference analyst")
    waiting.sees("#permalink", "gateway/easy · seed 1")

    waiting.page.evaluate("hold()")
    start(waiting, 2)
    assert_nothing_can_be_chosen(waiting)
    waiting.page.evaluate("release()")
    waiting.sees("#permalink", "seed 2")
    expect(waiting.named("button", "New episode")).to_be_focused()


def test_going_back_twice_in_a_hurry_keeps_the_history(waiting):
    waiting.page.evaluate("release()")
    for seed in 2, 3:
        start(waiting, seed)
        waiting.sees("#permalink", f"seed {seed}")
    waiting.page.evaluate("hold()")
    waiting.page.go_back()
    waiting.page.go_back()
    waiting.page.evaluate("release()")
    waiting.sees("#permalink", "seed 1")
    for seed in 2, 3:
        waiting.page.go_forward()
        waiting.sees("#permalink", f"seed {seed}")


def test_a_replay_takes_a_step_a_beat_until_it_is_paused(visit, server):
    visitor = visit(f"{server.url}/web?task=host/t1_login&seed=1", prepare=stop_the_clock)
    visitor.click(WATCH)
    visitor.sees("#position-text", "Step 0 of")
    visitor.page.clock.run_for(3000)
    visitor.has_steps(28)
    visitor.click("Pause")
    visitor.page.clock.run_for(30_000)
    visitor.click("Forward")
    visitor.has_steps(27)
