//! Mutations that move values between places: `swap` and `reverse`.

use evoherd_shared::genome::{GENE_BYTES, PLACE_BYTES, Space, bits};
use evoherd_shared::random::Generator;

/// Two genes exchange values.
pub(super) fn swap(space: &Space, genome: &mut [u8], generator: &mut Generator) {
    if space.length() > 1 {
        let (one, other) = generator.two_below(space.length());
        exchange(space, genome, one, other);
    }
}

/// A stretch of at least two genes is turned round.
pub(super) fn reverse(space: &Space, genome: &mut [u8], generator: &mut Generator) {
    if space.length() > 1 {
        let (one, other) = generator.two_below(space.length());
        let (first, last) = (one.min(other), one.max(other));
        (0..(last - first).div_ceil(2))
            .for_each(|step| exchange(space, genome, first + step, last - step));
    }
}

fn exchange(space: &Space, genome: &mut [u8], one: usize, other: usize) {
    match space {
        Space::Bits { .. } if bits::get(genome, one) == bits::get(genome, other) => {}
        Space::Bits { .. } => [one, other].into_iter().for_each(|bit| bits::flip(genome, bit)),
        Space::Genes { .. } => genome.as_chunks_mut::<GENE_BYTES>().0.swap(one, other),
        Space::Permutation { .. } => genome.as_chunks_mut::<PLACE_BYTES>().0.swap(one, other),
    }
}
