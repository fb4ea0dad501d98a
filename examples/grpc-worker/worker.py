"""A worker with one slot that speaks gRPC, with nothing of evoherd but worker.proto.

After `pip install grpcio grpcio-tools`, with a coordinator running, in this folder:

    PYTHONPATH=../../proto python3 worker.py 127.0.0.1:7433 &
    evoherd run sphere.toml --coordinator http://127.0.0.1:7433
"""

import os
import queue
import struct
import sys
import threading
import time
from typing import Any

import grpc

# This compiles the file, which it looks for on Python's path.
api: Any = grpc.protos("evoherd/v1/worker.proto")
services: Any = grpc.services("evoherd/v1/worker.proto")


def sphere(genes: tuple[float, ...]) -> float:
    return sum(gene * gene for gene in genes)


def score(problem: Any, batch: Any) -> Any:
    started = time.monotonic_ns()
    genomes = struct.iter_unpack(f"<{problem.length}d", batch.genomes)  # PACKING_GENES, all reals
    objectives = b"".join(struct.pack("<d", sphere(genes)) for genes in genomes)
    busy = time.monotonic_ns() - started
    return api.Scores(batch_id=batch.id, objectives=objectives, busy_nanos=busy)


def work(address: str) -> None:
    """Serves one stream until it ends."""
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    batches: queue.SimpleQueue[Any] = queue.SimpleQueue()
    held: set[int] = set()
    ended = threading.Event()

    # Both have threads of their own, so that a slow simulation delays no heartbeat.
    def beat() -> None:
        while not ended.wait(2):
            outbox.put(api.WorkRequest(heartbeat=api.Heartbeat(batch_ids=held.copy())))

    def slot() -> None:
        try:
            for problem, batch in iter(batches.get, None):
                outbox.put(api.WorkRequest(scores=score(problem, batch)))
                held.remove(batch.id)
        finally:
            outbox.put(None)  # Ends the stream, so that the coordinator queues the work again.

    hello = api.Hello(protocol_version=1, name="python", slots=1, evaluators=["sphere"])
    outbox.put(api.WorkRequest(hello=hello))
    for job in (beat, slot):
        threading.Thread(target=job, daemon=True).start()

    token = os.environ.get("EVOHERD_TOKEN")
    metadata = [("authorization", f"Bearer {token}")] if token else []
    problems = {}
    try:
        with grpc.insecure_channel(address) as channel:
            stub = services.WorkerServiceStub(channel)
            for response in stub.Work(iter(outbox.get, None), metadata=metadata):
                match response.WhichOneof("message"):
                    case "problem":
                        problems[response.problem.id] = response.problem
                    case "batch":
                        held.add(response.batch.id)
                        batches.put((problems[response.batch.problem_id], response.batch))
                    case "forget":
                        for problem_id in response.forget.problem_ids:
                            del problems[problem_id]
    finally:
        ended.set()
        batches.put(None)


while True:
    try:
        work(sys.argv[1])
    except grpc.RpcError as error:
        if error.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.FAILED_PRECONDITION):
            sys.exit(f"refused: {error.details()}")
        print(f"no connection: {error.details()}", file=sys.stderr)
    time.sleep(1)
