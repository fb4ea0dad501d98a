"""The pages that explain, compare and act, in headless Chromium."""

import sys
import urllib.parse

import pytest
from conftest import wait_until
from selenium.webdriver import Keys
from test_dashboard import RING, browser, driver  # noqa: F401

SIMULATOR = """
import json, sys

for line in sys.stdin:
    x = json.loads(line)["genome"]
    cost = 10 * (x["heat"] - 0.3) ** 2 + 3 * (x["time"] - 0.6) ** 2 + 0.8 * (x["pan"] == "iron")
    answer = {"fitness": cost, "smoke": x["music"]}
    if x["heat"] > 0.97:
        answer = {"fitness": None, "error": f"burnt at {x['heat']}"}
    print(json.dumps(answer), flush=True)
"""
EXPERIMENT = """
stop.evaluations = 600
[problem]
kind = "custom"
evaluator = "oven"
direction = "minimize"
measures = ["smoke"]
[problem.genes]
music = { kind = "real", min = 0.0, max = 1.0 }
time = { kind = "real", min = 0.0, max = 1.0 }
heat = { kind = "real", min = 0.0, max = 1.0 }
guests = { kind = "integer", min = 1, max = 40 }
pan = { kind = "choice", values = ["iron", "clay", "glass"] }
"""
KINDS = "--set", 'sweep.algorithm.kind=["de", "auto"]'


@pytest.fixture
def page(browser, evoherd):  # noqa: F811
    """A browser, with `.run_experiment(...)` and `.visit(path)` for a coordinator with a worker."""
    (evoherd.folder / "oven.py").write_text(SIMULATOR)
    (evoherd.folder / "oven.toml").write_text(EXPERIMENT)
    coordinator = evoherd.coordinator("--trace-viewer", "http://127.0.0.1:1/")
    evoherd.worker(coordinator, "--evaluator", f"oven={sys.executable} oven.py")
    browser.command = lambda *words: evoherd.json(*words, "--coordinator", coordinator.url)
    browser.visit = lambda path: browser.open(coordinator.url + path)
    return browser


