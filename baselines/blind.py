"""Blind agents that fit any environment. They know its verbs and understand nothing."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.tools import Schema, Tool, tools

SUBMIT = "submit_report"
_TOKEN = re.compile(r"[\w/][\w./:-]*\w")
_TOKENS_READ = 400  # of each output
_LONGEST_LIST = 6
_SUBMIT_TRIES = 3  # steps kept for the report, since the first may not be valid


def agents(environment: Environment) -> dict[str, Agent]:
    return {
        "submit_at_once": submit_at_once,
        "random_actions": partial(random_actions, environment),
        "repeat_one_action": partial(repeat_one_action, environment),
    }


def submit_at_once(first: Observation) -> Steps[None]:
    yield act(SUBMIT)


def random_actions(environment: Environment, first: Observation) -> Steps[None]:
    """Takes a random number of random actions, then submits a random report."""
    guesser = Guesser(environment, first)
    for _ in range(guesser.random.randint(0, max(0, first.steps_remaining - _SUBMIT_TRIES))):
        yield from guesser.attempt(guesser.any_verb())
    yield from guesser.submit()


def repeat_one_action(environment: Environment, first: Observation) -> Steps[None]:
    """Finds one action that is accepted, and repeats it for as long as it can."""
    guesser = Guesser(environment, first)
    verb, action = guesser.any_verb(), None
    while guesser.last.steps_remaining > 1:
        if action is None:
            action = yield from guesser.attempt(verb)
        else:
            guesser.last = yield action
    yield act(SUBMIT)


def reciter(actions: Iterable[dict[str, Any]]) -> Agent:
    """An agent that takes these actions whatever it is shown."""

    def recite(first: Observation) -> Steps[None]:
        for action in script:  # noqa: UP028 - a list cannot be sent the observations
            yield action

    script = list(actions)
    return recite


class Guesser:
    """Fills in a verb's schema with words that it has seen.

    A schema says "string" where only an address will do, so words are sorted by shape, and the
    shapes that made an accepted action are tried again.
    """

    def __init__(self, environment: Environment, first: Observation) -> None:
        self.random = random.Random(first.task_description + first.output)
        self.last = first
        self._tools = {tool.name: tool for tool in tools(environment)}
        self._words: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._accepted: defaultdict[str, list[dict[str, str]]] = defaultdict(list)
        self._read(f"{first.output} no_evidence")
        self._read(first.task_description)

    def any_verb(self) -> Tool:
        """A verb that does not end the episode, if there is one."""
        others = [tool for name, tool in self._tools.items() if name != SUBMIT]
        return self.random.choice(others or [self._tools[SUBMIT]])

    def attempt(self, verb: Tool) -> Steps[dict[str, Any] | None]:
        """Take one random action with this verb, and return it if it was accepted."""
        known = self._accepted[verb.name]
        shapes = dict(self.random.choice(known)) if known and self.random.random() < 0.75 else {}
        action = act(verb.name) | self._object(verb.parameters, shapes)
        self.last = yield action
        if self.last.action_error:
            return None
        known.append(shapes)
        self._read(self.last.output)
        return action

    def submit(self) -> Steps[None]:
        while self.last.steps_remaining > 1:
            yield from self.attempt(self._tools[SUBMIT])
        yield act(SUBMIT)

    def _fill(self, schema: Schema, shapes: dict[str, str], name: str = "") -> Any:
        """A value for a schema. `shapes` maps argument names to word shapes, and is added to."""
        schema = self.random.choice(schema.get("anyOf", [schema]))
        if "enum" in schema:
            return self.random.choice(schema["enum"])
        match schema.get("type"):
            case "object":
                return self._object(schema, shapes)
            case "array":
                length = self.random.randint(1, _LONGEST_LIST)
                return [self._fill(schema.get("items", {}), shapes, name) for _ in range(length)]
            case "integer" | "number":
                low = int(schema.get("minimum", 0))
                return min(low + int(2 ** self.random.uniform(0, 8)), schema.get("maximum", 1e9))
            case "boolean":
                return self.random.random() < 0.5
        return self.random.choice(list(self._words[shapes.setdefault(name, self._shape_for(name))]))

    def _object(self, schema: Schema, shapes: dict[str, str]) -> dict[str, Any]:
        properties = schema.get("properties", {})
        optional = [name for name in properties if name not in schema.get("required", [])]
        if not (chosen := [name for name in optional if name in shapes]):
            chosen = self.random.sample(optional, self.random.randint(0, len(optional)))
        return {
            name: self._fill(properties[name], shapes, name)
            for name in properties
            if name in chosen or name not in optional
        }

    def _shape_for(self, name: str) -> str:
        """Any shape; but an argument's name often says which, as `target_ip` and `path` do."""
        hinted = [shape for shape in self._words if shape in name.replace("ids", "id").split("_")]
        return self.random.choice(
            hinted if hinted and self.random.random() < 0.9 else list(self._words)
        )

    def _read(self, text: str) -> None:
        for word in _TOKEN.findall(text)[:_TOKENS_READ]:
            address, colon, port = word.partition(":")
            word = address if colon and port.isdigit() and _shape(address) == "ip" else word
            self._words[_shape(word)][word] = None


_SHAPES = re.compile(
    r"(?P<ip>\d+(\.\d+){3})|(?P<path>/.*)|(?P<id>[a-z]+[_-]?\d+)|(?P<word>[a-z]+)"
    r"|(?P<type>[a-z]+(_[a-z]+)+)|(?P<timestamp>\d[\dTZ.-]*:.*)|(?P<other>.*)"
)


def _shape(word: str) -> str:
    match = _SHAPES.fullmatch(word)
    assert match and match.lastgroup
    return match.lastgroup
