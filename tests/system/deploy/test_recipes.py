"""The Compose commands of the README and the manual as they stand there, one after another."""

import json
import re
import shutil

import pytest
from conftest import ROOT, free_port, wait_until

from .tools import Stack, query

README, MANUAL = ((ROOT / name).read_text() for name in ("README.md", "docs/compose.md"))


def line_with(words, text):
    return next(line for line in text.splitlines() if words in line)


def checkout(folder):
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "docker-compose.yml", folder)
    shutil.copytree(ROOT / "deploy", folder / "deploy")


@pytest.fixture
def machines(stack, docker, image, runtime_image, prometheus_image, tmp_path):
    """Two checkouts, whose settings come from their own .env. Jaeger and Grafana only sleep."""
    (tmp_path / "Dockerfile").write_text(
        f'FROM {runtime_image}\nCMD ["sleep", "inf"]\nSTOPSIGNAL KILL'
    )
    sleeper = docker.name("sleeper")
    with docker.building():
        docker("build", "--tag", sleeper, tmp_path)
    stack.folder = tmp_path / "first"
    stack.env |= {"JAEGER_IMAGE": sleeper, "GRAFANA_IMAGE": sleeper}
    stack.env |= {"PROMETHEUS_IMAGE": prometheus_image}
    stack.env |= {f"{name}_PORT": free_port() for name in ("JAEGER", "GRAFANA", "PROMETHEUS")}
    other = Stack(docker, f"{stack.project}-other", image, tmp_path / "second")
    port = stack.env["EVOHERD_PORT"]
    for each in (stack, other):
        checkout(each.folder)
        del each.env["COMPOSE_FILE"], each.env["COMPOSE_DISABLE_ENV_FILE"], each.env["EVOHERD_PORT"]
    (stack.folder / ".env").write_text(f"EVOHERD_PORT={port}\n")
    yield stack, other
    other("--env-file", ".env", "-f", "deploy/compose/workers.yml", "down", status=None)


def test_no_command_undoes_another_and_a_second_machine_joins(machines, docker, simulator_image):
    stack, other = machines

    def workers(count):
        def connected():
            listed = json.loads(stack.client("workers", "--json", status=None).stdout or "[]")
            return len(listed) == count and listed

        return wait_until(connected, f"{count} workers")

    def assert_all_is_there(count):
        assert [each["evaluators"] for each in workers(count)] == [["throw@1"]] * count
        for name in stack.containers("coordinator") + stack.containers("worker"):
            variables = docker.inspect(name)["Config"]["Env"]
            assert "OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4317" in variables
        assert all(stack.containers(name) for name in ("jaeger", "grafana"))
        wait_until(lambda: query(stack, "evoherd_workers") == [str(count)], "a scrape")

    stack.shell(line_with("=my-worker", MANUAL).replace("my-worker", simulator_image))
    stack.shell(line_with("echo COMPOSE_FILE", MANUAL))
    stack.shell(line_with("EVOHERD_REPLICAS=8", README))
    assert_all_is_there(8)

    # The last line counts, and each worker takes a second to replace.
    stack.shell("echo EVOHERD_REPLICAS=1 >>.env")
    recipe = MANUAL.split("## A second machine")[1].replace("192.0.2.7", "127.0.0.1")
    here, there = re.findall(r"```sh\n(.*?)```", recipe, re.DOTALL)[:2]
    stack.shell(f"set -e; {here}")
    (other.folder / "tls").mkdir()
    for name in (".env", "tls/cert.pem"):
        shutil.copy(stack.folder / name, other.folder / name)
    other.shell(f"set -e; ADDRESS=127.0.0.1; {there}")
    assert_all_is_there(2)
    hint = stack.client("run", "deploy/simulator/throw.toml", "--detach").stderr
    (follow,) = re.findall("Follow it with: (.*)", hint)
    assert json.loads(stack.shell(f"{follow} --json").stdout)["state"] == "finished"

    stack.env["EVOHERD_TOKEN"] = ""
    refused = stack("run", "--rm", "--no-deps", "coordinator", status=2)
    assert "anyone who can reach" in refused.stderr
