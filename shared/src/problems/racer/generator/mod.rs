//! Circuits from a seed: straights and corners first, then a smooth line, then its widths.

mod layout;
mod line;
mod widths;

use crate::problems::car::centre_line::{self, Station};
use crate::random::{Generator, derive_seed};

/// The distance between the points of a circuit, in metres, as in the published tracks.
const SPACING: f64 = 5.0;
/// The least ground between two parts of the road.
const VERGE: f64 = 6.0;
/// The least radius of the centre line, and of the inner edge.
const TIGHTEST_LINE: f64 = 6.5;
const TIGHTEST_EDGE: f64 = 1.0;
/// The most ground within a lap, over the square of its length. A circle has 0.08.
const MOST_INFIELD: f64 = 0.03;
/// A few attempts are usually enough. After this many it is a plain oval, which always fits.
const ATTEMPTS: usize = 200;

/// The circuit with this number among those of a seed.
pub fn circuit(seed: u64, number: u64) -> Vec<Station> {
    let generator = &mut Generator::new(derive_seed([seed, number]));
    let mut build = |layout: fn(&mut Generator) -> Vec<layout::Corner>| {
        let centres = line::through(&layout(generator));
        widths::around(&centres, generator)
    };
    let fitting = (0..ATTEMPTS).map(|_| build(layout::draw)).find(|own| fits(own));
    fitting.unwrap_or_else(|| build(|_| layout::oval()))
}

fn fits(stations: &[Station]) -> bool {
    let steps = stations.iter().zip(stations.iter().cycle().skip(1));
    let infield = steps.map(|(from, to)| from.centre.cross(to.centre)).sum::<f64>().abs() / 2.0;
    let lap = centre_line::length(stations);
    let is_sound = |index| has_room_to_turn(stations, index) && is_apart(stations, index);
    infield <= MOST_INFIELD * lap * lap && (0..stations.len()).all(is_sound)
}

fn has_room_to_turn(stations: &[Station], index: usize) -> bool {
    let [before, at, after] = [0, 1, 2].map(|step| stations[(index + step) % stations.len()]);
    let bend = line::curvature(before.centre, at.centre, after.centre);
    let inner = if bend > 0.0 { at.left } else { at.right };
    bend.abs() * TIGHTEST_LINE.max(inner + TIGHTEST_EDGE) <= 1.0
}

/// Whether a point keeps clear of all that follow, but those which the road joins it to.
fn is_apart(stations: &[Station], index: usize) -> bool {
    let reach = |station: Station| station.left.max(station.right);
    let (own, mut other) = (stations[index], index + 1);
    while other < stations.len() {
        let gap = (stations[other].centre - own.centre).length();
        let steps = (other - index).min(stations.len() + index - other);
        let needed = reach(own) + reach(stations[other]) + VERGE;
        if gap < needed && steps as f64 * SPACING > 2.0 * needed {
            return false;
        }
        // The line cannot come back faster than it runs.
        other += 1 + ((gap - widths::WIDEST - 2.0 * VERGE) / SPACING) as usize;
    }
    true
}

fn between(generator: &mut Generator, least: f64, most: f64) -> f64 {
    least + (most - least) * generator.unit()
}

/// As [`between`], but even in the logarithm.
fn of_any_size(generator: &mut Generator, least: f64, most: f64) -> f64 {
    least * libm::pow(most / least, generator.unit())
}

fn either_side(generator: &mut Generator) -> f64 {
    if generator.chance(0.5) { 1.0 } else { -1.0 }
}
