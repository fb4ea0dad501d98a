//! A run in memory: its generation in progress, and what it has yet to save.

use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;

use evoherd_search::{Checkpoint, End, Generation, QuestionId, Recipe, Run, Solutions, prefetch};
use evoherd_shared::experiment::Plan;
use evoherd_shared::problems::{Noise, Problem};
use evoherd_shared::scores::{Columns, ScoreTable, Status};
use evoherd_shared::status::State;
use evoherd_shared::stop::StoppedBy;

use super::Headway;
use super::cache::knows_solutions;
use super::flight::FlightTickets;
use super::journal::Journal;
use super::scoresheet::{FAILURES_KEPT, Scoresheet};
use crate::dispatch::{LaneId, TicketId, Time};
use crate::engine::built_problem::BuiltProblem;
use crate::engine::fleet::Trip;
use crate::engine::time_limit::Allowance;
use crate::store::{
    Change, FailureRecord, Overrun, PartialScores, Reader, RunKey, RunRecord, SavedRun, StoreError,
    Timing, Witness,
};

/// A first guess at how long a step takes, for each byte of the run's charge.
const SECONDS_FOR_BYTE: f64 = 0.3e-9;

pub(in crate::engine) struct ActiveRun {
    pub(super) experiment: u64,
    pub(super) lane: LaneId,
    pub(super) key: RunKey,
    pub(super) run: Run,
    pub(super) sheet: Scoresheet,
    /// An asynchronous run has this, and uses its sheet only for a retest.
    pub(super) flight: Option<Box<FlightTickets>>,
    pub(super) journal: Journal,
    pub(super) timing: Timing,
    /// What admission has counted for it.
    pub(super) charge: Charge,
    /// When it asked its question, if it has asked one.
    pub(super) asked_at: Option<Time>,
    /// The jobs of that question, while any is unsettled.
    pub(super) ticket: Option<TicketId>,
    /// What the store held of its first question.
    pub(super) stored_scores: Option<PartialScores>,
    pub(super) last_step: Step,
    /// About how long that took, or will take.
    pub(super) step_seconds: f64,
    /// The first cause, if its champion has failed on some of its fresh seeds.
    retest_failure: Option<String>,
    /// The generation from which the store must forget it, because it failed there and tries again.
    rewind_to: Option<u64>,
    pub(super) has_unsaved_checkpoint: bool,
    /// Whether the store has partial scores of it, which must go when it moves on.
    has_stored_scores: bool,
    time: RunTime,
}

/// Where a run stands with `stop.time`, in seconds of its experiment's running.
#[derive(Clone, Copy, PartialEq)]
enum RunTime {
    Unlimited,
    ActiveSince(f64),
    /// It rests after its next generation.
    SliceUsed,
    /// The experiment's time was seen to be up at this moment.
    Up(f64),
}

/// What one step added.
#[derive(Clone, Copy, Default)]
pub(in crate::engine) struct Step {
    pub(in crate::engine) generations: u64,
    pub(in crate::engine) evaluations: u64,
    pub(in crate::engine) failures: u64,
    /// How much the run's journal grew.
    pub(in crate::engine) journal_bytes: usize,
    pub(super) end: Option<End>,
}

/// What a run takes of the coordinator.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::engine) struct Charge {
    pub(in crate::engine) bytes: usize,
    pub(in crate::engine) individuals: usize,
}

impl ActiveRun {
    pub(in crate::engine) fn new(
        (experiment, lane, key): (u64, LaneId, RunKey),
        plan: &Plan,
        problem: &BuiltProblem,
        recipe: &Arc<Recipe>,
    ) -> Self {
        let (run, charge) =
            (Run::new(recipe.clone(), key.seed), Charge::expected(plan, key, &*problem.problem));
        Self {
            experiment,
            lane,
            key,
            flight: run.is_asynchronous().then(Box::default),
            run,
            sheet: Scoresheet::new(problem.problem.declared().columns()),
            journal: Journal::new(plan, key, problem),
            timing: Timing::default(),
            charge,
            asked_at: None,
            ticket: None,
            stored_scores: None,
            last_step: Step::default(),
            step_seconds: SECONDS_FOR_BYTE * charge.bytes as f64,
            retest_failure: None,
            rewind_to: None,
            has_unsaved_checkpoint: true,
            has_stored_scores: false,
            time: RunTime::Unlimited,
        }
    }

