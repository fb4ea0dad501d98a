//! What the store is given and gives back. How that lies in a row is a format's own business.

use std::collections::BTreeMap;

use evoherd_search::{Descent, Population, QuestionId, Tally};
use evoherd_shared::scores::ScoreTable;
use evoherd_shared::status::State;
use evoherd_shared::stop::{Stop, StoppedBy};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunKey {
    pub(crate) variant: u32,
    pub(crate) seed: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RunRecord {
    /// Finished, failed, or else running whatever its experiment does.
    pub(crate) state: State,
    pub(crate) stopped_by: Option<StoppedBy>,
    /// Why it failed.
    pub(crate) message: Option<String>,
    /// The first cause, if its champion failed on some of its fresh seeds.
    pub(crate) retest_failure: Option<String>,
    pub(crate) tally: Tally,
    pub(crate) timing: Timing,
}

impl RunRecord {
    /// Whether it has finished or failed. Raising `stop.generations` reopens a run that it stopped.
    pub(crate) fn has_ended(&self, stop: &Stop) -> bool {
        match (self.state, self.stopped_by) {
            (State::Finished, Some(StoppedBy::Generations)) => {
                stop.generations.is_some_and(|last| self.tally.generations > u64::from(last))
            }
            (state, _) => matches!(state, State::Finished | State::Failed),
        }
    }
}

/// Where a run's time went, in seconds over all its generations. Queue, wire and simulation are
/// those of the batch that each generation waited for last.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    pub(crate) breeding: f64,
    pub(crate) queue: f64,
    pub(crate) wire: f64,
    pub(crate) simulation: f64,
    /// Its part of the store's transactions, which run beside the next generations.
    pub(crate) store: f64,
}

/// The scores of a question that is not yet answered in full.
#[derive(Clone, Debug)]
pub(crate) struct PartialScores {
    pub(crate) question: QuestionId,
    /// A row for each simulation. Missing rows at the end may be left out.
    pub(crate) scores: ScoreTable,
    /// The messages of the first simulations that have failed.
    pub(crate) failures: BTreeMap<u32, String>,
}

/// Why individuals are kept.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kept {
    /// All of every generation.
    Lineage,
    /// A sample of some generations.
    Replay,
}

/// Individuals of one generation.
#[derive(Clone, Debug)]
pub(crate) struct Individuals {
    pub(crate) generation: u64,
    pub(crate) population: Population,
    pub(crate) descent: Vec<Descent>,
}

#[derive(Clone, Debug)]
pub(crate) struct FailureRecord {
    pub(crate) generation: u64,
    pub(crate) position: u32,
    pub(crate) genome: Value,
    pub(crate) message: String,
}
