//! What a page needs to draw some drivers on a problem's first circuit.
//!
//! ```json
//! { "kind": "racer", "track": "Spa.csv", "length": 7000.1, "top_speed": 70.0, "frame": 0.1,
//!   "left": [[x, y], …], "right": [[x, y], …], "distances": [0.0, …], "rays": [3.0, …],
//!   "cars": [{ "fitness": 43.1, "outcome": "finished", "time": 162.4, "steps": [dx, dy, …] }],
//!   "senses": [{ "rays": [left, right, …], "arcs": [reach, left, right, …] }, …] }
//! ```
//!
//! - Lengths are in metres from the start, and y points up. `left` and `right` are the ends of the
//!   gates, and `distances` say how far along the lap each is.
//! - A car's `steps` are the centimetres that it moves in each frame. A frame is one tick, or
//!   several if the cars have too many between them.
//! - `senses` are the first car's, at the end of each step. A ray's length is in decimetres. An arc
//!   has its reach in metres, and two curvatures in turns of a radian for each 10 km, to the left.

use serde_json::{Value, json};

use super::Racer;
use super::drive::Trace;
use super::motion::{TICK, TOP_SPEED};
use super::senses::{EXTRA_SPEED, Senses, grip_for_curvature};
use super::tally::fitness;
use crate::problems::car::geometry::Point;

/// The most frames of all cars together, and of one. They bound the size of a replay.
const MOST_FRAMES: usize = 200_000;
const MOST_FRAMES_OF_CAR: usize = 10_000;

pub(super) fn replay(racer: &Racer, genomes: &[&[u8]]) -> Value {
    let circuit = racer.circuits.circuit(0);
    let drivers = Vec::from_iter(genomes.iter().map(|genome| racer.rules.driver(genome)));
    let ticks = Vec::from_iter(drivers.iter().map(|driver| driver.drive(circuit).ticks as usize));
    let longest = ticks.iter().max().unwrap_or(&1).div_ceil(MOST_FRAMES_OF_CAR);
    let stride = ticks.iter().sum::<usize>().div_ceil(MOST_FRAMES).max(longest);
    let gates = || circuit.gates[..circuit.cells()].iter();
    let corner = |at: Point| [at.x, at.y].map(|metres| (100.0 * metres).round() / 100.0);
    let mut replay = json!({
        "kind": "racer",
        "track": racer.circuits.name(0),
        "length": circuit.lap,
        "top_speed": TOP_SPEED,
        "frame": stride as f64 * TICK,
        "left": Value::from_iter(gates().map(|gate| corner(gate.left))),
        "right": Value::from_iter(gates().map(|gate| corner(gate.right))),
        "distances": Value::from_iter(gates().map(|gate| (10.0 * gate.distance).round() / 10.0)),
        "rays": racer.settings.rays,
    });
    let mut cars = Vec::new();
    for driver in &drivers {
        let (lap, trace) = driver.trace(circuit);
        if cars.is_empty() {
            replay["senses"] = senses(racer, &trace, stride);
        }
        let fitness = fitness(&lap, circuit.lap);
        let mut car = json!({ "fitness": fitness, "outcome": lap.outcome, "time": lap.time });
        car["steps"] = steps(&trace.path, stride);
        cars.push(car);
    }
    replay["cars"] = cars.into();
    replay
}

/// Places are rounded before they are subtracted, so that no error adds up.
fn steps(path: &[Point], stride: usize) -> Value {
    let centimetres = |at: &Point| {
        let from_start = (*at - path[0]) * 100.0;
        [from_start.x.round() as i64, from_start.y.round() as i64]
    };
    let places = Vec::from_iter(path.iter().step_by(stride).map(centimetres));
    places.windows(2).flat_map(|ends| [ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]]).collect()
}

fn senses(racer: &Racer, trace: &Trace, stride: usize) -> Value {
    let sensors = &racer.rules.sensors;
    let frame = |(step, senses): (&[Point], &Senses)| {
        let speed = ((step[1] - step[0]).length() / TICK) as f32;
        let mut pairs =
            sensors.each_pair(senses).map(|(own, lane)| (own.left[lane], own.right[lane]));
        let rays = pairs.by_ref().take(sensors.ray_pairs).flat_map(|(left, right)| [left, right]);
        let rays = Value::from_iter(rays.map(|metres| (10.0 * metres).round() as i32));
        let curvature = |turn: f32| 10_000.0 * turn / grip_for_curvature(speed);
        let arcs = pairs.zip(&racer.settings.arcs).flat_map(|((left, right), look)| {
            [*look as f32 * (speed + EXTRA_SPEED), curvature(left), curvature(-right)]
        });
        json!({ "rays": rays, "arcs": Value::from_iter(arcs.map(|own| own.round() as i32)) })
    };
    trace.path.windows(2).zip(&trace.senses).skip(stride - 1).step_by(stride).map(frame).collect()
}