    /// Puts a new run where the store left it.
    pub(in crate::engine) fn restore(
        &mut self,
        recipe: &Arc<Recipe>,
        reader: &Reader,
    ) -> Result<(), String> {
        let (id, key) = (self.experiment, self.key);
        let read = || -> Result<_, StoreError> {
            let (record, population) = (reader.run(id, key)?, reader.population(id, key)?);
            let (solutions, parts) = (reader.solutions(id, key)?, reader.parts(id, key)?);
            Ok((record, population, solutions, parts, reader.partial_scores(id, key)?))
        };
        let (record, population, solutions, mut parts, scores) =
            read().map_err(|error| error.to_string())?;
        let mut checkpoint = Checkpoint { tally: record.tally, population };
        if checkpoint.tally.failed_whole {
            checkpoint.tally = checkpoint.tally.without_failure();
            self.rewind_to = Some(checkpoint.tally.generations);
            if checkpoint.tally.generations == 0 {
                checkpoint = Checkpoint::default();
                parts.clear();
            }
        }
        let scores = scores.filter(|_| self.rewind_to.is_none());
        self.run = Run::restore(recipe.clone(), key.seed, checkpoint, solutions, &parts)?;
        (self.timing, self.has_unsaved_checkpoint) = (record.timing, self.rewind_to.is_some());
        self.retest_failure = record.retest_failure;
        let narrow = self.run.next_size() * recipe.samples();
        if scores.as_ref().is_some_and(|own| {
            own.question == QuestionId::Generation(0) && own.scores.len() > narrow
        }) {
            self.run.widen_start();
        }
        (self.has_stored_scores, self.stored_scores) = (scores.is_some(), scores);
        Ok(())
    }

    /// Fetches the memory of the runs that will step after this one, a pointer at a time.
    #[inline]
    pub(super) fn prefetch_after(runs: &mut [Box<Self>], index: usize) {
        if let Some(far) = runs.get(index + 3) {
            prefetch::<Self>(far);
        }
        if let Some(near) = runs.get(index + 2) {
            near.run.prefetch_buffers();
            prefetch(near.sheet.scores().values());
            prefetch(near.sheet.scores().statuses());
        }
        if let Some(next) = runs.get_mut(index + 1) {
            next.run.prefetch_genomes();
            next.journal.prefetch();
        }
    }

    /// Tells the run its scores, if it has asked, and has it prepare the next question. It touches
    /// nothing else, so many runs can step at once.
    pub(super) fn step(&mut self) {
        if self.is_flying() {
            return self.last_step = self.step_flight();
        }
        let (mut step, mut history) = (Step::default(), None);
        if self.asked_at.is_some() && self.run.counted(self.sheet.complete()) == 0 {
            // The wider generation starts with the same genomes, so what is sure of them is kept.
            let is_sure = !self.sheet.has_doubtful_failure();
            self.stored_scores = is_sure.then(|| self.sheet.carry_over(self.run.question().id));
            self.run.widen_start();
        } else if self.asked_at.is_some() {
            self.note_failures();
            if self.sheet.has_doubtful_failure() {
                self.run.doubt_failures();
            }
            if let Some(row) = self.run.tell(self.sheet.complete()) {
                self.count_generation(&row, &mut step);
                history = Some(row);
            }
            self.has_unsaved_checkpoint = true;
        }
        // A generation that the store holds a part of is finished first.
        let stored_question = self.stored_scores.as_ref().map(|stored| stored.question);
        if self.is_out_of_time() && !matches!(stored_question, Some(QuestionId::Generation(_))) {
            self.run.run_out_of_time();
        }
        step.end = self.run.advance();
        // It goes to cold memory, which breeding would have to wait for if this came first.
        history.into_iter().for_each(|row| self.journal.note_row(row));
        self.last_step = step;
    }

    /// Adds the generation that the run has just entered to a step.
    #[inline]
    pub(super) fn count_generation(&mut self, row: &Generation, step: &mut Step) {
        step.generations += 1;
        step.evaluations += self.run.last_told().scores.len() as u64;
        step.failures += u64::from(row.failures);
        step.journal_bytes +=
            self.journal.bytes_for(row) + self.journal.note_individuals(&self.run);
    }

    pub(in crate::engine) fn start_clock(&mut self, clock: f64, is_up: bool) {
        self.time = if is_up { RunTime::Up(clock) } else { RunTime::ActiveSince(clock) };
    }

    pub(super) fn allow(&mut self, allowance: Allowance, clock: f64) {
        self.time = match (self.time, allowance) {
            (RunTime::ActiveSince(since), Allowance::Slice(slice)) if clock - since >= slice => {
                RunTime::SliceUsed
            }
            (RunTime::ActiveSince(_) | RunTime::SliceUsed, Allowance::Spent) => RunTime::Up(clock),
            (time, _) => time,
        };
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        matches!(self.time, RunTime::Up(_))
    }

    pub(super) fn has_used_slice(&self) -> bool {
        self.time == RunTime::SliceUsed
    }

