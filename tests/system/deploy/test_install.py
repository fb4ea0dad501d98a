"""`cargo install` outside the checkout: from Git, and from the crates that would be published."""

import json
import re
import tarfile
from urllib.parse import urljoin

from conftest import ROOT, Evoherd, execute, fetch, wait_until

from .conftest import CRATES
from .tools import digests


def install(cargo_config, folder, *source, cwd):
    options = ["--locked", "--config", cargo_config, "--root", folder / "installed"]
    execute("cargo", "install", *options, *source, cwd=cwd, timeout=1500)
    return folder / "installed/bin/evoherd"


def check_in_an_empty_folder(program, evoherd, processes):
    assert not any(processes.cwd.iterdir())
    installed = Evoherd(program, processes)
    outcome = installed.json("run", "car")
    assert digests(outcome) == digests(evoherd.json("run", "car", "--data", "expected"))

    # With a budget that it cannot reach, it serves its dashboard until the test ends.
    run = installed.serve("run", "car", "--set", "stop.generations=100000000", data="evoherd-data")
    page = wait_until(lambda: fetch(run.url), "the dashboard")
    assets = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', page)
    assert assets
    assert all(fetch(urljoin(run.url, asset)) for asset in assets)


def test_it_installs_from_git(cargo_config, evoherd, processes, tmp_path_factory):
    """This one sees only what is committed."""
    folder = tmp_path_factory.mktemp("git")
    execute("git", "clone", "--bare", ROOT, folder / "evoherd.git")
    source = ["--git", (folder / "evoherd.git").as_uri(), "evoherd"]
    program = install(cargo_config, folder, *source, cwd=folder)
    check_in_an_empty_folder(program, evoherd, processes)


def test_it_installs_from_its_packages(cargo_config, evoherd, processes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("crates")
    # The install below is the verification.
    package = ["package", "--workspace", "--locked", "--no-verify", "--allow-dirty"]
    execute("cargo", *package, "--target-dir", folder, cwd=ROOT)
    sources = {}
    for archive in (folder / "package").glob("*.crate"):
        assert archive.stat().st_size < 10_000_000, "crates.io refuses it"
        with tarfile.open(archive) as crate:
            crate.extractall(folder, filter="data")
        sources[archive.stem.rsplit("-", 1)[0]] = source = folder / archive.stem
        assert "Permission is hereby granted" in (source / "LICENSE-MIT").read_text()
        assert "Apache License" in (source / "LICENSE-APACHE").read_text()
    assert sorted(sources) == sorted(CRATES)

    # The unpacked crates take the place of their entries in the registry.
    top = sources.pop("evoherd")
    patches = [f"{name}.path = {json.dumps(str(path))}" for name, path in sources.items()]
    (folder / ".cargo").mkdir()
    (folder / ".cargo/config.toml").write_text("\n".join(["[patch.crates-io]", *patches]))
    execute("cargo", "update", "--offline", *sources, cwd=top)
    program = install(cargo_config, folder, "--path", top, cwd=top)
    check_in_an_empty_folder(program, evoherd, processes)
