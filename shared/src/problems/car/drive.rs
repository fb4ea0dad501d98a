//! One car's life. Only the ticks at which something may happen are simulated, and the result is
//! exactly that of simulating them all.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask64x4};
use serde::Serialize;

use super::course::Cell;
use super::genes::{FRONT, Genes, LEFT, RIGHT};
use super::geometry::Point;
use super::jump;
use super::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Finished,
    Crashed,
    OutOfTime,
    Stalled,
}

/// How a life ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lap {
    pub outcome: Outcome,
    pub ticks: u32,
    /// The furthest gate reached, counted on through the laps: -1 is the gate before the start
    /// line.
    pub furthest_gate: i64,
}

/// A tick at which the car turned.
pub(super) struct Turn {
    pub(super) tick: u32,
    pub(super) at: Point,
    /// The heading before the turn.
    pub(super) heading: usize,
    pub(super) sensed: u8,
}

/// Drives with the best vector instructions that this processor has.
pub fn drive(world: &World, genes: Genes) -> Lap {
    live(Level::new(), world, genes, None)
}

/// As [`drive`], with only the instructions that every processor of this kind has.
pub fn drive_on_baseline(world: &World, genes: Genes) -> Lap {
    live(Level::baseline(), world, genes, None)
}

/// As [`drive`], and also gives every turn.
pub(super) fn trace(world: &World, genes: Genes) -> (Lap, Vec<Turn>) {
    let mut turns = Vec::new();
    (live(Level::new(), world, genes, Some(&mut turns)), turns)
}

fn live(level: Level, world: &World, genes: Genes, trace: Option<&mut Vec<Turn>>) -> Lap {
    dispatch!(level, simd => Car::new(simd, world, genes, trace).live())
}

struct Car<'a, S: Simd> {
    simd: S,
    world: &'a World,
    turns: [usize; 8],
    trace: Option<&'a mut Vec<Turn>>,
    tick: u32,
    heading: usize,
    /// Where and when this straight leg began.
    origin: Point,
    left_at: u32,
    at: Point,
    /// The last gate passed, counted on through the laps, and the cell that follows it.
    gate: i64,
    cell: usize,
    furthest_gate: i64,
    /// The tick at which life ends unless a new furthest gate comes first.
    deadline: u32,
}

impl<'a, S: Simd> Car<'a, S> {
    #[inline(always)]
    fn new(simd: S, world: &'a World, genes: Genes, trace: Option<&'a mut Vec<Turn>>) -> Self {
        Self {
            simd,
            world,
            turns: genes.turns(),
            trace,
            tick: 0,
            heading: 0,
            origin: world.start(genes),
            left_at: 0,
            at: world.start(genes),
            gate: -1,
            cell: world.course.cells.len() - 1,
            furthest_gate: -1,
            deadline: world.last_tick.min(world.settings.stall_ticks),
        }
    }

    #[inline(always)]
    fn live(mut self) -> Lap {
        let outcome = self.outcome();
        Lap { outcome, ticks: self.tick, furthest_gate: self.furthest_gate }
    }

    #[inline(always)]
    fn outcome(&mut self) -> Outcome {
        let (world, cells) = (self.world, &self.world.course.cells);
        self.count_gates(0);
        if !cells[self.cell].holds(self.at) {
            return Outcome::Crashed;
        }
        loop {
            if self.gate >= cells.len() as i64 && self.tick < world.last_tick {
                return Outcome::Finished;
            }
            if self.touches(&cells[self.cell]) {
                return Outcome::Crashed;
            }
            self.turn_until_clear(&cells[self.cell]);
            if self.tick >= self.deadline {
                let is_late = self.tick >= world.last_tick;
                return if is_late { Outcome::OutOfTime } else { Outcome::Stalled };
            }
            let (earliest, ray) = (self.tick + 1, (self.at, world.sensors[self.heading][1]));
            self.tick += jump::ticks(self.simd, world, self.cell, ray, self.deadline - self.tick);
            self.at = self.place_at(self.tick);
            self.count_gates(earliest);
        }
    }

