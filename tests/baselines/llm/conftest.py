import pytest

from blueteam_env.baselines.llm import endpoint


@pytest.fixture(autouse=True)
def retries_at_once(monkeypatch):
    monkeypatch.setattr(endpoint, "backoff", lambda _: 0)
