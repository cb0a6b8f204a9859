"""The packet environment's tiers."""

from pathlib import Path

from blueteam_env.envs.environment import Task

_GENERATOR = "blueteam_env.scenarios.packet.generator:generate"
_BUNDLED = Path(__file__).parents[2] / "pcaps"

TASKS = (
    Task(
        "easy",
        "Find one loud attack among benign flows.",
        max_steps=40,
        generator=_GENERATOR,
        file=_BUNDLED / "easy_task.json",
    ),
    Task(
        "medium",
        "Tell several attacks apart from each other and from honest use of the same services.",
        max_steps=70,
        generator=_GENERATOR,
        file=_BUNDLED / "medium_task.json",
        shortcut_bar=0.5,
    ),
    Task(
        "hard",
        "Recover and name many campaigns in heavy noise.",
        max_steps=100,
        generator=_GENERATOR,
        file=_BUNDLED / "hard_task.json",
        shortcut_bar=0.5,
    ),
    Task(
        "expert",
        "Find low and slow campaigns in a large capture, where attackers share honest addresses.",
        max_steps=100,
        generator=_GENERATOR,
        may_be_clean=True,
        shortcut_bar=0.5,
    ),
)
