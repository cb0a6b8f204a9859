"""One row of a flow table, simulated or real: the synthesiser's input."""

from typing import NamedTuple

from blueteam_env.scenarios.internet import Device

BENIGN = "benign"


class Flow(NamedTuple):
    """One connection, as a flow meter would sum it up. Forward is from `src` to `dst`.

    The fields with defaults are those that only a simulation knows. A simulated row also leaves
    both packet counts at 0, and gets as many packets as its exchange takes.
    """

    label: str  # BENIGN or one of the scenario's patterns
    start_us: int  # since the Unix epoch
    duration_us: int
    src: str
    src_port: int
    dst: str
    dst_port: int
    protocol: int  # the IP protocol number: TCP or UDP
    forward_packets: int
    backward_packets: int
    forward_bytes: int | None  # of payload; None where a table does not say
    backward_bytes: int | None
    activity: str = ""  # a table in data/attacks.toml or data/honest.toml
    turns: int = 0  # requests, guesses or probes
    client: Device | None = None
    server: Device | None = None
    name: str = ""  # the host name that the client asks for
    remark: str = ""  # text of the story's that the voice works in: a lure, a looked-up address

    @property
    def measured(self) -> bool:
        """Whether the row has packet counts, which the synthesiser must then keep."""
        return bool(self.forward_packets or self.backward_packets)
