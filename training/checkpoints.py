"""Keeps something of ours in a trainer's checkpoints. It needs the `train` extra."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from transformers import TrainerCallback
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR


class WithCheckpoints(TrainerCallback):
    """Calls `save` with each new checkpoint's folder, and `load` with the one that is resumed."""

    def __init__(self, save: Callable[[Path], None], load: Callable[[Path], None]) -> None:
        self._save, self._load = save, load

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if args.should_save:
            self._save(_folder(args, state))

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A callback is not told where a run resumes from. A checkpoint that is not in its own
        # output folder is left to the user to load.
        if state.global_step and _folder(args, state).is_dir():
            self._load(_folder(args, state))


def _folder(args: Any, state: Any) -> Path:
    return Path(args.output_dir, f"{PREFIX_CHECKPOINT_DIR}-{state.global_step}")
