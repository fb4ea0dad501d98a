//! Blend crossover (BLX-α): each child is uniform in the parents' interval, widened at both ends.

use evoherd_shared::random::Generator;

const ALPHA: f64 = 0.5;

pub(super) fn mix(x: f64, y: f64, generator: &mut Generator) -> Option<[f64; 2]> {
    let step = ((1.0 + 2.0 * ALPHA) * generator.unit() - ALPHA) * (y - x);
    Some([x + step, y - step])
}
