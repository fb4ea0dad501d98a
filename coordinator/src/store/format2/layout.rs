//! The values of format 2. Postcard writes fields and variants by position, so once this is
//! released nothing here is added, removed or reordered. Nothing here names a type from elsewhere.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Root {
    /// An id is never used again after a deletion.
    pub(in crate::store) last_id: u64,
    pub(in crate::store) experiments: u64,
}

/// For each kind from 2 on, the wrapping sum of the hashes of the keys of an experiment's pieces.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Census(pub(super) [u64; 15]);

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct RunRecord<'a> {
    pub(super) state: State,
    pub(super) stopped_by: Option<StoppedBy>,
    pub(super) overrun: Option<Overrun>,
    pub(super) message: Option<&'a str>,
    pub(super) retest_failure: Option<&'a str>,
    pub(super) generations: u64,
    pub(super) evaluations: u64,
    pub(super) failures: u64,
    pub(super) infeasible: u64,
    pub(super) digest: u128,
    /// The generation, and the evaluations up to its end.
    pub(super) solved_at: Option<(u64, u64)>,
    pub(super) best: Option<Best<'a>>,
    pub(super) solution: Option<Best<'a>>,
    pub(super) spread: Option<Spread<'a>>,
    /// The fitness, the violation and the generation.
    pub(super) best_ever: Option<(f64, f64, u64)>,
    /// The same for the last gain that ended a stall.
    pub(super) last_gain: Option<(f64, f64, u64)>,
    pub(super) failed_whole: bool,
    /// The digest and the evaluations before a generation that failed whole.
    pub(super) before_failure: Option<(u128, u64)>,
    /// Breeding, queue, wire, simulation and store.
    pub(super) seconds: [f64; 5],
}

#[derive(Serialize, Deserialize)]
pub(super) enum State {
    Waiting,
    Running,
    Paused,
    Finished,
    Failed,
    Cancelled,
}

#[derive(Serialize, Deserialize)]
pub(super) enum StoppedBy {
    Generations,
    Evaluations,
    Target,
    Stall,
    Solved,
    Time,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Overrun {
    Evaluations(u64),
    Time(f64),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Best<'a> {
    #[serde(with = "serde_bytes")]
    pub(super) genome: &'a [u8],
    pub(super) values: Cow<'a, [f64]>,
    pub(super) generation: u64,
    pub(super) retested: Option<Cow<'a, [f64]>>,
    pub(super) unscored_samples: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Spread<'a> {
    /// The objectives of each solution, end to end.
    Front(Cow<'a, [f64]>),
    Archive {
        filled: u32,
        mean_merits: Cow<'a, [f64]>,
        /// The worst and the best merit, and the score.
        figures: [f64; 3],
        unplaced: u64,
        out_of_range: [u64; 4],
    },
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Scores<'a> {
    /// How many objectives, constraints and measures a row has.
    pub(super) columns: [u16; 3],
    /// One for each row, or none if every row is `Scored`.
    pub(super) statuses: Vec<Status>,
    /// Those of every row that is neither missing nor failed, end to end.
    pub(super) values: Cow<'a, [f64]>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Status {
    Missing,
    Failed,
    Infeasible,
    Scored,
    Solved,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Population<'a> {
    #[serde(with = "serde_bytes")]
    pub(in crate::store) genomes: &'a [u8],
    pub(in crate::store) scores: Scores<'a>,
}

/// Both parts change together, and a row for each would slow the saving of many small runs.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Checkpoint<'a> {
    /// They come first, so that they can be decoded alone. A run from format 1 has none.
    #[serde(borrow)]
    pub(in crate::store) solutions: Solutions<'a>,
    /// The last that was scored.
    pub(in crate::store) population: Population<'a>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Solutions<'a> {
    #[serde(with = "serde_bytes")]
    pub(super) genomes: &'a [u8],
    pub(super) scores: Scores<'a>,
    pub(super) generations: Cow<'a, [u64]>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct PartialScores<'a> {
    pub(super) question: Question,
    /// Missing rows at the end are left out.
    pub(super) scores: Scores<'a>,
    /// A simulation, and the message that it failed with.
    #[serde(borrow)]
    pub(super) failures: Vec<(u32, &'a str)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Question {
    Generation(u64),
    /// The champion's, after this many generations.
    Retest(u64),
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Witness<'a> {
    #[serde(with = "serde_bytes")]
    pub(super) genome: &'a [u8],
    pub(super) seed: u32,
    pub(super) score: Scores<'a>,
    pub(super) worker: &'a str,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Failure<'a> {
    /// It is JSON.
    pub(in crate::store) genome: &'a str,
    pub(in crate::store) message: &'a str,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Generation<'a> {
    pub(super) evaluations: u64,
    pub(super) failures: u32,
    /// Best so far, best, mean, worst, spread and diversity.
    pub(super) figures: [f64; 6],
    /// The values of its best individual, how many are feasible, and the front or archive so far.
    pub(super) leader: Option<(Cow<'a, [f64]>, u32, Option<Spread<'a>>)>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Individuals<'a> {
    pub(super) generation: u64,
    #[serde(borrow)]
    pub(super) population: Population<'a>,
    pub(super) descent: Vec<Descent>,
    pub(super) figures: Vec<(String, f64)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Descent {
    pub(super) origin: Origin,
    pub(super) parents: [u32; 2],
    pub(super) mutated: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Origin {
    Random,
    Initial,
    Elite,
    Survivor,
    Copy,
    Crossover,
    Sampled,
}
