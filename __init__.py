"""Defensive security tasks for AI agents: packet captures, breached hosts and API gateways."""

from blueteam_env.envs.env import Env, make

__version__ = "0.1.0"
__all__ = ["Env", "make"]
