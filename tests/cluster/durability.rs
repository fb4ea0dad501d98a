//! What the store keeps through pauses, extensions, crashes and a full disk.

use std::collections::BTreeSet;

use evoherd_proto::v1::State;
use rusqlite::{Connection, OpenFlags};

use crate::stage::{GAME, STUDY, Stage, notes, write_game};
use crate::support::{Sandbox, Signal, wait_for, wait_until};

fn store(stage: &Stage) -> Connection {
    let file = stage.sandbox.path("cluster/evoherd.db");
    Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap()
}

#[test]
fn a_paused_experiment_stays_so_through_a_crash_and_any_workers_resume_it() {
    let (mut stage, study) = (Stage::new(), format!("{STUDY} --set record=lineage"));
    let id = stage.submit(&format!("{study} --set problem.delay_ms=2"));
    let first = stage.worker("--slots 2");
    for done in [0.03, 0.06, 0.09] {
        stage.json("resume 1 --detach");
        stage.reach(id, done);
        stage.json("pause 1");
    }
    let paused = stage.json("status 1");
    drop(first);
    stage.restart("");
    let _workers = [(); 3].map(|()| stage.worker("--slots 5"));
    assert_eq!((&paused["state"], &stage.json("status 1")), (&"paused".into(), &paused));
    stage.json("resume 1 --detach");
    stage.ends_as(id, &study);
    let workers = stage.json("workers");
    let used = workers.as_array().unwrap().iter().filter(|worker| worker["simulations"] != 0);
    assert_eq!(used.count(), 3, "{workers}");
}

#[test]
fn fifty_generations_extended_to_a_hundred_equal_a_hundred_at_once() {
    let stage = Stage::new();
    let _worker = stage.worker(&format!("--slots 2 {GAME}"));
    let noise = "seed=${line#*seed??}; gene=$((gene + ${seed%%,*}))";
    write_game(&stage.sandbox, "noisy = true\nsamples = 2\n[algorithm]\npopulation = 4", noise);
    for (problem, seeds) in [("onemax --set algorithm.population=6", 20), ("game.toml", 1)] {
        let sized = |generations, seeds| {
            format!(
                "{problem} --set record=lineage --set stop.generations={generations} --seeds {seeds}"
            )
        };
        let id = stage.json(&format!("run {}", sized(50, seeds)))["id"].as_u64().unwrap();
        stage.json(&format!("extend {id} --generations 100"));
        assert_eq!(stage.ends_as(id, &sized(100, seeds))["runs"][0]["generations"], 100);
        stage.json(&format!("extend {id} --seeds {}", seeds + 1));
        stage.ends_as(id, &sized(100, seeds + 1));
    }
}

#[test]
fn an_experiment_is_extended_while_it_runs() {
    let stage = Stage::new();
    let id = stage.submit(&format!("{STUDY} --set problem.delay_ms=1"));
    let _worker = stage.worker("--slots 1");
    stage.reach(id, 0.05);
    stage.json("extend 1 --generations 45 --seeds 22 --detach");
    let _more = stage.worker("--slots 16");
    stage.ends_as(id, &STUDY.replace("20", "22").replace("39", "45"));
}

#[test]
fn a_crash_in_mid_generation_repeats_nothing_that_was_saved_or_still_running() {
    let mut stage = Stage::new();
    let body = "echo $gene >>started
        if [ $(wc -l <started) -gt 12 ] && [ ! -e open ]; then echo >>held; while [ ! -e open ]; do sleep 0.05; done; fi
        sleep 0.2";
    write_game(&stage.sandbox, "[algorithm]\npopulation = 24\n[stop]\ngenerations = 0", body);
    let _worker = stage.worker(&format!("--slots 4 {GAME}"));
    stage.submit("game.toml");
    wait_until("every slot is held", || notes(&stage.sandbox, "held").len() == 4);
    let scored = notes(&stage.sandbox, "started").len() as i64 - 4;
    let store = store(&stage);
    let query = "SELECT 1 FROM pieces WHERE instr(content, ?)";
    let progress = format!("\"simulations\":{scored},").into_bytes();
    wait_until("it saves unasked", || store.query_row(query, [&progress], |_| Ok(())).is_ok());
    stage.restart("");
    stage.sandbox.write("open", "");
    assert_eq!(stage.json("wait 1")["runs"][0]["evaluations"], 24);
    assert_eq!(notes(&stage.sandbox, "started").len(), 24);
}