def rows(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(row => row.innerText)"
    return [row.split() for row in page.run(script, f"{selector} tbody tr")]


@pytest.mark.parametrize("method", ["auto", "ga", "de"])
def test_of_five_genes_one_dominates_and_two_do_nothing(page, method):
    page.command("run", "oven.toml", "--set", f"algorithm.kind={method}")
    page.visit("/experiments/last")
    page.find("#genes").click()
    page.sees("#importance", "What matters to fitness")
    found = rows(page, "#importance")
    assert found[0][0] == "heat" and int(found[0][1]) > 70
    assert {row[0] for row in found if row[-1] == "effect"} == {"music", "guests"}
    assert page.count("figure svg.chart") == 10

    page.find("#values summary").click()
    page.find("#values a:last-child").click()
    page.sees("#importance", "What matters to smoke")
    assert [row[0] for row in rows(page, "#importance") if row[-1] != "effect"] == ["music"]


def test_the_genes_button_opens_the_best_variant_of_the_problem_that_is_shown(page):
    sweep = "--set", "sweep.problem.bits=[60, 80]", "--set", 'sweep.algorithm.kind=["random", "ga"]'
    page.command("run", "onemax", "--set", "stop.generations=20", *sweep)
    for path, variant in [("", 1), ("?problem=2", 3), ("/runs/2/1", 2)]:
        page.visit(f"/experiments/1{path}")
        page.find("#genes").click()
        page.sees("#importance", "What matters")
        assert page.driver.current_url.endswith(f"/experiments/1/genes/{variant}")


def test_no_label_is_black_in_the_dark_and_a_phone_sees_every_share(page):
    page.command("run", "oven.toml", "--set", "sweep.stop.evaluations=[50, 60]", *KINDS)
    page.emulate(width=360, theme="dark")
    black = """
        const labels = [...document.querySelectorAll("svg.chart text:not([fill], .paper *)")];
        const isBlack = (label) => getComputedStyle(label).fill == "rgb(0, 0, 0)";
        return [labels.length, labels.filter(isBlack)];"""
    for path in ["", "/genes/0"]:
        page.visit(f"/experiments/1{path}")
        count, unreadable = page.run(black)
        assert count > 3 and not unreadable
    table = page.find("#importance .scroll")
    assert table.get_property("scrollWidth") == table.get_property("clientWidth")


def test_a_run_has_its_methods_figures_its_failures_by_cause_and_a_link_to_its_traces(page):
    settings = "--set", "algorithm.kind=auto", "--set", "algorithm.population=200"
    (run,) = page.command("run", "oven.toml", *settings)["runs"]
    page.visit("/experiments/1/runs/0/1")
    page.sees("#step-size", "cma-es: step size")
    page.sees("#steady", "restarts\n0")
    assert run["failures"] > 5 and page.count("#failures .failure") == 1
    page.sees("#failures", f"among 5 of {run['failures']}")
    page.sees("#failures", "At least 5 failures, the first in seed 1")
    link = urllib.parse.unquote(page.find("#traces").get_attribute("href"))
    assert link.startswith("http://127.0.0.1:1/search?") and '"seed":"1"' in link

    page.find("#genes").click()
    page.sees("#left-out", "The shares leave them out")
    page.sees("#against-2 .legend", "no value")

    page.visit("/experiments/1")
    page.find("#fitness a[href*='scale=log']").click()
    wait_until(lambda: page.count("#fitness svg[aria-label*=logarithmic]"), "a log scale")


def test_an_experiments_page_reads_well_and_says_nothing_twice(page):
    burning = "--set", "problem.genes.heat.min=0.9", "--set", "algorithm.population=100"
    (run,) = page.command("run", "oven.toml", *burning)["runs"]
    page.visit("/experiments/1")
    assert page.text("#comparison h2") == "Summary"
    assert "`" not in page.text("#notes") and page.text("#notes code") == 'kind = "auto"'
    assert page.count("#settings code.entry") == 5
    music = str(run["best"]["genome"]["music"])
    assert page.text("#champion").count(music) == 1 and music in page.text("#champion .genome")
    assert page.text("main").count(page.text("#failures pre")) == 1


def test_charts_have_round_ticks_and_say_what_they_leave_out(page):
    page.command("run", "oven.toml", "--set", "algorithm.kind=annealing")
    page.visit("/experiments/1/genes/0")
    labels = "return [...document.querySelectorAll('#against-3 text')].map(own => own.textContent)"
    assert {"10", "20", "30", "40"} <= set(page.run(labels))

    burning = "--set", "problem.genes.heat.min=0.9", "--set", "algorithm.kind=annealing"
    assert page.command("run", "oven.toml", *burning)["runs"][0]["failures"] > 5
    for path in ["", "/runs/0/1"]:
        page.visit(f"/experiments/2{path}")
        page.sees("#diversity", "Each generation had one genome")

    page.command("run", "oven.toml", "--set", "problem.noisy=true")
    for path in ["", "/runs/0/1"]:
        page.visit(f"/experiments/3{path}")
        page.sees("#lead", "noisy scores include luck")

    met = "--set", "problem.measures=[]", "--set", "problem.constraints=['smoke']"
    silent = "--set", "problem.genes.music={kind = 'real', min = -2.0, max = -1.0}"
    page.command("run", "oven.toml", *met, *silent)
    page.visit("/experiments/4/runs/0/1")
    assert page.count("#history svg.chart") == 1 and not page.count("#violation")

    page.command("run", "oven.toml", "--set", "problem.genes.heat.min=0.99", "--detach")
    page.visit("/experiments/5")
    page.sees("#fitness", "Runs that have failed are not drawn")


def test_experiments_are_found_sorted_and_compared(page):
    for name, kind in [("Blind", "random"), ("another", "ga"), ("bred", "ga")]:
        settings = "--set", f"name={name}", "--set", f"algorithm.kind={kind}"
        best = page.command("run", "onemax", "--seeds", 8, *settings)["summary"][0]["best"]
    page.visit("/experiments?order=name")
    assert [row[1] for row in rows(page, "#experiments")] == ["another", "Blind", "bred"]
    page.sees("#experiment-3", f"fitness {best:.0f}")
    page.find("#search input").send_keys("B", Keys.ENTER)
    page.sees("#experiments h2", "2 experiments")
    for number in (1, 3):
        page.find(f"#experiment-{number} input").click()
    page.find("#compare button").click()
    page.sees("#comparison", "worse than the leader")
    assert page.text("#comparison td") == "experiment = 3, name = bred, kind = ga"
    assert page.count("#fitness .legend li") == 2
    page.sees("#fitness .legend", "name = Blind, kind = random")
    page.emulate(width=390)
    below_name = "return getComputedStyle(document.querySelector('td'), '::after').content"
    assert page.run(below_name) == '"leader"'
    heights = "return [...document.querySelectorAll('td .setting')].map(own => own.offsetHeight)"
    assert len(page.run(heights)) == 4 and max(page.run(heights)) < 30

    page.find("#fitness .legend li").send_keys(Keys.ENTER)
    assert page.count("#fitness polyline[visibility=hidden]") == 1
    page.visit("/compare?id=1")
    page.sees("#fault", "from 2 to 20 different experiments")


def test_a_phone_sees_each_experiments_best_result(page):
    page.command("run", "oven.toml", "--set", "algorithm.kind=random")
    page.command("run", "onemax", "--set", "name=onemax-against-the-baseline")
    page.emulate(width=390)
    page.visit("/experiments")
    page.sees("#experiment-1", "fitness\n0.00")
    right = "return document.querySelector(arguments[0]).getBoundingClientRect().right"
    assert page.run(right, "#experiment-1 td.number") <= page.run(right, "#experiments .scroll")


def test_the_settings_of_random_search_leave_out_the_keys_of_the_ga(page):
    outcome = page.command("run", "onemax", "--set", "algorithm.kind=random")
    assert "crossover" in outcome["settings"]["algorithm"]
    page.visit("/experiments/1")
    assert "population" in page.text("#settings") and "crossover" not in page.text("#settings")

    page.command("run", "onemax", "--set", 'sweep.algorithm.kind=["ga", "random", "annealing"]')
    page.visit("/experiments/2")
    assert ["tournament" in row for row in rows(page, "#settings")] == [True, False, False]


def test_a_sweep_has_a_heat_map_a_choice_of_problem_and_standings_while_it_runs(page):
    axes = ["problem.bits=[16, 40]", "algorithm.population=[10, 20]", "algorithm.elites=[0, 1, 2]"]
    sweep = [word for axis in axes for word in ("--set", f"sweep.{axis}")]
    page.command("run", "onemax", *sweep)
    page.visit("/experiments/1")
    page.sees("#comparison", "No difference can be clear with fewer than 8 seeds")
    assert page.count("#heat rect:has(title)") == 6 and len(rows(page, "#comparison")) == 6
    page.sees("#champion", "bits = 16")
    page.find("#problems summary").click()
    page.find("#problems a:last-child").click()
    page.sees("#champion", "bits = 40")

    endless = "--set", "stop.generations=100000", "--set", "stop.solved=false"
    slow = "--set", "problem.delay_ms=5", "--set", "problem.bits=2000"
    page.command("run", "onemax", *sweep[2:4], *endless, *slow, "--detach")
    page.visit("/experiments/2")
    page.sees("#standings", "this is no verdict")
    assert len(rows(page, "#standings")) == 2


def test_an_experiment_is_submitted_cloned_extended_and_deleted(page, tmp_path):
    def write(name, text):
        page.run("arguments[0].value = arguments[1]", page.find(f"#submit [name={name}]"), text)

    def submit():
        page.find("#submit button").click()

    track = tmp_path / "ring.csv"
    track.write_text(RING)
    text = "\nname = '</textarea>'\n[problem]\nkind = 'car'\ntrack = 'my/ring.csv'\n"
    page.excused = ["status of 400", "status of 409"]
    page.visit("/submit")
    write("text", text)
    write("overrides", "stop.generations=2")
    submit()
    page.sees("#refusal", "line 5: problem.track: choose the file ring.csv")
    page.find("#submit [name=files]").send_keys(str(track))
    submit()
    page.sees("#heading .badge", "finished")

    page.find("#clone").click()
    assert page.find("#submit [name=text]").get_property("value") == text
    write("overrides", "stop.generations=5")
    submit()
    page.sees("#heading", "experiment 2")
    clone = page.command("wait", 2)["runs"]

    page.visit("/experiments/1")
    page.find("#extend summary").click()
    page.find("#extend [name=time]").send_keys("soon", Keys.ENTER)
    page.sees("#refusal", "not `soon`")
    page.find("#extend [name=time]").clear()
    for field, words in [
        ("evaluations", "give “Generations”"),
        ("generations", "“Generations” is the new total"),
    ]:
        page.find(f"#extend [name={field}]").send_keys("1", Keys.ENTER)
        page.sees("#refusal", words)
        page.find(f"#extend [name={field}]").clear()
    page.find("#extend [name=generations]").send_keys("5", Keys.ENTER)
    wait_until(lambda: page.command("wait", 1)["runs"] == clone, "the extension")

    page.sees("#heading .badge", "finished")
    page.find("#delete summary").click()
    page.find("#delete button").click()
    page.sees("#experiments h2", "1 experiment")
    assert [each["id"] for each in page.command("list")] == [2]
