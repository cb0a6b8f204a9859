import asyncio
import threading
import time

from blueteam_env import make
from blueteam_env.server import lanes
from blueteam_env.server.lanes import Lane


def burn(seconds):
    def call():
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            pass
        return threading.current_thread().name.partition("_")[0]

    return call


def test_a_step_runs_where_the_cost_of_the_last_one_sends_it():
    async def places(steps):
        lane = Lane()
        return [await lane.step(burn(cost), may_be_slow=slow) for cost, slow in steps]

    steps = [(0, False), (0.01, True), (0.15, False), (0, False), (0, False)]
    assert asyncio.run(places(steps)) == ["MainThread", "step", "step", "runaway", "MainThread"]


def test_a_step_that_never_ends_holds_up_no_other_session():
    async def play():
        release = threading.Event()
        stuck = asyncio.create_task(Lane().step(release.wait, may_be_slow=True))
        await asyncio.sleep(0)
        other = await Lane().step(lambda: "answered", may_be_slow=True)
        was_done = stuck.done()
        release.set()
        return other, was_done, await stuck

    assert asyncio.run(play()) == ("answered", False, True)


def test_a_cheap_verb_does_not_wait_for_its_turn_even_after_a_costly_step(monkeypatch):
    monkeypatch.setattr(lanes, "_TURN_SECONDS", 60)

    async def play():
        lane, release = Lane(), threading.Event()
        await lane.step(burn(0.01), may_be_slow=False)
        holder = asyncio.create_task(Lane().step(release.wait, may_be_slow=True))
        await asyncio.sleep(0)
        try:
            return await asyncio.wait_for(lane.step(burn(0), may_be_slow=False), 20)
        finally:
            release.set()
            await holder

    assert asyncio.run(play()) == "step"


def test_a_scenario_in_play_is_shared_even_after_the_cache_has_moved_on(configure):
    configure(cached_scenarios=1)
    first, other, late = (make("host/t1_login") for _ in range(3))
    first.reset(seed=1)
    other.reset(seed=2)
    late.reset(seed=1)
    assert late.run.episode.scenario is first.run.episode.scenario
