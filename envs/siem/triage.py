"""siem/triage: sort true alerts from false ones."""

from blueteam_env.envs.environment import Task

TASKS: tuple[Task, ...] = ()
