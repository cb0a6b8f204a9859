"""Records what the importable release offers and writes: `python record.py FOLDER`.

A release is recorded once. Its folder is never edited afterwards.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

import offers
from fingerprints import fingerprint
from servers import blueteam

from blueteam_env import make
from blueteam_env.baselines.agent import act, play
from blueteam_env.envs.registry import Registry
from blueteam_env.evaluation.agents import scripted_agents
from blueteam_env.evaluation.records import AgentRecord, EpisodeRecord

EXPORTS = {"packet/easy": 1, "host/t3_timeline": 4, "gateway/easy": 7, "incident/breach": 1}
# Agents that are partly right, so that a change to a formula shows.
PARTLY_RIGHT = {
    "packet": "top_five_talkers",
    "host": "longest_session",
    "gateway": "top_talker",
    "incident": "likeliest_of_each",
}
PLACES = [(split, index) for index in range(10) for split in ("train", "validation", "test")]


def run(*arguments):
    result = blueteam(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def import_one_of_each(scenarios, sources):
    table = ["Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,"]
    table[0] += "Tot Bwd Pkts,TotLen Fwd Pkts,TotLen Bwd Pkts,Label"
    log = []
    for n in range(10, 40):
        ip, label = ("203.0.113.5", "SSH-Patator") if n % 5 == 0 else (f"192.0.2.{n}", "BENIGN")
        table.append(f"{ip},400{n},10.0.0.9,22,6,2025-03-03 14:30:{n},90000,5,4,60,90,{label}")
        log.append(f'{ip} - - [03/Mar/2025:14:30:{n} +0000] "GET /a?n={n} HTTP/1.1" 200 9 "-" "é"')
    texts = {
        "flows.csv": "\n".join(table),
        "access.log": "\n".join(log),
        "key.json": '{"compromised_user": "ada", "initial_ip": "192.0.2.7"}',
        "web1/usr/bin/x": "\x7fELF\0",
        "web1/var/log/auth.log": "Mar  3 10:11:12 web1 sshd[901]: "
        "Accepted password for ada from 192.0.2.7 port 4101 ssh2\n",
    }
    for name, text in texts.items():
        (sources / name).parent.mkdir(parents=True, exist_ok=True)
        (sources / name).write_text(text, encoding="utf-8")
    (sources / "web1/usr/bin/y").symlink_to("x")
    for kind, *arguments in (
        ("flows", sources / "flows.csv", "--packets", 300),
        ("capture", scenarios / "flows.pcap", "--attack", "port_scan=ip.addr == 203.0.113.5"),
        ("access", sources / "access.log", "--attack-ip", "203.0.113.5"),
        ("host", sources / "web1", "--key", sources / "key.json"),
    ):
        run("import", kind, *arguments, "--name", kind, "--out", scenarios)


def shaped_episode(task):
    """A mistake, and then a partly right answer, on the scenario that `eval` played."""
    name = PARTLY_RIGHT[task.environment.name]
    env, place = make(task.id), {"split": "test", "index": 0}
    record = EpisodeRecord(
        task_id=task.id, agent=AgentRecord(name=name), reward_mode="shaped", salted=False, **place
    )
    record.begin(first := env.reset(**place))
    record.add(act("no_such_verb"), env.step(act("no_such_verb")))
    for step in play(scripted_agents(task.environment)[name], env, first):
        record.add(*step)
    return record.line()


def write_stored(folder, scratch):
    scenarios, runs = folder / "scenarios", folder / "runs"
    for task_id, seed in EXPORTS.items():
        run("export", task_id, "--seed", seed, "--out", scenarios)
    import_one_of_each(scenarios, scratch)
    own = ",".join(task.id for task in Registry(scenarios).tasks() if task.task.generator is None)
    reference = ("eval", "--agent", "reference", "--concurrency", 1, "--out")
    run(*reference, runs / "generated", "-n", 1)
    run(*reference, runs / "files", "--scenarios", scenarios, "--tasks", own)
    (runs / "shaped").mkdir()
    lines = map(shaped_episode, Registry().tasks())
    (runs / "shaped" / "episodes.jsonl").write_bytes(b"".join(lines))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write_json(path, sections):
    """One line for each entry."""
    blocks = (
        f"{json.dumps(name)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        + "\n}"
        for name, rows in sections.items()
    )
    path.write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")


def main(out):
    out.mkdir()
    tasks = json.loads(run("tasks", "--json"))
    write_json(
        out / "offered.json",
        {
            "python": offers.python(offers.python_names()),
            "commands": offers.commands(),
            "routes": offers.routes(),
            "verbs": offers.verbs(),
            "variables": offers.variables(),
            "tasks": {row["task_id"]: row for row in tasks},
            "seeds": {
                row["task_id"]: [fingerprint(row["task_id"], *place) for place in PLACES]
                for row in tasks
            },
            "places": {"all": PLACES},
        },
    )
    with tempfile.TemporaryDirectory() as stored, tempfile.TemporaryDirectory() as scratch:
        write_stored(Path(stored), Path(scratch))
        with tarfile.open(out / "stored.tar.xz", "w:xz") as archive:
            for path in sorted(Path(stored).rglob("*.*")):
                if path.suffix != ".html":
                    archive.add(path, path.relative_to(stored), filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