#[test]
fn an_embedded_run_goes_on_after_ctrl_c_and_after_sigkill() {
    let sandbox = Sandbox::new();
    let mut line = format!("run {STUDY} --set problem.delay_ms=2 --slots 1");
    let mut scored = 0;
    for (signal, code) in [(Signal::SIGINT, 130), (Signal::SIGKILL, -9)] {
        let mut process = sandbox.spawn(&line);
        process.wait_for_stderr("Experiment 1");
        scored = wait_for("progress", || {
            sandbox.json("status 1")["usage"]["simulations"]
                .as_u64()
                .filter(|now| *now > scored + 50)
        });
        process.signal(signal);
        process.wait().expect(code);
        assert_eq!(sandbox.json("status 1")["state"], "paused");
        line = "resume 1 --slots 1".to_owned();
    }
    let unbroken = sandbox.json(&format!("run {STUDY}"));
    assert_eq!(sandbox.json("resume 1 --slots 32")["runs"], unbroken["runs"]);
}

#[test]
fn a_resume_straight_after_a_pause_is_not_lost_with_the_command_that_is_leaving() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&format!("run {STUDY} --workers 0"));
    process.wait_for_stderr("Experiment 1");
    sandbox.run("pause 1").expect(0);
    assert_eq!(sandbox.json("resume 1 --slots 2")["state"], "finished");
    process.wait().expect(1);
    let slot_seconds =
        |outcome: &serde_json::Value| outcome["usage"]["slot_seconds"].as_f64().unwrap();
    assert_eq!(slot_seconds(&sandbox.json("list")[0]), slot_seconds(&sandbox.json("status 1")));
}

#[test]
fn a_full_store_pauses_runs_which_go_on_once_a_deletion_has_made_room() {
    let lineage = "onemax --set problem.bits=800 --set algorithm.population=50 --set record=lineage --set stop.generations=100";
    let (study, mut stage) = (format!("{lineage} --seeds 2"), Stage::new());
    let _worker = stage.worker("--slots 1");
    stage.json(&format!("run {lineage} --seeds 3"));
    let first = stage.json("status 1");
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let stored: i64 = store(&stage).query_row(size, [], |row| row.get(0)).unwrap();
    stage.restart(&format!("--store-limit {}", stored + 200_000));
    stage.run(&format!("run {study}")).expect(1).says("is paused").says("disk is full");
    stage.run("resume 2").expect(1).says("disk is full");
    assert_eq!((stage.progress(2).state(), stage.json("status 1")), (State::Paused, first));
    stage.json("delete 1");
    stage.json("resume 2 --detach");
    stage.ends_as(2, &study);
}

#[test]
fn a_genome_is_simulated_once_across_generations_and_the_hits_are_shown() {
    let sandbox = Sandbox::new();
    write_game(
        &sandbox,
        "[algorithm]\npopulation = 10\n[stop]\ngenerations = 30",
        "echo $gene >>seen",
    );
    let outcome = sandbox.json(&format!("run game.toml {GAME}"));
    let seen = notes(&sandbox, "seen");
    assert!(BTreeSet::from_iter(&seen).len() == seen.len() && seen.len() < 310);
    let usage = &outcome["usage"];
    assert_eq!(
        (&usage["simulations"], &usage["cache_hits"]),
        (&seen.len().into(), &(310 - seen.len()).into())
    );
}

#[test]
fn a_run_that_goes_on_does_not_simulate_its_survivors_again() {
    let sandbox = Sandbox::new();
    let rest = "[algorithm]\npopulation = 10\nelites = 3\n[stop]\ngenerations = 0";
    write_game(&sandbox, rest, "echo $gene >>seen");
    sandbox.json(&format!("run game.toml {GAME}"));
    let extended = sandbox.json(&format!("extend 1 --generations 1 {GAME}"));
    // The one repeat is the witness that would show an edited script.
    assert_eq!(extended["usage"]["witnesses"], 1);
    let seen = notes(&sandbox, "seen");
    assert!(BTreeSet::from_iter(&seen).len() == seen.len() - 1 && seen.len() > 11, "{seen:?}");
}
