"""Imports the last 5,000 frames of a capture of 100 MB and one of 1 GB, and counts them all."""

from functools import partial
from pathlib import Path

from blueteam_env.benchmarks.imports.scaling import compare
from blueteam_env.evidence.packets.writer import pcap_bytes
from blueteam_env.scenarios.draws import bundled_draw
from blueteam_env.scenarios.packet.generator import generate

SIZE = 100_000_000
WINDOW = 5000
_FILE_HEADER = 24


def prepare(windowed: bool, folder: Path, scale: int) -> list[str | Path]:
    """The capture of `packet/hard`, over and over."""
    packets = generate("hard", bundled_draw("packet/hard")).capture.packets
    data, path = pcap_bytes(packets), folder / "capture.pcap"
    copies = scale * (SIZE // len(data))
    with path.open("wb") as capture:
        capture.write(data[:_FILE_HEADER])
        capture.writelines(data[_FILE_HEADER:] for _ in range(copies))
    if not windowed:
        return ["capture", path, "--dry-run"]
    last = len(packets) * copies
    return [
        "capture",
        path,
        f"--frames={last - WINDOW + 1}-{last}",
        "--attack=ddos=tcp.port == 443",
    ]


if __name__ == "__main__":
    compare("capture --frames", partial(prepare, True))
    compare("capture --dry-run", partial(prepare, False))
