"""deploy/monitoring. Prometheus really runs; the settings of Grafana and Jaeger are only read."""

import json
from urllib.parse import urlsplit

import pytest
import yaml
from conftest import ROOT, free_port, wait_until

from .tools import query, sleeping_experiment

MONITORING = ROOT / "deploy/monitoring"
DASHBOARD = json.loads((MONITORING / "grafana/dashboards/evoherd.json").read_text())
SOURCES = yaml.safe_load((MONITORING / "grafana/datasources/evoherd.yml").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
TOKEN = "a-$token/with'odd\"signs"


@pytest.fixture
def monitored(stack):
    stack.env["COMPOSE_FILE"] += f":{MONITORING}/compose.yml"
    return stack


def test_every_query_of_the_dashboard_has_data_with_and_without_a_token(
    monitored, prometheus_image, tmp_path
):
    monitored.env |= {
        "PROMETHEUS_IMAGE": prometheus_image,
        "PROMETHEUS_PORT": free_port(),
        "OTEL_EXPORTER_OTLP_ENDPOINT": "",  # There is no Jaeger to send to.
    }
    services = ["coordinator", "worker", "prometheus"]
    monitored("up", "-d", *services)
    experiment = sleeping_experiment(tmp_path, seeds=20, generations=100_000, delay_ms=10)
    monitored.client("run", experiment.name, "--detach")

    assert len(TARGETS) >= 10
    for target in TARGETS:
        expression = target["expr"].replace("$__rate_interval", "20s")

        def has_data(expression=expression):
            values = query(monitored, expression)
            return values and not {"NaN", "+Inf"} & set(values)

        wait_until(has_data, f"data for {expression}", timeout=90)
    assert query(monitored, "evoherd_workers") == ["2"]

    # Only a scrape with the token can see the third worker.
    monitored.env["EVOHERD_TOKEN"] = TOKEN
    monitored("up", "-d", "--scale", "worker=3", *services)
    wait_until(lambda: query(monitored, "evoherd_workers") == ["3"], "a scrape with the token")


def rendered(stack):
    return json.loads(stack("config", "--format", "json").stdout)["services"]


def published(services):
    return {name: port["host_ip"] for name in services for port in services[name].get("ports", [])}


def test_a_token_leaves_only_ports_that_ask_for_it(monitored):
    services = rendered(monitored)
    names = ["coordinator", "grafana", "jaeger", "prometheus"]
    assert published(services) == dict.fromkeys(names, "127.0.0.1")
    assert services["grafana"]["environment"]["GF_AUTH_ANONYMOUS_ENABLED"] == "true"
    assert services["coordinator"]["environment"]["EVOHERD_TRACE_VIEWER"].endswith(":16686")

    monitored.env["EVOHERD_TOKEN"] = "secret"
    services = rendered(monitored)
    assert published(services) == dict.fromkeys(["coordinator", "grafana"], "127.0.0.1")
    assert "EVOHERD_TRACE_VIEWER" not in services["coordinator"]["environment"]
    grafana = services["grafana"]["environment"]
    assert grafana["GF_AUTH_ANONYMOUS_ENABLED"] == "false"
    assert grafana["GF_SECURITY_ADMIN_PASSWORD"] == "secret"


def test_the_services_name_each_other(monitored):
    services = rendered(monitored)
    for name in ("coordinator", "worker"):
        assert services[name]["environment"]["OTEL_EXPORTER_OTLP_ENDPOINT"] == "http://jaeger:4317"
    sources = {source["uid"]: source for source in SOURCES["datasources"]}
    assert all(urlsplit(source["url"]).hostname in services for source in sources.values())
    used = {panel["datasource"]["uid"] for panel in DASHBOARD["panels"] if "targets" in panel}
    assert used == {"prometheus"} and sources["prometheus"]["type"] == "prometheus"
