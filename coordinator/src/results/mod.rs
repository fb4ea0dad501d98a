//! An experiment's results, as a pure and blocking function of the store.
//!
//! Runs are streamed and problems are built one at a time, so memory follows the number of
//! variants and a few numbers for each run. `docs/results.md` describes what comes out.

mod compare;
mod export;
mod failures;
mod generations;
mod genes;
mod inputs;
mod memory;
mod quality;
mod revision;
mod rivals;
mod runs;
mod solutions;
mod standings;
mod summary;
#[cfg(test)]
mod tests;
mod views;
mod warnings;
mod yardstick;

use std::cell::{OnceCell, RefCell};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use evoherd_shared::experiment::{Plan, Source, Variant};
use evoherd_shared::files::Files;
use evoherd_shared::outcome::{self, Champion, Failure, Outcome};
use evoherd_shared::problems::{self, Problem};
use evoherd_shared::status::Progress;

pub use compare::SIGNIFICANCE_LEVEL;
pub use evoherd_search::{Generation, Grade};
pub use export::{Format, Table};
pub use failures::FailureGroup;
pub use generations::Population;
pub use genes::{GenePoint, GeneStudy, MethodFigure};
pub use rivals::{Entrant, Rivals};
pub use solutions::HandedIn;
pub use views::{BestRun, RunChampion, RunDetails, RunId, TimeSpent};
pub use yardstick::QualityPoint;

pub use crate::statistics::{Importance, quartiles};

use crate::store::{Reader, RunKey, StoreError};
use runs::StreamedRuns;
use standings::Standings;
use yardstick::Yardstick;

/// How many failed evaluations an outcome shows.
const FAILURES_SHOWN: u32 = 20;

#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    /// The user asked for something that is not there.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot write the results: {0}")]
    Write(#[from] io::Error),
}

/// One consistent view of one experiment. Its methods block.
pub struct Results {
    reader: Reader,
    plan: Plan,
    progress: Progress,
    files: OnceCell<Files>,
    yardsticks: OnceCell<Vec<Option<Yardstick>>>,
    /// The problem that was last asked for, and its index.
    built: RefCell<Option<(usize, Arc<dyn Problem>)>>,
    /// It is last, so that the rest has been freed when the next reader gets it.
    _memory: Arc<memory::Held<'static>>,
}

