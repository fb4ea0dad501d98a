//! Experiments and workers at a glance.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::stop::Totals;

/// Where an experiment or a run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// No connected worker can do an experiment's work, or a run has not started.
    #[default]
    Waiting,
    /// It is being worked on.
    Running,
    /// It is saved, and can be resumed.
    Paused,
    /// It met a stop rule.
    Finished,
    /// Every evaluation of one of its generations failed.
    Failed,
    /// A user ended it.
    Cancelled,
}

impl State {
    /// Whether it is waiting or running.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Which experiment a request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExperimentRef {
    /// Whichever has the highest id when the request arrives. Users call it `last`.
    Newest,
    Id(u64),
}

/// A change that a user asks for in an experiment's course.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Steer {
    Pause,
    Resume,
    Cancel,
    Delete,
    /// Raises the totals that are given.
    Extend(Totals),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub id: u64,
    pub name: String,
    pub state: State,
    /// Why it waits, is paused or has failed, or what is wrong with a worker.
    pub message: String,
    pub runs: u64,
    pub runs_ended: u64,
    /// The share of the budget that is done, from 0 to 1.
    pub done: f64,
    pub evaluations: u64,
    pub failures: u64,
    pub usage: Usage,
    /// When it was submitted, in seconds since 1970.
    pub created: u64,
    /// What may make its results less than they seem, oldest first.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The first failed try of each cause, whether or not a genome was blamed for it in the end.
    #[serde(default)]
    pub failure_causes: Vec<String>,
    /// Advice on the simulator, which says nothing against the results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tips: Vec<String>,
}

/// What an experiment cost. Unlike its results, this differs between executions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// The time that it was waiting or running.
    pub seconds: f64,
    /// Scores that workers computed.
    pub simulations: u64,
    /// Simulations that were queued again after a failure or a loss.
    pub retries: u64,
    /// Evaluations that needed no simulation, because their genome had been scored.
    pub cache_hits: u64,
    /// The time that workers' slots spent on its simulations.
    pub slot_seconds: f64,
    /// Simulations of genomes whose score was known, which show whether a worker is well. They are
    /// not among `simulations`.
    pub witnesses: u64,
    /// Simulations that were sent to a second worker, because the first was late. Only the first
    /// score of each is among `simulations`.
    pub copies: u64,
    /// The part of `seconds` in which it was waiting. `stop.time` counts only the rest.
    pub waiting_seconds: f64,
    /// The most slots that could serve it at one time.
    pub slots: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct WorkerStatus {
    pub id: u64,
    pub name: String,
    pub address: String,
    pub version: String,
    pub slots: u32,
    pub busy: u32,
    pub simulations: u64,
    /// The share of its slots' time since it joined that went into simulations.
    pub utilisation: f64,
    /// How fast one of its slots has lately been, where 1 is the usual speed on the same work.
    pub speed: Option<f64>,
    /// Its failures since it joined, whether or not a genome was to blame.
    pub failed_tries: u64,
    pub draining: bool,
    pub evaluators: Vec<String>,
    /// Why each broken evaluator is broken, by name.
    pub broken: BTreeMap<String, String>,
    pub sick: Vec<Sickness>,
}

/// A worker fails on one problem whatever the genome, and gets none of its work until it is well.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sickness {
    pub experiment: u64,
    /// The evaluator's name, or the kind of a built-in problem.
    pub problem: String,
    pub cause: String,
}
