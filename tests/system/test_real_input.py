"""The main job on public input: a coordinator with two workers, and `evoherd run` alone."""

import json

import pytest
from conftest import wait_until

PROBLEMS = {
    "Monza": 'kind = "car"\ntrack = "data/tracks/Monza.csv"',
    "Suzuka": 'kind = "car"\ntrack = "data/tracks/Suzuka.csv"',
    "den312d": (
        'kind = "grid"\nmap = "data/maps/den312d.map"\n'
        'scenario = "data/maps/den312d.map.scen"\ncase = 200\n[stop]\nevaluations = 20000'
    ),
    "tiletroop": 'kind = "tiletroop"',
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_seed_is_solved_by_a_cluster_and_alike_by_run_alone(
    evoherd, coordinator, public_data, name
):
    # Only the client can see the files: the experiment has to carry them.
    folder = evoherd.folder / "client"
    folder.mkdir()
    (folder / "data").symlink_to(public_data)
    (folder / "job.toml").write_text(f"seeds = 30\n[problem]\n{PROBLEMS[name]}\n")
    cluster = ["--coordinator", coordinator.url]

    def workers():
        return json.loads(evoherd("workers", *cluster, "--json").stdout)

    for _ in range(2):
        evoherd.worker(coordinator, "--slots", 1)
    wait_until(lambda: len(workers()) == 2, "two workers")
    shared = evoherd.json("run", "client/job.toml", *cluster)
    alone = evoherd.json("run", "client/job.toml")

    (summary,) = shared["summary"]
    print(name, summary)
    assert (shared["state"], summary["runs"], summary["solved"]) == ("finished", 30, 30)
    assert all(worker["simulations"] > 0 for worker in workers())
    assert (shared["runs"], shared["summary"]) == (alone["runs"], alone["summary"])
    if name == "tiletroop":
        assert {run["best"]["genome"] for run in shared["runs"]} == {"0-1-1-1-0-1-1"}
