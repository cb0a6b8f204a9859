import base64
import gzip
import hashlib
import re

import pytest
from hosts import NOON, env_of

from blueteam_env.baselines.agent import act

NUMBERS = "".join(f"line {number}\n" for number in range(1, 1001))
PROGRAM = b"\x7fELF\0\x01/bin/sh\0ab\0connect\0"


def binary(data):
    return {"base64": base64.b64encode(data).decode()}


FILES = {
    "/etc/hosts": "127.0.0.1 localhost\n",
    "/etc/odd": "café €5 a(b\r\n\x1b[2J\rforged\u2028row\n",
    "/etc/link": {"link": "../../etc/shadow"},
    "/etc-old/hosts": "10.0.0.1 localhost\n",
    "/var/log/numbers.log": NUMBERS,
    "/var/log/old.gz": binary(gzip.compress(b"first\nsecret\n")),
    "/usr/bin/x": binary(PROGRAM)
    | {"mode": "4755", "mtime": "2020-01-01T00:00:00Z", "ctime": NOON},
    **{
        f"/many/{number:03}": {"lines": [], "mtime": "2021-01-01T00:00:00Z"}
        for number in range(150)
    },
}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return env_of(tmp_path_factory.mktemp("host"), FILES)


@pytest.fixture
def do(env):
    env.reset()
    return lambda verb, **arguments: env.step(act(verb, **arguments))


def follow(do, verb, **arguments):
    """Every page, by doing what each one says."""
    pages = [do(verb, **arguments)]
    while more := re.search(r"repeat with offset=(\d+)", pages[-1].output):
        assert pages[-1].next_host_offset == int(more[1])
        pages.append(do(verb, **arguments, offset=int(more[1])))
    return pages


def test_list_dir_shows_children_only(do):
    assert do("list_dir", path="/var/").output.splitlines()[1:] == ["d log/"]
    entries = do("list_dir", path="/etc").directory_entries
    assert [(each.path, each.kind) for each in entries] == [
        ("/etc/hosts", "file"),
        ("/etc/link", "link"),
        ("/etc/odd", "file"),
    ]


def test_long_listings_come_in_pages(do):
    pages = follow(do, "list_dir", path="/many")
    assert [len(page.directory_entries) for page in pages] == [100, 50]


def test_the_pages_of_a_file_add_up_to_it(do):
    pages = follow(do, "read_file", path="/var/log/numbers.log", max_bytes=3000)
    assert "".join(page.file_page.text for page in pages) == NUMBERS
    assert pages[1].file_page.first_line == NUMBERS[:3000].count("\n") + 1


def test_pages_never_split_a_character_and_control_characters_stay_text(do):
    pages = follow(do, "read_file", path="/etc/odd", max_bytes=2)
    text = "".join(page.file_page.text for page in pages)
    assert text == "café €5 a(b\n\\x1b[2J\\rforged\\u2028row\n"


def test_a_negative_offset_reads_the_end(do):
    assert do("read_file", path="/var/log/numbers.log", offset=-10).output == "line 1000\n"


def test_gzip_is_seen_through_and_a_binary_shows_its_strings(do):
    assert do("read_file", path="/var/log/old.gz").output == "first\nsecret\n"
    assert do("read_file", path="/usr/bin/x").output.splitlines()[1:] == ["/bin/sh", "connect"]
    assert do("grep", pattern="secret|connect", path="/").output == (
        "/usr/bin/x\n2:connect\n/var/log/old.gz\n2:secret"
    )


def test_a_link_is_shown_and_not_followed(do):
    assert do("read_file", path="/etc/link").output.endswith("link to ../../etc/shadow")


def test_stat_hashes_the_real_bytes(do):
    output = do("stat", path="/usr/bin/x").output
    assert hashlib.sha256(PROGRAM).hexdigest() in output
    assert f"size={len(PROGRAM)} mode=4755 (-rwsr-xr-x) owner=root" in output


def test_grep_gives_a_hundred_hits_and_says_how_to_get_the_rest(do):
    pages = follow(do, "grep", pattern=r"^line \d*[05]$", path="/var/log/numbers.log")
    assert "100 of 200 hits" in pages[0].output
    matches = [match for page in pages for match in page.grep_matches]
    assert [match.line_number for match in matches] == list(range(5, 1001, 5))
    assert all(NUMBERS[match.offset :].startswith(f"{match.text}\n") for match in matches)


@pytest.mark.parametrize(
    ("pattern", "path", "hits"),
    [("a(b", "/etc", 1), ("localhost", "/etc", 1), (r"1\sline", "/var", 0), ("(?i)CAFÉ", "/", 1)],
)
def test_grep_matches_within_lines_and_within_the_directory(do, pattern, path, hits):
    assert len(do("grep", pattern=pattern, path=path).grep_matches) == hits


def test_grep_says_when_it_found_nothing_because_the_regex_was_taken_as_text(do):
    assert "sought as text" in do("grep", pattern="local(?=host)", path="/etc").output
    assert do("grep", pattern="remote(host)", path="/etc").output == "No matches."


@pytest.mark.parametrize("pattern", ["*.log", "/var/*.log", r"\.log$", "numbers"])
def test_find_takes_a_glob_or_a_regex(do, pattern):
    entries = do("find", pattern=pattern).directory_entries
    assert [each.path for each in entries] == ["/var/log/numbers.log"]


def test_find_catches_a_forged_mtime_by_its_ctime(do):
    row = do("find", path="/usr", newer_than="Mar  3 11:59:59").output.splitlines()[1]
    assert row.endswith("2020-01-01T01:00:00 2025-03-03T12:00:00 /usr/bin/x")
    assert do("find", path="/usr", newer_than=NOON).output == "No files."


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (act("read_file", path="/etc/host"), "did you mean hosts?"),
        (act("read_file", path="/etc"), "is a directory"),
        (act("list_dir", path="/etc/hosts"), "not a directory"),
        (act("read_file", path="/etc/hosts", max_bytes=0), "max_bytes"),
        (act("stat", path="/../../proc/self/environ"), "no such file"),
        (act("grep", pattern="a" * 2000, path="/"), "limit"),
        (act("grep", pattern="(.?){900}X", path="/"), "instructions"),
        (act("find", newer_than="yesterday"), "is not a time"),
        (act("submit_report", report={"timeline": [{"phase": "boot"}]}), "'privesc'"),
        (act("submit_report", report={"user": "ada"}), "with compromised_user, initial_ip"),
        (act("submit_report", report={"timeline": ["login"]}), "with phase, detail, timestamp"),
        (act("submit_report", report={"timeline": [{"phase": "login", "timestamp": "x"}]}), "time"),
    ],
)
def test_a_mistake_is_explained_and_the_episode_goes_on(env, action, message):
    env.reset()
    seen = env.step(action)
    assert message in seen.action_error
    assert not seen.done


def test_the_text_view_has_no_records(env):
    env.reset(view="text")
    seen = env.step(act("list_dir", path="/etc"))
    assert (seen.directory_entries, seen.host) == ([], None)


def test_running_out_of_steps_earns_nothing(do):
    steps = [do("stat", path="/") for _ in range(30)]
    assert (steps[-1].done, steps[-1].score) == (True, 0)
