//! One-point and two-point crossover. A cut lies strictly inside the genome.

use std::hint::select_unpredictable;

use evoherd_shared::genome::{GENE_BYTES, Space};
use evoherd_shared::random::Generator;

use crate::{Descent, Origin};

/// Up to this length, a pass over a whole genome is quicker than one that starts at its cut.
pub(in crate::ga) const SHORT_BITS: usize = 2048;
const SHORT_BYTES: usize = SHORT_BITS / 8;
/// The masks of the bytes before and after any cut are a stretch of these two rows.
static NONE_THEN_ALL: [[u8; SHORT_BYTES]; 2] = [[0; SHORT_BYTES], [0xFF; SHORT_BYTES]];
/// One vector instruction takes this many bytes.
const BLOCK_BYTES: usize = 32;

type Block = [u8; BLOCK_BYTES];

#[inline(always)]
pub(super) fn one(space: &Space, a: &mut [u8], b: &mut [u8], generator: &mut Generator) {
    if space.length() > 1 {
        exchange_from(space, a, b, 1 + generator.below(space.length() - 1));
    }
}

/// Crosses neighbouring copies at one point with a chance of `rate`, where each has from 2 bits to
/// [`SHORT_BITS`].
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
        let (a, b) = pair.split_at_mut(stride);
        if stride <= 8 {
            exchange_bytes(
                a,
                b,
                &select_unpredictable(is_crossed, u64::MAX >> cut, 0).to_be_bytes(),
            );
        } else {
            let kept_bytes = select_unpredictable(is_crossed, cut / 8 + 1, stride);
            exchange_blocks(a, b, &NONE_THEN_ALL.as_flattened()[SHORT_BYTES - kept_bytes..]);
            let mask = select_unpredictable(is_crossed, 0xFF >> (cut % 8), 0);
            super::exchange(&mut a[cut / 8], &mut b[cut / 8], mask);
        }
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
            return exchange_bytes(a, b, &(u64::MAX >> cut).to_be_bytes());
        }
        Space::Bits { .. } => {
            super::exchange(&mut a[cut / 8], &mut b[cut / 8], 0xFF >> (cut % 8));
            cut / 8 + 1
        }
        _ => cut * GENE_BYTES,
    };
    a[whole..].swap_with_slice(&mut b[whole..]);
}

/// Exchanges the bits that are set in `masks`, a block at a time if the genomes have one.
#[inline(always)]
fn exchange_blocks(a: &mut [u8], b: &mut [u8], masks: &[u8]) {
    let Some(last) = a.len().checked_sub(BLOCK_BYTES) else { return exchange_bytes(a, b, masks) };
    // The last block overlaps the one before it, so it is read before that has changed.
    let ends = first_blocks_exchanged(&a[last..], &b[last..], &masks[last..]);
    let blocks = a.as_chunks_mut().0.iter_mut().zip(b.as_chunks_mut().0);
    for ((a, b), masks) in blocks.zip(masks.as_chunks::<BLOCK_BYTES>().0) {
        (*a, *b) = first_blocks_exchanged(a, b, masks);
    }
    a[last..][..BLOCK_BYTES].copy_from_slice(&ends.0);
    b[last..][..BLOCK_BYTES].copy_from_slice(&ends.1);
}

#[inline(always)]
fn first_blocks_exchanged(a: &[u8], b: &[u8], masks: &[u8]) -> (Block, Block) {
    let first = |bytes: &[u8]| -> Block { *bytes.first_chunk().expect("a block is left") };
    let (mut a, mut b, masks) = (first(a), first(b), first(masks));
    for at in 0..BLOCK_BYTES {
        super::exchange(&mut a[at], &mut b[at], masks[at]);
    }
    (a, b)
}

#[inline(always)]
fn exchange_bytes(a: &mut [u8], b: &mut [u8], masks: &[u8]) {
    a.iter_mut().zip(b).zip(masks).for_each(|((a, b), mask)| super::exchange(a, b, *mask));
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
        for length in (2..=600).chain([1000, SHORT_BITS - 1, SHORT_BITS]) {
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
