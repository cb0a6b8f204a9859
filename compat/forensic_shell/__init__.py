"""The host environment's client, under the names of the `forensic_shell` package."""

from blueteam_env.client import HostEnv as ForensicShellEnv
from forensic_shell.models import (
    ForensicReport,
    ForensicShellAction,
    ForensicShellObservation,
    TimelineEvent,
)

__all__ = [
    "ForensicReport",
    "ForensicShellAction",
    "ForensicShellEnv",
    "ForensicShellObservation",
    "TimelineEvent",
]
