"""Rules as Express middleware. They go into it as JSON, so their text is never code."""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from blueteam_env.evidence.gateway.export.characters import ranges, tree
from blueteam_env.evidence.gateway.rules import AgentBlock, PatternBlock, RateLimit, Rule
from blueteam_env.evidence.regex.automaton import Automaton
from blueteam_env.evidence.regex.syntax import Character


def translate(rule_id: str, rule: Rule) -> str:
    """One rule's part of the file."""
    entry: dict[str, Any] = {"id": rule_id, "says": str(rule), "status": rule.status_code}
    if isinstance(rule, AgentBlock):
        entry["userAgent"] = rule.user_agent
    elif isinstance(rule, PatternBlock):
        entry["automaton"] = _automaton(rule.source)
    else:
        network = rule.network
        entry["subnet"] = [str(network.network_address), network.prefixlen, f"ipv{network.version}"]
        if isinstance(rule, RateLimit):
            entry["maxRequests"] = rule.max_requests
    fields = (
        f"    {name}: {json.dumps(value, separators=(',', ':'))},\n"
        for name, value in entry.items()
    )
    return f"  {{\n{''.join(fields)}  }},\n"


def assemble(parts: Mapping[str, str]) -> str:
    """The whole file, from each rule's part by its id."""
    template = (files(__package__) / "data" / "middleware.js").read_text(encoding="utf-8")
    return template.replace("  /* rules */\n", "".join(parts.values()))


def _automaton(source: str) -> dict[str, Any]:
    """JavaScript's own regexes backtrack, so a rule that is harmless here could hang a server.

    A state is [test, next states...], where a character's test is a list of code point ranges.
    """
    built = Automaton(tree(source))
    states = [
        [ranges(test) if isinstance(test, Character) else test, *following]
        for test, following in built.states
    ]
    return {"start": built.start, "states": states}
