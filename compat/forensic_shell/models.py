"""The host environment's models."""

from blueteam_env.client import HostAction as ForensicShellAction
from blueteam_env.client import HostObservation as ForensicShellObservation
from blueteam_env.envs.host.models import ForensicReport, TimelineEvent

__all__ = ["ForensicReport", "ForensicShellAction", "ForensicShellObservation", "TimelineEvent"]
