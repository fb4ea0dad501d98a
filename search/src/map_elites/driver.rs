//! What the methods that read the run's archive share.

use std::sync::Arc;

use evoherd_shared::problems::Direction;
use evoherd_shared::random::{Generator, derive_seed};
use serde::{Deserialize, Serialize};

use crate::strategy::saving::{decode, encode, part};
use crate::{
    Archive, Brood, Descent, Origin, Parts, Placing, Population, Round, Search, Setup, Starter,
};

/// The part before this one is the driver's.
pub(crate) const FIRST_OWN_PART: u32 = 1;

/// A method that proposes from an archive. Its parts are a stored format.
pub(crate) trait Explorer: Clone + Send + 'static {
    /// What all runs of a variant share.
    type Rules: Send + Sync + 'static;

    fn rules(setup: &Arc<Setup>) -> Result<Self::Rules, String>;

    fn new(rules: &Self::Rules) -> Self;

    /// Adds the next round to the empty `genomes`: at least a population of them.
    fn propose(
        &mut self,
        rules: &Self::Rules,
        archive: &Archive,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    );

    /// Takes that round, or the first generation.
    fn learn(&mut self, rules: &Self::Rules, told: Told<'_>);

    fn save(&mut self, changed: &mut Parts);

    fn restore(&mut self, parts: &Parts) -> Result<(), String>;

    /// About how much memory it takes.
    fn bytes(&self) -> usize;
}

#[derive(Clone, Copy)]
pub(crate) struct Told<'a> {
    pub(crate) placings: &'a [Placing],
    /// The merit that an empty cell counts as having.
    pub(crate) floor: f64,
}

pub(crate) fn prepare<E: Explorer>(setup: Arc<Setup>) -> Result<Starter, String> {
    let rules = Arc::new(E::rules(&setup)?);
    Ok(Box::new(move |seed| {
        let (explorer, setup, rules) = (E::new(&rules), setup.clone(), rules.clone());
        Box::new(Driver { setup, rules, seed, explorer, state: State::default() })
    }))
}

/// Where results count the QD score from: the user's reference, or 0 once a maximised fitness is
/// above that. Otherwise it is the worst merit of the first round with a feasible genome.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Floor(Option<f64>);

impl Floor {
    pub(super) fn follow<'a>(
        &mut self,
        direction: Direction,
        (archive, placings): (&Archive, &'a [Placing]),
    ) -> Told<'a> {
        let merits = || placings.iter().filter_map(|own| own.grade.merit());
        let is_from_zero = direction == Direction::Maximize && merits().any(|own| own > 0.0);
        let usual = is_from_zero.then_some(0.0).or(self.0).or_else(|| merits().reduce(f64::min));
        self.0 = archive.reference().or(usual);
        Told { placings, floor: self.0.unwrap_or(0.0) }
    }
}

/// It proposes as soon as it has learnt, so asking changes nothing.
struct Driver<E: Explorer> {
    setup: Arc<Setup>,
    rules: Arc<E::Rules>,
    seed: u64,
    explorer: E,
    state: State,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct State {
    /// The number of the round that `proposed` holds. Round 0 is drawn.
    round: u64,
    proposed: Vec<u8>,
    floor: Floor,
}

impl<E: Explorer> Search for Driver<E> {
    fn next_size(&self) -> usize {
        if self.state.round > 0 {
            return self.state.proposed.len() / self.setup.stride;
        }
        let budget = self.setup.algorithm.own.as_ref().map_or(0, |own| own.budget);
        let usual = ((budget / 20).min(100) as usize).min(self.setup.largest_round());
        usual.max(self.setup.population()).max(self.setup.algorithm.initial.len())
    }

    fn ask(&self, round: Round<'_>, mut brood: Brood<'_>) {
        if self.state.round == 0 {
            return brood.draw_first(&self.setup, round.generator);
        }
        brood.genomes.copy_from_slice(&self.state.proposed);
        brood.descent.resize(self.next_size(), Descent::new(Origin::Sampled, [0; 2]));
    }

    fn tell_placings(&mut self, _: &Population, archive: &Archive, placings: &[Placing]) {
        let State { round, proposed, floor } = &mut self.state;
        self.explorer.learn(&self.rules, floor.follow(self.setup.direction, (archive, placings)));
        *round += 1;
        let generator = &mut Generator::new(derive_seed([self.seed, *round]));
        proposed.clear();
        self.explorer.propose(&self.rules, archive, proposed, generator);
        self.setup.problem.repair(proposed, generator);
    }

    fn has_small_rounds(&self) -> bool {
        true
    }

    fn fork(&self) -> Option<Box<dyn Search>> {
        let (setup, rules) = (self.setup.clone(), self.rules.clone());
        let (explorer, state) = (self.explorer.clone(), self.state.clone());
        Some(Box::new(Self { setup, rules, seed: self.seed, explorer, state }))
    }

    fn save(&mut self, changed: &mut Parts) {
        if self.state.round > 0 {
            changed.insert(0, encode(&self.state));
            self.explorer.save(changed);
        }
    }

    fn restore(&mut self, parts: &Parts) -> Result<(), String> {
        self.state = decode(part(parts, 0)?)?;
        self.explorer.restore(parts)
    }

    fn bytes(&self) -> usize {
        self.state.proposed.len() + self.explorer.bytes()
    }
}
