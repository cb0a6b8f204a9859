"""The tasks as a task set of verifiers, which finds it under the id `blueteam-verifiers`."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import verifiers.v1 as vf
from verifiers.v1.harnesses.null import NullHarnessConfig

from blueteam_env.envs.prompts import SYSTEM_PROMPT
from blueteam_env.scenarios.draws import Split
from blueteam_env.training.rows import open_registry, task_rows
from blueteam_env.training.text_env import TextEnv


class BlueteamConfig(vf.TasksetConfig):
    tasks: str | list[str] | dict[str, float] | None = None
    """Task ids, environment names, globs or ranges of levels, with or without weights."""
    n: int = 1000
    """Scenarios a task."""
    split: Split = "train"
    start: int = 0
    """The first seed."""
    scenarios: Path | None = None
    """A folder of scenario files to add as tasks."""


class BlueteamData(vf.TaskData):
    task: str
    split: Split
    seed: int | None = None


class BlueteamTask(vf.Task[BlueteamData]):
    """It names a scenario, which is generated only when it is played."""


class BlueteamTaskset(vf.Taskset[BlueteamTask, BlueteamConfig]):
    def load(self) -> Iterator[BlueteamTask]:
        config = self.config
        options = {"split": config.split, "start": config.start, "scenarios": config.scenarios}
        for row in task_rows(config.tasks, config.n, **options):
            scenario = {name: row[name] for name in ("task", "split", "seed")}
            name = " ".join(str(part) for part in scenario.values() if part is not None)
            data = BlueteamData(name=name, system_prompt=SYSTEM_PROMPT, **scenario)
            yield BlueteamTask(data, config.task)


class BlueteamEnvConfig(vf.EnvConfig):
    # verifiers' own default is a shell in a hosted sandbox. This is a plain chat, on this machine.
    agent: vf.AgentConfig = vf.AgentConfig(
        harness=NullHarnessConfig(id="null"), runtime=vf.SubprocessConfig()
    )


class BlueteamEnv(vf.Env[BlueteamEnvConfig]):
    def __init__(self, config: BlueteamEnvConfig) -> None:
        super().__init__(config)
        self._registry = open_registry(config.taskset.scenarios)

    async def run(self, task: BlueteamTask, agents: vf.Agents) -> None:
        data = task.data
        with closing(TextEnv(data.task, system_prompt="", scenarios=self._registry)) as env:
            # On a thread, since a large scenario or query would stall every other episode.
            text, _ = await asyncio.to_thread(env.reset, data.seed, data.split)
            async with agents.agent.interaction(task) as interaction:
                trace = interaction.trace
                while not (segment := await interaction.turn(text)).terminated:
                    cut_off = trace.calls[-1].finish_reason == "length"
                    step = await asyncio.to_thread(env.step, segment.last_reply, cut_off=cut_off)
                    if step.done:
                        break
                    text = step.text
                if not trace.errors:  # a failed endpoint says nothing about the model
                    metrics = await asyncio.to_thread(env.metrics)
                    trace.record_reward("score", metrics.pop("score"))
                    trace.record_metrics(metrics)
