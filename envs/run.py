"""One episode under the rules that all environments share: steps, mistakes and rewards."""

import uuid
from collections.abc import Mapping
from functools import cache
from typing import Any

from blueteam_env.envs.actions import parse
from blueteam_env.envs.models import Observation, PicturedReview, ResetOptions, Review, State
from blueteam_env.envs.registry import RegisteredTask
from blueteam_env.errors import ActionError, EpisodeStateError
from blueteam_env.graders.grade import Grade
from blueteam_env.scenarios.scenario import Scenario

MAX_OUTPUT_BYTES = 16 * 1024
_MAX_ERROR_LENGTH = 600
_CUT = "\n[cut at 16 KiB: narrow the request, or ask for the rest with offset]"


class Run:
    """Plays a scenario. `observation` is always the latest one."""

    def __init__(
        self,
        task: RegisteredTask,
        scenario: Scenario[Any],
        options: ResetOptions,
        *,
        sealed: bool = False,
    ) -> None:
        """A `sealed` episode tells its score, and nothing of how the score came about."""
        self.task = task
        self.options = options
        self.episode = task.environment.episode(scenario)
        self.episode_id = options.episode_id or uuid.uuid4().hex
        self.grade: Grade | None = None
        self._paid = 0.0
        self._is_sealed = sealed

        split, index = task.locate(options.place) or (None, None)
        is_file = task.is_own and not task.task.generator
        self._shows_answer = not is_file and split in (None, "train")
        self._metadata = {
            "source": "file" if is_file else "generated" if split else "bundled",
            "split": split,
            "index": index,
            "generator_version": task.task.version if task.task.generator else None,
        }
        usage = ", ".join(verb.usage for verb in self.episode.verbs.values())
        self._description = (
            f"{self.episode.brief()}\nYou have {task.task.max_steps} steps. Actions: {usage}."
        )
        self.observation = self._observe(self.episode.opening())

    @property
    def state(self) -> State:
        return State(
            episode_id=self.episode_id,
            step_count=self.episode.steps,
            task_id=self.task.id,
            done=self.grade is not None,
            score=self.observation.score,
        )

    def step(self, fields: Mapping[str, Any]) -> Observation:
        """Take an action. A mistake costs the step and is reported in the observation."""
        self._require_running()
        episode, error = self.episode, None
        try:
            verb, arguments = parse(episode.verbs, fields)
            output = verb.call(episode, arguments)
        except ActionError as mistake:
            episode.mistakes += 1
            error = str(mistake)[:_MAX_ERROR_LENGTH]
            output = f"Error: {error}"
        episode.steps += 1
        if episode.submitted:
            return self._end(output, error)
        if episode.steps >= self.task.task.max_steps:
            return self._end(f"{output}\nNo steps are left.", error)
        if news := episode.advance():
            output = f"{output}\n{news}"
        reward = 0.0
        if self.options.reward_mode == "shaped":
            reward = episode.potential() - self._paid
            self._paid += reward
        self.observation = self._observe(output, error, reward)
        return self.observation

    def truncate(self) -> Observation:
        """End the episode now, graded as when the steps run out."""
        self._require_running()
        return self._end("The episode was cut short.", None)

    def report_grade(self) -> dict[str, Any]:
        """The final grade or, where shaped rewards would give it away anyhow, the grade so far."""
        grade = self.grade
        if grade is None:
            is_live = self.task.environment.live_grader and self.episode.tells_progress()
            if not is_live or self.options.reward_mode != "shaped":
                raise EpisodeStateError("this episode is graded at its end; send submit_report")
            live = self.episode.grade()
            # What the key says about the attack waits for the end.
            numbers = {k: v for k, v in live.breakdown.items() if type(v) in (int, float)}
            grade = Grade(live.score, numbers)
        return {
            "task_id": self.task.id,
            "score": grade.score,
            "breakdown": grade.breakdown,
            "done": self.grade is not None,
        }

    def let_go(self) -> None:
        """Free a finished episode's scenario and work. Its counts, grade and observation stay."""
        assert self.grade is not None
        held = vars(self.episode)
        for name in held.keys() - {"steps", "mistakes", "submitted"}:
            del held[name]

    def _require_running(self) -> None:
        if self.grade is not None:
            raise EpisodeStateError("the episode is over; call reset to start another")

    def _end(self, output: str, error: str | None) -> Observation:
        grade = self.episode.grade()
        self.grade = Grade(grade.score, {}) if self._is_sealed else grade
        self.observation = self._observe(output, error, self.grade.score - self._paid)
        return self.observation

    def _observe(self, output: str, error: str | None = None, reward: float = 0.0) -> Observation:
        grade = self.grade
        score = grade.score if grade else None
        review = self._review() if grade and self._shows_answer else None
        metadata: dict[str, Any] = dict(self._metadata)
        if self.options.view == "workbench":
            metadata["extras"] = self._extras(review)
        return _construct(
            self.task.environment.observation_model,
            task_id=self.task.id,
            task_description=self._description,
            output=_capped(output),
            steps_remaining=self.task.task.max_steps - self.episode.steps,
            action_error=error,
            done=grade is not None,
            reward=reward,
            metadata=metadata,
            score=score,
            score_breakdown=grade.breakdown if grade and not self._is_sealed else None,
            review=review,
            **self.episode.fields(full=self.options.view != "text", score=score),
        )

    def _review(self) -> Review:
        review, picture = self.episode.review(), self.episode.picture()
        return PicturedReview(**dict(review), picture=picture) if picture else review

    def _extras(self, review: Review | None) -> dict[str, Any]:
        from blueteam_env.envs.drawing import as_tree

        if isinstance(review, PicturedReview):
            return self.episode.extras() | {"drawing": as_tree(review.picture)}
        return self.episode.extras()


def _construct(model: type[Observation], /, **given: Any) -> Observation:
    """`model.model_construct(**given)` in a quarter of the time: that one seeks aliases."""
    defaults, containers = _defaults(model)
    fields = defaults | given
    for name in containers.difference(given):
        fields[name] = fields[name].copy()
    observation = model.__new__(model)
    observation.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_fields_set__": set(given),
            "__pydantic_extra__": None,
            "__pydantic_private__": None,
        }
    )
    return observation


@cache
def _defaults(model: type[Observation]) -> tuple[dict[str, Any], set[str]]:
    """Each field's default, and the names of those that observations must not share."""
    defaults = vars(model.model_construct())
    return defaults, {name for name, value in defaults.items() if isinstance(value, list | dict)}


def _capped(output: str) -> str:
    """The last resort: verbs page their own output, and say how to get the next page."""
    encoded = output.encode()
    if len(encoded) <= MAX_OUTPUT_BYTES:
        return output
    return encoded[: MAX_OUTPUT_BYTES - len(_CUT)].decode(errors="ignore") + _CUT
