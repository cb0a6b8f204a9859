"""`blueteam_env.world.wire.dns` under the name by which plug-ins know it."""

from blueteam_env.world.wire.dns import (
    AAAA,
    CNAME,
    MX,
    NULL,
    QUERY_OVERHEAD,
    RECORD_OVERHEAD,
    TXT,
    A,
    address,
    encode_name,
    labels,
    lookup,
    over_tcp,
)

__all__ = [
    "AAAA",
    "CNAME",
    "MX",
    "NULL",
    "QUERY_OVERHEAD",
    "RECORD_OVERHEAD",
    "TXT",
    "A",
    "address",
    "encode_name",
    "labels",
    "lookup",
    "over_tcp",
]
