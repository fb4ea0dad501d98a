//! The scores of one question as they come in. Each is placed by index, never by arrival.

use std::collections::BTreeMap;

use evoherd_search::{Question, QuestionId};
use evoherd_shared::scores::{Columns, ScoreTable, Status};

use super::cache::{ByHash, Cache, Fingerprint};
use crate::dispatch::{Scored, Ticket};
use crate::store::PartialScores;

/// How many of a run's failed evaluations are kept with their messages.
pub(super) const FAILURES_KEPT: usize = 5;

/// A simulation whose score is neither stored nor cached is a job of the question's ticket.
#[derive(Default)]
pub(super) struct Scoresheet {
    pub(super) columns: Columns,
    /// It has a row for each simulation.
    scores: ScoreTable,
    /// The simulation of each job. It is empty if every simulation is a job.
    jobs: Vec<u32>,
    /// The fingerprint of each job's genome, if the cache is on.
    fingerprints: Vec<Fingerprint>,
    /// Simulations that repeat an earlier one's genome, and that one.
    repeats: Vec<(u32, u32)>,
    /// How many jobs have neither a score nor been given up.
    missing: usize,
    /// The messages of the first simulations that failed.
    failures: BTreeMap<u32, String>,
    /// Whether a score has come since the store last had them.
    changed: bool,
    /// Whether a job was given up with no evidence that its workers were well.
    has_doubtful_failure: bool,
    is_carried_over: bool,
    /// Whether it began with scores from the store.
    is_restored: bool,
}

impl Scoresheet {
    pub(super) fn new(columns: Columns) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Starts on a question, and gives the number of cache hits. With the cache comes a buffer.
    /// `lists_failures` says whether the run still needs the messages of failures.
    pub(super) fn begin(
        &mut self,
        question: &Question<'_>,
        stored: Option<PartialScores>,
        cache: Option<(&mut Cache, &mut ByHash<u32>)>,
        lists_failures: bool,
    ) -> u64 {
        let count = question.simulations();
        // The run has swapped the last table for one of its own, which at first has one column.
        if self.scores.columns() != self.columns {
            self.scores = ScoreTable::new(self.columns);
        }
        self.scores.reset(count);
        self.jobs.clear();
        self.fingerprints.clear();
        self.repeats.clear();
        self.failures.clear();
        (self.missing, self.has_doubtful_failure) = (count, false);
        self.changed = std::mem::take(&mut self.is_carried_over);
        let stored = stored.filter(|stored| {
            stored.question == question.id && stored.scores.columns() == self.columns
        });
        self.is_restored = stored.is_some();
        if stored.is_none() && cache.is_none() {
            return 0;
        }
        if let Some(PartialScores { scores, failures, .. }) = stored {
            self.scores.copy_rows(0..scores.len().min(count), &scores, 0);
            self.failures = failures;
        }
        let unscored = self.scores.count(Status::Missing);
        if let Some((cache, firsts)) = cache {
            self.find_jobs_in(cache, question, firsts, lists_failures);
        } else {
            let statuses = (0..).zip(self.scores.statuses());
            let missing = statuses.filter(|(_, status)| **status == Status::Missing);
            self.jobs.extend(missing.map(|(simulation, _)| simulation));
        }
        self.missing = self.jobs.len();
        (unscored - self.missing) as u64
    }

    /// `firsts` notes the simulation in which each genome first stands.
    fn find_jobs_in(
        &mut self,
        cache: &mut Cache,
        question: &Question<'_>,
        firsts: &mut ByHash<u32>,
        lists_failures: bool,
    ) {
        firsts.clear();
        firsts.shrink_to(2 * self.scores.len());
        for simulation in 0..self.scores.len() as u32 {
            let (row, genome) =
                (simulation as usize, Fingerprint::of(question.genome(simulation as usize)));
            let first = *firsts.entry(genome).or_insert(simulation);
            if self.scores.row(row).status != Status::Missing {
                cache.insert(
                    genome,
                    &self.scores,
                    row,
                    self.failures.get(&simulation).map(String::as_str),
                );
                continue;
            }
            if first != simulation {
                self.repeats.push((simulation, first));
                continue;
            }
            // A failure whose message is lost is simulated again if the run would list it, so that
            // the list does not depend on what the cache has kept.
            let is_listed =
                lists_failures && self.failures.range(..simulation).count() < FAILURES_KEPT;
            let known = cache.get(genome).filter(|(known, message)| {
                known.status != Status::Failed || message.is_some() || !is_listed
            });
            if let Some((known, message)) = known {
                self.scores.set(row, known);
                if known.status == Status::Failed {
                    self.note_failure(simulation, message.cloned().unwrap_or_default());
                }
            } else {
                self.jobs.push(simulation);
                self.fingerprints.push(genome);
            }
        }
    }

    /// The jobs of the question that it has just begun, if there are any.
    pub(super) fn ticket(&self, question: &Question<'_>) -> Option<Ticket> {
        if self.missing == 0 {
            return None;
        }
        let simulations = (0..self.missing).map(|job| self.simulation(job));
        let picks = if self.jobs.is_empty() && question.samples == 1 {
            Vec::new()
        } else {
            simulations.clone().map(|simulation| (simulation / question.samples) as u32).collect()
        };
        let seeds = simulations.map_while(|simulation| question.seed(simulation)).collect();
        let (genomes, stride) = (question.genomes.clone(), question.stride);
        Some(Ticket { genomes, stride, picks, seeds, is_unhurried: false })
    }

