"""Works out the rules that a recorded episode ended with. It needs no scenario."""

from collections.abc import Iterable, Mapping
from typing import Any

from blueteam_env.envs.actions import as_fields, find_verb, parse
from blueteam_env.envs.gateway.episode import GatewayEpisode
from blueteam_env.errors import ActionError
from blueteam_env.evidence.gateway.rules import Rule
from blueteam_env.evidence.gateway.traffic import Traffic
from blueteam_env.graders.gateway import GatewayKey
from blueteam_env.scenarios.gateway.scenario import GatewayScenario

_RULE_VERBS = {
    name: verb
    for name, verb in GatewayEpisode.verbs.items()
    if not verb.read_only and name != "submit_report"
}


def changes_rules(action: Mapping[str, Any] | None) -> bool:
    return action is not None and find_verb(_RULE_VERBS, action.get("action_type")) is not None


def final_rules(accepted: Iterable[Mapping[str, Any] | None]) -> dict[str, Rule]:
    """The rules in place, by id, after the actions that were not mistakes.

    Raises:
        ActionError: One of them is a mistake now, as under lower limits it may be.
    """
    nothing = GatewayScenario(tier="", key=GatewayKey((), frozenset()), traffic=Traffic(()))
    episode = GatewayEpisode(nothing)
    for action in accepted:
        if action and action.get("action_type") == "add_rule":
            raise ActionError("add_rule's expressions are SQL, which nginx and Express do not run")
        if action and changes_rules(action):
            verb, arguments = parse(_RULE_VERBS, as_fields(action))
            verb.call(episode, arguments)
    return episode.gateway.rules
