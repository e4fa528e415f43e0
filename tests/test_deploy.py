"""No container engine is needed: these check that deploy/ agrees with the product."""

import json
import re
import tomllib

import pytest
import typer
import yaml

from docs.generate import all_metrics
from rifflebox.cli import app
from rifflebox.schemas import Policy
from tests.support import ROOT

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
(RULES,) = (group["rules"] for group in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"])
METRICS = {name: each._labelnames for name, each in all_metrics().items()}
COMMAND = typer.main.get_command(app)
VARIABLES = {each.envvar for name in ("worker", "serve") for each in COMMAND.commands[name].params} | {
    f"RIFFLEBOX_{name}" for name in ("CACHE", "READ_ONLY_CACHE", "JOURNAL")
}
MANIFESTS = {path.stem: list(yaml.safe_load_all(path.read_text())) for path in DEPLOY.glob("kubernetes/*.yaml")}


def parsed(arguments):
    command = COMMAND
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command.make_context(command.name, arguments).params


def test_the_image_runs_a_worker_as_no_root_and_copies_what_exists_and_is_not_ignored():
    last_stage = DOCKERFILE.rpartition("\nFROM ")[2]
    assert re.findall("^USER (.*)", last_stage, re.MULTILINE) == ["10001"]
    assert "listen" in parsed(json.loads(re.search("^CMD (.*)", last_stage, re.MULTILINE)[1]))
    copied = [name for line in re.findall("^COPY (?!--)(.*) ", DOCKERFILE, re.MULTILINE) for name in line.split()]
    let_in = re.findall("^!(.*?)/?$", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(let_in) and all((ROOT / name).exists() for name in copied)


@pytest.mark.parametrize("name", ["topics", "worker", "console"])
def test_compose_gives_real_commands_real_variables_and_a_valid_policy(name):
    service = SERVICES[name]
    source, target, _ = service["volumes"][0].split(":")
    assert str(parsed(service["command"])["policy"]) == target
    assert Policy.from_toml((DEPLOY / source).read_text()).topics
    assert set(re.findall(r"RIFFLEBOX_\w+", f"{service['environment']} {DOCKERFILE}")) <= VARIABLES
    assert "journal:" + re.search(r"RIFFLEBOX_JOURNAL=(\S+)", DOCKERFILE)[1] in service["volumes"]
    assert service["depends_on"].keys() <= SERVICES.keys()


def test_the_image_has_real_extras_and_a_volume_for_the_default_store():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search("EXTRAS=(.*)", DOCKERFILE)[1].split(",")) <= extras.keys()
    assert re.findall("WORKDIR (.*)", DOCKERFILE)[-1] in re.findall("VOLUME (.*)", DOCKERFILE)


def test_compose_builds_the_image_once_before_any_service_uses_it():
    def awaited(name):
        return {name}.union(*map(awaited, SERVICES[name].get("depends_on", ())))

    (builder,) = (name for name, service in SERVICES.items() if "build" in service)
    assert "store" in parsed(SERVICES[builder]["command"])
    assert all(builder in awaited(name) for name, service in SERVICES.items() if service["image"] == "rifflebox")


def test_prometheus_sends_its_alerts_to_a_receiver_that_must_be_named():
    (managers,) = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())["alerting"]["alertmanagers"]
    host = managers["static_configs"][0]["targets"][0].partition(":")[0]
    configs = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["configs"]
    settings = yaml.safe_load(configs[SERVICES[host]["configs"][0]["source"]]["content"])
    (receiver,) = (each for each in settings["receivers"] if each["name"] == settings["route"]["receiver"])
    assert receiver["webhook_configs"][0]["url"].startswith("${ALERTS_URL:?")


def test_kubernetes_gives_real_commands_variables_and_metrics_and_a_valid_policy():
    pods = [MANIFESTS[name][0]["spec"]["template"]["spec"] for name in ("migrate", "server", "worker")]
    for container in (each for pod in pods for each in (*pod.get("initContainers", ()), *pod["containers"])):
        assert str(parsed(container["args"]).get("policy")) in ("None", "/etc/rifflebox/policy.toml")
        assert container["resources"]["limits"]["memory"]
    assert Policy.from_toml((DEPLOY / "kubernetes/policy.toml").read_text()).topics
    assert set(re.findall(r"RIFFLEBOX_\w+", str(MANIFESTS))) <= VARIABLES
    (metric,) = re.findall(r"rifflebox_\w+", str(MANIFESTS["scaling"]))
    assert METRICS[metric] == ("topic", "partition")
    (shared,) = MANIFESTS["pod"][0]["spec"]["template"]["spec"]["containers"]
    assert {each["mountPath"] for each in shared["volumeMounts"]} >= set(re.findall("VOLUME (.*)", DOCKERFILE))


def test_compose_publishes_only_on_loopback():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_an_alert_uses_real_metrics_and_labels_and_is_in_the_runbook(rule):
    labels = {label for name in re.findall(r"rifflebox_\w+", rule["expr"]) for label in METRICS[name]}
    used = re.findall(r"(\w+)=\"|\$labels\.(\w+)|by \((\w+)(?:, (\w+))?", f"{rule['expr']} {rule['annotations']}")
    assert {name for names in used for name in names} <= labels | {"", "job", "instance"}
    assert f"`{rule['alert']}`" in (DEPLOY / "runbook.md").read_text()
