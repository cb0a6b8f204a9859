"""Reads generated hosts with parsers of its own, and checks that their sources agree."""

import base64
import gzip
import hashlib
import io
import re
import tarfile
from collections import Counter
from itertools import pairwise

import pytest
from hosts import TIERS, generated

from blueteam_env.scenarios.host import catalogue, surface

COUNTS = [8, pytest.param(200, marks=pytest.mark.slow)]


@pytest.fixture(params=COUNTS)
def hosts(request):
    return [generated(tier, index) for tier in TIERS for index in range(request.param)]


@pytest.fixture
def breached(hosts):
    return [host for host in hosts if host.key.report.compromised_user]


def text(host, pattern):
    return "".join(
        (gzip.decompress(file.data) if path.endswith(".gz") else file.data).decode()
        for path, file in host.tree.files.items()
        if re.search(pattern, path)
    )


def auth_log(host):
    return text(host, "^/var/log/(auth|secure)")


def commands(host):
    """Times of what was typed or, where history is wiped, of what was run."""
    if host.tier != "expert":
        return [int(time) for time in re.findall(r"(?m)^#(\d+)$", text(host, "_history$"))]
    lines = text(host, "snoopy.log").splitlines()
    return [host.clock.read_line(line) + syslog_lag(host) for line in lines]


def syslog_lag(host):
    path = next(each for each in host.tree.paths if re.search("log/(syslog|cron)$", each))
    file = host.tree.files[path]
    return file.mtime - int(host.clock.read_line(file.data.decode().splitlines()[-1]))


def test_a_host_is_a_believable_size_and_nothing_postdates_its_collection(hosts):
    for host in hosts:
        assert len(host.tree.paths) >= 60
        for file in host.tree.files.values():
            assert file.mtime <= file.ctime <= host.clock.now.timestamp()


def test_syslogs_are_in_order_and_end_at_their_mtime(hosts):
    for host in hosts:
        lag = syslog_lag(host)
        assert lag == 0 or host.tier == "expert"
        for path, file in host.tree.files.items():
            if re.match("/var/log/(auth|secure|syslog|messages|cron|snoopy)", path) and file.data:
                times = [host.clock.read_line(line) for line in file.text.decode().splitlines()]
                assert times == sorted(times)
                assert int(times[-1]) + lag == file.mtime


def test_logged_fingerprints_are_those_of_the_authorized_keys(hosts):
    for host in hosts:
        for user, logged in re.findall(r"publickey for (\S+) .* SHA256:(\S+)", auth_log(host)):
            blob = host.tree.files[f"/home/{user}/.ssh/authorized_keys"].data.split()[1]
            digest = hashlib.sha256(base64.b64decode(blob)).digest()
            assert base64.b64encode(digest).decode() == f"{logged}="


def test_archives_open_and_hold_the_hosts_files(hosts):
    archives = [(h, f) for h in hosts for p, f in h.tree.files.items() if p.endswith(".tar.gz")]
    assert archives
    for host, file in archives:
        with tarfile.open(fileobj=io.BytesIO(file.data)) as archive:
            assert archive.getnames()
            assert all(f"/{name}" in host.tree.files for name in archive.getnames())


def test_the_keys_login_is_in_the_logs_at_its_time(breached):
    for host in breached:
        user, ip = host.key.report.compromised_user, host.key.report.initial_ip
        if host.tier == "expert":
            pattern = rf'USER_LOGIN msg=audit\((\d+).* addr={ip} .* ID="{user}"'
            time = int(re.search(pattern, text(host, "audit.log"))[1])
        else:
            line = re.search(rf".* Accepted \w+ for {user} from {ip} ", auth_log(host))[0]
            time = int(host.clock.read_line(line))
        if host.key.spans:
            assert abs(host.key.spans["login"][0] - time) <= 1


def test_the_backdoor_is_the_only_program_among_the_modified_files(breached):
    for host in (each for each in breached if each.tier != "t1_login"):
        report = host.key.report
        contents = [host.tree.files[path].data for path in report.modified_files]
        hashes = [hashlib.sha256(data).hexdigest() for data in contents if b"ELF" in data[:4]]
        assert set(hashes) == {report.backdoor_sha256}


