"""The certificate that docs/operating.md makes, used as that page says."""

import re

from conftest import ROOT, execute


def test_the_manuals_certificate_serves_workers_and_clients(evoherd, tmp_path):
    manual = (ROOT / "docs/operating.md").read_text()
    (command,) = re.findall(r"```sh\n(openssl req .*?)```", manual, re.DOTALL)
    execute("bash", "-ec", command, cwd=tmp_path)
    token = {"EVOHERD_TOKEN": "only-for-this-test"}
    coordinator = evoherd.coordinator("--tls-cert", "cert.pem", "--tls-key", "key.pem", env=token)
    port = coordinator.url.rsplit(":", 1)[1]
    access = ["--coordinator", f"https://localhost:{port}", "--tls-ca", "cert.pem"]
    evoherd.start("worker", *access, env=token)
    assert evoherd.json("run", "onemax", *access, env=token)["state"] == "finished"
    evoherd("health", *access)
    evoherd("health", "--coordinator", f"http://localhost:{port}", status=1)
