"""The commands of docs/grpc.md, as they are printed there. grpcurl is given no .proto file."""

import csv
import json
import re
import shutil

from conftest import ROOT, execute, wait_until

MANUAL = (ROOT / "docs/grpc.md").read_text()
DESCRIBE, SUBMIT, RESULTS, FILES, TOKEN = re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL)


def shell(block, coordinator, folder, **options):
    block = block.replace("127.0.0.1:7433", coordinator.url.removeprefix("http://"))
    return execute("bash", "-euo", "pipefail", "-c", block, cwd=folder, **options)


def messages(result):
    return json.loads(execute("jq", "--slurp", ".", input=result.stdout).stdout)


def test_grpcurl_submits_follows_and_exports(evoherd, coordinator, processes, tmp_path):
    described = shell(DESCRIBE, coordinator, tmp_path).stdout
    assert "evoherd.v1.CoordinatorService.Watch" in described
    assert "string toml = 1;" in described

    # The worker comes late, so that there is something to follow.
    address = coordinator.url.removeprefix("http://")
    following = processes.start("bash", "-ec", SUBMIT.replace("127.0.0.1:7433", address))
    wait_until(lambda: following.output().count('"progress"') >= 2, "the first progress")
    evoherd.worker(coordinator)
    assert following.wait(120) == 0
    states = re.findall(r"STATE_(\w+)", following.output())
    assert (states[1], states[-1]) == ("WAITING", "FINISHED")

    shell(RESULTS, coordinator, tmp_path)
    (tmp_path / "same.toml").write_text('problem = { kind = "onemax", bits = 64 }')
    expected = evoherd.json("run", "same.toml", "--seeds", 3)["runs"]
    assert json.loads((tmp_path / "outcome.json").read_text())["runs"] == expected
    rows = csv.DictReader((tmp_path / "runs.csv").read_text().splitlines())
    assert [row["seed"] for row in rows] == ["1", "2", "3"]


def test_grpcurl_sends_a_file(evoherd, coordinator, public_data, tmp_path):
    shutil.copyfile(public_data / "tracks/Norisring.csv", tmp_path / "my.csv")
    evoherd.worker(coordinator)
    (answer,) = messages(shell(FILES, coordinator, tmp_path))
    outcome = evoherd.json("wait", answer["progress"]["id"], "--coordinator", coordinator.url)
    (tmp_path / "same.toml").write_text('problem = { kind = "car", track = "my.csv" }')
    assert outcome["runs"] == evoherd.json("run", "same.toml")["runs"]


def test_grpcurl_sends_a_token(evoherd, tmp_path):
    right = {"EVOHERD_TOKEN": "only-for-this-test"}
    coordinator = evoherd.coordinator(env=right)
    evoherd("run", "onemax", "--detach", "--coordinator", coordinator.url, env=right)
    (listed,) = messages(shell(TOKEN, coordinator, tmp_path, env=right))
    assert listed["progress"]["name"] == "onemax"
    refused = shell(TOKEN, coordinator, tmp_path, env={"EVOHERD_TOKEN": "wrong"}, status=None)
    assert refused.returncode != 0 and "Unauthenticated" in refused.stderr


def test_the_protos_pass_buf_lint():
    assert execute("buf", "lint", cwd=ROOT / "proto").stdout == ""
