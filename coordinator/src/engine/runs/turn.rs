//! Runs that step together.

use std::time::Duration;

use super::cohort::Cohort;
use super::cohorts::{CohortId, CohortInTurn};
use super::{ActiveRun, RunId, TURN_SECONDS};

/// Breeding an individual in less time than this, and this for each byte of its genome, is less work
/// than sending it and scoring it as cheaply as can be.
const TRAFFIC_SECONDS: (f64, f64) = (10e-9, 1e-9);

/// A turn owns its runs, and they share nothing, so they may step on any thread.
#[derive(Default)]
pub(in crate::engine) struct Turn {
    ids: Vec<RunId>,
    #[expect(clippy::vec_box, reason = "a run is large, and is moved in every generation")]
    runs: Vec<Box<ActiveRun>>,
    cohorts: Vec<CohortInTurn>,
    /// The sum of their charges.
    pub(super) bytes: usize,
    /// How long their last steps took together.
    pub(in crate::engine) expected_seconds: f64,
    /// How long this one took.
    pub(in crate::engine) took: Duration,
}

impl Turn {
    pub(super) fn add(&mut self, id: RunId, run: Box<ActiveRun>) {
        self.bytes += run.charge.bytes;
        self.expected_seconds += run.step_seconds;
        self.ids.push(id);
        self.runs.push(run);
    }

    pub(super) fn add_cohort(&mut self, id: CohortId, cohort: Box<Cohort>) {
        self.bytes += cohort.bytes;
        self.expected_seconds += cohort.step_seconds;
        self.cohorts.push(CohortInTurn { id, cohort });
    }

    pub(in crate::engine) fn step(&mut self) {
        for index in 0..self.runs.len() {
            ActiveRun::prefetch_after(&mut self.runs, index);
            self.runs[index].step();
        }
        self.cohorts.iter_mut().for_each(|each| each.cohort.step());
    }

    /// Whether time has filled it, not memory.
    pub(in crate::engine) fn is_long(&self) -> bool {
        self.expected_seconds >= TURN_SECONDS
    }

    /// Whether it has only cohorts, and memory has filled it before time has.
    pub(in crate::engine) fn is_brief_and_of_cohorts(&self) -> bool {
        self.runs.is_empty() && !self.is_long()
    }

    /// Whether its runs cause more traffic than breeding, to judge by the first.
    pub(in crate::engine) fn is_mostly_traffic(&self) -> bool {
        self.runs.first().is_some_and(|run| {
            let stride = run.run.recipe().setup.stride as f64;
            let each = TRAFFIC_SECONDS.0 + TRAFFIC_SECONDS.1 * stride;
            run.step_seconds < each * run.charge.individuals as f64
        })
    }

    #[cfg(test)]
    pub(super) fn runs(&self) -> impl Iterator<Item = &ActiveRun> {
        let in_cohorts = self.cohorts.iter().flat_map(|each| each.cohort.runs());
        self.runs.iter().map(|run| &**run).chain(in_cohorts)
    }

    /// Gives its runs and cohorts back, each with its part of the time that they took.
    pub(in crate::engine) fn finish(
        mut self,
    ) -> (impl Iterator<Item = (RunId, Box<ActiveRun>)>, Vec<CohortInTurn>) {
        let seconds_for_byte = self.took.as_secs_f64() / self.bytes as f64;
        for CohortInTurn { cohort, .. } in &mut self.cohorts {
            cohort.step_seconds = seconds_for_byte * cohort.bytes as f64;
        }
        let runs = self.ids.into_iter().zip(self.runs).map(move |(id, mut run)| {
            run.count_breeding(seconds_for_byte);
            (id, run)
        });
        (runs, self.cohorts)
    }
}
