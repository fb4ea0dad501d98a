//! Four walls at a time, in vector registers.
//!
//! `touch` and `hit` do the arithmetic of `Segment`, operation for operation, and so give its
//! answers. All is inlined, so that it is compiled for the instructions that `drive` picks.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, mask64x4};

use super::geometry::{Point, Segment};
use super::jump::Outline;

pub(super) const WALLS: usize = 4;

#[repr(align(32))]
pub(super) struct Quad {
    from: [[f64; WALLS]; 2],
    to: [[f64; WALLS]; 2],
    direction: [[f64; WALLS]; 2],
    length: [f64; WALLS],
}

impl Quad {
    pub(super) fn new(walls: &[Segment; WALLS]) -> Self {
        let lanes = |points: [Point; WALLS]| [points.map(|at| at.x), points.map(|at| at.y)];
        Self {
            from: lanes(walls.map(|wall| wall.from)),
            to: lanes(walls.map(|wall| wall.to)),
            direction: lanes(walls.map(|wall| wall.direction)),
            length: walls.map(|wall| wall.length),
        }
    }

    #[inline(always)]
    pub(super) fn seen_from<S: Simd>(&self, simd: S, at: Point) -> View<S> {
        View {
            from: Points::load(simd, &self.from).minus(at),
            to: Points::load(simd, &self.to).minus(at),
            direction: Points::load(simd, &self.direction),
            length: f64x4::load_array_ref(simd, &self.length),
        }
    }
}

/// Four walls, with the car's centre as the origin.
pub(super) struct View<S: Simd> {
    from: Points<S>,
    to: Points<S>,
    direction: Points<S>,
    length: f64x4<S>,
}

impl<S: Simd> View<S> {
    #[inline(always)]
    pub(super) fn touch(&self, radius: f64) -> mask64x4<S> {
        let along = -(self.direction.x * self.from.x + self.direction.y * self.from.y);
        let (aside, beyond) = (self.aside(), (-along).max(along - self.length).max(0.0));
        (beyond * beyond + aside * aside).simd_lt(radius * radius)
    }

    #[inline(always)]
    pub(super) fn hit(&self, ray: Point, length: f64) -> mask64x4<S> {
        let (from_aside, to_aside) = (self.from.left_of(ray), self.to.left_of(ray));
        let weighted =
            self.from.along(ray) * to_aside.abs() + self.to.along(ray) * from_aside.abs();
        (from_aside.simd_gt(0.0) ^ to_aside.simd_gt(0.0))
            & weighted.simd_ge(0.0)
            & weighted.simd_le((from_aside.abs() + to_aside.abs()) * length)
    }

    /// How far the car can surely drive before any part of it meets each wall.
    ///
    /// The two are apart while a gap shows between them along any one of three axes: the car's
    /// way, across that way, or across the wall.
    #[inline(always)]
    pub(super) fn clearance(&self, way: Point, outline: &Outline) -> f64x4<S> {
        let (from, to) = (self.from.left_of(way), self.to.left_of(way));
        let is_beside = from.min(to).max(-from.max(to)).simd_gt(outline.side);

        let (from, to) = (self.from.along(way), self.to.along(way));
        let (enters, leaves) = (from.min(to) - outline.front, from.max(to) + outline.back);

        let (aside, slant) = (self.aside(), self.direction.left_of(way));
        let closing = aside.simd_gt(0.0).select(-slant, slant);
        let side_ray = closing * outline.tip.x + self.direction.along(way).abs() * outline.tip.y;
        let extent = side_ray.max(closing * outline.sensor_length).max(outline.radius);
        let run = (aside.abs() - outline.margin - extent) / (closing.abs() + 1e-100);
        let closes = closing.simd_gt(0.0);
        let enters = closes.select(enters.max(run), enters).max(0.0);
        let leaves = closes.select(leaves, leaves.min(-run));

        let never = f64x4::splat(aside.simd, f64::INFINITY);
        (is_beside | enters.simd_gt(leaves)).select(never, enters)
    }

    /// How far each wall's line is to the left of the car, for one who faces along that wall.
    #[inline(always)]
    fn aside(&self) -> f64x4<S> {
        self.direction.x * self.from.y - self.direction.y * self.from.x
    }
}

#[derive(Clone, Copy)]
struct Points<S: Simd> {
    x: f64x4<S>,
    y: f64x4<S>,
}

impl<S: Simd> Points<S> {
    #[inline(always)]
    fn load(simd: S, [x, y]: &[[f64; WALLS]; 2]) -> Self {
        Self { x: f64x4::load_array_ref(simd, x), y: f64x4::load_array_ref(simd, y) }
    }

    #[inline(always)]
    fn minus(self, point: Point) -> Self {
        Self { x: self.x - point.x, y: self.y - point.y }
    }

    #[inline(always)]
    fn along(self, direction: Point) -> f64x4<S> {
        self.x * direction.x + self.y * direction.y
    }

    #[inline(always)]
    fn left_of(self, direction: Point) -> f64x4<S> {
        self.y * direction.x - self.x * direction.y
    }
}
