//! What a coordinator holds, in memory and in its log, stays bounded whatever it is asked.

use std::io::Read;
use std::process::Stdio;

use evoherd_proto::v1::{State, SubmitRequest};

use crate::migration::large_store;
use crate::stage::{GAME, Stage, write_game};
use crate::support::{Process, Sandbox, digests, wait_until};

const MB: u64 = 1_000_000;
const CUSTOM: &str =
    "[problem]\nkind = 'custom'\nevaluator = 'absent'\ngenome = { kind = 'bits', length = 30 }";

/// The most memory that the process has had.
fn peak(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    1024 * peak.parse::<u64>().unwrap()
}

#[track_caller]
fn assert_peak_below(process: &Process, most: u64) {
    let peak = peak(process);
    println!("the peak is {} MB", peak / MB);
    assert!(peak < most, "{peak} bytes in memory");
}

#[test]
fn history_goes_to_the_disk_and_memory_stays_flat() {
    let stage = Stage::new();
    let _worker = stage.worker("--slots 1");
    let wide = "--set problem.bits=80000 --set algorithm.population=20 --set algorithm.kind=random";
    stage
        .run(&format!("run onemax {wide} --set record=lineage --set stop.generations=1000"))
        .expect(0);
    let stored = std::fs::metadata(stage.sandbox.path("cluster/evoherd.db")).unwrap().len();
    assert!(stored > 160 * MB, "{stored} bytes on disk");
    assert_peak_below(&stage.coordinator.process, 130 * MB);
}

#[test]
fn a_migration_holds_one_value_at_a_time() {
    assert_peak_below(&large_store(128).coordinator("").process, 80 * MB);
}

#[test]
fn large_populations_take_turns_in_memory_also_after_a_restart() {
    // Each is 64 MB, and admission reckons with two generations of it.
    let large = "onemax --set problem.bits=512000 --set algorithm.population=1000 \
                 --set algorithm.kind=random --set algorithm.cache=false --set stop.generations=0";
    let mut stage = Stage::new();
    for _ in 0..16 {
        stage.submit(large);
    }
    assert_peak_below(&stage.coordinator.process, 700 * MB);
    stage.restart("");
    wait_until("the first are in memory", || peak(&stage.coordinator.process) > 200 * MB);
    // These would only make the test longer.
    for id in 5..16 {
        stage.json(&format!("cancel {id}"));
    }
    let _worker = stage.worker("--slots 2");
    for id in [1, 2, 3, 4, 16] {
        wait_until("it has finished", || stage.progress(id).state() == State::Finished);
    }
    assert_peak_below(&stage.coordinator.process, 700 * MB);
    assert_eq!(digests(&stage.json("status 1")), digests(&stage.json("status 16")));
}

#[test]
fn the_runs_of_an_evaluator_that_is_offered_do_not_wait_behind_those_of_one_that_is_not() {
    let stage = Stage::new();
    let rest = "[algorithm]\npopulation = 2\n[stop]\ngenerations = 0\n[sweep.problem]\n";
    write_game(&stage.sandbox, &format!("{rest}evaluator = ['absent', 'game']"), "");
    let _worker = stage.worker(&format!("--slots 2 {GAME}"));
    let id = stage.submit("game.toml --seeds 600");
    wait_until("the offered runs have ended", || stage.progress(id).runs_ended == 600);
    wait_until("it says what it needs", || stage.progress(id).message.contains("\"absent\""));
    let _other = stage.worker("--slots 2 --evaluator 'absent=sh game.sh'");
    assert_eq!(stage.json("wait 1")["state"], "finished");
}

#[test]
fn a_sweep_over_its_limit_is_refused_before_it_is_resolved() {
    let stage = Stage::new();
    let values = |count| format!("{:?}", Vec::from_iter(2..count + 2));
    // Little is written, and it is the defaults of 100,000 problems that are too much.
    let sweep = format!("timeout_s = {}\nparams.difficulty = {}", values(1000), values(100));
    let toml = format!("{CUSTOM}\n[sweep.problem]\n{sweep}");
    let request = SubmitRequest { toml, ..SubmitRequest::default() };
    let refusal = stage.runtime.block_on(stage.client().submit(request)).unwrap_err();
    assert!(refusal.message().contains("all variants together are over"), "{refusal}");
    assert_peak_below(&stage.coordinator.process, 80 * MB);
}

#[test]
fn twelve_readers_of_a_large_experiment_take_turns() {
    let mut stage = Stage::new();
    // Input files are charged as a plan is, and are far quicker to read than 100,000 variants.
    let files = ["a", "b"].map(|name| (name.to_owned(), vec![7; 23 << 20].into()));
    let (toml, files) = (CUSTOM.to_owned(), files.into());
    let request = SubmitRequest { toml, files, ..SubmitRequest::default() };
    stage.runtime.block_on(stage.client().submit(request)).unwrap();
    stage.json("pause 1");
    stage.restart("");
    let readers = [(); 12].map(|()| stage.spawn("export 1 --table summary"));
    for mut reader in readers {
        assert_eq!(reader.wait().expect(0).stdout.lines().count(), 2);
    }
    assert_peak_below(&stage.coordinator.process, 400 * MB);
}

#[test]
fn a_stalled_export_lets_the_log_start_again_and_is_whole_when_it_is_read_on() {
    let limit = 8 * MB;
    let stage = Stage::with(Sandbox::new(), &format!("--store-limit {limit}"));
    let _worker = stage.worker("--slots 1");
    let wide = "--set problem.bits=8000 --set algorithm.population=20 --set algorithm.kind=random";
    stage.json(&format!("run onemax {wide} --set record=lineage --set stop.generations=150"));
    let line = format!("export 1 --table lineage --coordinator {}", stage.coordinator.url);
    let whole = stage.sandbox.run(&line).expect(0).stdout;
    assert!(whole.len() as u64 > 20 * MB, "the connection's buffers could hold it all");

    let mut export = stage.sandbox.command(&line).stdout(Stdio::piped()).spawn().unwrap();
    let (mut pipe, mut text) = (export.stdout.take().unwrap(), vec![0]);
    pipe.read_exact(&mut text).unwrap();
    stage.json("delete 1");
    // These write twice the limit, and would pause if the log could not start again.
    for id in 2..10 {
        stage.json(&format!("run onemax {wide} --set record=lineage --set stop.generations=100"));
        assert!(stage.sandbox.path("cluster/evoherd.db-wal").metadata().unwrap().len() <= limit);
        stage.json(&format!("delete {id}"));
    }
    pipe.read_to_end(&mut text).unwrap();
    assert!(export.wait().unwrap().success() && text == whole.as_bytes(), "the export differs");
}
