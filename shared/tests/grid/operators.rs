//! Straight-run seeding and path mutation.

use std::sync::Arc;

use evoherd_shared::algorithm::Seeding;
use evoherd_shared::problems::Problem;
use evoherd_shared::random::Generator;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{build, genome, grid, map_text, score};

fn drawn(problem: &dyn Problem, seeding: &Seeding, generator: &mut Generator) -> Vec<u8> {
    let mut genome = vec![0xFF; problem.space().stride()];
    problem.draw(&mut genome, seeding, generator);
    genome
}

fn mutant(problem: &dyn Problem, parent: &[u8], seed: u64) -> Vec<u8> {
    let mut child = parent.to_vec();
    problem.mutate(&mut child, &mut Generator::new(seed));
    child
}

/// A map of up to 12 x 12 with walls and water, and two cells that a path joins.
fn random_grid(moves: usize, generator: &mut Generator) -> Arc<dyn Problem> {
    loop {
        let (width, height) = (1 + generator.below(12), 1 + generator.below(12));
        let mut letter = |_| char::from(b"......@W"[generator.below(8)]);
        let rows: Vec<String> =
            (0..height).map(|_| (0..width).map(&mut letter).collect()).collect();
        let mut cell = || [generator.below(width), generator.below(height)];
        let table = json!({ "map": "a.map", "start": cell(), "goal": cell(), "moves": moves });
        if let Ok(problem) = build(table, &map_text(&rows), "") {
            return problem;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn genomes_stay_valid_and_never_beat_the_optimum(seed: u64, moves in 1..70_usize) {
        let generator = &mut Generator::new(seed);
        let problem = random_grid(moves, generator);
        for seeding in &[Seeding::Uniform, Seeding::Own("straight-runs".to_owned())] {
            let mut genome = drawn(&*problem, seeding, generator);
            for _ in 0..30 {
                prop_assert_eq!(problem.check(&genome), Ok(()));
                let fitness = score(&*problem, &genome).fitness();
                prop_assert!(fitness > 0.0 && fitness <= problem.optimum().unwrap_or(2.0));
                problem.mutate(&mut genome, generator);
            }
        }
    }

    #[test]
    fn a_mutant_owes_nothing_to_what_its_thread_did_before(seed: u64) {
        let generator = &mut Generator::new(seed);
        let problem = random_grid(60, generator);
        let parent = drawn(&*problem, &Seeding::Uniform, generator);
        let here = mutant(&*problem, &parent, seed);
        let fresh = std::thread::spawn(move || mutant(&*problem, &parent, seed));
        prop_assert_eq!(here, fresh.join().unwrap());
    }
}

#[test]
fn seeded_runs_average_the_expected_length() {
    let problem = build(json!({ "moves": 50_000 }), "", "").unwrap();
    let genome =
        drawn(&*problem, &Seeding::Own("straight-runs".to_owned()), &mut Generator::new(1));
    let details = problem.details(&genome, 0);
    let runs = details["moves"].as_array().unwrap().chunk_by(PartialEq::eq).count();
    // 1 to 16 moves, and one run in eight continues the one before.
    assert!((50_000.0 / runs as f64 - 8.5 * 8.0 / 7.0).abs() < 0.3, "{runs} runs");
}

#[test]
fn the_goal_does_not_steer_a_mutation() {
    let rows = vec![".".repeat(41); 41];
    let [one, other] = [[0, 0], [40, 33]].map(|goal| grid(&rows, [20, 20], goal, 12));
    let mut changed = 0;
    for seed in 0..200 {
        let parent = drawn(&*one, &Seeding::Uniform, &mut Generator::new(seed));
        let child = mutant(&*one, &parent, seed);
        changed += usize::from(child != parent);
        assert_eq!(child, mutant(&*other, &parent, seed));
    }
    assert!(changed > 150, "only {changed} mutants differ from their parents");
}

#[test]
fn an_arrival_loses_its_loops_and_blocked_moves() {
    let problem = grid(&["@.@@", "....", "@@@@"], [0, 1], [3, 1], 9);
    let parent = genome(&*problem, "S E N S W E S E E");
    for seed in 0..100 {
        let details = problem.details(&mutant(&*problem, &parent, seed), 0);
        assert_eq!((&details["length"], &details["blocked"]), (&json!(3.0), &json!(0)));
    }
}

#[test]
fn a_corner_gets_straightened() {
    let problem = grid(&["...."; 4], [0, 0], [3, 3], 6);
    let parent = genome(&*problem, "E E E S S S");
    let fitness = |seed| score(&*problem, &mutant(&*problem, &parent, seed)).fitness();
    let improved = (0..100).filter(|seed| fitness(*seed) > score(&*problem, &parent).fitness());
    assert!(improved.count() > 50 && (0..100).any(|seed| fitness(seed) == 2.0));
}

#[test]
fn a_detour_finds_the_other_side_of_an_obstacle() {
    let problem = grid(&[".....", ".@@@.", ".@@@.", ".@@@.", "....."], [0, 1], [4, 1], 10);
    let parent = genome(&*problem, "S S S E E E E N N N");
    let fitness = |seed| score(&*problem, &mutant(&*problem, &parent, seed)).fitness();
    assert!((0..200).any(|seed| Some(fitness(seed)) == problem.optimum()));
}
