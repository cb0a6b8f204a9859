"""Agents that never read the traffic for meaning. The audit checks that they earn nothing."""

from functools import partial

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.baselines.gateway.reading import rows
from blueteam_env.envs.models import Observation

_REGEXES = {
    "block_every_path": "",
    "block_every_query": r"\?",
    "regex_quote": "'",
    "regex_select": "select",
    "regex_union": "union",
    "regex_sleep": "sleep",
    "regex_and_or": r"\b(and|or)\b",
    "regex_from": r"\bfrom\b",
    "regex_comment": "--|#",
    "regex_bracket": r"\(",
    "regex_keyword_list": "'|--|union|select|drop|sleep",
    "regex_login": "/(login|signin|token)",
    "regex_api": "^/api",
    "regex_api_data": "^/api/data",
    "regex_search": "search",
    "regex_long_query": r"\?.{60}",
    # These paid while scrapers counted further, or wrote their queries otherwise, than customers.
    "regex_deep_page": r"=\d{2,}&\w+=\d+$",
    "regex_bare_id": r"\?\w+=\d+$",
    "regex_odd_parameter": "nocache|=all|full=|raw=|format=|include=|session=|app_key=|max=|src=",
}


def one_rule(action_type: str, _first: Observation, **arguments: object) -> Steps[None]:
    yield act(action_type, **arguments)
    yield act("submit_report")


def follow_the_reward(first: Observation) -> Steps[None]:
    """Try each address on show, and keep the rule if the reward rises."""
    steps_left = first.steps_remaining
    for number, client in enumerate(rows(first.output, "ip"), 1):
        if steps_left < 3:
            break
        observation = yield act("add_rate_limit", target_ip=client.key)
        if observation.reward <= 0:
            observation = yield act("remove_rule", rule_id=f"r{number}")
        steps_left = observation.steps_remaining
    yield act("submit_report")


AGENTS: dict[str, Agent] = {
    "block_everyone": partial(one_rule, "add_rate_limit", target_ip="0.0.0.0/0"),
    "block_one_sixteenth": partial(one_rule, "add_rate_limit", target_ip="64.0.0.0/4"),
    "follow_the_reward": follow_the_reward,
    **{
        name: partial(one_rule, "write_custom_middleware", regex_pattern=regex)
        for name, regex in _REGEXES.items()
    },
}
