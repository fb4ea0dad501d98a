//! The car's limits, and one tick of its motion. Lengths are in metres, and times in seconds.

use crate::problems::car::geometry::{Point, larger, smaller};
use crate::problems::car::road::Gate;

pub(super) const TICK: f64 = 0.1;
/// The acceleration that turning, braking and the engine share.
pub(super) const GRIP: f64 = 12.0;
/// The most of it that the engine can use.
const POWER: f64 = 5.0;
pub(super) const TOP_SPEED: f64 = 70.0;
const TIGHTEST_RADIUS: f64 = 5.0;
/// The car has crashed when it is nearer than this to an edge.
pub(super) const HALF_WIDTH: f64 = 1.0;

/// What the driver asks for, in shares of the grip.
#[derive(Clone, Copy)]
pub(super) struct Controls {
    /// It is positive to the left.
    pub(super) steering: f64,
    /// It is negative for the brakes.
    pub(super) pedal: f64,
}

/// A car at the end of a tick. Its heading and its speed are those of that whole tick, so the limits
/// hold for the very points of its path, and not only for a curve that they stand for.
#[derive(Clone, Copy)]
pub(super) struct Car {
    pub(super) at: Point,
    pub(super) heading: Point,
    pub(super) speed: f64,
}

impl Car {
    /// The first tick is straight ahead from rest, so its mean speed is half of what it gains.
    pub(super) fn launched_from(line: &Gate) -> Self {
        let speed = POWER * TICK / 2.0;
        Self { at: line.centre + line.forward * (speed * TICK), heading: line.forward, speed }
    }

    /// The car one tick later, unless it has braked to a stop.
    #[inline(always)]
    pub(super) fn after(self, Controls { steering, pedal }: Controls) -> Option<Self> {
        let pedal = smaller(pedal, smaller(POWER / GRIP, (TOP_SPEED - self.speed) / (GRIP * TICK)));
        // A driver who asks for more than all the grip gets it in the proportions that were asked.
        let change = GRIP * TICK / larger(steering * steering + pedal * pedal, 1.0).sqrt();
        let speed = smaller(self.speed + pedal * change, TOP_SPEED);
        if speed <= 0.0 {
            return None;
        }
        // The tangent of half the turn gives its sine and cosine by plain arithmetic.
        let both = self.speed + speed;
        let lock = both * (TICK / (4.0 * TIGHTEST_RADIUS));
        let tangent = larger(smaller(steering * change / both, lock), -lock);
        let square = tangent * tangent;
        let turned = self.heading * (1.0 - square) - self.heading.right() * (2.0 * tangent);
        let heading = turned * (1.0 / (1.0 + square));
        Some(Self { at: self.at + heading * (speed * TICK), heading, speed })
    }
}
