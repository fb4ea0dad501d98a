//! One variant with one seed: it hands out genomes and takes their scores.

mod collecting;
mod flight;
mod samples;

use std::sync::Arc;

use evoherd_shared::problems::Simulation;
use evoherd_shared::random::{Generator, derive_seed};
use evoherd_shared::scores::{ScoreTable, Status};
use evoherd_shared::stop::StoppedBy;

use crate::collection::{Collection, FIRST_PART};
use crate::{
    Brood, Descent, Generation, Grade, Parts, Population, Question, QuestionId, Recipe, Round,
    Search, Solutions, Spread, Tally, prefetch,
};
use flight::Flight;
pub use flight::{Evaluations, Intake, Sample};
use samples::average;

/// A first generation that fails whole fails its run. A small one is tried again at this size.
const WIDE_START: usize = 100;

/// It keeps the stop rules, samples, the retest and the tally, whatever its method.
pub struct Run {
    recipe: Arc<Recipe>,
    seed: u64,
    search: Box<dyn Search>,
    /// An asynchronous run has this, and asks nothing of `search`.
    flight: Option<Box<Flight>>,
    checkpoint: Checkpoint,
    collection: Collection,
    asked: QuestionId,
    /// The genomes of that question.
    genomes: Arc<Vec<u8>>,
    descent: Vec<Descent>,
    /// The generation that failed whole, if one has.
    failed: Option<Population>,
    is_out_of_time: bool,
    is_start_widened: bool,
    doubts_failures: bool,
}

/// With its [`Solutions`] and its method's [`Parts`], this is all that a run needs to go on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    pub tally: Tally,
    /// The last generation that was scored, unless that failed whole: then the one before.
    pub population: Population,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Stopped(StoppedBy),
    Failed,
}

impl Run {
    pub fn new(recipe: Arc<Recipe>, seed: u64) -> Self {
        Self {
            search: (recipe.start)(seed),
            flight: Flight::new(&recipe),
            collection: Collection::new(&recipe.setup.algorithm, &*recipe.setup.problem),
            recipe,
            seed,
            checkpoint: Checkpoint::default(),
            asked: QuestionId::Generation(0),
            genomes: Arc::default(),
            descent: Vec::new(),
            failed: None,
            is_out_of_time: false,
            is_start_widened: false,
            doubts_failures: false,
        }
    }

    pub fn restore(
        recipe: Arc<Recipe>,
        seed: u64,
        checkpoint: Checkpoint,
        solutions: Solutions,
        parts: &Parts,
    ) -> Result<Self, String> {
        let Population { genomes, scores } = &checkpoint.population;
        if genomes.len() != scores.len() * recipe.setup.stride {
            let (bytes, count) = (genomes.len(), scores.len());
            return Err(format!("a checkpoint has {bytes} bytes of genomes for {count} scores"));
        }
        let mut run = Self { checkpoint, ..Self::new(recipe, seed) };
        if let Some(flight) = &mut run.flight {
            if run.checkpoint.tally.generations > 0 || !parts.is_empty() {
                flight.restore(parts)?;
                run.restore_collection(solutions, parts)?;
            }
        } else if run.checkpoint.tally.generations > 0 {
            let own = parts.range(..FIRST_PART).map(|(number, part)| (*number, part.clone()));
            run.search.restore(&own.collect())?;
            run.restore_collection(solutions, parts)?;
        }
        Ok(run)
    }

    /// A second run that shows what this one would ask if it were told certain scores. It is not for saving,
    /// and an asynchronous run has none.
    pub fn fork(&self) -> Option<Self> {
        if self.flight.is_some() {
            return None;
        }
        Some(Self {
            search: self.search.fork()?,
            recipe: self.recipe.clone(),
            flight: None,
            checkpoint: self.checkpoint.clone(),
            collection: self.collection.clone(),
            genomes: self.genomes.clone(),
            descent: self.descent.clone(),
            failed: self.failed.clone(),
            ..*self
        })
    }

    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The parts of its method's state and of its front or archive that have changed since the last
    /// call. They belong in one transaction with the checkpoint as it is afterwards.
    pub fn changed_parts(&mut self) -> Parts {
        let mut changed = Parts::new();
        self.search.save(&mut changed);
        self.flight.iter().for_each(|flight| flight.save(&mut changed));
        self.collection.save(&mut changed);
        if let Collection::Archive(archive) = &self.collection {
            self.checkpoint.tally.spread = Some(Spread::Archive(archive.coverage()).into());
        }
        changed
    }

    /// The generation that the run was last told of.
    pub fn last_told(&self) -> &Population {
        self.failed.as_ref().unwrap_or(&self.checkpoint.population)
    }

    /// Where each individual of the last generation that was bred came from.
    pub fn descent(&self) -> &[Descent] {
        &self.descent
    }

