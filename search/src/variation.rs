//! Many ways to breed a child from a parent and its neighbours, in the mix that has been gaining.

use std::sync::Arc;

use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use crate::Setup;
use crate::annealing::Neighbourhood;
use crate::ga::Operators;
use crate::numbers::{Layout, Point, add_scaled, fill_with_normals};

/// The share of a mix's draws that go to any choice, whatever it has gained.
const TRIALS: f64 = 0.15;
/// The share of the GA's children that it also mutates.
const MUTATED: f64 = 0.7;
const NEIGHBOURS_IN_MEAN: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    /// The GA's crossover with any mate, and its mutation.
    Genetic,
    /// One of the moves of annealing.
    Move(usize),
    Shift(Shift),
}

/// A change to the numbers of a genome.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shift {
    /// Adds the difference between two neighbours.
    Difference,
    /// Adds the difference between any two, in a few numbers.
    SparseDifference,
    /// Goes along the line to a neighbour, or away from it: Vassiliades and Mouret, 2018.
    Line,
    /// The mean of the parent and its neighbours, in which their errors cancel.
    Mean,
    /// A small step in all numbers.
    Scatter,
    /// A step in one number that may reach another valley, or a bound.
    Hop,
}

/// Those that a child may be bred from.
pub(crate) trait Kin {
    fn parent(&self) -> &[u8];

    fn neighbour(&self, generator: &mut Generator) -> &[u8];

    /// Two neighbours, with the better first if there is such a thing.
    fn pair(&self, generator: &mut Generator) -> [&[u8]; 2] {
        [(); 2].map(|()| self.neighbour(generator))
    }

    fn any(&self, generator: &mut Generator) -> &[u8];
}

pub(crate) struct Variation {
    /// Those that suit the genome.
    pub(crate) ways: Vec<Way>,
    operators: Operators,
    moves: Neighbourhood,
}

/// What each of some choices has gained lately.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mix {
    gains: Vec<f64>,
    tries: Vec<f64>,
}

impl Variation {
    pub(crate) fn new(setup: &Arc<Setup>) -> Result<Self, String> {
        use Shift::{Difference, Hop, Line, Mean, Scatter, SparseDifference};
        let (moves, mut ways) = (Neighbourhood::of(setup.space()), vec![Way::Genetic]);
        if moves.size() > 0 {
            ways.extend([0, 1, 2].map(Way::Move));
        }
        if matches!(&moves, Neighbourhood::Genes(layout) if layout.numbers() > 0) {
            ways.extend([Difference, SparseDifference, Line, Mean, Scatter, Hop].map(Way::Shift));
        }
        Ok(Self { ways, operators: Operators::new(setup.clone())?, moves })
    }

    /// Adds a child to the end of `genomes`. It has yet to be repaired.
    pub(crate) fn breed(
        &self,
        way: Way,
        kin: &impl Kin,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    ) {
        let start = genomes.len();
        match (way, &self.moves) {
            (Way::Shift(shift), Neighbourhood::Genes(layout)) => {
                layout.write(&shift.apply(layout, kin, generator), genomes);
            }
            (Way::Move(kind), moves) => {
                genomes.extend_from_slice(kin.parent());
                moves.draw(kind, kin.parent(), generator).apply(&mut genomes[start..]);
            }
            _ => {
                genomes.extend_from_slice(kin.parent());
                let (child, mate) = (&mut genomes[start..], kin.any(generator));
                self.operators.cross(child, &mut mate.to_vec(), generator);
                if child == mate || generator.chance(MUTATED) {
                    self.operators.mutate(child, generator);
                }
            }
        }
        if genomes[start..] == *kin.parent() && self.moves.size() > 0 {
            self.moves.draw(0, kin.parent(), generator).apply(&mut genomes[start..]);
        }
    }
}

impl Shift {
    /// A share beyond its range stops at the bound, where many optima lie.
    fn apply(self, layout: &Layout, kin: &impl Kin, generator: &mut Generator) -> Point {
        let mut child = layout.read(kin.parent());
        let (shares, numbers) = (&mut child.shares[..], layout.numbers());
        let read = |genome: &[u8]| layout.read(genome).shares;
        let go_towards = |shares: &mut [f64], part: f64, other: &[u8]| {
            shares.iter_mut().zip(read(other)).for_each(|(own, to)| *own += part * (to - *own));
        };
        match self {
            Self::Difference => {
                let ([to, from], factor) =
                    (kin.pair(generator).map(read), 0.3 + 0.7 * generator.unit());
                (0..numbers).for_each(|at| shares[at] += factor * (to[at] - from[at]));
            }
            Self::SparseDifference => {
                let [to, from] = [(); 2].map(|()| read(kin.any(generator)));
                // Valleys often lie at equal distances, so a whole difference may lead to another.
                let factor = if generator.chance(0.5) { 1.0 } else { generator.unit() };
                let (sure, rate) = (generator.below(numbers), 0.5 * generator.unit());
                for at in (0..numbers).filter(|at| *at == sure || generator.chance(rate)) {
                    shares[at] += factor * (to[at] - from[at]);
                }
            }
            Self::Line => go_towards(shares, 0.4 * generator.normal(), kin.neighbour(generator)),
            Self::Mean => {
                for count in 2..NEIGHBOURS_IN_MEAN + 2 {
                    go_towards(shares, 1.0 / count as f64, kin.neighbour(generator));
                }
            }
            Self::Scatter => {
                let mut normals = vec![0.0; numbers];
                fill_with_normals(&mut normals, generator);
                add_scaled(shares, between(0.0005, 0.07, generator), &normals);
            }
            Self::Hop => {
                let size = if generator.chance(0.1) { 1.0 } else { between(0.05, 0.3, generator) };
                shares[generator.below(numbers)] += size * generator.normal();
            }
        }
        child
    }
}

impl Mix {
    pub(crate) fn new(choices: usize) -> Self {
        Self { gains: vec![0.0; choices], tries: vec![0.0; choices] }
    }

    /// A choice is drawn in proportion to the square of what it gains in a try.
    pub(crate) fn draw(&self, generator: &mut Generator) -> usize {
        let rates = || self.gains.iter().zip(&self.tries).map(|(gain, tries)| gain / (tries + 1.0));
        let mut left = generator.unit() * rates().map(|rate| rate * rate).sum::<f64>();
        let is_chosen = |rate: f64| {
            left -= rate * rate;
            left < 0.0
        };
        let chosen = rates().position(is_chosen).filter(|_| !generator.chance(TRIALS));
        chosen.unwrap_or_else(|| generator.below(self.gains.len()))
    }

    /// What was noted `memory` children ago has faded to about a third.
    pub(crate) fn note(&mut self, choice: usize, gain: f64, memory: f64) {
        self.gains.iter_mut().chain(&mut self.tries).for_each(|sum| *sum *= 1.0 - 1.0 / memory);
        self.gains[choice] += gain.clamp(0.0, 1e100);
        self.tries[choice] += 1.0;
    }
}

/// A number whose logarithm is drawn evenly.
pub(crate) fn between(least: f64, most: f64, generator: &mut Generator) -> f64 {
    least * libm::exp(libm::log(most / least) * generator.unit())
}
