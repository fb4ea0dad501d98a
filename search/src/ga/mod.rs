//! The genetic algorithm. Its whole state is the last scored population.

mod breed;
mod crossover;
mod mutation;
mod selection;
mod steady;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::sync::Arc;

use evoherd_shared::algorithm::Crossover;
use evoherd_shared::genome::bits;
use evoherd_shared::method::MethodId;
use evoherd_shared::random::Generator;

use crate::{Brood, Descent, Method, Origin, Round, Search, Setup, Starter};
use breed::Breeder;
use mutation::Gaps;

pub(crate) const NAME: &str = "ga";
pub(crate) const METHOD: Method = Method {
    id: MethodId::new(NAME, 1),
    prepare,
    prepare_steady: Some(crate::steady::prepare::<steady::Herd>),
};

const MUTATIONS_OF_COPY: usize = 8;

/// What the operators of all runs of one variant share.
pub(crate) struct Operators {
    pub(crate) setup: Arc<Setup>,
    /// For `mask` crossover, packed.
    mask: Vec<u8>,
    /// None if nothing ever mutates.
    gaps: Option<Gaps>,
}

struct GeneticAlgorithm(Arc<Operators>);

thread_local! {
    /// All runs share it, so that it stays in the processor's cache. No result depends on what it
    /// held before.
    static BREEDER: RefCell<Breeder> = RefCell::default();
}

fn prepare(setup: Arc<Setup>) -> Result<Starter, String> {
    let operators = Arc::new(Operators::new(setup)?);
    Ok(Box::new(move |_| Box::new(GeneticAlgorithm(operators.clone()))))
}

impl Operators {
    pub(crate) fn new(setup: Arc<Setup>) -> Result<Self, String> {
        let algorithm = &setup.algorithm;
        let mask = match algorithm.crossover {
            Crossover::Mask => {
                bits::read(algorithm.mask.as_deref().unwrap_or_default(), setup.space().length())?
            }
            _ => Vec::new(),
        };
        Ok(Self { mask, gaps: Gaps::new(algorithm.mutation_rate), setup })
    }

    /// Turns copies of two parents into two children.
    #[inline]
    pub(crate) fn cross(&self, one: &mut [u8], other: &mut [u8], generator: &mut Generator) {
        let Self { setup, mask, .. } = self;
        crossover::cross_quickly(
            setup.algorithm.crossover,
            mask,
            setup.space(),
            one,
            other,
            generator,
        );
    }

    /// Mutates packed genomes that have no recorded descent.
    pub(crate) fn mutate(&self, genomes: &mut [u8], generator: &mut Generator) {
        let mut descent =
            vec![Descent::new(Origin::Sampled, [0; 2]); genomes.len() / self.setup.stride];
        mutation::mutate(self, genomes, &mut descent, generator);
    }

    /// Mutates a child again for as long as it `is_copy`, but not for ever.
    pub(crate) fn mutate_copy(
        &self,
        child: &mut [u8],
        is_copy: impl Fn(&[u8]) -> bool,
        generator: &mut Generator,
    ) {
        for _ in 0..MUTATIONS_OF_COPY {
            if !is_copy(child) {
                break;
            }
            self.mutate(child, generator);
        }
    }
}

impl Search for GeneticAlgorithm {
    fn next_size(&self) -> usize {
        self.0.setup.population()
    }

    fn ask(&self, round: Round<'_>, mut brood: Brood<'_>) {
        if round.number == 0 {
            brood.draw_first(&self.0.setup, round.generator);
        } else if !round.last.scores.statuses().iter().any(|status| status.is_scored()) {
            // Nothing has values yet, so no parent is better than a new genome.
            brood.draw(&self.0.setup, round.generator);
        } else {
            BREEDER.with_borrow_mut(|breeder| {
                breeder.breed(&self.0, round.last, brood, round.generator)
            });
        }
    }

    fn fork(&self) -> Option<Box<dyn Search>> {
        Some(Box::new(Self(self.0.clone())))
    }
}
