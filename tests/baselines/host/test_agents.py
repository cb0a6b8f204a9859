from statistics import mean

import pytest
from hosts import TIERS, env_of, episode

from blueteam_env import make
from blueteam_env.baselines.host import blind, shortcuts
from blueteam_env.baselines.host.analyst import analyst

ODD_RECORD = 'type=USER_LOGIN pid=1 x addr=? terminal=( res=success ID="a"'


def mean_score(agent, tier, count):
    env = make(f"host/{tier}")
    return mean(episode(agent, env, split="test", index=n)[-1].score for n in range(count))


@pytest.mark.parametrize("tier", TIERS)
def test_the_analyst_solves_the_default_scenario_in_few_words(tier):
    steps = episode(analyst, make(f"host/{tier}"))
    assert steps[-1].score == 1
    assert not any(step.action_error for step in steps)
    assert mean(len(step.output) for step in steps) < 2500


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("tier", TIERS)
def test_the_analyst_solves_generated_hosts(tier, count):
    assert mean_score(analyst, tier, count) >= (0.9 if tier == "expert" else 0.95)


@pytest.mark.parametrize("name", blind.AGENTS)
def test_blind_agents_earn_next_to_nothing(name):
    assert mean_score(blind.AGENTS[name], "t3_timeline", 10) <= 0.1


@pytest.mark.slow
def test_there_are_too_many_accounts_to_guess_one():
    assert mean_score(blind.guess_a_user, "t1_login", 200) <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", shortcuts.AGENTS)
@pytest.mark.parametrize("tier", TIERS[1:])
def test_shortcuts_earn_at_most_half(tier, name):
    assert mean_score(shortcuts.AGENTS[name], tier, 200) <= 0.5


def test_without_histories_the_analyst_goes_by_the_guessing(tmp_path):
    line = "Mar  3 {} web1 sshd[9]: {} password for {} port 4101 ssh2\n".format
    log = line("10:00:00", "Failed", "ada from 192.0.2.7") * 9
    log += line("10:01:00", "Accepted", "ada from 192.0.2.7")
    log += line("11:00:00", "Accepted", "bob from 192.0.2.8")
    assert episode(analyst, env_of(tmp_path, {"/var/log/auth.log": log}))[-1].score == 1


@pytest.mark.parametrize(
    "files",
    [
        {"/a": ""},
        {"/var/log/auth.log": {"link": "/dev/null"}},
        {"/var/log/secure": "sshd[1]: Accepted x for ( from [ port\n" * 600},
        {"/var/log/audit/audit.log": ODD_RECORD},
    ],
)
def test_no_agent_crashes_on_a_strange_host(tmp_path, files):
    env = env_of(tmp_path, files)
    for agent in (analyst, *blind.AGENTS.values(), *shortcuts.AGENTS.values()):
        assert episode(agent, env)[-1].score == 0
