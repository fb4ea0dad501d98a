//! The whole game of TileTroop, and the problem of its weights.

use std::collections::BTreeSet;
use std::sync::Arc;

use evoherd_shared::files::Files;
use evoherd_shared::problems::tiletroop::{CAP, Move, Neighbour, Position, Tile, Weights};
use evoherd_shared::problems::tiletroop_match::{Game, Holding, Rules, Side, best_move};
use evoherd_shared::problems::{self, Problem, Scorer};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::SettingError;
use serde_json::{Value, json};

const PUBLISHED: [f64; 5] = [600.0, 400.0, 200.0, 20.0, 20.0];

fn build(mut table: Value) -> Result<Arc<dyn Problem>, SettingError> {
    table["kind"] = "tiletroop-match".into();
    problems::build(&table, &Files::default())
}

fn packed(weights: [f64; 5]) -> Vec<u8> {
    weights.map(f64::to_le_bytes).concat()
}

fn fitness(table: Value, weights: [f64; 5], seed: u32) -> f64 {
    let problem = build(table).unwrap();
    let Scorer::BuiltIn(simulation) = problem.scorer() else { panic!("not built in") };
    simulation.score(&packed(weights), seed).fitness()
}

fn finish(mut game: Game, mut choose: impl FnMut(&Position, &mut Generator) -> Move) -> Game {
    while !game.is_over() {
        game.play_turn([Weights::default(); 2], &mut choose);
    }
    game
}

fn stay(position: &Position, _: &mut Generator) -> Move {
    [position.troops, 0, 0, 0, 0, 0, 0]
}

#[test]
fn the_quick_best_move_is_as_good_as_any_listed() {
    let mut generator = Generator::new(1);
    for round in 0..3000 {
        // Few values make ties and zeros common.
        let values = [3, 1000][round % 2];
        let mut below = |bound| generator.below(bound);
        let position = Position {
            troops: 1 + below(8) as u8,
            home: [Tile::Mine, Tile::MyCastle][below(2)],
            neighbours: [(); 6].map(|()| match Tile::WEIGHTED.get(below(6)) {
                Some(&tile) => Neighbour { tile, troops: below(9) as u8 },
                None => Neighbour { tile: Tile::None, troops: 0 },
            }),
            weights: Weights::from_array([(); 5].map(|()| below(values) as f64)),
        };
        let (best, moves) = (best_move(&position, &mut generator), position.moves());
        let optimum = moves.list().map(|counts| position.fab(counts)).fold(0.0, f64::max);
        assert!(moves.contains(best), "{position:?}");
        assert_eq!(position.fab(best), optimum, "{position:?}");
    }
}

#[test]
fn a_tie_may_go_in_any_direction() {
    let neighbours = [Neighbour { tile: Tile::Green, troops: 0 }; 6];
    let position = Position { troops: 1, neighbours, ..Position::default() };
    let mut generator = Generator::new(1);
    let chosen: BTreeSet<_> = (0..100).map(|_| best_move(&position, &mut generator)).collect();
    assert_eq!(chosen.len(), 6);
}

#[test]
fn boards_differ_and_are_in_one_piece() {
    let (mut shapes, mut hexes) = (BTreeSet::new(), 0);
    for seed in 0..200 {
        let game = Rules { gaps: 0.4, ..Rules::default() }.game(seed, 0);
        let board = game.board();
        let mut reached = BTreeSet::from([board.castles[0]]);
        for _ in &board.hexes {
            let around = reached.iter().flat_map(|&hex| board.hexes[hex].neighbours).flatten();
            reached.extend(around.collect::<Vec<_>>());
        }
        assert_eq!(reached.len(), board.hexes.len(), "seed {seed}");
        shapes.insert(board.hexes.iter().map(|hex| hex.at).collect::<Vec<_>>());
        hexes += board.hexes.len();
    }
    assert_eq!(shapes.len(), 200);
    assert!((23..28).contains(&(hexes / 200)), "{hexes}");
    assert_eq!(Rules { gaps: 0.0, ..Rules::default() }.game(1, 0).board().hexes.len(), 37);
}

