//! The width of a circuit: it drifts over the lap, opens at some corners and pinches in places.

use std::f64::consts::TAU;

use super::{SPACING, between, line, of_any_size};
use crate::problems::car::centre_line::Station;
use crate::problems::car::geometry::Point;
use crate::random::Generator;

const NARROWEST: f64 = 6.5;
pub(super) const WIDEST: f64 = 28.0;
/// A corner with a smaller radius may be widened.
const SLOW_CORNER: f64 = 40.0;

pub(super) fn around(centres: &[Point], generator: &mut Generator) -> Vec<Station> {
    let (count, usual) = (centres.len(), of_any_size(generator, 8.5, 15.5));
    let drift = waves(count, [150.0, 2500.0], generator);
    let mut widths = Vec::from_iter(drift.iter().map(|drift| usual * (1.0 + 0.1 * drift)));
    for index in 0..count {
        let [before, at, after] = [count - 1, 0, 1].map(|step| centres[(index + step) % count]);
        let is_slow = line::curvature(before, at, after).abs() * SLOW_CORNER > 1.0;
        if generator.chance(if is_slow { 0.05 } else { 0.002 }) {
            let change =
                if generator.chance(0.7) { of_any_size(generator, 1.0, 10.0) } else { -2.0 };
            swell(&mut widths, index, change, of_any_size(generator, 20.0, 120.0));
        }
    }
    // A surveyed centre line is not quite in the middle, and its edges are not quite smooth.
    let (offsets, ripples) =
        (waves(count, [40.0, 600.0], generator), waves(count, [15.0, 100.0], generator));
    let station = |index: usize| {
        let half = (widths[index] + 0.12 * ripples[index]).clamp(NARROWEST, WIDEST) / 2.0;
        let offset = 0.2 * offsets[index];
        Station { centre: centres[index], right: half + offset, left: half - offset }
    };
    (0..count).map(station).collect()
}

/// A sum of waves with lengths in this range, which fit the lap. Its variance is 1.
fn waves(count: usize, [shortest, longest]: [f64; 2], generator: &mut Generator) -> Vec<f64> {
    const WAVES: usize = 8;
    let mut sum = vec![0.0; count];
    for _ in 0..WAVES {
        let periods = (count as f64 * SPACING / of_any_size(generator, shortest, longest)).ceil();
        let phase = between(generator, 0.0, TAU);
        for (index, own) in sum.iter_mut().enumerate() {
            let angle = phase + TAU * periods * index as f64 / count as f64;
            *own += libm::sin(angle) * (2.0 / WAVES as f64).sqrt();
        }
    }
    sum
}

/// Adds `change` at one place, and less and less of it up to `reach` metres from there.
fn swell(widths: &mut [f64], place: usize, change: f64, reach: f64) {
    let (count, steps) = (widths.len(), (reach / SPACING) as usize);
    for step in 0..=2 * steps {
        let share = (1.0 - libm::cos(TAU * step as f64 / (2 * steps) as f64)) / 2.0;
        widths[(count + place + step - steps) % count] += change * share;
    }
}
