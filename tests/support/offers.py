"""What the package offers to programs, as data that one release can be compared with another by.

An offer is `{name: parameters}`. A parameter is `name` or `name=default`, and begins with `.` if it
can be given only by name.
"""

import ast
import inspect
import pkgutil
from importlib import import_module

import typer
from pydantic import BaseModel

from blueteam_env.cli.main import app
from blueteam_env.envs.registry import Registry
from blueteam_env.settings import Settings

# The modules that the manual and the examples import from, and those of the models that they use.
PUBLIC_MODULES = [
    *("blueteam_env", "network_forensics", "network_forensics.models"),
    *("forensic_shell", "forensic_shell.models"),
    *(
        f"blueteam_env.{name}"
        for name in [
            "client",
            "errors",
            "training",
            "server.app",
            "evaluation.records",
            "graders.grade",
            "baselines.agent",
            "baselines.host.analyst",
            "envs.env",
            "envs.environment",
            "envs.episode",
            "envs.models",
            "envs.registry",
            "envs.verbs",
            "envs.packet.models",
            "envs.host.models",
            "envs.gateway.models",
            "envs.incident.models",
            "scenarios.dice",
            "scenarios.draws",
            "scenarios.internet",
            "scenarios.scenario",
            "scenarios.packet.dialogue",
            "scenarios.packet.flow",
            "scenarios.packet.synthesiser",
            "scenarios.packet.transport",
        ]
    ),
]


def python_names():
    """Each public `module:name` and `module:Class.member`."""
    for module in map(import_module, PUBLIC_MODULES):
        for name in getattr(module, "__all__", None) or _defined_in(module):
            yield f"{module.__name__}:{name}"
            for owner in getattr(getattr(module, name), "__mro__", ()):
                if owner.__module__.startswith("blueteam_env"):
                    yield from (f"{module.__name__}:{name}.{each}" for each in _members(owner))


def python(names):
    """The offer of those names that exist. They may have moved, if they can still be imported."""
    offer = {}
    for name in names:
        try:
            offer[name] = parameters(pkgutil.resolve_name(name))
        except (ImportError, AttributeError):
            continue
    return offer


def parameters(thing):
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return _fields(thing)
    if not getattr(thing, "__module__", "").startswith("blueteam_env"):
        return []
    if not (inspect.isroutine(thing) or inspect.isclass(thing)):
        return []
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:  # an exception, whose arguments are those of a built-in
        return []
    marks = {"VAR_POSITIONAL": ".*", "VAR_KEYWORD": ".**", "KEYWORD_ONLY": "."}
    return [
        marks.get(each.kind.name, "")
        + ("" if each.kind.name.startswith("VAR") else each.name)
        + ("" if each.default is each.empty else _default(each.default))
        for each in found
    ]


def commands(command=None, name="blueteam"):
    command = command or typer.main.get_command(app)
    offer = {
        name: [
            (f".{flag}" if flag.startswith("-") else "ARGUMENT")
            + ("" if each.required else _default(each.default))
            for each in command.params
            for flag in (*each.opts, *each.secondary_opts)
        ]
    }
    for word, inner in getattr(command, "commands", {}).items():
        offer |= commands(inner, f"{name} {word}")
    return offer


def routes():
    from blueteam_env.server.app import app as server

    offer = {
        f"{method.upper()} {path}": []
        for path, methods in server.openapi()["paths"].items()
        for method in methods
    }
    for route in server.routes:  # sockets and pages, which OpenAPI leaves out
        for method in getattr(route, "methods", None) or [type(route).__name__]:
            if hasattr(route, "path"):
                offer[f"{method.removeprefix('API')} {route.path}"] = []
    return offer


def verbs():
    return {
        f"{environment.name} {name}": _fields(verb.arguments)
        for environment in Registry().environments()
        for verb in environment.verbs.values()
        for name in (verb.name, *verb.aliases)
    }


def variables():
    return {field.alias: [] for field in Settings.model_fields.values()}


def breaks(then, now):
    """The ways in which a program written against the offer `then` can fail against `now`."""
    found = [f"{name} is gone" for name in then if name not in now]
    for name in then.keys() & now.keys():
        found += [f"{name}: {fault}" for fault in _faults(then[name], now[name])]
    return sorted(found)


def _faults(then, now):
    old, new = (dict(each.lstrip(".").partition("=")[::2] for each in one) for one in (then, now))
    for name, default in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif default and new[name] != default:
            yield f"the default of {name} was {default}"
    for name, default in new.items():
        if name not in old and not default and not name.startswith("*"):
            yield f"{name} is new and required"
    was, order = ([each.partition("=")[0] for each in one if each[0] != "."] for one in (then, now))
    if order[: len(was)] != was:
        yield f"the positional arguments were {', '.join(was)}"


def _defined_in(module):
    for node in ast.parse(inspect.getsource(module)).body:
        targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
        for target in targets:
            name = getattr(target, "name", None) or getattr(target, "id", "_")
            if not name.startswith("_") and len(name) > 1:  # one letter is a type variable
                yield name


def _members(owner):
    return [name for name in vars(owner) if not name.startswith(("_", "model_"))]


def _fields(model):
    return [
        f".{name}"
        + ("" if field.is_required() else _default(field.get_default(call_default_factory=True)))
        for name, field in model.model_fields.items()
    ]


def _default(value):
    is_plain = value is None or type(value) in (bool, int, float, str, tuple, list, dict)
    return f"={value!r}" if is_plain else "=..."
