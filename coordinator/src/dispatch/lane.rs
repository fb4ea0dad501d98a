//! Waiting work, and what it is measured to cost.

use std::collections::{BTreeMap, VecDeque};

use evoherd_shared::experiment::{Need, Requirement};
use evoherd_shared::scores::Columns;

use super::blame::Trial;
use super::evidence::Evidence;
use super::health::WorkerHealths;
use super::pace::Workload;
use super::rationing::Ration;
use super::worker::Lease;
use super::{Job, LaneSetup, ProblemKey, Span, TicketId, Time, WorkerId};

/// What work is charged, in seconds, until it has been measured.
const UNKNOWN_COST: f64 = 0.1;

pub(super) struct Lane {
    pub(super) experiment: u64,
    pub(super) need: Need,
    pub(super) key: ProblemKey,
    pub(super) columns: Columns,
    pub(super) request_size: Option<usize>,
    pub(super) allows_copies: bool,
    pub(super) simulation_bytes: usize,
    pub(super) file_bytes: usize,
    pub(super) opens_at: Time,
    /// How many of its tickets are open, and how many jobs they have, settled or not.
    pub(super) tickets: usize,
    pub(super) asked: usize,
    /// How many batches of its work are out, and how many witnesses.
    pub(super) leases: usize,
    pub(super) witnesses_out: usize,
    /// How many of those batches another worker has scored already.
    pub(super) beaten_leases: usize,
    /// The slot seconds that copies may still waste.
    pub(super) copy_credit: f64,
    pub(super) workload: Workload,
    /// It is worked out anew whenever work is given out.
    pub(super) ration: Option<Ration>,
    /// When a worker that is not slow last answered.
    pub(super) moved_at: Time,
    /// The seconds that one simulation takes.
    pub(super) cost: Option<f64>,
    /// How many simulations that figure rests on.
    pub(super) measured: usize,
    /// The seconds that the latest failures took each.
    pub(super) failure_cost: Option<f64>,
    /// The jobs in the three queues that follow.
    pub(super) queued: usize,
    pub(super) fresh: VecDeque<Span>,
    /// Single jobs that have failed before. They go first.
    pub(super) retries: VecDeque<Span>,
    /// Suspected of taking workers down, so each runs as a worker's only work.
    pub(super) quarantine: VecDeque<Span>,
    /// When a lost worker was last held against one of its jobs.
    pub(super) blamed_at: Option<Time>,
    /// When a lost worker last added to the quarantine.
    pub(super) suspected_at: Time,
    /// Single jobs that become retries at these times.
    pub(super) resting: BTreeMap<Time, Vec<Span>>,
    /// Single jobs that wait for evidence on whose fault their failure was.
    pub(super) parked: BTreeMap<Job, Span>,
    /// Untried jobs that no run has asked for yet, and that may serve as evidence.
    pub(super) spares: Vec<Span>,
    /// What is known of each unsettled job that has failed.
    pub(super) trials: BTreeMap<Job, Trial>,
    pub(super) healths: WorkerHealths,
    pub(super) evidence: Evidence,
}

impl Lane {
    pub(super) fn new(setup: LaneSetup, cost: Option<f64>) -> Self {
        let [fresh, retries, quarantine] = Default::default();
        Self {
            evidence: Evidence::new(&setup),
            experiment: setup.experiment,
            need: setup.need,
            key: setup.key,
            columns: setup.columns,
            request_size: setup.request_size,
            allows_copies: setup.allows_copies,
            simulation_bytes: setup.simulation_bytes,
            file_bytes: setup.file_bytes,
            opens_at: setup.opens_at,
            tickets: 0,
            asked: 0,
            leases: 0,
            witnesses_out: 0,
            beaten_leases: 0,
            copy_credit: 0.0,
            workload: Workload::default(),
            ration: None,
            moved_at: Time::ZERO,
            cost,
            measured: 0,
            failure_cost: None,
            queued: 0,
            fresh,
            retries,
            quarantine,
            blamed_at: None,
            suspected_at: Time::ZERO,
            resting: BTreeMap::new(),
            parked: BTreeMap::new(),
            spares: Vec::new(),
            trials: BTreeMap::new(),
            healths: WorkerHealths::default(),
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
        self.resting.values_mut().for_each(|spans| spans.retain(|span| keep(span.ticket)));
        self.parked.retain(|job, _| keep(job.ticket));
        self.spares.retain(|span| keep(span.ticket));
        self.trials.retain(|job, _| keep(job.ticket));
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

    /// How many calls of its simulator score this many genomes.
    pub(super) fn calls(&self, count: usize) -> usize {
        count.div_ceil(self.request_size.unwrap_or(1))
    }

    /// Whether a user's evaluator scores it.
    pub(super) fn is_custom(&self) -> bool {
        matches!(self.need.requirement, Requirement::Evaluator(_))
    }

    /// Whether nothing is out or will go out, so that no evidence comes by itself.
    pub(super) fn is_quiet(&self) -> bool {
        self.leases == self.beaten_leases && self.queued == 0 && self.resting.is_empty()
    }

    pub(super) fn note_lease_ended(&mut self, worker: WorkerId, lease: &Lease) {
        if lease.witness.is_some() {
            self.witnesses_out -= 1;
        } else {
            self.leases -= 1;
            self.beaten_leases -= usize::from(lease.is_beaten);
        }
        self.healths.note_lease_ended(worker, lease.batch);
    }

    /// Takes up to `retries` of the retries that `may_take`, and then fresh jobs up to `size` in all.
    pub(super) fn take(
        &mut self,
        (size, retries): (usize, usize),
        may_take: impl Fn(&Trial) -> bool,
    ) -> Vec<Span> {
        let (mut spans, mut position) = (Vec::new(), 0);
        while spans.len() < retries
            && let Some(span) = self.retries.get(position)
        {
            if self.trials.get(&span.first()).is_none_or(&may_take) {
                spans.extend(self.retries.remove(position));
            } else {
                position += 1;
            }
        }
        self.queued -= spans.len();
        let mut wanted = size.saturating_sub(spans.len()) as u32;
        while wanted > 0
            && let Some(span) = take_first(&mut self.fresh, wanted)
        {
            wanted -= span.count;
            self.queued -= span.count as usize;
            spans.push(span);
        }
        spans
    }

    pub(super) fn take_quarantined(&mut self) -> Option<Span> {
        take_first(&mut self.quarantine, 1).inspect(|_| self.queued -= 1)
    }
}

fn take_first(queue: &mut VecDeque<Span>, count: u32) -> Option<Span> {
    let taken = queue.front_mut()?.split_off(count);
    queue.pop_front_if(|rest| rest.count == 0);
    Some(taken)
}
