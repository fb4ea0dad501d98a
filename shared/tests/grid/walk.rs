//! The encoding, the walk and the fitness.

use std::f64::consts::SQRT_2;

use evoherd_shared::random::Generator;
use serde_json::{Value, json};

use crate::{MOVE_NAMES, build, genome, grid, score};

const OPEN: [&str; 5] = ["......"; 5];

/// The fitness, whether it is solved, and the details.
fn walk(rows: &[&str], start: [i32; 2], goal: [i32; 2], moves: &str) -> (f64, bool, Value) {
    let problem = grid(rows, start, goal, moves.split_whitespace().count());
    let genome = genome(&*problem, moves);
    let score = score(&*problem, &genome);
    (score.fitness(), score.is_solved(), problem.details(&genome, 0))
}

#[test]
fn the_papers_chromosome_reads_as_its_moves() {
    let problem = build(json!({ "moves": 6 }), "", "").unwrap();
    let genome = problem.read_genome(&"111101101101011100".into()).unwrap();
    assert_eq!(problem.details(&genome, 0)["moves"], json!(["NW", "SW", "SW", "SW", "N", "SE"]));
    assert_eq!(problem.write_genome(&genome), "0b111101101101011100");
}

#[test]
fn each_code_moves_its_own_way_and_south_is_down() {
    let ends = [[3, 2], [1, 2], [2, 3], [2, 1], [3, 3], [1, 3], [3, 1], [1, 1]];
    for (name, end) in MOVE_NAMES.into_iter().zip(ends) {
        assert_eq!(walk(&OPEN, [2, 2], [5, 4], name).2["end"], json!(end), "{name}");
    }
}

#[test]
fn an_arrival_scores_one_plus_distance_over_length_and_ends_the_walk() {
    let (fitness, solved, details) = walk(&OPEN, [0, 0], [2, 1], "E E S W W");
    assert_eq!((fitness, solved), (1.0 + (1.0 + SQRT_2) / 3.0, true));
    assert_eq!((&details["end"], &details["length"]), (&json!([2, 1]), &json!(3.0)));
    assert_eq!(walk(&OPEN, [0, 0], [2, 1], "SE E").0, 2.0);
}

#[test]
fn a_failure_scores_by_its_nearest_cell_which_may_be_the_start() {
    let (fitness, solved, _) = walk(&OPEN, [0, 0], [5, 1], "E E W W");
    assert_eq!((fitness, solved), (1.0 / (1.0 + (2.0 + SQRT_2)), false));
    assert_eq!(walk(&OPEN, [2, 0], [5, 0], "W W").0, 0.25);
}

#[test]
fn a_start_on_the_goal_scores_two() {
    let (fitness, solved, details) = walk(&OPEN, [1, 1], [1, 1], "E S");
    assert_eq!((fitness, solved, &details["steps"]), (2.0, true, &json!(0)));
    assert_eq!(grid(&OPEN, [1, 1], [1, 1], 1).optimum(), Some(2.0));
}

#[test]
fn blocked_moves_are_skipped_at_no_cost() {
    let (fitness, _, details) = walk(&["...", "T@O"], [0, 0], [2, 0], "N W S NW E S NE E");
    assert_eq!((fitness, &details["blocked"]), (2.0, &json!(6)));
}

#[test]
fn no_move_wraps_round_an_edge() {
    for (corner, moves) in [([5, 0], "E NE SE N NW"), ([0, 4], "W SW NW S SE")] {
        assert_eq!(walk(&OPEN, corner, [2, 2], moves).2["end"], json!(corner));
    }
}

#[test]
fn a_diagonal_cuts_no_corner() {
    for rows in [[".@", ".."], ["..", "T."], [".W", ".."]] {
        let (_, solved, details) = walk(&rows, [0, 0], [1, 1], "SE");
        assert_eq!((solved, &details["shortest_length"]), (false, &json!(2.0)), "{rows:?}");
    }
}

#[test]
fn a_walker_keeps_to_land_or_to_water_and_swamp_is_land() {
    let rows = [".SG", "WWW"];
    assert_eq!(walk(&rows, [0, 0], [2, 0], "S E SE E").0, 2.0);
    assert_eq!(walk(&rows, [0, 1], [2, 1], "N E NE E").0, 2.0);
}

#[test]
fn the_optimum_is_the_shortest_paths_score_if_a_genome_can_hold_it() {
    let rows = [".@.", ".@.", "..."];
    let problem = grid(&rows, [0, 0], [2, 0], 6);
    assert_eq!(problem.optimum(), Some(1.0 + 2.0 / 6.0));
    assert_eq!(
        Some(score(&*problem, &genome(&*problem, "S S E E N N")).fitness()),
        problem.optimum()
    );
    assert_eq!(grid(&rows, [0, 0], [2, 0], 5).optimum(), None);
}

/// The rules, written out plainly: the fitness and the last cell.
fn plain_walk(rows: &[String], start: [i32; 2], goal: [i32; 2], moves: &[&str]) -> (f64, [i32; 2]) {
    let is_open = |x: i32, y: i32| {
        rows.get(y as usize).and_then(|row| row.as_bytes().get(x as usize)) == Some(&b'.')
    };
    let distance = |[x, y]: [i32; 2]| {
        let (across, down) = ((x - goal[0]).abs(), (y - goal[1]).abs());
        f64::from(across.max(down)) + (SQRT_2 - 1.0) * f64::from(across.min(down))
    };
    let ([mut x, mut y], mut length, mut nearest) = (start, 0.0, distance(start));
    for name in moves {
        let along = |more, less| i32::from(name.contains(more)) - i32::from(name.contains(less));
        let (next_x, next_y) = (x + along('E', 'W'), y + along('S', 'N'));
        if is_open(next_x, next_y) && is_open(next_x, y) && is_open(x, next_y) {
            (x, y) = (next_x, next_y);
            length += (name.len() as f64).sqrt();
            nearest = nearest.min(distance([x, y]));
        }
        if [x, y] == goal {
            return (1.0 + distance(start) / length, goal);
        }
    }
    (1.0 / (1.0 + nearest), [x, y])
}

#[test]
fn random_genomes_score_as_the_plain_rules_say() {
    let rows = ["....@..", ".@.....", "...@@..", ".......", "@....@."].map(String::from);
    let (mut generator, mut arrivals) = (Generator::new(1), 0);
    for count in (1..=100).cycle().take(2000) {
        let problem = grid(&rows, [0, 1], [5, 2], count);
        let moves: Vec<_> = (0..count).map(|_| MOVE_NAMES[generator.below(8)]).collect();
        let genome = genome(&*problem, &moves.join(" "));
        let (fitness, end) = plain_walk(&rows, [0, 1], [5, 2], &moves);
        let score = score(&*problem, &genome);
        assert!((score.fitness() - fitness).abs() < 1e-12, "{moves:?}");
        assert_eq!(score.is_solved(), end == [5, 2]);
        assert_eq!(problem.details(&genome, 0)["end"], json!(end));
        arrivals += usize::from(score.is_solved());
    }
    assert!((100..1900).contains(&arrivals), "{arrivals} arrivals");
}
