//! The edges as the car has them, eight corners at a time: x is ahead of it, and y to its left.
//!
//! All is inlined, so that it is compiled for the instructions that `drive` picks. The tests' plain
//! stepper does the same arithmetic one corner at a time, operation for operation.

use std::ops::Range;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::circuit::{Circuit, Edge};
use super::motion::{Car, TICK};

pub(super) const LANES: usize = 8;
pub(super) type Lanes = [f32; LANES];

#[derive(Clone, Copy)]
pub(super) struct View<S: Simd> {
    pub(super) simd: S,
    at: [f32; 2],
    heading: [f32; 2],
    pub(super) speed: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Corners<S: Simd> {
    pub(super) x: f32x8<S>,
    pub(super) y: f32x8<S>,
}

impl<S: Simd> View<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, Car { at, heading, speed }: Car) -> Self {
        let (at, heading) = ([at.x as f32, at.y as f32], [heading.x as f32, heading.y as f32]);
        Self { simd, at, heading, speed: speed as f32 }
    }

    #[inline(always)]
    pub(super) fn load(&self, numbers: &[f32], first: usize) -> f32x8<S> {
        f32x8::from_slice(self.simd, &numbers[first..first + LANES])
    }

    #[inline(always)]
    pub(super) fn corners(&self, edge: &Edge, first: usize) -> Corners<S> {
        self.place(self.load(&edge.x, first), self.load(&edge.y, first))
    }

    /// Where points of the circuit lie for the car.
    #[inline(always)]
    pub(super) fn place(&self, x: f32x8<S>, y: f32x8<S>) -> Corners<S> {
        let (x, y, [cosine, sine]) = (x - self.at[0], y - self.at[1], self.heading);
        Corners { x: x * cosine + y * sine, y: y * cosine - x * sine }
    }

    /// The square of the least distance from these walls to the line that the car has just driven.
    #[inline(always)]
    pub(super) fn squared_clearance(&self, circuit: &Circuit, walls: Range<usize>) -> f32 {
        let mut least = f32x8::splat(self.simd, f32::INFINITY);
        for first in walls.step_by(LANES) {
            least = least.min(self.squared_gaps(&circuit.left, first));
            least = least.min(self.squared_gaps(&circuit.right, first));
        }
        least.reduce_min()
    }

    /// Two lines that do not cross are nearest at an end of one. The step's first end was the last
    /// of the step before, and a wall's last is the first of the next.
    #[inline(always)]
    fn squared_gaps(&self, edge: &Edge, first: usize) -> f32x8<S> {
        let (from, to) = (self.corners(edge, first), self.corners(edge, first + 1));
        let (wall_x, wall_y, step) = (to.x - from.x, to.y - from.y, self.speed * TICK as f32);

        let toward_car = -(from.x * wall_x + from.y * wall_y);
        let share = (toward_car / (wall_x * wall_x + wall_y * wall_y + 1e-12)).max(0.0).min(1.0);
        let (foot_x, foot_y) = (from.x + wall_x * share, from.y + wall_y * share);
        let beyond_step = (-from.x - step).max(from.x).max(0.0);
        let gap =
            (foot_x * foot_x + foot_y * foot_y).min(beyond_step * beyond_step + from.y * from.y);

        let crossing = from.x * to.y.abs() + to.x * from.y.abs();
        let is_crossed = (from.y.simd_gt(0.0) ^ to.y.simd_gt(0.0))
            & crossing.simd_le(0.0)
            & (-crossing).simd_le((from.y.abs() + to.y.abs()) * step);
        is_crossed.select(f32x8::splat(self.simd, 0.0), gap)
    }
}
