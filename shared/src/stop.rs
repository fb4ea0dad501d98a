//! The `[stop]` table.

use serde::{Deserialize, Serialize};

/// When a run ends: at whichever rule is met first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// The last generation. Generation 0 is the first population.
    pub generations: Option<u32>,
    /// The most evaluations. A run stops before a generation that would exceed them.
    pub evaluations: Option<u64>,
    /// A fitness that is good enough.
    pub target: Option<f64>,
    /// The most generations in a row without gain.
    pub stall: Option<u32>,
    pub solved: bool,
}

impl Stop {
    pub fn after_generations(generations: u32) -> Self {
        Self { generations: Some(generations), ..Self::default() }
    }

    pub fn after_evaluations(evaluations: u64) -> Self {
        Self { evaluations: Some(evaluations), ..Self::default() }
    }
}

/// The rule that ended a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StoppedBy {
    /// `stop.generations`
    Generations,
    /// `stop.evaluations`
    Evaluations,
    /// `stop.target`
    Target,
    /// `stop.stall`
    Stall,
    /// `stop.solved`
    Solved,
}
