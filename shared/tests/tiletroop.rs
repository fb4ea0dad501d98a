//! One move of TileTroop, as the cluster sees it.

use std::collections::BTreeMap;
use std::sync::Arc;

use evoherd_shared::algorithm::Seeding;
use evoherd_shared::evaluator::Score;
use evoherd_shared::files::Files;
use evoherd_shared::genome::{integers, set_integers};
use evoherd_shared::problems::tiletroop::{Move, Neighbour, Position, Tile, TileTroop};
use evoherd_shared::problems::{self, Problem, Scorer, Simulation};
use evoherd_shared::random::Generator;
use evoherd_shared::settings::SettingError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn build(mut table: Value) -> Result<Arc<dyn Problem>, SettingError> {
    table["kind"] = "tiletroop".into();
    problems::build(&table, &Files::default())
}

fn example() -> Arc<dyn Problem> {
    build(json!({})).unwrap()
}

fn read(text: &str) -> Vec<u8> {
    example().read_genome(&text.into()).unwrap()
}

fn score(problem: &dyn Problem, text: &str) -> Score {
    let Scorer::BuiltIn(simulation) = problem.scorer() else { panic!("not built in") };
    simulation.score(&problem.read_genome(&text.into()).unwrap(), 0)
}

fn packed(counts: Move) -> Vec<u8> {
    let mut genome = vec![0; 56];
    set_integers(&mut genome, counts.map(i64::from));
    genome
}

#[test]
fn the_worked_moves_have_their_worked_scores() {
    let worked = [
        ("0111011", 620.0),
        ("0311000", 600.0),
        ("0410000", 560.0),
        ("0000005", 100.0 / 6.0),
        ("5000000", 100.0 / 7.0),
    ];
    for (text, fitness) in worked {
        assert_eq!(score(&*example(), text), Score::new(fitness).solved(fitness == 620.0));
    }
    assert_eq!(example().optimum(), Some(620.0));
}

#[test]
fn the_example_allows_224_of_462_moves_and_an_open_hex_3003() {
    let green = [Neighbour { tile: Tile::Green, troops: 0 }; 6];
    let open = |troops| Position { troops, neighbours: green, ..Position::default() }.moves();
    assert_eq!(Position::default().moves().count(), 224);
    assert_eq!((open(5).count(), open(8).count()), (462, 3003));
    let problem = example();
    let every = open(5);
    let legal = every.list().filter(|counts| problem.check(&packed(*counts)).is_ok());
    assert!(legal.eq(Position::default().moves().list()));
}

#[test]
fn every_written_form_is_read() {
    for text in ["0-0-0-0-0-0-5", "0000005", "00000011111", " 0000005\r\n", "[0,0,0,0,0,0,5]"] {
        assert_eq!(example().write_genome(&read(text)), "0-0-0-0-0-0-5", "{text}");
    }
    assert_eq!(read("01010100101"), read("0111011"));
    assert_eq!(read("11111000000"), read("5000000"));
    assert_eq!(example().read_genome(&json!([0, 3, 1, 1, 0, 0, 0])), Ok(read("0311000")));
}

#[test]
fn a_wrong_move_is_refused_with_its_cause() {
    let cases = [
        (json!("0000004"), "the counts add up to 4, but `troops` is 5"),
        (json!("0000001111"), "the counts add up to 4"),
        (json!("0500000"), "X2 sends 5 to a tile that holds 4, and the cap is 8"),
        (json!("4000100"), "X5 sends 1 to a missing tile"),
        (json!([0, 5, 0, 0, 0, 0, 0]), "X2 sends 5"),
        (json!(5000000), "expected a move in quotes"),
        (json!("311000"), "expected a move"),
        (json!("0-0-0-0-0-5"), "expected a move"),
        (json!("0-0-0-0-0-0-261"), "expected a move"),
        (json!("00000é"), "expected a move"),
        (json!(""), "expected a move"),
    ];
    for (value, cause) in cases {
        let error = example().read_genome(&value).unwrap_err();
        assert!(error.starts_with(cause), "{value}: {error}");
    }
}