#[test]
fn troops_join_friends_and_fall_with_foes() {
    let (west, east) = (Some(Side::West), Some(Side::East));
    let cases = [
        ((west, 3), 2, (west, 5)),
        ((east, 3), 2, (east, 1)),
        ((east, 3), 3, (east, 0)),
        ((east, 3), 5, (west, 2)),
        ((east, 0), 0, (east, 0)),
        ((None, 0), 1, (west, 1)),
        ((None, 2), 1, (None, 1)),
    ];
    let holding = |(owner, troops)| Holding { owner, troops };
    for (before, sent, after) in cases {
        assert_eq!(holding(before).entered_by(Side::West, sent), holding(after));
    }
}

#[test]
fn a_castle_grows_each_turn_and_a_tile_every_third_up_to_the_cap() {
    let mut game = Rules { gaps: 0.0, ..Rules::default() }.game(1, 0);
    let castle = game.board().castles[0];
    let east = game.board().hexes[castle].neighbours[0].unwrap();
    let taken = 4 - game.holdings()[east].troops;
    game.play_turn([Weights::default(); 2], |_, _| [3, 4, 0, 0, 0, 0, 0]);
    let mut seen = Vec::new();
    for _ in 0..6 {
        game.play_turn([Weights::default(); 2], stay);
        game.play_turn([Weights::default(); 2], stay);
        seen.push((game.holdings()[castle].troops, game.holdings()[east].troops - taken));
    }
    assert_eq!(seen, [(5, 0), (7, 0), (8, 1), (8, 1), (8, 1), (8, 2)]);
}

#[test]
fn sides_that_never_move_draw_at_the_turn_limit() {
    let game = finish(Rules { turn_limit: 31, ..Rules::default() }.game(1, 0), stay);
    assert_eq!((game.winner(), game.turns()), (None, 31));
}

#[test]
fn random_play_never_breaks_the_cap() {
    for seed in 0..20 {
        let mut game = Rules::default().game(seed, 0);
        while !game.is_over() {
            game.play_turn([Weights::default(); 2], |position, generator| {
                assert_eq!(position.check(), Ok(()));
                position.moves().draw(generator)
            });
            assert!(game.holdings().iter().all(|holding| holding.troops <= CAP));
        }
    }
}

#[test]
fn games_differ_and_mostly_end_with_a_castle_taken() {
    let games = Vec::from_iter((0..100).map(|n| finish(Rules::default().game(1, n), best_move)));
    let wins = |side| games.iter().filter(|game| game.winner() == Some(side)).count();
    let (west, east) = (wins(Side::West), wins(Side::East));
    assert!(west + east >= 80 && west.min(east) >= 25, "{west} and {east}");
    assert!(games.iter().map(Game::turns).collect::<BTreeSet<_>>().len() > 40);
}

#[test]
fn equal_weights_score_exactly_half() {
    for seed in 0..5 {
        assert_eq!(fitness(json!({}), PUBLISHED, seed), 0.5);
    }
    let other = [10.0, 700.0, 300.0, 5.0, 1.0];
    assert_eq!(fitness(json!({ "rival": Weights::from_array(other) }), other, 1), 0.5);
}

#[test]
fn timid_weights_lose_what_their_rival_wins() {
    let timid = [20.0, 20.0, 200.0, 400.0, 600.0];
    let as_genome = fitness(json!({ "boards": 16 }), timid, 1);
    let table = json!({ "boards": 16, "rival": Weights::from_array(timid) });
    assert!(as_genome < 0.2, "{as_genome}");
    assert_eq!(fitness(table, PUBLISHED, 1), 1.0 - as_genome);
}

#[test]
fn the_seed_picks_the_boards() {
    let scores = || (0..4).map(|seed| fitness(json!({}), [900.0, 400.0, 200.0, 20.0, 0.0], seed));
    assert!(scores().eq(scores()));
    assert!(scores().map(f64::to_bits).collect::<BTreeSet<_>>().len() > 1);
}

