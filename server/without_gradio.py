"""Imports OpenEnv without Gradio, which would be over half of the time that it takes."""

import sys
from importlib import import_module
from typing import Any, cast


def import_openenv() -> None:
    """Call this before anything else imports OpenEnv, and only in a process that is ours.

    Only OpenEnv's stock page needs Gradio, and OpenEnv leaves that page out if Gradio is missing.
    Gradio can still be imported afterwards.
    """
    if "gradio" in sys.modules:
        return
    sys.modules["gradio"] = cast(Any, None)  # Python's way to make an import fail
    try:
        import_module("openenv.core")
    finally:
        del sys.modules["gradio"]
