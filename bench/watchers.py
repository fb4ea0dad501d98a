"""What an open dashboard and a trace collector ask of a coordinator."""

import os
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock
from urllib.error import HTTPError


@contextmanager
def collector() -> Iterator[list[int]]:
    """Has the processes that start meanwhile export traces to it. Gives each export's size."""
    sizes: list[int] = []

    class Sink(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            sizes.append(len(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response_only(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        }
        with mock.patch.dict(os.environ, variables):
            yield sizes
        server.shutdown()


@contextmanager
def open_pages(url: str) -> Iterator[list[int]]:
    """Fetches the cluster's page and the experiment's every second, as two tabs do at most."""
    sizes: list[int] = []
    closed = threading.Event()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def refresh() -> None:
        while not closed.wait(1):
            for page in "/", "/experiments/1":
                with suppress(HTTPError), opener.open(url + page) as answer:
                    sizes.append(len(answer.read()))

    thread = threading.Thread(target=refresh)
    thread.start()
    try:
        yield sizes
    finally:
        closed.set()
        thread.join()
