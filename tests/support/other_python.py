"""Virtual environments for packages that cannot be installed beside ours."""

import subprocess
import sys

from servers import ROOT


def installed(name, *requirements):
    """The `bin` folder of `.venv-<name>`, which is made on first use and then kept."""
    folder = ROOT / f".venv-{name}"
    stamp, wanted = folder / ".requirements", "\n".join(requirements)
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        stamp.write_text(wanted)
    return folder / "bin"
