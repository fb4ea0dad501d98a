"""Thin wrappers of the engines that the deployment tests drive."""

import json
import re
import shlex
import uuid
from contextlib import contextmanager

from conftest import ROOT, execute, free_port, wait_until

# A wheel is otherwise built with the `dist` profile, whose dependencies no test has compiled.
RELEASE_PROFILE = {"MATURIN_PEP517_ARGS": "--profile release"}


def digests(outcome):
    assert outcome["state"] == "finished"
    return [(run["seed"], run["digest"]) for run in outcome["runs"]]


def sleeping_experiment(folder, *, seeds, generations, delay_ms):
    """An experiment file whose evaluations take time and no CPU, ten to a generation."""
    path = folder / "sleep.toml"
    path.write_text(
        f"seeds = {seeds}\n"
        f'problem = {{ kind = "onemax", bits = 512, delay_ms = {delay_ms} }}\n'
        "algorithm.population = 10\n"
        f"stop.generations = {generations}\n"
    )
    return path


class Docker:
    def __init__(self, config):
        self.config, self.tag, self.images = config, uuid.uuid4().hex[:8], []

    def __call__(self, *arguments, env=None, **options):
        env = {"DOCKER_CONFIG": self.config, **(env or {})}
        return execute("docker", *arguments, env=env, **options)

    def inspect(self, name):
        return json.loads(self("inspect", name).stdout)[0]

    def name(self, kind):
        """A new name for an image, which `remove_images` will remove."""
        self.images.append(f"evoherd-test-{kind}:{self.tag}")
        return self.images[-1]

    def load(self, kind, archive, *instructions):
        name = self.name(kind)
        self("import", *(f"--change={line}" for line in instructions), archive, name)
        return name

    @contextmanager
    def building(self):
        """Drops the build cache that is made meanwhile, which would keep gigabytes of layers."""
        before = set(self.build_cache())
        try:
            yield
        finally:
            if new := set(self.build_cache()) - before:
                self("builder", "prune", "--force", "--all", f"--filter=id={'|'.join(new)}")

    def build_cache(self):
        return re.findall(r"^ID:\s+(\S+)", self("buildx", "du", "--verbose").stdout, re.MULTILINE)

    def remove_images(self):
        for name in reversed(self.images):
            self("rmi", name, status=None)


class Stack:
    """`stack("up", "-d")` is `docker compose up -d`, typed in `folder` with `env` exported."""

    def __init__(self, docker, project, image, folder):
        self.project, self.folder = project, folder
        self.env = {
            "DOCKER_CONFIG": docker.config,
            "COMPOSE_PROJECT_NAME": project,
            "COMPOSE_FILE": str(ROOT / "docker-compose.yml"),
            "COMPOSE_DISABLE_ENV_FILE": "true",  # The developer's own .env stays out of it.
            "EVOHERD_IMAGE": image,
            "EVOHERD_PORT": free_port(),
        }
        self.url = f"http://127.0.0.1:{self.env['EVOHERD_PORT']}"

    def __call__(self, *arguments, **options):
        return self.shell(shlex.join(["docker", "compose", *map(str, arguments)]), **options)

    def shell(self, line, **options):
        return execute("bash", "-c", line, env=self.env, cwd=self.folder, **options)

    def client(self, *arguments, **options):
        return self("run", "--rm", "client", *arguments, **options)

    def containers(self, service):
        """The ids of a service's running containers."""
        return self("ps", "--quiet", service).stdout.split()


def query(stack, expression):
    """The values that Prometheus has for it now, or None while it does not answer."""
    promtool = ["promtool", "query", "instant", "-o", "json", "http://localhost:9090", expression]
    result = stack("exec", "-T", "prometheus", *promtool, status=None)
    return None if result.returncode else [each["value"][1] for each in json.loads(result.stdout)]


class Network:
    # Slurm and kube-apiserver want an address besides loopback. Nothing routes to this one.
    ADDRESS = "192.0.2.1"

    def __init__(self, processes):
        self.processes = processes
        holder = processes.start("unshare", "--net", "sh", "-c", "echo ready; exec sleep infinity")
        wait_until(holder.output, "a network namespace")
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        self("ip", "link", "set", "lo", "up")
        self("ip", "address", "add", f"{self.ADDRESS}/32", "dev", "lo")

    def __call__(self, *command, **options):
        return execute(*self.enter, *command, **{"cwd": self.processes.cwd, **options})

    def start(self, *command, env=None):
        return self.processes.start(*self.enter, *command, env=env)
