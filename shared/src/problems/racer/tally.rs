//! From the laps of one simulation to its fitness and its measures.

use super::circuit::Circuit;
use super::drive::{CRAWL, Driver, Lap};
use crate::evaluator::Score;

pub(super) const NAMES: [&str; 6] =
    ["lap_time", "clearance", "top_speed", "braking_share", "progress", "finished_share"];

/// Each lap, and the length of its circuit.
pub(super) struct Tally(Vec<(Lap, f64)>);

impl Tally {
    pub(super) fn new<'a>(
        driver: &Driver<'_>,
        circuits: impl Iterator<Item = &'a Circuit>,
    ) -> Self {
        Self(circuits.map(|circuit| (driver.drive(circuit), circuit.lap)).collect())
    }

    pub(super) fn score(&self) -> Score {
        Score::new(self.mean(fitness))
    }

    /// The mean, if every lap was finished.
    pub(super) fn lap_time(&self) -> Option<f64> {
        let is_whole = self.laps().all(|lap| lap.finished_in().is_some());
        is_whole.then(|| self.mean(|lap, _| lap.time))
    }

    /// A value for each of the [`NAMES`]. Only the lap time can be missing.
    pub(super) fn measures(&self) -> [f64; NAMES.len()] {
        [
            self.lap_time().unwrap_or(f64::NAN),
            self.laps().map(|lap| lap.clearance).fold(f32::INFINITY, f32::min).into(),
            self.laps().map(|lap| lap.top_speed).fold(0.0, f64::max),
            self.mean(|lap, _| f64::from(lap.braking_ticks) / f64::from(lap.ticks)),
            self.mean(|lap, length| lap.distance / length),
            self.mean(|lap, _| u8::from(lap.finished_in().is_some()).into()),
        ]
    }

    fn laps(&self) -> impl Iterator<Item = &Lap> {
        self.0.iter().map(|(lap, _)| lap)
    }

    fn mean(&self, value: impl Fn(&Lap, f64) -> f64) -> f64 {
        self.0.iter().map(|(lap, length)| value(lap, *length)).sum::<f64>() / self.0.len() as f64
    }
}

/// A finished lap's mean speed. Until then only distance counts, since a reward for speed would breed
/// cars that reach their crash ever sooner.
pub(super) fn fitness(lap: &Lap, length: f64) -> f64 {
    let speed = |time: f64| (length / (time + lap.penalty)).max(CRAWL);
    lap.finished_in().map_or(CRAWL * lap.distance / length, speed)
}
