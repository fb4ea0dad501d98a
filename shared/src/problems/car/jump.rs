//! How many ticks a car can drive straight on before anything can happen to it.
//!
//! Every bound here errs on the short side, by a margin far above any rounding. A short jump costs
//! only a tick that finds nothing; what happens at a tick is never decided here.

use std::ops::Range;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::course::Cell;
use super::geometry::{Disc, Point, larger, smaller};
use super::world::World;

/// Bounds on the car with its sensors, as it faces along x.
pub(super) struct Outline {
    pub(super) radius: f64,
    pub(super) sensor_length: f64,
    /// The tip of the left sensor.
    pub(super) tip: Point,
    /// How far it reaches each way, with the margin.
    pub(super) front: f64,
    pub(super) back: f64,
    pub(super) side: f64,
    pub(super) margin: f64,
}

impl Outline {
    /// `extent` is the largest coordinate that a car can have.
    pub(super) fn new(radius: f64, sensor_length: f64, degrees: u16, extent: f64) -> Self {
        let (sine, cosine) = libm::sincos(f64::from(degrees).to_radians());
        let (tip, margin) = (Point::new(cosine, sine) * sensor_length, 1e-11 * extent);
        Self {
            radius,
            sensor_length,
            tip,
            front: radius.max(sensor_length) + margin,
            back: radius.max(-tip.x) + margin,
            side: radius.max(tip.y) + margin,
            margin,
        }
    }

    #[inline(always)]
    fn clearance(&self, disc: &Disc, at: Point, way: Point) -> f64 {
        let (along, aside) = (way.dot(disc.centre - at), way.cross(disc.centre - at));
        if aside.abs() > self.side + disc.radius || along < -self.back - disc.radius {
            f64::INFINITY
        } else {
            along - self.front - disc.radius
        }
    }
}

/// The ticks, from 1 to `most`, to the next that must be simulated, for a car at `at` in `cell`.
///
/// At the ticks in between it touches and senses nothing. Up to and including that tick, it crosses
/// gates in one direction only, and not gate 0, so they can all be counted at the end.
#[inline(always)]
pub(super) fn ticks<S: Simd>(
    simd: S,
    world: &World,
    cell: usize,
    (at, way): (Point, Point),
    most: u32,
) -> u32 {
    let cells = &world.course.cells;
    let first = cells[cell].quads().start;
    let distance = f64::from(most) * world.step;
    let mut leg = Leg { simd, world, at, way, distance, seen: first..first };
    leg.look(&cells[cell]);

    let (mut ahead, mut behind) = (cell, cell);
    loop {
        let gate = &cells[ahead].exit;
        if !leg.crosses(-gate.lead(at), gate.forward.dot(way), ahead + 1 < cells.len()) {
            break;
        }
        ahead += 1;
        leg.look(&cells[ahead]);
    }
    loop {
        let gate = &cells[behind].entry;
        if !leg.crosses(gate.lead(at), -gate.forward.dot(way), behind > 0 && ahead == cell) {
            break;
        }
        behind -= 1;
        leg.look(&cells[behind]);
    }
    ((leg.distance * world.steps_per_length) as u32).clamp(1, most)
}

struct Leg<'a, S: Simd> {
    simd: S,
    world: &'a World,
    at: Point,
    way: Point,
    /// The jump lands no further than this.
    distance: f64,
    /// The quads that `distance` allows for.
    seen: Range<usize>,
}

impl<S: Simd> Leg<'_, S> {
    /// Shortens the jump to one step past the first contact with anything near `cell`.
    #[inline(always)]
    fn look(&mut self, cell: &Cell) {
        let (World { outline, step, .. }, near) = (self.world, cell.quads());
        if near.start < self.seen.start {
            self.look_at_walls(near.start..self.seen.start);
            self.seen.start = near.start;
        }
        if near.end > self.seen.end {
            self.look_at_walls(self.seen.end..near.end);
            self.seen.end = near.end;
        }
        for disc in &cell.obstacles {
            self.distance =
                smaller(self.distance, outline.clearance(disc, self.at, self.way) + step);
        }
    }

    #[inline(always)]
    fn look_at_walls(&mut self, quads: Range<usize>) {
        let World { course, outline, step, .. } = self.world;
        let mut clear = f64x4::splat(self.simd, f64::INFINITY);
        for quad in &course.quads[quads] {
            clear = clear.min(quad.seen_from(self.simd, self.at).clearance(self.way, outline));
        }
        self.distance = smaller(self.distance, clear.reduce_min() + step);
    }

    /// Whether the jump may cross a gate that is `gap` away and comes closer at `rate`. If it is
    /// not to be crossed, or is met at too flat an angle, the jump stops short of it.
    #[inline(always)]
    fn crosses(&mut self, gap: f64, rate: f64, is_open: bool) -> bool {
        let margin = self.world.outline.margin;
        if gap - margin > larger(rate * self.distance, 0.0) {
            return false;
        }
        if is_open && rate * self.world.step > margin {
            return true;
        }
        self.distance = if gap > margin { (gap - margin) / rate } else { 0.0 };
        false
    }
}
