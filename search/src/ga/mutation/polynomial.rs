//! Polynomial mutation: mostly small steps, and now and then one across the gene's range.

use evoherd_shared::random::Generator;

/// The distribution index. A higher one makes steps smaller.
const ETA: f64 = 20.0;

pub(super) fn step(generator: &mut Generator) -> f64 {
    let size = 1.0 - libm::pow(generator.unit(), 1.0 / (ETA + 1.0));
    if generator.chance(0.5) { size } else { -size }
}
