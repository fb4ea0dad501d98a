//! Which worker scores what, as a synchronous state machine.
//!
//! Events and the time go in, and [`Command`]s come out. It knows no run and no problem: work is
//! [`Ticket`]s. Until a job is scored, given up or cancelled, it either waits in one place of its
//! lane or is with one or more workers, and only its first score counts.

mod answers;
mod assign;
mod blame;
mod capacity;
mod choice;
mod claims;
mod copies;
mod evidence;
mod health;
#[cfg(test)]
mod invariants;
mod lane;
mod losses;
mod messages;
mod pace;
mod presence;
mod rationing;
mod requests;
mod share;
mod span;
mod spares;
#[cfg(test)]
mod tests;
mod ticket;
mod witnesses;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use slotmap::SlotMap;

pub(crate) use capacity::{Capacity, Offer};
pub(crate) use evidence::Witness;
pub(crate) use messages::{
    Accepted, Answer, Command, FailedJob, Failure, Greeting, Held, LaneSetup, ProblemKey, Scored,
    WrongSize,
};
pub(crate) use span::{Job, Span};
pub(crate) use ticket::{Packed, Ticket, TicketId};
pub(crate) use worker::Worker;

use claims::Claims;
use copies::Looks;
use lane::Lane;
use share::Share;
use ticket::OpenTicket;
use worker::{Lease, Room};

/// The time since the coordinator started.
pub(crate) type Time = Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct WorkerId(pub(crate) u64);

/// The work of one problem of one experiment. An id is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneId(pub(crate) u64);

/// Ids rise, so they also say which of two things happened first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BatchId(pub(crate) u64);

#[derive(Default)]
pub(crate) struct Dispatcher {
    workers: BTreeMap<WorkerId, Worker>,
    lanes: BTreeMap<LaneId, Lane>,
    tickets: SlotMap<TicketId, OpenTicket>,
    claims: Claims,
    capacity: Capacity,
    /// Each experiment's share.
    shares: BTreeMap<u64, Share>,
    /// The workers that have each kind of [`Room`], so that no event looks at them all.
    with_room: [BTreeSet<WorkerId>; 2],
    /// The lanes that may have failed work or a witness to see to, for the same reason.
    troubled: BTreeSet<LaneId>,
    idle_slots: usize,
    slots: usize,
    /// The worker that gets no more work, so that it empties for a job that must run alone.
    reserved: Option<WorkerId>,
    /// The seconds of a round trip, over all workers. It rises when the machines are too busy for
    /// their messages.
    mean_trip: f64,
    looks: Looks,
    last_batch: BatchId,
    last_tick: Time,
    /// After the coordinator stood still, losses are not blamed until then.
    excused_until: Time,
    commands: Vec<Command>,
}

impl Dispatcher {
    pub(crate) fn open_lane(&mut self, id: LaneId, setup: LaneSetup) {
        let share = self.shares.entry(setup.experiment).or_default();
        share.lanes += 1;
        share.has_scored |= setup.has_scored;
        self.lanes.insert(id, Lane::new(setup, share.cost));
        self.troubled.insert(id);
    }

    /// Its tickets must all be closed.
    pub(crate) fn close_lane(&mut self, id: LaneId) {
        let lane = self.lanes.remove(&id).expect("the lane is open");
        assert_eq!(lane.tickets, 0, "a lane was closed with work in it");
        let share = self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
        share.lanes -= 1;
        if share.lanes == 0 {
            self.shares.remove(&lane.experiment);
        }
        self.troubled.remove(&id);
        if lane.leases > 0 || lane.witnesses_out > 0 {
            self.withdraw(|lease, _| lease.lane == id);
        }
    }

    /// Queues a ticket, which has at least one job. It closes when all have been scored or given up.
    pub(crate) fn open_ticket(&mut self, lane: LaneId, ticket: Ticket) -> TicketId {
        let work = self.add_ticket(lane, ticket);
        self.queue_work(lane, work);
        work.ticket
    }

    /// Closes tickets whose scores nobody wants any more. A batch that holds nothing else is
    /// withdrawn, and keeps its slot until the worker answers.
    pub(crate) fn cancel(&mut self, tickets: &[TicketId]) {
        if tickets.is_empty() {
            return;
        }
        let lanes = BTreeSet::from_iter(tickets.iter().map(|ticket| self.close_ticket(*ticket)));
        for &id in &lanes {
            let lane = self.lanes.get_mut(&id).expect("a ticket's lane is open");
            lane.retain(|ticket| self.tickets.contains_key(ticket));
            self.note_queue(id);
        }
        self.withdraw(|lease, tickets| {
            let is_wanted = lease.spans.iter().any(|span| tickets.contains_key(span.ticket));
            lanes.contains(&lease.lane) && lease.witness.is_none() && !is_wanted
        });
    }

