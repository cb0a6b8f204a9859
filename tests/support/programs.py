"""The outside programs that tests compare with or drive."""

import os
import shutil

import pytest


def program(name):
    """The program's path. Without it the test is skipped, or under `CI=true` fails."""
    # Debian keeps nginx in a folder that only root has on its path.
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if not found and os.environ.get("CI", "").lower() in ("true", "1"):
        pytest.fail(f"{name} is not installed, and CI may skip nothing for that", pytrace=False)
    return found or pytest.skip(f"{name} is not installed")
