//! The one generator. Every draw is defined here, so that no library update can move a digest.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

/// xoshiro256++, with portable ways to draw from it.
#[derive(Clone, Debug)]
pub struct Generator(Xoshiro256PlusPlus);

impl Generator {
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in `0..bound`, with a bias under `bound / 2^64`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.word()) * bound as u128) >> 64) as usize
    }

    /// Uniform in `min..=max`.
    #[inline]
    pub fn between(&mut self, min: i64, max: i64) -> i64 {
        let count = u128::from(max.abs_diff(min)) + 1;
        min.wrapping_add(((u128::from(self.word()) * count) >> 64) as i64)
    }

    /// Two different values in `0..bound`, which is at least 2.
    #[inline]
    pub fn two_below(&mut self, bound: usize) -> (usize, usize) {
        let (first, second) = (self.below(bound), self.below(bound - 1));
        (first, second + usize::from(second >= first))
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        Self::unit_of(self.word())
    }

    #[inline]
    pub fn unit_of(word: u64) -> f64 {
        (word >> 11) as i64 as f64 / (1_u64 << 53) as f64
    }

    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// A standard normal, by Box and Muller. `libm` gives the same bits on every platform.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.unit())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.unit())
    }

    pub fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.word().to_le_bytes()[..chunk.len()]);
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

/// One seed from several numbers, unrelated to that of any other list.
#[inline]
pub fn derive_seed<const N: usize>(parts: [u64; N]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_reach_both_ends_of_their_range_and_no_further() {
        let mut generator = Generator::new(1);
        let drawn: std::collections::BTreeSet<_> =
            (0..200).map(|_| generator.between(-2, 2)).collect();
        assert_eq!(Vec::from_iter(drawn), [-2, -1, 0, 1, 2]);
        assert!((0..200).map(|_| generator.two_below(2)).all(|(a, b)| a + b == 1));
        assert!((0..200).any(|_| generator.between(i64::MIN, i64::MAX) < 0));
    }

    #[test]
    fn normals_have_mean_zero_and_variance_one() {
        let mut generator = Generator::new(2);
        let draws: Vec<f64> = (0..100_000).map(|_| generator.normal()).collect();
        assert!((draws.iter().sum::<f64>() / 1e5).abs() < 0.01);
        assert!((draws.iter().map(|x| x * x).sum::<f64>() / 1e5 - 1.0).abs() < 0.02);
    }
}
