"""Kubernetes for the tests: an API server alone, or a whole cluster of one node."""

import json
import os
import uuid
from contextlib import contextmanager
from pathlib import Path

from conftest import ROOT, wait_until

from .tools import Network

MANIFESTS = ROOT / "deploy/kubernetes"
SETTINGS = Path(__file__).with_name("node")
ADDRESS = Network.ADDRESS
TOKEN = "only-for-this-test"
LOGIN = "--kubeconfig=kubeconfig"
KUBECONFIG = {
    "clusters": [
        {
            "name": "test",
            "cluster": {
                "server": f"https://{ADDRESS}:6443",
                "certificate-authority": "certificates/apiserver.crt",
            },
        }
    ],
    "users": [{"name": "admin", "user": {"token": TOKEN}}],
    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
    "current-context": "test",
}


def start_api_server(host):
    """Starts one on a `Network` or a `Node`, and returns a kubectl for it."""
    folder = host.processes.cwd
    (folder / "users.csv").write_text(f"{TOKEN},admin,admin,system:masters\n")
    (folder / "kubeconfig").write_text(json.dumps(KUBECONFIG))
    host("openssl", "genrsa", "-out", "accounts.key")
    host.start("etcd", "--data-dir=etcd")
    host.start(
        "kube-apiserver",
        "--etcd-servers=http://127.0.0.1:2379",
        f"--advertise-address={ADDRESS}",
        "--cert-dir=certificates",
        "--token-auth-file=users.csv",
        "--authorization-mode=RBAC",
        "--kubelet-preferred-address-types=InternalIP",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.96.0.0/24",
    )

    def kubectl(*arguments, **options):
        settings = [LOGIN, "--cache-dir=cache", "--warnings-as-errors"]
        return host("kubectl", *settings, *arguments, **options)

    wait_until(lambda: kubectl("get", "--raw=/readyz", status=None).stdout == "ok", timeout=300)
    return kubectl


class Node:
    """A container that runs this machine's programs, with a containerd of its own and no network.

    `node(*command)` and `node.start(*command)` run in the test's folder, which it shares.
    """

    def __init__(self, docker, processes, name):
        self.docker, self.processes, self.name = docker, processes, name

    @classmethod
    @contextmanager
    def booted(cls, docker, processes, image, binary):
        folder, tools = processes.cwd, Path(os.environ["SYSTEM_TOOLS"]) / "conda"
        shown = {path: path for path in ("/usr", "/etc/alternatives", "/etc/ssl/openssl.cnf")}
        shown |= {tools: tools, SETTINGS: "/node", binary: "/opt/bin/evoherd"}
        shown[MANIFESTS] = folder / MANIFESTS.relative_to(ROOT)
        name = docker(
            "create",
            f"--name=evoherd-test-node-{uuid.uuid4().hex[:8]}",
            "--network=none",
            "--hostname=node",
            "--cgroupns=private",
            *(f"--cap-add={each}" for each in ("NET_ADMIN", "SYS_ADMIN", "SYS_PTRACE")),
            *(f"--security-opt={each}=unconfined" for each in ("apparmor", "seccomp")),
            *(f"--volume={source}:{target}:ro" for source, target in shown.items()),
            f"--volume={folder}:{folder}",
            "--volume=/var/lib",  # Overlays cannot be made on the container's own overlay.
            "--tmpfs=/run:exec",
            f"--workdir={folder}",
            f"--env=PATH=/opt/bin:/usr/sbin:/usr/bin:{tools}/bin",
            f"--env=KUBECONFIG={folder}/kubeconfig",
            image,
            "/node/boot.sh",
            ADDRESS,
        ).stdout.strip()
        try:
            boot = processes.start("docker", "start", "--attach", name)
            wait_until(lambda: boot.output() or boot.poll() is not None, "the node's container")
            assert boot.poll() is None, boot.log()
            yield cls(docker, processes, name)
        finally:
            docker("rm", "--force", "--volumes", name)

    def __call__(self, *command, **options):
        return self.docker("exec", self.name, *command, **options)

    def start(self, *command):
        return self.processes.start("docker", "exec", self.name, *command)

    def start_cluster(self, pause_image):
        """Starts all of Kubernetes but DNS, and returns a kubectl once the node takes pods."""
        self.start("containerd", "--config=/node/containerd.toml")
        kubectl = start_api_server(self)
        self.load(pause_image, "localhost/pause:test")
        for program in ("kube-controller-manager", "kube-scheduler"):
            self.start(program, LOGIN, "--leader-elect=false", "--secure-port=0")
        addresses = [f"--node-ip={ADDRESS}", f"--cluster-dns={ADDRESS}"]
        self.start("kubelet", LOGIN, "--config=/node/kubelet.yaml", *addresses)
        # By default, it would resize the whole machine's table of connections.
        self.start("kube-proxy", LOGIN, "--conntrack-max-per-core=0", "--oom-score-adj=0")
        kubectl("apply", "--filename=/node/volume.yaml")
        for condition in ("create", "condition=Ready"):
            kubectl("wait", "node/node", f"--for={condition}", "--timeout=120s")
        return kubectl

    def load(self, image, name):
        """Gives the node one of Docker's images, as if it had pulled `name`."""
        archive = self.processes.cwd / "image.tar"
        self.docker("save", "--output", archive, image)
        images = ["ctr", "--namespace=k8s.io", "images"]
        self(*images, "import", archive)
        (imported,) = self(*images, "list", "--quiet", f'name~="/{image}$"').stdout.split()
        self(*images, "tag", imported, name)
        archive.unlink()

    def start_dns(self, kubectl):
        """In place of CoreDNS: serves the names of the services that there are now."""
        services = json.loads(kubectl("get", "services", "-A", "-o", "json").stdout)["items"]
        record = "--host-record={name}.{namespace}.svc.cluster.local,{clusterIP}"
        self.start(
            "dnsmasq",
            "--no-daemon",
            "--no-resolv",
            "--local=/#/",
            f"--listen-address={ADDRESS}",
            "--bind-interfaces",
            *(record.format(**each["metadata"], **each["spec"]) for each in services),
        )
