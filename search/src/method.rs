//! What a search method implements, and what it is given.

use std::collections::BTreeMap;
use std::sync::Arc;

use evoherd_shared::algorithm::Algorithm;
use evoherd_shared::experiment::{ExperimentError, Plan, Source};
use evoherd_shared::genome::Space;
use evoherd_shared::method::{AUTO, MethodId};
use evoherd_shared::problems::{Direction, Problem};
use evoherd_shared::random::Generator;

use crate::{Archive, Brood, Placing, Population, SteadyStarter};

/// One value of `algorithm.kind`, at one revision.
#[derive(Clone, Copy)]
pub struct Method {
    pub id: MethodId,
    /// Works out once what all runs of a variant share.
    pub prepare: Prepare<Starter>,
    /// The same for its asynchronous form, if it has one.
    pub prepare_steady: Option<Prepare<SteadyStarter>>,
}

type Prepare<T> = fn(Arc<Setup>) -> Result<T, String>;

/// Makes the search of the run that has this seed.
pub type Starter = Box<dyn Fn(u64) -> Box<dyn Search> + Send + Sync>;

/// All that a method may know. `[stop]` is not here, so a longer run begins as a shorter one did.
pub struct Setup {
    pub problem: Arc<dyn Problem>,
    pub algorithm: Algorithm,
    /// The bytes of one packed genome.
    pub stride: usize,
    pub direction: Direction,
    /// The genomes of `algorithm.initial`, packed.
    pub initial: Vec<u8>,
}

/// A method's state in one run.
///
/// The run saves the last scored population itself, so a method that needs nothing else implements
/// only the first two functions.
pub trait Search: Send {
    /// How many genomes the next [`Search::ask`] gives. It may differ from round to round.
    fn next_size(&self) -> usize;

    /// Fills `brood` with legal genomes. It changes nothing, so a restored run asks for the same.
    fn ask(&self, round: Round<'_>, brood: Brood<'_>);

    /// Learns from the genomes of the last [`Search::ask`] and their scores, of which all may be
    /// infeasible. [`crate::Grade`] orders them.
    fn tell(&mut self, _population: &Population) {}

    /// The same in a run with an archive, which has taken the genomes in.
    fn tell_placings(&mut self, population: &Population, _: &Archive, _: &[Placing]) {
        self.tell(population);
    }

    /// Whether its rounds may be so small that one which fails whole says nothing of the simulator.
    /// It is then told of any such round but the first, which may get another size than it asked
    /// for. With any other method, such a round fails the run.
    fn has_small_rounds(&self) -> bool {
        false
    }

    /// Whether the first genome of each round after round 0 is its estimate of the best. With noise,
    /// that is the champion, and a round's genomes share their seeds.
    fn leads_with_estimate(&self) -> bool {
        false
    }

    /// A second one that goes on as it would, if it can make one. Its run then needs fewer witnesses.
    fn fork(&self) -> Option<Box<dyn Search>> {
        None
    }

    /// Adds the parts of its state that have changed since the last call.
    fn save(&mut self, _changed: &mut Parts) {}

    /// Takes the latest of each part that was saved.
    fn restore(&mut self, _parts: &Parts) -> Result<(), String> {
        Ok(())
    }

    /// About how much memory its own state takes.
    fn bytes(&self) -> usize {
        0
    }

    /// Numbers that show how it is getting on, by name. They are only ever drawn.
    fn figures(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }
}

/// What a method has to go on when it is asked.
pub struct Round<'a> {
    /// The first population is round 0.
    pub number: u64,
    /// What the round before scored. It is empty in round 0.
    pub last: &'a Population,
    /// It comes from the run's seed and the round's number, so no checkpoint needs its state.
    pub generator: &'a mut Generator,
}

/// A method's saved state, in pieces that it encodes as it likes, and numbers below 2³¹.
pub type Parts = BTreeMap<u32, Vec<u8>>;

impl Setup {
    pub fn population(&self) -> usize {
        self.algorithm.population as usize
    }

    /// Whether a method's members are scored again in each round, beside their children.
    pub(crate) fn scores_members_again(&self) -> bool {
        self.problem.noise().is_some() && !self.algorithm.asynchronous
    }

    pub(crate) fn largest_round(&self) -> usize {
        let samples = self.problem.noise().map_or(1, |noise| noise.samples as usize);
        let values = size_of::<f64>() * self.problem.declared().columns().width() * samples;
        self.algorithm.largest_round(self.stride + values)
    }

    /// Adds a random genome to the end of `genomes`.
    pub(crate) fn add_random(&self, genomes: &mut Vec<u8>, generator: &mut Generator) {
        let start = genomes.len();
        genomes.resize(start + self.stride, 0);
        self.problem.draw(&mut genomes[start..], &self.algorithm.seeding, generator);
    }

    pub fn space(&self) -> &Space {
        self.problem.space()
    }
}

/// Checks an experiment and fills in every default, with these as the methods to choose from.
pub fn resolve(source: &Source, methods: &[Method]) -> Result<Plan, ExperimentError> {
    let id = |method: &Method| MethodId {
        can_be_asynchronous: method.prepare_steady.is_some() || method.id.name == AUTO,
        ..method.id
    };
    source.resolve(&Vec::from_iter(methods.iter().map(id)))
}