    pub(super) fn must_rest(&self) -> bool {
        self.has_used_slice()
            && match self.flight.as_ref().filter(|_| self.is_flying()) {
                Some(flight) => self.asked_at.is_some() && flight.tickets().len() == 0,
                None => self.last_step.generations > 0,
            }
    }

    /// Whether nothing but its scores has to reach it between two steps.
    pub(super) fn can_join_cohort(&self) -> bool {
        self.flight.is_none()
            && self.time == RunTime::Unlimited
            && !self.run.recipe().setup.algorithm.cache
    }

    /// Whether its last step has left the engine nothing to do but to have its question scored.
    #[inline]
    pub(super) fn stays_in_cohort(&self) -> bool {
        self.last_step.end.is_none()
            && self.stored_scores.is_none()
            && self.measure_charge() == self.charge
    }

    /// All that it waits for.
    pub(super) fn tickets(&self) -> impl Iterator<Item = TicketId> {
        self.flight.iter().flat_map(|flight| flight.tickets()).chain(self.ticket)
    }

    /// Forgets a generation of which nothing is stored, and says whether it was one.
    pub(super) fn take_back_question(&mut self) -> bool {
        let is_generation = matches!(self.run.question().id, QuestionId::Generation(_));
        let is_taken_back = is_generation && !self.has_stored_scores;
        if is_taken_back {
            (self.ticket, self.asked_at) = (None, None);
        }
        is_taken_back
    }

    /// What it takes as it is now.
    pub(super) fn measure_charge(&self) -> Charge {
        let Recipe { setup, noise, .. } = self.run.recipe();
        let mut charge =
            Charge::new(self.run.next_size(), setup.stride, *noise, self.sheet.columns);
        charge.bytes += self.run.state_bytes();
        charge
    }

    /// A simulation whose answer the run has from the store, once it has asked its first question.
    pub(super) fn stored_witness(&self) -> Option<Box<Witness>> {
        let (question, last) = (self.run.question(), &self.run.checkpoint().population);
        let witness = |scores: &ScoreTable, row: usize, genome: &[u8], seed: Option<u32>| {
            let mut score = ScoreTable::new(scores.columns());
            score.push(scores.row(row));
            let (genome, seed) = (genome.to_vec(), seed.unwrap_or(0));
            Box::new(Witness { genome, seed, score, worker: String::new() })
        };
        let wanted: [fn(&Status) -> bool; 2] =
            [|status| status.is_scored(), |status| *status == Status::Infeasible];
        wanted.into_iter().find_map(|is_wanted| {
            let partial = self.sheet.scores();
            if let Some(row) = partial.statuses().iter().position(is_wanted) {
                return Some(witness(partial, row, question.genome(row), question.seed(row)));
            }
            // A noisy generation's scores are means, and one that lacks its solutions may hide one.
            let is_exact = self.run.recipe().noise.is_none() && knows_solutions(&self.run);
            let row = last.scores.statuses().iter().position(is_wanted).filter(|_| is_exact)?;
            Some(witness(&last.scores, row, last.genome(row, question.stride), None))
        })
    }

    pub(super) fn part_done(&self) -> f64 {
        let Recipe { setup, stop, .. } = self.run.recipe();
        self.run.checkpoint().tally.part_done(stop, setup.algorithm.population)
    }

    pub(super) fn headway(&self) -> Headway {
        let tally = &self.run.checkpoint().tally;
        let feasible = tally.best_ever.and_then(|record| record.feasible_fitness());
        let without_feasible = usize::from(tally.generations > 0 && feasible.is_none());
        Headway { runs: 1, parts_done: self.part_done(), without_feasible }
    }

    /// Counts its part of a step that it has made with other runs.
    #[inline]
    pub(super) fn count_breeding(&mut self, seconds_for_byte: f64) {
        self.step_seconds = seconds_for_byte * self.charge.bytes as f64;
        self.timing.breeding += self.step_seconds;
    }

    /// Counts a batch that stands for this `share` of a generation's wait.
    #[inline]
    pub(super) fn count_trip(&mut self, trip: Trip, asked_at: Time, share: f64) {
        let queued = trip.sent_at.saturating_sub(asked_at).as_secs_f64();
        self.timing.queue += share * (queued + trip.waited);
        self.timing.wire += share * trip.wire;
        self.timing.simulation += share * trip.busy;
    }

    /// Adds what the store lacks of a run that goes on.
    pub(super) fn save(&mut self, store_seconds: f64, changes: &mut Vec<Change>) {
        if self.has_unsaved_checkpoint {
            self.write(None, store_seconds, changes);
            self.sheet.note_new_checkpoint();
        }
        if let Some(scores) = self.sheet.take_unsaved(self.run.question().id) {
            self.has_stored_scores = true;
            changes.push(Change::PartialScores { run: self.key, scores: Some(scores) });
        }
    }

