//! What the methods with a state of their own share: a first generation, and how they are saved.
//!
//! Such a method is a [`Strategy`]: a function of its seed and of the scores that it is told.

mod keeper;
pub(crate) mod saving;
pub(crate) mod settings;

use std::sync::Arc;

use evoherd_shared::random::{Generator, derive_seed};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Brood, Descent, Grade, Origin, Parts, Population, Round, Search, Setup, Starter};
use keeper::Keeper;
use saving::Saver;

/// Its fields are a stored format: a change to them is a new revision of the method.
pub(crate) trait Strategy: Serialize + DeserializeOwned + Send + 'static {
    /// What all runs of a variant share.
    type Rules: Send + Sync + 'static;

    /// Whether it has one best genome to estimate. A front has none.
    const HAS_ESTIMATE: bool = true;

    fn rules(setup: &Arc<Setup>) -> Result<Self::Rules, String>;

    /// How many genomes it would like to start from.
    fn first_size(rules: &Self::Rules) -> usize;

    /// May change a random genome of the first generation, which has this place in it.
    fn adjust_first(_rules: &Self::Rules, _place: usize, _genome: &mut [u8]) {}

    fn start(rules: &Self::Rules, first: &Population, generator: &mut Generator) -> Self;

    /// Adds the next round to the empty `genomes`: at least a population of them. With noise, the
    /// first is its estimate of the best, if it has one, and a keeper is added to them.
    fn propose(&mut self, rules: &Self::Rules, genomes: &mut Vec<u8>, generator: &mut Generator);

    /// Takes that round, as the problem has repaired it, with its scores. All may have failed.
    fn learn(&mut self, rules: &Self::Rules, round: &Population, generator: &mut Generator);

    /// About how much memory it takes.
    fn bytes(&self) -> usize;

    /// As [`Search::figures`].
    fn figures(&self, _rules: &Self::Rules) -> Vec<(&'static str, f64)> {
        Vec::new()
    }
}

pub(crate) fn prepare<S: Strategy>(setup: Arc<Setup>) -> Result<Starter, String> {
    let rules = Arc::new(S::rules(&setup)?);
    Ok(Box::new(move |seed| {
        let (setup, rules) = (setup.clone(), rules.clone());
        Box::new(Driver::<S> { setup, rules, seed, state: None, saver: Saver::default() })
    }))
}

/// The grade of each genome of a round.
pub(crate) fn grades(round: &Population, setup: &Setup) -> Vec<Grade> {
    let grade = |index| Grade::of_row(&round.scores, index, setup.direction);
    (0..round.scores.len()).map(grade).collect()
}

/// The places of `grades`, from the best down. Among equals the earlier comes first.
pub(crate) fn ranking(grades: &[Grade]) -> Vec<usize> {
    let mut places = Vec::from_iter(0..grades.len());
    places.sort_by(|a, b| grades[*b].cmp(&grades[*a]));
    places
}

/// Runs a strategy as a [`Search`]. It proposes as soon as it has learnt, so asking changes nothing.
struct Driver<S: Strategy> {
    setup: Arc<Setup>,
    rules: Arc<S::Rules>,
    seed: u64,
    /// There is none until the first generation is scored.
    state: Option<State<S>>,
    saver: Saver,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct State<S> {
    strategy: S,
    keeper: Option<Keeper>,
    /// The number of the round that `proposed` holds.
    round: u64,
    proposed: Vec<u8>,
}

impl<S: Strategy> Driver<S> {
    fn learn_and_propose(&mut self, population: &Population) {
        let round = self.state.as_ref().map_or(1, |state| state.round + 1);
        let generator = &mut Generator::new(derive_seed([self.seed, round]));
        let state = match &mut self.state {
            Some(state) => {
                let own = state.keeper.as_mut().map(|keeper| keeper.learn(&self.setup, population));
                state.strategy.learn(&self.rules, own.as_ref().unwrap_or(population), generator);
                state
            }
            None => {
                let strategy = S::start(&self.rules, population, generator);
                let has_keeper = S::HAS_ESTIMATE && self.setup.problem.noise().is_some();
                let keeper = has_keeper.then(|| Keeper::new(&self.setup, population));
                self.state.insert(State { strategy, keeper, round, proposed: Vec::new() })
            }
        };
        state.round = round;
        state.proposed.clear();
        state.strategy.propose(&self.rules, &mut state.proposed, generator);
        self.setup.problem.repair(&mut state.proposed, generator);
        state.keeper.iter().for_each(|keeper| keeper.join(&mut state.proposed));
    }
}

impl<S: Strategy> Search for Driver<S> {
    fn next_size(&self) -> usize {
        match &self.state {
            Some(state) => state.proposed.len() / self.setup.stride,
            None => S::first_size(&self.rules)
                .max(self.setup.population())
                .max(self.setup.algorithm.initial.len()),
        }
    }

    fn ask(&self, round: Round<'_>, mut brood: Brood<'_>) {
        if let Some(state) = &self.state {
            brood.genomes.copy_from_slice(&state.proposed);
            return brood.descent.resize(self.next_size(), Descent::new(Origin::Sampled, [0; 2]));
        }
        brood.draw_first(&self.setup, round.generator);
        let genomes = brood.genomes.chunks_exact_mut(self.setup.stride).enumerate();
        for (place, genome) in genomes.skip(self.setup.algorithm.initial.len()) {
            S::adjust_first(&self.rules, place, genome);
            // Its own generator keeps each genome the same in a generation of any size.
            let generator = &mut Generator::new(derive_seed([self.seed, 0, place as u64]));
            self.setup.problem.repair(genome, generator);
        }
    }

    fn tell(&mut self, population: &Population) {
        if let Some(state) = &self.state {
            self.saver.note(state.round, &population.scores, self.bytes());
        }
        self.learn_and_propose(population);
    }

    fn has_small_rounds(&self) -> bool {
        true
    }

    fn leads_with_estimate(&self) -> bool {
        S::HAS_ESTIMATE
    }

    fn fork(&self) -> Option<Box<dyn Search>> {
        let state = saving::decode(&saving::encode(&self.state)).ok()?;
        let (setup, rules) = (self.setup.clone(), self.rules.clone());
        Some(Box::new(Self { setup, rules, seed: self.seed, state, saver: Saver::default() }))
    }

    fn save(&mut self, changed: &mut Parts) {
        if let Some(state) = &self.state {
            self.saver.save(state, changed);
        }
    }

    fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        let state: State<S> = saving::snapshot(parts)?;
        let columns = self.setup.problem.declared().columns();
        let (saver, rounds) = Saver::restore(parts, state.round, columns)?;
        (self.state, self.saver) = (Some(state), saver);
        for scores in rounds {
            if scores.len() != self.next_size() {
                return Err("the method's saved scores do not fit its saved state".to_owned());
            }
            let genomes = self.state.as_ref().map(|state| state.proposed.clone());
            self.learn_and_propose(&Population {
                genomes: genomes.unwrap_or_default().into(),
                scores,
            });
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.state.as_ref().map_or(0, |state| state.strategy.bytes() + state.proposed.len())
    }

    fn figures(&self) -> Vec<(&'static str, f64)> {
        self.state.iter().flat_map(|state| state.strategy.figures(&self.rules)).collect()
    }
}
