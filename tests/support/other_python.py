"""Virtual environments for packages that the project's own environment does without."""

import subprocess
import sys

from servers import ROOT


def installed(name, *requirements, then=()):
    """The `bin` folder of `.venv-<name>`, which is made on first use and then kept.

    `then` is installed afterwards, so it may replace what the `requirements` brought.
    """
    folder = ROOT / f".venv-{name}"
    stamp, wanted = folder / ".requirements", "\n".join([*requirements, *then])
    if "--editable" in requirements:  # its packages and entry points are noted when it is installed
        wanted += (ROOT / "pyproject.toml").read_text()
    if not stamp.exists() or stamp.read_text() != wanted:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        for step in filter(None, [requirements, then]):
            subprocess.run([*uv, "pip", "install", "--python", folder, *step], check=True)
        stamp.write_text(wanted)
    return folder / "bin"


def ours(*extras):
    """The requirements that install this checkout."""
    target = f"{ROOT}[{','.join(extras)}]" if extras else str(ROOT)
    return "--constraint", str(ROOT / "constraints.txt"), "--editable", target
