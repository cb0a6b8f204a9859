"""`blueteam_env.world.internet` under the name by which plug-ins know it."""

from blueteam_env.world.internet import (
    DOCUMENTATION_PREFIXES,
    Device,
    Internet,
    device,
    domain_name,
)

__all__ = ["DOCUMENTATION_PREFIXES", "Device", "Internet", "device", "domain_name"]
