"""deploy/kubernetes: a real API server accepts it, and Docker runs its pods as they are written."""

import json
import uuid
from contextlib import ExitStack

import pytest
import yaml
from conftest import ROOT, execute, fetch, wait_until

from .tools import Network, digests

MANIFESTS = ROOT / "deploy/kubernetes"
TOKEN = "only-for-this-test"


@pytest.fixture
def kubectl(network, tmp_path):
    (tmp_path / "users.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    network("openssl", "genrsa", "-out", "accounts.key")
    network.start("etcd", "--data-dir=etcd")
    network.start(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--advertise-address={Network.ADDRESS}",
        "--cert-dir=certificates",
        "--token-auth-file=users.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.96.0.0/24",
    )
    login = [
        f"--server=https://{Network.ADDRESS}:6443",
        "--certificate-authority=certificates/apiserver.crt",
        f"--token={TOKEN}",
        "--kubeconfig=/dev/null",
        "--cache-dir=cache",
    ]

    def kubectl(*arguments, **options):
        return network("kubectl", *login, "--warnings-as-errors", *arguments, **options)

    wait_until(lambda: kubectl("get", "--raw=/readyz", status=None).stdout == "ok", timeout=300)
    return kubectl


def test_an_api_server_accepts_the_manifests_under_the_restricted_policy(kubectl):
    kubectl("apply", "--validate=strict", "-k", MANIFESTS)
    kubectl("-n", "evoherd", "create", "secret", "generic", "evoherd", "--from-literal=token=t")
    kinds = "service,statefulset,deployment,horizontalpodautoscaler"
    assert kubectl("-n", "evoherd", "get", kinds, "-o", "name").stdout.split() == [
        "service/coordinator",
        "statefulset.apps/coordinator",
        "deployment.apps/worker",
        "horizontalpodautoscaler.autoscaling/worker",
    ]

    # The policy is in force: the same worker with its restrictions removed is refused.
    loose = '[{"op": "remove", "path": "/spec/template/spec/securityContext"}]'
    patch = ["-n", "evoherd", "patch", "deployment/worker", "--type=json", f"--patch={loose}"]
    assert "PodSecurity" in kubectl(*patch, status=1).stderr


class Kubelet:
    """Runs the container of a pod template with Docker, and its probes."""

    def __init__(self, docker, image, cleanup):
        self.docker, self.image, self.cleanup = docker, image, cleanup
        self.network = docker("network", "create", f"evoherd-test-{uuid.uuid4().hex[:8]}").stdout
        self.network = self.network.strip()
        cleanup.callback(docker, "network", "rm", self.network)

    def start(self, template, *options):
        (container,) = template["spec"]["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        options = [*options, "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        for variable in container["env"]:
            if "valueFrom" in variable:
                assert variable["valueFrom"]["secretKeyRef"] == {"name": "evoherd", "key": "token"}
            options.append(f"--env={variable['name']}={variable.get('value', TOKEN)}")
        options += [f"--volume={mount['mountPath']}" for mount in container["volumeMounts"]]
        options += [f"-p127.0.0.1::{port['containerPort']}" for port in container.get("ports", [])]
        limits = container["resources"]["limits"]
        options += [f"--cpus={limits.get('cpu', 0)}", f"--memory={limits['memory'].rstrip('i')}"]
        run = ["run", "-d", f"--network={self.network}", *options, self.image, *container["args"]]
        name = self.docker(*run).stdout.strip()
        self.cleanup.callback(self.docker, "rm", "--force", "--volumes", name)
        return name

    def url(self, name, template, port_name):
        (container,) = template["spec"]["containers"]
        (port,) = [port for port in container["ports"] if port["name"] == port_name]
        return f"http://{self.docker('port', name, port['containerPort']).stdout.strip()}"

    def probes(self, name, template):
        """Whether each of its probes passes now."""
        (container,) = template["spec"]["containers"]
        probes = [probe for key, probe in container.items() if key.endswith("Probe")]
        return [self.passes(name, template, probe) for probe in probes]

    def passes(self, name, template, probe):
        if "exec" in probe:
            return self.docker("exec", name, *probe["exec"]["command"], status=None).returncode == 0
        request = probe["httpGet"]
        return fetch(self.url(name, template, request["port"]) + request["path"]) is not None

    def stop(self, name, template):
        self.docker("stop", "-t", template["spec"]["terminationGracePeriodSeconds"], name)
        return self.docker.inspect(name)["State"]["ExitCode"]


def test_the_pods_commands_and_probes_work_in_the_image(docker, image, evoherd):
    rendered = yaml.safe_load_all(execute("kubectl", "kustomize", MANIFESTS).stdout)
    objects = {each["kind"]: each for each in rendered}
    service = objects["Service"]
    coordinator_pod = objects["StatefulSet"]["spec"]["template"]
    worker_pod = objects["Deployment"]["spec"]["template"]
    assert service["spec"]["selector"] == coordinator_pod["metadata"]["labels"]
    assert service["spec"]["selector"] != worker_pod["metadata"]["labels"]

    with ExitStack() as cleanup:
        kubelet = Kubelet(docker, image, cleanup)
        alias = f"--network-alias={service['metadata']['name']}"
        coordinator = kubelet.start(coordinator_pod, alias)
        wait_until(lambda: kubelet.probes(coordinator, coordinator_pod) == [True] * 3)
        worker = kubelet.start(worker_pod)
        wait_until(lambda: kubelet.probes(worker, worker_pod) == [True])

        url = kubelet.url(coordinator, coordinator_pod, service["spec"]["ports"][0]["targetPort"])
        assert "token" in evoherd("list", "--coordinator", url, status=None).stderr
        inside = ["exec", coordinator, "evoherd"]
        there = ["--coordinator=http://localhost:7433", "--json"]
        outcome = json.loads(docker(*inside, "run", "onemax", *there).stdout)
        assert digests(outcome) == digests(evoherd.json("run", "onemax"))
        (connected,) = json.loads(docker(*inside, "workers", *there).stdout)
        assert connected["slots"] == 1

        assert kubelet.stop(coordinator, coordinator_pod) == 0
        assert kubelet.probes(worker, worker_pod) == [False]
        assert kubelet.stop(worker, worker_pod) == 0
