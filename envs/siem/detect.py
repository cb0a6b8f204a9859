"""siem/detect: write a Sigma rule."""

from blueteam_env.envs.environment import Task

TASKS: tuple[Task, ...] = ()
