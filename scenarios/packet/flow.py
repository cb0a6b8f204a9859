"""One row of a flow table, simulated or real: the synthesiser's input."""

from typing import NamedTuple

BENIGN = "benign"


class Flow(NamedTuple):
    """One connection, as a flow meter would sum it up. Forward is from `src` to `dst`."""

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
