"""Runs the guide's queries on a scenario's tables, to learn which connections can be found."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blueteam_env.evidence.siem.query import run_query
from blueteam_env.graders.packet_enterprise import Hop
from blueteam_env.scenarios.wordlists import table


@dataclass
class Trail:
    """`shown` has, for each origin that was followed, its hop and the frames that it showed."""

    hops: list[Hop] = field(default_factory=list)
    shown: dict[str, tuple[int, set[int]]] = field(default_factory=dict)


def find_trail(database: Path, office: str, hostile: Collection[str], most_hops: int) -> Trail:
    """Ask the general questions, and follow each origin that they turn up, hostile or not."""
    queries, trail = table("packet/enterprise/data/trail.toml"), Trail()

    def ask(sql: str, why: str) -> list[dict[str, Any]]:
        trail.hops.append(Hop(sql=sql, why=why))
        return run_query(database, sql).records()

    def acts(way: dict[str, str]) -> str:
        return str(queries["acts"]).format(roots=way["roots"].format(office=office))

    ways = queries["ways"].values()
    suspects = [(w, row) for w in ways for row in ask(acts(w) + queries["unvouched"], w["why"])]
    if not suspects:
        return trail
    names = dict.fromkeys(row[each] for _, row in suspects for each in ("name", "alias"))
    tests = " OR ".join(f"summary LIKE '%{name}%'" for name in names)
    ask(queries["tickets"].format(tests=tests), queries["tickets_why"])
    spare = most_hops - len(trail.hops) - sum(row["origin"] in hostile for _, row in suspects)
    for way, row in suspects:
        origin = row["origin"]
        spare -= origin not in hostile
        if len(trail.hops) < most_hops and (origin in hostile or spare >= 0):
            chain = queries["chain"].format(way_in=way["way_in"].format(**row), **row)
            rows = ask(acts(way) + chain, queries["chain_why"].format(**row))
            words = (word for each in rows for word in each["frames"].split())
            trail.shown[origin] = len(trail.hops) - 1, {int(w) for w in words if w.isdecimal()}
    return trail
