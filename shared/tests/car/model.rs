//! The genome, the world and the fitness.

use evoherd_shared::problems::car::drive::{Outcome, drive};
use evoherd_shared::problems::car::genes::Genes;
use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::problems::car::world::World;
use evoherd_shared::random::Generator;
use serde_json::{Value, json};

use crate::stepper::{check, check_evolved, check_random, genes, step, world};
use crate::{car, tracks};

fn on(track: &str, mut table: Value) -> World {
    table["track"] = "track.csv".into();
    world(&table, track).unwrap()
}

#[test]
fn a_genome_is_decoded_and_read_in_each_form() {
    assert_eq!(genes(0xC5A03C), Genes { x: 3, y: 0, sides: 90, sides_forward: 3, forward: 12 });
    let car = car(json!({}));
    for form in ["0xC5A03C", "0xc5a03c", "110001011010000000111100", "0b110001011010000000111100"] {
        assert_eq!(car.write_genome(&car.read_genome(&form.into()).unwrap()), "0xC5A03C");
    }
    assert_eq!(car.write_genome(&[0, 0, 1]), "0x000001");
}

#[test]
fn the_own_mutation_changes_exactly_one_gene_and_favours_near_values() {
    let (car, mut generator) = (car(json!({})), Generator::new(1));
    let values = |genome: &[u8]| {
        let Genes { x, y, sides, sides_forward, forward } = Genes::decode(genome);
        [x, y, sides, sides_forward, forward]
    };
    let parent = [0xC0, 0xFF, 0xF0];
    let (mut changes, mut sides) = ([0; 5], [0; 256]);
    for _ in 0..48_000 {
        let mut child = parent;
        car.mutate(&mut child, &mut generator);
        let changed: Vec<_> = (0..5).filter(|&i| values(&child)[i] != values(&parent)[i]).collect();
        assert_eq!(changed.len(), 1);
        changes[changed[0]] += 1;
        sides[usize::from(values(&child)[2])] += 1;
    }
    for (count, bits) in changes.into_iter().zip([2, 2, 8, 8, 4]) {
        assert!((1900 * bits..2100 * bits).contains(&count), "{changes:?}");
    }
    for value in (0..256).filter(|&value| value != 15) {
        let expected = if (11..=19).contains(&value) { 900..1200 } else { 1..70 };
        assert!(expected.contains(&sides[value]), "Sides {value}: {}", sides[value]);
    }
}

#[test]
fn the_grid_is_behind_the_line_with_x_growing_to_the_right() {
    let world = on(&tracks::rectangle(), json!({}));
    assert!((world.start(genes(0x000000)) - Point::new(96.0, 3.0)).length() < 1e-9);
    assert!((world.start(genes(0xF00000)) - Point::new(99.0, -3.0)).length() < 1e-9);
}

#[test]
fn a_car_that_never_turns_stalls_300_ticks_after_its_last_gate() {
    // From x = 95.75 it takes 207 steps to the corner's slanted gate, which it meets at x = 199.
    let world = on(&tracks::rectangle(), json!({ "start_gap": 1.25 }));
    let lap = check(&world, 0x400000);
    assert_eq!((lap.outcome, lap.furthest_gate), (Outcome::Stalled, 9));
    assert_eq!((lap.ticks, world.fitness(lap)), (207 + 300, 30.0));
}

#[test]
fn a_finisher_scores_every_section_and_the_time_left() {
    let world = world(&json!({}), "").unwrap();
    let lap = check_evolved(&world, 3, 1);
    assert_eq!(world.fitness(lap), 300.0 - f64::from(lap.ticks) / 60.0);
    assert!(f64::from(lap.ticks) > 0.8 * world.course.lap / world.step);
}

#[test]
fn a_lap_that_ends_on_the_time_limit_is_too_late() {
    let limited = |seconds: f64| world(&json!({ "time_limit": seconds }), "").unwrap();
    let ample = limited(100.0);
    let finishes = |genome: &u32| drive(&ample, genes(*genome)).outcome == Outcome::Finished;
    let genome = (0x500145..).step_by(1 << 12).find(finishes).unwrap();
    let seconds = f64::from(check(&ample, genome).ticks) / 60.0;
    assert_eq!(check(&limited(seconds + 0.001), genome).outcome, Outcome::Finished);
    let late = check(&limited(seconds), genome);
    assert_eq!((late.outcome, limited(seconds).fitness(late)), (Outcome::OutOfTime, 190.0));
}

#[test]
fn the_time_limit_grows_with_the_lap_and_is_stored() {
    assert_eq!(on(&tracks::rectangle(), json!({})).time_limit, 100.0);
    assert_eq!(on(&tracks::rectangle(), json!({ "step": 0.13 })).time_limit, 154.0);
    let settings = car(json!({ "obstacles": [{ "at": 0.5, "radius": 0.1 }] })).settings();
    assert_eq!(settings["time_limit"], 100.0);
    assert_eq!(car(settings.clone()).settings(), settings);
}

