//! Crossover. Each operator takes copies of two parents and turns them into two children.

mod blend;
mod mask;
mod order;
mod pmx;
mod points;
mod sbx;
mod uniform;

use evoherd_shared::algorithm::Crossover;
use evoherd_shared::genome::Space;
use evoherd_shared::random::Generator;

pub(super) use points::{SHORT_BITS, cut_short_pairs};

#[inline(always)]
pub(super) fn cross(
    crossover: Crossover,
    mask: &[u8],
    space: &Space,
    a: &mut [u8],
    b: &mut [u8],
    generator: &mut Generator,
) {
    match crossover {
        Crossover::Mask => mask::cross(mask, a, b),
        Crossover::OnePoint => points::one(space, a, b, generator),
        Crossover::TwoPoint => points::two(space, a, b, generator),
        Crossover::Uniform => uniform::cross(space, a, b, generator),
        Crossover::Blend => each_number(space, a, b, generator, blend::mix),
        Crossover::Sbx => each_number(space, a, b, generator, sbx::mix),
        Crossover::Order => order::cross(a, b, generator),
        Crossover::Pmx => pmx::cross(a, b, generator),
    }
}

/// For the methods that came after the GA, whose digests do not rest on its rounding.
#[inline]
pub(super) fn cross_quickly(
    crossover: Crossover,
    mask: &[u8],
    space: &Space,
    a: &mut [u8],
    b: &mut [u8],
    generator: &mut Generator,
) {
    match crossover {
        Crossover::Sbx => each_number(space, a, b, generator, sbx::mix_quickly),
        _ => cross(crossover, mask, space, a, b, generator),
    }
}

/// Mixes each pair of numbers, as shares of their range. Genes with no order go to either child.
fn each_number(
    space: &Space,
    a: &mut [u8],
    b: &mut [u8],
    generator: &mut Generator,
    mix: impl Fn(f64, f64, &mut Generator) -> Option<[f64; 2]>,
) {
    let Space::Genes { genes, .. } = space else { return };
    for ((gene, a), b) in genes.iter().zip(a.as_chunks_mut().0).zip(b.as_chunks_mut().0) {
        match (gene.share(*a), gene.share(*b)) {
            _ if a == b => {}
            (Some(x), Some(y)) => {
                if let Some(shares) = mix(x, y, generator) {
                    [*a, *b] = shares.map(|share| gene.at_share(share));
                }
            }
            _ if generator.chance(0.5) => std::mem::swap(a, b),
            _ => {}
        }
    }
}

/// A stretch of at least one of `length` places.
fn stretch(length: usize, generator: &mut Generator) -> std::ops::Range<usize> {
    let (one, other) = generator.two_below(length + 1);
    one.min(other)..one.max(other)
}

/// Crosses two permutations with `child`, which makes one from a stretch of its first parent.
fn permutations(
    a: &mut [u8],
    b: &mut [u8],
    generator: &mut Generator,
    child: impl Fn(&[usize], &[usize], std::ops::Range<usize>) -> Vec<usize>,
) {
    let [mother, father] =
        [&*a, &*b].map(|genome| evoherd_shared::genome::places(genome).collect::<Vec<_>>());
    let kept = stretch(mother.len(), generator);
    for (genome, places) in
        [(a, child(&mother, &father, kept.clone())), (b, child(&father, &mother, kept))]
    {
        for (bytes, place) in genome.as_chunks_mut().0.iter_mut().zip(places) {
            *bytes = (place as u32).to_le_bytes();
        }
    }
}

/// Exchanges the bits that are set in `mask`.
#[inline]
fn exchange(a: &mut u8, b: &mut u8, mask: u8) {
    let differing = (*a ^ *b) & mask;
    *a ^= differing;
    *b ^= differing;
}
