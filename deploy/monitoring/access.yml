# Who gets in. compose.yml takes the `-with-token` form of each service if EVOHERD_TOKEN is set.
# Jaeger and Prometheus ask for no password, so with a token they are reached only through Grafana.

services:
  coordinator:
    environment:
      EVOHERD_TRACE_VIEWER: http://127.0.0.1:${JAEGER_PORT:-16686}
  coordinator-with-token: {}

  jaeger:
    ports: ["127.0.0.1:${JAEGER_PORT:-16686}:16686"]
  jaeger-with-token: {}

  prometheus:
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
  prometheus-with-token: {}

  grafana:
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
  grafana-with-token:
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "false"
      GF_SECURITY_ADMIN_PASSWORD: ${EVOHERD_TOKEN:-}
