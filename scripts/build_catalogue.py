"""Rewrites docs/catalogue.md from the generators' own descriptions of what they render."""

import textwrap
from pathlib import Path

from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import Registry
from blueteam_env.evidence import attack
from blueteam_env.scenarios.catalogue import Entry
from blueteam_env.scenarios.packet.enterprise.scenario import stages
from blueteam_env.scenarios.siem.catalogue import technique_entry
from blueteam_env.world.host.work import server_techniques
from blueteam_env.world.site.clients import traits
from blueteam_env.world.site.shop import errands
from blueteam_env.world.techniques import techniques

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"


def catalogue() -> dict[str, list[Entry]]:
    """The attack families and techniques of each environment, and of the enterprise tasks."""
    by_environment = {
        environment.name: list(resolve(environment.catalogue)())
        for environment in Registry().environments()
        if environment.catalogue
    }
    return by_environment | {
        "packet/enterprise": _on_the_wire(),
        "host/enterprise": _on_the_server(),
        "gateway/enterprise": _at_the_site(),
    }


def _on_the_wire() -> list[Entry]:
    found = []
    for tag, stage in stages().items():
        causes = [techniques()[key].name for key in stage.get("techniques", "").split()]
        ports = ", ".join(map(str, stage.get("ports", ())))
        summary = f"It covers {stage['about']}." + f" Ports: {ports}." * bool(ports)
        found.append(Entry(f"The tag {tag}", summary, (tag,), "\n".join(causes)))
    return found


def _on_the_server() -> list[Entry]:
    ways_in = (techniques()[key] for key in ("ssh", "web_exploit"))
    return [
        *(Entry(each.name, "A way in.", each.attack[:1], "") for each in ways_in),
        *map(technique_entry, server_techniques().values()),
    ]


def _at_the_site() -> list[Entry]:
    return [
        Entry(
            each.attack[0].upper() + each.attack[1:],
            f"It abuses the endpoint for `{name}`. What an approved partner does that looks alike:",
            tuple(each.techniques),
            "\n".join(each.approved),
        )
        for name, each in errands().items()
    ]


def _traits() -> list[str]:
    return [
        "### Traits\n",
        "An attacker's program has several of these, and so do some honest visitors.\n",
        "| trait | the client | honest visitors who have it |\n|---|---|---|",
        *(f"| `{name}` | {each.about} | {each.honest} |" for name, each in traits().items()),
    ]


def page() -> str:
    sections = catalogue()
    entries = [entry for section in sections.values() for entry in section]
    ids = {technique for entry in entries for technique in entry.techniques}
    lines = [
        "# Catalogue of attacks\n",
        "This page lists every attack that the tasks can contain, so that you can see what a model "
        "is trained on.\n"
        f"It has {len(entries)} entries, which cover {len(ids)} techniques and sub-techniques of "
        f"[MITRE ATT&CK v{attack.VERSION}](glossary.md#security-words).\n"
        "An example is a piece of generated evidence or, under `siem` and `host/enterprise`, the "
        "[script](architecture.md#adding-a-technique) that the simulation plays.\n"
        "Under `packet/enterprise` it is the list of `siem` techniques that leave such traffic.\n"
        "`scripts/build_docs.py` writes this page.\n",
    ]
    for name, section in sections.items():
        lines.append(f"## {name}\n")
        for entry in section:
            links = ", ".join(map(_link, entry.techniques))
            lines.append(f"**{entry.name}** ({links}). {entry.summary}\n")
            if entry.example:
                lines.append(textwrap.indent(entry.example.strip(), "    ") + "\n")
    return "\n".join([*lines, *_traits(), ""])


def _link(technique: str) -> str:
    now = attack.current(technique)
    link = f"[{now}](https://attack.mitre.org/techniques/{now.replace('.', '/')}/)"
    return link if now == technique else f"{link}, which answer keys call {technique}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
