//! What is shown of a walk.

use serde_json::{Value, json};

use crate::{genome, grid};

const ROWS: [&str; 4] = [".@.W", ".@.W", "...W", "...@"];

#[test]
fn the_walk_is_drawn_beside_the_shortest_path() {
    let problem = grid(&ROWS, [0, 0], [2, 0], 9);
    let expected = "\
reached the goal: length 8.00, 33.3 % over the shortest, 6.00
steps: 3×S 2×E 3×N (1 blocked moves skipped)
S#G~
*#*~
*+*~
***#
S start  G goal  * walk  + shortest path  # blocked  ~ water";
    assert_eq!(problem.describe(&genome(&*problem, "E S S S E E N N N"), 0), expected);
}

#[test]
fn too_few_moves_are_pointed_out() {
    let problem = grid(&ROWS, [0, 0], [2, 0], 1);
    let text = problem.describe(&genome(&*problem, "S"), 0);
    let expected = "came within 2.00 of the goal; the shortest length is 6.00\n\
        the shortest path takes 6 moves, and problem.moves is 1\n";
    assert!(text.starts_with(expected), "{text}");
}

#[test]
fn a_large_map_is_cropped_or_scaled_to_a_terminal() {
    let rows = vec![".".repeat(500); 300];
    let captions = [
        ([101, 102], "cells [96, 96] to [105, 106] of 500 x 300"),
        ([499, 299], "cells [96, 96] to [499, 299] of 500 x 300; a character is 6 x 6 cells"),
    ];
    for (goal, caption) in captions {
        let problem = grid(&rows, [100, 100], goal, 1);
        let text = problem.describe(&genome(&*problem, "E"), 0);
        assert_eq!(text.lines().last(), Some(caption));
        assert!(text.lines().count() <= 45 && text.lines().all(|line| line.len() <= 80), "{text}");
    }
}

#[test]
fn only_an_arrival_has_a_length_to_export() {
    let problem = grid(&ROWS, [0, 0], [2, 0], 6);
    let measures = |moves| Value::from(problem.measures(&genome(&*problem, moves)));
    assert_eq!(measures("S S E E N N"), json!({ "length": 6.0, "shortest_length": 6.0 }));
    assert_eq!(measures("S S E E N S"), json!({ "length": null, "shortest_length": 6.0 }));
}

#[test]
fn a_replay_holds_the_map_and_every_path() {
    let problem = grid(&ROWS, [0, 0], [2, 0], 3);
    let expected = json!({
        "kind": "grid", "width": 4, "height": 4, "start": [0, 0], "goal": [2, 0],
        "blocked": [[1, 0, 1], [1, 1, 1], [3, 3, 1]], "water": [[3, 0, 1], [3, 1, 1], [3, 2, 1]],
        "offsets": [[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]],
        "shortest": { "path": "220033", "length": 6.0 },
        "walkers": [{ "path": "23", "length": 2.0, "fitness": 1.0 / 3.0, "solved": false }],
    });
    assert_eq!(problem.replay(&[&genome(&*problem, "S E N")]), Some(expected));
}
