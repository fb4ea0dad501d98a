"""The dashboard and the report in headless Chromium.

Every test also fails on an error in the console, or on a request to a host that it did not start.
"""

import json
import shutil
import sys
import urllib.parse
from xml.etree import ElementTree

import pytest
from conftest import Evoherd, Processes, fetch, free_port, wait_until
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

MARKUP = "<script>alert(1)</script><img src=x>"
SLOW = ("onemax", "--set", "problem.delay_ms=50", "--set", "algorithm.population=8")
ENDLESS = ("--set", "stop.generations=100000", "--set", "problem.bits=2000")
PRESETS = ["car-obstacles", "grid", "tiletroop", "tiletroop-match", "racer"]
RING = "30,0,6,6\n60,0,6,6\n90,30,6,6\n60,60,6,6\n0,60,6,6\n-30,30,6,6\n0,0,6,6\n"
SVG = "{http://www.w3.org/2000/svg}"


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.hosts, self.excused = set(), []

    def open(self, url):
        self.hosts.add(urllib.parse.urlsplit(url).netloc)
        self.driver.get(url)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def count(self, selector):
        return self.run("return document.querySelectorAll(arguments[0]).length", selector)

    def find(self, selector):
        wait_until(lambda: self.count(selector), selector)
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def part(self, name):
        return self.find(f"[data-part={name}]")

    def sees(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, text):
        for _ in range(60):
            self.press(Keys.TAB)
            if self.run("return document.activeElement.innerText") == text:
                return
        pytest.fail(f"the keyboard does not reach {text}")

    def picture(self):
        return self.run("return document.querySelector('canvas').toDataURL()")

    def emulate(self, width=1280, theme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def save(self, figure):
        """Saves a chart as a user does, and reads the file as strict XML."""
        self.find(f"#{figure} .save").send_keys(Keys.ENTER)
        file = self.downloads / f"evoherd-{figure}.svg"
        wait_until(lambda: file.stat().st_size, file.name)
        return ElementTree.parse(file).getroot()

    def check(self):
        complaints = [entry["message"] for entry in self.driver.get_log("browser")]
        assert not [each for each in complaints if not any(it in each for it in self.excused)]
        events = [
            json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")
        ]
        requests = [
            urllib.parse.urlsplit(event["params"]["request"]["url"])
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        assert requests
        assert {
            url.netloc for url in requests if url.scheme.startswith(("http", "ws"))
        } <= self.hosts


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "headless",
        "no-sandbox",
        "disable-gpu",
        "disable-dev-shm-usage",
        "no-proxy-server",
    ]:
        options.add_argument(f"--{flag}")
    options.add_argument(
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    )
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def browser(driver, tmp_path, processes):
    """It asks for `processes` so that it leaves a page before the page's coordinator stops."""
    browser = Browser(driver, tmp_path)
    browser.emulate()
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path)}
    driver.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    yield browser
    driver.get("about:blank")
    browser.check()


@pytest.fixture(scope="module")
def gallery(binary, tmp_path_factory):
    """A coordinator with a finished experiment of each of PRESETS."""
    with Processes(
        tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("gallery")
    ) as processes:
        evoherd = Evoherd(binary, processes)
        coordinator = evoherd.coordinator()
        evoherd.worker(coordinator)
        settings = ("--seeds", 2, "--set", "stop.generations=6", "--set", "record=lineage")
        # Seven laps of a real circuit take a minute to replay, even at the highest speed.
        (evoherd.folder / "ring.csv").write_text(RING)
        own = {"racer": ("--set", 'problem.tracks=["ring.csv"]')}
        for preset in PRESETS:
            url = ("--coordinator", coordinator.url)
            evoherd("run", preset, *settings, *own.get(preset, ()), *url)
        yield coordinator


def test_a_live_run_is_followed_and_a_killed_worker_shows(browser, evoherd, coordinator):
    browser.open(coordinator.url)
    browser.run("window.neverReloaded = true")
    browser.sees("#workers", f"evoherd worker --coordinator {coordinator.url}")
    browser.sees("#experiments", "evoherd run racer")

    # This one's simulations are so slow that it must die with one in hand.
    doomed = evoherd.worker(coordinator, "--slots", 2, "--name", "doomed")
    evoherd(
        "run",
        "onemax",
        "--set",
        "problem.delay_ms=600000",
        "--detach",
        "--coordinator",
        coordinator.url,
    )
    browser.find("#timeline rect.running")
    browser.sees("#figures", "2 / 2")
    doomed.kill()
    browser.sees("#timeline", "doomed · 2 slots · lost")
    assert browser.count("#timeline g.lost rect.lost") >= 1
    browser.sees("#figures", "1 lost")
    evoherd("cancel", 1, "--coordinator", coordinator.url)

    evoherd.worker(coordinator, "--slots", 4, "--name", "steady")
    evoherd("run", *SLOW, *ENDLESS, "--detach", "--coordinator", coordinator.url)
    browser.find("#timeline g:not(.lost) rect.done")
    assert browser.run("return window.neverReloaded")
    assert "doomed" in "".join(browser.save("timeline").itertext())

    browser.find("#experiment-2 a").click()
    browser.find("#fitness svg.chart")
    curve = "return document.querySelector('#fitness svg.chart').dataset.readout"
    early = browser.run(curve)
    wait_until(lambda: browser.run(curve) != early, "the curve to grow")

    browser.excused = ["net::ERR_"]
    coordinator.kill()
    coordinator.wait()
    browser.sees(".alarm", "The coordinator is gone")
    evoherd.coordinator(data=coordinator.data, listen=coordinator.url.removeprefix("http://"))
    wait_until(lambda: not browser.text(".alarm"), "the page to recover")


