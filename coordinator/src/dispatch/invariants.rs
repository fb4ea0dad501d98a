//! What must hold between any two events. Tests check it at every step.

use std::collections::{BTreeMap, BTreeSet};

use super::copies::Twin;
use super::lane::Lane;
use super::worker::Room;
use super::{BatchId, Dispatcher, Job, Span, TicketId, Time, WorkerId};

impl Dispatcher {
    pub(crate) fn check(&self) {
        self.check_books();
        self.check_jobs();
    }

    pub(crate) fn is_witness(&self, worker: WorkerId, batch: BatchId) -> bool {
        let mut leases = self.workers.get(&worker).into_iter().flat_map(|worker| &worker.leases);
        leases.any(|lease| lease.batch == batch && lease.witness.is_some())
    }

    pub(crate) fn is_copy(&self, worker: WorkerId, batch: BatchId) -> bool {
        let lease = self.workers.get(&worker).and_then(|worker| worker.lease(batch));
        lease.is_some_and(|lease| matches!(lease.twin, Some(Twin::Copy(..))))
    }

    /// The ticket of each job of a batch.
    pub(crate) fn tickets_in(&self, worker: WorkerId, batch: BatchId) -> Vec<TicketId> {
        let lease = self.workers.get(&worker).and_then(|worker| worker.lease(batch));
        let spans = lease.into_iter().flat_map(|lease| &lease.spans);
        spans.flat_map(|span| span.jobs()).map(|job| job.ticket).collect()
    }

    pub(crate) fn open_tickets(&self) -> BTreeSet<TicketId> {
        self.tickets.keys().collect()
    }

    /// No slot is idle beside work that it could take. It holds after [`Dispatcher::assign`].
    pub(crate) fn check_assigned(&self, now: Time) {
        for lane in self.lanes.values().filter(|lane| !lane.fresh.is_empty()) {
            for (id, worker) in self.workers.iter().filter(|(id, _)| self.reserved != Some(**id)) {
                let is_wasted = worker.idle_slots() > 0
                    && self.may_serve(*id, lane, now)
                    && !self.is_rationed(*id, lane);
                assert!(!is_wasted, "a slot of {id:?} is idle beside work");
            }
        }
    }

    /// The counts and indexes agree with the queues and leases.
    pub(super) fn check_books(&self) {
        let Self { workers, lanes, shares, with_room, .. } = self;
        for (id, lane) in lanes {
            assert_eq!(lane.queued, queued(lane).map(|span| span.count as usize).sum::<usize>());
            assert!(queued(lane).all(|span| span.count > 0));
            let blamed = queued(lane).any(|span| span.losses > 0);
            assert!(!blamed || lane.is_custom(), "built-in work was blamed");
            let turns = shares[&lane.experiment].ready.iter().filter(|ready| *ready == id).count();
            assert_eq!(turns, usize::from(lane.queued > 0), "the turns of {id:?}");
            let tickets = || self.tickets.values().filter(|open| open.lane == *id);
            let asked = tickets().map(|open| open.ticket.jobs()).sum();
            assert_eq!((lane.tickets, lane.asked), (tickets().count(), asked));
            let leases = workers.values().flat_map(|worker| &worker.leases);
            let (witnesses, work): (Vec<_>, Vec<_>) =
                leases.filter(|lease| lease.lane == *id).partition(|lease| lease.witness.is_some());
            assert_eq!((lane.leases, lane.witnesses_out), (work.len(), witnesses.len()));
            assert_eq!(lane.beaten_leases, work.iter().filter(|lease| lease.is_beaten).count());
            let is_waiting = !lane.parked.is_empty() || !lane.resting.is_empty();
            assert!(!is_waiting || self.troubled.contains(id), "nobody sees to {id:?}");
        }
        assert_eq!(shares.values().map(|share| share.lanes).sum::<usize>(), lanes.len());
        assert!(shares.values().all(|share| share.used.is_finite()));
        for (id, worker) in workers {
            assert!(worker.leases.len() <= 2 * worker.greeting.slots, "{id:?} holds too much");
            let journeys = worker.leases.iter().filter_map(|lease| lease.journey);
            assert_eq!(worker.travelling, journeys.map(|(bytes, _)| bytes).sum::<usize>());
            for lease in &worker.leases {
                assert!(lease.count > 0);
                let suspect = lease.spans.iter().any(|span| span.losses >= 2);
                let is_alone = (worker.leases.len(), lease.count) == (1, 1);
                assert!(!suspect || is_alone, "a suspect has company");
            }
        }
        for room in [Room::Idle, Room::Ahead] {
            let expected = workers.iter().filter(|(_, worker)| worker.room() == Some(room));
            assert!(expected.map(|(id, _)| id).eq(&with_room[room as usize]));
        }
        assert_eq!(self.slots, workers.values().map(|worker| worker.greeting.slots).sum::<usize>());
        let idle_slots = workers.values().map(|worker| worker.idle_slots());
        assert_eq!(self.idle_slots, idle_slots.sum::<usize>());
    }

    /// Each unsettled job is in one queue, or with as many workers as its ticket says.
    fn check_jobs(&self) {
        let leases = self.workers.values().flat_map(|worker| &worker.leases);
        let leased = leases.flat_map(|lease| &lease.spans).filter(|span| self.is_open(span.ticket));
        let mut places = BTreeMap::<Job, u32>::new();
        let waiting = self.lanes.values().flat_map(|lane| {
            let tried = lane.resting.values().flatten().chain(lane.parked.values());
            queued(lane).chain(tried).chain(&lane.spares)
        });
        let claimed = self.claims.jobs().filter(|job| self.is_open(job.ticket));
        for job in waiting.chain(leased).flat_map(|span| span.jobs()).chain(claimed) {
            *places.entry(job).or_default() += 1;
        }
        let mut unsettled = BTreeMap::<TicketId, u32>::new();
        for (job, count) in &places {
            let shared = self.tickets[job.ticket].shared.get(&job.index);
            assert_eq!(*count, shared.map_or(1, |shared| shared.holders), "the places of {job:?}");
            let is_settled = shared.is_some_and(|shared| shared.settled);
            *unsettled.entry(job.ticket).or_default() += u32::from(!is_settled);
        }
        for (id, open) in &self.tickets {
            assert_eq!(unsettled.get(&id), Some(&open.unsettled), "a job is nowhere");
        }
        let mut tried = self.lanes.values().flat_map(|lane| lane.trials.keys());
        assert!(tried.all(|job| places.contains_key(job)), "tries outlive their job");
    }
}

fn queued(lane: &Lane) -> impl Iterator<Item = &Span> {
    lane.fresh.iter().chain(&lane.retries).chain(&lane.quarantine)
}
