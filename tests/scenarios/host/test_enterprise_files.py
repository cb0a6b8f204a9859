"""An exported server loads again, and real tools read its tree as we do."""

import hashlib
import io
import json
import subprocess
import tarfile

import pytest
from enterprise_hosts import SMALL, level, server, small, text
from programs import program

from blueteam_env.envs.env import Env
from blueteam_env.envs.host.enterprise import EnterpriseEpisode
from blueteam_env.envs.registry import Registry
from blueteam_env.errors import InputError
from blueteam_env.scenarios.host.enterprise.files import export, load


@pytest.fixture(scope="module")
def exported():
    return export(small(0))


@pytest.fixture(scope="module")
def root(exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tree")
    with tarfile.open(fileobj=io.BytesIO(exported[".tar.gz"])) as archive:
        archive.extractall(folder, [each for each in archive if each.isfile()], filter="data")
    return folder


def printed(name, *arguments, **options):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options).stdout


def test_an_exported_server_plays_as_the_generated_one(exported, tmp_path):
    (tmp_path / "mine.json").write_bytes(exported[".json"])
    env = Env(registry=Registry(tmp_path))
    assert env.reset("host/mine").steps_remaining == small(0).max_steps
    loaded = env.run.episode.scenario
    assert (loaded.case, loaded.key) == (small(0).case, small(0).key)
    assert [env.step(each) for each in env.run.episode.solution()][-1].score == 1


def test_dpkg_finds_the_same_changed_files(root):
    differing = printed("dpkg", f"--root={root}", "--verify").splitlines()
    ours = EnterpriseEpisode(small(0)).verify_packages().splitlines()[2:]
    assert ours
    assert sorted(each.split()[-1] for each in differing) == [each.split()[-1] for each in ours]


def test_utmpdump_reads_the_same_logons(root):
    dump = printed("utmpdump", root / "var/log/wtmp").splitlines()
    fields = [[part.strip() for part in each[1:-1].split("] [")] for each in dump]
    theirs = [(f[3], f[4], f[6], int(f[1])) for f in fields if f[0] == "7"]
    lines = map(str.split, text(small(0), "/var/log/wtmp").splitlines())
    assert sorted(theirs) == sorted((*each[:3], int(each[-1])) for each in lines)


@pytest.mark.parametrize("context", [0, 1, 4])
def test_gnu_grep_gives_the_same_lines_and_count(root, context):
    episode, path, pattern = EnterpriseEpisode(small(0)), "/var/log/auth.log.1", "sudo|su\\["
    options = ("-E", "-n", "--no-group-separator", f"-C{context}", "-m12", pattern)
    theirs = printed("grep", *options, root / path[1:]).splitlines()[: -context or None]
    assert len(theirs) >= 12
    assert episode.grep(pattern, path, context=context).splitlines()[: len(theirs)] == theirs
    count = printed("grep", "-Ec", pattern, root / path[1:]).strip()
    assert episode.grep(pattern, path, count=True) == f"{count} lines match:\n{count} {path}"


def test_the_backdoors_hash_is_that_of_its_exported_bytes(root):
    key = small(0).key
    (path,) = (each.program for each in key.intrusion if each.program)
    data = (root / path[1:]).read_bytes()
    assert hashlib.sha256(data).hexdigest() == key.report.backdoor_sha256


def inode(**content):
    return {"content": content, "mtime": 1, "ctime": 1, "btime": 1}


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("files", {"etc/a": inode()}, "not a plain absolute path"),
        ("files", {"/etc": inode()}, "both a file and a directory"),
        ("files", {"/a": inode(kind="socket")}, "kind"),
        ("files", {"/a": inode(colour="red")}, "colour"),
        ("files", {"/a": inode(kind="wtmp", text="nonsense")}, "files./a: 'nonsense' is not"),
        ("files", {f"/{n}": inode(kind="data", size=1 << 28) for n in range(9)}, "2 GiB"),
        ("answer_key", {"tier": "hard"}, "must be expert"),
        ("answer_key", {"spans": {"login": [1, 1e20]}}, "after collected_at"),
        ("answer_key", {"report": {"timeline": [{"phase": "login", "timestamp": "x"}]}}, "a time"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(exported, tmp_path, field, change, message):
    document = json.loads(exported[".json"])
    document[field] |= change
    with pytest.raises(InputError, match=message):
        load(document, tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("row", "seed", "expected"),
    [(level(1), 0, "aee1a29a5323"), (level(10, **SMALL), 0, "ae5c810af534")],
)
def test_a_seed_keeps_its_server(row, seed, expected):
    host = server(row, seed)
    whole = f"{host.case.model_dump_json()} {host.key.report.model_dump_json()} {host.key.spans}"
    assert hashlib.sha256(whole.encode()).hexdigest()[:12] == expected
