# A worker image with your own simulator: start from what the simulator needs, and add evoherd.
#
#   docker build -t my-worker deploy/simulator
#   echo EVOHERD_WORKER_IMAGE=my-worker >>.env && docker compose up -d
ARG EVOHERD_IMAGE=evoherd
# Any image with glibc 2.36 or later: Debian 12, Ubuntu 24.04, but not Alpine.
ARG PYTHON_IMAGE=python:3.13-slim

FROM ${EVOHERD_IMAGE} AS binary

FROM ${PYTHON_IMAGE}
COPY --from=binary /usr/local/bin/evoherd /usr/local/bin/evoherd
WORKDIR /simulator
COPY throw.py .
ENV EVOHERD_EVALUATOR="throw@1=python3 throw.py"
USER 10001:10001
HEALTHCHECK --interval=5s --timeout=10s --start-period=30s CMD ["evoherd", "health"]
ENTRYPOINT ["evoherd"]
CMD ["worker"]