    /// As [`Search::figures`].
    pub fn figures(&self) -> Vec<(&'static str, f64)> {
        self.search.figures()
    }

    /// How many genomes the next generation has.
    pub fn next_size(&self) -> usize {
        if self.flight.is_some() {
            return self.recipe.setup.population();
        } else if self.checkpoint.tally.generations > 0 {
            return self.search.next_size();
        }
        self.first_size(if self.is_start_widened { WIDE_START } else { 0 })
    }

    /// The fewest evaluations that it could go on with.
    #[inline]
    pub fn least_generation(&self) -> usize {
        if self.flight.is_some() && self.recipe.noise.is_none() { 1 } else { self.next_size() }
    }

    /// How many of these simulations, from the first on, will count when the run is told of them.
    ///
    /// None counts if a small first generation has failed whole, since a wider one is asked for. If
    /// the same genomes score in that, the machines were at fault, and the wider rest does not count.
    #[inline]
    pub fn counted(&self, scores: &ScoreTable) -> usize {
        if self.checkpoint.tally.generations > 0 || !self.search.has_small_rounds() {
            return scores.len();
        }
        let (narrow, samples) = (self.first_size(0), self.recipe.samples());
        let mut genomes = scores.statuses().chunks(samples).take(narrow);
        if !genomes.all(|own| own.contains(&Status::Failed)) {
            narrow * samples
        } else if self.next_size() < self.first_size(WIDE_START) {
            0
        } else {
            scores.len()
        }
    }

    /// About how much memory the method's own state and the solutions take.
    pub fn state_bytes(&self) -> usize {
        let flight = self.flight.as_ref().map(|own| own.bytes(&self.recipe, self.recipe.samples()));
        flight.unwrap_or_else(|| self.search.bytes()) + self.collection.most_bytes()
    }

    /// Has it ask for no more generations. A run has no clock, so its owner keeps `stop.time`.
    pub fn run_out_of_time(&mut self) {
        self.is_out_of_time = true;
    }

    /// Has it ask for the wider first generation, as telling it scores that do not count would.
    pub fn widen_start(&mut self) {
        self.is_start_widened = true;
    }

    /// Says that the failures which it is told of next may be the machines'. If they are a whole
    /// generation, that fails the run, however small it is.
    pub fn doubt_failures(&mut self) {
        self.doubts_failures = true;
    }

    /// Asks for the memory that the run points to, some time before it is told its scores.
    #[inline]
    pub fn prefetch_buffers(&self) {
        let last = &self.checkpoint.population;
        prefetch::<Vec<u8>>(&self.genomes);
        prefetch::<Vec<u8>>(&last.genomes);
        prefetch(last.scores.values());
        prefetch(last.scores.statuses());
        prefetch(&self.descent[..]);
        prefetch(&*self.search);
        if let Collection::Best(shortlist) = &self.collection {
            shortlist.prefetch();
        }
    }

    /// Asks for the genomes, which are one pointer further away.
    #[inline]
    pub fn prefetch_genomes(&self) {
        prefetch(&self.genomes[..]);
        prefetch(&self.checkpoint.population.genomes[..]);
    }

    /// Prepares the next [`Run::question`], or says why there is none. An asynchronous run's only
    /// question is its retest, and before that it has [`Run::ask_new`].
    pub fn advance(&mut self) -> Option<End> {
        let (tally, recipe) = (&self.checkpoint.tally, &*self.recipe);
        if tally.failed_whole {
            self.forget_front();
            return Some(End::Failed);
        }
        let Some(rule) = self.met_rule().or(self.is_out_of_time.then_some(StoppedBy::Time)) else {
            if self.flight.is_some() {
                self.fill_flight();
            } else {
                self.ask_for_generation(self.next_size());
            }
            return None;
        };
        match &tally.best {
            Some(best) if recipe.noise.is_some() && !best.is_retested() => {
                self.asked = QuestionId::Retest(tally.generations);
                self.genomes = Arc::new(self.finalists(best));
                None
            }
            _ => {
                self.hand_in();
                Some(End::Stopped(rule))
            }
        }
    }

