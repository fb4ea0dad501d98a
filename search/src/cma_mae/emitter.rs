//! One normal distribution, which follows what gains most for the archive.

use evoherd_shared::random::Generator;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::Grade;
use crate::cma::{Gaussian, Ranked};
use crate::numbers::{Point, fill_with_normals, mirror};
use crate::strategy::ranking;

/// An emitter that has shrunk to this share of every range has nothing more to find.
const NARROWEST: f64 = 1e-6;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Emitter {
    gaussian: Gaussian,
    /// The choices of the elite that it started from, which all its samples have.
    labels: Vec<u32>,
    /// Those of the proposed samples, end to end.
    draws: Vec<f64>,
}

impl Emitter {
    pub(super) fn new(rules: &Rules, elite: &[u8]) -> Self {
        let Point { shares, labels } = rules.layout.read(elite);
        let gaussian = Gaussian::new(shares, rules.settings.step_size, rules.is_full, false);
        Self { gaussian, labels, draws: Vec::new() }
    }

    pub(super) fn propose(
        &mut self,
        rules: &Rules,
        genomes: &mut Vec<u8>,
        generator: &mut Generator,
    ) {
        let numbers = rules.layout.numbers();
        self.draws.resize(rules.samples * numbers, 0.0);
        fill_with_normals(&mut self.draws, generator);
        for draw in self.draws.chunks_exact(numbers) {
            let mut point = Point { shares: draw.to_vec(), labels: self.labels.clone() };
            self.gaussian.frame.place(&mut point.shares);
            point.shares.iter_mut().for_each(|share| *share = mirror(*share).0);
            rules.layout.write(&point, genomes);
        }
    }

    /// Takes each sample's gain as a grade, and says whether it is worth going on.
    pub(super) fn learn(&mut self, rules: &Rules, gains: &[Grade]) -> bool {
        let (order, numbers) = (ranking(gains), rules.layout.numbers());
        let ranked =
            Vec::from_iter(order.iter().zip(&rules.rates.weights).map(|(place, weight)| {
                Ranked::new(
                    &self.draws[place * numbers..][..numbers],
                    (weight.max(0.0), (-weight).max(0.0)),
                )
            }));
        self.gaussian.learn(&rules.rates, &ranked);
        self.draws.clear();
        let (best, worst) = (gains[order[0]], gains[order[order.len() - 1]]);
        let is_gaining = best.merit().map_or(best.breaks_constraints(), |gain| gain > 0.0);
        let widest =
            self.gaussian.frame.deviations.iter().fold(0.0, |widest, own| own.abs().max(widest));
        is_gaining && best > worst && self.gaussian.is_sound() && widest > NARROWEST
    }

    pub(super) fn bytes(&self) -> usize {
        self.gaussian.bytes() + self.draws.capacity() * size_of::<f64>()
    }
}
