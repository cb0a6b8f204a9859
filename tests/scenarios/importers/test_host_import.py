import gzip
import hashlib
import io
import json
import os
import re
import tarfile
import tracemalloc

import pytest
import typer
from hosts import TIERS, document, episode, generated
from hypothesis import given
from hypothesis import strategies as st
from servers import blueteam
from typer.testing import CliRunner

from blueteam_env import make
from blueteam_env.baselines.host.analyst import analyst
from blueteam_env.cli.importing.host import host
from blueteam_env.errors import InputError
from blueteam_env.scenarios.host import files as host_files
from blueteam_env.scenarios.importers import host_collection
from blueteam_env.scenarios.importers.host_collection import Collection

LOGIN = "{} web1 sshd[901]: Accepted password for ada from 192.0.2.7 port 4101 ssh2\n"
FILES = {
    "etc/hostname": b"web1\n",
    "etc/timezone": b"Asia/Tokyo\n",
    "usr/bin/x": b"\x7fELF\0",
    "var/log/auth.log": LOGIN.format("Mar  3 10:11:12").encode(),
}
KEY = {
    "compromised_user": "ada",
    "initial_ip": "192.0.2.7",
    "modified_files": ["/usr/bin/x"],
    "backdoor_sha256": hashlib.sha256(FILES["usr/bin/x"]).hexdigest(),
    "timeline": [
        {"phase": "login", "timestamp": "Mar  3 10:11:12"},
        {"phase": "privesc", "timestamp": "2025-03-03T10:30:00"},
        {"phase": "exfil", "timestamp": "2025-03-03T02:00:00Z"},
    ],
}
MTIME = 1_741_100_000
APP = typer.Typer()
APP.command()(host)


