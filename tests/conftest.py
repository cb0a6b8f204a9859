import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from servers import serve

from blueteam_env import settings as product_settings
from blueteam_env.envs.scenario_cache import SCENARIOS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """One scenario cache for the run, which its workers and servers inherit: never the user's."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory(prefix="blueteam-tests-", ignore_cleanup_errors=True)
        config.add_cleanup(cache.cleanup)
        os.environ["BLUETEAM_CACHE_DIR"] = cache.name
        product_settings.settings.cache_clear()


@pytest.fixture(scope="session")
def real_data():
    """Public captures, flow tables and logs, which their licences keep out of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def server():
    """One real server process with default settings, shared by all tests."""
    with serve() as started:
        yield started


@pytest.fixture
def configure(monkeypatch):
    """Set `BLUETEAM_*` variables for one test: `configure(salt="secret", max_rules=2)`."""

    def forget():
        product_settings.settings.cache_clear()
        SCENARIOS.clear()

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"BLUETEAM_{name.upper()}", str(value))
        forget()

    yield set_variables
    forget()
