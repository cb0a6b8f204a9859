"""Plays many episodes at once, and turns each into a record."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

from blueteam_env.baselines.agent import play
from blueteam_env.baselines.llm.agent import ModelAgent
from blueteam_env.baselines.llm.errors import ModelRefusedError, StopRunError
from blueteam_env.envs.env import Playable
from blueteam_env.evaluation.agents import Contestant
from blueteam_env.evaluation.records import EpisodeRecord, Slot
from blueteam_env.evaluation.venue import Venue

# After this many errors in a row on one task, its other episodes would only wait out their retries.
_ERRORS_BEFORE_GIVING_UP = 16


class Runner:
    """Plays one agent in terminal mode, where no reward can guide it."""

    def __init__(self, venue: Venue, contestant: Contestant) -> None:
        self._venue = venue
        self._contestant = contestant
        self._errors_in_a_row = dict.fromkeys(contestant.makers, 0)
        self._stopping = threading.Event()

    def run(self, slots: list[Slot], concurrency: int) -> Generator[EpisodeRecord, None, None]:
        """Each episode as it ends. Closing the generator abandons the others.

        A fault that every episode would meet, such as a refused setting, raises `StopRunError`.
        """
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for ended in as_completed([pool.submit(self._episode, slot) for slot in slots]):
                    yield ended.result()
            except BaseException:
                self._contestant.stop()
                raise
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)

    def _episode(self, slot: Slot) -> EpisodeRecord:
        if self._errors_in_a_row[slot.task_id] >= _ERRORS_BEFORE_GIVING_UP:
            reason = f"not played: {_ERRORS_BEFORE_GIVING_UP} episodes in a row had failed"
            return self._blank(slot, reason)
        try:
            record = self._venue.visit(partial(self._play, slot))
        except ConnectionError as error:
            record = self._blank(slot, describe(error))
        before = self._errors_in_a_row[slot.task_id]
        self._errors_in_a_row[slot.task_id] = before + 1 if record.error else 0
        return record

    def _play(self, slot: Slot, env: Playable) -> EpisodeRecord:
        record, agent = self._blank(slot), self._contestant.makers[slot.task_id]()
        try:
            first = env.reset(**slot.scenario, view=self._contestant.view, reward_mode="terminal")
            record.begin(first)
            for action, observation in play(agent, env, first):
                record.add(action, observation)
                if self._stopping.is_set():
                    break
        except (ConnectionError, StopRunError):
            raise
        except ModelRefusedError:
            record.refused, record.score = True, 0.0
        except Exception as error:  # a failing endpoint or a faulty agent loses one episode only
            record.error, record.score = describe(error), None
        if isinstance(agent, ModelAgent):
            add_conversation(record, agent)
        return record

    def _blank(self, slot: Slot, error: str | None = None) -> EpisodeRecord:
        return EpisodeRecord(
            **vars(slot), agent=self._contestant.record, salted=self._venue.salted, error=error
        )


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def add_conversation(record: EpisodeRecord, agent: ModelAgent) -> None:
    record.messages, record.tokens = agent.history.messages, dict(agent.tokens) or None
    record.cost = agent.cost
    for name, value in vars(agent.conduct).items():
        setattr(record, name, value)