def tar_bytes(files, mode="w", prefix=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(prefix + name)
            member.mtime = MTIME
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture
def write(tmp_path):
    def written(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        os.utime(path, (MTIME, MTIME))
        return path

    return written


@pytest.fixture
def imported(tmp_path):
    """Import, and return the summary and an environment that plays the result."""

    def run(*arguments):
        out = tmp_path / "out"
        words = [*map(str, arguments), "--out", str(out), "--name", "own", "--force", "--json"]
        result = CliRunner().invoke(APP, words, catch_exceptions=False)
        env = make("host/own", scenarios=out)
        env.reset()
        return json.loads(result.stdout), env

    return run


def files_of(env):
    return {path: file.data for path, file in env.run.episode.scenario.tree.files.items()}


def key_score(env):
    env.reset()
    return env.step(*env.run.episode.solution()).score


@pytest.mark.parametrize(
    ("mode", "prefix"), [("w", ""), ("w:gz", "./"), ("w:bz2", "/"), ("w:xz", "case/web1/")]
)
def test_an_archive_with_a_key_becomes_a_task(write, imported, mode, prefix):
    archive = write("host.tar", tar_bytes(FILES, mode, prefix))
    summary, env = imported(archive, "--key", write("key.json", KEY))
    assert (summary["files"], summary["bytes"]) == (4, sum(map(len, FILES.values())))
    assert files_of(env) == {f"/{name}": data for name, data in FILES.items()}
    assert env.run.episode.scenario.key.spans["login"][0] == 1_740_964_272  # 01:11:12 UTC
    assert key_score(env) == 1


@pytest.mark.parametrize("prefix", ["web1/", "tmp/case/", "[root]/"])
def test_the_root_is_found_under_any_folder_and_beside_notes(write, prefix):
    notes = {} if prefix.startswith("tmp") else {"web1.log": b""}
    files = {prefix + name: data for name, data in FILES.items()} | notes
    collection = Collection([write("a.tar", tar_bytes(files))])
    assert dict(collection).keys() == {f"/{name}" for name in FILES | notes}
    assert collection.zone.key == "Asia/Tokyo"


@pytest.mark.parametrize(
    "names", [("home/ada/.profile", "srv/jail/etc/passwd"), ("a/etc/passwd", "b/etc/passwd")]
)
def test_a_chroot_or_one_of_two_machines_is_not_taken_for_the_root(write, names):
    collection = Collection([write("a.tar", tar_bytes(dict.fromkeys(names, b"")))])
    assert dict(collection).keys() == {f"/{name}" for name in names}


def test_folders_given_one_by_one_keep_their_places(tmp_path, write):
    for name, data in FILES.items():
        write(f"root/{name}", data)
    parts = Collection([tmp_path / "root/etc", tmp_path / "root/var/log"])
    assert dict(parts).keys() == {"/etc/hostname", "/etc/timezone", "/var/log/auth.log"}
    assert dict(Collection([tmp_path / "root"])).keys() == {f"/{name}" for name in FILES}


def test_macos_litter_is_skipped_and_a_file_that_borrows_its_name_is_not(write):
    files = FILES | {"etc/._hostname": b"\0\5\26\7\0\2", "tmp/._x": b"#!/bin/sh\n"}
    collection = Collection([write("a.tar", tar_bytes(files))])
    assert (dict(collection)["/tmp/._x"].data, len(collection)) == (b"#!/bin/sh\n", 5)


def test_links_in_a_folder_are_kept_and_never_followed(tmp_path, write, imported):
    for name, data in FILES.items():
        write(f"host/{name}", data)
    secret = write("outside/secret", b"not for import")
    (tmp_path / "host/etc/file").symlink_to(secret)
    (tmp_path / "host/etc/folder").symlink_to(secret.parent)
    os.mkfifo(tmp_path / "host/etc/pipe")
    summary, env = imported(tmp_path / "host", "--key", write("key.json", KEY | {"timeline": []}))
    assert summary["skipped"] == {"a device, socket or pipe": 1}
    assert files_of(env)["/etc/folder"] == bytes(secret.parent)
    assert b"not for import" not in (tmp_path / "out/own.json").read_bytes()


def test_odd_members_are_skipped_or_escaped(write, imported):
    odd = {
        "../up": b"",
        "usr": "/elsewhere",
        "etc/a\nb": b"",
        "etc/\udcff": b"",
        "./usr/bin/x": b"",
    }
    summary, env = imported(write("a.tar", tar_bytes(odd | FILES)), "--key", write("key.json", KEY))
    assert sorted(summary["skipped"].values()) == [1, 1, 1]
    assert {"/etc/a\\nb", "/etc/\\xff"} < files_of(env).keys()


def test_an_old_key_sets_the_year_of_a_fresh_copy(write, imported):
    times = {"login": "10:11", "recon": "10:30", "exfil": "11:00"}
    old = [{"phase": phase, "timestamp": f"2021-03-03T{time}"} for phase, time in times.items()]
    key = write("key.json", KEY | {"timeline": old})
    _, env = imported(write("a.tar", tar_bytes(FILES)), "--key", key)
    logged = [{"phase": phase, "timestamp": f"Mar  3 {time}:00"} for phase, time in times.items()]
    report = KEY | {"timeline": logged}
    assert env.step({"action_type": "submit_report", "report": report}).score == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_saved_on_windows_reads_alike(write, imported, encoding):
    text = json.dumps({"report": KEY}, indent=2).replace("\n", "\r\n")
    key = write("key.json", text.encode(encoding))
    _, env = imported(write("a.tar", tar_bytes(FILES)), "--key", key)
    assert env.step({"action_type": "submit_report", "report": KEY}).score == 1


def test_a_null_in_a_key_means_not_given(write, imported):
    key = KEY | {"timeline": [event | {"detail": None} for event in KEY["timeline"]]}
    _, env = imported(write("a.tar", tar_bytes(FILES)), "--key", write("key.json", key))
    assert env.step({"action_type": "submit_report", "report": KEY}).score == 1


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ({}, "names nothing"),
        ({"Compromised_User": "ada"}, "Compromised_User"),
        (KEY | {"initial_ip": "192.0.2"}, "IPv4 or IPv6"),
        (KEY | {"backdoor_sha256": None}, "needs backdoor_sha256"),
        (KEY | {"backdoor_sha256": "00"}, "no file of the host"),
        (KEY | {"modified_files": ["/gone"]}, "the host lacks"),
        (KEY | {"modified_files": list(FILES)}, "every file"),
        (KEY | {"timeline": KEY["timeline"][::-1]}, "order"),
        (KEY | {"timeline": [*KEY["timeline"], {"phase": "recon"}]}, "all or none"),
        (KEY | {"timeline": [*KEY["timeline"], {"phase": "recon", "timestamp": "3/4/25"}]}, "time"),
    ],
)
def test_a_bad_key_is_refused_and_nothing_is_written(tmp_path, write, imported, key, message):
    with pytest.raises(InputError, match=message):
        imported(write("a.tar", tar_bytes(FILES)), "--key", write("key.json", key))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"plain text\n" * 100,
        tar_bytes({}),
        *(tar_bytes(FILES)[:length] for length in (514, 1024, 1100)),
        *(tar_bytes(FILES, mode)[:120] for mode in ("w:gz", "w:xz", "w:bz2")),
        tar_bytes(FILES, "w:gz")[:-3],
    ],
    ids=len,
)
def test_an_empty_cut_or_foreign_file_is_refused_by_name(write, content):
    with pytest.raises(InputError, match=r"a\.tar (is|holds) "):
        list(Collection([write("a.tar", content)]))


@given(st.sampled_from(["w", "w:gz", "w:bz2", "w:xz"]), st.integers(0, 5000), st.binary(max_size=9))
def test_a_damaged_archive_gives_files_or_a_message(tmp_path_factory, mode, place, junk):
    whole, path = tar_bytes(FILES, mode), tmp_path_factory.getbasetemp() / "damaged.tar"
    place %= len(whole)
    path.write_bytes(whole[:place] + junk + whole[place + len(junk) :])
    try:
        assert 1 <= len(list(Collection([path]))) <= len(FILES)
    except InputError as error:
        assert "damaged.tar" in str(error)


@pytest.mark.parametrize(
    "content", [bytes(5000), gzip.compress(bytes(5000))], ids=["plain", "gzip"]
)
def test_the_size_limit_holds_after_decompression_too(write, monkeypatch, content):
    monkeypatch.setattr(host_collection, "MAX_BYTES", 4000)
    with pytest.raises(InputError, match=r"past the limit.* at /big"):
        list(Collection([write("a.tar", tar_bytes({"big": content}))]))


