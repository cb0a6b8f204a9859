"""With `--sealed`, a held-out episode tells its score and nothing else of its key."""

from dataclasses import replace

import httpx
import pytest
from everything import REGISTRY, each_environment
from servers import serve

from blueteam_env.client import RemoteEnv
from blueteam_env.envs.env import Env
from blueteam_env.envs.run import Run
from blueteam_env.errors import ProtocolError


def test_only_the_held_out_splits_are_sealed():
    def solution(**place):
        (env := Env()).reset("gateway/easy", **place)
        return env.run.episode.solution()

    with (
        serve("--sealed") as server,
        httpx.Client(base_url=server.url, verify=False) as http,
        RemoteEnv(server.url) as env,
    ):
        assert "BLUETEAM_SALT" in server.log.read_text()
        for split in ("validation", "test"):
            place = {"split": split, "index": 1}
            with pytest.raises(ProtocolError, match=r"sealed.*terminal"):
                env.reset("gateway/easy", reward_mode="shaped", **place)
            http.post("/reset", json=place)
            *rules, submit = solution(**place)
            assert {http.post("/step", json=each).json()["reward"] for each in rules} == {0}
            assert http.get("/grader").status_code == 409
            last = http.post("/step", json=submit).json()["observation"]
            for seen in (last, http.get("/state").json()):
                assert (seen["score"], seen["score_breakdown"], seen["review"]) == (1, None, None)
            assert http.get("/grader").json()["breakdown"] == {}

        env.reset("gateway/easy", seed=1)
        first, *_, last = map(env.step, solution(seed=1))
        assert first.reward > 0 and last.score_breakdown and last.review


@each_environment
def test_but_for_the_score_a_sealed_episode_ends_alike_under_any_key(environment):
    task, options = Env(sealed=True).plan(
        {"task_id": REGISTRY.tasks(environment.name)[0].id, "split": "test", "index": 1}
    )
    scenario, other = (task.scenario(("test", index)) for index in (1, 2))
    actions = environment.episode(scenario).solution()

    def seen(key):
        run = Run(task, replace(scenario, key=key), options, sealed=True)
        *running, last = (run.step(each).model_dump() for each in actions)
        return running, {name: value for name, value in last.items() if value != last["score"]}

    (running, last), (other_running, other_last) = seen(scenario.key), seen(other.key)
    assert running == other_running
    assert {name for name in last.keys() & other_last if last[name] != other_last[name]} == set()
