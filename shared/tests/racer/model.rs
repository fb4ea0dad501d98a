//! Fitness, measures and details, at known points.

use evoherd_shared::problems::car::centre_line::Station;
use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::problems::racer::generator;
use evoherd_shared::problems::{Problem, Scorer};
use evoherd_shared::random::Generator;
use evoherd_shared::whole_score::WholeScore;
use serde_json::{Value, json};

use crate::support::{figure_of_eight, general_driver, pack, racer, ring, stations, text_of};

fn measure(problem: &dyn Problem, genome: &[u8], seed: u32) -> WholeScore {
    let Scorer::BuiltIn(simulation) = problem.scorer() else { unreachable!() };
    let whole = simulation.measure(genome, seed);
    assert_eq!(simulation.score(genome, seed), whole.score);
    whole
}

fn general_lap(stations: &[Station]) -> Value {
    let problem = racer(json!({}), &[&text_of(stations)]).unwrap();
    problem.details(&pack(&general_driver()), 0)["laps"][0].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_network_of_zeros_goes_straight_on_until_the_first_corner() {
    let points = [(0.0, 0.0), (2000.0, 0.0), (2000.0, 500.0), (-500.0, 500.0), (-500.0, 0.0)];
    let problem = racer(json!({}), &[&text_of(&stations(points, 10.0))]).unwrap();
    let zeros = vec![0; problem.space().stride()];
    let lap = &problem.details(&zeros, 0)["laps"][0];
    assert_eq!((&lap["finished"], &lap["outcome"]), (&json!(false), &json!("crashed")));
    // It gains 3.6 m/s each second up to 70, which costs 9.7 s, and the wall is 2 km away.
    assert!((number(&lap["time"]) - (9.7 + 2002.0 / 70.0)).abs() < 0.15, "{}", lap["time"]);
    assert!(lap["top_speed"] == 70.0 && lap["tick"] == 0.1);
    let WholeScore { score, values } = measure(&*problem, &zeros, 0);
    assert!((score.fitness() - 5.0 / 3.0).abs() < 0.01);
    assert!(values[0].is_nan() && values[1] < 1.0 && values[2..4] == [70.0, 0.0]);
    assert!((values[4] - 1.0 / 3.0).abs() < 0.002 && values[5] == 0.0);
}

#[test]
fn fitness_is_the_mean_of_each_laps_mean_speed_less_what_the_margin_costs() {
    let tracks = [0, 1].map(|number| text_of(&generator::circuit(81, number)));
    let (tracks, genome) = ([&*tracks[0], &*tracks[1]], pack(&general_driver()));
    let problem = racer(json!({}), &tracks).unwrap();
    let details = problem.details(&genome, 0);
    let of_laps = |key: &str| [0, 1].map(|lap| number(&details["laps"][lap][key]));
    let (times, lengths, clearances) = (of_laps("time"), of_laps("length"), of_laps("clearance"));
    let WholeScore { score, values } = measure(&*problem, &genome, 0);
    assert_eq!(score.fitness(), (lengths[0] / times[0] + lengths[1] / times[1]) / 2.0);
    assert_eq!(values[..2], [(times[0] + times[1]) / 2.0, clearances[0].min(clearances[1])]);
    assert_eq!(problem.measures(&genome)["lap_time"], values[0]);

    let careful = measure(&*racer(json!({ "margin": 3 }), &tracks).unwrap(), &genome, 0);
    assert!(careful.score.fitness() < score.fitness() - 1.0 && careful.values == values);
}

#[test]
fn no_lap_of_a_ring_beats_the_grip_of_its_inner_edge() {
    let (lap, radius) = (general_lap(&ring(100.0, 12.0, 126)), 95.0_f64);
    let bound = std::f64::consts::TAU * radius / (12.0 * radius).sqrt();
    assert!(lap["finished"] == true && (bound..1.5 * bound).contains(&number(&lap["time"])));
}

#[test]
fn a_bridge_is_no_wall() {
    assert_eq!(general_lap(&figure_of_eight())["finished"], true);
}

#[test]
fn a_mirrored_or_far_away_circuit_gives_the_same_lap_in_its_own_coordinates() {
    // These coordinates are not rounded when they are moved.
    let mut circuit = generator::circuit(81, 2);
    for Station { centre, .. } in &mut circuit {
        [centre.x, centre.y] =
            [centre.x, centre.y].map(|metres| (1024.0 * metres).round() / 1024.0);
    }
    let far = Point::new(4e5, 5.6e6);
    let mirror = |at: &Station| Station {
        centre: Point::new(at.centre.x, -at.centre.y),
        left: at.right,
        right: at.left,
    };
    let moved = Vec::from_iter(circuit.iter().map(|at| Station { centre: at.centre + far, ..*at }));
    let [plain, mirrored, away] =
        [&circuit, &Vec::from_iter(circuit.iter().map(mirror)), &moved].map(|own| general_lap(own));
    assert!(plain["finished"] == true && plain["time"] == mirrored["time"]);
    assert_eq!(plain["time"], away["time"]);
    assert_eq!(away["path"][0], json!([moved[0].centre.x, moved[0].centre.y]));
}

#[test]
fn the_seed_chooses_the_circuits_only_where_there_are_more_than_laps() {
    let genome = pack(&general_driver());
    let fitness = |table: Value| {
        let problem = racer(table, &[]).unwrap();
        let scores = [1, 1, 2].map(|seed| measure(&*problem, &genome, seed).score.fitness());
        assert_eq!(scores[0], scores[1]);
        (problem.noise().is_some(), scores[0] == scores[2])
    };
    assert_eq!(fitness(json!({ "circuits": 10, "laps": 2 })), (true, false));
    assert_eq!(fitness(json!({ "circuits": 2, "laps": 2 })), (false, true));

    let table = json!({ "circuits": 500, "laps": 32 });
    let generated = racer(table.clone(), &[]).unwrap();
    assert_eq!(generated.details(&genome, 0)["laps"].as_array().unwrap().len(), 8);
    assert!(generated.describe(&genome, 0).ends_with("and 492 more circuits"));
    assert!(generated.measures(&genome).is_empty());
    assert!(racer(json!({ "circuits": 9 }), &[]).unwrap().measures(&genome).is_empty());
    let named = racer(table, &[&*text_of(&ring(100.0, 12.0, 126)); 10]).unwrap();
    assert!(named.noise().is_none() && named.details(&genome, 0)["laps"][9]["track"] == "9.csv");
}

#[test]
fn any_bytes_get_a_score() {
    let problem = racer(json!({}), &[]).unwrap();
    let mut genome = vec![0xFF; problem.space().stride()];
    for seed in 0..200 {
        assert!((0.0..70.0).contains(&measure(&*problem, &genome, 0).score.fitness()));
        Generator::new(seed).fill(&mut genome);
    }
}