    pub(super) fn is_complete(&self) -> bool {
        self.missing == 0
    }

    /// Enters some jobs' scores from a batch's answer.
    pub(super) fn enter(&mut self, scored: &Scored, answer: &ScoreTable, cache: &mut Cache) {
        let Scored { span, first_row } = *scored;
        let jobs = span.start as usize..(span.start + span.count) as usize;
        self.settle(jobs.len());
        if self.jobs.is_empty() {
            return self.scores.copy_rows(jobs, answer, first_row);
        }
        for (row, job) in (first_row..).zip(jobs) {
            self.scores.set(self.simulation(job), answer.row(row));
            if let Some(&genome) = self.fingerprints.get(job) {
                cache.insert(genome, answer, row, None);
            }
        }
    }

    /// Takes all that a table has of its jobs, from the row `first` on. Every simulation must be a job.
    #[inline]
    pub(super) fn copy_scores_from(&mut self, table: &ScoreTable, first: usize) {
        assert!(self.jobs.is_empty(), "a cohort's run has scores from elsewhere");
        self.scores.copy_rows(0..self.scores.len(), table, first);
        let missing = self.scores.count(Status::Missing);
        self.changed |= missing < std::mem::replace(&mut self.missing, missing);
    }

    /// A failure that is confirmed comes with the cache, and is remembered like a score.
    pub(super) fn give_up(&mut self, job: usize, message: String, cache: Option<&mut Cache>) {
        let (simulation, was_changed) = (self.simulation(job), self.changed);
        self.settle(1);
        self.scores.set_without_values(simulation, Status::Failed);
        match (cache, self.fingerprints.get(job)) {
            (Some(cache), Some(&genome)) => {
                _ = cache.insert(genome, &self.scores, simulation, Some(&message))
            }
            (Some(_), None) => {}
            (None, _) => (self.changed, self.has_doubtful_failure) = (was_changed, true),
        }
        self.note_failure(simulation as u32, message);
    }

    pub(super) fn scores(&self) -> &ScoreTable {
        &self.scores
    }

    pub(super) fn has_doubtful_failure(&self) -> bool {
        self.has_doubtful_failure
    }

    /// The first simulations that failed, with their messages.
    pub(super) fn failures(&self) -> &BTreeMap<u32, String> {
        &self.failures
    }

    /// Gives repeated genomes their scores, once nothing is missing, and hands the table over.
    pub(super) fn complete(&mut self) -> &mut ScoreTable {
        fill_repeats(&mut self.scores, &self.repeats);
        self.changed = false;
        &mut self.scores
    }

    /// Whether it still waits for any of these genomes. Without the cache, it knows of none.
    pub(super) fn awaits_any(&self, genomes: &ByHash<u32>) -> bool {
        let is_open = |job| self.scores.statuses()[self.simulation(job)] == Status::Missing;
        let mut jobs = self.fingerprints.iter().enumerate();
        jobs.any(|(job, genome)| is_open(job) && genomes.contains_key(genome))
    }

    /// The table as it would be complete if every job that is still missing failed.
    pub(super) fn at_worst(&self) -> ScoreTable {
        let mut scores = self.scores.clone();
        for (row, status) in self.scores.statuses().iter().enumerate() {
            if *status == Status::Missing {
                scores.set_without_values(row, Status::Failed);
            }
        }
        fill_repeats(&mut scores, &self.repeats);
        scores
    }

    /// A new checkpoint removes the run's scores from the store, even those that it still needs.
    pub(super) fn note_new_checkpoint(&mut self) {
        self.changed |= self.is_restored;
    }

    /// The scores so far, if the store lacks any of them.
    pub(super) fn take_unsaved(&mut self, question: QuestionId) -> Option<PartialScores> {
        std::mem::take(&mut self.changed).then(|| self.partial(question))
    }

    /// The scores, for the next question to begin with. They count as unsaved there.
    pub(super) fn carry_over(&mut self, question: QuestionId) -> PartialScores {
        self.is_carried_over = true;
        self.partial(question)
    }

    fn partial(&self, question: QuestionId) -> PartialScores {
        PartialScores { question, scores: self.scores.clone(), failures: self.failures.clone() }
    }

    fn note_failure(&mut self, simulation: u32, message: String) {
        self.failures.insert(simulation, message);
        if self.failures.len() > FAILURES_KEPT {
            self.failures.pop_last();
        }
    }

    fn settle(&mut self, jobs: usize) {
        self.missing = self.missing.checked_sub(jobs).expect("a job was scored twice");
        self.changed = true;
    }

    fn simulation(&self, job: usize) -> usize {
        if self.jobs.is_empty() { job } else { self.jobs[job] as usize }
    }
}

#[inline]
fn fill_repeats(scores: &mut ScoreTable, repeats: &[(u32, u32)]) {
    for &(repeat, first) in repeats {
        scores.repeat_row(first as usize, repeat as usize);
    }
}
