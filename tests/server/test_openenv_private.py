"""The private names of OpenEnv that we lean on are in one module, and are as it expects."""

import ast
import inspect
from importlib.metadata import version

import pytest
from openenv.core import env_client
from openenv.core.env_server import http_server
from servers import ROOT

MODULE = "server/openenv_private.py"
OWNERS = {
    "module": env_client,
    "server": http_server.HTTPEnvServer,
    "client": env_client.EnvClient,
    "starting": getattr(env_client, "_BootstrapResult", None),
}
# A method's arguments, or None for an attribute.
EXPECTED = {
    ("module", "_BootstrapResult"): "bootstrap",
    ("starting", "_consume"): "self",
    ("server", "_create_session"): "async self",
    ("server", "_destroy_session"): "async self session_id",
    ("server", "_cleanup_session_resources"): "async self env executor stack",
    ("server", "_factory_produces_harness_env"): "self",
    ("server", "_update_session_activity"): "self session_id increment_step",
    ("server", "_sessions"): None,
    ("server", "_session_websocket_attachments"): None,
    ("client", "_bootstrap_env"): "repo_id use_docker provider provider_kwargs",
    ("client", "_bootstrap_container"): "image provider kwargs",
    ("client", "_reset_async"): "async self kwargs",
    ("client", "_step_async"): "async self action kwargs",
    ("client", "_ws"): None,
}


def private_names(source):
    fields = ("attr", "name")  # of attributes, and of definitions and imports
    names = {getattr(node, each, None) for node in ast.walk(ast.parse(source)) for each in fields}
    return {name for name in names if name and name.startswith("_") and not name.endswith("__")}


@pytest.mark.parametrize(("owner", "name"), EXPECTED)
def test_openenv_still_has_what_we_lean_on(owner, name):
    changed = f"openenv {version('openenv')} has changed its private {name}: mend {MODULE}"
    if EXPECTED[owner, name] is None:
        assert f"self.{name}:" in inspect.getsource(OWNERS[owner].__init__), changed
    else:
        found = getattr(OWNERS[owner], name, None)
        assert callable(found), changed
        words = ["async"] * inspect.iscoroutinefunction(found)
        assert " ".join([*words, *inspect.signature(found).parameters]) == EXPECTED[owner, name], (
            changed
        )
        uses = inspect.getsource(inspect.getmodule(found)).count(name)
        assert uses > 1, f"{changed}, since OpenEnv no longer calls it"


def test_no_other_module_leans_on_one_and_each_is_checked_here():
    classes = (each for each in OWNERS.values() if inspect.isclass(each))
    theirs = private_names("".join(map(inspect.getsource, classes)))
    theirs -= env_client.EnvClient.__abstractmethods__  # which every client must write
    sources = {
        path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
        for path in [ROOT / "client.py", *(ROOT / "server").glob("*.py")]
    }
    used = {
        name: private_names(source) & theirs
        for name, source in sources.items()
        if "from openenv" in source or "openenv_private" in source
    }
    assert {name: names for name, names in used.items() if names} == {
        MODULE: {name for _, name in EXPECTED}
    }
