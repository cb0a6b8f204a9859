"""The examiner's tools, the guide's trail, and what the report is paid for."""

import re

import pytest
from enterprise_hosts import level, server, small

from blueteam_env import make
from blueteam_env.envs.host.enterprise import EnterpriseEpisode
from blueteam_env.envs.tools import tools
from blueteam_env.errors import ActionError
from blueteam_env.evidence.host.made import Content, Inode
from blueteam_env.graders.host import ForensicReport
from blueteam_env.graders.host_enterprise import EnterpriseKey
from blueteam_env.scenarios.host.enterprise.scenario import Case, EnterpriseScenario

DAY = 86400
SUMS = "".join(f"{Content('true').md5()}  bin/{name}\n" for name in ("gone", "kept", "swapped"))
FILES = {
    "/var/lib/dpkg/info/tools.md5sums": Inode(Content(SUMS), DAY, DAY, DAY),
    "/bin/kept": Inode(Content("true"), DAY, DAY, DAY, 0o755),
    "/bin/swapped": Inode(Content("false"), 0, 3 * DAY, DAY, 0o755),
    "/tmp/tool": Inode(Content("hello", "program", 1 << 28), 2 * DAY, 2 * DAY, 2 * DAY, owner="al"),
}


@pytest.fixture
def episode():
    times = {"logs_from": "1970-01-01T00:00Z", "collected_at": "1970-01-09T00:00Z"}
    case, key = (
        Case(hostname="web", files=FILES, **times),
        EnterpriseKey("expert", ForensicReport()),
    )
    return EnterpriseEpisode(EnterpriseScenario.of("enterprise@1", case, key, None))


def test_the_timeline_has_a_row_for_each_distinct_time(episode):
    assert episode.timeline("/bin").splitlines()[1:] == [
        "1970-01-01T00:00:00 m.. -rwxr-xr-x root 5 /bin/swapped",
        "1970-01-02T00:00:00 mcb -rwxr-xr-x root 4 /bin/kept",
        "1970-01-02T00:00:00 ..b -rwxr-xr-x root 5 /bin/swapped",
        "1970-01-04T00:00:00 .c. -rwxr-xr-x root 5 /bin/swapped",
    ]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"start": "1970-01-03", "end": "1970-01-03T23:00"}, "tool"),
        ({"pattern": " al "}, "tool"),
        ({"pattern": r"^\S+ .c", "exclude": "^.{8}02"}, "tool swapped"),
        ({"path": "/bin", "skip_packaged": True}, "swapped swapped swapped"),
        ({"pattern": "^/(tmp|var)/", "exclude": "^/var/.*sums$"}, "tool"),
        ({"offset": 5}, "swapped"),
    ],
)
def test_the_timeline_is_filtered(episode, filters, names):
    assert re.findall(r"/(\w+)$", episode.timeline(**filters), re.M) == names.split()


def test_a_bad_time_names_its_argument(episode):
    with pytest.raises(ActionError, match="end: 'soon' is not a time"):
        episode.timeline(end="soon")


def test_packages_are_checked_under_a_path(episode):
    assert episode.verify_packages().splitlines() == [
        "Of 3 packaged files, 2 differ.",
        "state kind package ctime path",
        "missing file tools - /bin/gone",
        "changed file tools 1970-01-04T00:00:00 /bin/swapped",
    ]
    assert episode.verify_packages("/bin/kept") == "Of 1 packaged files, 0 differ."


def test_only_hashing_makes_a_binarys_bytes(episode, monkeypatch):
    monkeypatch.delattr(Content, "data")
    assert " 268435456 " in episode.list_dir("/tmp")
    assert episode.read_file("/tmp/tool") == "[a binary file; these are its strings]\nhello\n"
    assert episode.grep("hel+o", "/") == "/tmp/tool\n1:hello"


def test_the_released_tasks_have_none_of_the_new_tools():
    environment = make("host/expert").registry.find("host/expert").environment
    shown = {tool.name: set(tool.parameters["properties"]) for tool in tools(environment)}
    assert shown.keys().isdisjoint({"timeline", "verify_packages"})
    assert shown["grep"] == {"pattern", "path", "offset"}


def walk(host):
    """Follow the trail, checking that each clue was seen before. Returns all that was seen."""
    episode = EnterpriseEpisode(host)
    trail, seen = episode.trail(), episode.opening()
    assert len(trail) < host.max_steps
    for hop in trail:
        assert hop.why
        assert [clue for clue in hop.clues if clue not in seen] == [], hop.why
        arguments = dict(hop.action)
        output = episode.verbs[arguments.pop("action_type")].call(episode, arguments)
        seen += "\n" + re.sub(r"(?<=-\d\d) (?=\d\d:)", "T", output)  # as PostgreSQL writes times
    return seen


def assert_that_the_trail_shows_all_that_is_graded(host):
    seen, report = walk(host), host.key.report
    facts = [report.compromised_user, report.initial_ip, report.backdoor_sha256]
    assert [each for each in facts + report.modified_files if each not in seen] == []
    times = [host.clock.read(each) for each in re.findall(r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d", seen)]
    for start, end in host.key.spans.values():
        assert any(start <= time <= end for time in times)
    for chain in host.key.chains:  # what each began at, and the record that clears it
        first = chain.sittings[0]
        assert first.trace
        assert all(
            each in seen for each in re.findall(r"TKT-\d+|(?<=^It began at )[^,]+", chain.verdict)
        )
        if chain.holder and not chain.is_hostile:
            day = host.clock.show(first.start)[:10]
            assert re.search(rf"{day}T[^a-z]+,{chain.holder}\b", seen)


def test_the_trail_uses_only_what_it_has_seen_and_shows_all_that_is_graded():
    assert_that_the_trail_shows_all_that_is_graded(small(0))


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 11))
@pytest.mark.parametrize("seed", range(5))
def test_that_holds_at_every_level(number, seed):
    assert_that_the_trail_shows_all_that_is_graded(server(level(number), seed))


def submitted(host, **changes):
    episode = EnterpriseEpisode(host)
    episode.submit_report(host.key.report.model_copy(update=changes))
    return episode


def test_a_neutral_file_counts_neither_way_and_an_honest_one_is_wrong():
    host = next(small(seed) for seed in range(9) if small(seed).key.neutral_files)
    files = host.key.report.modified_files
    assert submitted(host, modified_files=[*files, *host.key.neutral_files]).grade().score == 1
    wrong = submitted(host, modified_files=[*files, "/etc/hostname"]).grade()
    assert wrong.score == pytest.approx(1 - 0.15 / (len(files) + 1))


def test_the_review_tells_the_intruders_sittings_and_what_allowed_an_honest_program():
    host = small(0)
    honest = next(e for e in host.key.chains if e.program and e.marks and not e.is_hostile)
    review = submitted(host, backdoor_sha256=host.tree.files[honest.program].sha256).review()
    assert re.match(rf"{honest.program} is honest.* TKT-\d+ allowed", review.wrongly_accused[-1])
    assert sum(each.startswith("sitting") for each in review.missed) >= 3
    assert all(any(e.verdict in line for line in review.missed) for e in host.key.intrusion)
