//! No failure of an evaluator is final: `resume` asks again.

use std::ops::Range;

use super::{FRAGILE, Game, assert_same, only_warning, remove, run};
use crate::stage::{GAME, notes};
use crate::support::Sandbox;

const NOISY: &str = "noisy = true\nchampion_samples = 4\n[algorithm]\npopulation = 5
    [stop]\ngenerations = 3";
const LINEAGE: &str = "--set record=lineage";

#[track_caller]
fn assert_same_tables(sandbox: &Sandbox, calm: &Sandbox) {
    for table in ["generations", "lineage"] {
        let export = |place: &Sandbox| place.run(&format!("export 1 --table {table}")).expect(0);
        assert_eq!(export(sandbox).stdout, export(calm).stdout);
    }
}

/// Fails those simulations of a calm run, by their seeds, so that witnesses still pass. It gives
/// the failed outcome.
fn fail_and_resume(simulations: Range<usize>) -> serde_json::Value {
    let curse = "[ -e cursed ] && grep -qx \"$gene $seed\" cursed && fail 'no map' && continue";
    let game = Game::new(NOISY, &[curse]);
    let (calm, sandbox) = (game.sandbox(), game.sandbox());
    let unbroken = calm.json(&run(1, LINEAGE));
    let calls = notes(&calm, "calls");
    assert_eq!(calls.len(), 4 * 5 + 4);
    sandbox.write("cursed", calls[simulations].join("\n"));

    let output = sandbox.run(&run(2, &format!("{LINEAGE} --json"))).expect(1).says("no map");
    let failed = output.says("try the failed runs again with: evoherd resume 1").json();
    assert_eq!(failed["runs"][0]["state"], "failed");
    let again = sandbox.run(&format!("resume 1 {GAME} --json")).expect(1).json();
    assert_eq!((&again["runs"], &again["failures"]), (&failed["runs"], &failed["failures"]));

    remove(&sandbox, "cursed");
    assert_same(&sandbox.json(&format!("resume 1 {GAME}")), &unbroken);
    assert_same_tables(&sandbox, &calm);
    failed
}

#[test]
fn a_first_generation_that_failed_is_asked_again() {
    let failed = fail_and_resume(0..5);
    assert!(failed["message"].to_string().contains("generation 0"), "{failed}");
}

#[test]
fn a_later_generation_that_failed_is_asked_again() {
    let failed = fail_and_resume(10..15);
    assert!(failed["message"].to_string().contains("generation 2"), "{failed}");
}

#[test]
fn a_retest_that_failed_blames_the_champion_and_is_asked_again() {
    let failed = fail_and_resume(20..24);
    let message = failed["message"].as_str().unwrap();
    assert!(message.contains("champion") && !message.contains("generation"), "{message}");
    assert!(only_warning(&failed).contains("no score on 4 of its 4 fresh seeds"));
    assert_eq!(failed["runs"][0]["best"]["retested"], false);
}

#[test]
fn the_cache_does_not_keep_the_failures_of_a_simulator_that_never_worked() {
    let broken = "[ -e broken ] && fail 'no licence' && continue";
    let game =
        Game::new("[algorithm]\npopulation = 8\n[stop]\ngenerations = 3", &[broken, FRAGILE]);
    let (calm, sandbox, flags) = (game.sandbox(), game.sandbox(), format!("{LINEAGE} --seeds 3"));
    sandbox.write("broken", "");
    sandbox.run(&run(2, &flags)).expect(1).says("no licence");
    remove(&sandbox, "broken");
    assert_same(&sandbox.json(&format!("resume 1 {GAME}")), &calm.json(&run(1, &flags)));
    assert_same_tables(&sandbox, &calm);
}
