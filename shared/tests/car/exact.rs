//! Jumping ahead changes nothing.

use evoherd_shared::problems::car::drive::Outcome;
use evoherd_shared::random::Generator;
use serde_json::json;

use crate::stepper::{check, check_evolved, check_random, world};
use crate::tracks;

#[test]
fn random_and_evolved_cars_match_the_stepper_on_the_built_in_track() {
    let obstacles =
        json!([{ "at": 0, "offset": 0.45, "radius": 0.1 }, { "at": 0.3, "radius": 0.1 }]);
    for table in [json!({}), json!({ "obstacles": obstacles })] {
        let world = world(&table, "").unwrap();
        check_random(&world, 1000, 1);
        assert_eq!(check_evolved(&world, 10, 1).outcome, Outcome::Finished);
    }
}

#[test]
fn cars_match_the_stepper_where_rays_and_walls_line_up_exactly() {
    for track in [tracks::rectangle(), tracks::tight_square()] {
        let world = world(&json!({ "track": "track.csv" }), &track).unwrap();
        let angles = [0, 15, 30, 45, 60, 90, 120, 180];
        for (sides, sides_forward) in angles.iter().flat_map(|a| angles.map(|b| (a, b))) {
            for start in [0, 5, 10, 15] {
                check(&world, start << 20 | sides << 12 | sides_forward << 4 | start);
            }
        }
    }
}

#[test]
fn cars_match_the_stepper_on_awkward_tracks_with_odd_settings() {
    let mut laps = Vec::new();
    for seed in 0..300 {
        let mut generator = Generator::new(seed);
        let (track, table) =
            (tracks::awkward(&mut generator), tracks::odd_settings(&mut generator));
        if let Ok(world) = world(&table, &track) {
            laps.extend(check_random(&world, 15, seed));
        }
    }
    assert!(laps.len() > 250 * 15, "most worlds must be accepted, not {}", laps.len() / 15);
    for outcome in [Outcome::Finished, Outcome::Crashed, Outcome::OutOfTime, Outcome::Stalled] {
        assert!(laps.iter().filter(|lap| lap.outcome == outcome).count() > 100, "{outcome:?}");
    }
}
