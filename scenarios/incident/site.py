"""What passes between clients and the application. The gateway logs only a part of each."""

import json
from collections.abc import Hashable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from blueteam_env.evidence.gateway.request import Request
from blueteam_env.scenarios.dice import Dice
from blueteam_env.scenarios.gateway.application import Application
from blueteam_env.scenarios.internet import Device
from blueteam_env.scenarios.packet.flow import BENIGN
from blueteam_env.scenarios.packet.protocols.filler import filler
from blueteam_env.scenarios.packet.protocols.http import FORM
from blueteam_env.scenarios.wordlists import table, words

JSON = "application/json"
Body = tuple[str, bytes]  # a content type, and the content
NO_BODY: Body = "", b""
_ASSETS = {"js": "text/javascript", "css": "text/css", "webp": "image/webp", "ico": "image/x-icon"}


def facts(section: str) -> Any:
    return table("incident/data/site.toml")[section]


@dataclass(eq=False)
class Exchange:
    """One request and its response."""

    request: Request
    sent: Body
    received: Body
    label: str = BENIGN  # as the packet key has it
    jar: Hashable = None  # whose cookies the client keeps; None if it keeps none
    cookie: str = ""
    is_new_session: bool = False  # the response sets the cookie, and the request lacks it


@dataclass
class Site:
    """Collects the exchanges of one application, in any order."""

    dice: Dice
    application: Application
    host_name: str
    exchanges: list[Exchange] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.upload_path: str = self.dice.pick(facts("uploads")["paths"])
        self.upload_folder: str = self.dice.pick(facts("uploads")["folders"])

    def serve(
        self,
        request: Request,
        *,
        sent: Body | None = None,
        received: Body | None = None,
        label: str = BENIGN,
        jar: Hashable = None,
    ) -> Exchange:
        """Record an exchange. A body that is not given is an everyday one."""
        sent, received = sent or self._usual_sent(request), received or self._usual_answer(request)
        self.exchanges.append(Exchange(request, sent, received, label, jar))
        return self.exchanges[-1]

    def in_order(self, returning: set[Hashable]) -> list[Exchange]:
        """The exchanges by time, with their cookies. `returning` jars had one before."""
        name = self.dice.pick(facts("cookies"))
        cookies: dict[Hashable, str] = {}
        ordered = sorted(self.exchanges, key=lambda each: each.request.timestamp)
        for each in ordered:
            if each.jar is not None:
                if each.jar not in cookies:
                    cookies[each.jar] = f"{name}={self.dice.noise(13).hex()}"
                    each.is_new_session = each.jar not in returning
                each.cookie = cookies[each.jar]
        return ordered

    def customer(self) -> str:
        """A customer's e-mail address."""
        first, last = (self.dice.pick(words(f"data/{n}.txt")) for n in ("given_names", "surnames"))
        return f"{first}.{last}@{self.dice.pick(facts('mail_domains'))}".lower()

    def login_form(self, email: str) -> Body:
        word = self.dice.pick(words("data/brand_words.txt")).title()
        password = f"{word}{self.dice.integer(1, 2025)}{self.dice.pick(('', '!', '#'))}"
        return FORM, urlencode({"email": email, "password": password}).encode()

    def upload_form(self, filename: str, content: bytes) -> Body:
        boundary = f"----FormBoundary{self.dice.noise(6).hex()}"
        head = (
            f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{filename}"'
            "\r\nContent-Type: image/jpeg\r\n\r\n"
        )
        body = head.encode() + content + f"\r\n--{boundary}--\r\n".encode()
        return f"multipart/form-data; boundary={boundary}", body

    def stored_as(self, filename: str) -> str:
        """Where an upload is served from. The application keeps only the name's ending."""
        return f"/{self.upload_folder}/{self.dice.noise(6).hex()}.{filename.partition('.')[2]}"

    def item(self, name: str | None = None, note: str | None = None) -> dict[str, Any]:
        """One of the things that the application lists."""
        dice, vocabulary = self.dice, self.application.words
        return {
            "id": dice.integer(1000, 60_000),
            "name": name or f"{dice.pick(vocabulary['quality'])} {dice.pick(vocabulary['noun'])}",
            "category": note or dice.pick(vocabulary["category"]),
        }

    def _usual_sent(self, request: Request) -> Body:
        if request.method == "GET":
            return NO_BODY
        if request.path == self.application.names["form"]:
            return self.login_form(self.customer())
        return as_json({"id": self.dice.integer(1000, 60_000)})

    def _usual_answer(self, request: Request) -> Body:
        dice, status = self.dice, request.status_code
        if 300 <= status < 400:
            return NO_BODY
        if status >= 400:
            return as_json({"error": HTTPStatus(status).phrase})
        if request.method != "GET":
            return as_json({"ok": True})
        if asset := _ASSETS.get(request.path.rpartition(".")[2]):
            return asset, filler(dice, dice.integer(300, 1200))
        return as_json({"items": [self.item() for _ in range(dice.integer(1, 4))]})


def as_json(value: object) -> Body:
    return JSON, json.dumps(value).encode()


def request_from(client: Device, time: float, line: str, status: int = 200) -> Request:
    """A request, as yet without an id. `line` is its method and target."""
    method, target = line.split(" ", 1)
    path, _, query = target.partition("?")
    return Request("", round(time, 3), client.ip, method, path, query, client.user_agent, status)
