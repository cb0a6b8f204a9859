"""Times `blueteam import host` on an archive of 2,000 files and 20 MB, and on ten times that."""

import io
import json
import tarfile
from collections.abc import Sequence
from pathlib import Path

from blueteam_env.benchmarks.imports.scaling import compare

_FILES = 2000
_LOGIN = (
    b"Mar  3 10:11:12 web1 sshd[901]: Accepted password for ada from 192.0.2.7 port 4101 ssh2\n"
)


def _archive(folder: Path, scale: int) -> Path:
    contents = {f"srv/{number // 100}/{number}.log": 115 for number in range(_FILES * scale)}
    path = folder / "host.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, lines in (contents | {"var/log/auth.log": 2000 * scale}).items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(_LOGIN) * lines, 1_741_100_000
            archive.addfile(member, io.BytesIO(_LOGIN * lines))
    return path


def _key(folder: Path) -> Path:
    key = folder / "key.json"
    key.write_text(json.dumps({"compromised_user": "ada", "initial_ip": "192.0.2.7"}))
    return key


def with_key(folder: Path, scale: int) -> Sequence[str | Path]:
    return ["host", _archive(folder, scale), "--key", _key(folder)]


def blank_lines(folder: Path, scale: int) -> Sequence[str | Path]:
    """One log of 1 MiB, in which every byte is a line."""
    log = folder / "web1" / "var" / "log" / "auth.log"
    log.parent.mkdir(parents=True)
    log.write_bytes(_LOGIN + b"\n" * (scale << 20))
    return ["host", folder / "web1", "--key", _key(folder)]


def with_breach(folder: Path, scale: int) -> Sequence[str | Path]:
    return ["host", _archive(folder, scale), "--inject", "t3_timeline"]


if __name__ == "__main__":
    compare("host --key", with_key)
    compare("host --inject", with_breach)
    compare("host --key, blank lines", blank_lines)
