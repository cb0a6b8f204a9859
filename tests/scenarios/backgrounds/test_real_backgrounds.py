"""Backgrounds of public evidence give endless tasks that can be solved, and not by their form."""

import json
import shutil
from statistics import fmean

import pytest

from blueteam_env.evaluation.audit.trials import unseen_forms

pytestmark = pytest.mark.slow
SEEDS = range(20)
CAPTURE, ITS_ATTACK = "captures/cse2018_thu_sql_injection.pcap", "ip.addr == 18.218.115.60"


@pytest.mark.parametrize(
    ("kind", "source", "tier", "ignored"),
    [
        ("host", "host/ubuntu_ec2/auth.log", "expert", "24.151.103.17"),
        ("host", "host/ubuntu_ec2/auth.log", "t3_timeline", "24.151.103.17"),
        ("host", "host/openssh/OpenSSH_2k.log", "t3_timeline", None),
        ("access", "access/apache_combined.log", "medium", None),
        ("access", "access/nginx_shop.log", "easy", None),
        ("capture", CAPTURE, "easy", ITS_ATTACK),
        ("capture", CAPTURE, "hard", ITS_ATTACK),
    ],
)
def test_twenty_seeds(imported, real_data, tmp_path, kind, source, tier, ignored):
    source = real_data / source
    if kind == "host":
        (tmp_path / "var/log").mkdir(parents=True)
        shutil.copy(source, tmp_path / "var/log")
        source = tmp_path
    own = imported(kind, source, tier, *(["--ignore", ignored] if ignored else []))
    scenarios = [own[seed] for seed in SEEDS]
    assert len({json.dumps(own.solution(each)) for each in scenarios}) == len(SEEDS)
    assert min(own.score(each, own.solution(each)) for each in scenarios) >= 0.95
    for name, script in unseen_forms(own.task).items():
        assert fmean(own.score(each, script(each)) for each in scenarios) <= 0.25, name
