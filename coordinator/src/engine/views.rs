//! The cluster at a glance, for people and for metrics.

use evoherd_shared::status::State;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cluster {
    /// The time since the coordinator started.
    pub seconds: f64,
    pub workers: u64,
    /// Those that are sick for at least one problem.
    pub sick_workers: u64,
    pub slots: u64,
    pub busy_slots: u64,
    /// The simulations that no worker has yet.
    pub queued_simulations: u64,
    /// The slot time that they are expected to take.
    pub queued_seconds: f64,
    pub active_runs: u64,
    /// Runs of active experiments that wait for memory or for more slots.
    pub waiting_runs: u64,
    /// How many are in each state.
    pub experiments: Vec<(State, u64)>,
    /// The oldest of the experiments that are waiting or running.
    pub active: Vec<ActiveExperiment>,
    pub totals: Totals,
}

/// Counts since an experiment was submitted.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ActiveExperiment {
    pub id: u64,
    /// The share of its budget that is done.
    pub done: f64,
    pub evaluations: u64,
    pub failures: u64,
    pub slot_seconds: f64,
}

/// Counts since the coordinator started, which only rise.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub evaluations: u64,
    pub generations: u64,
    pub simulations: u64,
    pub witnesses: u64,
    pub copies: u64,
    pub cache_hits: u64,
    pub retries: u64,
    pub failures: u64,
    pub batches: u64,
    pub lost_batches: u64,
    pub lost_workers: u64,
    pub commits: u64,
    pub slot_seconds: f64,
    pub commit_seconds: f64,
}
