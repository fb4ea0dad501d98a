"""The Kubernetes recipe of docs/schedulers.md, typed as it stands into a cluster of one node."""

import json
import re
import shutil
from contextlib import contextmanager

import pytest
import yaml
from conftest import ROOT, wait_until

from .kubernetes import MANIFESTS, Node
from .tools import digests

FORWARDED = "--coordinator=http://127.0.0.1:7433"


def build(docker, kind, dockerfile, context):
    name = docker.name(kind)
    with docker.building():
        docker("build", "--tag", name, "--file=-", context, input=dockerfile)
    return name


@pytest.fixture
def pause_image(docker, runtime_image, tmp_path_factory):
    dockerfile = f'FROM {runtime_image}\nENTRYPOINT ["sleep", "infinity"]'
    return build(docker, "pause", dockerfile, tmp_path_factory.mktemp("pause"))


@pytest.fixture
def pod_image(docker, runtime_image, binary, tmp_path_factory):
    """The real Dockerfile's last stage, around the binary under test."""
    folder = tmp_path_factory.mktemp("image")
    shutil.copy(binary, folder)
    shutil.copytree(ROOT / "python/evoherd", folder / "python/evoherd")
    _, stage = (ROOT / "Dockerfile").read_text().split("FROM ${RUNTIME_IMAGE}")
    dockerfile = f"FROM scratch AS build\nCOPY evoherd /\nFROM {runtime_image}{stage}"
    return build(docker, "pod", dockerfile, folder)


@pytest.fixture
def node(docker, processes, runtime_image, binary):
    with Node.booted(docker, processes, runtime_image, binary) as node:
        yield node


@pytest.fixture
def kubectl(pause_image, pod_image, node):
    """For the namespace `evoherd`, in a cluster that has the manifests' images and no more."""
    kubectl = node.start_cluster(pause_image)
    images = yaml.safe_load((MANIFESTS / "kustomization.yaml").read_text())["images"]
    for name in {"{newName}:{newTag}".format(**image) for image in images}:
        node.load(pod_image, name)
    yield lambda *arguments, **options: kubectl("-n", "evoherd", *arguments, **options)
    print(kubectl("-n", "evoherd", "get", "pods,events", status=None).stdout)


def manual():
    """The shell blocks of the page's section on Kubernetes."""
    page = (ROOT / "docs/schedulers.md").read_text()
    section = page.split("\n## Kubernetes\n")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def forward(node, script):
    """Starts a script that ends in `port-forward`, and returns its process once that listens."""
    shell = node.start("bash", "-euc", script)
    wait_until(lambda: "Forwarding" in shell.output() or shell.poll() is not None, "the port")
    assert shell.poll() is None, shell.log()
    return shell


@contextmanager
def stopped(kubectl, pod):
    """Deletes a pod, which must exit with status 0. A finalizer keeps it until the block ends."""
    kubectl("patch", pod, '--patch={"metadata": {"finalizers": ["example.com/test"]}}')
    kubectl("delete", pod, "--wait=false")
    kubectl("wait", pod, "--for=jsonpath={.status.phase}=Succeeded", "--timeout=60s")
    yield
    kubectl("patch", pod, '--patch={"metadata": {"finalizers": null}}')


def pod_of(kubectl, component):
    """The name and the container of a component's only pod."""
    label = f"--selector=app.kubernetes.io/component={component}"
    (pod,) = json.loads(kubectl("get", "pods", label, "-o", "json").stdout)["items"]
    (container,) = pod["spec"]["containers"]
    return f"pod/{pod['metadata']['name']}", container


def test_the_recipe_gives_a_cluster_whose_results_outlive_its_pods(node, kubectl, evoherd):
    recipe, second_shell = manual()
    export_token, _ = second_shell.splitlines()

    def client(*arguments):
        script = f'{export_token}\nevoherd "$@" {FORWARDED} --json'
        return json.loads(node("bash", "-euc", script, "bash", *arguments).stdout)

    forwarding = forward(node, recipe)
    node.start_dns(kubectl)
    kubectl("rollout", "status", "deployment/worker", "--timeout=120s")
    coordinator, coordinator_container = pod_of(kubectl, "coordinator")
    worker, worker_container = pod_of(kubectl, "worker")

    # A wrong liveness probe would take a minute to show, so it must be the probe that has passed.
    probes = [coordinator_container[f"{kind}Probe"] for kind in ("liveness", "readiness")]
    assert probes[0]["httpGet"] == probes[1]["httpGet"]
    behind_service = "jsonpath={.items[*].endpoints[*].targetRef.name}"
    assert kubectl("get", "endpointslices", "-o", behind_service).stdout == "coordinator-0"
    for pod in (coordinator, worker):
        assert "Read-only" in kubectl("exec", pod, "--", "touch", "/work/file", status=1).stderr
    assert "token" in node("evoherd", "list", FORWARDED, status=1).stderr

    # The worker's pod runs every simulation, and the result is that of a local run.
    assert "finished" in node("bash", "-euc", second_shell).stdout
    (experiment,) = client("list")
    (connected,) = client("workers")
    assert connected["name"].startswith(worker.removeprefix("pod/"))
    assert connected["slots"] == 1
    assert connected["simulations"] == experiment["usage"]["simulations"] > 0
    expected = digests(evoherd.json("run", "onemax"))
    assert digests(client("wait", "last")) == expected

    # Without the coordinator's pod, the worker's probe fails and the next request ends forwarding.
    with stopped(kubectl, coordinator):
        probe = worker_container["readinessProbe"]["exec"]["command"]
        assert "coordinator:7433" in kubectl("exec", worker, "--", *probe, status=1).stderr
        node("evoherd", "list", FORWARDED, status=None)
        forwarding.wait(60)

    # The new pod has the results, and the same worker finds it.
    forward(node, "\n".join(recipe.splitlines()[-2:]))
    assert client("list") == [experiment]
    assert digests(client("wait", "last")) == expected
    (reconnected,) = wait_until(lambda: client("workers"), "the worker to reconnect")
    assert reconnected["name"] == connected["name"]

    # A worker stops cleanly even when it has nobody to tell.
    with stopped(kubectl, coordinator), stopped(kubectl, worker):
        pass
