//! Linear ranking: each parent is drawn in proportion to its rank, from 1 for the worst.

use evoherd_shared::random::Generator;

use super::{FAILURE, Wheel};

pub(super) fn select(
    merits: &[f64],
    wheel: &mut Wheel,
    generator: &mut Generator,
    chosen: &mut [u32],
) {
    let mut sorted: Vec<f64> = merits.iter().copied().filter(|merit| *merit != FAILURE).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    wheel.set(merits.iter().map(|merit| {
        let (below, up_to) = (
            sorted.partition_point(|each| each < merit),
            sorted.partition_point(|each| each <= merit),
        );
        // Equals share the mean of their ranks.
        if *merit == FAILURE { 0.0 } else { (below + 1 + up_to) as f64 / 2.0 }
    }));
    wheel.spin(generator, chosen);
}
