//! The scores of genomes that one problem has met, by their 128-bit hash.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::evolution::Run;

pub(super) type ByHash<T> = HashMap<Fingerprint, T, BuildHasherDefault<Unchanged>>;

/// Halves, since a `u128` would pad every entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(u64, u64);

impl Fingerprint {
    pub(super) fn of(genome: &[u8]) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(genome);
        Self(hash as u64, (hash >> 64) as u64)
    }
}

/// A fingerprint needs no hashing again.
#[derive(Default)]
pub(super) struct Unchanged(u64);

impl Hasher for Unchanged {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxhash_rust::xxh3::xxh3_64(bytes);
    }

    fn write_u64(&mut self, half: u64) {
        self.0 = half;
    }
}

/// The scores that all open problems keep between them, at up to 75 bytes each.
const SCORES: usize = 900_000;

/// Holds successes only. When the young half is full, the old one is dropped, so a genome that
/// keeps coming back stays.
#[derive(Default)]
pub(super) struct Cache {
    young: ByHash<(f64, bool)>,
    old: ByHash<(f64, bool)>,
    half: usize,
}

impl Cache {
    /// Limits it to its part of the memory for all caches.
    pub(super) fn share_with(&mut self, problems: usize) {
        self.half = (SCORES / 2 / problems.max(1)).max(1000);
    }

    /// Takes in a restored run's last generation, so that its survivors are not simulated again.
    pub(super) fn recall(&mut self, run: &Run) {
        let (recipe, checkpoint) = (run.recipe(), run.checkpoint());
        // A checkpoint does not say which of its genomes are solutions.
        if recipe.algorithm.cache && checkpoint.tally.solved_at.is_none() {
            self.half = self.half.max(checkpoint.fitness.len().min(SCORES / 2));
            let scored = checkpoint.genomes.chunks(recipe.stride).zip(&checkpoint.fitness);
            for (genome, &fitness) in scored.filter(|(_, fitness)| !fitness.is_nan()) {
                self.insert(Fingerprint::of(genome), (fitness, false));
            }
        }
    }

    pub(super) fn get(&mut self, genome: Fingerprint) -> Option<(f64, bool)> {
        self.young
            .get(&genome)
            .copied()
            .or_else(|| self.old.remove(&genome).inspect(|score| self.insert(genome, *score)))
    }

    pub(super) fn insert(&mut self, genome: Fingerprint, score: (f64, bool)) {
        if self.young.len() >= self.half {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(genome, score);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_bounded_and_keeps_a_genome_that_comes_back() {
        let mut cache = Cache::default();
        cache.share_with(usize::MAX);
        let genome = |number: u32| Fingerprint::of(&number.to_le_bytes());
        for number in 0..10_000 {
            cache.insert(genome(number), (number.into(), false));
            assert_eq!(cache.get(genome(0)), Some((0.0, false)));
            assert!(cache.young.len() + cache.old.len() <= 2000);
        }
        assert_eq!(cache.get(genome(1)), None);
        assert_eq!(cache.get(genome(9_999)), Some((9_999.0, false)));
    }
}