#[test]
fn the_built_in_tracks_are_as_hard_as_documented() {
    let finishers = |table: &Value| {
        let (world, mut generator) = (world(table, "").unwrap(), Generator::new(1));
        let laps = (0..10_000).map(|_| drive(&world, genes(generator.below(1 << 24) as u32)));
        laps.filter(|lap| lap.outcome == Outcome::Finished).count()
    };
    assert!((500..1000).contains(&finishers(&json!({}))));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../src/presets/car-obstacles.toml");
    let preset: Value = toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let obstacles = json!({ "obstacles": preset["problem"]["obstacles"] });
    assert!((100..300).contains(&finishers(&obstacles)));
}

#[test]
fn an_obstacle_is_placed_sensed_and_solid() {
    let obstacles = json!([{ "at": 0.1, "offset": 0.2, "radius": 0.1 }]);
    let world = on(&tracks::rectangle(), json!({ "obstacles": obstacles }));
    let disc = world.course.obstacles[0];
    assert!((disc.centre - Point::new(160.0, -2.3)).length() < 1e-9);
    let mut last = None;
    step(&world, genes(0xC00000), |at, _, sensed| last = Some((at.x, sensed)));
    assert_eq!(last, Some((156.0, 0b010)));
    let blind = on(&tracks::rectangle(), json!({ "obstacles": obstacles, "sensor_length": 0.1 }));
    assert_eq!(check(&blind, 0xC00000).outcome, Outcome::Crashed);
    assert_eq!(check(&blind, 0xC00000).ticks, 125);
}

#[test]
fn a_looping_wall_is_cut_at_its_corner_and_no_car_leaves_the_road() {
    let world = on(&tracks::tight_square(), json!({}));
    let ring = |at: Point| at.x.abs().max(at.y.abs());
    assert!(world.course.cells.iter().all(|cell| (ring(cell.entry.left) - 44.25).abs() < 0.01));
    let mut generator = Generator::new(1);
    for _ in 0..200 {
        let genes = genes(generator.below(1 << 24) as u32);
        step(&world, genes, |at, _, _| assert!((44.25..55.75).contains(&ring(at))));
    }
    assert_eq!(check_evolved(&world, 3, 1).outcome, Outcome::Finished);
}

#[test]
fn a_bridge_lets_cars_cross_the_other_road() {
    let laps = check_random(&on(&tracks::figure_of_eight(), json!({})), 200, 1);
    assert!(laps.iter().filter(|lap| lap.outcome == Outcome::Finished).count() > 40);
}

#[test]
fn a_car_that_starts_beyond_a_wall_crashes_at_once() {
    let lap = check(&on(&tracks::rectangle(), json!({ "start_spacing_x": 20 })), 0x05A03C);
    assert_eq!((lap.outcome, lap.ticks), (Outcome::Crashed, 0));
}

#[test]
fn reports_decode_the_genome_and_give_a_lap_time_only_to_a_finisher() {
    let car = car(json!({}));
    let genomes = || (0..=255).map(|sides| [0x51, sides, 0x45]);
    let finisher =
        genomes().find(|genome| car.details(genome, 0)["outcome"] == "finished").unwrap();
    let seconds = car.details(&finisher, 0)["ticks"].as_f64().unwrap() / 60.0;
    assert_eq!(car.measures(&finisher)["lap_time"], seconds);
    assert!(car.describe(&finisher, 0).contains(&format!("lap time {seconds:.2} s")));
    assert_eq!(car.measures(&[0; 3])["lap_time"], Value::Null);
    assert!(car.describe(&[0xC5, 0xA0, 0x3C], 0).contains("x 3, y 0; turns by Sides 90°"));
}

#[test]
fn bad_settings_are_refused_by_name() {
    let disc = json!({ "at": 0.5, "radius": 0.1 });
    for (table, key, cause) in [
        (json!({ "step": 0 }), "step", "from 0.01"),
        (json!({ "step": 4 }), "step", "through a wall"),
        (json!({ "sensor_angle": 181 }), "sensor_angle", "to 180"),
        (json!({ "time_limit": 20_000 }), "time_limit", "at most 1000000"),
        (json!({ "stall_ticks": 0 }), "stall_ticks", "from 1"),
        (json!({ "width": 0.001 }), "width", "too long"),
        (json!({ "obstacles": [disc, { "at": 2, "radius": 0.1 }] }), "obstacles.1.at", "to 1"),
        (json!({ "obstacles": vec![&disc; 1001] }), "obstacles", "at most 1000"),
        (json!({ "radios": 1 }), "radios", "`radius`"),
    ] {
        let error = world(&table, "").err().unwrap();
        assert!(error.key == key && error.cause.contains(cause), "{error}");
    }
}
