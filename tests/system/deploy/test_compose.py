"""The real Dockerfile and compose file, as docs/compose.md uses them."""

import json
import os
import shutil
import sys
import time
from urllib.error import HTTPError

import pytest
from conftest import ROOT, execute, fetch, wait_until

from .tools import digests, sleeping_experiment

USER = (1234, 4321)


class Cluster:
    """Looks at a stack from the host, through its published port."""

    def __init__(self, evoherd, stack):
        self.evoherd, self.stack = evoherd, stack

    def ask(self, *arguments):
        env = {"EVOHERD_TOKEN": self.stack.env.get("EVOHERD_TOKEN", "")}
        return self.evoherd.json(*arguments, "--coordinator", self.stack.url, env=env)

    def workers(self, count):
        wait_until(lambda: fetch(f"{self.stack.url}/healthz") is not None, "the coordinator")

        def connected():
            workers = self.ask("workers")
            return len(workers) == count and workers

        return wait_until(connected, f"{count} workers")

    def simulations(self):
        (progress,) = self.ask("list")
        assert progress["state"] in ("running", "waiting"), "the run ended before the faults did"
        return progress["usage"]["simulations"]

    def speed(self, simulations):
        """Waits for that many more simulations, and returns how many came a second."""
        first, started = self.simulations(), time.monotonic()

        def done():
            count = self.simulations() - first
            return count >= simulations and count

        return wait_until(done, f"{simulations} simulations") / (time.monotonic() - started)


@pytest.fixture
def cluster(evoherd, stack):
    return Cluster(evoherd, stack)


def test_a_run_has_the_hosts_digests_whatever_happens_to_its_containers(
    stack, cluster, docker, evoherd, tmp_path
):
    experiment = sleeping_experiment(tmp_path, seeds=40, generations=29, delay_ms=100)
    stack.env["EVOHERD_SLOTS"] = 1

    def scale(count):
        stack("up", "-d", "--scale", f"worker={count}")
        cluster.workers(count)

    scale(1)
    coordinator = stack.containers("coordinator")
    stack.client("run", experiment.name, "--detach")
    cluster.speed(5)
    one = cluster.speed(50)
    scale(4)
    four = cluster.speed(200)
    print(f"simulations a second: {one:.1f} with one worker, {four:.1f} with four")
    wait_until(
        lambda: [w["busy"] and w["simulations"] > 0 for w in cluster.ask("workers")] == [True] * 4,
        "four workers that have simulated and are all busy",
    )
    scale(2)
    assert stack.containers("coordinator") == coordinator, "scaling replaced the coordinator"

    killed, cut_off = stack.containers("worker")
    docker("kill", killed)
    cluster.workers(1)
    cluster.speed(5)
    scale(2)

    docker("network", "disconnect", f"{stack.project}_default", cut_off)
    cluster.workers(1)
    cluster.speed(5)
    docker("network", "connect", f"{stack.project}_default", cut_off)
    cluster.workers(2)
    assert docker.inspect(cut_off)["RestartCount"] == 0

    stack("restart", "--no-deps", "coordinator")
    cluster.workers(2)
    cluster.speed(5)

    before = cluster.simulations()
    stack("down")
    stack.env["EVOHERD_SLOTS"] = 64
    stack("up", "-d")
    cluster.workers(2)
    assert cluster.ask("list")[0]["usage"]["simulations"] >= before

    outcome = json.loads(stack.client("wait", "last", "--json").stdout)
    assert outcome["usage"]["retries"] > 0
    assert len(outcome["runs"]) == 40
    assert digests(outcome) == digests(evoherd.json("run", experiment, "--slots", 128))


def test_up_gives_a_cluster_that_an_ordinary_user_works_with(
    stack, cluster, docker, evoherd, public_data, tmp_path
):
    stack("up", "-d", "--wait")
    cluster.workers(2)
    assert "<html" in fetch(stack.url)
    containers = [docker.inspect(name) for name in stack("ps", "--quiet").stdout.split()]
    assert [each["State"]["Health"]["Status"] for each in containers] == ["healthy"] * 3
    assert {each["Config"]["User"] for each in containers} == {"10001:10001"}
    published = [
        binding["HostIp"]
        for each in containers
        for bindings in each["NetworkSettings"]["Ports"].values()
        for binding in bindings or []
    ]
    assert published == ["127.0.0.1"]

    stack.folder = tmp_path / "my folder"
    stack.folder.mkdir(mode=0o700)
    track = stack.folder / "my.csv"
    shutil.copyfile(public_data / "tracks/Norisring.csv", track)
    track.chmod(0o600)
    for path in (stack.folder, track):
        os.chown(path, *USER)
    run = ["run", "car", "--set", "problem.track=my.csv"]
    outcome = json.loads(stack.client(*run, "--json").stdout)
    assert digests(outcome) == digests(evoherd.json(*run, cwd=stack.folder))
    stack.client("report", "last", "--output", "report.html")
    report = (stack.folder / "report.html").stat()
    assert (report.st_uid, report.st_gid) == USER
    assert "missing.toml" in stack.client("run", "missing.toml", status=2).stderr

    # A process that ignored SIGTERM would be killed, and have status 137.
    stack("stop")
    assert [docker.inspect(each["Id"])["State"]["ExitCode"] for each in containers] == [0] * 3


