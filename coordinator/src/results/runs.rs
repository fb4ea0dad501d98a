//! From a run's record to what users see of it.

use std::cell::Cell;

use evoherd_search::{Spread, Tally};
use evoherd_shared::outcome::{Best, RunOutcome};
use evoherd_shared::problems::Problem;
use evoherd_shared::status::State;
use serde::ser::{Error as _, Serialize, SerializeSeq, Serializer};
use serde_json::{Map, Value};

use super::quality::Quality;
use super::{Results, ResultsError, RunId, yardstick};
use crate::store::{RunKey, RunRecord};

/// Runs are decoded in windows, a problem at a time. A sweep whose problem changes fastest would
/// otherwise build one for every variant.
const WINDOW_RUNS: usize = 10_000;
/// With one problem, a small window touches less memory, and lets the reader start sooner.
const WINDOW_RUNS_OF_ONE_PROBLEM: usize = 50;
const WINDOW_GENOME_BYTES: usize = 2 << 20;
/// A value counts as this much of a genome, since it is decoded with its name.
const BYTES_OF_VALUE: usize = 32;

pub(super) struct DecodedRun {
    pub(super) variant: usize,
    pub(super) outcome: RunOutcome,
    /// The evaluations up to the end of the first generation that held a solution.
    pub(super) evaluations_to_solve: Option<u64>,
    /// The row of scores that is reported for its best individual.
    pub(super) values: Option<Vec<f64>>,
    /// What a built-in problem measures of its best individual, if that was asked for.
    pub(super) measures: Map<String, Value>,
}

/// An outcome's `runs`, which are read from the store while they are serialised.
pub(super) struct StreamedRuns<'a> {
    results: &'a Results,
    /// Why reading stopped. A serialiser's own error could carry only the text.
    error: Cell<Option<ResultsError>>,
}

impl<'a> StreamedRuns<'a> {
    pub(super) fn new(results: &'a Results) -> Self {
        Self { results, error: Cell::new(None) }
    }

    /// Fails if a run could not be read.
    pub(super) fn finish(self) -> Result<(), ResultsError> {
        self.error.into_inner().map_or(Ok(()), Err)
    }
}

impl Serialize for StreamedRuns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for run in self.results.runs(false) {
            let run = run.map_err(|error| {
                self.error.set(Some(error));
                S::Error::custom("a run could not be read")
            })?;
            list.serialize_element(&run.outcome)?;
        }
        list.end()
    }
}

impl Results {
    pub fn run(&self, run: RunId) -> Result<RunOutcome, ResultsError> {
        let (variant, key) = (self.variant_of(run)?, run.into());
        let mut outcome =
            self.decode(key, &self.reader.run(self.progress.id, key)?, false)?.outcome;
        outcome.variant.clone_from(&variant.values);
        Ok(outcome)
    }

    /// Every run in order, whether or not it has started.
    pub(super) fn runs(
        &self,
        measured: bool,
    ) -> impl Iterator<Item = Result<DecodedRun, ResultsError>> {
        let (mut keys, mut window) = (self.run_ids().map(RunKey::from), Vec::new().into_iter());
        std::iter::from_fn(move || {
            if window.as_slice().is_empty() {
                match self.decode_window(&mut keys, measured) {
                    Ok(runs) => window = runs.into_iter(),
                    Err(error) => return Some(Err(error)),
                }
            }
            let mut run = window.next()?;
            run.outcome.variant.clone_from(&self.plan.variants[run.variant].values);
            Some(Ok(run))
        })
    }

    /// Decodes as many of the next `keys` as fit in a window.
    fn decode_window(
        &self,
        keys: &mut impl Iterator<Item = RunKey>,
        measured: bool,
    ) -> Result<Vec<DecodedRun>, ResultsError> {
        let (mut window, mut bytes) = (Vec::new(), 0);
        let has_one_problem = self.plan.problems.len() == 1;
        let most = if has_one_problem { WINDOW_RUNS_OF_ONE_PROBLEM } else { WINDOW_RUNS };
        while window.len() < most
            && bytes < WINDOW_GENOME_BYTES
            && let Some(key) = keys.next()
        {
            let record = self.reader.run(self.progress.id, key)?;
            let kept = record.tally.best.iter().chain(&record.tally.solution);
            bytes += kept
                .map(|each| each.genome.len() + BYTES_OF_VALUE * (each.values.len() - 1))
                .sum::<usize>();
            bytes += record.tally.spread.as_deref().map_or(0, Spread::bytes);
            window.push((key, record));
        }
        window.sort_by_key(|(key, _)| self.plan.variants[key.variant as usize].problem);
        let decode = |(key, record)| self.decode(key, &record, measured);
        let mut runs = window.into_iter().map(decode).collect::<Result<Vec<_>, _>>()?;
        runs.sort_unstable_by_key(|run| (run.variant, run.outcome.seed));
        Ok(runs)
    }

