//! Queued work, and what it is measured to cost.

use std::collections::{BTreeMap, VecDeque};

use evoherd_shared::experiment::Requirement;

use super::{Job, LaneId, Span};

/// What work is charged, in seconds, until it has been measured.
const UNKNOWN_COST: f64 = 0.1;
/// The slot seconds that an experiment may catch up on after it had nothing queued.
const CREDIT: f64 = 1.0;

/// One experiment's claim on the workers. The one that has used least goes next.
#[derive(Default)]
pub(super) struct Share {
    /// In slot seconds.
    pub(super) used: f64,
    /// Its lanes that have work queued, in turn.
    pub(super) ready: VecDeque<LaneId>,
    pub(super) lanes: usize,
    /// The last cost measured, as a first guess for a new lane.
    pub(super) cost: Option<f64>,
}

impl Share {
    pub(super) fn wake(&mut self, lane: LaneId, virtual_time: f64) {
        if self.ready.is_empty() {
            self.used = self.used.max(virtual_time - CREDIT);
        }
        self.ready.push_back(lane);
    }
}

pub(super) struct Lane {
    pub(super) experiment: u64,
    pub(super) requirement: Requirement,
    pub(super) bytes: usize,
    /// Seconds for one simulation.
    pub(super) cost: Option<f64>,
    /// How many simulations that figure rests on.
    pub(super) measured: usize,
    /// In all three queues.
    pub(super) queued: usize,
    pub(super) fresh: VecDeque<Span>,
    /// Single simulations that have failed before. They go first.
    pub(super) retries: VecDeque<Span>,
    /// Suspected of taking workers down, so each runs as a worker's only work.
    pub(super) quarantine: VecDeque<Span>,
    pub(super) tries: BTreeMap<Job, u8>,
}

impl Lane {
    pub(super) fn new(
        experiment: u64,
        requirement: Requirement,
        bytes: usize,
        cost: Option<f64>,
    ) -> Self {
        let [fresh, retries, quarantine] = Default::default();
        Self {
            experiment,
            requirement,
            bytes,
            cost,
            measured: 0,
            queued: 0,
            fresh,
            retries,
            quarantine,
            tries: BTreeMap::new(),
        }
    }

    pub(super) fn push_fresh(&mut self, span: Span) {
        self.queued += span.count as usize;
        self.fresh.push_back(span);
    }

    pub(super) fn measure(&mut self, count: u32, seconds: f64) {
        let (count, cost) = (count as usize, seconds / f64::from(count));
        self.measured = self.measured.saturating_add(count);
        let weight = (count as f64 / self.measured as f64).max(0.2);
        self.cost = Some(self.cost.map_or(cost, |old| old + weight * (cost - old)).max(1e-10));
    }

    /// The slot seconds that `count` simulations should take.
    pub(super) fn expected(&self, count: usize) -> f64 {
        self.cost.unwrap_or(UNKNOWN_COST) * count as f64
    }

    /// Takes up to `size` simulations, passing over the retries that `avoid` names.
    pub(super) fn take(&mut self, size: usize, avoid: &[Job]) -> Vec<Span> {
        let (mut spans, mut wanted, mut passed) = (Vec::new(), size as u32, 0);
        while wanted > 0
            && let Some(&span) = self.retries.get(passed)
        {
            if avoid.contains(&span.first()) {
                passed += 1;
            } else {
                spans.extend(self.retries.remove(passed));
                wanted -= 1;
            }
        }
        while wanted > 0
            && let Some(span) = take_front(&mut self.fresh, wanted)
        {
            wanted -= span.count;
            spans.push(span);
        }
        self.queued -= size - wanted as usize;
        spans
    }

    pub(super) fn take_quarantined(&mut self) -> Option<Span> {
        take_front(&mut self.quarantine, 1).inspect(|_| self.queued -= 1)
    }
}

fn take_front(queue: &mut VecDeque<Span>, count: u32) -> Option<Span> {
    let front = queue.front_mut()?.split_off(count);
    queue.pop_front_if(|rest| rest.count == 0);
    Some(front)
}
