//! The racer as `docs/racer.md` tells it, one sensor, wall and unit at a time. It shares the
//! circuit's tables with the fast simulation, and nothing else.

use evoherd_shared::problems::car::geometry::Point;
use evoherd_shared::problems::racer::circuit::{Circuit, Edge};
use evoherd_shared::problems::racer::drive::{Lap, Outcome};
use evoherd_shared::problems::racer::settings::Settings;

pub(crate) struct Stepper {
    /// The sine, cosine and slope of each ray, in pairs.
    rays: Vec<[[f32; 3]; 2]>,
    looks: Vec<f32>,
    hidden: usize,
    margin: f32,
    weights: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Car {
    at: Point,
    heading: Point,
    speed: f64,
}

/// A point as the car has it: x ahead, and y to the left.
#[derive(Clone, Copy)]
struct Seen {
    x: f32,
    y: f32,
}

/// A gate in sight.
struct Gate {
    distance: f32,
    ends: [Seen; 2],
    /// The share of the grip with which the car could turn toward each end, and clear it.
    turns: [f32; 2],
}

impl Stepper {
    pub(crate) fn new(settings: &Settings, genome: &[u8]) -> Self {
        let ray = |degrees: f64| {
            [libm::sin, libm::cos, libm::tan].map(|of| of(degrees.to_radians()) as f32)
        };
        let weight = |bytes: &[u8; 8]| f64::from_le_bytes(*bytes) as f32;
        Self {
            rays: settings.rays.iter().map(|degrees| [ray(*degrees), ray(-degrees)]).collect(),
            looks: settings.arcs.iter().map(|look| *look as f32).collect(),
            hidden: settings.hidden as usize,
            margin: settings.margin as f32,
            weights: genome.as_chunks().0.iter().map(weight).collect(),
        }
    }

    /// The lap, and its path.
    pub(crate) fn drive(&self, circuit: &Circuit) -> (Lap, Vec<Point>) {
        let line = circuit.gates[0];
        let at = line.centre + line.forward * (0.25 * 0.1);
        let (mut car, mut cell) = (Car { at, heading: line.forward, speed: 0.25 }, 0);
        let (mut path, mut gates, mut inputs) = (vec![circuit.origin], Vec::new(), Vec::new());
        let mut lap = Lap {
            outcome: Outcome::OutOfTime,
            ticks: 0,
            time: 0.0,
            penalty: 0.0,
            distance: 0.0,
            clearance: f32::INFINITY,
            top_speed: 0.0,
            braking_ticks: 0,
        };
        lap.outcome = loop {
            path.push(car.at + circuit.origin);
            lap.ticks += 1;
            lap.time = f64::from(lap.ticks) * 0.1;
            lap.top_speed = lap.top_speed.max(car.speed);
            let clearance = car.clearance(circuit, cell);
            lap.clearance = lap.clearance.min(clearance);
            if clearance < 1.005 {
                break Outcome::Crashed;
            }
            if clearance < 1.005 + self.margin {
                let depth = f64::from((1.005 + self.margin - clearance) / self.margin);
                lap.penalty += 2.0 * 0.1 * depth * depth;
            }

            while cell < circuit.cells() && circuit.gates[cell + 1].is_passed(car.at) {
                cell += 1;
            }
            let behind = circuit.gates[cell].lead(car.at);
            if cell == circuit.cells() {
                let late = behind / (car.speed * car.heading.dot(line.forward));
                if (0.0..0.1).contains(&late) {
                    lap.time -= late;
                }
                lap.distance = circuit.lap;
                break Outcome::Finished;
            }
            if behind < -1.0 {
                break Outcome::TurnedBack;
            }
            let (entry, exit) = (circuit.gates[cell], circuit.gates[cell + 1]);
            let share = behind.max(0.0) / (behind.max(0.0) - exit.lead(car.at));
            lap.distance = entry.distance + (exit.distance - entry.distance) * share;
            if lap.time > 10.0 + lap.distance * 0.2 {
                break Outcome::OutOfTime;
            }

            self.sense(car, (circuit, cell, lap.distance as f32), &mut gates, &mut inputs);
            let (steering, pedal) = self.decide(car.speed as f32, &inputs);
            let Some(moved) = car.after(steering.into(), pedal.into()) else {
                break Outcome::Stopped;
            };
            lap.braking_ticks += u32::from(moved.speed < car.speed);
            car = moved;
        };
        (lap, path)
    }

