//! One variant with one seed: it hands out genomes and takes their scores.

use std::sync::Arc;

use evoherd_shared::problems::Simulation;
use evoherd_shared::random::{Generator, derive_seed};
use evoherd_shared::stop::StoppedBy;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::breed::{Brood, Descent};
use super::history::{Generation, mean};
use super::{FAILED, Recipe};

pub struct Run {
    recipe: Arc<Recipe>,
    seed: u64,
    checkpoint: Checkpoint,
    brood: Brood,
    hashed: Vec<u8>,
}

/// The last scored generation. Each generation has a generator of its own, made from the run's
/// seed, so this is all that a run needs to go on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub tally: Tally,
    #[serde(with = "serde_bytes")]
    pub genomes: Vec<u8>,
    pub fitness: Vec<f64>,
}

/// What a run has come to so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// How many generations have been scored, which is the number of the next.
    pub scored: u64,
    pub evaluations: u64,
    pub failures: u64,
    pub digest: u128,
    /// The generation of the first solution, and the evaluations up to its end.
    pub solved_at: Option<(u64, u64)>,
    /// The best ever, or for a noisy problem the last generation's best.
    pub best: Option<Best>,
    /// The best fitness ever scored, and its generation.
    pub record: Option<(f64, u64)>,
    /// Whether every evaluation of the last question failed.
    pub failed_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    #[serde(with = "serde_bytes")]
    pub genome: Vec<u8>,
    pub fitness: f64,
    pub generation: u64,
    /// A noisy champion's mean on fresh seeds.
    pub retested: Option<f64>,
}

impl Best {
    /// The fitness to report.
    pub fn reported(&self) -> f64 {
        self.retested.unwrap_or(self.fitness)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Stopped(StoppedBy),
    Failed,
}

/// The simulations that a run waits for. Number `index * samples + sample` is that sample of that
/// genome.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub genomes: &'a [u8],
    pub stride: usize,
    pub samples: usize,
    /// Tells this question from every other of the run: the generation, or its complement for
    /// a champion's retest.
    pub key: u64,
    /// The run's seed, if the problem is noisy.
    noise: Option<u64>,
}

impl<'a> Question<'a> {
    pub fn simulations(&self) -> usize {
        self.genomes.len() / self.stride * self.samples
    }

    pub fn genome(&self, simulation: usize) -> &'a [u8] {
        &self.genomes[simulation / self.samples * self.stride..][..self.stride]
    }

    /// The simulation's seed, below 2³¹, if the problem is noisy.
    pub fn seed(&self, simulation: usize) -> Option<u32> {
        let (index, sample) = (simulation / self.samples, simulation % self.samples);
        self.noise
            .map(|run| (derive_seed([run, self.key, index as u64, sample as u64]) >> 33) as u32)
    }
}

impl Run {
    pub fn new(recipe: Arc<Recipe>, seed: u64) -> Self {
        Self::restore(recipe, seed, Checkpoint::default())
    }

    pub fn restore(recipe: Arc<Recipe>, seed: u64, checkpoint: Checkpoint) -> Self {
        Self { recipe, seed, checkpoint, brood: Brood::default(), hashed: Vec::new() }
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Where each individual of the last generation that was bred came from.
    pub fn descent(&self) -> &[Descent] {
        &self.brood.descent
    }

    /// Prepares the next [`Run::question`], or says why there is none.
    pub fn advance(&mut self) -> Option<End> {
        let tally = &self.checkpoint.tally;
        if tally.failed_whole {
            return Some(End::Failed);
        }
        match self.stopped_by() {
            Some(_) if self.retest().is_some() => None,
            Some(rule) => Some(End::Stopped(rule)),
            None => {
                let mut generator = Generator::new(derive_seed([self.seed, tally.scored]));
                self.brood.breed(&self.recipe, &self.checkpoint, &mut generator);
                None
            }
        }
    }

    /// What [`Run::advance`] prepared.
    pub fn question(&self) -> Question<'_> {
        let (stride, generation) = (self.recipe.stride, self.checkpoint.tally.scored);
        let noise = self.recipe.noise.map(|_| self.seed);
        match self.retest() {
            Some((best, samples)) => {
                Question { genomes: &best.genome, stride, samples, key: !generation, noise }
            }
            None => Question {
                genomes: &self.brood.genomes,
                stride,
                samples: self.samples(),
                key: generation,
                noise,
            },
        }
    }

