"""Whatever a policy can write costs the same in process and over a server."""

import json
import math
import uuid
from functools import reduce

import httpx
import pytest
from everything import REGISTRY
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sockets import raw_session

from blueteam_env import make
from blueteam_env.baselines.agent import act
from blueteam_env.client import RemoteEnv
from blueteam_env.envs.env import Env
from blueteam_env.evaluation.agents import Contestant
from blueteam_env.evaluation.records import AgentRecord, Slot, parse_episodes
from blueteam_env.evaluation.replay import replay
from blueteam_env.evaluation.runner import Runner
from blueteam_env.evaluation.venue import Venue
from blueteam_env.training import environment_factory

TASK = "packet/easy"  # where a mistake also lowers the score
VERBS = REGISTRY.environment("packet").verbs
EARNING = act("flag_as_suspicious", filter="tcp.flags.syn == 1")


def nested(levels):
    return reduce(lambda inner, _: [inner], range(levels), 0)


class Unprinted(dict):
    """An action too big for Hypothesis to print."""

    def __repr__(self):
        return f"<an action with {', '.join(self)}>"

    def _repr_pretty_(self, printer, _):
        printer.text(repr(self))


WORDS = ["pkt_0001", "tcp", "truncate", "call_tool", "list_tools", "\ud800", "\ud83d\ude00", "😀"]
NAMES = st.sampled_from(
    ["type", "tool_name", "arguments", "action", "metadata", "$malformed", "self", "\udc00"]
) | st.sampled_from(sorted({each.name for verb in VERBS.values() for each in verb.parameters}))
VALUES = st.recursive(
    st.sampled_from([*WORDS, math.nan, math.inf, None, True, 10**400])
    | st.sampled_from([14, 15, 16, 40]).map(nested)
    | st.integers()
    | st.floats()
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)
ARGUMENTS = st.dictionaries(NAMES, VALUES, max_size=2)
CALLS = st.builds(
    lambda verb, arguments: arguments | {"action_type": verb}, st.sampled_from([*VERBS]), ARGUMENTS
)
AWKWARD = [
    act("list_packets", offset=math.nan),
    act("list_packets", filter="\ud800"),
    act("list_packets", filter="\ud83d\ude00"),
    act("list_packets", metadata=math.nan),
    act("list_packets", type="list_tools"),
    act("list_packets", type=[]),
    act("list_packets", filter=nested(300)),
    act("list_packets", **{"\udc00": None}),
    act("submit_report", type="call_tool", tool_name="submit_report"),
]
TOO_BIG = [
    act("list_packets", offset=10**5000),
    act("list_packets", filter=nested(5000)),
    act("list_packets", filter=[[0] * 20_000] * 4),
    act("flag_as_suspicious", packet_ids=["pkt_0001" + " " * 150_000] * 8),
    act("list_packets", filter="😀" * 2_900_000),
]
COMMANDS = [{"type": "truncate"}, {"type": "list_tools"}, {"type": "call_tool"}]


def policies(actions, *known):
    def decorate(test):
        test = example(actions=[Unprinted(each) for each in known])(test)
        return settings(max_examples=8)(
            given(actions=st.lists(actions, min_size=6, max_size=12))(test)
        )

    return decorate


@policies(CALLS, *AWKWARD, *TOO_BIG)
def test_in_a_trainers_rollout(server, actions):
    def play(url):
        rollout = environment_factory(TASK, url=url)["packet"]()
        rollout.reset(TASK)
        calls = [dict(each) for each in (EARNING, *actions)]
        results = [getattr(rollout, call.pop("action_type"))(**call) for call in calls]
        return results, rollout.get_reward()

    assert play(server.url) == play(None)


def test_a_report_that_is_dressed_as_a_command_still_gets_its_zero(server):
    rollout = environment_factory(TASK, url=server.url)["packet"]()
    rollout.reset(TASK)
    rollout.submit_report(type="call_tool", tool_name="submit_report")
    assert rollout.get_reward() == 0


def calls_of(task_id):
    """Calls that give a verb's own arguments any value."""
    return st.one_of(
        st.fixed_dictionaries(
            {"action_type": st.just(name)}, optional={each.name: VALUES for each in verb.parameters}
        )
        for name, verb in REGISTRY.find(task_id).environment.verbs.items()
        if name != "submit_report"
    )


