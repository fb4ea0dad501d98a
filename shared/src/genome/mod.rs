//! Genomes, and how they lie packed in flat buffers.
//!
//! A genome is `Space::stride` bytes, the same from breeding to the wire and the store.

pub mod bits;
mod gene;
mod ladder;
mod name;
mod paste;
mod text;
mod view;

pub use gene::{Cell, GENE_BYTES, Gene, integers, set_integers};
pub use ladder::Ladder;
pub use name::{GeneColumn, Name};
pub use paste::{Gatherer, read_literal};
pub use view::Genome;

use crate::limits::{STUDIED_GENES, clip};
use crate::random::Generator;

/// The bytes of one place in a permutation.
pub const PLACE_BYTES: usize = 4;

/// The genomes that a problem accepts.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// Most significant bit first. The unused bits of the last byte are zero.
    Bits { length: usize },
    /// Eight little-endian bytes a gene. `names` is empty, or covers all genes in order.
    Genes { genes: Vec<Gene>, names: Vec<Name> },
    /// Each of `0..length` once, as little-endian `u32`.
    Permutation { length: usize },
}

impl Space {
    /// The number of bits, genes or places.
    #[inline]
    pub fn length(&self) -> usize {
        match self {
            Self::Bits { length } | Self::Permutation { length } => *length,
            Self::Genes { genes, .. } => genes.len(),
        }
    }

    /// The bytes of one genome.
    #[inline]
    pub fn stride(&self) -> usize {
        match self {
            Self::Bits { length } => length.div_ceil(8),
            Self::Genes { genes, .. } => genes.len() * GENE_BYTES,
            Self::Permutation { length } => length * PLACE_BYTES,
        }
    }

    /// Whether it has few enough genes to look at each. A permutation's places mean nothing alone.
    pub fn can_be_studied(&self) -> bool {
        !matches!(self, Self::Permutation { .. }) && self.length() <= STUDIED_GENES
    }

    /// Overwrites `genome` with a uniformly random one.
    pub fn draw(&self, genome: &mut [u8], generator: &mut Generator) {
        match self {
            Self::Bits { length } => {
                generator.fill(genome);
                bits::clear_padding(genome, *length);
            }
            Self::Genes { genes, .. } => {
                for (gene, cell) in genes.iter().zip(genome.as_chunks_mut().0) {
                    *cell = gene.draw(generator);
                }
            }
            Self::Permutation { .. } => {
                let places = genome.as_chunks_mut().0;
                for (index, place) in (0_u32..).zip(places.iter_mut()) {
                    *place = index.to_le_bytes();
                }
                generator.shuffle(places);
            }
        }
    }

    /// Says why `genome` is not in this space, if it is not.
    pub fn check(&self, genome: &[u8]) -> Result<(), String> {
        if genome.len() != self.stride() {
            return Err(format!("the genome has {} bytes, not {}", genome.len(), self.stride()));
        }
        match self {
            Self::Bits { length } => {
                if (*length..genome.len() * 8).any(|bit| bits::get(genome, bit)) {
                    Err(format!("the genome has more than {length} bits"))
                } else {
                    Ok(())
                }
            }
            Self::Genes { genes, .. } => {
                let mut cells = genes.iter().zip(genome.as_chunks().0).enumerate();
                cells.try_for_each(|(index, (gene, cell))| {
                    if gene.holds(*cell) {
                        Ok(())
                    } else {
                        Err(self.wrong_gene(index, gene, &gene.write(*cell)))
                    }
                })
            }
            Self::Permutation { length } => {
                let mut seen = vec![false; *length];
                places(genome).try_for_each(|place| match seen.get_mut(place) {
                    Some(seen @ false) => {
                        *seen = true;
                        Ok(())
                    }
                    _ => Err(format!(
                        "a permutation holds each of 0 to {} once, and {place} breaks that",
                        length - 1
                    )),
                })
            }
        }
    }

    /// The mean, over a packed population, of each genome's distance to `centre`, from 0 to 1: the
    /// share of bits or places that differ, or the mean gap between genes as a share of their range.
    pub fn mean_distance(&self, population: &[u8], centre: &[u8]) -> f64 {
        let genomes = population.chunks_exact(self.stride());
        let compared = (genomes.len() * self.length()) as f64;
        let total = match self {
            Self::Bits { .. } => bits::total_distance(population, centre) as f64,
            Self::Genes { genes, .. } => genomes
                .flat_map(|genome| genes.iter().zip(genome.as_chunks().0).zip(centre.as_chunks().0))
                .map(|((gene, a), b)| gene.distance(*a, *b))
                .sum(),
            Self::Permutation { .. } => genomes
                .flat_map(|genome| places(genome).zip(places(centre)))
                .filter(|(a, b)| a != b)
                .count() as f64,
        };
        total / compared
    }

    fn wrong_gene(&self, index: usize, gene: &Gene, found: &serde_json::Value) -> String {
        let found = found.to_string();
        format!("gene {} must be {gene}, not {}", self.gene_name(index), clip(&found, 200))
    }
}

/// The places of a packed permutation.
pub fn places(genome: &[u8]) -> impl Iterator<Item = usize> {
    genome.as_chunks().0.iter().map(|place| u32::from_le_bytes(*place) as usize)
}

/// Runs a loop that is compiled for this processor. The closure must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorise<T>(work: impl FnOnce() -> T) -> T {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}

/// Runs a loop over packed genomes, compiled for this processor, and for the stride if that is
/// short. The closure must be `#[inline(always)]`.
#[inline(always)]
pub fn specialise<T>(stride: usize, work: impl FnOnce(usize) -> T) -> T {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => match stride {
        1 => work(1),
        2 => work(2),
        3 => work(3),
        4 => work(4),
        7 => work(7),
        8 => work(8),
        _ => work(stride),
    })
}