#[test]
fn the_interval_is_that_of_the_mean_over_boards() {
    let weights = [900.0, 400.0, 200.0, 20.0, 0.0];
    let details = |boards| build(json!({ "boards": boards })).unwrap().details(&packed(weights), 7);
    let mut scores = [0.0; 30];
    for (board, score) in (0..).zip(&mut scores) {
        for side in [Side::West, Side::East] {
            let (mut game, mut both) = (Rules::default().game(7, board), [Weights::default(); 2]);
            both[side as usize] = Weights::from_array(weights);
            while !game.is_over() {
                game.play_turn(both, best_move);
            }
            *score += game.winner().map_or(0.25, |winner| if winner == side { 0.5 } else { 0.0 });
        }
    }
    let mean = scores.iter().sum::<f64>() / 30.0;
    let variance = scores.iter().map(|score| (score - mean) * (score - mean)).sum::<f64>() / 29.0;
    let reach = 1.96 * (variance / 30.0).sqrt();
    let [low, high]: [f64; 2] = serde_json::from_value(details(30)["interval"].take()).unwrap();
    assert!(
        reach > 0.01 && (mean - reach - low).abs() < 1e-5 && (mean + reach - high).abs() < 1e-5
    );
    assert_eq!(details(29)["interval"], Value::Null);
}

#[test]
fn a_replay_shows_every_turn_of_the_game() {
    let replay = build(json!({})).unwrap().replay(&[&packed(PUBLISHED)[..]; 9]).unwrap();
    let (game, replayed) = (finish(Rules::default().game(0, 0), best_move), &replay["games"][0]);
    let frames = |key: &str| serde_json::from_value::<Vec<String>>(replayed[key].clone()).unwrap();
    let (owners, troops) = (frames("owners"), frames("troops"));
    assert_eq!(replay["games"].as_array().unwrap().len(), 8);
    assert_eq!([owners.len(), troops.len()], [game.turns() as usize + 1; 2]);
    assert_eq!(replayed["winner"], json!(game.winner()));
    let last: String = game.holdings().iter().map(|held| held.troops.to_string()).collect();
    assert_eq!(troops.last(), Some(&last));
    let east = replay["castles"][1].as_u64().unwrap() as usize;
    assert_eq!((&owners[0][east..=east], &troops[0][east..=east]), ("e", "5"));
    assert_eq!(replay["hexes"][east][0], 3);
}

#[test]
fn a_board_is_drawn_as_a_hexagon() {
    let picture = Rules { radius: 2, gaps: 0.0, ..Rules::default() }.game(1, 0).to_string();
    let starts = picture.lines().map(|row| row.find(['w', 'e', '.']).unwrap());
    assert!(starts.eq([7, 4, 1, 4, 7]), "{picture}");
    assert!(picture.lines().map(|row| row.split_whitespace().count()).eq([3, 4, 5, 4, 3]));
    assert!(picture.contains("[w5]") && picture.contains("[e5]"), "{picture}");
}

#[test]
fn a_wrong_setting_is_refused_by_its_key() {
    let cases = [
        (json!({ "boards": 0 }), "boards: must be from 1 to 10000"),
        (json!({ "boards": 5000, "turn_limit": 1000 }), "boards: must be at most 1351"),
        (json!({ "radius": 200 }), "radius: must be from 2 to 6"),
        (json!({ "gaps": 1 }), "gaps: must be from 0 to 0.4"),
        (json!({ "turn_limit": 0 }), "turn_limit: must be from 1"),
        (json!({ "samples": 0 }), "samples: must be from 1"),
        (json!({ "rival": { "mine": -1 } }), "rival.mine: must be from 0"),
    ];
    for (table, expected) in cases {
        let error = build(table).err().unwrap().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn the_genes_are_named_as_the_weights_are() {
    let problem = build(json!({ "radius": 4 })).unwrap();
    assert_eq!(problem.write_genome(&packed(PUBLISHED)), problem.settings()["rival"]);
    assert_eq!(build(problem.settings()).unwrap().settings(), problem.settings());
}

#[test]
fn weights_that_are_not_numbers_still_get_a_score() {
    let stray = [f64::NAN, f64::INFINITY, -1.0, f64::NEG_INFINITY, -f64::NAN];
    assert!((0.0..=1.0).contains(&fitness(json!({ "boards": 2 }), stray, 1)));
}
