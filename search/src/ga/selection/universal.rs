//! Stochastic universal sampling: one spin of the roulette wheel, with evenly spaced pointers.

use evoherd_shared::random::Generator;

use super::Wheel;

pub(super) fn select(
    merits: &[f64],
    wheel: &mut Wheel,
    generator: &mut Generator,
    chosen: &mut [u32],
) {
    wheel.set_in_proportion(merits);
    let (offset, count) = (generator.unit(), chosen.len() as f64);
    for (pointer, parent) in chosen.iter_mut().enumerate() {
        *parent = wheel.at((pointer as f64 + offset) / count);
    }
    generator.shuffle(chosen);
}
