//! How long each worker takes, learnt from its answers.
//!
//! A simulation's time is taken to be the lane's, times the worker's pace, times luck. So the
//! figures are logarithms, and a worker's pace still holds when the work gets harder.

use std::collections::{BTreeMap, BTreeSet};

use super::{Time, WorkerId};

/// An average weighs its newest answer at least this much, so that it follows a change.
const LEAST_WEIGHT: f64 = 0.05;
/// The sizes of calls change more quickly than their times.
const SIZE_WEIGHT: f64 = 0.2;
/// A worker is slow if it takes over a fifth longer than is usual, beyond what luck explains.
pub(super) const SLOW_PACE: f64 = 0.18;
const SLOW_DEVIATIONS: f64 = 2.5;
/// It is also slow if its round trip is this many seconds over twice the usual one.
const SLOW_TRIP: f64 = 0.002;
/// Trials of workers that seem slow may cost this share of the time.
const TRIAL_SHARE: f64 = 0.05;
/// An answer is no mere luck beyond this many deviations, and then twice the time.
const RARE_DEVIATIONS: f64 = 3.0;

/// What one call of a lane's simulator takes. Unless that takes lists, a call is one simulation.
pub(super) struct Workload {
    /// The logarithm of its seconds at a pace of 0.
    base: Option<f64>,
    /// The variance of luck. It starts as that of very uneven work.
    variance: f64,
    answers: u32,
    /// How many genomes a call usually has.
    usual_size: Option<f64>,
}

/// The workers' paces with one experiment.
#[derive(Default)]
pub(super) struct Paces {
    workers: BTreeMap<WorkerId, Pace>,
    pub(super) slow: BTreeSet<WorkerId>,
    /// Fading sums over the calls that were answered: of 1, the pace and the round trip.
    calls: f64,
    paces: f64,
    trips: f64,
    trials: u32,
    answers_since_trial: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    logarithm: f64,
    /// How many answers that rests on, and how many it has given in all.
    weight: u32,
    pub(super) answers: usize,
    /// How many answers in a row have shown it to be slow, once its programs had started.
    pub(super) times_slow: u32,
    pub(super) answered_at: Time,
}

/// What an answer shows.
pub(super) struct Timed {
    pub(super) worker: WorkerId,
    pub(super) slots: usize,
    pub(super) round_trip: f64,
    pub(super) simulations: u32,
    pub(super) calls: usize,
    pub(super) seconds: f64,
}

impl Default for Workload {
    fn default() -> Self {
        Self { base: None, variance: 1.0, answers: 0, usual_size: None }
    }
}

impl Workload {
    /// How many times its median a call may take before it counts as late.
    pub(super) fn patience(&self) -> f64 {
        self.rare().exp()
    }

    fn rare(&self) -> f64 {
        (RARE_DEVIATIONS * self.variance.sqrt()).max(std::f64::consts::LN_2)
    }

    /// A call may cost the same whatever its size, or as much as its genomes do. So one of a very
    /// unusual size says nothing of a pace. For any other, this gives how far it may mislead.
    fn compare_size(&mut self, timed: &Timed) -> Option<f64> {
        let size = f64::from(timed.simulations) / timed.calls as f64;
        let usual = self.usual_size.get_or_insert(size);
        let difference = (size / *usual).ln().abs();
        *usual += SIZE_WEIGHT * (size - *usual);
        // The calls that it is compared with may have been as far out the other way.
        (difference <= std::f64::consts::LN_2).then_some(2.0 * difference)
    }

    fn learn(&mut self, luck: f64) {
        self.answers = self.answers.saturating_add(1);
        let weight = (1.0 / f64::from(self.answers.saturating_add(1))).max(LEAST_WEIGHT);
        let luck = luck.clamp(-self.rare(), self.rare());
        self.variance += weight * (luck * luck - self.variance);
        self.base = self.base.map(|base| base + LEAST_WEIGHT * luck);
    }
}