    /// A run's state. One that has not ended takes the state of its experiment.
    pub(super) fn state_of(&self, variant: usize, record: &RunRecord) -> State {
        let has_started = record.state != State::Waiting || record.tally.generations > 0;
        match self.progress.state {
            _ if record.has_ended(&self.plan.variants[variant]) => record.state,
            // The experiment has been extended since its state was read.
            State::Finished => State::Waiting,
            State::Running if !has_started => State::Waiting,
            state => state,
        }
    }

    /// A run stops with the generation that reaches its target, so they are all that it made.
    pub(super) fn evaluations_to_target(&self, variant: usize, record: &RunRecord) -> Option<u64> {
        let (target, problem) =
            (self.plan.variants[variant].stop.target?, self.plan.problem_of(variant));
        let has_reached = self.state_of(variant, record) == State::Finished
            && Quality::new(record.tally.best.as_ref(), problem).reaches(target, problem);
        has_reached.then_some(record.tally.evaluations)
    }

    /// The share of its archive's cells that a run has filled.
    pub(super) fn coverage(&self, variant: usize, tally: &Tally) -> Option<f64> {
        let Some(Spread::Archive(coverage)) = tally.spread.as_deref() else { return None };
        let axes =
            self.plan.variants[variant].algorithm.axes(&self.plan.problem_of(variant).declared)?;
        Some(f64::from(coverage.filled) / axes.cells() as f64)
    }

    /// Decodes a record. The outcome lacks the swept values, which may be large and are the same
    /// for many runs.
    fn decode(
        &self,
        key: RunKey,
        record: &RunRecord,
        measured: bool,
    ) -> Result<DecodedRun, ResultsError> {
        let (variant, tally) = (key.variant as usize, &record.tally);
        let (mut outcome, mut measures) = (RunOutcome::default(), Map::new());
        outcome.seed = key.seed;
        outcome.state = self.state_of(variant, record);
        outcome.stopped_by = record.stopped_by.filter(|_| outcome.state == State::Finished);
        outcome.generations = tally.generations.saturating_sub(1);
        outcome.evaluations = tally.evaluations;
        outcome.failures = tally.failures;
        outcome.infeasible = tally.infeasible;
        outcome.solved_at = tally.solved_at.map(|at| at.generation);
        outcome.evaluations_to_target = self.evaluations_to_target(variant, record);
        outcome.message.clone_from(&record.message);
        if outcome.state == State::Failed {
            // The first release failed an embedded experiment whose evaluator was broken.
            outcome.message.get_or_insert_with(|| self.progress.message.clone());
        }
        if tally.generations > 0 {
            outcome.digest = format!("{:032x}", tally.digest);
        }
        let index = self.plan.variants[variant].problem;
        let (planned, yardstick) = (&self.plan.problems[index], self.yardstick(index)?);
        if yardstick.is_none() || self.is_spread_current(variant, record) {
            let merit = Quality::of_tally(tally, planned, yardstick).summarised();
            let quality = if yardstick.is_some() { merit } else { planned.direction.merit(merit) };
            outcome.quality = quality.is_finite().then_some(quality);
            outcome.solutions =
                tally.spread.as_ref().map(|spread| yardstick::size(spread, planned));
            outcome.coverage = self.coverage(variant, tally);
        }
        if let Some(stored) = &tally.best {
            let problem = self.problem(index)?;
            outcome.best = Some(individual(&*problem, stored));
            outcome.solution = tally.solution.as_ref().map(|stored| individual(&*problem, stored));
            if measured {
                measures = problem.measures(&stored.genome);
            }
        }
        let evaluations_to_solve = tally.solved_at.map(|at| at.evaluations);
        let values = tally.best.as_ref().map(|best| best.reported().to_vec());
        Ok(DecodedRun { variant, outcome, evaluations_to_solve, values, measures })
    }
}

pub(super) fn individual(problem: &dyn Problem, stored: &evoherd_search::Best) -> Best {
    let mut best = Best::default();
    best.genome = problem.write_genome(&stored.genome);
    let (declared, values) = (problem.declared(), stored.reported());
    best.fitness = values[0];
    let named = declared.names().zip(values);
    best.values = named.map(|(name, value)| (name.to_owned(), (*value).into())).collect();
    best.violation = declared.columns().violation(values);
    best.feasible = best.violation == 0.0;
    let broken = declared.constraints.iter().zip(&values[declared.columns().constraint_columns()]);
    let broken = broken.filter(|(_, value)| **value > 0.0);
    best.broken = broken.map(|(name, _)| name.clone()).collect();
    best.generation = stored.generation;
    best.retested = problem.noise().map(|_| stored.retested.is_some());
    best.unscored_samples = stored.unscored_samples;
    best
}