/// A reader, and the memory that it has waited for.
type Turn = (Reader, Arc<memory::Held<'static>>);

impl Results {
    /// `progress.state` is the live state, which the store may be behind. This waits while
    /// other readers hold the memory that it needs.
    pub fn open(folder: &Path, progress: Progress) -> Result<Self, ResultsError> {
        Self::load(Self::await_turn(folder, &progress)?, progress)
    }

    /// Opens them for `work`, in such a way that many large readers in turn take no more than a few.
    pub(crate) fn read(
        folder: &Path,
        progress: Progress,
        work: impl FnOnce(&Self) -> Result<(), ResultsError> + Send,
    ) -> Result<(), ResultsError> {
        let (reader, memory) = Self::await_turn(folder, &progress)?;
        // The next reader is let in only once the thread is free for it.
        let share = memory.clone();
        let read = move || work(&Self::load((reader, share), progress)?);
        if memory.is_large() { memory::on_used_thread(read) } else { read() }
    }

    fn await_turn(folder: &Path, progress: &Progress) -> Result<Turn, ResultsError> {
        let reader = Reader::open(folder)?;
        let files = reader.file_sizes(progress.id)?.values().sum();
        let memory = memory::for_reader(reader.plan_bytes(progress.id)? as usize, files)?;
        Ok((reader, Arc::new(memory)))
    }

    fn load((reader, memory): Turn, progress: Progress) -> Result<Self, ResultsError> {
        // The view opens only now, because the store's log grows for as long as one is open.
        reader.freeze()?;
        let deleted = || ResultsError::Refused(format!("experiment {} was deleted", progress.id));
        let plan = reader.plan(progress.id)?.ok_or_else(deleted)?;
        let (files, yardsticks, built) = Default::default();
        Ok(Self { reader, plan, progress, files, yardsticks, built, _memory: memory })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// The text, the overrides and the files that were submitted.
    pub fn source(&self) -> Result<Source, ResultsError> {
        self.reader.source(self.progress.id)?.ok_or_else(|| self.lacks("text"))
    }

    /// The problem that a run is scored on.
    pub fn problem_of(&self, run: RunId) -> Result<Arc<dyn Problem>, ResultsError> {
        self.problem(self.variant_of(run)?.problem)
    }

    /// One of [`Plan::problems`], built from the stored files.
    fn problem(&self, index: usize) -> Result<Arc<dyn Problem>, ResultsError> {
        if let Some((_, problem)) = self.built.borrow().as_ref().filter(|built| built.0 == index) {
            return Ok(problem.clone());
        }
        let missing = || self.lacks(&format!("problem {index}"));
        let table = &self.plan.problems.get(index).ok_or_else(missing)?.table;
        let files = match self.files.get() {
            Some(files) => files,
            None => {
                let files = self.reader.files(self.progress.id)?;
                self.files.get_or_init(|| files)
            }
        };
        let problem = problems::build(table, files)
            .map_err(|error| StoreError::Damaged(format!("a problem cannot be built: {error}")))?;
        let problem = revision::guard(problem, &self.plan.problems[index]);
        self.built.replace(Some((index, problem.clone())));
        Ok(problem)
    }

    /// The outcome without its `runs`.
    pub fn overview(&self) -> Result<Outcome, ResultsError> {
        let standings = Standings::read(self)?;
        let mut outcome = Outcome::default();
        outcome.id = self.progress.id;
        outcome.name.clone_from(&self.plan.name);
        outcome.state = self.progress.state;
        outcome.message.clone_from(&self.progress.message);
        outcome.warnings = self.warnings(&standings)?;
        outcome.notes = self.plan.notes(self.progress.usage.slots);
        outcome.notes.extend(yardstick::estimate_note(&self.plan));
        outcome.version = env!("CARGO_PKG_VERSION").to_owned();
        outcome.settings = self.plan.settings();
        self.add_inputs(&mut outcome)?;
        outcome.summary = summary::summarise(&self.plan, &standings);
        outcome.overall = compare::over_problems(&self.plan, &standings);
        outcome.champion = self.champion(&standings)?;
        outcome.failures = self.failures()?;
        outcome.usage = self.progress.usage;
        Ok(outcome)
    }

    /// The whole [`Outcome`] as one line of JSON.
    pub fn write_outcome(&self, out: &mut dyn Write) -> Result<(), ResultsError> {
        let (overview, runs) = (self.overview()?, StreamedRuns::new(self));
        let mut out = BufWriter::new(out);
        let written = serde_json::to_writer(&mut out, &outcome::with_runs(&overview, &runs));
        runs.finish()?;
        written.map_err(io::Error::from)?;
        out.write_all(b"\n")?;
        Ok(out.flush()?)
    }

    fn champion(&self, standings: &Standings<'_>) -> Result<Option<Champion>, ResultsError> {
        let Some((run, best)) = &standings.champion else { return Ok(None) };
        let problem = self.problem(0)?;
        let mut champion = Champion::default();
        champion.run = *run;
        champion.details = problem.details(&best.genome, 0);
        champion.description = problem.describe(&best.genome, 0);
        if let Some(run) = self.run_ids().nth(*run).filter(|_| problem.declared().has_front()) {
            champion.highlights = self.solutions(run)?.highlights(&*problem);
        }
        Ok(Some(champion))
    }

    fn failures(&self) -> Result<Vec<Failure>, ResultsError> {
        let records = self.reader.failures(self.progress.id, FAILURES_SHOWN)?;
        let failures = records.into_iter().filter_map(|(key, record)| {
            let mut failure = Failure::default();
            failure.run = self.index_of(key)?;
            failure.generation = record.generation;
            failure.genome = record.genome;
            failure.message = record.message;
            Some(failure)
        });
        Ok(failures.collect())
    }

    /// Every run of the plan, in variant order and then seed order.
    fn run_ids(&self) -> impl Iterator<Item = RunId> {
        (0..self.plan.variants.len() as u32)
            .flat_map(|variant| self.plan.seeds.iter().map(move |&seed| RunId { variant, seed }))
    }

    /// A run's place in that order, if the plan has it.
    fn index_of(&self, key: RunKey) -> Option<usize> {
        let (variant, seeds) = (key.variant as usize, &self.plan.seeds);
        self.plan.variants.get(variant)?;
        Some(variant * seeds.len() + seeds.binary_search(&key.seed).ok()?)
    }

    /// Refuses a run that the plan does not have.
    fn variant_of(&self, run: RunId) -> Result<&Variant, ResultsError> {
        let missing = || self.lacks(&format!("variant {} with seed {}", run.variant, run.seed));
        self.index_of(run.into()).ok_or_else(missing)?;
        Ok(&self.plan.variants[run.variant as usize])
    }

    fn lacks(&self, what: &str) -> ResultsError {
        ResultsError::Refused(format!("experiment {} has no {what}", self.progress.id))
    }
}

/// The variants of each problem. A sweep runs every combination, so the same place in each list
/// holds the same algorithm.
fn variants_by_problem(plan: &Plan) -> Vec<Vec<usize>> {
    let mut groups = vec![Vec::new(); plan.problems.len()];
    for (index, variant) in plan.variants.iter().enumerate() {
        groups[variant.problem].push(index);
    }
    groups
}
