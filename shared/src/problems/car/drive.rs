//! One car's life.

use serde::Serialize;

use super::course::Cell;
use super::genes::Genes;
use super::geometry::Point;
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
    /// Counted on through the laps: -1 is the gate before the start line.
    pub furthest_gate: i64,
}

pub fn drive(world: &World, genes: Genes) -> Lap {
    let (cells, turns) = (&world.course.cells, genes.turns());
    let cell = |gate: i64| -> &Cell { &cells[gate.rem_euclid(cells.len() as i64) as usize] };
    let (mut origin, mut driven, mut heading) = (world.start(genes), 0_u32, 0);
    let (mut gate, mut furthest_gate, mut gained_at, mut ticks) = (-1, -1, 0, 0);
    let count = cells.len() as i64;
    loop {
        let at: Point = origin + world.sensors[heading][1] * world.step * f64::from(driven);
        let before = gate;
        while gate < before + count && cell(gate).exit.is_passed(at) {
            gate += 1;
        }
        while gate > before - count && !cell(gate).entry.is_passed(at) {
            gate -= 1;
        }
        if gate > furthest_gate {
            (furthest_gate, gained_at) = (gate, ticks);
        }
        let here = cell(gate);
        let walls = &world.course.walls[here.walls.clone()];
        let end = |outcome| Lap { outcome, ticks, furthest_gate };
        if gate >= count && ticks < world.last_tick {
            return end(Outcome::Finished);
        } else if walls.iter().any(|wall| wall.squared_distance(at) < world.radius * world.radius)
            || here.obstacles.iter().any(|disc| disc.touches(at, world.radius))
            || ticks == 0 && !here.holds(at)
        {
            return end(Outcome::Crashed);
        } else if ticks >= world.last_tick {
            return end(Outcome::OutOfTime);
        } else if ticks - gained_at >= world.settings.stall_ticks {
            return end(Outcome::Stalled);
        }
        let sensed = world.sensors[heading].iter().fold(0, |sensed, &ray| {
            let hit = walls.iter().any(|wall| wall.is_hit(at, ray, world.sensor_length))
                || here.obstacles.iter().any(|disc| disc.is_hit(at, ray, world.sensor_length));
            sensed << 1 | usize::from(hit)
        });
        if sensed == 0 {
            driven += 1;
        } else {
            (origin, driven, heading) = (at, 0, (heading + turns[sensed]) % 360);
        }
        ticks += 1;
    }
}
