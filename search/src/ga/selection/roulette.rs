//! Roulette: each parent is drawn in proportion to fitness, with replacement.

use evoherd_shared::random::Generator;

use super::Wheel;

pub(super) fn select(
    merits: &[f64],
    wheel: &mut Wheel,
    generator: &mut Generator,
    chosen: &mut [u32],
) {
    wheel.set_in_proportion(merits);
    wheel.spin(generator, chosen);
}