def alike_on_a_server(url, task_id, actions):
    def play(env):
        env.reset(task_id, seed=0)
        seen = map(env.step, actions)
        return [(each.output, each.reward, each.steps_remaining, each.score) for each in seen]

    with RemoteEnv(url) as remote:
        assert play(remote) == play(Env())


@pytest.mark.parametrize("task_id", ["host/t1_login", "gateway/easy", "siem/hunt@1"])
@settings(max_examples=5)
@given(data=st.data())
def test_in_the_other_environments(server, task_id, data):
    actions = data.draw(st.lists(calls_of(task_id), min_size=6, max_size=10))
    alike_on_a_server(server.url, task_id, actions)


def test_when_a_query_makes_a_value_that_json_cannot_carry(server):
    values = ["char(55296)", "CAST(x'ff' AS TEXT)", "x'ff'", "1e999", "1e999 - 1e999", "'\0'"]
    values += ["""json_extract('"\\ud800"', '$')""", "upper(char(55296))", "9223372036854775807"]
    report = {"findings": [{"event_id": 10**30}], "entry_event_id": -(10**30), "hosts": ["\0"]}
    actions = [act("query", sql=f"SELECT {each}") for each in values]
    alike_on_a_server(server.url, "siem/hunt@1", [*actions, act("submit_report", report=report)])


@policies(CALLS | ARGUMENTS, *AWKWARD, *TOO_BIG, *COMMANDS)
def test_in_an_evaluation_whose_record_replays(server, actions):
    def agent(first):
        for action in (EARNING, *actions):  # noqa: UP028  a tuple cannot be sent observations
            yield action

    def play(url):
        contestant = Contestant(AgentRecord(name="any"), "text", {TASK: lambda: agent})
        (record,) = Runner(Venue(REGISTRY, url), contestant).run([Slot(TASK)], 1)
        assert (record.error, record.score is None) == (None, False)
        (stored,) = parse_episodes([record.line()], "file")
        assert replay(stored, Env(), salted=False) is None
        return stored.model_dump(exclude={"salted"})

    assert play(server.url) == play(None)


@policies(CALLS, *AWKWARD)
def test_from_a_client_that_sends_whatever_python_calls_json(server, actions):
    env, options = make(), {"task_id": TASK, "view": "text"}
    env.reset(**options)
    with (
        raw_session(server.ws_url) as steps,
        raw_session(server.ws_url) as tools,
        raw_session(server.ws_url) as rpc,
        httpx.Client(
            base_url=server.url, headers={"X-Session-Id": uuid.uuid4().hex}, verify=False
        ) as http,
    ):
        http.post("/reset", json=options)
        for session in (steps, tools, rpc):
            session.reset(**options)
        for action in (EARNING, *actions):
            if env.state.done:
                break
            # JSON joins the two halves of a surrogate pair, so the client has written that.
            seen, name = env.step(json.loads(json.dumps(action))), action["action_type"]
            replies = [
                steps.send("step", action),
                tools.send("step", {"type": "call_tool", "tool_name": name, "arguments": action}),
                http.post("/step", content=json.dumps({"action": action})).json(),
            ]
            assert [each.get("reward") for each in replies] == [seen.reward] * 3
            call = {"method": "tools/call", "params": {"name": name, "arguments": action}}
            rpc.send("mcp", {"jsonrpc": "2.0", "id": 1} | call)
            assert rpc.state()["step_count"] == env.state.step_count


def test_an_action_past_the_servers_limits_but_not_the_clients_costs_its_step(server, configure):
    configure(max_message_bytes=1 << 24, max_string_length=1 << 24)
    with RemoteEnv(server.url) as env:
        env.reset(TASK)
        seen = env.step(act("list_packets", filter="x" * 2_000_000))
    assert (seen.steps_remaining, "1048576 bytes" in seen.action_error) == (39, True)


@pytest.mark.parametrize("value", [math.nan, -math.inf])
def test_a_number_that_json_lacks_is_named_as_the_mistake(value):
    env = make()
    env.reset()
    error = env.step(act("list_packets", offset=value)).action_error
    assert error == f"offset holds {value}, which is not a finite number"