def test_a_backup_of_the_volume_restores_its_experiments(stack, tmp_path):
    manual = (ROOT / "docs/compose.md").read_text()
    archive = "run --rm --no-deps -T --entrypoint tar coordinator -C /data"
    backup = f"(umask 077; docker compose {archive} -c . >backup.tar)"
    assert backup in manual
    assert f"docker compose {archive} -x <backup.tar" in manual

    stack("up", "-d")
    before = json.loads(stack.client("run", "onemax", "--json").stdout)
    stack("stop", "coordinator")
    stack.shell(backup)
    stack("down", "--volumes")
    stack.shell(f"docker compose {archive} -x <backup.tar")
    stack("up", "-d")
    after = json.loads(stack.client("wait", before["id"], "--json").stdout)
    assert after["runs"] == before["runs"]


def test_a_token_closes_the_coordinator(stack, cluster, evoherd):
    stack.env["EVOHERD_TOKEN"] = "a-$token/with'odd\"signs"
    stack("up", "-d", "--wait")
    cluster.workers(2)
    stack.client("run", "onemax")
    assert "token" in evoherd("list", "--coordinator", stack.url, status=None).stderr
    for path in ("/", "/metrics"):
        with pytest.raises(HTTPError, match="401"):
            fetch(stack.url + path)

    # A shell without the token is refused, and leaves the coordinator as it is.
    coordinator = stack.containers("coordinator")
    del stack.env["EVOHERD_TOKEN"]
    refused = stack.client("list", status=None)
    assert refused.returncode != 0 and "token" in refused.stderr
    assert stack.containers("coordinator") == coordinator


def test_a_worker_image_with_a_simulator_has_as_many_slots_as_its_cpu_limit(
    stack, cluster, simulator_image
):
    assert os.cpu_count() > 1, "a limit of one CPU shows nothing on this machine"
    stack.env |= {"EVOHERD_WORKER_IMAGE": simulator_image, "EVOHERD_WORKER_CPUS": 1}
    stack("up", "-d")
    assert [worker["slots"] for worker in cluster.workers(2)] == [1, 1]

    shutil.copy(ROOT / "deploy/simulator/throw.toml", stack.folder)
    (run,) = json.loads(stack.client("run", "throw.toml", "--json").stdout)["runs"]
    assert run["best"]["genome"]["angle"] == pytest.approx(45, abs=1)


CALL = """
import sys, evoherd, tqdm

def function(x):
    return (x**2).sum() + len(tqdm.tqdm.format_interval(5))

for place in ({}, {"coordinator": sys.argv[1]}):
    result = evoherd.minimize(function, [(-5, 5)] * 3, evaluations=100, **place)
    print(result.runs[0].digest, result.warnings)
"""


def test_a_python_worker_image_runs_functions_with_the_users_requirements(
    stack, cluster, docker, image, python_image, wheel, tmp_path
):
    # The stand-in gets what the public image has: pip, and somewhere to install from.
    pip, base = [sys.executable, "-m", "pip"], tmp_path / "base"
    execute(*pip, "download", "--dest", base / "wheels", "pip", wheel)
    (base / "Dockerfile").write_text(
        f"FROM {python_image}\n"
        "COPY wheels /wheels\n"
        "RUN python3 -m zipfile -e /wheels/pip-*.whl /usr/lib/python3/dist-packages\n"
        "ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_BREAK_SYSTEM_PACKAGES=1\n"
    )
    recipe = shutil.copytree(ROOT / "deploy/python", tmp_path / "recipe")
    with (recipe / "requirements.txt").open("a") as requirements:
        print("tqdm", file=requirements)
    with_pip, name = docker.name("pip"), docker.name("python-worker")
    bases = [f"--build-arg=EVOHERD_IMAGE={image}", f"--build-arg=PYTHON_IMAGE={with_pip}"]
    with docker.building():
        docker("build", "--tag", with_pip, base)
        docker("build", "--tag", name, *bases, recipe)
    refused = docker("run", "--rm", "--network=none", name, status=2)
    assert "needs a coordinator with a token" in refused.stderr

    stack.env |= {"EVOHERD_WORKER_IMAGE": name, "EVOHERD_TOKEN": "secret"}
    stack("up", "-d")
    cluster.workers(2)
    wheels = ["--no-index", "--find-links", base / "wheels", "--no-compile"]
    execute(*pip, "install", *wheels, "--target", tmp_path / "client", wheel)
    env = {"PYTHONPATH": tmp_path / "client", "EVOHERD_TOKEN": "secret"}
    here, there = execute(sys.executable, "-c", CALL, stack.url, env=env).stdout.splitlines()
    assert here == there and here.endswith(" []")
