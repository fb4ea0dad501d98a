//! Vector instructions change nothing.

use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::problems::racer::circuit::Circuit;
use evoherd_shared::problems::racer::drive::{Lap, Outcome, Rules};
use evoherd_shared::problems::racer::generator;
use evoherd_shared::problems::racer::settings::Settings;
use evoherd_shared::random::Generator;

use crate::stepper::Stepper;
use crate::support::{figure_of_eight, general_driver, pack, rectangle, ring, specialist, varied};

fn check(settings: &Settings, circuit: &Circuit, weights: &[f64]) -> Lap {
    let bits =
        |path: &[Point]| Vec::from_iter(path.iter().map(|at| [at.x, at.y].map(f64::to_bits)));
    let (rules, genome) = (Rules::new(settings), pack(weights));
    let (expected, path) = Stepper::new(settings, &genome).drive(circuit);
    for driver in [rules.driver(&genome), rules.driver(&genome).on_baseline()] {
        let (lap, trace) = driver.trace(circuit);
        assert_eq!((lap, driver.drive(circuit)), (expected, expected));
        assert!(bits(&trace.path) == bits(&path), "the paths differ in {lap:?}");
    }
    expected
}

#[test]
fn champions_and_their_kin_match_the_stepper() {
    let settings = Settings { margin: 0.5, ..Settings::default() };
    let (generator, mut laps) = (&mut Generator::new(1), Vec::new());
    let odd = [figure_of_eight(), rectangle(), ring(200.0, 9.0, 4000)];
    for stations in (0..4).map(|number| generator::circuit(77, number)).chain(odd) {
        let circuit = Circuit::new(&stations, settings.margin).unwrap();
        for deviation in [0.0, 0.1, 0.3] {
            laps.push(check(&settings, &circuit, &varied(&general_driver(), deviation, generator)));
        }
    }
    let circuit = Circuit::new(&generator::circuit(77, 4), settings.margin).unwrap();
    let lap = check(&settings, &circuit, &specialist(&Rules::new(&settings), &circuit, 1));
    assert!(lap.outcome == Outcome::Finished && lap.penalty > 0.0, "{lap:?}");
    assert!(laps.iter().filter(|lap| lap.outcome == Outcome::Finished).count() >= 7);
}

#[test]
fn random_drivers_with_any_sensors_and_units_match_the_stepper() {
    let mut outcomes = Vec::new();
    let tracks = [generator::circuit(78, 0), rectangle(), ring(30.0, 40.0, 50), ring(9.0, 7.0, 12)];
    for seed in 0..200 {
        let generator = &mut Generator::new(seed);
        let mut list = |most: usize, least: f64, range: f64| {
            Vec::from_iter((0..generator.below(most + 1)).map(|_| least + range * generator.unit()))
        };
        let (rays, arcs) = (list(8, 0.0, 80.0), list(16, 0.1, 7.9));
        let (hidden, margin) = (generator.below(20) as u32, generator.below(4) as f64);
        let settings = Settings { rays, arcs, hidden, margin, ..Settings::default() };
        let circuit = Circuit::new(&tracks[seed as usize % tracks.len()], margin).unwrap();
        let zeros = vec![0.0; Rules::new(&settings).space().length()];
        for deviation in [0.05, 0.2, 0.5, 1.0, 3.0] {
            outcomes
                .push(check(&settings, &circuit, &varied(&zeros, deviation, generator)).outcome);
        }
    }
    use Outcome::*;
    for outcome in [Finished, Crashed, Stopped, TurnedBack, OutOfTime] {
        assert!(outcomes.contains(&outcome), "{outcome:?}");
    }
}
