"""A coordinator behind a real nginx and a real Traefik, with the settings of deploy/proxy."""

import json
import re
import signal
import ssl
import time
import urllib.request

import pytest
from conftest import ROOT, execute, free_port, wait_until

TOKEN = {"EVOHERD_TOKEN": "only-for-this-test"}

NGINX = """
daemon off;
pid nginx.pid;
user root;
error_log stderr;
# A reload then cuts every stream at once.
worker_shutdown_timeout 10ms;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    include site.conf;
}
"""

GAME = """
algorithm.population = 4
stop.generations = 1

[problem]
kind = "custom"
evaluator = "game"
genome = { kind = "reals", length = 3, min = 0.0, max = 1.0 }
"""

# Each simulation takes as many seconds as the argument says, and lasts while `hold` exists.
EVALUATOR = """
import json, os, sys, time

for line in sys.stdin:
    genome = json.loads(line)["genome"]
    with open("calls", "a") as calls:
        calls.write(f"{genome}\\n")
    time.sleep(float(sys.argv[1]))
    while os.path.exists("hold"):
        time.sleep(0.02)
    print(json.dumps({"fitness": sum(genome)}))
"""


class Site:
    """A coordinator with a token, and the proxy in front of it."""

    def __init__(self, evoherd):
        self.evoherd, self.folder, self.port = evoherd, evoherd.folder, free_port()
        manual = (ROOT / "docs/security.md").read_text()
        (command,) = re.findall(r"```sh\n(openssl req .*?)```", manual, re.DOTALL)
        execute("bash", "-ec", command, cwd=self.folder)
        (self.folder / "game.toml").write_text(GAME)
        (self.folder / "game.py").write_text(EVALUATOR)
        self.coordinator = evoherd.coordinator(data="cluster", env=TOKEN)
        self.upstream = self.coordinator.url.removeprefix("http://")
        self.url = f"https://localhost:{self.port}"
        self.access = ("--coordinator", self.url, "--tls-ca", "cert.pem")

    def settings(self, name):
        text = (ROOT / "deploy/proxy" / name).read_text()
        text = re.sub(r":?\b443\b", f"127.0.0.1:{self.port}", text)
        text = text.replace("127.0.0.1:7433", self.upstream)
        return text.replace("/etc/evoherd", str(self.folder))

    def nginx(self, edit=lambda text: text):
        (self.folder / "nginx.conf").write_text(NGINX)
        (self.folder / "site.conf").write_text(edit(self.settings("nginx.conf")))
        return self.proxy("nginx", "-e", "stderr", "-p", self.folder, "-c", "nginx.conf")

    def traefik(self):
        offline = "global:\n  checkNewVersion: false\n  sendAnonymousUsage: false\n"
        (self.folder / "traefik.yml").write_text(self.settings("traefik.yml") + offline)
        (self.folder / "traefik-routes.yml").write_text(self.settings("traefik-routes.yml"))
        return self.proxy("traefik", "--configFile", "traefik.yml")

    def proxy(self, *command):
        process = self.evoherd.processes.start(*command)
        wait_until(lambda: self.page("/healthz") == "ok\n", "the proxy")
        return process

    def page(self, path):
        context = ssl.create_default_context(cafile=self.folder / "cert.pem")
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        headers = {"Authorization": f"Bearer {TOKEN['EVOHERD_TOKEN']}"}
        request = urllib.request.Request(self.url + path, headers=headers)
        with urllib.request.build_opener(*handlers).open(request, timeout=60) as response:
            return response.read().decode()

    def start(self, *arguments):
        return self.evoherd.start(*arguments, *self.access, env=TOKEN)

    def worker(self, seconds):
        return self.start("worker", "--slots", 4, "--evaluator", f"game=python3 game.py {seconds}")

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def ends_as_in_calm_weather(self, client, *experiment):
        assert client.wait(120) == 0, client.log()
        calm = self.evoherd.json("run", *experiment, "--evaluator", "game=python3 game.py 0")
        assert json.loads(client.output())["runs"] == calm["runs"]


@pytest.fixture
def site(evoherd):
    return Site(evoherd)


@pytest.mark.parametrize("proxy", [Site.nginx, Site.traefik])
def test_a_worker_and_a_watcher_wait_out_the_proxys_error_page(site, evoherd, proxy):
    proxy(site)
    assert "<html" in site.page("/")
    (site.folder / "hold").touch()
    worker, client = site.worker(0), site.start("run", "game.toml", "--json")
    wait_until(lambda: len(site.calls()) == 4, "every slot to start")
    site.coordinator.kill()
    site.coordinator.wait()
    wait_until(lambda: "HTTP 502" in worker.log(), "the worker to meet the page")
    late = evoherd("list", *site.access, env=TOKEN, status=1)
    assert "HTTP 502" in late.stderr
    evoherd.coordinator(data="cluster", listen=site.upstream, env=TOKEN)
    wait_until(lambda: "held=4" in worker.log(), "the worker to come back")
    (site.folder / "hold").unlink()
    assert client.wait(120) == 0, client.log()
    assert len(set(site.calls())) == len(site.calls())
    site.ends_as_in_calm_weather(client, "game.toml")


def test_simulations_of_3_s_run_once_though_the_stream_is_cut_every_2_s(site):
    nginx = site.nginx()
    worker, client = site.worker(3), site.start("run", "game.toml", "--json")
    for _ in range(30):
        time.sleep(2)
        if client.poll() is not None:
            break
        nginx.send_signal(signal.SIGHUP)
    assert client.poll() == 0, client.log()
    assert worker.log().count("held=") >= 2
    assert len(set(site.calls())) == len(site.calls())
    assert json.loads(client.output())["usage"]["retries"] == 0
    site.ends_as_in_calm_weather(client, "game.toml")


@pytest.mark.parametrize("is_limited", [True, False])
def test_nginxs_limit_on_a_request_cuts_streams_and_changes_no_result(site, is_limited):
    site.nginx(lambda text: text.replace("client_max_body_size 0;", "") if is_limited else text)
    # Its scores come to 2.4 MB.
    experiment = ["onemax", "--set", "algorithm.population=3000", "--set", "stop.generations=99"]
    experiment += ["--set", "algorithm.cache=false", "--set", "problem.bits=256"]
    worker, client = site.worker(0), site.start("run", *experiment, "--json")
    site.ends_as_in_calm_weather(client, *experiment)
    assert ("no connection" in worker.log()) == is_limited


def test_a_wrong_token_a_wrong_address_and_a_refused_upload_name_their_cause(site, evoherd):
    nginx = site.nginx(lambda text: text.replace("client_max_body_size 0;", ""))
    for command in "worker", "list":
        refused = evoherd(command, *site.access, env={"EVOHERD_TOKEN": "wrong"}, status=1)
        assert "the token is missing or wrong" in refused.stderr
    rows = ("." * 1500 + "\n") * 1500
    (site.folder / "large.map").write_text(f"type octile\nheight 1500\nwidth 1500\nmap\n{rows}")
    places = ("--set", "problem.start=[0,0]", "--set", "problem.goal=[9,9]")
    submit = ("run", "grid", "--set", "problem.map=large.map", *places, *site.access)
    assert "client_max_body_size" in evoherd(*submit, env=TOKEN, status=2).stderr
    nginx.stop()

    site.nginx(lambda text: text.replace("grpc_pass grpc://evoherd;", "return 404;"))
    for command in "worker", "list":
        assert "HTTP 404" in evoherd(command, *site.access, env=TOKEN, status=1).stderr
