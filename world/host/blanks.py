"""Fills the blanks of a server's techniques. No name is given out twice."""

from collections.abc import Callable

from blueteam_env.world.host.keys import public_key
from blueteam_env.world.host.server import Server, home
from blueteam_env.world.host.software import habits, strings, system
from blueteam_env.world.organisation import ROOT
from blueteam_env.world.scripts import Performance
from blueteam_env.world.session import Session

Blanks = dict[str, str]


def draw_blanks(server: Server, s: Session, script: str) -> Blanks:
    """Those that a script has, beyond the ones that every script may have."""
    blanks: Blanks = {}
    for names, draw in _GROUPS.items():
        if any(f"{{{name}}}" in script for name in names.split()):
            blanks |= draw(server, s)
    return blanks


def can_fill(server: Server, s: Session, script: str) -> bool:
    """Whether something is left of what the script uses up."""
    if "{key_file}" in script:
        return bool(_key_files(server, s))
    return "{packaged}" not in script or bool(server.replaceable)


def _word(s: Session, kind: str, **given: str) -> str:
    return Performance(s, **given).fill(s.dice.pick(system()["words"][kind]))


def _program(server: Server, s: Session) -> Blanks:
    dice, facts, fill = s.dice, habits(), Performance(s).fill
    name = server.unique(dice.pick(facts["names"]["stems"]) + dice.pick(facts["names"]["endings"]))
    site = fill("{site}")
    values = {
        "name": name,
        "home": home(s.account.name),
        "vendor": site,
        "controller": site,
        "version": fill("{digit}.{digit2}.{digit3}"),
        "port": fill("{number}"),
        "secret": fill("{hex}"),
    }

    def shown(kind: str) -> str:
        return "\\n".join(strings(dice, dice.pick(facts[kind]))).format(**values)

    return {
        "tool": name,
        "site": site,
        "url": dice.pick(facts["urls"]).format(site=site, **values),
        "binary": dice.pick(facts["places"]["system" if s.account is ROOT else "user"]).format(
            **values
        ),
        "size": str(int(dice.skewed(3e4, 6e6))),
        "strings": shown("tools"),
        "implant": shown("implants"),
        "hour": str(dice.integer(0, 5)),
        "minute": str(dice.integer(0, 59)),
    }


def _packaged(server: Server, s: Session) -> Blanks:
    """Another build of a packaged program: nearly its size, and with the same strings."""
    path = s.dice.pick(server.replaceable)
    server.replaceable.remove(path)
    original = next(
        package.content(path, size)
        for package in server.packages.values()
        for each, size, _ in package.files
        if each == path
    )
    return {
        "packaged": path,
        "packaged_size": str(original.size + s.dice.pick((0, 0, 64, 4096, 8192))),
        "packaged_strings": original.text,
    }


def _key_files(server: Server, s: Session) -> list[str]:
    return [path for path, each in server.key_files.items() if s.account in (each, ROOT)]


def _key_file(server: Server, s: Session) -> Blanks:
    path = s.dice.pick(_key_files(server, s))
    return {"key_file": path, "key_user": server.key_files.pop(path).name}


def _file(blank: str) -> Callable[[Server, Session], Blanks]:
    def draw(server: Server, s: Session) -> Blanks:
        name = server.unique(_word(s, f"{blank}_names"))
        return {blank: _word(s, blank, name=name), f"{blank}_name": name}

    return draw


_GROUPS: dict[str, Callable[[Server, Session], Blanks]] = {
    "tool binary url": _program,
    "packaged": _packaged,
    "key_file": _key_file,
    "key": lambda _, s: {"key": f"{public_key(s.dice)} {_word(s, 'key_comment')}"},
    "newcomer": lambda server, s: {"newcomer": server.unique(_word(s, "newcomer"))},
    "bundle": lambda server, s: (
        _file("bundle")(server, s) | {"bundle_size": str(int(s.dice.skewed(4e5, 5e6)))}
    ),
    "notes": _file("notes"),
    "console": _file("console"),
    "setting": lambda server, s: {"setting": server.unique(_word(s, "setting"))},
    "unit": lambda _, s: {"unit": s.dice.pick(system()["units"])},
    "pam_service": lambda _, s: {name: _word(s, name) for name in ("pam_service", "pam_stage")},
}
