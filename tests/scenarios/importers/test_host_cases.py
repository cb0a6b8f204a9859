import io
import json
import os
import re
import tarfile
import zipfile
from pathlib import Path
from zoneinfo import TZPATH

import pytest
from commands import command

from blueteam_env.errors import InputError
from blueteam_env.evidence.host.text import readable
from blueteam_env.scenarios.importers.host import with_breach
from blueteam_env.scenarios.importers.host_collection import Collection

CASES = Path(__file__).with_name("cases") / "host"
LOGIN = "Mar  3 10:11:12 web1 sshd[901]: Accepted password for {} from 192.0.2.7 port 41 ssh2\n"


def breached(*sources, tier="t3_timeline", seed=0):
    return with_breach(Collection(sources), None, tier, seed).scenario


def folder_of(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        os.utime(folder / name, (1_741_100_000,) * 2)
    return folder


def wordings(log):
    """The lines of sshd and logind, without their numbers, keys and names."""
    lines = re.findall(r" ((?:sshd|systemd-logind)\S*: .*)", log.decode(errors="replace"))
    return {re.sub(r"(?<=for )\S+(?= from)|(?<=user[ =])\S+|SHA256:\S+|\d+", "", s) for s in lines}


def assert_no_new_wording(source, path, seeds):
    own = wordings(dict(Collection([source]))[path].data)
    for seed in range(seeds):
        scenario = breached(source, seed=seed)
        log = scenario.tree.files[path].data
        assert f"from {scenario.key.report.initial_ip} port".encode() in log
        assert wordings(log) == own


@pytest.mark.parametrize(
    ("name", "path"),
    [("sshd_session_restart", "auth.log"), ("ad_user", "secure"), ("root_only", "auth.log")],
)
def test_the_intruder_is_logged_in_the_hosts_own_words(name, path):
    assert_no_new_wording(CASES / f"{name}.tar.gz", f"/var/log/{path}", 3)


@pytest.mark.slow
@pytest.mark.parametrize("log", ["ubuntu_ec2/auth.log", "openssh/OpenSSH_2k.log"])
def test_the_intruder_is_logged_in_a_real_hosts_words(real_data, log):
    path = real_data / "host" / log
    assert_no_new_wording(path.parent, f"/{path.name}", 10)


def test_a_restart_does_not_decide_the_tag_of_a_login():
    log = breached(CASES / "sshd_session_restart.tar.gz").tree.files["/var/log/auth.log"].data
    assert set(re.findall(rb"(\S+)\[\d+\]: Accepted", log)) == {b"sshd-session"}


def test_a_directorys_user_keeps_their_whole_name():
    assert breached(CASES / "ad_user.tar.gz").key.report.compromised_user == "ada@corp.example"


@pytest.mark.parametrize("name", [r"CORP\ada", "1042", "ada.lovelace+ops@research.corp.example"])
def test_any_name_can_be_the_victims(tmp_path, name):
    host = folder_of(tmp_path, {"var/log/secure": LOGIN.format(name)})
    for seed in range(4):
        report = breached(host, seed=seed).key.report
        assert report.compromised_user == name
        assert report.modified_files


@pytest.mark.parametrize("tier", ["t1_login", "t2_modified", "t3_timeline", "expert"])
def test_root_is_breached_where_nobody_else_logs_in(tier):
    for seed in range(3):
        report = breached(CASES / "root_only.tar.gz", tier=tier, seed=seed).key.report
        assert report.compromised_user == "root"
        assert "privesc" not in [event.phase for event in report.timeline]


def test_the_zone_is_that_of_localtime_whether_a_link_or_a_copy(tmp_path):
    assert Collection([CASES / "stale_timezone.tar.gz"]).clock(None).zone_name == "UTC-05:00"
    rules = next(path for each in TZPATH if (path := Path(each, "Asia/Kolkata")).exists())
    for data, zone in ((rules.read_bytes(), "UTC+05:30"), (rules.read_bytes()[:60], "UTC+09:00")):
        host = folder_of(tmp_path, {"etc/localtime": data, "etc/timezone": "Asia/Tokyo\n"})
        assert Collection([host]).clock(None).zone_name == zone


def test_rotated_logs_can_be_searched_whatever_compressed_them():
    logs = {path: file.text for path, file in Collection([CASES / "xz_rotated.tar.gz"])}
    found = [path.rpartition(".")[2] for path in sorted(logs) if b"203.0.113.9" in logs[path]]
    assert found == ["gz", "bz2", "xz"]


def test_a_log_that_powershell_saved_can_be_searched():
    assert readable("café\r\n".encode("utf-16")) == "café\n".encode()


def test_a_zip_archive_gives_the_files_that_a_tar_archive_does(tmp_path):
    with zipfile.ZipFile(CASES / "uac.zip") as zipped, tarfile.open(tmp_path / "a.tar", "w") as tar:
        for entry in (each for each in zipped.infolist() if not each.is_dir()):
            member = tarfile.TarInfo(entry.filename)
            member.size, member.mtime = entry.file_size, 1_741_262_400
            tar.addfile(member, io.BytesIO(zipped.read(entry)))
    assert dict(Collection([CASES / "uac.zip"])) == dict(Collection([tmp_path / "a.tar"]))
    assert breached(CASES / "uac.zip").key.report.compromised_user == "ada"


def test_a_zip_archive_may_hold_links_and_windows_paths(tmp_path):
    link, log = zipfile.ZipInfo("web1/etc/localtime"), zipfile.ZipInfo("web1\\var\\log\\secure")
    link.create_system, link.external_attr, log.create_system = 3, 0o120777 << 16, 0
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(link, "/usr/share/zoneinfo/Asia/Tokyo")
        archive.writestr(log, "text")
        archive.writestr("../up", "text")
    collection = Collection([tmp_path / "a.zip"])
    links = {path: file.is_link for path, file in collection}
    assert links == {"/etc/localtime": True, "/var/log/secure": False}
    assert collection.zone.key == "Asia/Tokyo"


def test_a_huge_lastlog_is_left_out_with_a_warning(tmp_path):
    host = folder_of(tmp_path, {"var/log/secure": LOGIN.format("ada"), "var/log/lastlog": ""})
    os.truncate(host / "var/log/lastlog", 400_000_000)
    summary = json.loads(command("import", "host", host, "--dry-run", "--json"))
    assert (summary["files"], summary["skipped"]) == (1, {"large and sparse": 1})
    assert summary["warnings"] == ["/var/log/lastlog is left out, as it is large and sparse"]


def test_a_binary_journal_gets_the_command_whose_output_imports(tmp_path):
    host = folder_of(tmp_path / "host", {"var/log/journal/0a/system.journal": b"LPKSHHRH\0"})
    with pytest.raises(InputError, match=r"journalctl .* -o short-iso > text/var/log/auth\.log"):
        breached(host)
    lines = "-- Boot 0a1b --\n" + LOGIN.replace("Mar  3 10:11:12", "2025-03-03T10:11:12+0100")
    text = folder_of(tmp_path / "text", {"var/log/auth.log": lines.format("ada")})
    assert breached(host, text).key.report.compromised_user == "ada"
