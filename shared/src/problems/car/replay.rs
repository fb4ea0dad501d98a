//! What a page needs to draw every tick of some cars.
//!
//! ```json
//! { "kind": "car",
//!   "left": [[x, y], …], "right": [[x, y], …], "obstacles": [[x, y, radius], …],
//!   "radius": 0.75, "sensor_length": 3.2, "sensor_angle": 30, "step": 0.5,
//!   "ticks_per_second": 60, "start_angle": 0.0,
//!   "cars": [{ "genome": "0xC5A03C", "fitness": 286.5, "outcome": "finished", "ticks": 810,
//!              "shown_ticks": 810, "turns": [0, 270, 12, 357, 90, 12, 3, 12],
//!              "frames": [[tick, x, y, heading, "sensed"], …] }] }
//! ```
//!
//! - Lengths are in the track's unit, and y points up. `left` and `right` are the corners of two
//!   closed walls. Each pair of corners is a gate, and the first pair is the start line.
//! - A heading is whole degrees clockwise from `start_angle`, which is in degrees anticlockwise
//!   from the x axis: the car faces `start_angle - heading`.
//! - A frame is a stop, and the first is at tick 0. From its `tick` the car stands at `x`, `y` for
//!   one tick for each digit of `sensed`, which may be empty. The digit is what it senses then
//!   (left 4, front 2, right 1), and after that tick its heading has grown by `turns[digit]`. It
//!   then senses nothing and moves by `step` in each tick, until the next frame or the end.
//! - `outcome` is `finished`, `crashed`, `out-of-time` or `stalled`, at tick `ticks`. The frames
//!   hold until `shown_ticks`, which is less only for a car with too many turns to show.

use serde_json::{Value, json};

use super::drive::{self, Turn};
use super::genes::{self, Genes};
use super::geometry::Point;
use super::world::World;

/// The most frames and turns of all cars together. They bound the memory and the size of a replay.
const MOST_FRAMES: usize = 320_000;
const MOST_TURNS: usize = 3_200_000;

pub(super) fn replay(world: &World, genomes: &[&[u8]]) -> Value {
    let rounding = Rounding::finer_than(world.radius / 5.0);
    let corner = |at: Point| json!([rounding.of(at.x), rounding.of(at.y)]);
    let gates = || world.course.cells.iter().map(|cell| &cell.entry);
    let obstacles = world.course.obstacles.iter();
    let forward = world.course.cells[0].entry.forward;
    let cars = genomes.iter().map(|genome| car(world, genome, genomes.len(), rounding));
    let mut replay = json!({
        "kind": "car",
        "left": Value::from_iter(gates().map(|gate| corner(gate.left))),
        "right": Value::from_iter(gates().map(|gate| corner(gate.right))),
        "obstacles": Value::from_iter(obstacles.map(|disc| [disc.centre.x, disc.centre.y, disc.radius])),
        "radius": world.radius,
        "sensor_length": world.sensor_length,
        "sensor_angle": world.settings.sensor_angle,
        "step": world.step,
        "ticks_per_second": world.settings.ticks_per_second,
        "start_angle": libm::atan2(forward.y, forward.x).to_degrees(),
    });
    replay["cars"] = cars.collect();
    replay
}

fn car(world: &World, genome: &[u8], cars: usize, rounding: Rounding) -> Value {
    let genes = Genes::decode(genome);
    let (lap, turns) = drive::trace(world, genes);
    let frame = |tick: u32, at: Point, heading: usize, stop: &[Turn]| {
        let sensed: String = stop.iter().map(|turn| char::from(b'0' + turn.sensed)).collect();
        json!([tick, rounding.of(at.x), rounding.of(at.y), heading, sensed])
    };
    let mut frames = Vec::new();
    if turns.first().is_none_or(|turn| turn.tick > 0) {
        frames.push(frame(0, world.start(genes), 0, &[]));
    }
    let mut shown = 0;
    let stops = turns[..turns.len().min(MOST_TURNS / cars)].chunk_by(|a, b| a.tick + 1 == b.tick);
    for stop in stops.take(MOST_FRAMES / cars) {
        frames.push(frame(stop[0].tick, stop[0].at, stop[0].heading, stop));
        shown += stop.len();
    }
    let mut car = json!({
        "genome": genes::write(genome),
        "fitness": world.fitness(lap),
        "outcome": lap.outcome,
        "ticks": lap.ticks,
        "shown_ticks": turns.get(shown).map_or(lap.ticks, |turn| turn.tick),
        "turns": genes.turns(),
    });
    car["frames"] = frames.into();
    car
}

/// Keeps only the decimals that can be seen.
#[derive(Clone, Copy)]
struct Rounding {
    scale: f64,
}

impl Rounding {
    fn finer_than(length: f64) -> Self {
        let decimals = (-libm::log10(length)).ceil().max(0.0);
        Self { scale: libm::exp10(decimals) }
    }

    fn of(self, length: f64) -> f64 {
        (length * self.scale).round() / self.scale
    }
}
