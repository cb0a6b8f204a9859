"""`Dice` under the name by which plug-ins know it."""

from blueteam_env.world.dice import Dice

__all__ = ["Dice"]
