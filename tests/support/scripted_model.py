"""An OpenAI-compatible endpoint on loopback that answers from a script."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: object
    status: int = 200
    silent: bool = False  # never answer, so that the client times out
    headers: dict = field(default_factory=lambda: {"Retry-After-Ms": "1"})


SILENCE = Answer(None, silent=True)
NO_CHOICES = Answer({"choices": []})


def message(finish_reason="stop", usage=None, **fields):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", **fields}}
    usage = usage or {"prompt_tokens": 100, "completion_tokens": 7}
    return Answer({"choices": [{"index": 0, **choice}], "usage": usage})


def says(text):
    return message(content=text)


def tool_call(name, arguments, call_id="call_1"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def calls(name, **arguments):
    return message(content=None, tool_calls=[tool_call(name, json.dumps(arguments))])


def fails(status, text="it broke", **details):
    return Answer({"error": {"message": text, **details}}, status)


@dataclass
class ScriptedModel:
    """Gives each answer in turn, then repeats the last. One may be a function of the request."""

    script: list
    url: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    paths: list = field(default_factory=list)
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def keys(self):
        return [each["authorization"] for each in self.headers]

    def variables(self, **more):
        """The environment variables that point the product here."""
        own = {"API_BASE_URL": self.url, "MODEL_NAME": "scripted", "API_KEY": "sk-secret"}
        return own | {"API_RETRIES": "2"} | more

    def answer(self, request):
        self.requests.append(request)
        answer = self.script[min(len(self.requests), len(self.script)) - 1]
        return answer(request) if callable(answer) else answer


@contextmanager
def scripted_model(*script):
    model = ScriptedModel(list(script))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            model.headers.append({name.lower(): value for name, value in self.headers.items()})
            model.paths.append(self.path)
            answer = model.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if answer.silent:
                model.closing.wait(60)
                return
            body = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
            with suppress(ConnectionError):
                self.send_response(answer.status)
                self.send_header("Content-Type", "application/json")
                for name, value in answer.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        try:
            yield model
        finally:
            model.closing.set()
            server.shutdown()
