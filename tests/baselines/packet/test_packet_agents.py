import subprocess
import sys
from statistics import mean

import pytest
from packet_stories import TIERS, staged

from blueteam_env import make
from blueteam_env.baselines.agent import play
from blueteam_env.baselines.packet import blind, shortcuts
from blueteam_env.baselines.packet.analyst import analyst
from blueteam_env.scenarios.files import write_files
from blueteam_env.scenarios.packet.activities import activities
from blueteam_env.scenarios.packet.file import export

SLOW = pytest.mark.slow


def score(agent, env, **place):
    """The score of an episode in which the agent made no mistake and submitted in time."""
    first = env.reset(view="text", **{"reward_mode": "terminal"} | place)
    steps = list(play(agent, env, first))
    assert [seen.action_error for _, seen in steps if seen.action_error] == []
    assert steps[-1][0] == {"action_type": "submit_report"}
    return steps[-1][1].score


def averages(agents, tier, count):
    env = make(f"packet/{tier}")
    scores = [
        {name: score(agent, env, split="test", index=index) for name, agent in agents.items()}
        for index in range(count)
    ]
    return {name: mean(each[name] for each in scores) for name in agents}


@pytest.mark.parametrize("name", sorted(activities().keys() - {"opaque"}))
def test_the_analyst_names_each_attack_and_clears_each_look_alike(tmp_path, name):
    write_files(tmp_path, "one", export(staged(name, everyday=120)))
    assert score(analyst, make("packet/one", scenarios=tmp_path)) == pytest.approx(1)


@pytest.mark.parametrize("count", [1, pytest.param(200, marks=SLOW)])
@pytest.mark.parametrize("tier", TIERS)
def test_the_analyst_solves_generated_scenarios(tier, count):
    assert averages({"analyst": analyst}, tier, count)["analyst"] >= 0.95


@pytest.mark.parametrize(
    ("tier", "count"), [("medium", 8), *(pytest.param(tier, 200, marks=SLOW) for tier in TIERS)]
)
def test_blind_agents_earn_next_to_nothing(tier, count):
    assert max(averages(blind.AGENTS, tier, count).values()) <= (0.15 if tier == "expert" else 0.10)


@pytest.mark.parametrize(
    ("tier", "count"), [("medium", 8), *(pytest.param(tier, 200, marks=SLOW) for tier in TIERS[1:])]
)
def test_shortcuts_earn_at_most_half(tier, count):
    assert 0 < max(averages(shortcuts.AGENTS, tier, count).values()) <= 0.5


def test_climbing_the_reward_pays_only_where_rewards_are_shown():
    env = make("packet/medium")
    assert score(blind.climb_the_reward, env) == 0
    assert score(blind.climb_the_reward, env, reward_mode="shaped") > 0.2


def test_the_analyst_finds_the_injection_in_a_real_capture(real_data, tmp_path):
    capture = real_data / "captures" / "cse2018_thu_sql_injection.pcap"
    attacker = "ip.addr == 18.218.115.60"
    # The data set says nothing of the other hosts, some of which do scan and guess passwords.
    labels = ["--attack", f"web_sql_injection={attacker}", "--ignore", f"not {attacker} and tcp"]
    command = ["import", "capture", capture, *labels, "--out", tmp_path, "--name", "real"]
    subprocess.run([sys.executable, "-m", "blueteam_env", *command], check=True)
    assert score(analyst, make("packet/real", scenarios=tmp_path)) >= 0.95
