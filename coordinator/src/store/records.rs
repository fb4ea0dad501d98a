//! What rows hold. Postcard is positional: any change to a stored type needs a new format.

use evoherd_shared::status::State;
use evoherd_shared::stop::{Stop, StoppedBy};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::evolution::{Descent, Tally};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunKey {
    pub(crate) variant: u32,
    pub(crate) seed: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    /// Finished, failed, or else running whatever its experiment does.
    pub(crate) state: State,
    pub(crate) stopped_by: Option<StoppedBy>,
    /// Why it failed.
    pub(crate) message: Option<String>,
    pub(crate) tally: Tally,
    pub(crate) timing: Timing,
}

impl RunRecord {
    /// Whether it has finished or failed. Raising `stop.generations` reopens a run that it stopped.
    pub(crate) fn has_ended(&self, stop: &Stop) -> bool {
        match (self.state, self.stopped_by) {
            (State::Finished, Some(StoppedBy::Generations)) => {
                stop.generations.is_some_and(|last| self.tally.scored > u64::from(last))
            }
            (state, _) => matches!(state, State::Finished | State::Failed),
        }
    }
}

/// Where a run's time went, in seconds over all its generations. Queue, wire and simulation are
/// those of the batch that each generation waited for last.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Timing {
    pub(crate) breeding: f64,
    pub(crate) queue: f64,
    pub(crate) wire: f64,
    pub(crate) simulation: f64,
    /// Its part of the store's transactions, which run beside the next generations.
    pub(crate) store: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PartialScores {
    /// The key of the question that they answer.
    pub(crate) question: u64,
    /// The simulation, its fitness, and whether it solved the problem.
    pub(crate) scores: Vec<(u32, f64, bool)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Block {
    /// Of [`crate::evolution::Generation`].
    History = 0,
    /// Of [`Individuals`]: all of every generation.
    Lineage = 1,
    /// Of [`Individuals`]: a sample of some generations.
    Replay = 2,
}

/// Individuals of one generation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Individuals {
    pub(crate) generation: u64,
    #[serde(with = "serde_bytes")]
    pub(crate) genomes: Vec<u8>,
    pub(crate) fitness: Vec<f64>,
    pub(crate) descent: Vec<Descent>,
}

#[derive(Clone, Debug)]
pub(crate) struct FailureRecord {
    pub(crate) generation: u64,
    pub(crate) position: u32,
    pub(crate) genome: Value,
    pub(crate) message: String,
}
