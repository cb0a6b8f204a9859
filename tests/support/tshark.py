"""Asks tshark, the independent authority on what a capture holds."""

import os
import subprocess
import tempfile
from pathlib import Path

from programs import program

CHECKSUMS = [f"-o{protocol}.check_checksum:TRUE" for protocol in ("ip", "tcp", "udp")]
_BAD_CHECKSUM = " or ".join(f"{each}.checksum.status == 0" for each in ("ip", "tcp", "udp", "icmp"))

# One tshark process answers a whole table of filters: each becomes a tap of this script.
_TAPS = """
local number = 0
for filter in io.lines(os.getenv("FILTERS")) do
  number = number + 1
  local row, tap = number, Listener.new("frame", filter)
  function tap.packet(info) print(row, info.number) end
end
"""


def run(path, *arguments, **environment):
    """tshark's lines of output for a file. It resolves no names and reads no user's settings."""
    with tempfile.TemporaryDirectory() as home:
        result = subprocess.run(
            [program("tshark"), "-n", "-r", str(path), *arguments],
            capture_output=True,
            text=True,
            env=os.environ | {"WIRESHARK_CONFIG_DIR": home} | environment,
            check=False,
        )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def fields(path, *names, where="frame", options=()):
    """One row of field values for each frame that the filter `where` selects."""
    columns = [f"-e{name}" for name in names]
    return [line.split("\t") for line in run(path, *options, "-Y", where, "-Tfields", *columns)]


def frames(path, display_filter, options=()):
    """The numbers of the frames that a display filter selects."""
    rows = fields(path, "frame.number", where=display_filter, options=options)
    return [int(number) for (number,) in rows]


def faults(path):
    """The numbers of the frames that are malformed or have a bad checksum."""
    where = f"_ws.malformed or _ws.expert.severity == error or {_BAD_CHECKSUM}"
    return frames(path, where, CHECKSUMS)


def frames_of_each(path, display_filters):
    """`{filter: frame numbers}` for many filters at the cost of one run."""
    selected = {each: [] for each in display_filters}
    rows = list(selected.values())
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "taps.lua"), Path(folder, "filters")
        script.write_text(_TAPS)
        table.write_text("".join(f"{each}\n" for each in selected))
        lines = run(path, "-q", f"-Xlua_script:{script}", FILTERS=str(table))
    for line in lines:
        row, number = line.split()
        rows[int(row) - 1].append(int(number))
    return selected
