# Adds Jaeger, Prometheus and Grafana. From the top folder, to which these paths are relative:
#
#   echo COMPOSE_FILE=docker-compose.yml:deploy/monitoring/compose.yml >>.env
#   docker compose up -d

x-traced: &traced
  environment:
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT-http://jaeger:4317}

services:
  coordinator:
    <<: *traced
    extends: { file: deploy/monitoring/access.yml, service: "coordinator${EVOHERD_TOKEN:+-with-token}" }
  worker: *traced

  jaeger:
    extends: { file: deploy/monitoring/access.yml, service: "jaeger${EVOHERD_TOKEN:+-with-token}" }
    # Later versions lack the API that Grafana's search calls.
    image: ${JAEGER_IMAGE:-jaegertracing/jaeger:2.20.0}
    restart: unless-stopped

  prometheus:
    extends: { file: deploy/monitoring/access.yml, service: "prometheus${EVOHERD_TOKEN:+-with-token}" }
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.15.1}
    # Prometheus takes a credential only from a file.
    entrypoint:
      - sh
      - -c
      - printf %s "$$EVOHERD_TOKEN" >/tmp/token && exec prometheus "$$@"
      - prometheus
    command: --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
    environment:
      EVOHERD_TOKEN: ${EVOHERD_TOKEN:-}
    volumes:
      - ./deploy/monitoring/prometheus${EVOHERD_ADDRESS:+-tls}.yml:/etc/prometheus/prometheus.yml:ro
      - metrics:/prometheus
    restart: unless-stopped

  # It has no volume: Grafana reads its password only when it makes its database, and would keep an
  # old token.
  grafana:
    extends: { file: deploy/monitoring/access.yml, service: "grafana${EVOHERD_TOKEN:+-with-token}" }
    image: ${GRAFANA_IMAGE:-grafana/grafana:13.2.4}
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/evoherd.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./deploy/monitoring/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/monitoring/grafana/datasources:/etc/grafana/provisioning/datasources:ro
    restart: unless-stopped

volumes:
  metrics:
