//! One circuit, laid out for a car that looks at eight gates at a time.

use std::ops::Range;

use super::motion::{HALF_WIDTH, TICK, TOP_SPEED};
use super::senses::FURTHEST_SIGHT;
use super::view::LANES;
use crate::problems::car::centre_line::{self, Station};
use crate::problems::car::geometry::Point;
use crate::problems::car::road::{self, Gate, MOST_NEARBY};

/// Longer steps are split, since the sensors know an edge by its corners.
const LONGEST_STEP: f64 = 6.0;
/// A car that is further than this behind the last gate that it passed has turned back.
pub(super) const MOST_SLIP: f64 = 1.0;

pub struct Circuit {
    /// All places here are measured from this one, so that single precision serves the sensors.
    pub origin: Point,
    /// Cell `i` lies between gate `i` and the next. The first gate is also the last.
    pub gates: Vec<Gate>,
    /// The length of the centre line.
    pub lap: f64,
    /// The ends of the gates. They run on past both ends of the lap, so that all that a car can touch
    /// or see is one range. Gate 0 is at `start`.
    pub left: Edge,
    pub right: Edge,
    /// How far each is along the centre line.
    pub distances: Vec<f32>,
    pub start: usize,
    /// For each cell, the corners from which the walls begin that a tick from there can come near.
    /// No others count, which is why a bridge works. Each range is a multiple of eight long.
    pub nearby: Vec<Range<usize>>,
}

pub struct Edge {
    pub x: Vec<f32>,
    pub y: Vec<f32>,
}

impl Circuit {
    pub fn new(stations: &[Station], margin: f64) -> Result<Self, String> {
        let origin = stations[0].centre;
        let stations = laid_out(stations)?;
        let (mut gates, lap) = road::gates(&stations, centre_line::median_width(&stations))?;
        let stretches = road::stretches(&gates, MOST_SLIP + TOP_SPEED * TICK + HALF_WIDTH + margin);
        let start = stretches.iter().map(|&(back, on)| back.max(on)).max().unwrap_or(0);
        if start == MOST_NEARBY {
            return Err(format!(
                "the points are too dense: {MOST_NEARBY} in a row are within one tick's drive; \
                 keep fewer of them. Are they in metres?"
            ));
        }
        let walls = |(cell, (back, on)): (usize, (usize, usize))| {
            let first = start + cell - back;
            first..first + (back + 1 + on).next_multiple_of(LANES)
        };
        let nearby = stretches.into_iter().enumerate().map(walls).collect();
        let unrolled = unroll(&gates, lap, start);
        let edge = |end: fn(&Gate) -> Point| Edge {
            x: unrolled.iter().map(|gate| end(gate).x as f32).collect(),
            y: unrolled.iter().map(|gate| end(gate).y as f32).collect(),
        };
        let (left, right) = (edge(|gate| gate.left), edge(|gate| gate.right));
        let distances = unrolled.iter().map(|gate| gate.distance as f32).collect();
        gates.push(Gate { distance: lap, ..gates[0] });
        Ok(Self { origin, gates, lap, left, right, distances, start, nearby })
    }

    pub fn cells(&self) -> usize {
        self.nearby.len()
    }
}

/// A station for each gate, measured from the first.
pub(super) fn laid_out(stations: &[Station]) -> Result<Vec<Station>, String> {
    let moved = stations.iter().map(|at| Station { centre: at.centre - stations[0].centre, ..*at });
    centre_line::split(&Vec::from_iter(moved), LONGEST_STEP)
}

/// The gates from `overlap` before the line, round the lap, and as far on as any car looks.
fn unroll(gates: &[Gate], lap: f64, overlap: usize) -> Vec<Gate> {
    let laps = (-1..).flat_map(|number: i32| {
        let shift = f64::from(number) * lap;
        gates.iter().map(move |gate| Gate { distance: gate.distance + shift, ..*gate })
    });
    let onward = laps.skip(gates.len() - overlap);
    let in_sight = onward.clone().take_while(|gate| gate.distance <= lap + FURTHEST_SIGHT).count();
    onward.take(in_sight + overlap + 2 * LANES).collect()
}
