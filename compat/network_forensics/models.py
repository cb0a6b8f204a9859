"""The packet environment's models."""

from blueteam_env.client import PacketAction as NetworkForensicsAction
from blueteam_env.client import PacketObservation as NetworkForensicsObservation
from blueteam_env.envs.packet.models import PacketRecord

__all__ = ["NetworkForensicsAction", "NetworkForensicsObservation", "PacketRecord"]
