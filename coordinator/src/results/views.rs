//! What readers of results see of one run, whatever form the store keeps it in.

use evoherd_shared::status::State;

use super::quality::Quality;
use super::standings::Standings;
use super::{Results, ResultsError};
use crate::store::RunKey;

/// One run of an experiment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunId {
    /// An index into the plan's variants.
    pub variant: u32,
    pub seed: u64,
}

impl From<RunId> for RunKey {
    fn from(RunId { variant, seed }: RunId) -> Self {
        Self { variant, seed }
    }
}

/// What is known of a run beyond its outcome. A run that has not started has no generations.
#[derive(Clone, Debug)]
pub struct RunDetails {
    /// Whether the run itself failed, whatever became of its experiment.
    pub has_failed: bool,
    /// How many generations have been scored, counting generation 0.
    pub generations: u64,
    pub evaluations: u64,
    /// The last value of [`super::Generation::best_so_far`], once the run has ended.
    pub final_best: Option<f64>,
    pub champion: Option<RunChampion>,
    pub time: TimeSpent,
}

/// A run's best individual.
#[derive(Clone, Debug)]
pub struct RunChampion {
    /// The genome is packed, as its problem takes it.
    pub genome: Vec<u8>,
    /// The fitness that it had in its generation.
    pub fitness: f64,
    pub generation: u64,
}

/// Where a run's time went, in seconds over all its generations. Queue, wire and simulation are
/// those of the batch that each generation waited for last.
#[derive(Clone, Copy, Debug)]
pub struct TimeSpent {
    pub breeding: f64,
    pub queue: f64,
    pub wire: f64,
    pub simulation: f64,
    /// The run's part of the store's transactions, which go on beside the next generations.
    pub store: f64,
}

/// The best run of one problem so far.
#[derive(Clone, Copy, Debug)]
pub struct BestRun {
    pub run: RunId,
    /// Its fitness, hypervolume or QD score, unless it has no sound champion.
    pub quality: Option<f64>,
}

impl Results {
    /// One for each of the plan's problems.
    pub fn best_runs(&self) -> Result<Vec<Option<BestRun>>, ResultsError> {
        let (standings, seeds) = (Standings::read(self)?, &self.plan.seeds);
        let best = |(problem, leader): (usize, &Option<(usize, Quality)>)| {
            let (index, Quality { shortfall, merit, .. }) = (*leader)?;
            let run =
                RunId { variant: (index / seeds.len()) as u32, seed: seeds[index % seeds.len()] };
            let is_fitness = standings.yardsticks[problem].is_none();
            let direction = self.plan.problems[problem].direction;
            let quality = if is_fitness { direction.merit(merit) } else { merit };
            Some(BestRun { run, quality: (shortfall == 0.0).then_some(quality) })
        };
        Ok(standings.leaders.iter().enumerate().map(best).collect())
    }

    pub fn run_details(&self, run: RunId) -> Result<RunDetails, ResultsError> {
        let variant = self.variant_of(run)?;
        let record = self.reader.run(self.progress.id, run.into())?;
        let (has_ended, tally, timing) = (record.has_ended(variant), record.tally, record.timing);
        let feasible = tally.best_ever.and_then(|record| record.feasible_fitness());
        Ok(RunDetails {
            has_failed: record.state == State::Failed,
            generations: tally.generations,
            evaluations: tally.evaluations,
            final_best: has_ended.then(|| feasible.unwrap_or(f64::NAN)),
            champion: tally.best.map(|best| RunChampion {
                genome: best.genome,
                fitness: best.values[0],
                generation: best.generation,
            }),
            time: TimeSpent {
                breeding: timing.breeding,
                queue: timing.queue,
                wire: timing.wire,
                simulation: timing.simulation,
                store: timing.store,
            },
        })
    }
}
