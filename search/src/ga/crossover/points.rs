//! One-point and two-point crossover. A cut lies strictly inside the genome.

use std::hint::select_unpredictable;

use evoherd_shared::genome::{GENE_BYTES, Space};
use evoherd_shared::random::Generator;

use crate::{Descent, Origin};

#[inline(always)]
pub(super) fn one(space: &Space, a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    if space.length() > 1 {
        exchange_from(space, a, b, 1 + generator.below(space.length() - 1));
    }
}

/// Crosses neighbouring copies at one point with a chance of `rate`, where each has 2 to 64 bits.
///
/// It gives what [`one`] would, but without a branch: beside so little work, each chance that the
/// processor guessed wrongly would cost more than a crossing.
#[inline(always)]
pub(in crate::ga) fn cut_short_pairs(
    (genomes, descent): (&mut [u8], &mut [Descent]),
    (stride, length): (usize, usize),
    rate: f64,
    generator: &mut Generator,
) {
    let mut own = generator.clone();
    for (pair, [one, other]) in genomes.chunks_exact_mut(2 * stride).zip(descent.as_chunks_mut().0)
    {
        let is_crossed = own.chance(rate);
        let mut after_cut = own.clone();
        let cut = 1 + after_cut.below(length - 1);
        own = select_unpredictable(is_crossed, after_cut, own);
        let masks = select_unpredictable(is_crossed, u64::MAX >> cut, 0).to_be_bytes();
        let (a, b) = pair.split_at_mut(stride);
        a.iter_mut().zip(b).zip(masks).for_each(|((a, b), mask)| super::exchange(a, b, mask));
        let origin = select_unpredictable(is_crossed, Origin::Crossover, Origin::Copy);
        let [mother, father] = [one.pair[0], other.pair[0]];
        *one = Descent::new(origin, [mother, select_unpredictable(is_crossed, father, mother)]);
        *other = Descent::new(origin, [father, select_unpredictable(is_crossed, mother, father)]);
    }
    *generator = own;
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
    fn short_pairs_are_cut_as_any_others_are() {
        for length in 2..=64_usize {
            let (stride, mut generator) = (length.div_ceil(8), Generator::new(length as u64));
            let mut genomes = vec![0; 21 * stride];
            generator.fill(&mut genomes);
            let mut descent = Vec::from_iter((0..21).map(|at| Descent::new(Origin::Copy, [at; 2])));
            let (mut expected, mut plain) = (genomes.clone(), generator.clone());
            cut_short_pairs((&mut genomes, &mut descent), (stride, length), 0.7, &mut generator);
            for (pair, at) in expected.chunks_exact_mut(2 * stride).zip((0..).step_by(2)) {
                let parents = [at as u32, at as u32 + 1];
                let count = if plain.chance(0.7) {
                    let (a, b) = pair.split_at_mut(stride);
                    one(&Space::Bits { length }, a, b, &mut plain);
                    2
                } else {
                    1
                };
                assert_eq!(descent[at].parents(), &parents[..count]);
                assert_eq!(descent[at + 1].parents(), &[parents[1], parents[0]][..count]);
            }
            assert_eq!((genomes, generator.word()), (expected, plain.word()));
        }
    }

    #[test]
    fn two_point_exchanges_an_inner_stretch() {
        assert_eq!(first_children(two, 4), [0b1011 << 12, 0b1001 << 12, 0b1101 << 12].into());
    }
}
