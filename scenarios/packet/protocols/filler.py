"""`blueteam_env.world.wire.filler` under the name by which plug-ins know it."""

from blueteam_env.world.wire.filler import filler

__all__ = ["filler"]
