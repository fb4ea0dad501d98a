"""Fixtures that drive the binary as a user does. `tests/system/run` sets up what they need.

The plain functions are for import: `from conftest import ROOT, execute, fetch, wait_until`.
"""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

WHERE_THE_DATA_IS = """\
Set PUBLIC_DATA to a folder that holds:
  maps/    Moving AI maps, each with its .scen file (https://movingai.com/benchmarks):
           arena, den312d, den520d, 32room_000, bloodvenomfalls and random-32-32-10
  tracks/  IMS, Monza, Norisring, Spa and Suzuka (https://github.com/TUMFTM/racetrack-database),
           and Oschersleben_centerline (https://github.com/f1tenth/f1tenth_racetracks), as .csv
  circuits/  the 13 that docs/racer.md lists, from the same database of TUM's, as .csv"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share costly fixtures stay in one process: those of `deploy`, or of one file."""
    for item in items:
        is_deploy = item.path.parent.name == "deploy"
        item.add_marker(pytest.mark.xdist_group("deploy" if is_deploy else item.path.stem))


def environment(extra=None):
    """Our variables, without any that would point evoherd at the developer's own cluster."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("EVOHERD_")}
    return clean | {name: str(value) for name, value in (extra or {}).items()}


def execute(*command, status=0, env=None, input="", timeout=600, cwd=None):
    """Runs a program to its end, which must have this exit status (None takes any)."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        cwd=cwd,
        env=environment(env),
        input=input,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert status in (None, result.returncode), (
        f"{words} exited with {result.returncode}\n{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
    )
    return result


def wait_until(condition, what="the condition", timeout=120):
    """Polls `condition` and returns its first true value. An OSError counts as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            last = condition()
        except OSError as error:
            last = error
        else:
            if last:
                return last
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}; last saw {last!r}"
        time.sleep(0.1)


def free_port():
    """A loopback port, for a program that cannot take port 0 and tell what it got."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fetch(url, headers=None):
    """The body of a page on this machine. Any status but success raises HTTPError."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=60) as response:
        return response.read().decode()


class Process(subprocess.Popen):
    """A program in the background, with its stdout and stderr in two files."""

    def __init__(self, command, stem, cwd, env):
        self.output_file, self.log_file = stem.with_suffix(".out"), stem.with_suffix(".log")
        with self.output_file.open("w") as output, self.log_file.open("w") as log:
            super().__init__(
                [str(word) for word in command],
                cwd=cwd,
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )

    def output(self):
        return self.output_file.read_text(errors="replace")

    def log(self):
        return self.log_file.read_text(errors="replace")

    def stop(self):
        """Sends SIGTERM, kills it if that is not enough, and returns its exit status."""
        self.terminate()
        try:
            return self.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            return self.wait()


class Processes:
    """Starts programs, and stops them at the end of a `with` block, the newest first."""

    def __init__(self, logs, cwd):
        self.logs, self.cwd, self.started = logs, cwd, []

    def start(self, *command, env=None):
        stem = self.logs / f"{len(self.started)}-{Path(command[0]).stem}"
        self.started.append(Process(command, stem, self.cwd, env))
        return self.started[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            process.stop()
            # pytest shows this only for a test that failed.
            print(f"--- {process.args}\n{process.log()[-3000:]}")


class Evoherd:
    """The binary, run in one folder. For a wider scope than the `evoherd` fixture's, use
    `with Processes(logs, folder) as processes: Evoherd(binary, processes)`."""

    def __init__(self, binary, processes):
        self.binary, self.processes, self.folder = binary, processes, processes.cwd
        self.numbers = itertools.count(1)

    def __call__(self, *arguments, **options):
        """Runs a command to its end. The options are those of `execute`."""
        return execute(self.binary, *arguments, **{"cwd": self.folder, **options})

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None):
        return self.processes.start(self.binary, *arguments, env=env)

    def serve(self, *arguments, data, env=None):
        """Starts a command that owns the folder `data`, and returns it with `.url` and `.data`."""
        process = self.start(*arguments, "--data", data, env=env)
        process.data = self.folder / data

        def address():
            assert process.poll() is None, process.log()
            try:
                owner = json.loads((process.data / "owner.json").read_text())
            except ValueError:
                return None
            return owner["process"] == process.pid and owner["url"]

        process.url = wait_until(address, f"the address of {process.args}")
        return process

    def coordinator(self, *arguments, data=None, listen="127.0.0.1:0", env=None):
        """Starts a coordinator, by default on a free port and a new data folder."""
        data = data or f"data-{next(self.numbers)}"
        return self.serve("coordinator", "--listen", listen, *arguments, data=data, env=env)

    def worker(self, coordinator, *arguments, env=None):
        return self.start("worker", "--coordinator", coordinator.url, *arguments, env=env)


@pytest.fixture(scope="session")
def built_binary():
    path = Path(os.environ.get("EVOHERD_BINARY") or ROOT / "target/release/evoherd").resolve()
    assert path.is_file(), f"{path} does not exist: use tests/system/run, or set EVOHERD_BINARY"
    return path


@pytest.fixture(scope="session")
def binary(built_binary, tmp_path_factory):
    """A copy, since a test beside this one may be building the original again."""
    return Path(shutil.copy(built_binary, tmp_path_factory.mktemp("binary") / "evoherd"))


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("PUBLIC_DATA") or "PUBLIC_DATA is not set").resolve()
    if not all((folder / name).is_dir() for name in ("maps", "tracks", "circuits")):
        pytest.fail(WHERE_THE_DATA_IS, pytrace=False)
    return folder


@pytest.fixture
def processes(tmp_path, tmp_path_factory):
    """`processes.start(*command)` runs any program in `tmp_path` until the test ends."""
    with Processes(tmp_path_factory.mktemp("logs"), tmp_path) as processes:
        yield processes


@pytest.fixture
def evoherd(binary, processes):
    """`evoherd("run", "car")`, `evoherd.json(...)`, `.coordinator()`, `.worker(coordinator)`."""
    return Evoherd(binary, processes)


@pytest.fixture
def coordinator(evoherd):
    """A running coordinator with no worker, no token and an empty folder."""
    return evoherd.coordinator()
