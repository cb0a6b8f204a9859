"""The packet environment's client, under the names of the `network_forensics` package."""

from blueteam_env.client import PacketEnv as NetworkForensicsEnv
from network_forensics.models import (
    NetworkForensicsAction,
    NetworkForensicsObservation,
    PacketRecord,
)

__all__ = [
    "NetworkForensicsAction",
    "NetworkForensicsEnv",
    "NetworkForensicsObservation",
    "PacketRecord",
]
