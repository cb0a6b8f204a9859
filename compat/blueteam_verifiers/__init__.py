"""verifiers can load a task set only from a top-level package."""

from blueteam_env.training.verifiers import BlueteamEnv, BlueteamTaskset

__all__ = ["BlueteamEnv", "BlueteamTaskset"]
