//! Gaussian mutation: a normal step, with `mutation_scale` of the gene's range as its deviation.

use evoherd_shared::random::Generator;

pub(super) fn step(scale: f64, generator: &mut Generator) -> f64 {
    scale * generator.normal()
}