def test_the_keyboard_pauses_resumes_and_cancels(browser, evoherd, coordinator):
    evoherd.worker(coordinator, "--slots", 2)
    evoherd("run", *SLOW, *ENDLESS, "--detach", "--coordinator", coordinator.url)
    browser.open(f"{coordinator.url}/experiments/1")
    browser.tab_to("Pause")
    browser.press(Keys.ENTER)
    browser.sees("#heading .badge", "paused")
    assert browser.run("return document.activeElement.innerText") == "Resume"
    browser.press(Keys.ENTER)
    browser.sees("#heading .badge", "running")
    browser.tab_to("Cancel…")
    browser.press(Keys.ENTER)
    browser.tab_to("Cancel the experiment")
    browser.press(Keys.ENTER)
    browser.sees("#heading .badge", "cancelled")
    assert evoherd.json("status", 1, "--coordinator", coordinator.url)["state"] == "cancelled"


def test_an_update_keeps_focus_scroll_and_a_playing_replay(browser, evoherd, coordinator):
    worker = evoherd.worker(coordinator, "--slots", 1)
    evoherd("run", "car", "--set", "stop.generations=3", "--coordinator", coordinator.url)
    worker.stop()
    browser.open(f"{coordinator.url}/experiments/1")
    browser.sees("[data-part=play]", "Pause")
    Select(browser.part("speed")).select_by_visible_text("0.25×")
    place = "return [scrollY, document.activeElement.dataset.part]"
    browser.run("document.querySelector('[data-part=play]').focus(); scrollTo(0, 150)")
    browser.run("document.querySelector('canvas').mark = true")

    evoherd("extend", 1, "--seeds", 2, "--detach", "--coordinator", coordinator.url)
    browser.sees("#heading .badge", "waiting")
    evoherd.worker(coordinator, "--slots", 1)
    browser.sees("#figures", "2 / 2")
    browser.sees("#heading .badge", "finished")
    assert browser.run(place) == [150, "play"]
    assert browser.run("return document.querySelector('canvas').mark")
    before = browser.picture()
    wait_until(lambda: browser.picture() != before, "the replay to go on")


@pytest.mark.parametrize("preset", PRESETS)
def test_a_replay_plays(browser, gallery, preset):
    browser.open(f"{gallery.url}/experiments/{PRESETS.index(preset) + 1}/runs/0/1")
    browser.sees("[data-part=play]", "Pause")
    if preset == "racer":
        browser.sees("[data-part=title]", "The champion")
        browser.part("champion").click()
        browser.sees("[data-part=title]", "Generation 0")
    first = browser.picture()
    wait_until(lambda: browser.picture() != first, "the picture to move")
    Select(browser.part("speed")).select_by_visible_text("32×")
    browser.sees("[data-part=title]", "Generation 6")
    browser.sees("[data-part=play]", "Play")

    browser.part("generation").send_keys(Keys.HOME, Keys.RIGHT, Keys.RIGHT)
    browser.sees("[data-part=title]", "Generation 2")
    end = browser.picture()
    browser.part("time").send_keys(Keys.HOME)
    assert browser.picture() != end
    browser.part("champion").send_keys(Keys.SPACE)
    browser.sees("[data-part=title]", "The champion")


def test_a_car_is_drawn_to_its_finish_and_can_be_followed(browser, evoherd, public_data):
    track = f"problem.track={public_data}/tracks/Monza.csv"
    known = ("--set", 'algorithm.initial=["0x70A0A5"]', "--set", "stop.generations=0")
    evoherd("run", "car", "--set", track, *known, "--set", "algorithm.population=4")
    viewer = evoherd.start("dashboard", "--listen", "127.0.0.1:0")
    browser.open(wait_until(viewer.output, "its address").strip() + "experiments/last")
    browser.sees("[data-part=play]", "Pause")
    browser.part("play").click()
    browser.part("time").send_keys(Keys.END)
    browser.sees("[data-part=caption]", "0 driving")
    browser.sees("[data-part=caption]", "0x70A0A5, fitness 443.1, finished at 250.90 s")
    assert browser.part("follow").is_selected()
    red_in_the_middle = """
        const canvas = document.querySelector("canvas");
        const middle = [canvas.width / 2, canvas.height / 2];
        const [red, green] = canvas.getContext("2d").getImageData(...middle, 1, 1).data;
        return red > 200 && green < 100;"""
    browser.excused = ["willReadFrequently"]
    assert browser.run(red_in_the_middle)
    browser.part("follow").click()
    assert not browser.run(red_in_the_middle)


