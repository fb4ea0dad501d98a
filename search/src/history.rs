//! What is kept of every generation.

use std::cmp::Reverse;

use evoherd_shared::scores::{NO_VALUE, Status};

use crate::{Grade, Population, Setup, Spread};

/// One generation in a few numbers. Those of fitness are of its feasible individuals alone, and are
/// NaN if it has none.
#[derive(Clone, Debug, PartialEq)]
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
    /// It is there if the problem has more than one number, and anything was scored.
    pub leader: Option<Box<Leader>>,
}

/// A generation's best individual, which breaks constraints if all do.
#[derive(Clone, Debug, PartialEq)]
pub struct Leader {
    /// Its whole row of scores.
    pub values: Vec<f64>,
    /// How many of the generation are feasible.
    pub feasible: u32,
    /// The run's front or archive so far, in some generations.
    pub spread: Option<Spread>,
}

impl Generation {
    /// About how much memory it takes.
    #[inline]
    pub fn bytes(&self) -> usize {
        let leader = |own: &Leader| {
            size_of::<Leader>()
                + size_of_val(&own.values[..])
                + own.spread.as_ref().map_or(0, Spread::bytes)
        };
        size_of::<Self>() + self.leader.as_deref().map_or(0, leader)
    }

    /// The figures that one generation alone gives, and its best individual: the first among equals.
    pub(crate) fn measure(setup: &Setup, population: &Population) -> (Self, Option<usize>) {
        let (mut row, leader) = if population.scores.columns().width() == 1 {
            Self::of_fitness(setup, population, population.scores.values())
        } else {
            Self::of_wide_rows(setup, population)
        };
        if let Some(leader) = leader {
            let leader = population.genome(leader, setup.stride);
            row.diversity = setup.space().mean_distance(&population.genomes, leader);
        }
        (row, leader)
    }

    fn of_wide_rows(setup: &Setup, population: &Population) -> (Self, Option<usize>) {
        let scores = &population.scores;
        let grade = |index| Grade::of_row(scores, index, setup.direction);
        let fitness = Vec::from_iter((0..scores.len()).map(|index| {
            if grade(index).is_feasible() { scores.row(index).values[0] } else { NO_VALUE }
        }));
        let (mut row, leader) = Self::of_fitness(setup, population, &fitness);
        let leader = leader.or_else(|| {
            let breaking = (0..scores.len()).filter(|index| grade(*index).breaks_constraints());
            breaking.min_by_key(|index| Reverse(grade(*index)))
        });
        let feasible = fitness.iter().filter(|each| !each.is_nan()).count() as u32;
        row.leader = leader.map(|leader| {
            Box::new(Leader { values: scores.row(leader).values.to_vec(), feasible, spread: None })
        });
        (row, leader)
    }

    /// `fitness` is NaN for each individual that is to be left out.
    #[inline(always)]
    fn of_fitness(
        setup: &Setup,
        population: &Population,
        fitness: &[f64],
    ) -> (Self, Option<usize>) {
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
            leader: None,
        };
        let (Some(index), Some(mean)) = (fitness.iter().position(|each| *each == best), mean)
        else {
            return (row, None);
        };
        (row.best, row.worst, row.mean) = (best, worst, mean.clamp(low, high));
        // Huge scores are scaled down by a power of two, which is exact, so that squares stay finite.
        let scale = if high.abs().max(low.abs()) > 1e140 { libm::exp2(-600.0) } else { 1.0 };
        let square = |each: f64| {
            let gap = each * scale - row.mean * scale;
            gap * gap
        };
        let squares: f64 = if count == fitness.len() {
            fitness.iter().copied().map(square).sum()
        } else {
            scored().map(square).sum()
        };
        row.spread = (squares / count as f64).sqrt() / scale;
        (row, Some(index))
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
