//! The blobs of format 1, which is released. Postcard writes fields and variants by position, so
//! nothing here is ever added, removed or reordered, and nothing here names a type from elsewhere.

use std::borrow::Cow;

use serde::Deserialize;

/// `runs.record`
#[derive(Deserialize)]
pub(super) struct RunRecord {
    pub(super) state: State,
    pub(super) stopped_by: Option<StoppedBy>,
    pub(super) message: Option<String>,
    pub(super) generations: u64,
    pub(super) evaluations: u64,
    pub(super) failures: u64,
    pub(super) digest: u128,
    /// The generation, and the evaluations up to its end.
    pub(super) solved_at: Option<(u64, u64)>,
    pub(super) best: Option<Best>,
    /// The fitness, and its generation.
    pub(super) best_ever: Option<(f64, u64)>,
    pub(super) failed_whole: bool,
    /// Breeding, queue, wire, simulation and store.
    pub(super) seconds: [f64; 5],
}

#[derive(Deserialize)]
pub(super) enum State {
    Waiting,
    Running,
    Paused,
    Finished,
    Failed,
    Cancelled,
}

#[derive(Deserialize)]
pub(super) enum StoppedBy {
    Generations,
    Evaluations,
    Target,
    Stall,
    Solved,
}

#[derive(Deserialize)]
pub(super) struct Best {
    #[serde(with = "serde_bytes")]
    pub(super) genome: Vec<u8>,
    pub(super) fitness: f64,
    pub(super) generation: u64,
    pub(super) retested: Option<f64>,
}

/// `runs.population`
#[derive(Deserialize)]
pub(super) struct Population<'a> {
    #[serde(with = "serde_bytes", borrow)]
    pub(super) genomes: Cow<'a, [u8]>,
    /// NaN is a failure. Nothing says which genomes are solutions.
    pub(super) fitness: Cow<'a, [f64]>,
}

/// `partial_scores.scores`
#[derive(Deserialize)]
pub(super) struct PartialScores {
    /// The generation, or for a retest the complement of the number of generations.
    pub(super) question: u64,
    /// The simulation, its fitness, and whether it solved the problem. Failures are left out.
    pub(super) scores: Vec<(u32, f64, bool)>,
}

/// An item of a block of history.
#[derive(Deserialize)]
pub(super) struct Generation {
    pub(super) evaluations: u64,
    pub(super) failures: u32,
    /// Best so far, best, mean, worst, spread and diversity.
    pub(super) figures: [f64; 6],
}

/// An item of a block of lineage or of populations for replays.
#[derive(Deserialize)]
pub(super) struct Individuals<'a> {
    pub(super) generation: u64,
    #[serde(borrow)]
    pub(super) population: Population<'a>,
    pub(super) descent: Vec<Descent>,
}

#[derive(Deserialize)]
pub(super) struct Descent {
    pub(super) origin: Origin,
    pub(super) parents: [u32; 2],
    pub(super) mutated: bool,
}

#[derive(Deserialize)]
pub(super) enum Origin {
    Random,
    Initial,
    Elite,
    Survivor,
    Copy,
    Crossover,
}