    #[inline(always)]
    fn place_at(&self, tick: u32) -> Point {
        let step = self.world.sensors[self.heading][1] * self.world.step;
        self.origin + step * f64::from(tick - self.left_at)
    }

    /// Counts the gates crossed at the ticks from `earliest` to now: at most a lap each way.
    #[inline(always)]
    fn count_gates(&mut self, earliest: u32) {
        let cells = &self.world.course.cells;
        let (before, count) = (self.gate, cells.len());
        while cells[self.cell].exit.is_passed(self.at) && self.gate < before + count as i64 {
            self.gate += 1;
            self.cell = if self.cell + 1 == count { 0 } else { self.cell + 1 };
        }
        while !cells[self.cell].entry.is_passed(self.at) && self.gate > before - count as i64 {
            self.gate -= 1;
            self.cell = self.cell.checked_sub(1).unwrap_or(count - 1);
        }
        if self.gate > self.furthest_gate {
            self.furthest_gate = self.gate;
            let stalls_at = self.tick_of_entry(earliest) + self.world.settings.stall_ticks;
            self.deadline = self.world.last_tick.min(stalls_at);
        }
    }

    /// The first tick, from `earliest` on, at which the car was past the last gate that it crossed.
    #[inline(always)]
    fn tick_of_entry(&self, earliest: u32) -> u32 {
        let gate = &self.world.course.cells[self.cell].entry;
        let rate = gate.forward.dot(self.world.sensors[self.heading][1]) * self.world.step;
        let mut tick = self.tick - ((gate.lead(self.at) / rate) as u32).min(self.tick - earliest);
        // The division gives a guess, and the model's own test has the last word.
        while tick < self.tick && !gate.is_passed(self.place_at(tick)) {
            tick += 1;
        }
        while tick > earliest && gate.is_passed(self.place_at(tick - 1)) {
            tick -= 1;
        }
        tick
    }

    /// Turns on the spot until nothing is sensed, or until the deadline.
    #[inline(always)]
    fn turn_until_clear(&mut self, cell: &Cell) {
        let (arrived, mut remembered) = (self.tick, self.heading);
        while self.tick < self.deadline {
            let sensed = self.sense(cell);
            if sensed == 0 {
                return;
            }
            if let Some(trace) = &mut self.trace {
                trace.push(Turn { tick: self.tick, at: self.at, heading: self.heading, sensed });
            }
            let heading = self.heading + self.turns[usize::from(sensed)];
            self.heading = if heading >= 360 { heading - 360 } else { heading };
            self.tick += 1;
            (self.origin, self.left_at) = (self.at, self.tick);
            // Brent's test for a cycle: a car that faces the same way twice will never drive on.
            if self.heading == remembered && self.trace.is_none() {
                self.tick = self.deadline;
            } else if (self.tick - arrived).is_power_of_two() {
                remembered = self.heading;
            }
        }
    }

    #[inline(always)]
    fn touches(&self, cell: &Cell) -> bool {
        let radius = self.world.radius;
        let mut touches = mask64x4::splat(self.simd, false);
        for quad in &self.world.course.quads[cell.quads()] {
            touches |= quad.seen_from(self.simd, self.at).touch(radius);
        }
        touches.any_true() || cell.obstacles.iter().any(|disc| disc.touches(self.at, radius))
    }

    #[inline(always)]
    fn sense(&self, cell: &Cell) -> u8 {
        let (rays, length) = (&self.world.sensors[self.heading], self.world.sensor_length);
        let mut hits = [mask64x4::splat(self.simd, false); 3];
        for quad in &self.world.course.quads[cell.quads()] {
            let view = quad.seen_from(self.simd, self.at);
            for sensor in 0..3 {
                hits[sensor] |= view.hit(rays[sensor], length);
            }
        }
        let mut sensed = 0;
        for (sensor, bit) in [LEFT, FRONT, RIGHT].into_iter().enumerate() {
            sensed |= bit * u8::from(hits[sensor].any_true());
        }
        for disc in &cell.obstacles {
            for (ray, bit) in rays.iter().zip([LEFT, FRONT, RIGHT]) {
                sensed |= bit * u8::from(disc.is_hit(self.at, *ray, length));
            }
        }
        sensed
    }
}
