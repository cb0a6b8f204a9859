"""Writes a set of rules in one format, whole or not at all."""

from collections.abc import Mapping

from blueteam_env.errors import InputError
from blueteam_env.evidence.gateway.export import express, nginx
from blueteam_env.evidence.gateway.export.characters import InexpressibleError
from blueteam_env.evidence.gateway.rules import Rule

_FORMATS = {
    "express": (express.translate, express.assemble),
    "nginx": (nginx.translate, nginx.assemble),
}


def write(rules: Mapping[str, Rule], format_name: str) -> str:
    """The text of a file that enforces these rules, which are given by id.

    Raises:
        InputError: It names each rule that the format cannot express.
    """
    translate, assemble = _FORMATS[format_name]
    parts, refusals = {}, []
    for rule_id, rule in rules.items():
        try:
            parts[rule_id] = translate(rule_id, rule)
        except InexpressibleError as reason:
            refusals.append(f"{rule_id} ({rule!s:.80}): {reason}")
    if refusals:
        raise InputError(
            f"{format_name} cannot express {'; '.join(refusals)}. Leave a rule out with --skip ID"
        )
    return assemble(parts)
