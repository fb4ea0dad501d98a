# Workers for a coordinator on another machine. From the top folder, which has .env and tls/cert.pem:
#
#   docker compose --env-file .env -f deploy/compose/workers.yml up -d

name: evoherd-workers

services:
  worker:
    image: ${EVOHERD_WORKER_IMAGE:-${EVOHERD_IMAGE:-evoherd}}
    pull_policy: never
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 15s
    logging: { driver: json-file, options: { max-size: 10m, max-file: "3" } }
    # A worker opens no port, and this way it has its machine's name and routes.
    network_mode: host
    extends: { file: reach.yml, service: peer-shared }
    command: worker
    environment:
      EVOHERD_COORDINATOR: ${EVOHERD_COORDINATOR:?set it in .env, as https://HOST:7433}
      EVOHERD_TOKEN: ${EVOHERD_TOKEN:?set it in .env, as the coordinator has it}
      EVOHERD_SLOTS: ${EVOHERD_SLOTS:-}
    restart: unless-stopped
