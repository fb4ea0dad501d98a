//! The cluster's last minutes, sampled once a second so that a page opens with them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evoherd_coordinator::{Cluster, Engine, Mode};
use tokio::time::MissedTickBehavior;

pub(super) const SECONDS_KEPT: usize = 180;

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
pub(super) struct Sampler(Arc<Mutex<VecDeque<Sample>>>);

impl Sampler {
    pub(super) fn start(engine: Engine) -> Self {
        let sampler = Self::default();
        if matches!(engine.mode(), Mode::ReadOnly) {
            return sampler;
        }
        let samples = Arc::downgrade(&sampler.0);
        tokio::spawn(async move {
            let mut clock = tokio::time::interval(Duration::from_secs(1));
            clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut before = None;
            loop {
                clock.tick().await;
                let (Ok(now), Some(samples)) = (engine.cluster().await, samples.upgrade()) else {
                    return;
                };
                let mut samples = lock(&samples);
                samples.extend(before.as_ref().map(|before| Sample::between(before, &now)));
                if samples.len() > SECONDS_KEPT {
                    samples.pop_front();
                }
                before = Some(now);
            }
        });
        sampler
    }

    /// The samples, oldest first.
    pub(super) fn samples(&self) -> Vec<Sample> {
        lock(&self.0).iter().copied().collect()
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
}

fn lock(samples: &Mutex<VecDeque<Sample>>) -> MutexGuard<'_, VecDeque<Sample>> {
    samples.lock().unwrap_or_else(PoisonError::into_inner)
}
