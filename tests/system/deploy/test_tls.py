"""The certificate that docs/security.md makes, used as that page says."""

import re

from conftest import ROOT, execute


def test_the_manuals_certificate_serves_workers_and_clients(evoherd, tmp_path):
    manual = (ROOT / "docs/security.md").read_text()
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


def test_a_default_certificate_and_an_encrypted_key_are_named(evoherd, tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    files = "-keyout key.pem -out cert.pem"
    tls = "--tls-cert", "cert.pem", "--tls-key", "key.pem"
    execute("bash", "-ec", f"{make} -passout pass:secret {files}", cwd=tmp_path)
    refusal = evoherd("coordinator", "--listen", "127.0.0.1:0", *tls, status=2).stderr
    assert "encrypted with a passphrase" in refusal

    execute("bash", "-ec", f"{make} -nodes {files}", cwd=tmp_path)
    port = evoherd.coordinator(*tls).url.rsplit(":", 1)[1]
    access = "--coordinator", f"https://localhost:{port}", "--tls-ca", "cert.pem"
    refusal = evoherd("list", *access, "--patience", 0, status=None).stderr
    assert "basicConstraints=CA:FALSE" in refusal
