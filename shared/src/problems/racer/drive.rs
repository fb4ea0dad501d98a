//! One lap, from a standing start until the line or a mishap.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use serde::Serialize;

use super::circuit::{Circuit, MOST_SLIP};
use super::motion::{Car, HALF_WIDTH, TICK};
use super::network::Network;
use super::senses::{Place, Senses, Sensors};
use super::settings::Settings;
use super::view::View;
use crate::genome::Space;
use crate::problems::car::geometry::{Point, larger};

/// The last 5 mm are more than single precision can hide on the longest lap.
pub(super) const CRASH: f32 = HALF_WIDTH as f32 + 0.005;
/// A car is out of time once it is `GRACE` seconds behind one that goes at this speed.
pub(super) const CRAWL: f64 = 5.0;
const GRACE: f64 = 10.0;
/// The seconds that each second at the far side of the margin costs.
const MARGIN_PRICE: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Finished,
    Crashed,
    Stopped,
    TurnedBack,
    OutOfTime,
}

/// How a lap went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lap {
    pub outcome: Outcome,
    pub ticks: u32,
    /// The seconds until the line, or until the end of the last tick.
    pub time: f64,
    /// The seconds that driving within the margin has cost.
    pub penalty: f64,
    /// How far it came along the centre line.
    pub distance: f64,
    /// The closest that it came to an edge.
    pub clearance: f32,
    pub top_speed: f64,
    /// In how many ticks it lost speed.
    pub braking_ticks: u32,
}

/// All that happened in a lap, in the track's own coordinates.
#[derive(Default)]
pub struct Trace {
    /// The start, and the end of each tick.
    pub path: Vec<Point>,
    /// What was sensed at each point of the path but the first and, mostly, the last.
    pub(super) senses: Vec<Senses>,
}

/// What all drivers of a problem have in common.
pub struct Rules {
    pub(super) sensors: Sensors,
    hidden: usize,
    margin: f32,
}

pub struct Driver<'a> {
    rules: &'a Rules,
    network: Network,
    level: Level,
}

impl Rules {
    pub fn new(settings: &Settings) -> Self {
        let (hidden, margin) = (settings.hidden as usize, settings.margin as f32);
        Self { sensors: Sensors::new(settings), hidden, margin }
    }

    pub fn space(&self) -> Space {
        super::network::space(&self.sensors, self.hidden)
    }

    /// It drives with the best vector instructions that this processor has.
    pub fn driver(&self, genome: &[u8]) -> Driver<'_> {
        let network = Network::decode(genome, &self.sensors, self.hidden);
        Driver { rules: self, network, level: Level::new() }
    }
}

impl Driver<'_> {
    /// The same driver, with only the instructions that every processor of this kind has.
    #[must_use]
    pub fn on_baseline(self) -> Self {
        Self { level: Level::baseline(), ..self }
    }

    pub fn drive(&self, circuit: &Circuit) -> Lap {
        self.dispatch(circuit, None)
    }

    pub fn trace(&self, circuit: &Circuit) -> (Lap, Trace) {
        let mut trace = Trace { path: vec![circuit.origin], senses: Vec::new() };
        (self.dispatch(circuit, Some(&mut trace)), trace)
    }

    fn dispatch(&self, circuit: &Circuit, trace: Option<&mut Trace>) -> Lap {
        dispatch!(self.level, simd => self.lap(simd, circuit, trace))
    }

    #[inline(always)]
    fn lap<S: Simd>(&self, simd: S, circuit: &Circuit, mut trace: Option<&mut Trace>) -> Lap {
        let Rules { sensors, margin, .. } = self.rules;
        let (mut car, mut cell) = (Car::launched_from(&circuit.gates[0]), 0);
        let (mut lap, mut senses, mut ahead) = (Lap::BEGUN, Senses::default(), Vec::new());
        lap.outcome = loop {
            if let Some(trace) = &mut trace {
                trace.path.push(car.at + circuit.origin);
            }
            let view = View::new(simd, car);
            let clearance = view.squared_clearance(circuit, circuit.nearby[cell].clone()).sqrt();
            if let Some(outcome) = lap.enter_tick(car, clearance, *margin) {
                break outcome;
            }
            if let Some(outcome) = lap.pass_gates(car, circuit, &mut cell) {
                break outcome;
            }
            let place =
                Place { circuit, ahead: circuit.start + cell + 1, distance: lap.distance as f32 };
            sensors.read(view, place, &mut ahead, &mut senses);
            if let Some(trace) = &mut trace {
                trace.senses.push(senses.clone());
            }
            let Some(moved) = car.after(self.network.decide(simd, sensors, &senses)) else {
                break Outcome::Stopped;
            };
            lap.braking_ticks += u32::from(moved.speed < car.speed);
            car = moved;
        };
        lap
    }
}

impl Lap {
    const BEGUN: Self = Self {
        outcome: Outcome::OutOfTime,
        ticks: 0,
        time: 0.0,
        penalty: 0.0,
        distance: 0.0,
        clearance: f32::INFINITY,
        top_speed: 0.0,
        braking_ticks: 0,
    };

    /// The lap time, if there is one.
    pub fn finished_in(&self) -> Option<f64> {
        (self.outcome == Outcome::Finished).then_some(self.time)
    }

    #[inline(always)]
    fn enter_tick(&mut self, car: Car, clearance: f32, margin: f32) -> Option<Outcome> {
        self.ticks += 1;
        self.time = f64::from(self.ticks) * TICK;
        self.top_speed = larger(self.top_speed, car.speed);
        self.clearance = self.clearance.min(clearance);
        if clearance < CRASH {
            return Some(Outcome::Crashed);
        }
        if margin > 0.0 {
            let depth = larger(((CRASH + margin - clearance) / margin).into(), 0.0);
            self.penalty += MARGIN_PRICE * TICK * depth * depth;
        }
        None
    }

    #[inline(always)]
    fn pass_gates(&mut self, car: Car, circuit: &Circuit, cell: &mut usize) -> Option<Outcome> {
        while circuit.gates[*cell + 1].is_passed(car.at) {
            *cell += 1;
            if *cell == circuit.cells() {
                let line = &circuit.gates[*cell];
                let late = line.lead(car.at) / (car.speed * car.heading.dot(line.forward));
                self.time -= if (0.0..TICK).contains(&late) { late } else { 0.0 };
                self.distance = circuit.lap;
                return Some(Outcome::Finished);
            }
        }
        let (entry, exit) = (&circuit.gates[*cell], &circuit.gates[*cell + 1]);
        let behind = entry.lead(car.at);
        if behind < -MOST_SLIP {
            return Some(Outcome::TurnedBack);
        }
        let behind = larger(behind, 0.0);
        let share = behind / (behind - exit.lead(car.at));
        self.distance = entry.distance + (exit.distance - entry.distance) * share;
        (self.time > GRACE + self.distance * (1.0 / CRAWL)).then_some(Outcome::OutOfTime)
    }
}
