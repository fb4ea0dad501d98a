//! The bounds that the engine keeps to. Tests lower them, so that small experiments meet them.

use std::time::Duration;

use evoherd_shared::limits::MIB;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// How many experiments may be waiting or running.
    pub(super) experiments: usize,
    /// The memory for active runs that experiments divide equally. Each may have one run beyond
    /// its part, if the pools have room.
    pub(super) shared_bytes: usize,
    /// A run of more memory than this is large.
    pub(super) large_run: usize,
    /// The memory of all small runs. Large ones have their own, so that they shut no small one out.
    pub(super) small_pool: usize,
    /// The memory of all large runs. An empty pool takes anything, and saving a run takes about as
    /// much again.
    pub(super) large_pool: usize,
    /// The memory of all built problems.
    pub(super) problem_pool: usize,
    /// How many runs of one experiment may be active for one kind of worker.
    pub(super) runs: usize,
    /// The same for built problems.
    pub(super) problems: usize,
    /// More individuals than this for each slot would only wait, and be saved again and again.
    pub(super) individuals_for_slot: usize,
    /// With fewer active runs, breeding and scoring could not overlap.
    pub(super) fewest_runs: usize,
    /// A shorter turn of breeding stays on the engine's thread. The second is for a run in a hurry.
    pub(super) turns_here: [Duration; 2],
    /// Fewer runs than this form no cohort.
    pub(super) smallest_cohort: usize,
    /// A run is in no cohort if a slot takes more seconds than this for its generation.
    pub(super) longest_generation_in_cohort: f64,
    /// The scores that all caches keep between them, at up to 75 bytes each.
    pub(super) cached_scores: usize,
    /// The fewest scores that a cache keeps, however many there are.
    pub(super) smallest_cache: usize,
    /// The time between two saves of all that has changed. It is a little under a second, so that
    /// with the write itself no score is unsaved for longer.
    pub(super) round: Duration,
    /// History beyond this is saved early, and breeding waits if the disk is that far behind.
    pub(super) unsaved_bytes: usize,
    /// Ended runs are saved as soon as they come to this much.
    pub(super) ended_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            experiments: 1000,
            shared_bytes: 96 * MIB,
            large_run: 8 * MIB,
            small_pool: 256 * MIB,
            large_pool: 512 * MIB,
            problem_pool: 256 * MIB,
            runs: 16_384,
            problems: 64,
            individuals_for_slot: 4096,
            fewest_runs: 4,
            turns_here: [Duration::from_micros(50), Duration::from_millis(1)],
            smallest_cohort: 8,
            longest_generation_in_cohort: 50e-6,
            cached_scores: 900_000,
            smallest_cache: 2000,
            round: Duration::from_millis(800),
            unsaved_bytes: 16 * MIB,
            ended_bytes: 256 << 10,
        }
    }
}
