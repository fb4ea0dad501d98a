# docker compose up -d                        a coordinator, two workers, http://127.0.0.1:7433
# docker compose run --rm client run racer    any command, with the current folder mounted
#
# Put settings such as EVOHERD_REPLICAS=8 in a file named .env here, and run `up -d` again at any
# time. docs/compose.md lists them.

x-evoherd: &evoherd
  image: ${EVOHERD_IMAGE:-evoherd}
  pull_policy: never
  init: true # Reaps what a simulator leaves behind.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s # evoherd needs at most 10.
  logging: { driver: json-file, options: { max-size: 10m, max-file: "3" } }

x-settings: &settings
  EVOHERD_TOKEN: ${EVOHERD_TOKEN:-}
  EVOHERD_LOG_FORMAT: ${EVOHERD_LOG_FORMAT:-}
  EVOHERD_CLIENT_COMMAND: docker compose run --rm client

services:
  coordinator:
    <<: *evoherd
    build:
      context: .
      args: [BUILDER_IMAGE, RUNTIME_IMAGE, CARGO_PROFILE]
    extends: { file: deploy/compose/reach.yml, service: "coordinator${EVOHERD_ADDRESS:+-shared}" }
    environment: *settings
    volumes: ["data:/data"]
    healthcheck: { interval: 2s } # `up` waits for the first check.
    restart: unless-stopped

  worker:
    <<: *evoherd
    image: ${EVOHERD_WORKER_IMAGE:-${EVOHERD_IMAGE:-evoherd}}
    extends: { file: deploy/compose/reach.yml, service: "peer${EVOHERD_ADDRESS:+-shared}" }
    command: worker
    environment:
      <<: *settings
      EVOHERD_SLOTS: ${EVOHERD_SLOTS:-}
    cpus: ${EVOHERD_WORKER_CPUS:-0}
    deploy:
      replicas: ${EVOHERD_REPLICAS:-2}
    # So that a client can follow `up -d` at once, and workers stop before the coordinator does.
    depends_on:
      coordinator: { condition: service_healthy }
    restart: unless-stopped

  # It has no `depends_on`: `run` would then reset the scale, or replace the coordinator with one
  # that has this shell's settings.
  client:
    <<: *evoherd
    extends: { file: deploy/compose/reach.yml, service: "peer${EVOHERD_ADDRESS:+-shared}" }
    profiles: [client]
    # It becomes the owner of the mounted folder, so that it reads and writes files as that user.
    user: root
    cap_add: [SETGID, SETUID]
    entrypoint:
      - sh
      - -c
      - exec setpriv --reuid "$$(stat -c %u /work)" --regid "$$(stat -c %g /work)" --clear-groups evoherd "$$@"
      - evoherd
    environment: *settings
    volumes:
      - { type: bind, source: "${PWD:-.}", target: /work }
    healthcheck: { disable: true }

volumes:
  data:
