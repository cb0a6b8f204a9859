"""What users install, push and deploy."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from programs import program
from servers import ROOT, free_port, running

from blueteam_env.client import BlueteamEnv

BIN = Path(sys.executable).parent
NOT_SHIPPED = {"tests", "docs", "deploy", "examples", "compat"}


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A git repository of the working tree's files, without what building leaves behind."""
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    program("git")
    copy = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm.", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    out = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", out, checkout)
    return next(out.iterdir())


def test_the_wheel_holds_every_source_and_data_file(checkout, wheel):
    expected = set()
    for name in run("git", "ls-files", cwd=checkout).splitlines():
        top, _, rest = name.partition("/")
        if top == "compat":
            expected.add(rest)
        elif top not in NOT_SHIPPED and not top.startswith(".") and (rest or top.endswith(".py")):
            expected.add(f"blueteam_env/{name}")
    assert "blueteam_env/pcaps/hard_task.pcap" in expected
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_openenv_validates_the_checkout(checkout):
    run(BIN / "openenv", "validate", "--skip-build", checkout)


def test_openenv_push_can_stage_the_checkout(checkout, tmp_path):
    from openenv.cli.commands import push

    name, _ = push._validate_openenv_directory(checkout)
    push._prepare_staging_directory(checkout, name, tmp_path, [".git", "build"])
    assert name == "blueteam_env"
    assert "ENABLE_WEB_INTERFACE=true" in (tmp_path / "Dockerfile").read_text()
    front_matter = (tmp_path / "README.md").read_text().split("---")[1]
    assert {"sdk: docker", "app_port: 8000", "base_path: /web"} <= set(front_matter.splitlines())


def test_the_documented_push_leaves_out_a_users_evidence_and_runs(checkout, tmp_path):
    from openenv.cli.commands import push

    (command,) = re.findall(r"`(openenv push --.*?)`", (ROOT / "docs/deployment.md").read_text())
    exclude = dict(pairwise(command.split())).get("--exclude")
    used = shutil.copytree(checkout, tmp_path / "used", ignore=shutil.ignore_patterns(".git"))
    for name in ("imported/web1.json", "runs/first/episodes.jsonl"):
        (used / name).parent.mkdir(parents=True)
        (used / name).write_text("private")
    patterns = push._load_ignore_patterns(used, exclude)
    push._prepare_staging_directory(used, "blueteam_env", staged := tmp_path / "staged", patterns)
    pushed = {path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()}
    tracked = run("git", "ls-files", cwd=checkout).splitlines()
    assert pushed == {name for name in tracked if not name.startswith(".")}


def test_the_train_extra_asks_for_transformers_5_15_or_later():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extra = map(Requirement, project["optional-dependencies"]["train"])
    (wanted,) = (each.specifier for each in extra if each.name == "transformers")
    assert ("5.14" in wanted, "5.15" in wanted) == (False, True)


def test_autoenv_finds_the_client():
    from openenv.auto._discovery import get_discovery

    found = get_discovery().discover(use_cache=False)
    (info,) = (each for each in found.values() if each.name == "blueteam_env")
    assert info.get_client_class() is BlueteamEnv


def fresh_python(folder):
    run(sys.executable, "-m", "venv", folder)
    return os.environ | {"PATH": f"{folder}/bin{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_plays_from_another_folder(checkout, wheel, source, tmp_path):
    env = fresh_python(tmp_path / "venv")
    target = wheel if source == "wheel" else f"git+file://{checkout}"
    run("python", "-m", "pip", "install", "-q", target, env=env)
    run("python", "-c", "import forensic_shell, network_forensics", env=env, cwd=tmp_path)
    log = run("python", "-m", "blueteam_env.inference", env=env, cwd=tmp_path)
    assert log.count("[END] success=true") == 9
    printed = run("blueteam", "eval", "--agent=reference", "-n1", "--json", env=env, cwd=tmp_path)
    assert {row["errors"] for row in json.loads(printed)["tasks"].values()} == {0}


@pytest.mark.slow
def test_the_dockerfiles_own_commands_install_start_and_check_the_server(checkout, tmp_path):
    dockerfile = (checkout / "Dockerfile").read_text()
    (install,) = re.findall(r"^RUN (python -m pip .*)", dockerfile, re.M)
    health_check, start = map(json.loads, re.findall(r"CMD (\[.*\])", dockerfile))
    env = fresh_python(tmp_path / "venv") | {"PORT": str(port := free_port())}
    run(*shlex.split(install.replace("/src", str(checkout))), env=env)
    with running(start, port, env=env, cwd=tmp_path) as server:
        run(*health_check, env=env)
        assert httpx.get(f"{server.url}/web", follow_redirects=True).is_success
    assert subprocess.run(health_check, env=env, capture_output=True).returncode != 0


@pytest.mark.slow
def test_from_env_without_docker_starts_the_server_through_uv(checkout, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("BLUETEAM_GRACE_SECONDS", "0")
    monkeypatch.chdir(tmp_path)
    options = {"project_path": f"git+file://{checkout}", "host": "127.0.0.1"}
    with BlueteamEnv.from_env("a/b", use_docker=False, context_timeout_s=500, **options) as env:
        assert env.reset().observation.task_id == "packet/easy"
