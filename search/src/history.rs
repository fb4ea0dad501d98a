//! What is kept of every generation.

use evoherd_shared::scores::{NO_VALUE, Status};

use crate::{Population, Setup};

/// Failed and infeasible evaluations are left out of every figure. If that leaves none, the figures are NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    pub(crate) fn measure<'a>(
        setup: &Setup,
        population: &'a Population,
    ) -> (Self, Option<&'a [u8]>) {
        let fitness = &*population.scores.fitness();
        let scored = || fitness.iter().copied().filter(|each| !each.is_nan());
        let merit = |fitness| setup.direction.merit(fitness);
        let (mut high, mut low, mut sum) = (f64::NEG_INFINITY, f64::INFINITY, 0.0);
        for &each in fitness {
            // NaN loses both comparisons.
            high = if each > high { each } else { high };
            low = if each < low { each } else { low };
            sum += each;
        }
        let (best, worst) = if merit(high) >= merit(low) { (high, low) } else { (low, high) };
        // A finite sum shows that nothing failed or overflowed, and saves two more passes.
        let (count, failures, mean) = if f64::is_finite(sum) {
            (fitness.len(), 0, Some(sum / fitness.len() as f64))
        } else {
            (scored().count(), population.scores.count(Status::Failed) as u32, mean(scored()))
        };
        let mut row = Self {
            evaluations: 0,
            failures,
            best_so_far: NO_VALUE,
            best: NO_VALUE,
            mean: NO_VALUE,
            worst: NO_VALUE,
            spread: NO_VALUE,
            diversity: NO_VALUE,
        };
        let (Some(index), Some(mean)) = (fitness.iter().position(|each| *each == best), mean)
        else {
            return (row, None);
        };
        let leader = population.genome(index, setup.stride);
        (row.best, row.worst, row.mean) = (best, worst, mean.clamp(low, high));
        // Huge scores are scaled down by a power of two, which is exact, so that squares stay finite.
        let scale = if high.abs().max(low.abs()) > 1e140 { libm::exp2(-600.0) } else { 1.0 };
        let squares: f64 =
            scored().map(|each| each * scale - row.mean * scale).map(|gap| gap * gap).sum();
        row.spread = (squares / count as f64).sqrt() / scale;
        row.diversity = setup.space().mean_distance(&population.genomes, leader);
        (row, Some(leader))
    }
}

/// The mean of those values that are numbers.
pub(crate) fn mean(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let numbers = values.filter(|each| !each.is_nan());
    let (count, sum) =
        numbers.clone().fold((0.0, 0.0), |(count, sum), each| (count + 1.0, sum + each));
    match sum / count {
        _ if count == 0.0 => None,
        mean if f64::is_finite(mean) => Some(mean),
        _ => Some(numbers.map(|each| each / count).sum::<f64>().clamp(f64::MIN, f64::MAX)),
    }
}
