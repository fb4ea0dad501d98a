//! Outages and sick workers change when work is done, and never what the result is.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use evoherd::{EvaluationError, Evaluator, Experiment, Genome, LocalCluster, Params, Score, State};
use serde_json::json;

use super::{FRAGILE, Game, assert_same, remove, run};
use crate::stage::{GAME, Stage};
use crate::support::{wait_for, wait_until};

const SMALL: &str = "[algorithm]\npopulation = 10\nmutation_rate = 1.0\n[stop]\ngenerations = 5";
const OUTAGE: &str = "[ -e outage ] && after 40 && fail 'no licence\\u001b[2J' && continue";

fn get(url: &str, path: &str) -> String {
    let mut socket = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
    write!(socket, "GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n").unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    answer
}

fn outlast_an_outage(flags: &str) {
    let game = Game::new(SMALL, &[OUTAGE, FRAGILE]);
    let calm = game.calm(flags);
    assert_eq!(calm["failures"][0]["message"], "the bridge fell");
    for slots in [1, 4] {
        let sandbox = game.sandbox();
        sandbox.write("outage", "");
        let mut process = sandbox.spawn(&run(slots, &format!("{flags} --json")));
        process.wait_for_stderr("no licence");
        wait_until("the experiment to wait and say why", || {
            let status = sandbox.json("status 1");
            status["state"] == "waiting" && status["message"].to_string().contains("no licence")
        });
        remove(&sandbox, "outage");
        let output = process.wait().expect(0);
        assert_same(&output.json(), &calm);
        for cause in ["no licence", "the bridge fell"] {
            let lines = output.stderr.lines().filter(|line| line.starts_with("A try failed"));
            assert_eq!(lines.filter(|line| line.contains(cause)).count(), 1, "{}", output.stderr);
        }
        assert_eq!(output.stderr.matches("the bridge fell").count(), 1, "{}", output.stderr);
        assert!(!output.stderr.contains('\u{1b}'));
        sandbox.run("status 1").expect(0).prints("no licence").prints(" witness");
        sandbox.run("status 1 --json").expect(0).says("no licence");
    }
}

#[test]
fn an_outage_only_makes_a_cached_experiment_wait() {
    outlast_an_outage("--seeds 2");
}

#[test]
fn an_outage_only_makes_an_experiment_without_a_cache_wait() {
    outlast_an_outage("--seeds 2 --set algorithm.cache=false");
}

#[test]
fn an_outage_only_makes_a_noisy_experiment_wait() {
    outlast_an_outage("--seeds 2 --set problem.noisy=true --set problem.champion_samples=4");
}

/// One worker of four falls sick, is shown, and recovers while the others are held.
fn bench_one_of_four(symptom: &str) {
    let sicken = format!("[ $1. = dave. ] && [ -e flu ] && after 30 && {symptom}");
    let hold = "[ $1. != dave. ] && after 150 && while [ -e hold ]; do sleep 0.05; done";
    let game = Game::new(SMALL, &[&sicken, hold, FRAGILE]);
    let stage = Stage::with(game.sandbox(), "");
    ["flu", "hold"].into_iter().for_each(|name| stage.sandbox.write(name, ""));
    let _workers = ["ann", "bob", "cleo", "dave"].map(|name| {
        stage.worker(&format!("--slots 1 --name {name} --evaluator 'game=sh game.sh {name}'"))
    });
    let id = stage.submit("game.toml --seeds 6");
    let sick = || {
        let workers = stage.json("workers").as_array().unwrap().clone();
        Vec::from_iter(workers.into_iter().filter(|worker| worker["sick"] != json!([])))
    };
    let found = wait_for("a sick worker", || Some(sick()).filter(|found| !found.is_empty()));
    let [worker] = &found[..] else { panic!("{found:?}") };
    let sickness = &worker["sick"][0];
    assert_eq!((&worker["name"], &sickness["experiment"]), (&json!("dave"), &json!(id)));
    assert!(sickness["cause"].to_string().contains("disk full"), "{worker}");
    assert!(worker["broken"]["game"].to_string().contains("disk full"), "{worker}");
    let shown = stage.run("workers").expect(0);
    shown.prints("dave is sick for game in experiment 1").prints("disk full");
    let url = &stage.coordinator.url;
    let metrics = get(url, "/metrics");
    assert!(metrics.contains("\nevoherd_sick_workers 1"), "{metrics}");
    let witnesses = metrics.lines().find_map(|line| line.strip_prefix("evoherd_witnesses_total "));
    assert!(witnesses.unwrap().parse::<f64>().unwrap() >= 1.0);
    if cfg!(feature = "dashboard") {
        let page = get(url, "/");
        assert!(page.contains("1 sick") && page.contains("disk full"), "{page}");
        wait_until("the cause on the page", || get(url, "/experiments/1").contains("disk full"));
    }

    remove(&stage.sandbox, "flu");
    wait_until("the worker to be taken back", || sick().is_empty());
    remove(&stage.sandbox, "hold");
    let output = stage.run("wait 1 --json").expect(0).says("disk full");
    assert_same(&output.json(), &game.calm("--seeds 6"));
}