#[test]
fn a_wrong_setting_is_refused_by_its_key() {
    let six = |first: Value| json!({ "neighbours": vec![first; 6] });
    let cases = [
        (json!({ "troops": 0 }), "troops: must be from 1 to 8, not 0"),
        (json!({ "troops": 9 }), "troops: must be from 1 to 8, not 9"),
        (json!({ "home": "green" }), "home: must be `mine` or `my-castle`"),
        (json!({ "neighbours": [{ "tile": "green" }] }), "neighbours: a hex has 6 neighbours"),
        (six(json!({ "tile": "gren" })), "neighbours.0.tile: unknown value `gren`; did you"),
        (six(json!({ "tile": "mine", "troops": 9 })), "neighbours.0.troops: must be from 0 to 8"),
        (six(json!({ "tile": "none", "troops": 1 })), "neighbours.0.troops: a missing tile"),
        (json!({ "weights": { "green": -1 } }), "weights.green: must be from 0"),
        (json!({ "weights": { "green": 1e308 } }), "weights.green: must be from 0"),
        (json!({ "weights": { "my_castle": 1 } }), "weights.my_castle: unknown key; did you"),
    ];
    for (table, expected) in cases {
        let error = build(table).err().unwrap().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn weights_are_settings_and_survive_a_round_trip() {
    let problem = build(json!({ "weights": { "green": 1000 }, "home": "my-castle" })).unwrap();
    assert_eq!(score(&*problem, "0111011").fitness(), 1020.0);
    assert_eq!(build(problem.settings()).unwrap().settings(), problem.settings());
}

#[test]
fn every_move_that_ties_with_the_optimum_is_solved_despite_rounding() {
    let neighbours = vec![json!({ "tile": "green" }); 6];
    let weights = json!({ "green": 0.1, "mine": 0 });
    let table = json!({ "troops": 8, "neighbours": neighbours, "weights": weights });
    let problem = build(table).unwrap();
    for text in ["0311111", "0111113", "0121211", "0111122"] {
        assert!(score(&*problem, text).is_solved(), "{text}");
    }
    assert!(!score(&*problem, "1211111").is_solved());
}

#[test]
fn draws_are_uniform_over_the_legal_moves() {
    let (problem, mut generator, mut seen) = (example(), Generator::new(1), BTreeMap::new());
    for _ in 0..224 * 100 {
        let mut genome = vec![0; 56];
        problem.draw(&mut genome, &Seeding::Uniform, &mut generator);
        *seen.entry(genome).or_insert(0.0) += 1.0;
    }
    assert_eq!(seen.len(), 224);
    let chi_squared: f64 = seen.values().map(|n| (n - 100.0) * (n - 100.0) / 100.0).sum();
    // With 223 degrees of freedom, the mean is 223 and the standard deviation 21.
    assert!(chi_squared < 290.0, "{chi_squared}");
}

#[test]
fn a_move_is_shown_beside_the_optimum() {
    let (problem, genome) = (example(), read("0311000"));
    let text = problem.describe(&genome, 0);
    let row = |index| text.lines().nth(index).unwrap().split_whitespace().collect::<Vec<_>>();
    assert_eq!(row(2), ["X2", "east", "opponent-castle", "4", "600", "3", "1"]);
    assert_eq!(row(8), ["FAB", "600.00", "620.00"]);
    assert!(text.ends_with("0-3-1-1-0-0-0 falls short of 0-1-1-1-0-1-1 (legal moves: 224)"));
    assert!(problem.describe(&read("0111011"), 0).contains("0-1-1-1-0-1-1 is optimal"));
    let details = problem.details(&genome, 0);
    assert_eq!((&details["worth"], &details["divisor"]), (&json!(2400.0), &json!(4)));
    let measures = Value::from(problem.measures(&genome));
    assert_eq!(measures, json!({ "troops_sent": 5, "neighbours_reached": 3 }));
    let replay = json!({
        "kind": "tiletroop",
        "tiles": ["mine", "opponent-castle", "opponent", "green", "none", "mine", "my-castle"],
        "troops": [5, 4, 5, 0, 0, 6, 2],
        "optimum": { "move": [0, 1, 1, 1, 0, 1, 1], "fitness": 620.0 },
        "moves": [{ "move": [0, 3, 1, 1, 0, 0, 0], "fitness": 600.0 }],
    });
    assert_eq!(problem.replay(&[&genome]), Some(replay));
}

fn positions() -> impl Strategy<Value = Position> {
    let neighbour = (0..6_usize, 0..=8_u8).prop_map(|(kind, troops)| {
        let missing = Neighbour { tile: Tile::None, troops: 0 };
        Tile::WEIGHTED.get(kind).map_or(missing, |&tile| Neighbour { tile, troops })
    });
    (1..=8_u8, prop::array::uniform6(neighbour)).prop_map(|(troops, neighbours)| Position {
        troops,
        neighbours,
        ..Position::default()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn repair_makes_any_counts_legal_and_then_leaves_them(
        position in positions(),
        population in prop::array::uniform3(prop::array::uniform7(0..=8_u8)),
        seed: u64,
    ) {
        let (problem, mut generator) = (TileTroop::new(position).unwrap(), Generator::new(seed));
        let mut genomes = population.map(packed).concat();
        problem.repair(&mut genomes, &mut generator);
        for genome in genomes.chunks(56) {
            prop_assert_eq!(problem.check(genome), Ok(()));
        }
        let mut again = genomes.clone();
        problem.repair(&mut again, &mut generator);
        prop_assert_eq!(again, genomes);
    }

    #[test]
    fn mutation_moves_one_troop_and_stays_legal(position in positions(), seed: u64) {
        let has_choice = position.moves().count() > 1;
        let (problem, mut generator) = (TileTroop::new(position).unwrap(), Generator::new(seed));
        let mut genome = vec![0; 56];
        problem.draw(&mut genome, &Seeding::Uniform, &mut generator);
        for _ in 0..20 {
            let before = genome.clone();
            problem.mutate(&mut genome, &mut generator);
            prop_assert_eq!(problem.check(&genome), Ok(()));
            prop_assert_eq!(&problem.read_genome(&problem.write_genome(&genome)).unwrap(), &genome);
            let change = integers(&before).zip(integers(&genome)).map(|(a, b)| a.abs_diff(b));
            prop_assert_eq!(change.sum::<u64>(), if has_choice { 2 } else { 0 });
        }
    }

    #[test]
    fn mutation_also_mends_what_crossover_broke(
        position in positions(),
        counts in prop::array::uniform7(0..=8_u8),
        seed: u64,
    ) {
        let (problem, mut genome) = (TileTroop::new(position).unwrap(), packed(counts));
        problem.mutate(&mut genome, &mut Generator::new(seed));
        prop_assert_eq!(problem.check(&genome), Ok(()));
    }

    #[test]
    fn stray_bytes_score_nothing(genome in prop::collection::vec(any::<u8>(), 56)) {
        let problem = TileTroop::new(Position::default()).unwrap();
        prop_assert_eq!(problem.score(&genome, 0), Score::new(0.0));
    }
}