impl Pace {
    /// Shares an answer's time between this and the workload. Gives the deviation of the new pace.
    fn learn(&mut self, workload: &mut Workload, timed: &Timed) -> f64 {
        let seen = (timed.seconds / timed.calls as f64).max(1e-10).ln();
        let is_first = workload.base.is_none();
        let luck = seen - self.logarithm - *workload.base.get_or_insert(seen - self.logarithm);
        // Each slot's first answer may include the start of its program.
        if self.answers == timed.slots || luck < -workload.rare() {
            self.weight = 0;
        }
        if !is_first && (self.weight > 0 || luck.abs() < workload.rare()) {
            workload.learn(luck);
        }
        (self.weight, self.answers) = (self.weight.saturating_add(1), self.answers + 1);
        let weight = (1.0 / f64::from(self.weight)).max(LEAST_WEIGHT);
        self.logarithm += weight * luck;
        (workload.variance * weight).sqrt()
    }
}

impl Paces {
    pub(super) fn get(&self, worker: WorkerId) -> Option<&Pace> {
        self.workers.get(&worker)
    }

    pub(super) fn forget(&mut self, worker: WorkerId) {
        self.workers.remove(&worker);
        self.slow.remove(&worker);
    }

    /// The median seconds of a call on the workers that do most of the work.
    pub(super) fn usual_seconds(&self, workload: &Workload) -> Option<f64> {
        Some((workload.base? + self.usual_pace()).exp())
    }

    pub(super) fn usual_trip(&self) -> f64 {
        self.trips / self.calls.max(f64::MIN_POSITIVE)
    }

    /// How many times as long as is usual the worker takes.
    pub(super) fn slowness(&self, worker: WorkerId) -> f64 {
        self.get(worker).map_or(1.0, |pace| (pace.logarithm - self.usual_pace()).exp())
    }

    /// A worker that is alone would only be compared with its own past.
    pub(super) fn has_rivals(&self) -> bool {
        self.workers.len() > 1
    }

    /// Whether a worker that seems this slow may get a job for the sake of learning its pace. Trials
    /// grow rarer, since each may start a program or meet a slow machine.
    pub(super) fn is_time_for_trial(&self, slowness: f64) -> bool {
        let lost_calls = (slowness - 1.0).max(0.0);
        f64::from(self.answers_since_trial) > f64::from(self.trials / 4) + lost_calls / TRIAL_SHARE
    }

    pub(super) fn note_trial(&mut self) {
        (self.trials, self.answers_since_trial) = (self.trials.saturating_add(1), 0);
    }

    pub(super) fn learn(&mut self, workload: &mut Workload, timed: &Timed, now: Time) {
        self.answers_since_trial = self.answers_since_trial.saturating_add(1);
        let (usual_pace, usual_trip) = (self.usual_pace(), self.usual_trip());
        let pace = self.workers.entry(timed.worker).or_default();
        pace.answered_at = now;
        let Some(size_doubt) = workload.compare_size(timed) else { return };
        let deviation = pace.learn(workload, timed);
        let margin = SLOW_PACE + SLOW_DEVIATIONS * deviation + size_doubt;
        let is_far = timed.round_trip > 2.0 * usual_trip + SLOW_TRIP;
        if self.calls > 0.0 && (pace.logarithm > usual_pace + margin || is_far) {
            pace.times_slow += u32::from(pace.answers > timed.slots);
            self.slow.insert(timed.worker);
        } else {
            pace.times_slow = 0;
            self.slow.remove(&timed.worker);
        }
        let fade = |sum: f64, value: f64| (1.0 - LEAST_WEIGHT) * sum + timed.calls as f64 * value;
        self.calls = fade(self.calls, 1.0);
        self.paces = fade(self.paces, pace.logarithm);
        self.trips = fade(self.trips, timed.round_trip);
    }

    fn usual_pace(&self) -> f64 {
        self.paces / self.calls.max(f64::MIN_POSITIVE)
    }
}
