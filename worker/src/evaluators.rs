//! The evaluators that a worker offers, and scoring one genome with whatever its problem needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use evoherd_shared::evaluator::{Evaluator, Score};
use evoherd_shared::problems::{Problem, Scorer};
use evoherd_shared::settings::did_you_mean;
use tokio_util::sync::CancellationToken;

use crate::in_process::{InProcess, catch_panic};

/// Evaluators by name.
#[derive(Clone, Default)]
pub struct Evaluators(BTreeMap<String, Offer>);

#[derive(Clone)]
enum Offer {
    InProcess(Arc<dyn Evaluator>),
}

impl Evaluators {
    /// Offers a Rust evaluator, in place of any other of that name.
    pub fn insert(&mut self, name: String, evaluator: Arc<dyn Evaluator>) {
        self.0.insert(name, Offer::InProcess(evaluator));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Says so if `name` is not offered.
    pub fn require(&self, name: &str) -> Result<(), String> {
        self.get(name).map(drop)
    }

    fn get(&self, name: &str) -> Result<&Offer, String> {
        self.0.get(name).ok_or_else(|| match self.0.is_empty() {
            true => format!(
                "no evaluator is called {name:?}; offer one with --evaluator {name}=COMMAND"
            ),
            false => format!(
                "no evaluator is called {name:?}; {}",
                did_you_mean(name, &Vec::from_iter(self.names()))
            ),
        })
    }
}

/// Why a genome has no score.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Failed(String),
    /// The evaluator exited or could not start, and has never answered on this worker.
    #[error("{0}")]
    NeverAnswered(String),
    #[error("the evaluation was stopped")]
    Withdrawn,
}

/// What one slot keeps between evaluations.
pub struct Runner {
    evaluators: Evaluators,
    in_process: InProcess,
}

impl Runner {
    pub fn new(evaluators: Evaluators) -> Self {
        Self { evaluators, in_process: InProcess::default() }
    }

    /// Blocks until the genome is scored, its time is up, or `withdrawn` is cancelled.
    pub fn evaluate(
        &mut self,
        problem: &Arc<dyn Problem>,
        genome: &[u8],
        seed: u32,
        withdrawn: &CancellationToken,
    ) -> Result<Score, Fault> {
        if withdrawn.is_cancelled() {
            return Err(Fault::Withdrawn);
        }
        let score = match problem.scorer() {
            Scorer::BuiltIn(simulation) => catch_panic(|| Ok(simulation.score(genome, seed))),
            Scorer::Custom(custom) => {
                match self.evaluators.get(custom.evaluator()).map_err(Fault::Failed)? {
                    Offer::InProcess(evaluator) => self.in_process.evaluate(
                        evaluator,
                        problem,
                        genome,
                        seed,
                        custom.timeout(),
                        withdrawn,
                    ),
                }
            }
        }?;
        match score.fitness() {
            fitness if fitness.is_finite() => Ok(score),
            fitness => Err(Fault::Failed(format!("the fitness is {fitness}"))),
        }
    }
}
