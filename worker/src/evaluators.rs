//! The evaluators that a worker offers, and scoring genomes with whatever their problem needs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use evoherd_shared::evaluator::{Evaluator, Score};
use evoherd_shared::limits::NAME_BYTES;
use evoherd_shared::problems::{Direction, Problem, Scorer};
use evoherd_shared::settings::did_you_mean;
use tokio_util::sync::CancellationToken;

use crate::in_process::{InProcess, catch_panic};
use crate::outside::{Outside, Program};

/// Evaluators by name.
#[derive(Clone, Default)]
pub struct Evaluators(BTreeMap<String, Offer>);

#[derive(Clone)]
enum Offer {
    InProcess(Arc<dyn Evaluator>),
    Outside(Arc<Program>),
}

impl Evaluators {
    /// Offers a Rust evaluator, in place of any other of that name.
    pub fn insert(&mut self, name: String, evaluator: Arc<dyn Evaluator>) {
        self.0.insert(name, Offer::InProcess(evaluator));
    }

    /// Offers a program, given as `NAME=COMMAND`. Each slot keeps it running, unless it is to run
    /// `once` for each evaluation.
    pub fn insert_command(&mut self, spec: &str, once: bool) -> Result<(), String> {
        let (name, command) = spec.split_once('=').ok_or_else(|| {
            format!("expected NAME=COMMAND, such as game=\"python3 game.py\", not {spec:?}")
        })?;
        let name = name.trim();
        if !(1..=NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(format!(
                "an evaluator's name is one line of 1 to {NAME_BYTES} bytes, not {name:?}"
            ));
        }
        if self.0.contains_key(name) {
            return Err(format!("two evaluators are called {name:?}"));
        }
        let program = Program::parse(command, once)
            .map_err(|cause| format!("evaluator {name:?}: {cause}"))?;
        self.0.insert(name.to_owned(), Offer::Outside(Arc::new(program)));
        Ok(())
    }

    /// A copy for one worker's slots, on which no program has answered yet.
    pub(crate) fn for_new_worker(&self) -> Self {
        let mut copy = self.clone();
        for offer in copy.0.values_mut() {
            if let Offer::Outside(program) = offer {
                *program = Arc::new(program.for_new_worker());
            }
        }
        copy
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Fails, with advice, if no evaluator is called `name`.
    pub fn require(&self, name: &str) -> Result<(), String> {
        self.get(name).map(drop)
    }

    fn get(&self, name: &str) -> Result<&Offer, String> {
        self.0.get(name).ok_or_else(|| {
            if self.0.is_empty() {
                format!(
                    "no evaluator is called {name:?}; offer one with --evaluator {name}=COMMAND"
                )
            } else {
                format!(
                    "no evaluator is called {name:?}; {}",
                    did_you_mean(name, &Vec::from_iter(self.names()))
                )
            }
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
    /// The genome cannot be the cause, because it never reached the evaluator.
    #[error("{message}")]
    Machine { message: String, never_answered: bool },
    #[error("the evaluation was stopped")]
    Withdrawn,
}

impl Fault {
    pub(crate) fn machine(message: String) -> Self {
        Self::Machine { message, never_answered: false }
    }
}

/// Takes the worst infinity for an infeasible genome, and refuses any other fitness that is not
/// finite.
pub(crate) fn check_score(score: Score, direction: Direction) -> Result<Score, String> {
    if score.fitness().is_finite() || !score.is_feasible() {
        Ok(score)
    } else if direction.merit(score.fitness()) == f64::NEG_INFINITY {
        Ok(Score::infeasible())
    } else {
        Err(format!("the fitness is {}", score.fitness()))
    }
}

pub(crate) fn timed_out(timeout: Duration) -> String {
    format!("timed out after {} s", timeout.as_secs_f64())
}

/// Packed genomes of one problem. If there are no seeds, each is 0.
#[derive(Clone)]
pub(crate) struct Work {
    pub(crate) problem: Arc<dyn Problem>,
    pub(crate) genomes: Bytes,
    pub(crate) seeds: Arc<[u32]>,
}

impl Work {
    pub(crate) fn each(&self) -> impl ExactSizeIterator<Item = (&[u8], u32)> {
        let genomes = self.genomes.chunks_exact(self.problem.space().stride()).enumerate();
        genomes.map(|(index, genome)| (genome, self.seeds.get(index).copied().unwrap_or(0)))
    }
}

/// What one slot keeps between evaluations. Dropping it ends its programs and removes their folders.
pub struct Runner {
    evaluators: Evaluators,
    in_process: InProcess,
    outside: BTreeMap<String, Outside>,
}

impl Runner {
    pub fn new(evaluators: Evaluators) -> Self {
        Self { evaluators, in_process: InProcess::default(), outside: BTreeMap::new() }
    }

    /// Blocks until the genome is scored, its time is up, or `withdrawn` is cancelled.
    pub fn evaluate(
        &mut self,
        problem: &Arc<dyn Problem>,
        genome: &[u8],
        seed: u32,
        withdrawn: &CancellationToken,
    ) -> Result<Score, Fault> {
        let genomes = Bytes::copy_from_slice(genome);
        let work = Work { problem: problem.clone(), genomes, seeds: [seed].into() };
        self.evaluate_all(&work, withdrawn).pop().unwrap_or(Err(Fault::Withdrawn))
    }

    /// Scores the genomes in order, and stops short if `withdrawn` is cancelled.
    pub(crate) fn evaluate_all(
        &mut self,
        work: &Work,
        withdrawn: &CancellationToken,
    ) -> Vec<Result<Score, Fault>> {
        let wanted = work.each().take_while(|_| !withdrawn.is_cancelled());
        let mut results: Vec<_> = match work.problem.scorer() {
            Scorer::BuiltIn(simulation) => wanted
                .map(|(genome, seed)| catch_panic(|| Ok(simulation.score(genome, seed))))
                .collect(),
            Scorer::Custom(custom) => match self.evaluators.get(custom.evaluator()) {
                Err(unknown) => wanted.map(|_| Err(Fault::machine(unknown.clone()))).collect(),
                Ok(Offer::InProcess(evaluator)) => {
                    self.in_process.evaluate_all(evaluator, work, custom.timeout(), withdrawn)
                }
                Ok(Offer::Outside(program)) => {
                    let outside = self.outside.entry(custom.evaluator().to_owned());
                    let outside = outside.or_insert_with(|| Outside::new(program.clone()));
                    let view = |genome| work.problem.space().view(genome);
                    wanted
                        .map(|(genome, seed)| {
                            outside.evaluate(custom, view(genome), seed, withdrawn)
                        })
                        .collect()
                }
            },
        };
        for result in &mut results {
            if let Ok(score) = *result {
                *result = check_score(score, work.problem.direction()).map_err(Fault::Failed);
            }
        }
        results
    }
}
