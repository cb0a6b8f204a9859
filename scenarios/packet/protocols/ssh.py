"""`blueteam_env.world.wire.ssh` under the name by which plug-ins know it."""

from blueteam_env.world.wire.ssh import handshake, login, software

__all__ = ["handshake", "login", "software"]