@pytest.mark.parametrize(
    "stamp",
    [
        "Mar  3 10:11:12",
        "Mar 03 10:11:12",
        "2025-03-03T10:11:12.123456-05:00",
        "2025-03-03T10:11:12.123Z",
        "2025-03-03T10:11:12+0900",
    ],
)
def test_a_planted_breach_writes_times_as_the_host_does(write, imported, stamp):
    log = LOGIN.format(stamp).replace("192.0.2.7", "10.0.0.7").encode()
    archive = write("a.tar", tar_bytes(FILES | {"var/log/auth.log": log}))
    _, env = imported(archive, "--inject", "host/t3_timeline", "--seed", 1)
    lines = files_of(env)["/var/log/auth.log"].decode().splitlines()
    assert len(lines) > 5
    assert len({re.sub(r"\d", "0", line.partition(" web1 ")[0]) for line in lines}) == 1
    assert episode(analyst, env)[-1].score == 1


def test_a_breach_can_be_planted_in_an_old_red_hat_log(write, imported):
    line = b"Jun 14 15:16:01 web1 sshd(pam_unix)[19939]: session opened for user ada by (uid=509)\n"
    _, env = imported(write("a.tar", tar_bytes({"var/log/messages": line})), "--inject", "t1_login")
    assert env.run.episode.scenario.key.report.compromised_user == "ada"
    assert key_score(env) == 1


@pytest.mark.parametrize("tier", TIERS)
def test_a_breach_can_be_planted_on_a_whole_host(write, imported, tier):
    clean = next(h for n in range(10) if not (h := generated("expert", n)).key.spans)
    before = {path: file.data for path, file in clean.tree.files.items()}
    archive, now = write("a.tar", tar_bytes(before)), clean.clock.now.isoformat()
    _, env = imported(archive, "--inject", tier, "--collected-at", now)
    after, report = files_of(env), env.run.episode.scenario.key.report
    assert f"/home/{report.compromised_user}/.profile" in before
    changed = {path for path in after if after[path] != before.get(path)}
    assert set(report.modified_files) <= changed
    assert len(changed) < 20
    assert key_score(env) == 1


@pytest.mark.parametrize("log", ["ubuntu_ec2/auth.log", "openssh/OpenSSH_2k.log"])
def test_a_breach_goes_among_real_lines_and_leaves_them_as_they_were(real_data, imported, log):
    source = real_data / "host" / log
    _, env = imported(source.parent, "--inject", "t3_timeline", "--seed", 2)
    real, report = source.read_bytes(), env.run.episode.scenario.key.report
    merged = iter(files_of(env)[f"/{source.name}"].split(b"\n"))
    assert all(line in merged for line in real.removesuffix(b"\n").split(b"\n"))
    assert f"for {report.compromised_user} from".encode() in real
    assert episode(analyst, env)[-1].score >= 0.9


def test_the_command_counts_a_real_folder(real_data):
    folder = real_data / "host"
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    summary = json.loads(blueteam("import", "host", folder, "--dry-run", "--json").stdout)
    assert (summary["files"], summary["bytes"]) == (len(sizes), sum(sizes))


@pytest.mark.parametrize(
    ("path", "unit", "how"),
    [
        ("var/log/blank.log", b"\n", "--key"),
        ("var/log/short.log", b"ab\n", "--key"),
        ("var/log/controls.log", b"\x01", "--key"),
        ("usr/bin/strings", b"abcd\0", "--key"),
        ("var/log/auth.log", b"\n", "--inject"),
    ],
)
def test_memory_follows_the_size_of_a_host_whatever_it_holds(write, imported, path, unit, how):
    def peak(size):
        files = FILES | {path: FILES.get(path, b"") + unit * (size // len(unit))}
        key = write("key.json", KEY | {"initial_ip": "192.0.2.99"})  # so that every file is read
        source = write("host.tar", tar_bytes(files))
        tracemalloc.start()
        try:
            _, env = imported(source, how, key if how == "--key" else "t1_login")
            return tracemalloc.get_traced_memory()[1], files_of(env)[f"/{path}"], files[path]
        finally:
            tracemalloc.stop()

    peak(0)  # imports the modules
    small, (large, stored, given) = peak(20_000)[0], peak(120_000)
    assert large - small < 15 * 100_000
    assert stored == given if how == "--key" else stored.count(b"\n\n") >= given.count(b"\n\n") - 99


@given(st.text('aé€😀\n\r"\\\x01', max_size=20), st.sampled_from([1, 3, 6]))
def test_a_file_written_in_pieces_is_the_json_of_its_lines(text, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host_files, "_PIECE_BYTES", size)
        scenario = host_files.load(document({"/a": text}), "own.json")
        written = host_files.export(scenario)[".json"]
    assert json.loads(written)["files"]["/a"]["lines"] == text.split("\n")
    assert written.decode() == json.dumps(json.loads(written), indent=1) + "\n"