#[test]
fn a_worker_that_answers_errors_is_benched_and_taken_back() {
    bench_one_of_four("fail 'disk full' && continue");
}

#[test]
fn a_worker_whose_program_exits_is_benched_and_taken_back() {
    bench_one_of_four("echo 'disk full' >&2 && exit 3");
}

#[test]
fn a_slip_in_one_experiment_leaves_the_evaluator_sound_for_the_next() {
    let raise = "case $line in *levle*) echo 'KeyError: level' >&2; exit 1; esac";
    let game = Game::new(SMALL, &[raise, FRAGILE]);
    let stage = Stage::with(game.sandbox(), "");
    let _workers = [1, 2].map(|slots| stage.worker(&format!("--slots {slots} {GAME}")));
    let slip = stage.run("run game.toml --set problem.params.levle=3");
    slip.expect(1).says("KeyError: level").says("evoherd resume 1");
    assert_same(&stage.json("run game.toml"), &game.calm(""));
    for worker in stage.json("workers").as_array().unwrap() {
        assert_eq!((&worker["sick"], &worker["broken"]), (&json!([]), &json!({})));
    }
}

#[test]
fn a_simulator_that_crashes_on_half_of_all_genomes_gives_one_answer_on_any_slots() {
    let crash = "[ $((gene % 2)) = 0 ] && echo 'bad mesh' >&2 && exit 9";
    let game = Game::new("[algorithm]\npopulation = 10\n[stop]\ngenerations = 1", &[crash]);
    // The first genomes all crash, so a fresh program has never answered when it does.
    let flags = "--seeds 4 --set algorithm.initial=[[2],[4],[6],[8],[1]]";
    let calm = game.calm(flags);
    assert!(calm["runs"][0]["failures"].as_u64() >= Some(4), "{calm}");
    for slots in [2, 8] {
        let output = game.sandbox().run(&run(slots, &format!("{flags} --json")));
        assert_same(&output.expect(0).says("bad mesh").json(), &calm);
    }
}

#[test]
fn an_embedded_experiment_pauses_when_an_outage_outlasts_its_patience() {
    let game = Game::new(SMALL, &[OUTAGE, FRAGILE]);
    let sandbox = game.sandbox();
    sandbox.write("outage", "");
    let output = sandbox.run(&run(2, "--patience 1 --json")).expect(1);
    let output = output.says("Experiment 1 is paused").says("Go on with: evoherd resume 1");
    let paused = output.says("--evaluator 'game=sh game.sh'").json();
    assert_eq!(paused["state"], "paused");
    assert!(paused["message"].to_string().contains("no licence"), "{paused}");
    remove(&sandbox, "outage");
    let resumed = sandbox.run(&format!("resume 1 {GAME} --json")).expect(0);
    assert!(!resumed.stderr.contains("no licence"), "{}", resumed.stderr);
    assert_same(&resumed.json(), &game.calm(""));
}

/// It scores as many genomes as it has licences.
struct Licensed(AtomicU32);

impl Evaluator for Licensed {
    fn evaluate(&self, genome: &Genome, _: u64, _: &Params) -> Result<Score, EvaluationError> {
        let take = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_sub(1));
        take.map_err(|_| "no licence")?;
        Ok(Score::new(genome.integers()?[0] as f64))
    }
}

#[tokio::test]
async fn a_local_cluster_gives_up_on_an_outage_after_its_patience() {
    let experiment = Experiment::from_file(Game::new(SMALL, &[]).sandbox().path("game.toml"));
    let builder = LocalCluster::builder().slots(1).patience(Duration::from_millis(300));
    let cluster = builder.evaluator("game", Licensed(25.into())).start().await.unwrap();
    let running = tokio::time::timeout(Duration::from_secs(120), cluster.run(experiment.unwrap()));
    let outcome = running.await.unwrap().unwrap();
    assert_eq!((outcome.state, outcome.runs[0].failures), (State::Paused, 0));
    assert!(outcome.message.contains("no licence"), "{}", outcome.message);
}
