//! Random salvationist: the best individual, and the rest at random.

use evoherd_shared::random::Generator;

use super::Wheel;

pub(super) fn select(
    merits: &[f64],
    leader: u32,
    wheel: &mut Wheel,
    generator: &mut Generator,
    chosen: &mut [u32],
) {
    wheel.set_even(merits);
    wheel.spin(generator, chosen);
    chosen[generator.below(chosen.len())] = leader;
}
