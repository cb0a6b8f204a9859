"""Rewrites docs/catalogue.md from the generators' own descriptions of what they render."""

import textwrap
from pathlib import Path

from blueteam_env.envs.environment import resolve
from blueteam_env.envs.registry import Registry
from blueteam_env.evidence import attack
from blueteam_env.scenarios.catalogue import Entry

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"


def catalogue() -> dict[str, list[Entry]]:
    """Each environment's attack families and techniques."""
    return {
        environment.name: list(resolve(environment.catalogue)())
        for environment in Registry().environments()
        if environment.catalogue
    }


def page() -> str:
    sections = catalogue()
    entries = [entry for section in sections.values() for entry in section]
    techniques = {technique for entry in entries for technique in entry.techniques}
    lines = [
        "# Catalogue of attacks\n",
        f"The generators render {len(entries)} kinds of attack, which cover {len(techniques)} "
        f"techniques and sub-techniques of MITRE ATT&CK v{attack.VERSION}.\n"
        "Each example is generated evidence or, under siem, the script that the world plays.\n"
        "`scripts/build_catalogue.py` writes this page.\n",
    ]
    for name, section in sections.items():
        lines.append(f"## {name}\n")
        for entry in section:
            links = ", ".join(map(_link, entry.techniques))
            lines.append(f"**{entry.name}** ({links}). {entry.summary}\n")
            lines.append(textwrap.indent(entry.example.strip(), "    ") + "\n")
    return "\n".join(lines)


def _link(technique: str) -> str:
    now = attack.current(technique)
    link = f"[{now}](https://attack.mitre.org/techniques/{now.replace('.', '/')}/)"
    return link if now == technique else f"{link}, which answer keys call {technique}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
