//! Generated circuits are like real ones, and stay as they are.

use evoherd_shared::problems::car::centre_line::Station;
use evoherd_shared::problems::racer::circuit::Circuit;
use evoherd_shared::problems::racer::drive::Rules;
use evoherd_shared::problems::racer::generator;
use evoherd_shared::problems::racer::settings::Settings;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{general_driver, pack, text_of};

/// The signed curvature at each point.
fn bends(stations: &[Station]) -> Vec<f64> {
    let at = |index: usize| stations[index % stations.len()].centre;
    let bend = |index: usize| {
        let (into, out) = (at(index + 1) - at(index), at(index + 2) - at(index + 1));
        2.0 * into.cross(out) / (into.length() * out.length() * (into + out).length())
    };
    (0..stations.len()).map(bend).collect()
}

#[test]
fn circuits_have_the_lengths_widths_and_corners_of_real_ones() {
    let circuits = Vec::from_iter((0..60).map(|number| generator::circuit(5, number)));
    let mut anticlockwise = 0;
    for stations in &circuits {
        let bends = bends(stations);
        assert!((2500.0..7600.0).contains(&Circuit::new(stations, 0.0).unwrap().lap));
        assert!(stations.iter().all(|at| (6.499..28.001).contains(&(at.left + at.right))));
        assert!(bends.iter().all(|bend| bend.abs() <= 1.0 / 6.5));
        assert!(bends.iter().any(|bend| *bend > 0.002) && bends.iter().any(|bend| *bend < -0.002));
        assert!(bends[0].abs() < 1e-3, "the start is on a straight");
        anticlockwise += usize::from(bends.iter().sum::<f64>() > 0.0);
    }
    assert!((15..=45).contains(&anticlockwise), "{anticlockwise}");
    // The published road circuits have these shares of their laps in corners below each radius.
    let all = Vec::from_iter(circuits.iter().flat_map(|stations| bends(stations)));
    for (radius, usual) in [(20.0, 0.003..0.039), (50.0, 0.033..0.111), (150.0, 0.115..0.321)] {
        let tighter = all.iter().filter(|bend| bend.abs() * radius > 1.0).count();
        assert!(usual.contains(&(tighter as f64 / all.len() as f64)), "{radius}: {tighter}");
    }
}

#[test]
fn no_part_of_a_circuit_touches_another() {
    for stations in (0..8).map(|number| generator::circuit(6, number)) {
        for (index, own) in stations.iter().enumerate() {
            for other in stations.iter().cycle().skip(index + 20).take(stations.len() - 40) {
                let widths = own.left.max(own.right) + other.left.max(other.right);
                assert!((own.centre - other.centre).length() > widths + 5.9);
            }
        }
    }
}

/// A stored experiment names its circuits by their seed, so a change needs a new revision.
#[test]
fn a_seed_always_gives_the_same_circuits() {
    let text = String::from_iter((0..5).map(|number| text_of(&generator::circuit(1, number))));
    assert_eq!(xxh3_64(text.as_bytes()), 13_300_073_323_515_273_676);
}

#[test]
fn the_general_driver_finishes_most_circuits_that_it_has_never_seen() {
    let rules = Rules::new(&Settings::default());
    let driver = rules.driver(&pack(&general_driver()));
    let lap = |number| driver.drive(&Circuit::new(&generator::circuit(80, number), 0.0).unwrap());
    let finished = Vec::from_iter((0..60).map(lap).filter(|lap| lap.finished_in().is_some()));
    let speed = finished.iter().map(|lap| lap.distance / lap.time).sum::<f64>();
    assert!(finished.len() >= 58 && speed / finished.len() as f64 > 35.0, "{finished:?}");
}
