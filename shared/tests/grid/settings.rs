//! The `[problem]` table and the profiles.

use evoherd_shared::algorithm::{Crossover, Mutation, Profile, Seeding, Selection};
use evoherd_shared::stop::Stop;
use serde_json::json;

use crate::{build, map_text};

const ROWS: [&str; 2] = ["..T.W", "..T.W"];
const SCENARIO: &str = "version 1\n\
    0\ta.map\t5\t2\t0\t0\t1\t1\t1.41\n\
    0\ta.map\t5\t2\t2\t0\t2\t1\t1\n\
    0\ta.map\t2\t5\t0\t0\t1\t1\t1.41\n";

#[test]
fn settings_hold_every_default_and_build_the_same_problem() {
    let tables = [
        (json!({}), json!({ "start": [1, 4], "goal": [13, 4], "moves": 128 })),
        (
            json!({ "map": "a.map", "start": [0, 0], "goal": [1, 0], "moves": 6 }),
            json!({ "map": "a.map", "start": [0, 0], "goal": [1, 0], "moves": 6 }),
        ),
        (
            json!({ "map": "a.map", "scenario": "a.scen", "case": 1 }),
            json!({ "map": "a.map", "scenario": "a.scen", "case": 1, "moves": 128 }),
        ),
    ];
    for (table, resolved) in tables {
        let first = build(table, &map_text(&ROWS), SCENARIO).unwrap();
        assert_eq!(first.settings(), resolved);
        let second = build(first.settings(), &map_text(&ROWS), SCENARIO).unwrap();
        assert_eq!((second.settings(), second.replay(&[])), (resolved, first.replay(&[])));
    }
}

#[test]
fn moves_default_to_three_times_the_shortest_paths_steps_and_at_least_128() {
    for (steps, moves) in [(42, 128), (43, 129), (99, 297)] {
        let table = json!({ "map": "a.map", "start": [0, 0], "goal": [steps, 1] });
        let problem = build(table, &map_text(&vec![".".repeat(100); 2]), "").unwrap();
        assert_eq!(problem.space().length(), 3 * moves);
    }
}

#[test]
fn a_bad_table_is_refused_with_its_key_and_cause() {
    let between =
        |start: [i32; 2], goal: [i32; 2]| json!({ "map": "a.map", "start": start, "goal": goal });
    let case = |case: u32| json!({ "map": "a.map", "scenario": "a.scen", "case": case });
    let faults = [
        (json!({ "moves": 0 }), "moves: must be from 1 to 2796202, not 0"),
        (json!({ "moves": 2_796_203 }), "moves: must be from 1 to 2796202"),
        (json!({ "mooves": 3 }), "did you mean `moves`?"),
        (json!({ "start": [1, 2, 3] }), "start: expected 2 items, found 3"),
        (json!({ "map": "a.map" }), "start: is missing"),
        (json!({ "map": "a.map", "start": [0, 0] }), "goal: is missing"),
        (json!({ "case": 1 }), "case: needs the `scenario`"),
        (json!({ "scenario": "a.scen", "case": 1 }), "scenario: needs the `map`"),
        (json!({ "scenario": "a.scen", "goal": [0, 0] }), "not both"),
        (
            json!({ "map": "a.map", "scenario": "a.scen" }),
            "case: is missing; a.scen has cases 1 to 3",
        ),
        (between([-1, 0], [0, 0]), "start: the start [-1, 0] is outside the map"),
        (between([0, 0], [0, i32::MAX]), "which runs from [0, 0] to [4, 1]"),
        (between([2, 0], [2, 0]), "start: the start [2, 0] is on a blocked cell"),
        (between([0, 0], [3, 0]), "goal: the goal [3, 0] cannot be reached"),
        (between([3, 0], [4, 0]), "one is on land and the other on water"),
        (case(0), "case: there is no case 0; a.scen has cases 1 to 3"),
        (case(4), "case: there is no case 4"),
        (case(2), "case: a.scen, line 3: the start [2, 0] is on a blocked cell"),
        (case(3), "scenario: a.scen, line 4: the case is for a map of 2 x 5, but a.map is 5 x 2"),
    ];
    for (table, expected) in faults {
        let error = build(table.clone(), &map_text(&ROWS), SCENARIO).err().unwrap_or_default();
        assert!(error.contains(expected), "{table} gave {error:?}");
    }
}

#[test]
fn the_published_profile_is_the_papers() {
    let (algorithm, stop) = build(json!({}), "", "").unwrap().profile(Profile::Published);
    assert_eq!((algorithm.population, algorithm.seeding), (20, Seeding::Uniform));
    assert_eq!((algorithm.crossover, algorithm.crossover_rate), (Crossover::OnePoint, 0.7));
    assert_eq!((algorithm.mutation, algorithm.mutation_rate), (Mutation::FlipOne, 0.05));
    assert_eq!(
        (algorithm.selection, algorithm.elites, algorithm.survivors),
        (Selection::Roulette, 0, 0)
    );
    assert_eq!((algorithm.cache, stop), (false, Stop::after_generations(100)));
}
