"""No sequence of actions breaks a rule or raises, on any registered task."""

import math
import re
from itertools import takewhile

import pytest
from everything import each_task_and_first_levels
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from blueteam_env.envs.run import MAX_OUTPUT_BYTES
from blueteam_env.envs.tools import tools
from blueteam_env.evaluation.audit.rules import Stage, breaches
from blueteam_env.evaluation.memorisers import solution

AWKWARD = ["", " ", "/", "..", "*", ".*", "(", "\x00", "0.0.0.0/0", "::/0", "-1", "9" * 30, "٣"]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


def values(schema, words):
    """Values that fit a schema, with strings mostly taken from the episode itself."""
    if "anyOf" in schema:
        return st.one_of([values(each, words) for each in schema["anyOf"]])
    if "enum" in schema:
        return st.sampled_from(schema["enum"])
    parts = {name: values(each, words) for name, each in schema.get("properties", {}).items()}
    required = {name: parts.pop(name) for name in schema.get("required", [])}
    return {
        "object": lambda: st.fixed_dictionaries(required, optional=parts),
        "array": lambda: st.lists(values(schema["items"], words), max_size=4),
        "integer": lambda: st.integers(-1, 200) | st.integers(),
        "number": st.floats,
        "boolean": st.booleans,
        "string": lambda: words,
    }[schema["type"]]()


def well_formed_actions(environment, text):
    known = sorted(set(re.findall(r"[\w/][\w./-]*", text)))
    seen = st.integers(0, len(known) - 1).map(lambda position: known[position])
    words = seen | st.sampled_from(AWKWARD) | st.text(max_size=20)
    return st.one_of(
        values(tool.parameters, words).map({"action_type": tool.name}.__or__)
        for tool in tools(environment)
    )


def check_ended(stage, other_key, actions, seen):
    for key in (stage.scenario.key, other_key):
        assert list(breaches(stage, key, actions, seen)) == []
    numbers = [each for each in seen[-1].score_breakdown.values() if isinstance(each, float)]
    assert all(map(math.isfinite, numbers))


def machine_for(task, scenarios):
    stages = [Stage.at(task, ("train", index)) for index in range(scenarios)]
    solutions = [solution(task, stage.scenario) for stage in stages]
    opening = stages[0].start("shaped").observation.output
    well_formed = well_formed_actions(task.environment, f"{solutions} {opening}")

    class AnyActions(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.start(0)

        @initialize(number=st.integers(0, scenarios - 1))
        def start(self, number):
            self.number, self.run = number, stages[number].start("terminal")
            self.actions, self.seen = [], [self.run.observation]

        def take(self, *actions):
            for action in takewhile(lambda _: not self.seen[-1].done, actions):
                self.actions.append(action)
                self.seen.append(self.run.truncate() if action is None else self.run.step(action))

        @rule(action=well_formed, times=st.integers(1, 2))
        def act_by_the_schema(self, action, times):
            self.take(*[action] * times)

        @rule(action=well_formed, junk=ANY_JSON, which=st.integers(0, 9))
        def spoil_one_field(self, action, junk, which):
            self.take(action | {list(action)[which % len(action)]: junk})

        @rule(which=st.integers(0, 99))
        def take_a_step_of_the_solution(self, which):
            self.take(solutions[self.number][which % len(solutions[self.number])])

        @invariant()
        def each_action_costs_one_step_and_pays_nothing_yet(self):
            last = self.seen[-1]
            assert last.steps_remaining == task.task.max_steps - len(self.actions)
            assert last.done or (last.reward, last.score) == (0, None)
            assert len(last.output.encode()) <= MAX_OUTPUT_BYTES
            assert last.model_dump_json(warnings="error")

        def teardown(self):
            self.take(None)
            other_key = stages[self.number - 1].scenario.key
            check_ended(stages[self.number], other_key, self.actions, self.seen)

    return AnyActions


@each_task_and_first_levels
@pytest.mark.parametrize(
    ("scenarios", "examples"), [(2, 4), pytest.param(10, 200, marks=pytest.mark.slow)]
)
def test_no_sequence_of_actions_breaks_a_rule(task, scenarios, examples):
    limits = settings(
        max_examples=examples, stateful_step_count=20, suppress_health_check=list(HealthCheck)
    )
    run_machine(machine_for(task, scenarios), settings=limits)
