//! Streams that break, links that are slow, and the work that outlives them.

mod held;
mod relay;
mod slow;

use crate::stage::{GAME, Stage, notes, write_game};
use crate::support::{Signal, wait_until};
use relay::Relay;

const FOUR_GENOMES: &str = "[algorithm]\npopulation = 4\n[stop]\ngenerations = 0";
/// A simulation that notes its start and its end, and runs until the file `go` exists.
const GATED: &str = "echo $gene >>started; until [ -e go ]; do sleep 0.02; done; echo >>ended";

#[test]
fn a_restart_repeats_no_simulation_that_was_running() {
    for (signal, ends_meanwhile) in [
        (Signal::SIGTERM, false),
        (Signal::SIGTERM, true),
        (Signal::SIGKILL, false),
        (Signal::SIGKILL, true),
    ] {
        let mut stage = Stage::new();
        write_game(&stage.sandbox, FOUR_GENOMES, GATED);
        let id = stage.submit("game.toml");
        let mut worker = stage.worker(&format!("--slots 4 {GAME}"));
        wait_until("every slot to start", || notes(&stage.sandbox, "started").len() == 4);
        stage.coordinator.process.signal(signal);
        stage.coordinator.process.wait();
        if ends_meanwhile {
            stage.sandbox.write("go", "");
            wait_until("every slot to end", || notes(&stage.sandbox, "ended").len() == 4);
        }
        stage.restart("");
        worker.wait_for_stderr("held=4");
        stage.sandbox.write("go", "");
        stage.json(&format!("wait {id}"));
        assert_eq!(notes(&stage.sandbox, "started").len(), 4, "{signal} {ends_meanwhile}");
        stage.ends_as(id, "game.toml");
    }
}

#[test]
fn a_worker_with_no_coordinator_is_idle_only_once_its_simulations_have_ended() {
    let mut stage = Stage::new();
    write_game(&stage.sandbox, FOUR_GENOMES, "echo >>started; sleep 3; echo >>ended");
    stage.submit("game.toml");
    let mut worker = stage.worker(&format!("--slots 4 --idle-exit 1.5 {GAME}"));
    wait_until("every slot to start", || notes(&stage.sandbox, "started").len() == 4);
    stage.coordinator.process.kill();
    worker.wait().expect(0);
    assert_eq!(notes(&stage.sandbox, "ended").len(), 4);
}

#[test]
fn a_worker_that_cannot_build_the_problem_costs_no_genome_anything() {
    let stage = Stage::new();
    write_game(&stage.sandbox, "[algorithm]\npopulation = 6\n[stop]\ngenerations = 3", ":");
    let id = stage.submit("game.toml");
    let relay = Relay::replacing(&stage.coordinator.url, "timeout_s", "timeout_x");
    let _unable = stage.sandbox.worker(&relay.url, &format!("--slots 2 {GAME}"));
    wait_until("the cause", || stage.progress(id).message.contains("cannot build the problem"));
    assert_eq!(stage.progress(id).evaluations, 0);
    let _able = stage.worker(&format!("--slots 1 {GAME}"));
    assert_eq!(stage.ends_as(id, "game.toml")["runs"][0]["failures"], 0);
}
