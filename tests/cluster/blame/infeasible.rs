//! Genomes that a simulator calls no good, and genomes that it cannot score.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Game, assert_same, only_warning, run};
use crate::stage::notes;

const MINIMISE: &str =
    "direction = 'minimize'\n[algorithm]\npopulation = 5\n[stop]\ngenerations = 5";

fn refusing_below(least: u32, answer: &str) -> Game {
    Game::new(MINIMISE, &[&format!("[ $gene -lt {least} ] && echo '{answer}' && continue")])
}

/// Gives the same experiment four genomes in all.
const FOUR_GENOMES: &str = "--set problem.genome.max=3";

#[test]
fn the_worst_infinity_ranks_last_with_one_try_and_the_search_goes_on() {
    let flags = "--seeds 10 --set record=lineage";
    let calm = refusing_below(970_000_000, r#"{"feasible": false}"#).calm(flags);
    let sandbox = refusing_below(970_000_000, r#"{"fitness": Infinity}"#).sandbox();
    let outcome = sandbox.json(&run(4, flags));
    assert_same(&outcome, &calm);
    assert_eq!((&outcome["failures"], &outcome["usage"]["retries"]), (&json!([]), &json!(0)));

    let runs = outcome["runs"].as_array().unwrap();
    let empty = Vec::from_iter(runs.iter().filter(|run| run["best"].is_null()));
    assert!((2..10).contains(&empty.len()) && empty.iter().all(|run| run["infeasible"] == 30));
    assert!(runs.iter().any(|run| run["best"]["generation"].as_u64() > Some(0)));
    let summary = &outcome["summary"][0];
    assert_eq!((&summary["runs"], &summary["unscored"]), (&json!(10), &json!(empty.len())));
    assert!(only_warning(&outcome).contains(&format!("each of {} runs", empty.len())));
    sandbox.run("status 1").expect(0).prints(" infeasible)").prints("unscored");

    let lineage = sandbox.run("export 1 --table lineage --format jsonl").expect(0).json_lines();
    assert!(lineage.iter().all(|row| row["infeasible"] == row["fitness"].is_null()));
    let infeasible = lineage.iter().filter(|row| row["infeasible"] == true).count() as u64;
    assert_eq!(infeasible, runs.iter().filter_map(|run| run["infeasible"].as_u64()).sum::<u64>());
}

#[test]
fn a_run_that_never_finds_anything_feasible_finishes_and_says_so() {
    let sandbox = refusing_below(4, r#"{"feasible": false}"#).sandbox();
    let output = sandbox.run(&run(2, FOUR_GENOMES)).expect(0);
    output.prints("Nothing feasible was found").prints("Warning: seed 1 found nothing feasible");
    assert_eq!(notes(&sandbox, "calls").len(), 4);
    let rows = sandbox.run("export 1 --table generations --format jsonl").expect(0).json_lines();
    assert!(rows.len() == 6 && rows.iter().all(|row| row["best_so_far"] == Value::Null));
    if cfg!(feature = "dashboard") {
        let report = sandbox.run("report 1 --output -").expect(0).prints("nothing feasible").stdout;
        assert!(!report.contains("No generation has been scored"));
    }
}

#[test]
fn a_run_says_that_it_has_found_nothing_feasible_yet() {
    let sandbox = refusing_below(2_000_000_000, r#"{"feasible": false}"#).sandbox();
    let mut process = sandbox.spawn(&run(1, "--set stop.generations=100000000"));
    process.wait_for_stderr("no feasible genome yet");
    assert_eq!(only_warning(&sandbox.json("status 1")), "seed 1 has found nothing feasible yet");
}

#[test]
fn a_genome_that_has_failed_is_not_simulated_again() {
    let game = refusing_below(2, r#"{"fitness": null, "error": "too low"}"#);
    let flags = format!("{FOUR_GENOMES} --set algorithm.population=20 --set stop.generations=50");
    let calm = game.calm(&flags);
    assert!(calm["runs"][0]["failures"].as_u64() > Some(100), "{calm}");
    let sandbox = game.sandbox();
    assert_same(&sandbox.json(&run(4, &flags)), &calm);
    let calls = notes(&sandbox, "calls");
    assert_eq!(HashSet::<&String>::from_iter(&calls).len(), 4);
    for failing in ["0 0", "1 0"] {
        assert_eq!(calls.iter().filter(|call| *call == failing).count(), 3, "{calls:?}");
    }
}
