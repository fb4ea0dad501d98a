//! Queued work, and what it is measured to cost.

use std::collections::{BTreeMap, VecDeque};

use evoherd_shared::experiment::{Need, Requirement};

use super::{Job, Span, TicketId, Time, WorkerId};

/// What work is charged, in seconds, until it has been measured.
const UNKNOWN_COST: f64 = 0.1;

pub(super) struct Lane {
    pub(super) experiment: u64,
    pub(super) need: Need,
    /// How many of its tickets are open.
    pub(super) tickets: usize,
    /// What one simulation adds to a batch.
    pub(super) bytes: usize,
    /// Seconds for one simulation.
    pub(super) cost: Option<f64>,
    /// How many simulations that figure rests on.
    pub(super) measured: usize,
    /// The jobs in all three queues.
    pub(super) queued: usize,
    pub(super) fresh: VecDeque<Span>,
    /// Single simulations that have failed before. They go first.
    pub(super) retries: VecDeque<Span>,
    /// Suspected of taking workers down, so each runs as a worker's only work.
    pub(super) quarantine: VecDeque<Span>,
    /// When a lost worker last added to the quarantine.
    pub(super) suspected_at: Time,
    pub(super) tries: BTreeMap<Job, Tries>,
}

/// The failures of a job that is not yet given up.
#[derive(Default)]
pub(super) struct Tries {
    pub(super) counted: usize,
    /// The workers on which it met an evaluator that has yet to show that it works at all.
    pub(super) exits: Vec<WorkerId>,
}

/// Which of a lane's work a worker is to get.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    Any,
    Fresh,
    /// The retry at this position.
    Retry(usize),
}

impl Lane {
    pub(super) fn new(experiment: u64, need: Need, bytes: usize, cost: Option<f64>) -> Self {
        let [fresh, retries, quarantine] = Default::default();
        Self {
            experiment,
            need,
            tickets: 0,
            bytes,
            cost,
            measured: 0,
            queued: 0,
            fresh,
            retries,
            quarantine,
            suspected_at: Time::ZERO,
            tries: BTreeMap::new(),
        }
    }

    pub(super) fn push_fresh(&mut self, span: Span) {
        self.queued += span.count as usize;
        self.fresh.push_back(span);
    }

    /// Drops the work of every ticket that is not to be kept.
    pub(super) fn retain(&mut self, keep: impl Fn(TicketId) -> bool) {
        self.queued = 0;
        for queue in [&mut self.fresh, &mut self.retries, &mut self.quarantine] {
            queue.retain(|span| keep(span.ticket));
            self.queued += queue.iter().map(|span| span.count as usize).sum::<usize>();
        }
        self.tries.retain(|job, _| keep(job.ticket));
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

    pub(super) fn evaluator(&self) -> Option<&str> {
        match &self.need.requirement {
            Requirement::Evaluator(name) => Some(name),
            Requirement::BuiltIn { .. } => None,
        }
    }

    pub(super) fn exited_on(&self, span: &Span, worker: WorkerId) -> bool {
        self.tries.get(&span.first()).is_some_and(|tries| tries.exits.contains(&worker))
    }

    /// Takes up to `size` simulations.
    pub(super) fn take(&mut self, size: usize, choice: Choice) -> Vec<Span> {
        let (retries, size) = match choice {
            Choice::Any => (0..size.min(self.retries.len()), size),
            Choice::Fresh => (0..0, size),
            Choice::Retry(position) => (position..position + 1, 1),
        };
        let mut spans: Vec<_> = self.retries.drain(retries).collect();
        let mut wanted = (size - spans.len()) as u32;
        while wanted > 0
            && let Some(span) = take_at(&mut self.fresh, 0, wanted)
        {
            wanted -= span.count;
            spans.push(span);
        }
        self.queued -= size - wanted as usize;
        spans
    }

    pub(super) fn take_quarantined(&mut self, position: usize) -> Option<Span> {
        take_at(&mut self.quarantine, position, 1).inspect(|_| self.queued -= 1)
    }
}

fn take_at(queue: &mut VecDeque<Span>, position: usize, count: u32) -> Option<Span> {
    let taken = queue.get_mut(position)?.split_off(count);
    if queue[position].count == 0 {
        queue.remove(position);
    }
    Some(taken)
}
