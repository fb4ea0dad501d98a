//! What all runs of one variant share.

use std::sync::Arc;

use evoherd_shared::algorithm::{Algorithm, Crossover};
use evoherd_shared::genome::{Space, bits};
use evoherd_shared::problems::{Direction, Noise, Problem};
use evoherd_shared::stop::Stop;

use super::mutation::Gaps;

pub struct Recipe {
    pub problem: Arc<dyn Problem>,
    pub algorithm: Algorithm,
    pub stop: Stop,
    pub stride: usize,
    pub noise: Option<Noise>,
    pub(super) direction: Direction,
    /// Packed.
    pub(super) initial: Vec<u8>,
    pub(super) mask: Vec<u8>,
    pub(super) gaps: Option<Gaps>,
}

impl Recipe {
    /// Fails only on settings that did not come from resolving an experiment for this problem.
    pub fn new(
        problem: Arc<dyn Problem>,
        algorithm: Algorithm,
        stop: Stop,
    ) -> Result<Self, String> {
        let initial: Result<Vec<_>, _> =
            algorithm.initial.iter().map(|genome| problem.read_genome(genome)).collect();
        let mask = match algorithm.crossover {
            Crossover::Mask => {
                bits::read(algorithm.mask.as_deref().unwrap_or_default(), problem.space().length())?
            }
            _ => Vec::new(),
        };
        let (stride, noise, direction) =
            (problem.space().stride(), problem.noise(), problem.direction());
        Ok(Self {
            gaps: Gaps::new(algorithm.mutation_rate),
            problem,
            algorithm,
            stop,
            stride,
            noise,
            direction,
            initial: initial?.concat(),
            mask,
        })
    }

    pub fn population(&self) -> usize {
        self.algorithm.population as usize
    }

    pub(super) fn space(&self) -> &Space {
        self.problem.space()
    }
}
