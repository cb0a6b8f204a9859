"""Imports point only downward."""

import ast
import re

from servers import ROOT

LAYERS = [
    {"__main__", "inference", "scripts", "cli", "compat", "benchmarks", "examples"},
    {"evaluation", "training"},
    {"baselines"},
    {"server", "client"},
    {"envs", "__init__"},
    {"scenarios"},
    {"graders"},
    {"world"},
    {"evidence"},
    {"offload", "disk"},
    {"errors", "settings", "validation"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def imports():
    """(the importing part, the imported module), for all source files."""
    for part in DEPTH:
        for path in [*ROOT.glob(f"{part}.py"), *(ROOT / part).rglob("*.py")]:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import):
                    yield from ((part, alias.name) for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield from ((part, f"{node.module}.{alias.name}") for alias in node.names)


IMPORTS = set(imports())
OWN = {(part, name.split(".")[1]) for part, name in IMPORTS if name.startswith("blueteam_env.")}


def test_no_part_imports_one_above_it():
    assert ("envs", "scenarios") in OWN
    assert {pair for pair in OWN if DEPTH.get(pair[1], DEPTH["__init__"]) < DEPTH[pair[0]]} == set()


def test_agents_never_import_scenarios_or_graders():
    assert OWN.isdisjoint({("baselines", "scenarios"), ("baselines", "graders")})


def test_only_the_server_and_the_client_import_openenv():
    parts = {part for part, name in IMPORTS if name.split(".")[0] == "openenv"}
    assert parts - {"benchmarks"} == {"server", "client"}  # one measures OpenEnv's stock server


def test_no_result_can_depend_on_a_clock():
    clock = re.compile(
        r"\b(time\.time|thread_time|process_time|monotonic|perf_counter|localtime|alarm|setitimer"
        r"|datetime\.now|utcnow|today)(_ns)?\("
    )
    parts = set().union(*LAYERS[DEPTH["envs"] :])
    sources = [path for part in parts for path in (ROOT / part).rglob("*.py")]
    assert len(sources) > 100
    assert [path.name for path in sources if clock.search(path.read_text(encoding="utf-8"))] == []
