//! Large messages on slow links. Each scene takes longer than a peer may be silent.

use std::time::Duration;

use evoherd_proto::v1::Scores;

use super::relay::Relay;
use crate::imitation::{Imitation, Raw, hello};
use crate::stage::Stage;
use crate::support::{Signal, wait_until};

const ONE_GENERATION: &str = "--set stop.generations=0 --set algorithm.cache=false";

/// The scenes do little but wait, so they run side by side however few the cores are.
#[test]
fn bytes_that_move_are_life_and_only_silence_is_not() {
    let scenes: [fn(); 7] = [
        a_map_of_4_mb_comes_from_a_client,
        a_map_of_4_mb_reaches_a_worker,
        a_genome_of_1_mib_reaches_a_worker,
        a_large_answer_comes_from_a_worker,
        a_large_export_reaches_a_client,
        no_batch_expires_on_its_way_to_64_slots,
        a_client_notices_a_frozen_coordinator,
    ];
    std::thread::scope(|scope| scenes.into_iter().for_each(|scene| drop(scope.spawn(scene))));
}

/// Writes the map, and gives an experiment on it.
fn large_map(stage: &Stage) -> String {
    let rows = format!("{}\n", ".".repeat(2000)).repeat(2000);
    stage.sandbox.write("large.map", format!("type octile\nheight 2000\nwidth 2000\nmap\n{rows}"));
    let places = "--set problem.start=[0,0] --set problem.goal=[9,9]";
    format!("grid --set problem.map=large.map {places} {ONE_GENERATION}")
}

/// Runs an experiment on one worker behind the relay, which must never lose its stream or a batch.
fn finish_behind(stage: &Stage, megabits: f64, experiment: &str) {
    let relay = Relay::slow(&stage.coordinator.url, megabits);
    let _worker = stage.sandbox.worker(&relay.url, "--slots 1");
    let outcome = stage.json(&format!("run {experiment}"));
    assert_eq!((&outcome["usage"]["retries"], relay.connections()), (&0.into(), 1));
}

fn a_map_of_4_mb_comes_from_a_client() {
    let stage = Stage::new();
    let relay = Relay::slow(&stage.coordinator.url, 1.0);
    let submit = format!("run {} --detach --coordinator {}", large_map(&stage), relay.url);
    assert_eq!((&stage.sandbox.json(&submit)["id"], relay.connections()), (&1.into(), 1));
}

fn a_map_of_4_mb_reaches_a_worker() {
    let stage = Stage::new();
    finish_behind(&stage, 1.0, &large_map(&stage));
}

fn a_genome_of_1_mib_reaches_a_worker() {
    let genomes = "--set problem.bits=8388608 --set algorithm.population=2";
    finish_behind(&Stage::new(), 0.7, &format!("onemax {genomes} {ONE_GENERATION}"));
}

fn a_large_answer_comes_from_a_worker() {
    let mut stage = Stage::new();
    stage.submit(&format!("onemax --set algorithm.population=2 {ONE_GENERATION}"));
    stage.coordinator.url = Relay::slow(&stage.coordinator.url, 1.0).url;
    let mut worker = Imitation::open(&stage, hello()).unwrap();
    let batch = worker.batch().unwrap();
    let count = batch.genomes.len() / 8;
    // It is padded with a field that no release knows, and takes 12 s.
    worker.send(Raw {
        from_a_later_release: Some(vec![0; 1_500_000]),
        ..Scores {
            batch_id: batch.id,
            objectives: Scores::pack(vec![1.0; count]),
            ..Scores::default()
        }
        .into()
    });
    wait_until("the answer or its loss", || {
        let progress = stage.progress(1);
        progress.simulations + progress.retries > 0
    });
    let progress = stage.progress(1);
    assert_eq!(progress.simulations, count as u64);
    assert!(!stage.coordinator.process.stderr().contains("was lost"));
}

fn a_large_export_reaches_a_client() {
    let stage = Stage::new();
    let _worker = stage.worker("--slots 1");
    let genomes = "--set problem.bits=8000 --set algorithm.population=20";
    stage.json(&format!("run onemax {genomes} --set stop.generations=33 --set record=lineage"));
    let (relay, export) = (Relay::slow(&stage.coordinator.url, 1.0), "export 1 --table lineage");
    let slow = stage.sandbox.run(&format!("{export} --coordinator {}", relay.url)).expect(0);
    assert!(slow.stdout.len() > 5_400_000 && slow.stdout == stage.run(export).expect(0).stdout);
    assert_eq!(relay.connections(), 1);
}

fn no_batch_expires_on_its_way_to_64_slots() {
    let stage = Stage::new();
    let relay = Relay::slow(&stage.coordinator.url, 4.0);
    let mut worker = stage.sandbox.worker(&relay.url, "--slots 64");
    let genomes = "--set problem.bits=800000 --set algorithm.population=100";
    let id = stage.submit(&format!("onemax {genomes} {ONE_GENERATION}"));
    wait_until("batches to travel", || stage.progress(id).simulations >= 10);
    worker.signal(Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(6));
    worker.signal(Signal::SIGCONT);
    let usage = &stage.json(&format!("wait {id}"))["usage"];
    assert_eq!((&usage["simulations"], &usage["retries"]), (&100.into(), &0.into()));
    assert_eq!(relay.connections(), 1);
}

fn a_client_notices_a_frozen_coordinator() {
    let mut stage = Stage::new();
    let mut watcher = stage.spawn(&format!("run onemax {ONE_GENERATION}"));
    watcher.wait_for_stderr("Experiment 1");
    stage.coordinator.process.signal(Signal::SIGSTOP);
    watcher.wait_for_stderr("silent for 8 s");
    stage.coordinator.process.signal(Signal::SIGCONT);
    let _worker = stage.worker("--slots 1");
    watcher.wait().expect(0);
}