def test_a_racers_champion_has_ghosts_and_its_sensors_are_drawn(browser, evoherd):
    outcome = evoherd.json("run", "racer", "--set", "stop.evaluations=1500")
    (lap,) = outcome["champion"]["details"]["laps"]
    evoherd("report", "last", "--output", "report.html")
    browser.open((evoherd.folder / "report.html").as_uri())
    browser.sees("[data-part=play]", "Pause")
    browser.part("play").click()
    browser.part("time").send_keys(Keys.HOME, *[Keys.PAGE_UP] * 3)
    browser.sees("[data-part=caption]", f"lap of {lap['time']:.2f} s\nGeneration 0: ")
    browser.sees("[data-part=caption]", " · 3: ")
    browser.sees("[data-part=legend]", "leaders of early generations")
    assert '"path"' not in browser.text("#champion")
    sensor_pixels = """
        const canvas = document.querySelector("canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const isSensor = (_, at) => at % 4 == 0 && String(data.slice(at, at + 3)) == "14,163,113";
        return data.filter(isSensor).length;"""
    browser.excused = ["willReadFrequently"]
    assert browser.run(sensor_pixels) > 20


def test_a_report_works_offline_and_keeps_names_as_text(browser, evoherd):
    track = evoherd.folder / "a<b>&.csv"
    track.write_text(RING)
    (evoherd.folder / "named.toml").write_text(
        f"name = '{MARKUP}'\nseeds = 3\n[problem]\nkind = 'car'\n[stop]\ngenerations = 5\n"
        f"[sweep]\nproblem.track = ['{track.name}']\nalgorithm.profile = ['published', 'tuned']"
    )
    evoherd("run", "named.toml")
    evoherd("report", 1, "--output", "report.html")
    browser.open((evoherd.folder / "report.html").as_uri())
    assert browser.text("h1") == MARKUP
    assert browser.driver.title.startswith(MARKUP)
    assert (browser.count("script"), browser.count("img")) == (1, 0)
    assert "leader" in browser.text("#comparison")
    assert "population" in browser.text("#settings")
    browser.sees("[data-part=title]", "The champion")
    first = browser.picture()
    wait_until(lambda: browser.picture() != first, "the champion to drive")

    ActionChains(browser.driver).move_to_element(browser.find("#fitness-1 svg.chart")).perform()
    browser.sees("#readout", track.name)
    chart = browser.save("fitness-1")
    labels = [text.text for text in chart.iter(f"{SVG}text")]
    assert {"generation", "best fitness so far", f"track = {track.name}, profile = tuned"} <= set(
        labels
    )


def test_signing_in_and_what_another_site_can_do(browser, evoherd, processes):
    token = {"EVOHERD_TOKEN": "correct-horse-battery-staple"}
    coordinator = evoherd.coordinator(env=token)
    client = ("--coordinator", coordinator.url)
    evoherd("run", "car", "--set", f"name='{MARKUP}'", "--detach", *client, env=token)
    page = f"{coordinator.url}/experiments/1"
    browser.excused = ["status of 401", "status of 403"]
    browser.open(page)
    browser.find("#token").send_keys("guess", Keys.ENTER)
    browser.sees("#sign-in", "That is not the token")
    browser.find("#token").send_keys(token["EVOHERD_TOKEN"], Keys.ENTER)
    browser.sees("h1", MARKUP)
    assert browser.run("return document.cookie") == ""

    (evoherd.folder / "index.html").write_text(
        f'<link rel="icon" href="data:,"><a href="{page}">Look</a>'
        f'<form method="post" action="{page}/cancel"><button>Cancel</button></form>'
    )
    port = free_port()
    processes.start(sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port)
    wait_until(lambda: fetch(f"http://127.0.0.1:{port}"), "the other site")
    # Another port is the same site to a cookie, and another name is not.
    for host in ["127.0.0.1", "localhost"]:
        browser.open(f"http://{host}:{port}")
        browser.find("button").click()
        browser.sees("#fault", "other sites")
        browser.open(f"http://{host}:{port}")
        browser.find("a").click()
        browser.sees("h1", MARKUP)
    assert evoherd.json("status", 1, *client, env=token)["state"] == "waiting"

    browser.find(".bar button").click()
    browser.find("#token")


@pytest.mark.parametrize("path", ["", "experiments", "experiments/1", "experiments/2/runs/0/1"])
def test_a_page_fits_a_phone_and_follows_the_theme(browser, gallery, path):
    browser.emulate(width=360)
    browser.open(f"{gallery.url}/{path}")
    page = "document.documentElement"
    assert browser.run(f"return {page}.scrollWidth <= {page}.clientWidth")
    colours = """
        const labels = Array.from(document.querySelectorAll("svg.chart text:not(.paper *)"));
        const fills = labels.map((label) => getComputedStyle(label).fill);
        return [getComputedStyle(document.body).color, ...fills];"""
    light = browser.run(colours)
    browser.emulate(width=360, theme="dark")
    assert not set(light) & set(browser.run(colours))
