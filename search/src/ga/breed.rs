//! From one scored generation to the next: elites, selection, pairing, crossover, mutation, repair.

use evoherd_shared::algorithm::{Crossover, Pairing};
use evoherd_shared::genome::{Space, specialise};
use evoherd_shared::random::Generator;

use super::selection::Selector;
use super::{Operators, crossover, mutation};
use crate::{Brood, Descent, Origin, Population};

/// Buffers that serve every generation.
#[derive(Default)]
pub(super) struct Breeder {
    selector: Selector,
    parents: Vec<u32>,
    /// For the second child of a pair that needs only one.
    spare: Vec<u8>,
}

impl Breeder {
    pub(super) fn breed(
        &mut self,
        operators: &Operators,
        last: &Population,
        mut brood: Brood<'_>,
        generator: &mut Generator,
    ) {
        let setup = &*operators.setup;
        let (algorithm, stride) = (&setup.algorithm, setup.stride);
        let elites = algorithm.elites as usize;
        let uncrossed = elites + algorithm.survivors as usize;
        self.selector.rank(&last.scores, setup.direction, algorithm.selection);
        self.parents.clear();
        self.selector.best(elites, &mut self.parents);
        self.selector.select(algorithm, setup.population() - elites, generator, &mut self.parents);

        // Every child starts as a copy of its first parent, and is then changed in place.
        let genomes = last.genomes.as_slice();
        specialise(
            stride,
            #[inline(always)]
            |stride| {
                for (child, parent) in brood.genomes.chunks_exact_mut(stride).zip(&self.parents) {
                    child.copy_from_slice(&genomes[*parent as usize * stride..][..stride]);
                }
            },
        );
        let copies = self.parents.iter().map(|parent| Descent::new(Origin::Copy, [*parent; 2]));
        brood.descent.extend(copies);
        for (index, descent) in brood.descent.iter_mut().enumerate().take(uncrossed) {
            descent.origin = if index < elites { Origin::Elite } else { Origin::Survivor };
        }
        match algorithm.pairing {
            Pairing::Random => self.cross_pairs(operators, last, &mut brood, uncrossed, generator),
            Pairing::LineBreeding => {
                let best = self.selector.leader();
                for child in uncrossed..self.parents.len() {
                    self.cross_one(operators, last, &mut brood, (child, best), generator);
                }
            }
        }
        let changed = &mut brood.genomes[elites * stride..];
        mutation::mutate(operators, changed, &mut brood.descent[elites..], generator);
        setup.problem.repair(changed, generator);
    }

    /// Selection leaves the parents in random order, so neighbours are random pairs.
    fn cross_pairs(
        &mut self,
        operators: &Operators,
        last: &Population,
        brood: &mut Brood<'_>,
        first: usize,
        generator: &mut Generator,
    ) {
        let setup = &*operators.setup;
        let (algorithm, space, stride) = (&setup.algorithm, setup.space(), setup.stride);
        let (genomes, descent) =
            (&mut brood.genomes[first * stride..], &mut brood.descent[first..]);
        let rate = algorithm.crossover_rate;
        match (algorithm.crossover, space) {
            (Crossover::OnePoint, &Space::Bits { length: length @ 2..=crossover::SHORT_BITS }) => {
                specialise(
                    stride,
                    #[inline(always)]
                    |stride| {
                        crossover::cut_short_pairs(
                            (genomes, descent),
                            (stride, length),
                            rate,
                            generator,
                        )
                    },
                )
            }
            (kind, _) => {
                let pairs = genomes.chunks_exact_mut(2 * stride);
                for (pair, [one, other]) in pairs.zip(descent.as_chunks_mut().0) {
                    if generator.chance(rate) {
                        let (a, b) = pair.split_at_mut(stride);
                        crossover::cross(kind, &operators.mask, space, a, b, generator);
                        let [mother, father] = [one.pair[0], other.pair[0]];
                        *one = Descent::new(Origin::Crossover, [mother, father]);
                        *other = Descent::new(Origin::Crossover, [father, mother]);
                    }
                }
            }
        }
        let (count, elites) = (self.parents.len(), algorithm.elites as usize);
        if (count - first) % 2 == 1 {
            // The odd one out takes a mate from the others that were selected.
            let mate = self.parents[elites + generator.below(count - 1 - elites)];
            self.cross_one(operators, last, brood, (count - 1, mate), generator);
        }
    }

    /// Crosses a child with a mate from the last generation, and keeps one of the two results at
    /// random.
    fn cross_one(
        &mut self,
        Operators { setup, mask, .. }: &Operators,
        last: &Population,
        brood: &mut Brood<'_>,
        (child, mate): (usize, u32),
        generator: &mut Generator,
    ) {
        if generator.chance(setup.algorithm.crossover_rate) {
            let own = &mut brood.genomes[child * setup.stride..][..setup.stride];
            let mut parents = [self.parents[child], mate];
            last.genome(mate as usize, setup.stride).clone_into(&mut self.spare);
            if generator.chance(0.5) {
                own.swap_with_slice(&mut self.spare);
                parents.reverse();
            }
            let crossover = setup.algorithm.crossover;
            crossover::cross(crossover, mask, setup.space(), own, &mut self.spare, generator);
            brood.descent[child] = Descent::new(Origin::Crossover, parents);
        }
    }
}
