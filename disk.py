"""The folder in which this machine's user keeps what can be made again."""

import os
from pathlib import Path

from blueteam_env.errors import InputError
from blueteam_env.settings import settings


def cache_folder(name: str) -> Path:
    """A folder that only this user can read, since scenarios' keys are kept in it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "blueteam_env")
    try:
        folder = (settings().cache_dir or usual).expanduser().absolute() / name
    except RuntimeError:
        raise InputError("this user has no home folder; set BLUETEAM_CACHE_DIR") from None
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make {folder}: {error.strerror}; set BLUETEAM_CACHE_DIR"
        ) from None
    return folder
