"""A server's hashes, times, manifests and logs agree, and its files alone settle who broke in."""

import base64
import hashlib
import re
from itertools import pairwise

import pytest
from enterprise_hosts import SMALL, Examiner, level, seconds, server, small, text
from pydantic import ValidationError

from blueteam_env.evidence.host.text import readable

SEEDS = [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 30))]
each_seed = pytest.mark.parametrize("seed", SEEDS)


@each_seed
def test_a_file_has_the_size_and_the_text_of_its_bytes(seed):
    for path, file in small(seed).tree.files.items():
        data = file.data
        assert len(data) == file.size, path
        if path != "/var/log/wtmp" and file.size < 100_000:
            assert readable(data) == file.text, path


@each_seed
def test_a_packaged_file_differs_from_its_manifest_only_if_somebody_changed_it(seed):
    host = small(seed)
    files, by_hand = host.tree.files, {path for each in host.key.chains for path in each.files}
    sums = re.findall(r"^(\w{32})  (.+)", text(host, "/var/lib/dpkg/info/"), re.M)
    listed = {f"/{path}": digest for digest, path in sums}
    listed |= dict(re.findall(r"^ (/\S+) (\w{32})", text(host, "/var/lib/dpkg/status"), re.M))
    changed = {
        p for p, digest in listed.items() if hashlib.md5(files[p].data).hexdigest() != digest
    }
    assert changed == by_hand & listed.keys()
    assert changed == {path for path, each in host.verdicts.items() if each.state != "intact"}


@each_seed
def test_a_packages_files_and_version_are_those_of_its_last_logged_upgrade(seed):
    host = small(seed)
    upgrades = re.findall(r"^(.{19}) upgrade (\S+):amd64 \S+ (\S+)", text(host, "/var/log/"), re.M)
    last = {name: (at, version) for at, name, version in sorted(upgrades)}
    status = text(host, "/var/lib/dpkg/status")
    versions = dict(re.findall(r"Package: (\S+)\n(?:.+\n)+?Version: (\S+)", status))
    assert last
    for path, (package, state, is_config) in host.verdicts.items():
        ctime = host.tree.files[path].ctime
        if package in last and not is_config:
            assert (ctime, versions[package]) == (
                host.clock.read(last[package][0]),
                last[package][1],
            )
        elif state == "intact":
            assert ctime < host.case.logs_from.timestamp()


@each_seed
def test_times_are_in_order_and_a_log_was_last_written_at_its_last_line(seed):
    host = small(seed)
    for path, file in host.tree.files.items():
        assert max(file.btime, file.mtime) <= file.ctime <= host.clock.now.timestamp(), path
        if re.match("/var/log/(auth|syslog|dpkg)", path) and file.text:
            times = [host.clock.read_line(each) for each in file.text.decode().splitlines()]
            assert times == sorted(times)
            assert int(times[-1]) == file.mtime


@each_seed
def test_wtmp_and_the_auth_log_hold_the_same_sessions(seed):
    host = small(seed)
    auth = text(host, "/var/log/auth.log")
    closed = re.findall(r"^(\S+) \S+ sshd\[(\d+)\].* session closed", auth, re.M)
    ends = {pid: seconds(at) for at, pid in closed}
    accepted = re.findall(
        r"^(\S+) \S+ sshd\[(\d+)\]: Accepted p\w+ for (\S+) from (\S+)", auth, re.M
    )
    logged = sorted((user, ip, seconds(at), ends[pid]) for at, pid, user, ip in accepted)
    assert logged
    assert logged == sorted(each[:4] for each in Examiner(host).sessions)


@each_seed
def test_each_accepted_key_is_on_the_line_that_sshd_names(seed):
    host = small(seed)
    found = re.findall(r"SHA256:(\S+) found at (\S+):(\d+)", text(host, "/var/log/auth.log"))
    assert found
    for fingerprint, path, line in found:
        key = host.tree.files[path].text.splitlines()[int(line) - 1].split()[1]
        assert hashlib.sha256(base64.b64decode(key)).digest() == base64.b64decode(f"{fingerprint}=")


@each_seed
def test_no_two_sittings_overlap_and_each_file_was_changed_in_one_of_its_chains(seed):
    host = small(seed)
    spans = sorted((s.start, s.end) for chain in host.key.chains for s in chain.sittings)
    assert all(one[1] < other[0] for one, other in pairwise(spans))
    for chain in host.key.chains:
        for path in chain.files:
            assert any(s.start <= host.tree.files[path].ctime <= s.end for s in chain.sittings)
    assert all(one[1] + 120 < other[0] for one, other in pairwise(host.key.spans.values()))


def assert_that_only_the_intruder_breaks_the_policy(host):
    found = {path: logon[:2] for path, logon in Examiner(host).forbidden_files().items()}
    assert sorted(found) == host.key.report.modified_files
    assert found == {
        path: (chain.sittings[0].account, chain.sittings[0].address)
        for chain in host.key.intrusion
        for path in chain.files
    }


@each_seed
@pytest.mark.parametrize("clean", [False, True])
def test_only_the_intruders_files_go_back_to_a_logon_that_breaks_the_policy(seed, clean):
    assert len(small(seed, clean).key.intrusion) in ((0,) if clean else range(1, 7))
    assert_that_only_the_intruder_breaks_the_policy(small(seed, clean))


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 11))
@pytest.mark.parametrize("seed", range(3))
def test_that_holds_at_every_level(number, seed):
    assert_that_only_the_intruder_breaks_the_policy(server(level(number), seed))


@pytest.mark.slow
def test_commands_are_logged_only_at_the_low_levels():
    assert [level(number).logs_commands for number in range(1, 11)] == [True] * 3 + [False] * 7
    told = server(level(10, **SMALL, logs_commands=True), 0)
    fetch = re.compile(r"curl -fsSL|wget -q|tee ")
    assert fetch.search(text(told, "/var/log/"))
    assert not fetch.search(text(small(0), "/"))


def test_a_level_with_more_work_than_time_is_refused():
    with pytest.raises(ValidationError, match="182 sittings need at least 31 days"):
        level(10, days=14, projects=32, sittings=4, breaks=1, errands=50)
