//! What the store can be told. Changes are encoded when they are written, on the store's thread.

use evoherd_search::{Descent, Generation, Parts, Population, Solutions};
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::files::Files;
use evoherd_shared::status::Progress;
use serde_json::json;

use super::json::to_json;
use super::{FailureRecord, Individuals, Kept, PartialScores, RunKey, RunRecord, Witness};

/// A change to one experiment.
pub(crate) enum Change {
    Create {
        key: Option<String>,
        submitted: Submitted,
    },
    Progress(Box<Progress>),
    Plan(PlanText),
    Run(Box<SavedRun>),
    /// None removes them.
    PartialScores {
        run: RunKey,
        scores: Option<PartialScores>,
    },
    History {
        run: RunKey,
        /// The generation of the first row.
        first: u64,
        rows: Vec<Generation>,
    },
    Individuals {
        run: RunKey,
        kept: Kept,
        generations: Vec<Individuals>,
    },
    Failure {
        run: RunKey,
        failure: FailureRecord,
    },
    /// Replaces those of the plan's problem with this index.
    Witnesses {
        problem: u32,
        witnesses: Vec<Witness>,
    },
    /// Removes a run's history, individuals and failures from this generation on, and its partial
    /// scores. No block may hold both that generation and an earlier one. From generation 0, its
    /// method's parts go too.
    Rewind {
        run: RunKey,
        generation: u64,
    },
    Delete,
}

/// A run's checkpoint. It is boxed, since thousands of changes move from list to list.
pub(crate) struct SavedRun {
    pub(crate) run: RunKey,
    pub(crate) record: RunRecord,
    pub(crate) population: Population,
    pub(crate) solutions: Solutions,
    /// Only those of its method's parts that have changed.
    pub(crate) parts: Parts,
}

/// A plan as JSON. A large one takes long to write out, so whoever made it does that beforehand,
/// and holds up no other experiment's saving.
pub(crate) struct PlanText {
    pub(super) json: String,
    pub(crate) runs: u64,
}

/// A new experiment, ready to be stored.
pub(crate) struct Submitted {
    pub(crate) name: String,
    pub(crate) plan: PlanText,
    pub(super) source_json: String,
    pub(super) files: Files,
}

impl PlanText {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { json: to_json(plan), runs: plan.runs() as u64 }
    }
}

impl Submitted {
    pub(crate) fn new(Source { label, text, overrides, files }: Source, plan: &Plan) -> Self {
        let source_json = to_json(&json!({ "label": label, "text": text, "overrides": overrides }));
        Self { name: plan.name.clone(), plan: PlanText::new(plan), source_json, files }
    }
}

impl Change {
    /// About how much memory a run's change holds.
    pub(crate) fn bytes(&self) -> usize {
        let held = match self {
            Self::Run(saved) => {
                let SavedRun { population, solutions, parts, .. } = &**saved;
                let solutions = solutions.genomes.len() + size_of_val(solutions.scores.values());
                size_of::<SavedRun>()
                    + population_bytes(population)
                    + solutions
                    + parts.values().map(Vec::len).sum::<usize>()
            }
            Self::History { rows, .. } => {
                let reserved = (rows.capacity() - rows.len()) * size_of::<Generation>();
                rows.len() * rows.last().map_or(0, Generation::bytes) + reserved
            }
            Self::Individuals { generations, .. } => {
                generations.iter().map(Individuals::bytes).sum()
            }
            _ => 0,
        };
        size_of::<Self>() + held
    }
}

impl Individuals {
    pub(crate) fn bytes(&self) -> usize {
        population_bytes(&self.population) + self.descent.len() * size_of::<Descent>()
    }
}

fn population_bytes(population: &Population) -> usize {
    population.genomes.len() + size_of_val(population.scores.values())
}
