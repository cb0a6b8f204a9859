"""The smallest whole environment: one of ten doors was forced."""

from dataclasses import dataclass

from blueteam_env.baselines.agent import act
from blueteam_env.envs.environment import Environment, Task
from blueteam_env.envs.episode import Episode
from blueteam_env.envs.verbs import verb
from blueteam_env.errors import ActionError
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.scenario import Scenario


@dataclass(frozen=True, kw_only=True, eq=False)
class Building(Scenario[str]):
    log: dict


def generate(tier, draw):
    doors = [f"door-{number}" for number in draw.dice.sample(range(1000), 10)]
    forced = draw.dice.pick(doors)
    log = {door: "forced" if door == forced else "badge" for door in doors}
    return Building(tier=tier, key=forced, log=log)


class DoorEpisode(Episode[Building]):
    answer = None

    def brief(self):
        return "Which door was forced?"

    def opening(self):
        return " ".join(self.scenario.log)

    @verb(read_only=True)
    def check(self, door: str) -> str:
        """Show how a door was last opened.

        Args:
            door: Its name.
        """
        if door not in self.scenario.log:
            raise ActionError(f"no such door; there are {self.opening()}")
        return self.scenario.log[door]

    @verb()
    def submit_report(self, door: str | None = None) -> str:
        """Name the forced door, and end the episode.

        Args:
            door: Its name.
        """
        self.answer, self.submitted = door, True
        return "Report submitted."

    def grade(self):
        right = float(self.answer == self.scenario.key)
        return Grade(right, {"door": right})

    def solution(self):
        return [act("submit_report", door=self.scenario.key)]


def analyst(first):
    for door in first.output.split():
        if (yield act("check", door=door)).output == "forced":
            yield act("submit_report", door=door)


ENVIRONMENT = Environment(
    name="doors",
    description="Find the forced door.",
    episode=DoorEpisode,
    tasks=(Task("forced", "One of ten doors was forced.", 12, "tiny_environment:generate"),),
    analyst="tiny_environment:analyst",
)
