"""OpenEnv's WebSocket protocol with no client in between."""

import json
from contextlib import contextmanager

from websockets.sync.client import connect


class RawSession:
    def __init__(self, socket):
        self.socket = socket

    def exchange(self, frame):
        self.socket.send(frame)
        return self.next_frame()

    def next_frame(self):
        return json.loads(self.socket.recv(timeout=60))

    def send(self, kind, data):
        """The reply's `data`, whether it is an observation or an error."""
        return self.exchange(json.dumps({"type": kind, "data": data}))["data"]

    def reset(self, **arguments):
        return self.send("reset", arguments)

    def step(self, action_type, **fields):
        return self.send("step", {"action_type": action_type, **fields})

    def state(self):
        return self.exchange('{"type": "state"}')["data"]


@contextmanager
def raw_session(url, **options):
    with connect(url, proxy=None, max_size=None, **options) as socket:
        yield RawSession(socket)
