# A worker image that runs the Python functions that clients send. docs/compose.md has the steps.
ARG EVOHERD_IMAGE=evoherd
# It must have the clients' minor release of Python, and glibc 2.36 or later.
ARG PYTHON_IMAGE=python:3.13-slim

FROM ${EVOHERD_IMAGE} AS evoherd

FROM ${PYTHON_IMAGE}
COPY requirements.txt /tmp/requirements.txt
RUN python3 -m pip install --no-cache-dir "cloudpickle>=3,<4" numpy --requirement /tmp/requirements.txt \
    && useradd --uid 10001 --user-group --no-log-init --create-home --home-dir /work evoherd
COPY --from=evoherd /usr/local/bin/evoherd /usr/local/bin/evoherd
COPY --from=evoherd /usr/local/share/evoherd/python /usr/local/share/evoherd/python
ENV PYTHONPATH=/usr/local/share/evoherd/python EVOHERD_ALLOW_PYTHON=true
USER 10001:10001
WORKDIR /work
HEALTHCHECK --interval=5s --timeout=10s --start-period=30s CMD ["evoherd", "health"]
ENTRYPOINT ["evoherd"]
CMD ["worker"]
