//! The cluster at a glance, for people and for metrics.

use evoherd_shared::status::{State, WorkerStatus};
use serde::Serialize;

use super::reactor::Reactor;
use super::{Bar, BarKind, Timeline};

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    /// Since the coordinator started.
    pub seconds: f64,
    pub workers: u64,
    pub slots: u64,
    pub busy_slots: u64,
    /// Those that no worker has yet.
    pub queued_simulations: u64,
    /// The slot time that they are expected to take.
    pub queued_seconds: f64,
    pub active_runs: u64,
    /// Runs of active experiments that wait for memory or for more slots.
    pub waiting_runs: u64,
    /// How many are in each state.
    pub experiments: Vec<(State, u64)>,
    pub totals: Totals,
}

/// Since the coordinator started. They only rise.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Totals {
    pub evaluations: u64,
    pub generations: u64,
    pub simulations: u64,
    pub cache_hits: u64,
    pub retries: u64,
    pub failures: u64,
    pub batches: u64,
    pub lost_batches: u64,
    pub lost_workers: u64,
    pub commits: u64,
    pub slot_seconds: f64,
    pub commit_seconds: f64,
}

const STATES: [State; 6] = [
    State::Waiting,
    State::Running,
    State::Paused,
    State::Finished,
    State::Failed,
    State::Cancelled,
];

impl Reactor {
    pub(super) fn workers(&self) -> Vec<WorkerStatus> {
        let now = self.now();
        let known = self
            .links
            .iter()
            .filter_map(|(id, link)| Some((id, link, self.dispatcher.worker(*id)?)));
        let statuses = known.map(|(id, link, worker)| {
            let hello = &link.worker.hello;
            let slot_seconds =
                now.saturating_sub(link.joined).as_secs_f64() * f64::from(hello.slots);
            WorkerStatus {
                id: id.0,
                name: hello.name.clone(),
                address: link.worker.address.clone(),
                version: hello.version.clone(),
                slots: hello.slots,
                busy: worker.busy_slots() as u32,
                simulations: link.simulations,
                utilisation: (link.slot_seconds / slot_seconds.max(1e-9)).min(1.0),
                draining: worker.draining,
                evaluators: hello.evaluators.clone(),
                broken: worker.broken.clone(),
            }
        });
        statuses.collect()
    }

    pub(super) fn cluster(&self) -> Cluster {
        let (queued_simulations, queued_seconds) = self.dispatcher.backlog();
        let count = |state| {
            self.listed.values().filter(|progress| progress.borrow().state == state).count() as u64
        };
        Cluster {
            seconds: self.now().as_secs_f64(),
            workers: self.links.len() as u64,
            slots: self.links.values().map(|link| u64::from(link.worker.hello.slots)).sum(),
            busy_slots: self
                .links
                .keys()
                .filter_map(|id| self.dispatcher.worker(*id))
                .map(|worker| worker.busy_slots() as u64)
                .sum(),
            queued_simulations,
            queued_seconds,
            active_runs: self.active.values().map(|experiment| experiment.active_runs as u64).sum(),
            waiting_runs: self
                .active
                .values()
                .map(|experiment| experiment.pending.len() as u64)
                .sum(),
            experiments: STATES.map(|state| (state, count(state))).to_vec(),
            totals: self.totals,
        }
    }

    pub(super) fn timeline(&self) -> Timeline {
        let now = self.now();
        self.recorder.timeline(now, |id| {
            let started =
                self.dispatcher.worker(id).into_iter().flat_map(|worker| worker.started());
            let bar = |(lane, count, sent_at)| {
                Some(Bar::unanswered(
                    BarKind::Running,
                    self.problems.get(&lane)?.experiment,
                    count,
                    sent_at,
                    now,
                ))
            };
            started.filter_map(bar).collect()
        })
    }
}
