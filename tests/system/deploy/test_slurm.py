"""deploy/slurm/workers.sbatch on a real Slurm of one node."""

import json
import os
import socket

import pytest
from conftest import ROOT, wait_until

from .tools import Network, digests, sleeping_experiment

SCRIPT = ROOT / "deploy/slurm/workers.sbatch"
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName={host} NodeAddr={address} CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(network, binary, tmp_path):
    """Runs a command on a login node whose PATH has evoherd."""
    folder = tmp_path / "slurm"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/evoherd").symlink_to(binary)
    host = socket.gethostname().split(".")[0]
    configuration = CONFIGURATION.format(host=host, address=Network.ADDRESS, folder=folder)
    (folder / "slurm.conf").write_text(configuration)
    (folder / "munge.key").write_bytes(os.urandom(128))
    env = {"SLURM_CONF": folder / "slurm.conf", "PATH": f"{folder}/bin:{os.environ['PATH']}"}

    files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
    # --force, because a temporary folder has other permissions than munged expects.
    network.start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
    wait_until((folder / "munge.socket").exists, "munged")
    network.start("slurmctld", "-D", env=env)
    network.start("slurmd", "-D", env=env)

    def slurm(*command, variables=None, **options):
        return network(*command, env=env | (variables or {}), **options).stdout

    wait_until(lambda: slurm("sinfo", "-h", "-o%T", status=None) == "idle\n", "the node")
    yield slurm
    slurm("scancel", "--name=evoherd")
    wait_until(lambda: not slurm("squeue", "-h"), "the jobs to end")


def test_workers_of_a_job_array_finish_a_run_and_leave(slurm, network, binary, evoherd, tmp_path):
    (tmp_path / "token").write_text("only-for-this-test\n")
    url = f"http://{Network.ADDRESS}:7433"
    access = {"EVOHERD_COORDINATOR": url, "EVOHERD_TOKEN_FILE": tmp_path / "token"}
    network.start(binary, "coordinator", "--listen=0.0.0.0:7433", "--data=cluster", env=access)
    wait_until(lambda: network(binary, "health", env=access, status=None).returncode == 0)

    def ask(*arguments):
        return json.loads(slurm("evoherd", *arguments, "--json", variables=access))

    def workers(count):
        return wait_until(lambda: len(found := ask("workers")) == count and found, "workers")

    def submit(*options, **variables):
        return slurm("sbatch", "--parsable", *options, SCRIPT, variables=access | variables).strip()

    # A worker whose job is cancelled in the middle of the run costs it nothing.
    experiment = sleeping_experiment(tmp_path, seeds=8, generations=19, delay_ms=40)
    ask("run", experiment, "--detach")
    cancelled = submit("--array=1", "--cpus-per-task=1")
    wait_until(lambda: workers(1)[0]["simulations"], "the first simulation")
    slurm("scancel", cancelled)
    wait_until(lambda: ask("status", "last")["state"] == "waiting", "the worker to leave")

    job = submit("--array=1-3", "--cpus-per-task=2", EVOHERD_IDLE_EXIT=3)
    names = {(worker["name"].split("-")[-1], worker["slots"]) for worker in workers(3)}
    assert names == {("1", 2), ("2", 2), ("3", 2)}
    assert digests(ask("wait", "last")) == digests(evoherd.json("run", experiment, "--slots", 64))

    wait_until(lambda: not slurm("squeue", "-h"), "the idle workers to leave")
    assert slurm("squeue", "-h", "--states=all", f"--jobs={job}", "-o%T") == "COMPLETED\n" * 3
