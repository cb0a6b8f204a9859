import json
import socket

import pytest
from servers import blueteam


def test_tasks_prints_one_json_document():
    rows = json.loads(blueteam("tasks", "--json").stdout)
    assert rows[0].keys() == {"task_id", "description", "max_steps", "levels", "version"}
    assert (rows[0]["task_id"], rows[0]["max_steps"]) == ("packet/easy", 40)


def test_what_export_writes_is_listed_as_a_task(tmp_path):
    assert blueteam("export", "packet/easy", "--seed", 7, "--out", tmp_path).returncode == 0
    assert blueteam("export", "t1_login", "--out", tmp_path).returncode == 0
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["easy_7.json", "easy_7.pcap", "t1_login_bundled.json"]
    listing = blueteam("tasks", "--scenarios", tmp_path).stdout
    assert "packet/easy_7" in listing
    assert "host/t1_login_bundled" in listing
    (tmp_path / "easy_7.pcap").unlink()
    assert "easy_7.pcap" in blueteam("tasks", "--scenarios", tmp_path).stderr


def test_export_replaces_a_file_only_when_forced(tmp_path):
    (tmp_path / "mine.json").write_text("precious")
    command = ("export", "packet/easy", "--out", tmp_path, "--name", "mine")
    assert "--force" in blueteam(*command).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
    assert blueteam(*command, "--force").returncode == 0
    assert "entry_point" in (tmp_path / "mine.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["export", "packet/eazy", "--out", "out"], {}, "did you mean packet/easy"),
        (["export", "easy", "--seed", "-1", "--out", "out"], {}, "seed"),
        (["export", "easy", "--name", "../up", "--out", "out"], {}, "cannot name a scenario"),
        (["export", "gateway/easy", "--name", "hard", "--out", "out"], {}, "built-in task"),
        (["tasks", "--scenarios", "nowhere"], {}, "not a folder"),
        (["serve", "--scenarios", "."], {}, "no scenario"),
        (["serve"], {"BLUETEAM_ORIGINS": "example.com"}, "not an origin"),
        (["serve"], {"PORT": "http"}, "PORT"),
        (["serve"], {"BLUETEAM_MAX_SESSIONS": "0"}, "BLUETEAM_MAX_SESSIONS"),
    ],
)
def test_bad_input_is_one_message_and_status_two(tmp_path, arguments, env, cause):
    result = blueteam(*arguments, env=env, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    assert cause in message
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_reported():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = blueteam("serve", "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert "in use" in result.stderr
