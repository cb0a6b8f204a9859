"""The processes to which a server hands builds and queries."""

import os
import signal

import pytest

from blueteam_env import offload
from blueteam_env.errors import InputError
from blueteam_env.scenarios.files import read_json


def test_work_runs_elsewhere_keeps_its_errors_and_survives_a_killed_helper(tmp_path):
    assert offload.offload("queries", os.getpid) == os.getpid()
    offload.start()
    try:
        helper = offload.offload("queries", os.getpid)
        assert helper != os.getpid()
        os.kill(helper, signal.SIGKILL)
        assert offload.offload("queries", os.getpid) not in (helper, os.getpid())
        with pytest.raises(InputError, match="No such file"):
            offload.offload("queries", read_json, tmp_path / "absent.json")
    finally:
        offload.stop()
