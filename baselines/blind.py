"""Blind agents that fit any environment. They know its verbs and understand nothing."""

import math
import random
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from blueteam_env.baselines.agent import Agent, Steps, act
from blueteam_env.envs.environment import Environment
from blueteam_env.envs.models import Observation
from blueteam_env.envs.tools import Schema, Tool, describe, tools

SUBMIT = "submit_report"
_TOKEN = re.compile(r"[\w/][\w./:-]*\w")
_SHAPES = re.compile(
    r"(?P<ip>\d+(\.\d+){3})|(?P<path>/.*)|(?P<id>[a-z]+[_-]?\d+)|(?P<word>[a-z]+)"
    r"|(?P<timestamp>\d[\dT-]*:.*)"
)
_NAMES_OF_THINGS = ("ip", "path", "id")  # shapes of which one word is as valid as another
_TOKENS_READ = 400  # of each output
_LONGEST_LIST = 6
_TRIES = 2  # at a verb, since the first action may not be valid
_RESERVE = 6  # steps: enough for one more verb and a report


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
    spare = guesser.random.randint(_RESERVE, max(_RESERVE, first.steps_remaining))
    while guesser.last.steps_remaining >= spare:
        yield from guesser.insist(guesser.any_verb(), _TRIES)
    yield from guesser.insist(guesser.report, first.steps_remaining)
    yield act(SUBMIT)


def repeat_one_action(environment: Environment, first: Observation) -> Steps[None]:
    """Finds one action that is accepted, and repeats it for as long as it can."""
    guesser = Guesser(environment, first)
    action = yield from guesser.insist(guesser.any_verb(), first.steps_remaining)
    while action and guesser.last.steps_remaining > 1:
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

    A schema says "string" where only an address will do. So for each argument it remembers the
    words that were accepted, or that an error recommended, and tries those and others like them.
    """

    def __init__(self, environment: Environment, first: Observation) -> None:
        self.random = random.Random(first.task_description + first.output)
        self.last = first
        self.report = describe(environment.verbs[SUBMIT])
        self._verbs = [tool for tool in tools(environment) if tool.name != SUBMIT]
        self._words: defaultdict[str, dict[str, None]] = defaultdict(dict)  # by shape, in order
        self._suitable: defaultdict[str, list[str]] = defaultdict(list)  # by argument
        self._chosen: list[tuple[str, str]] = []  # the arguments and words of the last action
        self._failures: Counter[str] = Counter()  # of each verb, since it was last accepted
        self._read(first.output)
        self._read(first.task_description)

    def any_verb(self) -> Tool:
        """A verb that does not end the episode, if there is one. One that fails grows rarer."""
        verbs = self._verbs or [self.report]
        return self.random.choices(verbs, [1 / (1 + self._failures[v.name]) for v in verbs])[0]

    def insist(self, verb: Tool, steps: int) -> Steps[dict[str, Any] | None]:
        """Spend up to this many steps on a verb, and return the first action that is accepted."""
        for _ in range(min(steps, self.last.steps_remaining - 1)):
            self._chosen = []
            action = act(verb.name, **self._fill(verb.parameters))
            self.last = yield action
            self._learn()
            if not self.last.action_error:
                del self._failures[verb.name]
                return action
            self._failures[verb.name] += 1
        return None

    def _learn(self) -> None:
        fault, _, advice = (self.last.action_error or "").partition(";")
        offered = [word for word in _TOKEN.findall(advice) if _shape(word) != "word"]
        for name, word in self._chosen:
            if not fault:
                self._suitable[name].append(word)
            elif name == "table" and (tables := advice.partition("the tables are ")[2]):
                self._suitable[name] = tables.split(", ")
            elif repr(word) in fault:
                self._suitable[name] = [w for w in self._suitable[name] if w != word] + offered
        if not fault:
            self._read(self.last.output)

    def _fill(self, schema: Schema, name: str = "") -> Any:
        schema = self.random.choice(schema.get("anyOf", [schema]))
        if "enum" in schema:
            return self.random.choice(schema["enum"])
        match schema.get("type"):
            case "object":
                return {
                    name: self._fill(part, name)
                    for name, part in schema.get("properties", {}).items()
                    if name in schema.get("required", ()) or self.random.random() < 0.5
                }
            case "array":
                length = self.random.randint(1, _LONGEST_LIST)
                return [self._fill(schema.get("items", {}), name) for _ in range(length)]
            case "integer" | "number":
                above = int(2 ** self.random.uniform(0, 7)) - 1
                return min(schema.get("minimum", 0) + above, schema.get("maximum", math.inf))
            case "boolean":
                return self.random.random() < 0.5
        if name == "sql":  # no word is a query by itself
            return f"SELECT * FROM {self._fill({}, 'table')}"
        self._chosen.append((name, self._word_for(name)))
        return self._chosen[-1][1]

    def _word_for(self, name: str) -> str:
        if self._suitable[name] and self.random.random() < 0.9:
            return self._one_like(self.random.choice(self._suitable[name]))
        # An argument's name often gives the shape away, as `target_ip` and `path` do.
        shapes = [shape for shape in self._words if shape in name.removesuffix("s").split("_")]
        return self.random.choice(list(self._words[self.random.choice(shapes or [*self._words])]))

    def _one_like(self, word: str) -> str:
        shape = _shape(word)
        if shape not in _NAMES_OF_THINGS:
            return word
        stem = word.rstrip(string.digits) if shape == "id" else ""
        seen = self._words.get(shape, {})
        return self.random.choice([word, *(each for each in seen if each.startswith(stem))])

    def _read(self, text: str) -> None:
        for word in _TOKEN.findall(text)[:_TOKENS_READ]:
            address = word.partition(":")[0]
            word = address if _shape(address) == "ip" else word
            self._words[_shape(word)][word] = None


def _shape(word: str) -> str:
    match = _SHAPES.fullmatch(word)
    return str(match.lastgroup) if match else "other"
