"""The manifests agree with each other and with the server."""

import re

import yaml
from servers import ROOT

from blueteam_env.settings import Settings

DEPLOY = ROOT / "deploy"
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for path in DEPLOY.glob("kubernetes/*.yaml")
    for each in yaml.safe_load_all(path.read_text())
}
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())
POD = OBJECTS["Deployment", "blueteam"]["spec"]["template"]
(REPLICA,) = POD["spec"]["containers"]


def test_metrics_are_scraped_from_the_replicas_with_their_token():
    assert "prometheus.io/scrape" not in POD["metadata"].get("annotations", {})
    monitor = OBJECTS["PodMonitor", "blueteam"]["spec"]
    labels = POD["metadata"]["labels"] | KUSTOMIZATION["labels"][0]["pairs"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    (endpoint,) = monitor["podMetricsEndpoints"]
    (secret,) = (each["secretRef"]["name"] for each in REPLICA["envFrom"] if "secretRef" in each)
    assert endpoint["port"] == REPLICA["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": secret, "key": "BLUETEAM_TOKEN"}


def test_the_memory_limit_leaves_the_process_a_third_of_its_container():
    given = dict(each.split("=") for each in KUSTOMIZATION["configMapGenerator"][0]["literals"])
    container = int(REPLICA["resources"]["limits"]["memory"].removesuffix("Gi")) << 30
    space = yaml.safe_load((ROOT / "openenv.yaml").read_text())["validation"]["resources"]
    assert Settings.model_validate(given).max_memory_mb * 1e6 <= container * 2 / 3
    assert Settings().max_memory_mb * 1e6 <= (space["memory_mb"] << 20) * 2 / 3


def test_both_routers_run_one_stable_nginx_that_is_still_maintained():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["router"]
    (pod,) = OBJECTS["Deployment", "blueteam-router"]["spec"]["template"]["spec"]["containers"]
    minor = int(re.search(r":1\.(\d+)-", pod["image"])[1])
    assert (compose["image"], minor % 2) == (pod["image"], 0)  # odd ones are mainline
    assert minor >= 30
