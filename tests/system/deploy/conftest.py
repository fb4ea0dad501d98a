"""Builds of the product that these tests share, and stand-ins for the public base images.

No test pulls an image. The stand-ins are minimal Debian systems with this machine's Rust toolchain,
Python or Prometheus, and the real Dockerfiles take them as build arguments.
"""

import json
import os
import shutil
import sys
import tomllib
import uuid
from pathlib import Path

import pytest
from conftest import ROOT, execute

from .tools import RELEASE_PROFILE, Docker, Network, Stack

MEMBERS = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
CRATES = ["evoherd", *(f"evoherd-{member}" for member in MEMBERS)]
BUILD_TOOLS = ("gcc", "libc6-dev", "python3")
# Making and removing an image takes time by the number of its files.
UNUSED = ("doc", "info", "locale", "man", "zoneinfo")


@pytest.fixture(scope="package")
def cargo_config(built_binary, tmp_path_factory):
    """A Cargo config file that makes a release build cheap.

    The dependencies start as a copy of those beside the binary under test, and Cargo decides which
    it can use. evoherd's own crates are compiled from the sources given, without optimisation.
    """
    folder = tmp_path_factory.mktemp("cargo")
    cache = folder / "build/release"
    cache.mkdir(parents=True)
    built = built_binary.parent
    for name in (".fingerprint", "build", "deps"):
        if (built / name).is_dir():
            # Cargo's own lock keeps another test from building there meanwhile.
            copy = ["cp", "--archive", built / name, cache]
            execute("flock", built / ".cargo-lock", *copy, timeout=900)
    config = folder / ".cargo/config.toml"
    config.parent.mkdir()
    lines = [f'build.build-dir = "{cache.parent}"']
    lines += [f"profile.release.package.{crate}.opt-level = 0" for crate in CRATES]
    config.write_text("\n".join(lines))
    clean = ["clean", "--release", "--workspace", "--target-dir", folder / "target"]
    execute("cargo", "--config", config, *clean, cwd=ROOT)
    yield config
    shutil.rmtree(folder)


@pytest.fixture(scope="package")
def wheel(tmp_path_factory):
    """The Python package's wheel, around the release build of this checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    build = ["-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT]
    execute(sys.executable, *build, env=RELEASE_PROFILE, timeout=1500)
    (wheel,) = folder.glob("*.whl")
    return wheel


def debian(*packages):
    """A minimal Debian as a tar file, made once for each tools folder."""
    archive = Path(os.environ["SYSTEM_TOOLS"]) / f"{'+'.join(['bookworm-slim', *packages])}.tar"
    if not archive.exists():
        partial = archive.with_suffix(f".{os.getpid()}.tar")
        options = [f"--include={package}" for package in packages]
        options += [f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in UNUSED]
        execute("mmdebstrap", "--variant=minbase", *options, "bookworm", partial)
        partial.rename(archive)
    return archive


@pytest.fixture(scope="package")
def docker(tmp_path_factory):
    """The Docker client with the current Compose and Buildx. It removes the images that it made."""
    config = tmp_path_factory.mktemp("docker")
    plugins = {"cliPluginsExtraDirs": [f"{os.environ['SYSTEM_TOOLS']}/conda/bin"]}
    (config / "config.json").write_text(json.dumps(plugins))
    docker = Docker(config)
    yield docker
    docker.remove_images()


@pytest.fixture(scope="package")
def runtime_image(docker):
    return docker.load("runtime", debian())


@pytest.fixture(scope="package")
def python_image(docker):
    return docker.load("python", debian(*BUILD_TOOLS))


def dependency_sources():
    metadata = ["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]
    packages = json.loads(execute("cargo", *metadata, cwd=ROOT).stdout)["packages"]
    return [Path(package["manifest_path"]).parent for package in packages if package["source"]]


@pytest.fixture(scope="package")
def image(docker, cargo_config, runtime_image, tmp_path_factory):
    """The product's image, built as the real compose file and Dockerfile say."""
    folder = tmp_path_factory.mktemp("builder")
    toolchain = Path(execute("rustc", "--print", "sysroot").stdout.strip())
    cargo_home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    cache = cargo_config.parents[1]
    execute("cargo", "fetch", "--locked", cwd=ROOT)
    paths = [toolchain / "bin", toolchain / "lib", cache / "build"]
    # Cargo reuses a dependency only if its source is at the same path.
    paths += [cargo_home / "registry/index", cargo_home / "registry/cache", *dependency_sources()]
    archive = folder / "builder.tar"
    execute("tar", "--create", "--file", archive, *paths, "--directory", cache, ".cargo")
    execute("tar", "--concatenate", "--file", archive, debian(*BUILD_TOOLS))
    variables = f"PATH={toolchain}/bin:/usr/bin CARGO_HOME={cargo_home} CARGO_NET_OFFLINE=true"
    builder = docker.load("builder", archive, f"ENV {variables}")
    shutil.rmtree(folder)

    name = docker.name("evoherd")
    bases = {"BUILDER_IMAGE": builder, "RUNTIME_IMAGE": runtime_image}
    # The dependencies at hand are those of the release profile.
    settings = {"EVOHERD_IMAGE": name, "CARGO_PROFILE": "release", **bases}
    with docker.building():
        # Not `docker compose build`, which refuses conda-forge's Buildx: that states no version.
        bake = ["buildx", "bake", "--file=docker-compose.yml", "coordinator"]
        docker(*bake, cwd=ROOT, env=settings, timeout=1500)
    return name


@pytest.fixture(scope="package")
def prometheus_image(docker, runtime_image, tmp_path_factory):
    """Debian's Prometheus, with the user and the data folder of the public image."""
    folder = tmp_path_factory.mktemp("prometheus")
    for program in ("prometheus", "promtool"):
        shutil.copy(f"/usr/bin/{program}", folder)
    (folder / "Dockerfile").write_text(
        f"FROM {runtime_image}\n"
        "COPY prometheus promtool /usr/bin/\n"
        "RUN install --directory --owner nobody /prometheus\n"
        "USER nobody\n"
    )
    name = docker.name("prometheus")
    with docker.building():
        docker("build", "--tag", name, folder)
    shutil.rmtree(folder)
    return name


@pytest.fixture(scope="package")
def simulator_image(docker, image, python_image):
    name = docker.name("simulator")
    bases = [f"--build-arg=EVOHERD_IMAGE={image}", f"--build-arg=PYTHON_IMAGE={python_image}"]
    with docker.building():
        docker("build", "--tag", name, *bases, ROOT / "deploy/simulator")
    return name


@pytest.fixture
def stack(docker, image, tmp_path):
    """The real compose file, as a project of its own on free ports."""
    stack = Stack(docker, f"evoherd-test-{uuid.uuid4().hex[:8]}", image, tmp_path)
    yield stack
    print(stack("logs", "--tail", 40, status=None).stdout)
    stack("--profile", "client", "down", "--volumes", "--remove-orphans")


@pytest.fixture
def network(processes):
    """A private network namespace, for servers that would listen on every interface."""
    return Network(processes)
