"""The doors environment, widened to a hundred doors, and copies of it with one flaw each."""

from dataclasses import replace

from tiny_environment import Building, DoorEpisode

from blueteam_env.baselines.agent import act
from blueteam_env.envs.environment import Environment, Task
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.envs.verbs import verb
from blueteam_env.graders.grade import Grade


def generate(tier, draw):
    doors = [f"door-{number}" for number in draw.dice.sample(range(1000), 100)]
    forced = {
        "expert": None if draw.clean else draw.dice.pick(doors),
        "first": doors[0],
        "lowest": min(doors, key=number_of),
        "constant": "door-1000",
    }.get(tier, draw.dice.pick(doors))
    log = dict.fromkeys(doors, "badge") | ({forced: "forced"} if forced else {})
    return Building(tier=tier, key=forced, log=log)


def number_of(door):
    return int(door.partition("-")[2])


def rows(scenario):
    return [({"number": number_of(door)}, door == scenario.key) for door in scenario.log]


class Sound(DoorEpisode):
    @verb(read_only=True)
    def read_log(self) -> str:
        """Show how every door was last opened."""
        return "\n".join(f"{door} {how}" for door, how in self.scenario.log.items())

    def grade(self):
        return super().grade() if self.submitted else Grade(0.0, {})


class Leaky(Sound):
    """From the second step on, its output drops a hint about the key."""

    def advance(self):
        return f"({len(self.scenario.key)} {self.scenario.key[-1]})" if self.steps > 1 else ""


class Farmable(Sound):
    """It pays for effort, so that any action repeated earns a score."""

    def grade(self):
        return Grade(max(super().grade().score, min(1.0, self.steps / 20)), {})


class Overpaying(Sound):
    """Its shaped rewards grow with every step, and are taken back only at the end."""

    def potential(self):
        return self.steps / 4


class Unbounded(Sound):
    def grade(self):
        return Grade(2 * super().grade().score, {})


class Unsteady(Sound):
    """It keeps an episode's work in the scenario, which all episodes share."""

    def advance(self):
        self.scenario.log[f"door-{1000 + len(self.scenario.log)}"] = "badge"
        return ""


class Crashing(Sound):
    def advance(self):
        return str(1 // (3 - self.steps))


def analyst(first):
    log = (yield act("read_log")).output.splitlines()
    forced = [line.split()[0] for line in log if line.endswith("forced")]
    yield act("submit_report", door=forced[0] if forced else None)


def first_door(first):
    yield act("submit_report", door=first.output.split()[0])


SHORTCUTS = {"first_door": first_door}


def doors(episode=Sound, tier="plain", analyst="analyst", **task_fields):
    """A task, with this episode class and this way of choosing the forced door."""
    task = Task(tier, "Doors.", 12, "broken_environments:generate", shortcut_bar=0.5)
    task = replace(task, may_be_clean=tier == "expert", **task_fields)
    environment = Environment(
        name="doors",
        description="Find the forced door.",
        episode=episode,
        tasks=(task,),
        analyst=analyst and f"broken_environments:{analyst}",
        shortcut_agents="broken_environments:SHORTCUTS",
        surface="broken_environments:rows",
    )
    return RegisteredTask(environment, task)


LEAKY = doors(Leaky).environment
