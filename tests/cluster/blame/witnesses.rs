//! What witnesses reveal, and what they cost.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{FRAGILE, Game, assert_same, only_warning, run};
use crate::stage::{GAME, Stage, notes};

const SMALL: &str = "[algorithm]\npopulation = 10\n[stop]\ngenerations = 2";

fn count(outcome: &Value, key: &str) -> u64 {
    outcome["usage"][key].as_u64().unwrap()
}

#[test]
fn an_unchanged_script_is_extended_without_a_warning() {
    let game = Game::new(SMALL, &[FRAGILE]);
    let sandbox = game.sandbox();
    sandbox.json(&run(2, ""));
    let extended = sandbox.json(&format!("extend 1 --generations 4 {GAME}"));
    assert_same(&extended, &game.calm("--set stop.generations=4"));
    assert_eq!(extended["warnings"], json!([]));
}

#[test]
fn a_script_that_was_edited_before_an_extension_gets_a_warning_with_both_scores() {
    let sandbox = Game::new(SMALL, &["gene=111"]).sandbox();
    sandbox.json(&run(2, ""));
    Game::new(SMALL, &["gene=222"]).write(&sandbox);
    let output = sandbox.run(&format!("extend 1 --generations 4 {GAME} --json")).expect(0);
    let extended = output.json();
    let warning = only_warning(&extended);
    assert!(warning.contains("111") && warning.contains("222"), "{warning}");
    assert_eq!(output.stderr.matches(&format!("Warning: {warning}")).count(), 1, "{output:?}");
    assert_eq!(extended["runs"][0]["generations"], 4);
    sandbox.run("status 1").expect(0).prints(warning);
    if cfg!(feature = "dashboard") {
        sandbox.run("report 1 --output -").expect(0).prints("Warning: ");
    }
}

#[test]
fn a_worker_with_another_build_gets_a_warning_with_both_names() {
    // The experiment outlasts the test, so each worker comes to have time for a witness.
    let body = ["[ $1 = bob ] && gene=222 || gene=111", "sleep 0.002"];
    let game = Game::new("[algorithm]\nkind = 'random'\n[stop]\ngenerations = 1000000", &body);
    let stage = Stage::with(game.sandbox(), "");
    let _workers = ["ann", "bob"].map(|name| {
        stage.worker(&format!("--slots 1 --name {name} --evaluator 'game=sh game.sh {name}'"))
    });
    let mut process = stage.spawn("run game.toml");
    process.wait_for_stderr("Warning: ");
    let status = stage.json("status 1");
    let warning = status["warnings"][0].as_str().unwrap();
    assert!(["ann", "bob", "111", "222"].iter().all(|word| warning.contains(word)), "{warning}");
    assert_eq!(status["state"], "running");
}

#[test]
fn witnesses_add_under_two_per_cent_when_a_fifth_of_the_genomes_fail() {
    let game = Game::new("[algorithm]\nkind = 'random'\n[stop]\nevaluations = 1000", &[FRAGILE]);
    let shapes = [(100, 1, 1), (100, 8, 2), (20, 1, 2), (20, 2, 4)];
    let counts = shapes.map(|(population, workers, slots)| {
        let sandbox = game.sandbox();
        let flags = format!("--set algorithm.population={population} --workers {workers}");
        let outcome = sandbox.json(&run(slots, &flags));
        let failures = outcome["runs"][0]["failures"].as_u64().unwrap();
        assert!((150..250).contains(&failures), "{failures}");
        // The simulator's own count shows any witness that `usage` leaves out.
        let witnesses = notes(&sandbox, "calls").len() as u64 - (1000 + 2 * failures);
        assert!(count(&outcome, "witnesses") <= witnesses);
        witnesses
    });
    assert!(
        counts.iter().all(|witnesses| witnesses * 50 < 1000),
        "{counts:?} witnesses for 1,000 genomes, with the population, workers and slots {shapes:?}"
    );
}

#[test]
fn a_method_that_asks_for_one_genome_at_a_time_also_stays_under_two_per_cent() {
    // The checksum of its six genes decides whether a genome fails, wherever the search goes.
    let body = [
        r#"sum=$(echo "$gene" | cksum); [ $((${sum%% *} % 5)) = 0 ] && fail 'it fell' && continue"#,
        r#"gene=$(echo "$gene" | awk -F, '{ for (i = 1; i <= NF; i++) s -= i * $i ^ 4; print s }')"#,
    ];
    let game = Game::new("[stop]\nevaluations = 500", &body);
    let genome = r#"--set "problem.genome={ kind = 'reals', length = 6, min = -1.0, max = 2.0 }""#;
    let outcomes = [(1, 1), (4, 2)].map(|(workers, slots)| {
        let sandbox = game.sandbox();
        let outcome = sandbox.json(&run(slots, &format!("--workers {workers} {genome}")));
        let [evaluations, generations, failures] = ["evaluations", "generations", "failures"]
            .map(|key| outcome["runs"][0][key].as_u64().unwrap() as usize);
        assert!(evaluations < 3 * generations && (70..130).contains(&failures), "{outcome}");
        let calls = notes(&sandbox, "calls");
        assert!(BTreeSet::from_iter(&calls).len() <= evaluations, "a spare was in vain");
        let witnesses = calls.len() - (evaluations + 2 * failures);
        assert!(witnesses * 50 < evaluations, "{witnesses} witnesses on {workers} workers");
        outcome
    });
    assert_same(&outcomes[1], &outcomes[0]);
}

#[test]
fn an_outage_behind_a_cache_of_the_simulators_own_gets_a_warning() {
    // The first five genomes are remembered, and no other can be simulated.
    let body = [
        "touch known",
        "[ $(wc -l <known) -lt 5 ] && echo $gene >>known",
        "grep -qx $gene known || { fail down; continue; }",
    ];
    let game = Game::new("[algorithm]\nkind = 'random'\npopulation = 40", &body);
    let outcome = game.sandbox().json(&run(1, "--set stop.generations=0"));
    assert_eq!(outcome["runs"][0]["failures"], 35);
    assert!(only_warning(&outcome).contains("a cache of its own"));
}

#[test]
fn no_witness_is_simulated_at_the_start_of_a_run() {
    let game = Game::new("[algorithm]\nkind = 'random'\npopulation = 20", &[]);
    let sandbox = game.sandbox();
    let outcome = sandbox.json(&run(2, "--workers 2 --seeds 2 --set stop.generations=0"));
    assert_eq!((count(&outcome, "witnesses"), notes(&sandbox, "calls").len()), (0, 40));
}
