//! Runs that step together.

use std::time::Duration;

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

    pub(in crate::engine) fn step(&mut self) {
        ActiveRun::step_all(&mut self.runs);
    }

    /// Whether time has filled it, not memory.
    pub(in crate::engine) fn is_long(&self) -> bool {
        self.expected_seconds >= TURN_SECONDS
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
        self.runs.iter().map(|run| &**run)
    }

    /// Gives its runs back, each with its part of the time that they took.
    pub(in crate::engine) fn finish(self) -> impl Iterator<Item = (RunId, Box<ActiveRun>)> {
        let seconds_for_byte = self.took.as_secs_f64() / self.bytes as f64;
        self.ids.into_iter().zip(self.runs).map(move |(id, mut run)| {
            run.step_seconds = seconds_for_byte * run.charge.bytes as f64;
            run.timing.breeding += run.step_seconds;
            (id, run)
        })
    }
}
