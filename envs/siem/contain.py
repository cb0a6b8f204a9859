"""siem/contain: end an intrusion that is under way."""

from blueteam_env.envs.environment import Task

TASKS: tuple[Task, ...] = ()
