//! The fast simulation against the plain stepper, on every track in `$PUBLIC_DATA/tracks`.
//! It takes minutes, so `tests/system/test_car.py` runs it and `cargo test` does not.

#[path = "car/stepper.rs"]
mod stepper;

use evoherd_shared::problems::car::drive::Outcome;
use serde_json::json;

fn check_track(name: &str) {
    let folder = std::env::var("PUBLIC_DATA").expect("PUBLIC_DATA names the folder with tracks/");
    let text = std::fs::read_to_string(format!("{folder}/tracks/{name}")).unwrap();
    let world = stepper::world(&json!({ "track": name }), &text).unwrap();
    let laps = stepper::check_random(&world, 100_000, 1);
    let finishers = laps.iter().filter(|lap| lap.outcome == Outcome::Finished).count();
    assert!((20_000..45_000).contains(&finishers), "{finishers} finished");
    for seed in 1..=10 {
        assert_eq!(stepper::check_evolved(&world, 30, seed).outcome, Outcome::Finished);
    }
}

#[test]
fn ims() {
    check_track("IMS.csv");
}

#[test]
fn monza() {
    check_track("Monza.csv");
}

#[test]
fn norisring() {
    check_track("Norisring.csv");
}

#[test]
fn oschersleben() {
    check_track("Oschersleben_centerline.csv");
}

#[test]
fn spa() {
    check_track("Spa.csv");
}

#[test]
fn suzuka() {
    check_track("Suzuka.csv");
}
