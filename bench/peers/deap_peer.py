"""DEAP on Ray and on Dask, with a cheaper clone, flip and count than its own.

deap_peer.py large          individuals a second on Ray, in two chunks a generation
deap_peer.py uneven SEEDS   the share of 32 Dask threads' time that sleeping evaluations use

Starting the cluster is not timed.
"""

import math
import os
import random
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from deap import algorithms, base, creator, tools

Scores = list[tuple[int]]

creator.create("Fit", base.Fitness, weights=(1.0,))


class Genome(bytearray):
    def __init__(self, bits: bytes) -> None:
        super().__init__(bits)
        self.fitness = creator.Fit()


def flip(genome: Genome) -> tuple[Genome]:
    """Flips each bit with probability 1 / length, by drawing the gaps between flips."""
    rate = -math.log1p(-1 / len(genome))
    index = int(random.expovariate(rate))
    while index < len(genome):
        genome[index] ^= 1
        index += 1 + int(random.expovariate(rate))
    return (genome,)


def evolve(seed: int, size: int, generations: int, score: Callable[[list[bytes]], Scores]) -> None:
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.clone, toolbox.mutate, toolbox.evaluate = Genome, flip, None
    toolbox.map = lambda _, genomes: score([bytes(genome) for genome in genomes])
    low_bit = bytes(byte & 1 for byte in range(256))
    population = [Genome(random.randbytes(1000).translate(low_bit)) for _ in range(size)]
    algorithms.eaSimple(population, toolbox, cxpb=0.7, mutpb=1.0, ngen=generations, verbose=False)


def count_ones(genomes: list[bytes]) -> Scores:
    return [(genome.count(1),) for genome in genomes]


def large() -> float:
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # With a cluster file in HOME, Ray does not look for a cloud's metadata service.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ.update(
            HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
        )
        import ray

        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=0,
            _node_ip_address="127.0.0.1",
            include_dashboard=False,
            log_to_driver=False,
            logging_level="error",
            object_store_memory=200 << 20,
            _temp_dir=home,
        )
        remote = ray.remote(enable_task_events=False)(count_ones)

        def score(genomes: list[bytes]) -> Scores:
            first, second = ray.get([remote.remote(genomes[:500]), remote.remote(genomes[500:])])
            return [*first, *second]

        try:
            evolve(0, 1000, 0, score)
            started = time.perf_counter()
            evolve(1, 1000, 200, score)
            return 1000 * 200 / (time.perf_counter() - started)
        finally:
            ray.shutdown()


def delay(genome: bytes) -> float:
    return random.Random(genome).lognormvariate(math.log(0.05), 0.8)


def sleep_and_count(genome: bytes) -> tuple[int]:
    time.sleep(delay(genome))
    return (genome.count(1),)


def uneven(seeds: int) -> float:
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=16,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address=None,
    )
    delays: list[float] = []
    with cluster, Client(cluster) as client:

        def score(genomes: list[bytes]) -> Scores:
            delays.extend(map(delay, genomes))
            return list(client.gather(client.map(sleep_and_count, genomes, pure=False)))

        score([bytes([byte]) for byte in range(64)])
        delays.clear()
        started = time.perf_counter()
        for seed in range(seeds):
            evolve(seed, 64, 10, score)
        return sum(delays) / (32 * (time.perf_counter() - started))


def leave_the_network() -> None:
    """Starts again in a network that has only loopback, or fails.

    Ray asks clouds' metadata services who it is, and both it and Dask probe a public address.
    """
    if "PEERS_ISOLATED" not in os.environ:
        os.environ["PEERS_ISOLATED"] = "1"
        flags = "-n" if os.geteuid() == 0 else "-rn"
        script = 'ip link set lo up && exec "$@"'
        os.execvp(
            "unshare", ["unshare", flags, "sh", "-c", script, "sh", sys.executable, *sys.argv]
        )
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the network has more than loopback")


if __name__ == "__main__":
    leave_the_network()
    print(large() if sys.argv[1] == "large" else uneven(int(sys.argv[2])))
