"""Plays an inquiry, and writes down what came of it."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blueteam_env.baselines.agent import play
from blueteam_env.baselines.llm.agent import ModelAgent
from blueteam_env.baselines.llm.endpoint import Endpoint
from blueteam_env.baselines.llm.errors import EndpointError, ModelRefusedError
from blueteam_env.baselines.llm.options import ModelOptions
from blueteam_env.envs.env import Env
from blueteam_env.envs.environment import Task
from blueteam_env.envs.models import ResetOptions
from blueteam_env.envs.registry import RegisteredTask, Registry
from blueteam_env.evaluation import report
from blueteam_env.evaluation.agents import model_record
from blueteam_env.evaluation.investigation.inquiry import Finding, Inquiry
from blueteam_env.evaluation.records import EpisodeRecord
from blueteam_env.evaluation.runner import add_conversation
from blueteam_env.scenarios.scenario import Scenario

_OF_A_GRADE = {"score", "score_breakdown", "rewards", "reward_mode"}
_OF_A_TASK = {
    "format_version",
    "task_id",
    "split",
    "index",
    "repeat",
    "generator_version",
    "salted",
}


class Dossier(BaseModel):
    """What `blueteam investigate` writes.

    Attributes:
        warnings: Of what the files hold that the model was not shown.
        unfinished: Why the model handed in no report. The findings are then its work so far.
    """

    format_version: int = 1
    files: list[str]
    warnings: list[str]
    unfinished: str | None
    summary: str
    findings: list[Finding]
    transcript: EpisodeRecord

    def documents(self) -> dict[str, bytes]:
        """As JSON and as a page, by suffix."""
        document = self.model_dump(exclude={"transcript": _OF_A_GRADE | _OF_A_TASK})
        return {
            ".json": json.dumps(document, indent=2).encode() + b"\n",
            ".html": report.page("investigation.html", dossier=self, record=self.transcript),
        }


def investigate(
    kind: type[Inquiry[Any]],
    scenario: Scenario[Any],
    options: ModelOptions,
    *,
    max_steps: int,
    files: list[Path],
    warnings: list[str],
    tell: Callable[[str], object],
) -> Dossier:
    """Whatever stops the model, its work so far is kept."""
    registry = Registry()
    environment = replace(registry.environment(kind.environment), episode=kind)
    task = RegisteredTask(
        environment, Task("investigation", "", max_steps, file=files[0]), scenario
    )
    env = Env(registry=registry)
    first = env.start(task, ResetOptions(view="text", reward_mode="terminal"))
    agent = ModelAgent(Endpoint(options, tell), environment)
    record = EpisodeRecord(task_id=task.id, index=None, agent=model_record(options))
    record.begin(first)
    unfinished = "The steps ran out."
    try:
        for action, observation in play(agent, env, first):
            record.add(action, observation)
            tell(f"Step {record.steps} of at most {max_steps}.")
    except ModelRefusedError:
        record.refused, unfinished = True, "The model declined."
    except EndpointError as error:
        record.error = unfinished = f"The endpoint failed: {error}"
    except KeyboardInterrupt:
        unfinished = "It was interrupted."
    add_conversation(record, agent)
    inquiry = env.run.episode
    assert isinstance(inquiry, Inquiry)
    return Dossier(
        files=list(map(str, files)),
        warnings=warnings + agent.conduct.handicaps,
        unfinished=None if inquiry.submitted else unfinished,
        summary=inquiry.summary,
        findings=inquiry.findings(),
        transcript=record,
    )
