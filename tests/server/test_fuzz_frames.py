"""Seeded nonsense over `/ws` and `/mcp`. Every frame is answered, and the session lives on."""

import json
import random

import pytest
from everything import REGISTRY
from sockets import raw_session

SIZES = [400, pytest.param(30_000, marks=pytest.mark.slow)]
TASKS = [task.id for task in REGISTRY.tasks()]
VERBS = [verb for environment in REGISTRY.variants() for verb in environment.verbs.values()]
RESET_FIELDS = ["task_id", "seed", "split", "index", "view", "reward_mode", "episode_id", "self"]
METHODS = ["tools/list", "tools/call", "openenv/session/create", "openenv/session/close", "ping"]
WORDS = [
    "", " ", "/", "/etc/passwd", "../..", "/var/log", "\0", "\n", "\u202e", "\u017f", "😀", "%s",
    "pkt_0001", "pkt_0001,pkt_99999", "pkt_²", "r1", "ddos", "none", "ip", "client", "text", "test",
    "0.0.0.0/0", "::/0", "192.0.2.1/33", "fe80::1%0", "(.*)*X$", "(", "[z-a]", "\\", "\\C",
    "tcp", "tcp.port in {1..", 'frame contains "', "frame.len > 1e999", "0001-01-01T00:00+23:59",
    "9999-12-31T23:59:59-23:59", "Feb 30 25:00:00", "x" * 5000, "{0}",
]  # fmt: skip
NUMBERS = [0, 1, -1, 7, 2**31, 2**63, -(2**64), 10**400, 0.5, 1e308, True, False, None]
SPLICES = [
    "\\ud800", "NaN", "1e999", "9" * 5000, "[" * 3000, '{"a":' * 40, "\0", "\ufeff",
    '"', "\\", ",", "}",
]  # fmt: skip
# What Python says when nobody has checked the input.
ACCIDENTS = ["environment failed", "unhashable", "has no attribute", "Traceback", "SESSION_ERROR"]


class Fuzzer:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.verbs = VERBS

    def value(self, depth=0):
        dice = self.dice
        match dice.randrange(10 if depth < 3 else 8):
            case 8:
                return [self.value(depth + 1) for _ in range(dice.randrange(4))]
            case 9:
                return self.fields(["timeline", "phase", "timestamp", "type", "name"], depth + 1)
            case kind:
                return dice.choice(WORDS if kind < 6 else NUMBERS)

    def fields(self, names, depth=0):
        return {name: self.value(depth) for name in names if self.dice.random() < 0.4}

    def action(self):
        verb = self.dice.choice(self.verbs)
        required = {
            each.name: self.value() for each in verb.parameters if each.default is each.empty
        }
        return verb.name, required | self.fields(each.name for each in verb.parameters)

    def reset(self):
        task_id = self.dice.choice(TASKS)
        self.verbs = list(REGISTRY.find(task_id).environment.verbs.values())
        return {"type": "reset", "data": {"task_id": task_id}}

    def rpc(self):
        name, arguments = self.action()
        params = self.spoil({"name": name, "arguments": arguments} | self.fields(["session_id"]))
        method = self.dice.choice(METHODS)
        return self.spoil({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def message(self):
        name, arguments = self.action()
        tool_call = {"type": "call_tool", "tool_name": name, "arguments": arguments}
        kind, data = self.dice.choice(
            [("step", {"action_type": name, **arguments})] * 6
            + [("step", tool_call), ("reset", self.fields(RESET_FIELDS)), ("mcp", self.rpc())]
        )
        return self.spoil({"type": kind, "data": self.spoil(data)})

    def spoil(self, fields):
        if fields and self.dice.random() < 0.15:
            return fields | {self.dice.choice([*fields, "metadata"]): self.value()}
        return fields

    def frame(self, message):
        text = json.dumps(message)
        cut = self.dice.randrange(len(text))
        match self.dice.randrange(24):
            case 0:
                return text[:cut]
            case 1 | 2:
                return text[:cut] + self.dice.choice(SPLICES) + text[cut:]
            case 3:
                return text.encode()
            case 4:
                return json.dumps(self.value())
            case _:
                return text


def answer(session, frame):
    reply = session.exchange(frame)
    text = json.dumps(reply)
    if reply.get("type") == "error" or reply.get("error") or reply.get("data", {}).get("error"):
        assert len(text) < 2000, frame[:300]
        assert not any(accident in text for accident in ACCIDENTS), frame[:300]
    return reply


@pytest.mark.parametrize("frames", SIZES)
def test_every_frame_on_ws_is_answered_and_only_a_step_costs_one(server, frames):
    fuzzer, kinds, taken = Fuzzer(frames), set(), 0
    with raw_session(server.ws_url) as session:
        for number in range(frames):
            is_due = number % 25 == 0
            frame = json.dumps(fuzzer.reset()) if is_due else fuzzer.frame(fuzzer.message())
            kind = answer(session, frame)["type"]
            before, taken = taken, session.state()["step_count"]
            assert taken == before if kind == "error" else taken in (0, before, before + 1)
            kinds.add(kind)
    assert kinds >= {"observation", "error", "mcp"}
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("frames", SIZES)
def test_every_frame_on_mcp_is_answered_in_json_rpc(server, frames):
    fuzzer = Fuzzer(frames)
    with raw_session(server.ws_url.replace("/ws", "/mcp")) as session:
        replies = [answer(session, fuzzer.frame(fuzzer.rpc())) for _ in range(frames)]
        assert all(reply["jsonrpc"] == "2.0" for reply in replies)
        assert {"result" in reply for reply in replies} == {True, False}
        listing = answer(session, '{"jsonrpc": "2.0", "id": 2, "method": "tools/list"}')
        assert len(listing["result"]["tools"]) == len({verb.name for verb in VERBS})
