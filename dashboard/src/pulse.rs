//! The cluster's last minutes, sampled once a second so that a page opens with them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use evoherd_coordinator::{Cluster, Engine, Mode};
use tokio::time::MissedTickBehavior;

pub(super) const SECONDS_KEPT: usize = 180;

/// What happened since the beat before.
#[derive(Clone, Copy)]
pub(super) struct Beat {
    /// Since the coordinator started.
    pub(super) seconds: f64,
    /// Each second.
    pub(super) evaluations: f64,
    pub(super) simulations: f64,
    pub(super) slots: f64,
    pub(super) busy_slots: f64,
}

#[derive(Default)]
pub(super) struct Pulse(Arc<Mutex<VecDeque<Beat>>>);

impl Pulse {
    pub(super) fn start(engine: Engine) -> Self {
        let pulse = Self::default();
        if matches!(engine.mode(), Mode::ReadOnly) {
            return pulse;
        }
        let beats = Arc::downgrade(&pulse.0);
        tokio::spawn(async move {
            let mut clock = tokio::time::interval(Duration::from_secs(1));
            clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
            let mut before = None;
            loop {
                clock.tick().await;
                let (Ok(now), Some(beats)) = (engine.cluster().await, beats.upgrade()) else {
                    return;
                };
                let mut beats = lock(&beats);
                beats.extend(before.as_ref().map(|before| Beat::between(before, &now)));
                if beats.len() > SECONDS_KEPT {
                    beats.pop_front();
                }
                before = Some(now);
            }
        });
        pulse
    }

    /// Oldest first.
    pub(super) fn beats(&self) -> Vec<Beat> {
        lock(&self.0).iter().copied().collect()
    }
}

impl Beat {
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

fn lock(beats: &Mutex<VecDeque<Beat>>) -> MutexGuard<'_, VecDeque<Beat>> {
    beats.lock().unwrap_or_else(PoisonError::into_inner)
}
