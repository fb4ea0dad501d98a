//! What the store is given and gives back. How that lies in a row is a format's own business.

use std::collections::BTreeMap;

use evoherd_search::{Descent, Population, QuestionId, Tally};
use evoherd_shared::experiment::Variant;
use evoherd_shared::scores::ScoreTable;
use evoherd_shared::status::State;
use evoherd_shared::stop::StoppedBy;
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
    /// The first release did not keep it.
    pub(crate) overrun: Option<Overrun>,
    /// Why it failed.
    pub(crate) message: Option<String>,
    /// The first cause, if its champion failed on some of its fresh seeds.
    pub(crate) retest_failure: Option<String>,
    pub(crate) tally: Tally,
    pub(crate) timing: Timing,
}

/// What a run's budget did not cover, so that it is known which extension reopens the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Overrun {
    /// Its evaluations up to the end of the generation that it did not begin.
    Evaluations(u64),
    /// The seconds that its experiment had run.
    Time(f64),
}

impl RunRecord {
    /// Whether it has finished or failed. Raising the budget that stopped a run reopens it.
    pub(crate) fn has_ended(&self, Variant { stop, algorithm, .. }: &Variant) -> bool {
        let exceeds = |evaluations| stop.evaluations.is_some_and(|most| evaluations > most);
        match (self.state, self.stopped_by, self.overrun) {
            (State::Finished, _, Some(Overrun::Evaluations(evaluations))) => exceeds(evaluations),
            (State::Finished, _, Some(Overrun::Time(clock))) => {
                stop.time.is_some_and(|limit| clock >= limit)
            }
            (State::Finished, Some(StoppedBy::Evaluations), None) => {
                exceeds(self.tally.evaluations + u64::from(algorithm.population))
            }
            (State::Finished, Some(StoppedBy::Generations), None) => {
                stop.generations.is_some_and(|last| self.tally.generations > u64::from(last))
            }
            (state, ..) => matches!(state, State::Finished | State::Failed),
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
    /// A sample of some generations, for replays and the study of genes.
    Replay,
}

impl Kept {
    /// No later seed of a variant keeps a sample.
    pub(crate) const SAMPLED_SEEDS: usize = 3;
}

/// Individuals of one generation.
#[derive(Clone, Debug)]
pub(crate) struct Individuals {
    pub(crate) generation: u64,
    pub(crate) population: Population,
    pub(crate) descent: Vec<Descent>,
    /// The method's own figures, by name. Only a sample has them.
    pub(crate) figures: Vec<(String, f64)>,
}

#[derive(Clone, Debug)]
pub(crate) struct FailureRecord {
    pub(crate) generation: u64,
    pub(crate) position: u32,
    pub(crate) genome: Value,
    pub(crate) message: String,
}
