"""A TCP proxy on loopback that delays every byte, as distance does, or that is a slow link."""

import math
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

Chunks = queue.Queue[tuple[float, bytes]]


@contextmanager
def delaying(url: str, round_trip: float, bits_a_second: float = math.inf) -> Iterator[str]:
    """Gives the address to dial in place of `url`. Each direction of a connection has the rate."""
    target = ("127.0.0.1", urlsplit(url).port or 0)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(
            target=accept, args=(listener, target, round_trip / 2, bits_a_second), daemon=True
        ).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def accept(listener: socket.socket, target: tuple[str, int], delay: float, rate: float) -> None:
    with suppress(OSError):
        while True:
            near = listener.accept()[0]
            far = socket.create_connection(target)
            for source, sink in (near, far), (far, near):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                chunks: Chunks = queue.Queue(maxsize=1024)
                threading.Thread(
                    target=receive, args=(source, chunks, delay, rate), daemon=True
                ).start()
                threading.Thread(target=deliver, args=(sink, chunks), daemon=True).start()


def receive(source: socket.socket, chunks: Chunks, delay: float, rate: float) -> None:
    sent_at = 0.0
    with suppress(OSError):
        while chunk := source.recv(1 << 18 if rate == math.inf else 1 << 13):
            sent_at = max(sent_at, time.monotonic()) + 8 * len(chunk) / rate
            chunks.put((sent_at + delay, chunk))
    chunks.put((0, b""))


def deliver(sink: socket.socket, chunks: Chunks) -> None:
    with suppress(OSError):
        for due, chunk in iter(chunks.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)