    /// Fills `inputs` with the left and the right reading of each pair of sensors.
    fn sense(
        &self,
        car: Car,
        (circuit, cell, distance): (&Circuit, usize, f32),
        gates: &mut Vec<Gate>,
        inputs: &mut Vec<[f32; 2]>,
    ) {
        let speed = car.speed as f32;
        let sight = self.looks.iter().copied().fold(3.2, f32::max) * (speed + 12.0);
        // The first is the gate that the car has passed.
        let in_sight = (circuit.start + cell..)
            .take_while(|gate| circuit.distances[*gate] <= distance + sight + 10.0);
        gates.clear();
        for gate in in_sight {
            let (left, right) = (car.sees(&circuit.left, gate), car.sees(&circuit.right, gate));
            let too_near = (distance + 3.0 - circuit.distances[gate]).max(0.0) * 3.0;
            let turn = |Seen { x, y }: Seen, aside: f32| {
                let scale = 2.0 * (speed * speed * (1.0 / 12.0) + 1.0);
                (aside - 1.0) / (x * x + y * y + 16.0) * scale + too_near
            };
            let turns = [turn(left, left.y), turn(right, -right.y)];
            gates.push(Gate { distance: circuit.distances[gate], ends: [left, right], turns });
        }
        inputs.clear();
        for pair in &self.rays {
            inputs.push(pair.map(|ray| {
                let length = ray_length(ray, gates).min(sight);
                length / (length + (speed * speed * (0.5 / 12.0) + 10.0)) - 0.4
            }));
        }
        for look in &self.looks {
            let reach = look * (speed + 12.0) + distance;
            let (mut left, mut right) = (100.0_f32, 100.0_f32);
            for gate in &gates[1..] {
                let too_far = (gate.distance * 0.2 - reach * 0.2).max(0.0);
                left = left.min(gate.turns[0] + too_far);
                right = right.min(gate.turns[1] + too_far);
            }
            inputs.push([left, right].map(|turn| turn / (turn.abs() * 0.5 + 1.0)));
        }
    }

    fn decide(&self, speed: f32, inputs: &[[f32; 2]]) -> (f32, f32) {
        let width = self.hidden + 1;
        let outputs = &self.weights[(2 + 2 * inputs.len()) * width..];
        let (mut steering, mut pedal) = (0.0, 0.3);
        for unit in 0..width {
            let weight = |row: usize| self.weights[row * width + unit];
            let (mut alike, mut opposed) =
                (weight(0) + weight(1) * (speed * (2.0 / 70.0) - 1.0), 0.0);
            for (pair, [left, right]) in inputs.iter().enumerate() {
                alike += weight(2 + 2 * pair) * (left + right);
                opposed += weight(3 + 2 * pair) * (left - right);
            }
            let (direct, mirrored) = (alike + opposed, alike - opposed);
            if unit == 0 {
                steering += (direct - mirrored) * 0.5;
                pedal += (direct + mirrored) * 0.5;
            } else {
                let (direct, mirrored) = (direct.max(0.0), mirrored.max(0.0));
                steering += (direct - mirrored) * (0.5 * outputs[unit - 1]);
                pedal += (direct + mirrored) * (0.5 * outputs[self.hidden + unit - 1]);
            }
        }
        (steering, pedal)
    }
}

fn ray_length([sine, cosine, slope]: [f32; 3], gates: &[Gate]) -> f32 {
    for (before, gate) in gates.iter().zip(&gates[1..]) {
        let [left, right] = gate.ends.map(|end| end.y / end.x.max(1e-3));
        if slope >= left || slope <= right {
            let side = usize::from(slope < left);
            let (from, to) = (before.ends[side], gate.ends[side]);
            let closing = (cosine * (to.y - from.y) - sine * (to.x - from.x)).abs() + 1e-6;
            return (from.x * to.y - from.y * to.x).abs() / closing;
        }
    }
    f32::INFINITY
}

impl Car {
    fn sees(&self, edge: &Edge, corner: usize) -> Seen {
        let (x, y) = (edge.x[corner] - self.at.x as f32, edge.y[corner] - self.at.y as f32);
        let (cosine, sine) = (self.heading.x as f32, self.heading.y as f32);
        Seen { x: x * cosine + y * sine, y: y * cosine - x * sine }
    }

    /// The least distance from a nearby wall to the step that the car has just made.
    fn clearance(&self, circuit: &Circuit, cell: usize) -> f32 {
        let (step, mut least) = (self.speed as f32 * 0.1, f32::INFINITY);
        for edge in [&circuit.left, &circuit.right] {
            for corner in circuit.nearby[cell].clone() {
                let (from, to) = (self.sees(edge, corner), self.sees(edge, corner + 1));
                let crossing = from.x * to.y.abs() + to.x * from.y.abs();
                if (from.y > 0.0) != (to.y > 0.0)
                    && crossing <= 0.0
                    && -crossing <= (from.y.abs() + to.y.abs()) * step
                {
                    return 0.0;
                }
                let wall = Seen { x: to.x - from.x, y: to.y - from.y };
                let share = -(from.x * wall.x + from.y * wall.y)
                    / (wall.x * wall.x + wall.y * wall.y + 1e-12);
                let share = share.clamp(0.0, 1.0);
                let foot = Seen { x: from.x + wall.x * share, y: from.y + wall.y * share };
                let beyond = (-from.x - step).max(from.x).max(0.0);
                least = least.min(foot.x * foot.x + foot.y * foot.y);
                least = least.min(beyond * beyond + from.y * from.y);
            }
        }
        least.sqrt()
    }

    fn after(self, steering: f64, pedal: f64) -> Option<Self> {
        let pedal = pedal.min(5.0 / 12.0).min((70.0 - self.speed) / (12.0 * 0.1));
        let change = 12.0 * 0.1 / (steering * steering + pedal * pedal).max(1.0).sqrt();
        let speed = (self.speed + pedal * change).min(70.0);
        if speed <= 0.0 {
            return None;
        }
        let lock = (self.speed + speed) * (0.1 / (4.0 * 5.0));
        let tangent = (steering * change / (self.speed + speed)).clamp(-lock, lock);
        let turned =
            self.heading * (1.0 - tangent * tangent) - self.heading.right() * (2.0 * tangent);
        let heading = turned * (1.0 / (1.0 + tangent * tangent));
        Some(Self { at: self.at + heading * (speed * 0.1), heading, speed })
    }
}