    /// Takes the fitness of each simulation of the question, or [`FAILED`], and whether it solved
    /// the problem. Gives the generation's history, unless this was a champion's retest.
    pub fn tell(&mut self, fitness: &[f64], solved: &[bool]) -> Option<Generation> {
        if self.retest().is_some() {
            let tally = &mut self.checkpoint.tally;
            let retested = mean(fitness);
            tally.failed_whole = retested.is_none();
            tally.best.as_mut()?.retested = retested;
            return None;
        }
        let samples = self.samples();
        let checkpoint = &mut self.checkpoint;
        std::mem::swap(&mut checkpoint.genomes, &mut self.brood.genomes);
        checkpoint.fitness.clear();
        let any_solved = if samples == 1 {
            checkpoint.fitness.extend_from_slice(fitness);
            solved.contains(&true)
        } else {
            let average = |each: &[f64]| {
                mean(each).filter(|_| !each.iter().any(|one| one.is_nan())).unwrap_or(FAILED)
            };
            checkpoint.fitness.extend(fitness.chunks(samples).map(average));
            solved.chunks(samples).any(|each| !each.contains(&false))
        };
        self.chain_digest();
        Some(self.count(any_solved))
    }

    /// Runs to the end in this thread. For demonstrations and tests: a cluster's runs go to workers.
    pub fn finish_with(&mut self, simulation: &dyn Simulation) -> End {
        loop {
            if let Some(end) = self.advance() {
                return end;
            }
            let question = self.question();
            let score =
                |index| simulation.score(question.genome(index), question.seed(index).unwrap_or(0));
            let (fitness, solved): (Vec<_>, Vec<_>) = (0..question.simulations())
                .map(score)
                .map(|score| (score.fitness(), score.is_solved()))
                .unzip();
            self.tell(&fitness, &solved);
        }
    }

    fn samples(&self) -> usize {
        self.recipe.noise.map_or(1, |noise| noise.samples as usize)
    }

    /// The champion and its number of samples, if the run has stopped and owes it a retest.
    fn retest(&self) -> Option<(&Best, usize)> {
        let samples = self.recipe.noise?.champion_samples as usize;
        let best = self.checkpoint.tally.best.as_ref().filter(|best| best.retested.is_none())?;
        self.stopped_by().map(|_| (best, samples))
    }

    fn stopped_by(&self) -> Option<StoppedBy> {
        let (tally, Recipe { stop, direction, .. }) = (&self.checkpoint.tally, &*self.recipe);
        let generation = tally.scored.checked_sub(1)?;
        let (record, gained_at) = tally.record?;
        if stop.solved && tally.solved_at.is_some() {
            Some(StoppedBy::Solved)
        } else if stop
            .target
            .is_some_and(|target| direction.merit(record) >= direction.merit(target))
        {
            Some(StoppedBy::Target)
        } else if stop.stall.is_some_and(|stall| generation - gained_at >= stall.into()) {
            Some(StoppedBy::Stall)
        } else if stop.generations.is_some_and(|last| generation >= last.into()) {
            Some(StoppedBy::Generations)
        } else if stop
            .evaluations
            .is_some_and(|most| tally.evaluations + self.recipe.population() as u64 > most)
        {
            Some(StoppedBy::Evaluations)
        } else {
            None
        }
    }

    fn chain_digest(&mut self) {
        let Checkpoint { tally, genomes, fitness } = &mut self.checkpoint;
        self.hashed.resize(32 + 8 * fitness.len(), 0);
        let (head, scores) = self.hashed.split_at_mut(32);
        head[..16].copy_from_slice(&tally.digest.to_le_bytes());
        head[16..].copy_from_slice(&xxh3_128(genomes).to_le_bytes());
        for (bytes, fitness) in scores.as_chunks_mut().0.iter_mut().zip(fitness) {
            *bytes = fitness.to_le_bytes();
        }
        tally.digest = xxh3_128(&self.hashed);
    }

    /// Enters the generation in the tally.
    fn count(&mut self, any_solved: bool) -> Generation {
        let (Checkpoint { tally, genomes, fitness }, recipe) =
            (&mut self.checkpoint, &*self.recipe);
        let (mut row, leader) = Generation::measure(recipe, genomes, fitness);
        let generation = tally.scored;
        tally.scored += 1;
        tally.evaluations += fitness.len() as u64;
        tally.failures += u64::from(row.failures);
        tally.failed_whole = leader.is_none();
        if any_solved && tally.solved_at.is_none() {
            tally.solved_at = Some((generation, tally.evaluations));
        }
        if let Some(leader) = leader {
            let gained = tally.record.is_none_or(|(record, _)| {
                recipe.direction.merit(row.best) > recipe.direction.merit(record)
            });
            if gained {
                tally.record = Some((row.best, generation));
            }
            if gained || recipe.noise.is_some() {
                let mut genome = tally.best.take().map(|best| best.genome).unwrap_or_default();
                leader.clone_into(&mut genome);
                tally.best = Some(Best { genome, fitness: row.best, generation, retested: None });
            }
        }
        row.evaluations = tally.evaluations;
        row.best_so_far = tally.record.map_or(FAILED, |(record, _)| record);
        row
    }
}
