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
IN_A_POD = Settings.model_validate(
    dict(each.split("=") for each in KUSTOMIZATION["configMapGenerator"][0]["literals"])
)
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
SPACE = yaml.safe_load((ROOT / "openenv.yaml").read_text())["validation"]["resources"]
HELPER_MB = 500  # one that builds the highest level and one that queries it; docs/performance.md


def test_metrics_are_scraped_from_the_replicas_with_their_token():
    assert "prometheus.io/scrape" not in POD["metadata"].get("annotations", {})
    monitor = OBJECTS["PodMonitor", "blueteam"]["spec"]
    labels = POD["metadata"]["labels"] | KUSTOMIZATION["labels"][0]["pairs"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    (endpoint,) = monitor["podMetricsEndpoints"]
    (secret,) = (each["secretRef"]["name"] for each in REPLICA["envFrom"] if "secretRef" in each)
    assert endpoint["port"] == REPLICA["ports"][0]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": secret, "key": "BLUETEAM_TOKEN"}


def gibibytes(quantity):
    return int(quantity.removesuffix("Gi")) << 30


def test_the_memory_limit_leaves_room_for_the_process_and_its_helpers():
    def needed(settings):
        return (1.5 * settings.max_memory_mb + HELPER_MB * settings.helpers) * 1e6

    assert needed(IN_A_POD) <= gibibytes(REPLICA["resources"]["limits"]["memory"])
    assert needed(Settings()) <= SPACE["memory_mb"] << 20


def test_the_scenario_cache_is_writable_and_fits_its_disk():
    dockerfile = (ROOT / "Dockerfile").read_text()
    folder = re.search(r"^ENV .*BLUETEAM_CACHE_DIR=(\S+)", dockerfile, re.M)[1]
    assert f"install -d -o analyst {folder}\n" in dockerfile
    assert f"cache:{folder}" in COMPOSE["services"]["blueteam"]["volumes"]
    (name,) = (each["name"] for each in REPLICA["volumeMounts"] if each["mountPath"] == folder)
    (volume,) = (each["emptyDir"] for each in POD["spec"]["volumes"] if each["name"] == name)
    assert IN_A_POD.max_cache_mb << 20 < gibibytes(volume["sizeLimit"])
    assert Settings().max_cache_mb < SPACE["disk_mb"]


def test_both_routers_run_one_stable_nginx_that_is_still_maintained():
    compose = COMPOSE["services"]["router"]
    (pod,) = OBJECTS["Deployment", "blueteam-router"]["spec"]["template"]["spec"]["containers"]
    minor = int(re.search(r":1\.(\d+)-", pod["image"])[1])
    assert (compose["image"], minor % 2) == (pod["image"], 0)  # odd ones are mainline
    assert minor >= 30
