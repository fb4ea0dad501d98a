//! Points, segments and discs, and the tests of touch that the model is made of.

use std::ops::{Add, Mul, Sub};

/// A place or a direction. y points up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    /// Positive if `other` points to the left of this direction.
    #[inline]
    pub fn cross(self, other: Self) -> f64 {
        self.x * other.y - self.y * other.x
    }

    #[inline]
    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    /// This direction, a quarter turn clockwise.
    #[inline]
    pub fn right(self) -> Self {
        Self::new(self.y, -self.x)
    }

    /// This direction with length 1, if it has a length.
    pub fn direction(self) -> Option<Self> {
        let length = self.length();
        (length > 1e-100).then(|| self * (1.0 / length))
    }

    pub fn toward(self, other: Self, share: f64) -> Self {
        self + (other - self) * share
    }
}

impl Add for Point {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

/// The diagonal of the smallest upright box around the points, or 0 if there is none.
pub(super) fn extent(points: impl Iterator<Item = Point>) -> f64 {
    let corners = points.map(|point| (point, point)).reduce(|(low, high), (point, _)| {
        let low = Point::new(low.x.min(point.x), low.y.min(point.y));
        (low, Point::new(high.x.max(point.x), high.y.max(point.y)))
    });
    corners.map_or(0.0, |(low, high)| (high - low).length())
}

/// A piece of wall, or the span of a gate. It may have no length.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub from: Point,
    pub to: Point,
    pub direction: Point,
    pub length: f64,
}

impl Segment {
    pub fn new(from: Point, to: Point) -> Self {
        let direction = (to - from).direction().unwrap_or(Point::new(1.0, 0.0));
        Self { from, to, direction, length: (to - from).length() }
    }

    #[inline]
    pub fn squared_distance(&self, point: Point) -> f64 {
        let offset = point - self.from;
        let (along, aside) = (self.direction.dot(offset), self.direction.cross(offset));
        let beyond = larger(larger(-along, along - self.length), 0.0);
        beyond * beyond + aside * aside
    }

    /// Whether a ray of this length, whose direction has length 1, crosses the segment.
    ///
    /// The crossing is a weighted mean of the two ends. So a segment in line with the ray is never
    /// hit from afar through rounding, as it can be by comparing four signs.
    #[inline]
    pub fn is_hit(&self, origin: Point, direction: Point, length: f64) -> bool {
        let (from, to) = (self.from - origin, self.to - origin);
        let (from_aside, to_aside) = (direction.cross(from), direction.cross(to));
        let weighted = direction.dot(from) * to_aside.abs() + direction.dot(to) * from_aside.abs();
        ((from_aside > 0.0) != (to_aside > 0.0))
            & (weighted >= 0.0)
            & (weighted <= length * (from_aside.abs() + to_aside.abs()))
    }

    /// Where two segments cross.
    pub fn crossing(&self, other: &Self) -> Option<Point> {
        (self.length > 0.0 && other.is_hit(self.from, self.direction, self.length)).then(|| {
            let aside = |end: Point| self.direction.cross(end - self.from).abs();
            other.from.toward(other.to, aside(other.from) / (aside(other.from) + aside(other.to)))
        })
    }
}

/// An obstacle.
#[derive(Clone, Copy, Debug)]
pub struct Disc {
    pub centre: Point,
    pub radius: f64,
}

impl Disc {
    #[inline]
    pub fn touches(&self, centre: Point, radius: f64) -> bool {
        let (gap, reach) = (self.centre - centre, self.radius + radius);
        gap.dot(gap) < reach * reach
    }

    /// Whether a ray of this length, whose direction has length 1, enters the disc.
    #[inline]
    pub fn is_hit(&self, origin: Point, direction: Point, length: f64) -> bool {
        let along = smaller(larger(direction.dot(self.centre - origin), 0.0), length);
        self.touches(origin + direction * along, 0.0)
    }
}

/// `f64::max` in one instruction: if either is NaN, it gives `b`.
#[inline]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// `f64::min` in one instruction: if either is NaN, it gives `b`.
#[inline]
pub(crate) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