    /// Adds the checkpoint and all that belongs with it. Gives the record that it wrote.
    pub(super) fn write(
        &mut self,
        end: Option<End>,
        store_seconds: f64,
        changes: &mut Vec<Change>,
    ) -> RunRecord {
        self.timing.store += store_seconds;
        let parts = self.run.changed_parts();
        let Checkpoint { tally, population } = self.run.checkpoint().clone();
        let generations = tally.generations;
        let (state, stopped_by, message) = match end {
            None => (State::Running, None, None),
            Some(End::Stopped(rule)) => (State::Finished, Some(rule), None),
            Some(End::Failed) => {
                let doubt = self.flight.as_ref().and_then(|flight| flight.doubt.as_ref());
                let first =
                    self.sheet.failures().values().chain(doubt).find(|cause| !cause.is_empty());
                let cause = first.map_or("each had failed before", String::as_str);
                let last = generations.saturating_sub(1);
                let message = match self.run.question().id {
                    QuestionId::Generation(_) => {
                        format!("every evaluation of generation {last} failed")
                    }
                    QuestionId::Retest(_) => "its champion failed on every fresh seed".to_owned(),
                };
                (State::Failed, None, Some(format!("{message}: {cause}")))
            }
        };
        let has_failed_generation = tally.before_failure.is_some();
        let retest_failure = self.retest_failure.clone();
        let rewind =
            self.rewind_to.take().map(|generation| Change::Rewind { run: self.key, generation });
        changes.extend(rewind);
        let overrun = match (stopped_by, self.time) {
            (Some(StoppedBy::Evaluations), _) => {
                Some(Overrun::Evaluations(tally.evaluations + self.run.least_generation() as u64))
            }
            (Some(StoppedBy::Time), RunTime::Up(clock)) => Some(Overrun::Time(clock)),
            _ => None,
        };
        let timing = self.timing;
        let record =
            RunRecord { state, stopped_by, overrun, message, retest_failure, tally, timing };
        let (run, solutions) = (self.key, self.run.solutions());
        changes.push(Change::Run(Box::new(SavedRun {
            run,
            record: record.clone(),
            population,
            solutions,
            parts,
        })));
        self.journal.drain(self.key, generations, has_failed_generation, changes);
        if std::mem::take(&mut self.has_stored_scores) {
            changes.push(Change::PartialScores { run: self.key, scores: None });
        }
        self.has_unsaved_checkpoint = false;
        record
    }

    fn note_failures(&mut self) {
        self.retest_failure = None;
        let Some((_, first)) = self.sheet.failures().first_key_value() else { return };
        // A retest's failures are not listed, since a run that is extended outlives them.
        if let QuestionId::Retest(_) = self.run.question().id {
            return self.retest_failure = Some(first.clone());
        }
        let (question, problem) = (self.run.question(), &self.run.recipe().setup.problem);
        let room = (FAILURES_KEPT as u64).saturating_sub(self.run.checkpoint().tally.failures);
        let counted = self.run.counted(self.sheet.scores()) as u32;
        for (&position, message) in self.sheet.failures().range(..counted).take(room as usize) {
            self.journal.note_failure(FailureRecord {
                generation: question.id.generation(),
                position,
                genome: problem.write_genome(question.genome(position as usize)),
                message: message.clone(),
            });
        }
    }
}

impl Charge {
    /// What a run is expected to take before it has started.
    pub(in crate::engine) fn expected(plan: &Plan, run: RunKey, problem: &dyn Problem) -> Self {
        let algorithm = &plan.variants[run.variant as usize].algorithm;
        let mut charge = Self::new(
            algorithm.population as usize,
            problem.space().stride(),
            problem.noise(),
            problem.declared().columns(),
        );
        charge.bytes += Solutions::most_bytes(algorithm, problem);
        charge
    }

    /// A run holds two generations, and some numbers for each individual and each simulation.
    fn new(individuals: usize, stride: usize, noise: Option<Noise>, columns: Columns) -> Self {
        let samples = noise.map_or(1, |noise| noise.samples as usize);
        let values = size_of::<f64>() * (columns.width() - 1);
        let each = 2 * (stride + values) + 80 + (21 + values) * samples;
        Self { bytes: 2048 + individuals * each, individuals }
    }
}

/// It is for the steps of runs that go on, so there is no end to add.
impl AddAssign for Step {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.generations += other.generations;
        self.evaluations += other.evaluations;
        self.failures += other.failures;
        self.journal_bytes += other.journal_bytes;
    }
}

impl AddAssign for Charge {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.individuals += other.individuals;
    }
}

impl SubAssign for Charge {
    fn sub_assign(&mut self, other: Self) {
        self.bytes -= other.bytes;
        self.individuals -= other.individuals;
    }
}
