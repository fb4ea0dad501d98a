//! The scores of one question as they come in. Each is placed by index, never by arrival.

use std::collections::BTreeMap;
use std::ops::Range;

use evoherd_proto::v1;

use super::cache::{ByHash, Cache, Fingerprint};
use crate::evolution::{FAILED, Question};
use crate::store::PartialScores;

/// How many of a run's failed evaluations are kept with their messages.
pub(super) const FAILURES_KEPT: usize = 5;

/// A *job* is a simulation that a worker must do. Jobs are numbered from 0.
#[derive(Default)]
pub(super) struct Scoresheet {
    /// For each simulation. It is NaN until the score is in.
    pub(super) fitness: Vec<f64>,
    pub(super) solved: Vec<bool>,
    /// The simulation of each job. It is empty if every simulation is a job.
    jobs: Vec<u32>,
    /// Of each job's genome, if the cache is on.
    fingerprints: Vec<Fingerprint>,
    /// Simulations that repeat an earlier one's genome, and that one.
    repeats: Vec<(u32, u32)>,
    missing: usize,
    /// The messages of the first simulations that failed.
    pub(super) failures: BTreeMap<u32, String>,
    /// Whether a score has come since the store last had them.
    pub(super) changed: bool,
}

impl Scoresheet {
    /// Starts on a question, and gives the number of cache hits.
    pub(super) fn begin(
        &mut self,
        question: &Question<'_>,
        stored: Option<PartialScores>,
        cache: Option<(&mut Cache, &mut ByHash<u32>)>,
    ) -> u64 {
        let count = question.simulations();
        self.fitness.clear();
        self.fitness.resize(count, FAILED);
        self.solved.clear();
        self.solved.resize(count, false);
        self.jobs.clear();
        self.fingerprints.clear();
        self.repeats.clear();
        self.failures.clear();
        (self.missing, self.changed) = (count, false);
        let stored = stored.filter(|stored| stored.question == question.key);
        if stored.is_none() && cache.is_none() {
            return 0;
        }
        for (simulation, fitness, solved) in stored
            .into_iter()
            .flat_map(|stored| stored.scores)
            .filter(|score| (score.0 as usize) < count)
        {
            (self.fitness[simulation as usize], self.solved[simulation as usize]) =
                (fitness, solved);
        }
        self.jobs.extend(
            (0..)
                .zip(&self.fitness)
                .filter(|(_, fitness)| fitness.is_nan())
                .map(|(simulation, _)| simulation),
        );
        let unscored = self.jobs.len();
        if let Some((cache, firsts)) = cache {
            self.drop_known(question, cache, firsts);
        }
        self.missing = self.jobs.len();
        (unscored - self.missing) as u64
    }

    fn drop_known(&mut self, question: &Question<'_>, cache: &mut Cache, firsts: &mut ByHash<u32>) {
        firsts.clear();
        firsts.shrink_to(2 * self.jobs.len());
        self.jobs.retain(|&simulation| {
            let genome = Fingerprint::of(question.genome(simulation as usize));
            if let Some(score) = cache.get(genome) {
                (self.fitness[simulation as usize], self.solved[simulation as usize]) = score;
                return false;
            }
            let first = *firsts.entry(genome).or_insert(simulation);
            match first == simulation {
                true => self.fingerprints.push(genome),
                false => self.repeats.push((simulation, first)),
            }
            first == simulation
        });
    }

    /// The jobs that have neither a score nor been given up.
    pub(super) fn missing(&self) -> usize {
        self.missing
    }

    pub(super) fn simulation(&self, job: usize) -> usize {
        if self.jobs.is_empty() { job } else { self.jobs[job] as usize }
    }

    /// Adds jobs' genomes and seeds to a batch.
    pub(super) fn pack(
        &self,
        question: &Question<'_>,
        jobs: Range<usize>,
        genomes: &mut Vec<u8>,
        seeds: &mut Vec<u32>,
    ) {
        let simulations = jobs.clone().map(|job| self.simulation(job));
        if self.jobs.is_empty() && question.samples == 1 {
            genomes.extend_from_slice(
                &question.genomes[jobs.start * question.stride..jobs.end * question.stride],
            );
        } else {
            simulations
                .clone()
                .for_each(|simulation| genomes.extend_from_slice(question.genome(simulation)));
        }
        seeds.extend(simulations.map_while(|simulation| question.seed(simulation)));
    }

    /// Enters the scores of `jobs`, which start at `offset` in a batch's answer. A failure is passed
    /// over: the dispatcher tries it again or gives it up.
    pub(super) fn enter(
        &mut self,
        jobs: Range<usize>,
        scores: &v1::Scores,
        offset: usize,
        cache: &mut Cache,
    ) {
        let fitness = scores.fitness(offset);
        self.changed = true;
        if self.jobs.is_empty() && scores.failures.is_empty() {
            self.missing -= jobs.len();
            self.fitness[jobs.clone()]
                .iter_mut()
                .zip(fitness)
                .for_each(|(own, given)| *own = given);
            let solved = scores.solved.get(offset..).unwrap_or_default();
            self.solved[jobs].iter_mut().zip(solved).for_each(|(own, byte)| *own = *byte != 0);
            return;
        }
        for (position, (job, fitness)) in
            (offset..).zip(jobs.zip(fitness)).filter(|(_, (_, fitness))| !fitness.is_nan())
        {
            let (simulation, score) = (
                self.simulation(job),
                (fitness, scores.solved.get(position).is_some_and(|byte| *byte != 0)),
            );
            (self.fitness[simulation], self.solved[simulation]) = score;
            self.missing -= 1;
            if let Some(&genome) = self.fingerprints.get(job) {
                cache.insert(genome, score);
            }
        }
    }

    pub(super) fn give_up(&mut self, job: usize, message: String) {
        self.missing -= 1;
        self.failures.insert(self.simulation(job) as u32, message);
        if self.failures.len() > FAILURES_KEPT {
            self.failures.pop_last();
        }
    }

    /// Gives repeated genomes their scores, once nothing is missing.
    pub(super) fn complete(&mut self) {
        for &(repeat, first) in &self.repeats {
            self.fitness[repeat as usize] = self.fitness[first as usize];
            self.solved[repeat as usize] = self.solved[first as usize];
        }
    }

    pub(super) fn partial_scores(&self, question: u64) -> PartialScores {
        let all = (0..).zip(self.fitness.iter().zip(&self.solved));
        let scores = all
            .map(|(simulation, (fitness, solved))| (simulation, *fitness, *solved))
            .filter(|score| !score.1.is_nan());
        PartialScores { question, scores: scores.collect() }
    }
}
