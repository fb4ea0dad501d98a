//! One-point and two-point crossover. A cut lies strictly inside the genome.

use evoherd_shared::genome::{GENE_BYTES, Space};
use evoherd_shared::random::Generator;

#[inline(always)]
pub(super) fn one(space: &Space, a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    if space.length() > 1 {
        exchange_from(space, a, b, 1 + generator.below(space.length() - 1));
    }
}

pub(super) fn two(space: &Space, a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    if space.length() < 3 {
        return one(space, a, b, generator);
    }
    let (first, second) = generator.two_below(space.length() - 1);
    exchange_from(space, a, b, 1 + first);
    exchange_from(space, a, b, 1 + second);
}

#[inline(always)]
fn exchange_from(space: &Space, a: &mut [u8], b: &mut [u8], cut: usize) {
    let whole = match space {
        // A loop of the same length for every cut is one that the processor foresees.
        Space::Bits { length: ..=64 } => {
            let masks = (u64::MAX >> cut).to_be_bytes();
            return a
                .iter_mut()
                .zip(b)
                .zip(masks)
                .for_each(|((a, b), mask)| super::exchange(a, b, mask));
        }
        Space::Bits { .. } => {
            super::exchange(&mut a[cut / 8], &mut b[cut / 8], 0xFF >> (cut % 8));
            cut / 8 + 1
        }
        _ => cut * GENE_BYTES,
    };
    a[whole..].swap_with_slice(&mut b[whole..]);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn first_children(
        cross: fn(&Space, &mut [u8], &mut [u8], &mut Generator),
        length: usize,
    ) -> BTreeSet<u16> {
        let (mut generator, ones) = (Generator::new(1), u16::MAX << (16 - length));
        let child = |_| {
            let (mut a, mut b) = (ones.to_be_bytes(), [0; 2]);
            cross(&Space::Bits { length }, &mut a, &mut b, &mut generator);
            assert_eq!(
                u16::from_be_bytes(a) ^ u16::from_be_bytes(b),
                ones,
                "the children are complementary"
            );
            u16::from_be_bytes(a)
        };
        (0..500).map(child).collect()
    }

    #[test]
    fn one_point_makes_every_inner_cut_and_no_other() {
        assert_eq!(first_children(one, 11), (1..11).map(|cut| u16::MAX << (16 - cut)).collect());
    }

    #[test]
    fn two_point_exchanges_an_inner_stretch() {
        assert_eq!(first_children(two, 4), [0b1011 << 12, 0b1001 << 12, 0b1101 << 12].into());
    }
}
