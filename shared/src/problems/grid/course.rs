//! The walk and its fitness. Scores and operators get a [`Course`], which holds no shortest path.

use super::geometry::{Cell, Length, Move, unpack};
use super::map::Map;
use crate::evaluator::Score;
use crate::problems::Simulation;

pub(super) struct Course {
    pub(super) map: Map,
    pub(super) start: Cell,
    pub(super) goal: Cell,
    /// The moves in a genome.
    pub(super) moves: usize,
}

/// How a walk went.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub(super) length: Length,
    /// The smallest octile distance to the goal, from the start on.
    pub(super) nearest: f64,
    /// The moves that were skipped.
    pub(super) blocked: usize,
}

impl Walk {
    #[inline]
    pub(super) fn has_arrived(&self) -> bool {
        self.nearest == 0.0
    }
}

impl Course {
    /// Walks a genome, and tells `on_step` of each move that is not blocked.
    #[inline]
    pub(super) fn walk(&self, genome: &[u8], mut on_step: impl FnMut(Move)) -> Walk {
        let mut cell = self.start;
        let nearest = cell.distance(self.goal).value();
        let mut walk = Walk { length: Length::default(), nearest, blocked: 0 };
        for step in unpack(genome, self.moves) {
            if walk.has_arrived() {
                break;
            }
            if !self.map.allows(cell, step) {
                walk.blocked += 1;
                continue;
            }
            on_step(step);
            cell = cell.after(step);
            walk.length.diagonal += u32::from(step.is_diagonal());
            walk.length.straight += u32::from(!step.is_diagonal());
            walk.nearest = walk.nearest.min(cell.distance(self.goal).value());
        }
        walk
    }

    /// A walk, with the steps that it took.
    pub(super) fn trace(&self, genome: &[u8]) -> (Walk, Vec<Move>) {
        let mut steps = Vec::new();
        (self.walk(genome, |step| steps.push(step)), steps)
    }

    #[inline]
    pub(super) fn fitness(&self, walk: &Walk) -> f64 {
        match walk.has_arrived() {
            true => self.fitness_on_arrival(walk.length),
            false => 1.0 / (1.0 + walk.nearest),
        }
    }

    #[inline]
    pub(super) fn fitness_on_arrival(&self, length: Length) -> f64 {
        match self.start == self.goal {
            true => 2.0,
            false => 1.0 + self.start.distance(self.goal).value() / length.value(),
        }
    }
}

impl Simulation for Course {
    #[inline]
    fn score(&self, genome: &[u8], _: u32) -> Score {
        let walk = self.walk(genome, |_| {});
        Score::new(self.fitness(&walk)).solved(walk.has_arrived())
    }
}