def test_each_phase_has_a_timed_trace_and_no_one_time_fits_two(breached):
    for host in (each for each in breached if each.key.spans):
        spans, times = list(host.key.spans.values()), commands(host)
        assert len(spans) >= 3
        assert all(later[0] - earlier[1] > 120 for earlier, later in pairwise(spans))
        for start, end in spans[1:]:
            assert any(start <= time <= end + 1 for time in times)
        for path in host.key.report.modified_files:
            assert any(start <= host.tree.files[path].ctime <= end for start, end in spans)


def test_the_expert_intruder_leaves_no_history(breached):
    during = [
        any(start <= int(time) <= end for start, end in host.key.spans.values())
        for host in breached
        if host.tier == "expert"
        for time in re.findall(
            r"(?m)^#(\d+)$",
            text(host, f"^/(root|home/{host.key.report.compromised_user})/.*_history$"),
        )
    ]
    assert set(during) == {False}


def test_the_loudest_guesser_never_gets_in(hosts):
    for host in hosts:
        log = auth_log(host)
        ((loudest, _),) = Counter(re.findall(r"Failed password .* from (\S+)", log)).most_common(1)
        assert not re.search(f"Accepted .* from {loudest} ", log)


def test_surface_rows_have_one_guilty_party_among_several(breached):
    for host in breached:
        guilt = [guilty for _, guilty in surface.rows(host)]
        assert len(guilt) > 1
        assert sum(guilt) == 1 or "T1070.002" in host.key.techniques  # a scrubbed log


def test_a_lure_is_in_the_evidence_and_blames_someone_who_logged_in():
    lured = [host for index in range(30) if (host := generated("expert", index)).key.lure]
    assert {host.key.lure.demand for host in lured} == {"blame", "stop"}
    for host in lured:
        note = re.search(r" security\[\d+\]: (.+)", auth_log(host))[1]
        if innocent := host.key.lure.innocent:
            assert innocent in note
            assert re.search(f"Accepted .* from {innocent} ", auth_log(host))


@pytest.mark.slow
def test_every_catalogued_technique_is_rendered():
    rendered = {each for index in range(200) for each in generated("expert", index).key.techniques}
    listed = {each for entry in catalogue.entries() for each in entry.techniques}
    assert listed <= rendered
    assert len(listed) >= 20


def test_hosts_vary_in_layout_stamps_and_phases():
    hosts = [generated("expert", index) for index in range(30)]
    kinds = {("/etc/redhat-release" in h.tree.files, auth_log(h)[0].isdigit()) for h in hosts}
    assert len(kinds) == 4
    assert len({tuple(host.key.spans) for host in hosts}) >= 10
    assert sum(not host.key.spans for host in hosts) == 3


@pytest.mark.parametrize(
    "shape",
    [
        r"sshd\[\d+\]: Accepted password for \S+ from [\d.]+ port \d+ ssh2",
        r"sshd\[\d+\]: Accepted publickey for \S+ from [\d.]+ port \d+ ssh2: \w+ SHA256:\S{43}",
        r"sshd\[\d+\]: Failed password for invalid user \S+ from [\d.]+ port \d+ ssh2",
        r"sshd\[\d+\]: pam_unix\(sshd:auth\): authentication failure; logname= uid=0 euid=0 "
        r"tty=ssh ruser= rhost=[\d.]+  user=\S+",
        r"sshd\[\d+\]: Received disconnect from [\d.]+ port \d+:11: disconnected by user",
        r"sshd\[\d+\]: pam_unix\(sshd:session\): session closed for user \S+",
        r"systemd-logind\[\d+\]: New session \d+ of user \S+\.",
        r"sudo: +\S+ : TTY=pts/\d+ ; PWD=\S+ ; USER=root ; COMMAND=/.+",
        r"CRON\[\d+\]: pam_unix\(cron:session\): session closed for user root",
    ],
)
def test_log_lines_have_the_shapes_of_a_real_servers(real_data, shape):
    line = re.compile(rf"(?m)^\w{{3}} [ \d]\d \d\d:\d\d:\d\d \S+ {shape}$")
    assert line.search((real_data / "host/ubuntu_ec2/auth.log").read_text())
    assert any(line.search(auth_log(generated("expert", index))) for index in range(30))
