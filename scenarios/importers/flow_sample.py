"""Chooses the rows that become a capture, in memory that does not grow with the tables."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from blueteam_env.evidence.packets.record import TCP, UDP
from blueteam_env.scenarios.importers.flow_table import Census, Row, read_rows
from blueteam_env.scenarios.importers.source import Progress, no_progress
from blueteam_env.scenarios.packet.fitting import PACKET_CAP
from blueteam_env.scenarios.packet.flow import BENIGN

_COLUMNS = ("dst_port", "duration_us", "forward_packets", "backward_packets")
_PADDING = 6  # CICFlowMeter counts the padding of a short frame as payload
_BYTES_PER_PACKET = 2000  # a row that is heavier than this takes more of the budget
_WELL_KNOWN_PORTS = 1024


class Sample:
    """The first rows of each pattern, those that show it best first, from each table in turn."""

    def __init__(
        self, paths: Sequence[Path], packets: int, progress: Progress = no_progress
    ) -> None:
        """Keeps enough rows for a capture of so many packets."""
        self.census = Census()
        self._ranked: dict[str, list[tuple[tuple[bool, int], Row]]] = {}
        for path in paths:
            self._add(path, packets, progress)

    @property
    def attacks(self) -> list[str]:
        """The patterns that have usable rows."""
        return sorted(self._ranked.keys() - {BENIGN})

    def warnings(self) -> list[str]:
        warnings, unmodelled = self.census.warnings(), self.census.unmodelled
        if unmodelled:
            labels = ", ".join(f"{label} ({count})" for label, count in unmodelled.most_common(12))
            warnings.append(
                f"left out {unmodelled.total()} rows that have no traffic model: {labels}"
            )
        return warnings

    def choose(self, patterns: Collection[str], packets: int) -> dict[str, list[Row]]:
        """Rows by pattern. The attacks share half of the packets, and benign rows get the rest."""
        chosen = {
            pattern: self._take(pattern, packets // 2 // len(patterns)) for pattern in patterns
        }
        spent = sum(weight(row) for rows in chosen.values() for row in rows)
        return chosen | {BENIGN: self._take(BENIGN, max(packets - spent, spent))}

    def _add(self, path: Path, packets: int, progress: Progress) -> None:
        places: Counter[tuple[str, bool]] = Counter()
        held: Counter[tuple[str, bool]] = Counter()
        for row in read_rows(path, self.census, _COLUMNS, progress):
            if row.pattern is None:
                continue
            if reason := _why_unusable(row):
                self.census.skipped[reason] += 1
                continue
            # A scan is its bare probes. Of all else, a row without data is a connection's leftover.
            is_leftover = _carries_data(row) == (row.pattern == "port_scan")
            kind = row.pattern, is_leftover
            if held[kind] < packets:
                held[kind] += weight(row)
                places[kind] += 1
                self._ranked.setdefault(row.pattern, []).append(((is_leftover, places[kind]), row))

    def _take(self, pattern: str, packets: int) -> list[Row]:
        rows: list[Row] = []
        for _, row in sorted(self._ranked.get(pattern, ()), key=lambda entry: entry[0]):
            if rows and packets <= 0:
                break
            rows.append(row)
            packets -= weight(row)
        return rows


def weight(row: Row) -> int:
    """About how many packets a row becomes."""
    packets = _packets(row)
    size = (row.forward_bytes or 0) + (row.backward_bytes or 0)
    return min(packets, PACKET_CAP) * min(max(1, size // packets // _BYTES_PER_PACKET), 32)


def _packets(row: Row) -> int:
    return (row.forward_packets or 0) + (row.backward_packets or 0)


def _carries_data(row: Row) -> bool:
    packets = row.forward_packets or 0
    return packets >= 4 if row.forward_bytes is None else row.forward_bytes > _PADDING * packets


def _why_unusable(row: Row) -> str | None:
    if row.protocol not in (None, TCP, UDP) or not row.dst_port:
        return "neither TCP nor UDP"
    if ":" in f"{row.src}{row.dst}":
        return "IPv6"
    if not row.forward_packets:
        return "no packet from the source"
    is_reversed = row.src_port is not None and row.src_port < _WELL_KNOWN_PORTS <= row.dst_port
    # The synthesiser turns a benign row round, if the client is in it at all.
    if is_reversed and not (row.pattern == BENIGN and row.backward_packets):
        return "the server's end of a connection that the meter split"
    return None
