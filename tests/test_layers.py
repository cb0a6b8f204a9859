"""Imports point only downward."""

import ast
import re

import pytest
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

CLOCKS = re.compile(
    r"time\.(time|thread_time|process_time|monotonic|perf_counter|clock_gettime)(_ns)?"
    r"|time\.(localtime|ctime|mktime)|signal\.(alarm|setitimer)|os\.times"
    r"|datetime\.date(time)?\.(now|utcnow|today)"
)
# These read the clock only when they are not given a time, which is their nth argument.
FORMATTERS = {"time.gmtime": 1, "time.asctime": 1, "time.strftime": 2}


def sources(part):
    return [*ROOT.glob(f"{part}.py"), *(ROOT / part).rglob("*.py")]


def imports():
    """(the importing part, the imported module), for all source files."""
    for part in DEPTH:
        for path in sources(part):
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


def clocks_read(code):
    """The functions by which some code could read a clock, under whatever name it imports them."""
    nodes, imported = list(ast.walk(ast.parse(code))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {each.asname or each.name: prefix + each.name for each in node.names}
    given = {node.func: len(node.args) for node in nodes if isinstance(node, ast.Call)}

    def full_name(node):
        if isinstance(node, ast.Attribute):
            return f"{full_name(node.value)}.{node.attr}"
        return imported.get(getattr(node, "id", None), "?")

    return {
        name
        for node in nodes
        if CLOCKS.fullmatch(name := full_name(node)) or given.get(node, 0) < FORMATTERS.get(name, 0)
    }


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ("import time; time.monotonic_ns()", True),
        ("from time import time as now; field(default_factory=now)", True),
        ("import datetime as dt; dt.date.today()", True),
        ("import time; time.strftime('%H')", True),
        ("import time; time.strftime('%H', time.gmtime())", True),
        ("import time; time.strftime('%H', time.gmtime(60))", False),
        ("from datetime import datetime; datetime(2025, 1, 6); world.now()", False),
    ],
)
def test_reading_a_clock_is_told_from_formatting_a_time(code, reads):
    assert bool(clocks_read(code)) == reads


def test_no_result_can_depend_on_a_clock():
    paths = [path for layer in LAYERS[DEPTH["envs"] :] for part in layer for path in sources(part)]
    assert len(paths) > 100
    found = {(path.name, name) for path in paths for name in clocks_read(path.read_bytes())}
    # It tells a server what a call has cost, which only chooses the thread for the next.
    assert found == {("offload.py", "time.process_time")}
    assert {part for part, name in IMPORTS if name.endswith(".seconds_elsewhere")} == {"server"}
