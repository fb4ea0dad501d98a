# Who can reach the coordinator. docker-compose.yml takes the `-shared` form of each service if
# EVOHERD_ADDRESS is set.

x-certificate: &certificate
  type: bind
  source: ${EVOHERD_TLS_FOLDER:-../../tls}/cert.pem
  target: /tls/cert.pem
  read_only: true
  bind: { create_host_path: false }

services:
  # With no token it is open, but only to its containers and to this machine. A token closes it.
  coordinator:
    command: coordinator --listen 0.0.0.0:7433 --data /data --allow-anonymous --allow-host coordinator
    ports: ["127.0.0.1:${EVOHERD_PORT:-7433}:7433"]
  peer:
    environment:
      EVOHERD_COORDINATOR: http://coordinator:7433

  # It refuses to start without a token.
  coordinator-shared:
    command: coordinator --listen 0.0.0.0:7433 --data /data --tls-cert /tls/cert.pem --tls-key /tls/key.pem
    ports: ["${EVOHERD_ADDRESS:-127.0.0.1}:${EVOHERD_PORT:-7433}:7433"]
    # These are for its health check.
    environment:
      EVOHERD_COORDINATOR: https://localhost:7433
      EVOHERD_TLS_CA: /tls/cert.pem
    volumes:
      - *certificate
      - <<: *certificate
        source: ${EVOHERD_TLS_FOLDER:-../../tls}/key.pem
        target: /tls/key.pem
  peer-shared:
    environment:
      EVOHERD_COORDINATOR: https://coordinator:7433
      EVOHERD_TLS_CA: /tls/cert.pem
    volumes: [*certificate]
