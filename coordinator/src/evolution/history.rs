//! What is kept of every generation.

use serde::{Deserialize, Serialize};

use super::{FAILED, Recipe};

/// Failed evaluations are left out of every figure. If all failed, the figures are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    /// Up to the end of this generation.
    pub evaluations: u64,
    pub failures: u32,
    pub best_so_far: f64,
    pub best: f64,
    pub mean: f64,
    pub worst: f64,
    /// The standard deviation of fitness in the population.
    pub spread: f64,
    /// The mean distance of the genomes to the generation's best, from 0 to 1.
    pub diversity: f64,
}

impl Generation {
    /// The figures that one generation alone gives, and its best genome: the first among equals.
    pub(super) fn measure<'a>(
        recipe: &Recipe,
        genomes: &'a [u8],
        fitness: &[f64],
    ) -> (Self, Option<&'a [u8]>) {
        let merit = |fitness| recipe.direction.merit(fitness);
        let (mut high, mut low, mut sum) = (f64::NEG_INFINITY, f64::INFINITY, 0.0);
        for &each in fitness {
            // NaN loses both comparisons.
            high = if each > high { each } else { high };
            low = if each < low { each } else { low };
            sum += each;
        }
        let (best, worst) = if merit(high) >= merit(low) { (high, low) } else { (low, high) };
        // A finite sum shows that nothing failed or overflowed, and saves two more passes.
        let (failures, mean) = match f64::is_finite(sum) {
            true => (0, Some(sum / fitness.len() as f64)),
            false => ((fitness.len() - scored(fitness).count()) as u32, mean(fitness)),
        };
        let mut row = Self {
            evaluations: 0,
            failures,
            best_so_far: FAILED,
            best: FAILED,
            mean: FAILED,
            worst: FAILED,
            spread: FAILED,
            diversity: FAILED,
        };
        let (Some(index), Some(mean)) = (fitness.iter().position(|each| *each == best), mean)
        else {
            return (row, None);
        };
        let leader = &genomes[index * recipe.stride..][..recipe.stride];
        (row.best, row.worst, row.mean) = (best, worst, mean.clamp(low, high));
        // Huge scores are scaled down by a power of two, which is exact, so that squares stay finite.
        let scale = if high.abs().max(low.abs()) > 1e140 { libm::exp2(-600.0) } else { 1.0 };
        let squares: f64 =
            scored(fitness).map(|each| each * scale - row.mean * scale).map(|gap| gap * gap).sum();
        row.spread = (squares / (fitness.len() - failures as usize) as f64).sqrt() / scale;
        row.diversity = recipe.space().mean_distance(genomes, leader);
        (row, Some(leader))
    }
}

/// The mean of the scores that did not fail.
pub(super) fn mean(fitness: &[f64]) -> Option<f64> {
    let (count, sum) =
        scored(fitness).fold((0.0, 0.0), |(count, sum), each| (count + 1.0, sum + each));
    match sum / count {
        _ if count == 0.0 => None,
        mean if f64::is_finite(mean) => Some(mean),
        _ => Some(scored(fitness).map(|each| each / count).sum::<f64>().clamp(f64::MIN, f64::MAX)),
    }
}

fn scored(fitness: &[f64]) -> impl Iterator<Item = f64> {
    fitness.iter().copied().filter(|each| !each.is_nan())
}
