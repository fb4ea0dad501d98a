"""Metrics as Prometheus reads them, and traces as an OTLP receiver gets them."""

import json
import signal
import socket
import sys
import threading
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from conftest import execute, fetch, free_port, wait_until
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

TOKEN = "a-token-for-this-test"
ENDLESS = ("run", "onemax", "--set", "stop.generations=1000000000", "--set", "stop.solved=false")
ENDLESS += ("--set", "algorithm.cache=false")


def metrics(url):
    lines = [line for line in fetch(f"{url}/metrics").splitlines() if not line.startswith("#")]
    return {name.removeprefix("evoherd_"): float(value) for name, value in map(str.split, lines)}


def status_of(url, headers):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        fetch(url, headers)
    return refusal.value.code


def test_metrics_show_the_queue_and_then_the_work(evoherd, coordinator):
    cluster = ("--coordinator", coordinator.url)
    names = set(metrics(coordinator.url))
    settings = ("--set", "algorithm.population=50", "--set", "algorithm.cache=false")
    evoherd("run", "onemax", "--seeds", 4, *settings, "--detach", *cluster)
    wait_until(lambda: metrics(coordinator.url)["queued_simulations"] == 200, "a full queue")
    waiting = metrics(coordinator.url)
    assert (waiting["workers"], waiting['experiments{state="waiting"}']) == (0, 1)

    evoherd.worker(coordinator, "--slots", 3, "--name", 'a b"\\')
    outcome = evoherd.json("wait", "last", *cluster)
    done = metrics(coordinator.url)
    assert (done["workers"], done["slots"], done["queued_simulations"]) == (1, 3, 0)
    assert done["evaluations_total"] == sum(run["evaluations"] for run in outcome["runs"])
    assert done["simulations_total"] == outcome["usage"]["simulations"]
    assert done['experiments{state="finished"}'] == 1
    assert {name for name in done if not name.startswith("worker_")} == names
    assert 'experiment_done_ratio{experiment="1"}' in waiting
    (own,) = (name for name in done if name.startswith("worker_simulations_total"))
    assert own == 'worker_simulations_total{worker="a_b__",id="1"}'
    assert done[own] == done["simulations_total"]
    execute("promtool", "check", "metrics", input=fetch(f"{coordinator.url}/metrics"))
    assert status_of(f"{coordinator.url}/metrics", {"Host": "elsewhere.example"}) == 403