    /// What [`Run::advance`] prepared.
    pub fn question(&self) -> Question<'_> {
        let Recipe { setup, noise, .. } = &*self.recipe;
        let samples = noise.map_or(1, |noise| match self.asked {
            QuestionId::Generation(_) => noise.samples,
            QuestionId::Retest(_) => noise.champion_samples,
        });
        Question {
            id: self.asked,
            genomes: &self.genomes,
            stride: setup.stride,
            samples: samples as usize,
            noise: noise.map(|_| self.seed),
            shares_seeds: noise.is_some()
                && (self.search.leads_with_estimate() || setup.problem.declared().has_front()),
        }
    }

    /// Takes a row for each simulation of the question, and leaves `scores` as a buffer to use
    /// again. Gives the generation's history, unless this was a champion's retest, or the first
    /// generation is to be widened.
    pub fn tell(&mut self, scores: &mut ScoreTable) -> Option<Generation> {
        assert_eq!(scores.len(), self.question().simulations(), "a question's size differs");
        assert_eq!(scores.count(Status::Missing), 0, "a run was told before its scores were in");
        let is_first = self.checkpoint.tally.generations == 0;
        let is_in_doubt = std::mem::take(&mut self.doubts_failures) || is_first;
        match self.counted(scores) {
            0 => {
                self.widen_start();
                return None;
            }
            counted if counted < scores.len() => self.keep_first(counted, scores),
            _ => {}
        }
        if let QuestionId::Retest(_) = self.asked {
            self.enter_retest(scores);
            return None;
        }
        let Checkpoint { tally, population } = &mut self.checkpoint;
        if self.recipe.samples() > 1 {
            *scores = average(scores, self.recipe.samples());
        }
        let has_failed = scores.statuses().iter().all(|status| *status == Status::Failed);
        if has_failed && (is_in_doubt || !self.search.has_small_rounds()) {
            // The method and the checkpoint stay as they were, so that it can be asked again.
            let failed = Population { genomes: self.genomes.clone(), scores: scores.clone() };
            let failed = self.failed.insert(failed);
            return Some(tally.enter_failure(&self.recipe, failed));
        }
        std::mem::swap(&mut population.genomes, &mut self.genomes);
        std::mem::swap(&mut population.scores, scores);
        let has_estimate = self.recipe.noise.is_some()
            && !is_first
            && self.search.leads_with_estimate()
            && Grade::of_row(&population.scores, 0, self.recipe.setup.direction).is_feasible();
        let estimate = has_estimate.then_some(0);
        let mut row = tally.enter(&self.recipe, population, estimate);
        self.collect(&mut row, estimate);
        Some(row)
    }

    /// Runs to the end in this thread. For demonstrations and tests: a cluster's runs go to workers.
    pub fn finish_with(&mut self, simulation: &dyn Simulation) -> End {
        loop {
            if let Some(end) = self.advance() {
                return end;
            }
            if self.is_asynchronous() && matches!(self.asked, QuestionId::Generation(_)) {
                let (mut samples, mut scores) = (Vec::new(), Vec::new());
                self.ask_new(|sample, genome, seed| {
                    samples.push(sample);
                    scores.push(simulation.score(genome, seed.unwrap_or(0)));
                });
                let scores = ScoreTable::of_scores(&scores);
                (0..).zip(samples).for_each(|(row, own)| self.enter_sample(own, scores.row(row)));
                while self.take_in().is_some() {}
                continue;
            }
            let question = self.question();
            let score =
                |index| simulation.score(question.genome(index), question.seed(index).unwrap_or(0));
            let scores = Vec::from_iter((0..question.simulations()).map(score));
            self.tell(&mut ScoreTable::of_scores(&scores));
        }
    }

    #[inline]
    fn met_rule(&self) -> Option<StoppedBy> {
        let Recipe { setup, stop, .. } = &*self.recipe;
        self.checkpoint.tally.stopped_by(stop, setup.direction, self.least_generation())
    }

    /// The size of generation 0, which no stop rule can call off.
    fn first_size(&self, least: usize) -> usize {
        let Recipe { setup, stop, .. } = &*self.recipe;
        let size = self.search.next_size().max(least.min(setup.largest_round()));
        stop.evaluations.map_or(size, |most| most.min(size as u64) as usize)
    }

    fn keep_first(&mut self, simulations: usize, scores: &mut ScoreTable) {
        let genomes = simulations / self.recipe.samples();
        scores.truncate(simulations);
        Arc::make_mut(&mut self.genomes).truncate(genomes * self.recipe.setup.stride);
        self.descent.truncate(genomes);
    }

    fn ask_for_generation(&mut self, size: usize) {
        let number = self.checkpoint.tally.generations;
        // The store may still be writing what this buffer held.
        if Arc::strong_count(&self.genomes) > 1 {
            self.genomes = Arc::default();
        }
        let genomes = Arc::make_mut(&mut self.genomes);
        genomes.resize(size * self.recipe.setup.stride, 0);
        self.descent.clear();
        let generator = &mut Generator::new(derive_seed([self.seed, number]));
        let round = Round { number, last: &self.checkpoint.population, generator };
        self.search.ask(round, Brood { genomes, descent: &mut self.descent });
        assert!(size > 0 && self.descent.len() == size, "a method did not fill its brood");
        self.asked = QuestionId::Generation(number);
    }
}
