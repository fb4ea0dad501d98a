//! What the dispatcher knows of one worker.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use evoherd_shared::experiment::{Need, Requirement};

use super::{BatchId, LaneId, Offer, Span, Time};

pub(crate) struct Worker {
    pub(super) slots: usize,
    pub(super) offer: Offer,
    pub(crate) draining: bool,
    /// Its batches, in the order that they were sent.
    pub(super) leases: VecDeque<Lease>,
    pub(super) heard_at: Time,
    /// The seconds that a batch and its answer spend on the way.
    pub(super) round_trip: Option<f64>,
    /// What it adds to the dispatcher's count of idle slots.
    pub(super) counted_idle: usize,
    /// The evaluators that have scored a genome here.
    pub(super) proven: BTreeSet<String>,
    /// For each other evaluator that has exited, the fingerprints of the genomes that count against it.
    pub(super) exits: BTreeMap<String, BTreeSet<u64>>,
    /// Why each broken evaluator is broken.
    pub(crate) broken: BTreeMap<String, String>,
}

pub(super) struct Lease {
    pub(super) batch: BatchId,
    pub(super) lane: LaneId,
    pub(super) spans: Vec<Span>,
    pub(super) count: u32,
    pub(super) sent_at: Time,
    pub(super) renewed_at: Time,
    /// The slot seconds that its experiment was charged in advance.
    pub(super) expected: f64,
    /// Whether it should end so soon that another batch may wait behind it.
    pub(super) brief: bool,
    /// Whether it is a suspect, and so the worker gets nothing beside it.
    pub(super) alone: bool,
    pub(super) withdrawn: bool,
}

/// Why a worker can take a batch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Room {
    Idle,
    /// Its slots are busy, but a batch that waits there hides the round trip.
    Ahead,
}

impl Worker {
    pub(super) fn new(slots: usize, offer: Offer, now: Time) -> Self {
        let (leases, proven, exits, broken) = Default::default();
        Self {
            slots,
            offer,
            draining: false,
            leases,
            heard_at: now,
            round_trip: None,
            counted_idle: 0,
            proven,
            exits,
            broken,
        }
    }

    pub(crate) fn busy_slots(&self) -> usize {
        self.leases.len().min(self.slots)
    }

    /// The lane, size and time of sending of each batch that a slot should be working on.
    pub(crate) fn started(&self) -> impl Iterator<Item = (LaneId, u32, Time)> {
        self.leases.iter().take(self.slots).map(|lease| (lease.lane, lease.count, lease.sent_at))
    }

    pub(super) fn accepts(&self, need: &Need) -> bool {
        let broken = matches!(&need.requirement, Requirement::Evaluator(name) if self.broken.contains_key(name));
        !self.draining && !broken && self.offer.meets(need)
    }

    pub(super) fn idle_slots(&self) -> usize {
        let closed = self.draining || self.leases.front().is_some_and(|lease| lease.alone);
        if closed { 0 } else { self.slots - self.busy_slots() }
    }

    pub(super) fn room(&self) -> Option<Room> {
        if self.idle_slots() > 0 {
            return Some(Room::Idle);
        }
        let brief = || self.leases.iter().all(|lease| lease.brief);
        (!self.draining && self.leases.len() < 2 * self.slots && brief()).then_some(Room::Ahead)
    }

    /// Follows a fall at once and a rise slowly, since most long trips only waited for a busy core.
    pub(super) fn measure_round_trip(&mut self, trip: Duration) {
        let trip = trip.as_secs_f64();
        self.round_trip =
            Some(self.round_trip.map_or(trip, |old| trip.min(0.95 * old + 0.05 * trip)));
    }
}
