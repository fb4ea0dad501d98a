//! From one scored generation to the next: elites, selection, pairing, crossover, mutation, repair.

use evoherd_shared::algorithm::{Kind, Pairing};
use evoherd_shared::genome::specialise;
use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use super::selection::Selector;
use super::{Checkpoint, Recipe, crossover, mutation};

/// A generation being made. Its buffers serve every generation of a run.
#[derive(Default)]
pub(super) struct Brood {
    pub(super) genomes: Vec<u8>,
    pub(super) descent: Vec<Descent>,
    selector: Selector,
    parents: Vec<u32>,
    /// For the second child of a pair that needs only one.
    spare: Vec<u8>,
}

/// How an individual came to be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Descent {
    pub origin: Origin,
    parents: [u32; 2],
    pub mutated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Random,
    /// From `algorithm.initial`.
    Initial,
    Elite,
    /// Selected, and passed on uncrossed.
    Survivor,
    /// Paired, but the pair was not crossed.
    Copy,
    Crossover,
}

impl Descent {
    fn new(origin: Origin, parents: [u32; 2]) -> Self {
        Self { origin, parents, mutated: false }
    }

    /// Indexes in the generation before.
    pub fn parents(&self) -> &[u32] {
        match self.origin {
            Origin::Random | Origin::Initial => &[],
            Origin::Elite | Origin::Survivor | Origin::Copy => &self.parents[..1],
            Origin::Crossover => &self.parents,
        }
    }
}

impl Brood {
    pub(super) fn breed(&mut self, recipe: &Recipe, last: &Checkpoint, generator: &mut Generator) {
        self.genomes.resize(recipe.population() * recipe.stride, 0);
        self.descent.clear();
        match (last.tally.scored, recipe.algorithm.kind) {
            (0, _) => {
                // All are drawn first, so that known genomes leave the others as they would be.
                self.draw(recipe, generator);
                self.genomes[..recipe.initial.len()].copy_from_slice(&recipe.initial);
                self.descent[..recipe.algorithm.initial.len()]
                    .fill(Descent::new(Origin::Initial, [0; 2]));
            }
            (_, Kind::Random) => self.draw(recipe, generator),
            (_, Kind::Ga) => self.evolve(recipe, last, generator),
        }
    }

    fn draw(&mut self, recipe: &Recipe, generator: &mut Generator) {
        for genome in self.genomes.chunks_exact_mut(recipe.stride) {
            recipe.problem.draw(genome, recipe.algorithm.seeding, generator);
        }
        self.descent.resize(recipe.population(), Descent::new(Origin::Random, [0; 2]));
    }

    fn evolve(&mut self, recipe: &Recipe, last: &Checkpoint, generator: &mut Generator) {
        let (algorithm, stride) = (&recipe.algorithm, recipe.stride);
        let elites = algorithm.elites as usize;
        let uncrossed = elites + algorithm.survivors as usize;
        self.selector.rank(&last.fitness, recipe.direction);
        self.parents.clear();
        self.selector.best(elites, &mut self.parents);
        self.selector.select(algorithm, recipe.population() - elites, generator, &mut self.parents);

        // Every child starts as a copy of its first parent, and is then changed in place.
        specialise(
            stride,
            #[inline(always)]
            |stride| {
                for (child, parent) in self.genomes.chunks_exact_mut(stride).zip(&self.parents) {
                    child.copy_from_slice(genome(last, *parent, stride));
                }
            },
        );
        self.descent
            .extend(self.parents.iter().map(|parent| Descent::new(Origin::Copy, [*parent; 2])));
        for (index, descent) in self.descent.iter_mut().enumerate().take(uncrossed) {
            descent.origin = if index < elites { Origin::Elite } else { Origin::Survivor };
        }
        match algorithm.pairing {
            Pairing::Random => self.cross_pairs(recipe, last, uncrossed, generator),
            Pairing::LineBreeding => {
                let best = self.selector.leader();
                (uncrossed..self.parents.len())
                    .for_each(|child| self.cross_one(recipe, last, child, best, generator));
            }
        }
        let changed = &mut self.genomes[elites * stride..];
        mutation::mutate(recipe, changed, &mut self.descent[elites..], generator);
        recipe.problem.repair(changed, generator);
    }

    /// Selection leaves the parents in random order, so neighbours are random pairs.
    fn cross_pairs(
        &mut self,
        recipe: &Recipe,
        last: &Checkpoint,
        first: usize,
        generator: &mut Generator,
    ) {
        let (space, stride) = (recipe.space(), recipe.stride);
        let pairs = self.genomes[first * stride..].chunks_exact_mut(2 * stride);
        for (pair, [one, other]) in pairs.zip(self.descent[first..].as_chunks_mut().0) {
            if generator.chance(recipe.algorithm.crossover_rate) {
                let (a, b) = pair.split_at_mut(stride);
                crossover::cross(recipe, space, a, b, generator);
                let [mother, father] = [one.parents[0], other.parents[0]];
                *one = Descent::new(Origin::Crossover, [mother, father]);
                *other = Descent::new(Origin::Crossover, [father, mother]);
            }
        }
        let (count, elites) = (self.parents.len(), recipe.algorithm.elites as usize);
        if (count - first) % 2 == 1 {
            // The odd one out takes a mate from the others that were selected.
            let mate = self.parents[elites + generator.below(count - 1 - elites)];
            self.cross_one(recipe, last, count - 1, mate, generator);
        }
    }

    /// Crosses a child with `mate`, and keeps one of the two results at random.
    fn cross_one(
        &mut self,
        recipe: &Recipe,
        last: &Checkpoint,
        child: usize,
        mate: u32,
        generator: &mut Generator,
    ) {
        if generator.chance(recipe.algorithm.crossover_rate) {
            let own = &mut self.genomes[child * recipe.stride..][..recipe.stride];
            let mut parents = [self.parents[child], mate];
            genome(last, mate, recipe.stride).clone_into(&mut self.spare);
            if generator.chance(0.5) {
                own.swap_with_slice(&mut self.spare);
                parents.reverse();
            }
            crossover::cross(recipe, recipe.space(), own, &mut self.spare, generator);
            self.descent[child] = Descent::new(Origin::Crossover, parents);
        }
    }
}

#[inline]
fn genome(generation: &Checkpoint, index: u32, stride: usize) -> &[u8] {
    &generation.genomes[index as usize * stride..][..stride]
}