def test_prometheus_scrapes_with_the_token(evoherd, processes, tmp_path):
    coordinator = evoherd.coordinator(env={"EVOHERD_TOKEN": TOKEN})
    evoherd.worker(coordinator, "--slots", 3, env={"EVOHERD_TOKEN": TOKEN})
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert status_of(f"{coordinator.url}/metrics", headers) == 401

    job = {
        "job_name": "evoherd",
        "scrape_interval": "1s",
        "authorization": {"credentials": TOKEN},
        "static_configs": [{"targets": [coordinator.url.removeprefix("http://")]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    processes.start(
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        f"--web.listen-address={address}",
    )

    def slots():
        answer = json.loads(fetch(f"http://{address}/api/v1/query?query=evoherd_slots"))
        return [series["value"][1] for series in answer["data"]["result"]]

    wait_until(lambda: slots() == ["3"], "a scrape")


class Receiver(otlp_grpc.TraceServiceServicer):
    """Keeps each span as a dictionary of its own and its process's attributes."""

    def __init__(self):
        self.spans, self.keys = [], set()

    def Export(self, request, context):
        self.take(request, dict(context.invocation_metadata()).get("x-key"))
        return otlp.ExportTraceServiceResponse()

    def take(self, request, key):
        self.keys.add(key)
        for process in request.resource_spans:
            for span in (span for scope in process.scope_spans for span in scope.spans):
                pairs = [*process.resource.attributes, *span.attributes]
                values = {pair.key: pair.value.ListFields()[0][1] for pair in pairs}
                self.spans.append(values | {"span": span})

    def named(self, name):
        return [each for each in self.spans if each["span"].name == name]


def serve_grpc(receiver, credentials=None):
    server = grpc.server(ThreadPoolExecutor(2))
    otlp_grpc.add_TraceServiceServicer_to_server(receiver, server)
    if credentials:
        address = f"https://127.0.0.1:{server.add_secure_port('127.0.0.1:0', credentials)}"
    else:
        address = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": address}, lambda: server.stop(0)


def serve_tls(receiver, folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    execute(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=collector"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"),
        *("-keyout", key, "-out", certificate),
    )
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    env, stop = serve_grpc(receiver, credentials)
    return env | {"OTEL_EXPORTER_OTLP_CERTIFICATE": certificate}, stop


def serve_http(receiver):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            body = self.rfile.read(int(self.headers["Content-Length"]))
            receiver.take(otlp.ExportTraceServiceRequest.FromString(body), self.headers["x-key"])
            self.send_response(200)
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    }
    return env, server.shutdown


@pytest.fixture
def receiver(request, tmp_path):
    """An OTLP receiver, with the variables that point at it in `.env`."""
    receiver = Receiver()
    serve = {"grpc": serve_grpc, "http": serve_http, "tls": lambda r: serve_tls(r, tmp_path)}
    receiver.env, stop = serve[getattr(request, "param", "grpc")](receiver)
    yield receiver
    stop()


@pytest.mark.parametrize("receiver", ["grpc", "http", "tls"], indirect=True)
def test_a_workers_span_has_the_coordinators_as_its_parent(evoherd, receiver):
    env = receiver.env | {"OTEL_EXPORTER_OTLP_HEADERS": "x-key=abc", "RUST_LOG": "error"}
    env |= {"OTEL_BSP_SCHEDULE_DELAY": 100}
    coordinator = evoherd.coordinator(env=env)
    worker = evoherd.worker(coordinator, env=env | {"OTEL_SERVICE_NAME": "gpu-pool"})
    settings = ("--set", "algorithm.population=30", "--set", "stop.generations=0")
    evoherd("run", "onemax", "--seeds", 1, *settings, "--coordinator", coordinator.url)

    wait_until(lambda: sum(each["simulations"] for each in receiver.named("batch")) == 30, "spans")
    [generation] = wait_until(lambda: receiver.named("generation"), "the generation's span")
    assert generation["service.name"] == "evoherd-coordinator"
    assert generation["process.pid"] == coordinator.pid
    assert [generation[key] for key in ("experiment", "seed", "generation")] == [1, 1, 0]
    for batch in receiver.named("batch"):
        assert (batch["service.name"], batch["process.pid"]) == ("gpu-pool", worker.pid)
        child, parent = batch["span"], generation["span"]
        assert (child.trace_id, child.parent_span_id) == (parent.trace_id, parent.span_id)
        assert parent.start_time_unix_nano < child.start_time_unix_nano
        assert child.start_time_unix_nano < child.end_time_unix_nano < parent.end_time_unix_nano
    assert receiver.keys == {"abc"}


def test_a_fast_run_is_sampled_and_its_last_spans_are_sent_at_exit(evoherd, receiver):
    env, started = receiver.env | {"OTEL_BSP_SCHEDULE_DELAY": 600_000}, time.monotonic()
    evoherd(*ENDLESS, "--seeds", 4, "--set", "stop.generations=5000", env=env)
    most = 5 * (time.monotonic() - started) + 100
    wait_until(lambda: receiver.named("generation"), "spans")
    assert len(receiver.named("generation")) <= most


def test_a_large_generation_gets_a_bounded_number_of_spans(evoherd, receiver):
    slow = ("--set", "problem.delay_ms=100", "--set", "algorithm.population=1000", "--slots", 100)
    evoherd("run", "onemax", *slow, "--set", "stop.generations=0", env=receiver.env)
    wait_until(lambda: receiver.named("generation"), "spans")
    assert len(receiver.named("batch")) == 200


def test_a_failed_batch_has_the_status_error(evoherd, receiver, tmp_path):
    (tmp_path / "game.toml").write_text(
        "[problem]\nkind = 'custom'\nevaluator = 'game'\ngenome = { kind = 'bits', length = 1 }"
    )
    evoherd("run", "game.toml", "--evaluator-once", "game=echo nan", env=receiver.env, status=1)
    for batch in wait_until(lambda: receiver.named("batch"), "spans"):
        status = batch["span"].status
        assert (status.code, batch["failures"]) == (status.STATUS_CODE_ERROR, batch["simulations"])
        assert status.message.startswith("the fitness is NaN")


@pytest.mark.parametrize(
    "off",
    [
        {"OTEL_SDK_DISABLED": "true"},
        {"OTEL_TRACES_EXPORTER": "none"},
        {"OTEL_TRACES_SAMPLER": "always_off"},
        {"OTEL_TRACES_SAMPLER": "Always_Off"},
        {"OTEL_TRACES_SAMPLER": "always-off"},
        {"OTEL_TRACES_EXPORTER": "NONE"},
    ],
)
def test_the_standard_switches_turn_traces_off(evoherd, receiver, off):
    evoherd("run", "onemax", env=receiver.env | off)
    evoherd("run", "onemax", env=receiver.env | {"OTEL_SERVICE_NAME": "on"})
    wait_until(lambda: receiver.spans, "the second run's spans")
    assert {each["service.name"] for each in receiver.spans} == {"on"}


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_dead_collector_is_logged_once_and_stops_nothing(evoherd, protocol, listening):
    with socket.socket() as collector:
        collector.bind(("127.0.0.1", 0))
        if listening:
            collector.listen()
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_EXPORTER_OTLP_TIMEOUT": 100,
            "OTEL_BSP_SCHEDULE_DELAY": 50,
        }
        coordinator = evoherd.coordinator(env=env)
        evoherd.worker(coordinator, "--slots", 1)
        evoherd(*ENDLESS, "--detach", "--coordinator", coordinator.url)
        wait_until(lambda: "takes no traces" in coordinator.log(), "the warning")
        then = metrics(coordinator.url)
        wait_until(lambda: metrics(coordinator.url)["uptime_seconds"] > then["uptime_seconds"] + 1)
        assert metrics(coordinator.url)["generations_total"] > then["generations_total"]
        assert coordinator.stop() == 0
        assert coordinator.log().count("traces") == 1

        # Exit waits for no export, however long that may take.
        evoherd("run", "onemax", env=env | {"OTEL_EXPORTER_OTLP_TIMEOUT": 600_000}, timeout=60)


@pytest.mark.parametrize(
    "wrong",
    [
        {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"},
        {"OTEL_TRACES_SAMPLER": "xray"},
        {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "10%"},
        {"OTEL_EXPORTER_OTLP_TIMEOUT": "5s"},
        {"OTEL_RESOURCE_ATTRIBUTES": "team"},
    ],
)
def test_a_setting_that_cannot_work_is_named_and_the_run_goes_on(evoherd, receiver, wrong):
    assert f"{list(wrong)[-1]} is " in evoherd("run", "onemax", env=receiver.env | wrong).stderr


def test_variables_are_read_as_their_specification_says(evoherd, receiver):
    env = {
        "OTEL_EXPORTER_OTLP_PROTOCOL": "GRPC",
        "OTEL_TRACES_SAMPLER": "",
        "OTEL_EXPORTER_OTLP_TIMEOUT": 0,
        "OTEL_RESOURCE_ATTRIBUTES": "team=a%2Cb%20c, service.name=listed",
    }
    evoherd("run", "onemax", env=receiver.env | env)
    span = wait_until(lambda: receiver.spans, "spans")[0]
    assert (span["team"], span["service.name"]) == ("a,b c", "listed")


SIMULATOR = """
import json, sys, time

for line in sys.stdin:
    x = json.loads(line)["genome"]
    time.sleep(float(sys.argv[1]))
    answer = {"fitness": None, "error": "too hot"} if x == [0.75] else {"fitness": x[0]}
    print(json.dumps(answer), flush=True)
"""
EXPERIMENT = """
algorithm = { kind = "random", population = 24, initial = [[0.75]] }
stop.generations = 0
[problem]
kind = "custom"
evaluator = "oven"
genome = { kind = "reals", length = 1, min = 0.0, max = 1.0 }
"""


@pytest.fixture
def oven(evoherd):
    """Gives the flags of a worker whose simulations take so many seconds."""
    (evoherd.folder / "oven.py").write_text(SIMULATOR)
    (evoherd.folder / "oven.toml").write_text(EXPERIMENT)
    return lambda seconds: ("--slots", 1, "--evaluator", f"oven={sys.executable} oven.py {seconds}")


def times(span):
    return span["span"].start_time_unix_nano, span["span"].end_time_unix_nano


def test_spans_say_where_a_queued_generation_went_who_was_slow_and_what_failed(
    evoherd, receiver, oven
):
    coordinator = evoherd.coordinator(env=receiver.env | {"OTEL_BSP_SCHEDULE_DELAY": 100})
    cluster = "--coordinator", coordinator.url
    evoherd.worker(coordinator, "--name", "quick", *oven(0.02))
    evoherd.worker(coordinator, "--name", "sluggish", *oven(0.3))
    wait_until(lambda: len(evoherd.json("workers", *cluster)) == 2, "both workers")
    evoherd("run", "oven.toml", "--seeds", 3, "--set", "problem.copies=false", *cluster)
    wait_until(lambda: len(receiver.named("generation")) == 3, "a trace of every seed")

    queued = []
    for generation in receiver.named("generation"):
        own = [
            each
            for each in receiver.spans
            if each["span"].parent_span_id == generation["span"].span_id
        ]
        (start, end), covered = times(generation), 0
        reached = start
        for begins, ends in sorted(map(times, own)):
            covered, reached = covered + max(0, ends - max(begins, reached)), max(reached, ends)
        assert covered >= 0.95 * (end - start)
        waits = [times(each) for each in own if each["span"].name == "queue"]
        queued.append(sum(ends - begins for begins, ends in waits) / (end - start))
    assert max(queued) > 0.2

    def pace(name):
        trips = [each for each in receiver.named("trip") if each["worker"] == name]
        return sum(each["busy_seconds"] for each in trips) / sum(
            each["simulations"] for each in trips
        )

    assert max({each["worker"] for each in receiver.named("trip")}, key=pace) == "sluggish"
    listed = {each["name"]: each for each in evoherd.json("workers", *cluster)}
    assert listed["sluggish"]["speed"] < listed["quick"]["speed"]

    failures = receiver.named("failure")
    assert len(failures) == sum(each["failed_tries"] for each in listed.values())
    assert {each["genome"] for each in failures} == {"[0.75]"}
    assert {(each["seed"], each["try"]) for each in failures} >= {(1, 1), (1, 2), (1, 3), (3, 1)}
    assert all("too hot" in each["span"].status.message for each in failures)


def test_one_span_stands_for_the_rest_of_a_generation_of_many_batches(evoherd, receiver):
    # No batch holds two simulations of this length, however slow the round trips are.
    settings = ["algorithm.population=230", "problem.delay_ms=180", "stop.generations=0"]
    words = [word for setting in settings for word in ("--set", setting)]
    evoherd("run", "onemax", *words, "--slots", 8, env=receiver.env)
    wait_until(lambda: receiver.named("generation"), "the trace")
    (generation,), (rest,) = receiver.named("generation"), receiver.named("rest")
    trips = receiver.named("trip")
    assert len(trips) == 200 and rest["worker"] == trips[0]["worker"]
    (start, end), (begins, ends) = times(generation), times(rest)
    assert begins <= max(times(each)[1] for each in trips) + 0.05 * (end - start)
    assert end - ends < 0.05 * (end - start)


def test_failures_are_kept_whatever_the_sampling(evoherd, receiver, oven):
    env = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": 0}
    evoherd("run", "oven.toml", *oven(0), env=receiver.env | env)
    wait_until(lambda: receiver.spans, "spans")
    assert {(each["span"].name, each["genome"]) for each in receiver.spans} == {
        ("failure", "[0.75]")
    }


@pytest.mark.parametrize(
    ("fault", "event"),
    [(signal.SIGKILL, "a batch was lost"), (signal.SIGSTOP, "a late batch was copied")],
)
def test_a_lost_or_copied_batch_is_an_event_with_its_worker(evoherd, receiver, oven, fault, event):
    coordinator = evoherd.coordinator(env=receiver.env | {"OTEL_BSP_SCHEDULE_DELAY": 100})
    cluster = "--coordinator", coordinator.url
    doomed = evoherd.worker(coordinator, "--name", "doomed", *oven(0.2))
    copies = f"problem.copies={json.dumps(fault == signal.SIGSTOP)}"
    evoherd(
        "run", "oven.toml", "--set", "algorithm.initial=[]", "--set", copies, "--detach", *cluster
    )
    wait_until(lambda: len(receiver.named("trip")) > 2, "some answers")
    doomed.send_signal(fault)
    evoherd.worker(coordinator, *oven(0.02))
    (generation,) = wait_until(lambda: receiver.named("generation"), "the generation's span")
    doomed.kill()
    events = {
        (each.name, pair.value.string_value)
        for each in generation["span"].events
        for pair in each.attributes
        if pair.key == "worker"
    }
    assert (event, "doomed") in events
