//! The cluster's last day, sampled once a second so that a page opens with it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evoherd_coordinator::{Cluster, Engine, Mode};
use serde::{Deserialize, Serialize};
use tokio::time::MissedTickBehavior;

/// How many samples each period has, and each experiment's pace rests on.
const KEPT: usize = 180;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Period {
    #[default]
    Minutes,
    Hour,
    Day,
}

/// What happened since the sample before.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// The time since the coordinator started.
    pub(super) seconds: f64,
    /// Evaluations and simulations are rates per second.
    pub(super) evaluations: f64,
    pub(super) simulations: f64,
    pub(super) slots: f64,
    pub(super) busy_slots: f64,
}

#[derive(Default)]
pub(super) struct Sampler(Arc<Mutex<History>>);

#[derive(Default)]
struct History {
    before: Option<Cluster>,
    periods: [Series; 3],
    /// For each active experiment, the times at which its share that is done rose, and to what.
    steps: BTreeMap<u64, VecDeque<(f64, f64)>>,
}

#[derive(Default)]
struct Series {
    samples: VecDeque<Sample>,
    /// The seconds that will make its next sample.
    open: Vec<Sample>,
}

impl Period {
    pub(super) const ALL: [Self; 3] = [Self::Minutes, Self::Hour, Self::Day];

    fn seconds_in_sample(self) -> usize {
        [1, 20, 480][self as usize]
    }
}

impl Sampler {
    pub(super) fn start(engine: Engine) -> Self {
        let sampler = Self::default();
        if matches!(engine.mode(), Mode::ReadOnly) {
            return sampler;
        }
        let history = Arc::downgrade(&sampler.0);
        tokio::spawn(async move {
            let mut clock = tokio::time::interval(Duration::from_secs(1));
            clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                clock.tick().await;
                let (Ok(now), Some(history)) = (engine.cluster().await, history.upgrade()) else {
                    return;
                };
                lock(&history).add(now);
            }
        });
        sampler
    }

    /// The samples, oldest first.
    pub(super) fn samples(&self, period: Period) -> Vec<Sample> {
        let Series { samples, open } = &lock(&self.0).periods[period as usize];
        samples.iter().copied().chain(Sample::mean(open)).collect()
    }

    /// The share of its budget that an experiment has done each second, on the slots that there are now.
    pub(super) fn pace(&self, id: u64) -> Option<f64> {
        lock(&self.0).pace(id)
    }
}

impl History {
    fn add(&mut self, now: Cluster) {
        if let Some(before) = &self.before {
            for (series, period) in self.periods.iter_mut().zip(Period::ALL) {
                series.add(Sample::between(before, &now), period);
            }
            if (before.slots, before.active.len()) != (now.slots, now.active.len()) {
                self.steps.clear();
            }
        }
        self.steps.retain(|id, _| now.active.iter().any(|own| own.id == *id));
        for experiment in &now.active {
            let steps = self.steps.entry(experiment.id).or_default();
            // An extension lowers the share.
            steps.retain(|(_, done)| *done <= experiment.done);
            if steps.back().is_none_or(|(_, done)| *done < experiment.done) {
                steps.push_back((now.seconds, experiment.done));
            }
            steps.drain(..steps.len().saturating_sub(KEPT));
        }
        self.before = Some(now);
    }

    fn pace(&self, id: u64) -> Option<f64> {
        let steps = self.steps.get(&id).filter(|steps| steps.len() > 1)?;
        let (first, last) = (steps.front()?, steps.back()?);
        Some((last.1 - first.1) / (last.0 - first.0))
    }
}

impl Series {
    fn add(&mut self, second: Sample, period: Period) {
        self.open.push(second);
        if self.open.len() == period.seconds_in_sample() {
            self.samples.extend(Sample::mean(&std::mem::take(&mut self.open)));
            self.samples.drain(..self.samples.len().saturating_sub(KEPT));
        }
    }
}

impl Sample {
    fn between(before: &Cluster, now: &Cluster) -> Self {
        let seconds = (now.seconds - before.seconds).max(0.5);
        let rate = |before: u64, now: u64| now.saturating_sub(before) as f64 / seconds;
        Self {
            seconds: now.seconds,
            evaluations: rate(before.totals.evaluations, now.totals.evaluations),
            simulations: rate(before.totals.simulations, now.totals.simulations),
            slots: now.slots as f64,
            busy_slots: now.busy_slots as f64,
        }
    }

    /// It has the time of the last.
    pub(super) fn mean(samples: &[Self]) -> Option<Self> {
        let mean =
            |of: fn(&Self) -> f64| samples.iter().map(of).sum::<f64>() / samples.len() as f64;
        Some(Self {
            seconds: samples.last()?.seconds,
            evaluations: mean(|own| own.evaluations),
            simulations: mean(|own| own.simulations),
            slots: mean(|own| own.slots),
            busy_slots: mean(|own| own.busy_slots),
        })
    }
}

fn lock(history: &Mutex<History>) -> MutexGuard<'_, History> {
    history.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use evoherd_coordinator::ActiveExperiment;

    use super::*;

    fn second(number: u64, slots: u64, done: f64) -> Cluster {
        let active =
            vec![ActiveExperiment { id: 1, done, evaluations: 0, failures: 0, slot_seconds: 0.0 }];
        let mut cluster = Cluster { seconds: number as f64, slots, active, ..Cluster::default() };
        cluster.totals.evaluations = 7 * number;
        cluster
    }

    #[test]
    fn each_period_is_covered_by_a_bounded_number_of_means() {
        let sampler = Sampler::default();
        (0..=100_000).for_each(|number| lock(&sampler.0).add(second(number, 2, 0.0)));
        for (period, seconds) in Period::ALL.into_iter().zip([180.0, 3600.0, 86_400.0]) {
            let samples = sampler.samples(period);
            assert!(samples.len() <= KEPT + 1 && samples.iter().all(|own| own.evaluations == 7.0));
            assert!(((100_000.0 - samples[0].seconds) / seconds - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn the_pace_is_that_of_the_slots_that_are_left() {
        let mut history = History::default();
        (0..50).for_each(|number| history.add(second(number, 8, number as f64 / 128.0)));
        assert_eq!(history.pace(1), Some(8.0 / 1024.0));
        (0..5).for_each(|later| history.add(second(50 + later, 1, 0.5 + later as f64 / 1024.0)));
        assert_eq!(history.pace(1), Some(1.0 / 1024.0));
    }
}
