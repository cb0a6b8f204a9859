"""A whole environment: one message in an inbox links to a look-alike of its sender's domain."""

import re
from dataclasses import dataclass
from string import ascii_lowercase
from typing import Any

from blueteam_env.baselines.agent import Steps, act
from blueteam_env.envs.environment import Environment, Task
from blueteam_env.envs.episode import Episode
from blueteam_env.envs.models import Observation
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.draws import Draw
from blueteam_env.scenarios.scenario import Scenario


@dataclass(frozen=True, kw_only=True, eq=False)
class Inbox(Scenario[str]):
    messages: tuple[str, ...]


def generate(tier: str, draw: Draw) -> Inbox:
    senders = [f"{draw.dice.text(ascii_lowercase, 7)}.example" for _ in range(6)]
    forged = draw.dice.pick(senders)
    look_alike = forged[0] + forged  # a doubled letter
    messages = tuple(
        f"From: billing@{sender}\nPay at https://{look_alike if sender == forged else sender}/"
        for sender in senders
    )
    return Inbox(tier=tier, key=look_alike, messages=messages)


class InboxEpisode(Episode[Inbox]):
    answer: str | None = None

    def brief(self) -> str:
        return "One message is phishing. Report the domain that it links to."

    def opening(self) -> str:
        return f"{len(self.scenario.messages)} messages, numbered from 1."

    @verb(read_only=True)
    def read_message(self, number: int) -> str:
        """Show a message.

        Args:
            number: Its place in the inbox, from 1.
        """
        if not 1 <= number <= len(self.scenario.messages):
            raise ActionError(f"no such message; there are {self.opening()}")
        return self.scenario.messages[number - 1]

    @verb()
    def submit_report(self, domain: str | None = None) -> str:
        """Name the phishing domain, and end the episode.

        Args:
            domain: Such as shop.example.
        """
        self.answer, self.submitted = domain, True
        return "Report submitted."

    def grade(self) -> Grade:
        right = float(self.answer == self.scenario.key)
        return Grade(right, {"domain": right})

    def solution(self) -> list[dict[str, Any]]:
        return [act("submit_report", domain=self.scenario.key)]


def analyst(first: Observation) -> Steps[None]:
    for number in range(1, int(first.output.split()[0]) + 1):
        message = yield act("read_message", number=number)
        sender, link = re.findall(r"\w+\.example", message.output)
        if link != sender:
            yield act("submit_report", domain=link)


ENVIRONMENT = Environment(
    name="phishing",
    description="Find the phishing message in an inbox.",
    episode=InboxEpisode,
    tasks=(Task("inbox", "One of six messages is phishing.", 8, "blueteam_phishing:generate"),),
    analyst="blueteam_phishing:analyst",
)
