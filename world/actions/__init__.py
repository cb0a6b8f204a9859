"""The one library of things that can be done. Staff, services and intruders all use it."""

from blueteam_env.world.actions import directory, network, online, programs, remote

__all__ = ["directory", "network", "online", "programs", "remote"]