    /// The commands that events have caused since the last call.
    pub(crate) fn poll_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
    }

    /// When [`Dispatcher::assign`] next has something to do even if no event comes, apart from what
    /// can wait for a tick.
    pub(crate) fn next_wake(&self) -> Option<Time> {
        let resting =
            self.troubled.iter().filter_map(|id| self.lanes[id].resting.first_key_value());
        resting.map(|(due, _)| *due).chain(self.next_look()).min()
    }

    pub(crate) fn worker(&self, id: WorkerId) -> Option<&Worker> {
        self.workers.get(&id)
    }

    pub(crate) fn capacity(&self) -> &Capacity {
        &self.capacity
    }

    pub(crate) fn is_open(&self, ticket: TicketId) -> bool {
        self.tickets.contains_key(ticket)
    }

    /// Whether any of an open ticket's jobs has gone to a worker, or may be with one from before.
    pub(crate) fn has_begun(&self, ticket: TicketId) -> bool {
        let open = &self.tickets[ticket];
        open.has_been_sent
            || (open.unsettled as usize) < open.ticket.jobs()
            || self.claims.jobs().any(|job| job.ticket == ticket)
    }

    /// The simulations that no worker has yet, and the slot seconds that they are expected to take.
    pub(crate) fn backlog(&self) -> (u64, f64) {
        self.lanes.values().fold((0, 0.0), |(count, seconds), lane| {
            (count + lane.queued as u64, seconds + lane.expected(lane.queued))
        })
    }

    fn lane(&mut self, id: LaneId) -> &mut Lane {
        self.lanes.get_mut(&id).expect("the lane is open")
    }

    fn withdraw(&mut self, is_chosen: impl Fn(&Lease, &SlotMap<TicketId, OpenTicket>) -> bool) {
        for (&worker, state) in &mut self.workers {
            for lease in state.leases.iter_mut().filter(|lease| is_chosen(lease, &self.tickets)) {
                if !std::mem::replace(&mut lease.withdrawn, true) && state.away_until.is_none() {
                    self.commands.push(Command::Withdraw { worker, batch: lease.batch });
                }
            }
        }
    }

    fn take_lease(&mut self, id: WorkerId, batch: BatchId) -> Option<Lease> {
        let lease = self.workers.get_mut(&id)?.take_lease(batch)?;
        if let Some(lane) = self.lanes.get_mut(&lease.lane) {
            lane.note_lease_ended(id, &lease);
        }
        self.note_room(id);
        self.look_for_late_work_soon();
        Some(lease)
    }

    /// Gives all its jobs, which are in no place yet.
    fn add_ticket(&mut self, id: LaneId, ticket: Ticket) -> Span {
        let open = OpenTicket::new(id, ticket);
        let (count, lane) = (open.unsettled, self.lane(id));
        assert!(count > 0, "a ticket has no job");
        lane.tickets += 1;
        lane.asked += count as usize;
        Span::leading(self.tickets.insert(open), count)
    }

    fn queue_work(&mut self, id: LaneId, work: Span) {
        self.queue(id, |lane| lane.push_fresh(work));
        self.claims.note_new_work(self.lanes[&id].key, work.ticket);
    }

    /// Counts jobs as scored or given up.
    fn settle(&mut self, ticket: TicketId, jobs: u32) {
        let open = &mut self.tickets[ticket];
        open.unsettled = open.unsettled.checked_sub(jobs).expect("a job was settled twice");
        if open.unsettled == 0 {
            self.close_ticket(ticket);
        }
    }

    fn close_ticket(&mut self, ticket: TicketId) -> LaneId {
        let OpenTicket { lane, ticket, .. } = self.tickets.remove(ticket).expect("it is open");
        self.lane(lane).asked -= ticket.jobs();
        self.lane(lane).tickets -= 1;
        lane
    }

    /// Adds work to a lane, and gives the lane its turn.
    fn queue(&mut self, id: LaneId, add: impl FnOnce(&mut Lane)) {
        let lane = self.lane(id);
        let was_empty = lane.queued == 0;
        add(lane);
        if was_empty {
            self.note_queue(id);
        }
    }

    /// Puts a lane last in its experiment's turns if it has work queued, and otherwise takes it out.
    fn note_queue(&mut self, id: LaneId) {
        let lane = &self.lanes[&id];
        let share = self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
        share.ready.retain(|ready| *ready != id);
        share.ready.extend((lane.queued > 0).then_some(id));
    }

    fn note_room(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let (idle, own) = (worker.idle_slots(), worker.room());
        self.idle_slots =
            self.idle_slots + idle - std::mem::replace(&mut worker.counted_idle, idle);
        for room in [Room::Idle, Room::Ahead] {
            if own == Some(room) {
                self.with_room[room as usize].insert(id);
            } else {
                self.with_room[room as usize].remove(&id);
            }
        }
    }
}
