"""A test whose program is missing is skipped by name, but never in CI."""

import pytest
import tshark
from captures import BUNDLED


@pytest.mark.parametrize(
    ("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)]
)
def test_a_missing_program_is_named(ci, outcome, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised:
        tshark.frames(BUNDLED / "easy_task.pcap", "tcp")
    assert raised.type is outcome
    assert "tshark is not installed" in str(raised.value)
