use serde_json::json;

use super::*;

const THREE: &str = "[sweep]\nalgorithm.population = [10, 20, 30]\n";
const WORSE: &str = "worse than the leader";
const UNCLEAR: &str = "no clear difference";

#[test]
fn runs_are_paired_by_seed_and_corrected_by_holm() {
    let mut store = Store::new(&format!("seeds = 8\n{ONEMAX}{THREE}"));
    let leader = || (1..=8).map(|seed| f64::from(seed * 10));
    // Far less than the spread over seeds, so only a paired test can see it.
    store.finish(0, leader().map(|fitness| fitness - 0.5));
    store.finish(1, leader());
    store.finish(2, leader().zip([1.0, -1.0, 2.0, -2.0, 0.0, 0.0, 3.0, -3.0]).map(|(a, b)| a + b));
    let summary = store.outcome(State::Finished).summary;
    assert_eq!(column(&summary, "/comparison/verdict"), json!([WORSE, "leader", UNCLEAR]));
    assert_eq!(column(&summary, "/comparison/leader"), json!([1, 1, 1]));
    assert_eq!(column(&summary, "/comparison/p_value"), json!([2.0 * 2.0 / 256.0, null, 1.0]));
    assert_eq!(column(&summary, "/comparison/effect"), json!([-1.0, null, 0.0]));
}

#[test]
fn the_lowest_leads_when_minimising() {
    let genome = "direction = 'minimize'\ngenome = { kind = 'bits', length = 4 }\n";
    let mut store = Store::new(&format!("seeds = 7\n{CUSTOM}{genome}{THREE}"));
    store.finish(0, (0..7).map(f64::from));
    store.finish(1, (-7..0).map(f64::from));
    let Outcome { summary, champion, .. } = store.outcome(State::Running);
    assert_eq!(column(&summary, "/comparison/verdict"), json!([WORSE, "leader", null]));
    assert_eq!(column(&summary, "/best"), json!([0.0, -7.0, null]));
    assert_eq!(column(&summary, "/quartiles"), json!([[1.5, 4.5], [-5.5, -2.5], null]));
    assert_eq!(champion.unwrap().run, 7);
}

#[test]
fn equal_medians_are_told_apart_by_the_mean_and_only_shared_seeds_are_paired() {
    let mut store = Store::new(&format!("seeds = 5\n{ONEMAX}{THREE}"));
    store.finish(0, [100.0, 100.0, 100.0, 1.0, 1.0]);
    store.finish(1, [100.0, 100.0, 100.0, 100.0, 1.0]);
    store.finish(2, [2.0, 2.0]);
    let summary = store.outcome(State::Running).summary;
    assert_eq!(column(&summary, "/comparison/verdict"), json!([UNCLEAR, "leader", UNCLEAR]));
    assert_eq!(column(&summary, "/comparison/pairs"), json!([5, 5, 2]));
}

#[test]
fn scores_at_the_ends_of_the_range_are_compared() {
    let mut store = Store::new(&format!("seeds = 8\n{ONEMAX}{THREE}"));
    store.finish(0, [f64::MIN; 8]);
    store.finish(1, [f64::MAX; 8]);
    let summary = store.outcome(State::Running).summary;
    assert_eq!(column(&summary, "/comparison/verdict"), json!([WORSE, "leader", null]));
    assert_eq!(column(&summary, "/median"), json!([f64::MIN, f64::MAX, null]));
}

#[test]
fn different_problems_are_never_compared() {
    let mut store = Store::new(&format!("seeds = 8\n{ONEMAX}[sweep]\nproblem.bits = [8, 80]"));
    store.finish(0, [8.0; 8]);
    store.finish(1, [80.0; 8]);
    let Outcome { summary, overall, .. } = store.outcome(State::Finished);
    assert_eq!((column(&summary, "/comparison"), overall.len()), (json!([null, null]), 0));
}

#[test]
fn the_overall_verdict_is_blind_to_the_scale_of_each_problem() {
    let problems = format!("problem.bits = {:?}", (1..=12).collect::<Vec<_>>());
    let mut store = Store::new(&format!("{ONEMAX}{THREE}{problems}"));
    for problem in 0..12 {
        store.finish(problem, [if problem == 0 { 1e9 } else { 1.0 }]);
        store.finish(12 + problem, [2.0]);
        store.finish(24 + problem, [if problem % 2 == 0 { 2.5 } else { 0.5 }]);
    }
    let Outcome { summary, overall, .. } = store.outcome(State::Finished);
    assert_eq!(column(&summary[..3], "/comparison/leader"), json!([0, 13, 26]));
    assert_eq!(column(&overall, "/comparison/verdict"), json!([WORSE, "leader", UNCLEAR]));
    assert_eq!(column(&overall, "/mean_rank"), json!([28.0 / 12.0, 19.0 / 12.0, 25.0 / 12.0]));
    // Eleven of twelve signs agree, and there are two comparisons.
    assert_eq!(overall[0].comparison.p_value, Some(2.0 * 2.0 * 13.0 / 4096.0));
    assert_eq!(json!(overall[1].variant), json!({ "algorithm.population": 20 }));
    assert_eq!((overall[0].problems, &*overall[0].paired_by), (12, "problem"));
}

#[test]
fn few_problems_with_many_seeds_are_paired_by_seed() {
    let sweep = "[sweep]\nproblem.bits = [8, 9]\nalgorithm.kind = ['random', 'ga']";
    let mut store = Store::new(&format!("seeds = 10\n{ONEMAX}{sweep}"));
    for (variant, fitness) in (0..).zip([1.0, 2.0, 5.0, 6.0]) {
        store.finish(variant, [fitness; 9]);
    }
    let overall = store.outcome(State::Running).overall;
    assert_eq!(column(&overall, "/comparison/verdict"), json!([WORSE, "leader"]));
    assert_eq!((overall[0].comparison.pairs, &*overall[0].paired_by), (9, "seed"));
}
