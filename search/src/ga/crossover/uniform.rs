//! Uniform crossover: a random mask picks each gene's parent.

use evoherd_shared::genome::{GENE_BYTES, Space};
use evoherd_shared::random::Generator;

pub(super) fn cross(space: &Space, a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    for (a, b) in a.chunks_mut(GENE_BYTES).zip(b.chunks_mut(GENE_BYTES)) {
        let word = generator.word();
        match space {
            Space::Bits { .. } => a
                .iter_mut()
                .zip(b)
                .zip(word.to_le_bytes())
                .for_each(|((a, b), mask)| super::exchange(a, b, mask)),
            _ if word >> 63 == 1 => a.swap_with_slice(b),
            _ => {}
        }
    }
}
