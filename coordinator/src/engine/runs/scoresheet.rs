//! The scores of one question as they come in. Each is placed by index, never by arrival.

use std::collections::BTreeMap;

use evoherd_search::{Question, QuestionId};
use evoherd_shared::scores::{ScoreTable, Status};

use super::cache::{ByHash, Cache, Fingerprint};
use crate::dispatch::{Scored, Ticket};
use crate::store::PartialScores;

/// How many of a run's failed evaluations are kept with their messages.
pub(super) const FAILURES_KEPT: usize = 5;

/// A simulation whose score is neither stored nor cached is a job of the question's ticket.
#[derive(Default)]
pub(super) struct Scoresheet {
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
}

impl Scoresheet {
    /// Starts on a question, and gives the number of cache hits. With the cache comes a buffer.
    pub(super) fn begin(
        &mut self,
        question: &Question<'_>,
        stored: Option<PartialScores>,
        cache: Option<(&mut Cache, &mut ByHash<u32>)>,
    ) -> u64 {
        let count = question.simulations();
        self.scores.reset(count);
        self.jobs.clear();
        self.fingerprints.clear();
        self.repeats.clear();
        self.failures.clear();
        (self.missing, self.changed) = (count, false);
        let stored = stored.filter(|stored| stored.question == question.id);
        if stored.is_none() && cache.is_none() {
            return 0;
        }
        if let Some(PartialScores { scores, .. }) = &stored {
            self.scores.copy_rows(0..scores.len().min(count), scores, 0);
        }
        let statuses = (0..).zip(self.scores.statuses());
        let missing = statuses.filter(|(_, status)| **status == Status::Missing);
        self.jobs.extend(missing.map(|(simulation, _)| simulation));
        let unscored = self.jobs.len();
        if let Some((cache, firsts)) = cache {
            self.drop_known(question, cache, firsts);
        }
        self.missing = self.jobs.len();
        (unscored - self.missing) as u64
    }

    /// `firsts` notes the simulation in which each genome first stands.
    fn drop_known(&mut self, question: &Question<'_>, cache: &mut Cache, firsts: &mut ByHash<u32>) {
        firsts.clear();
        firsts.shrink_to(2 * self.jobs.len());
        self.jobs.retain(|&simulation| {
            let genome = Fingerprint::of(question.genome(simulation as usize));
            if let Some(row) = cache.get(genome) {
                self.scores.set(simulation as usize, row);
                return false;
            }
            let first = *firsts.entry(genome).or_insert(simulation);
            if first == simulation {
                self.fingerprints.push(genome);
            } else {
                self.repeats.push((simulation, first));
            }
            first == simulation
        });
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
        Some(Ticket { genomes: question.genomes.clone(), stride: question.stride, picks, seeds })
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
                cache.insert(genome, answer, row);
            }
        }
    }

    pub(super) fn give_up(&mut self, job: usize, message: String) {
        let simulation = self.simulation(job);
        self.settle(1);
        self.scores.set_without_values(simulation, Status::Failed);
        self.failures.insert(simulation as u32, message);
        if self.failures.len() > FAILURES_KEPT {
            self.failures.pop_last();
        }
    }

    /// The first simulations that failed, with their messages.
    pub(super) fn failures(&self) -> &BTreeMap<u32, String> {
        &self.failures
    }

    /// Gives repeated genomes their scores, once nothing is missing, and hands the table over.
    pub(super) fn complete(&mut self) -> &mut ScoreTable {
        for &(repeat, first) in &self.repeats {
            self.scores.repeat_row(first as usize, repeat as usize);
        }
        self.changed = false;
        &mut self.scores
    }

    /// The scores so far, if the store lacks any of them.
    pub(super) fn take_unsaved(&mut self, question: QuestionId) -> Option<PartialScores> {
        std::mem::take(&mut self.changed).then(|| PartialScores {
            question,
            scores: self.scores.clone(),
            failures: self.failures.clone(),
        })
    }

    fn settle(&mut self, jobs: usize) {
        self.missing = self.missing.checked_sub(jobs).expect("a job was scored twice");
        self.changed = true;
    }

    fn simulation(&self, job: usize) -> usize {
        if self.jobs.is_empty() { job } else { self.jobs[job] as usize }
    }
}
