"""What the agent is told. The pieces serve any task that holds a capture."""

from collections.abc import Sequence

GOAL = (
    "Find the attacks in this capture. Group each into a session, tag it with its pattern, "
    "name the entry point (any packet of the first malicious connection), and submit."
)
SESSIONS = (
    "A session is one attack campaign: every packet, in both directions, of its connections. "
    "Sessions with the same tag are merged, and grouping also flags."
)
GRADING = (
    "Graded: flagged packets 45%, sessions 25%, tags 20%, entry point 10%. Honest packets "
    "flagged, invalid actions and repeats count against you."
)
FILTERS = (
    "Filters are Wireshark's, such as: ip.addr == 192.0.2.0/24 and tcp.port == 80; "
    'tcp.stream in {3, 8..12}; http.request.uri contains "admin"; frame matches "a|b".'
)
MAY_BE_CLEAN = "The capture may be clean: then submit with nothing flagged or named."


def patterns(names: Sequence[str]) -> str:
    return f"Patterns: {', '.join(names)}."
