//! Which worker scores what, as a synchronous state machine.
//!
//! Events and the time go in, and [`Command`]s come out. It knows no run and no problem: work is
//! [`Ticket`]s. Until a job is scored, given up or cancelled, it is either in one queue or with one
//! or more workers, and only its first score counts.

mod assign;
mod blame;
mod capacity;
#[cfg(test)]
mod invariants;
mod lane;
mod share;
#[cfg(test)]
mod tests;
mod ticket;
mod trial;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use evoherd_proto::SILENCE;
use evoherd_shared::experiment::Need;
use slotmap::SlotMap;

pub(crate) use capacity::{Capacity, Offer};
use lane::Lane;
use share::Share;
use ticket::OpenTicket;
pub(crate) use ticket::{Packed, Ticket, TicketId};
pub(crate) use worker::Worker;
use worker::{Lease, Room};

/// The time since the coordinator started.
pub(crate) type Time = Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct WorkerId(pub(crate) u64);

/// The work of one problem of one experiment. An id is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneId(pub(crate) u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BatchId(pub(crate) u64);

/// Consecutive jobs of one ticket.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub(crate) ticket: TicketId,
    pub(crate) start: u32,
    pub(crate) count: u32,
    /// How often a worker was lost while it ran them.
    losses: u8,
}

/// One simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub(crate) ticket: TicketId,
    pub(crate) index: u32,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Command {
    Send {
        worker: WorkerId,
        batch: BatchId,
        lane: LaneId,
        spans: Vec<Span>,
        packed: Packed,
    },
    Withdraw {
        worker: WorkerId,
        batch: BatchId,
    },
    /// The worker has fallen silent, and has been removed.
    Disconnect {
        worker: WorkerId,
    },
    /// The simulation has failed for good.
    GiveUp {
        lane: LaneId,
        job: Job,
        message: String,
    },
    /// Failed simulations were queued again.
    Retried {
        lane: LaneId,
        count: u32,
    },
    /// A batch was lost, and queued again.
    Lost {
        worker: WorkerId,
        lane: LaneId,
        count: u32,
        sent_at: Time,
    },
    Broken {
        worker: WorkerId,
        evaluator: String,
        message: String,
    },
}

/// A worker's answer to a batch, less the scores themselves.
pub(crate) struct Answer {
    pub(crate) count: usize,
    /// In order of position, each once.
    pub(crate) failures: Vec<Failure>,
    pub(crate) waited: Duration,
    pub(crate) busy: Duration,
}

pub(crate) struct Failure {
    pub(crate) position: u32,
    pub(crate) message: String,
    pub(crate) never_answered: bool,
}

/// What an answer was for.
#[derive(Debug, PartialEq)]
pub(crate) struct Accepted {
    pub(crate) lane: LaneId,
    /// The jobs that it is the first to score.
    pub(crate) scored: Vec<Scored>,
    pub(crate) sent_at: Time,
}

/// Jobs whose scores are consecutive rows of an answer.
#[derive(Debug, PartialEq)]
pub(crate) struct Scored {
    pub(crate) span: Span,
    pub(crate) first_row: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a batch of {sent} genomes was answered with {answered} scores")]
pub(crate) struct WrongSize {
    sent: usize,
    answered: usize,
}

#[derive(Default)]
pub(crate) struct Dispatcher {
    workers: BTreeMap<WorkerId, Worker>,
    lanes: BTreeMap<LaneId, Lane>,
    tickets: SlotMap<TicketId, OpenTicket>,
    capacity: Capacity,
    /// By experiment.
    shares: BTreeMap<u64, Share>,
    /// The workers that have each kind of [`Room`], so that no event looks at them all.
    with_room: [BTreeSet<WorkerId>; 2],
    idle_slots: usize,
    slots: usize,
    /// The worker that gets no more work, so that it empties for a job that must run alone.
    reserved: Option<WorkerId>,
    /// In seconds, over all workers. It rises when the machines are too busy for their messages.
    mean_trip: f64,
    batches: u64,
    last_tick: Time,
    /// After the coordinator stood still, losses are not blamed until then.
    excused_until: Time,
    commands: Vec<Command>,
}

impl Dispatcher {
    /// `bytes` is what one simulation adds to a batch.
    pub(crate) fn open_lane(&mut self, id: LaneId, experiment: u64, need: Need, bytes: usize) {
        let share = self.shares.entry(experiment).or_default();
        share.lanes += 1;
        self.lanes.insert(id, Lane::new(experiment, need, bytes, share.cost));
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
    }

    /// Queues a ticket, which has at least one job. It closes when all have been scored or given up.
    pub(crate) fn open_ticket(&mut self, lane: LaneId, ticket: Ticket) -> TicketId {
        let open = OpenTicket::new(lane, ticket);
        let count = open.unsettled;
        assert!(count > 0, "a ticket has no job");
        let ticket = self.tickets.insert(open);
        self.queue(lane, |lane| {
            lane.tickets += 1;
            lane.push_fresh(Span { ticket, start: 0, count, losses: 0 });
        });
        ticket
    }

    /// Closes tickets whose scores nobody wants any more. A batch that holds nothing else is
    /// withdrawn, and keeps its slot until the worker answers.
    pub(crate) fn cancel(&mut self, tickets: &[TicketId]) {
        let mut lanes = BTreeSet::new();
        for &ticket in tickets {
            lanes.insert(self.close_ticket(ticket));
        }
        for id in &lanes {
            let lane = self.lanes.get_mut(id).expect("a ticket's lane is open");
            lane.retain(|ticket| self.tickets.contains_key(ticket));
            if lane.queued == 0 {
                let share =
                    self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
                share.ready.retain(|ready| ready != id);
            }
        }
        for (&worker, state) in &mut self.workers {
            for lease in state.leases.iter_mut().filter(|lease| lanes.contains(&lease.lane)) {
                let is_wanted =
                    lease.spans.iter().any(|span| self.tickets.contains_key(span.ticket));
                if !is_wanted && !std::mem::replace(&mut lease.withdrawn, true) {
                    self.commands.push(Command::Withdraw { worker, batch: lease.batch });
                }
            }
        }
    }

    pub(crate) fn handle_join(&mut self, id: WorkerId, slots: u32, offer: Offer, now: Time) {
        self.capacity.add(&offer, slots as usize);
        self.workers.insert(id, Worker::new(slots as usize, offer, now));
        self.slots += slots as usize;
        self.note_room(id);
    }

    pub(crate) fn handle_heartbeat(&mut self, id: WorkerId, held: &BTreeSet<BatchId>, now: Time) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.heard_at = now;
        worker
            .leases
            .iter_mut()
            .filter(|lease| held.contains(&lease.batch))
            .for_each(|lease| lease.renewed_at = now);
    }

    pub(crate) fn handle_drain(&mut self, id: WorkerId) {
        if let Some(worker) = self.workers.get_mut(&id).filter(|worker| !worker.draining) {
            worker.draining = true;
            self.capacity.remove(&worker.offer, worker.slots);
            self.note_room(id);
        }
    }

    pub(crate) fn handle_returned(&mut self, id: WorkerId, batch: BatchId, now: Time) {
        if let Some(lease) = self.take_lease(id, batch, now) {
            self.requeue(lease, false);
        }
    }

    /// Gives nothing for an answer that is late, repeated or no longer wanted.
    pub(crate) fn handle_answer(
        &mut self,
        id: WorkerId,
        batch: BatchId,
        answer: Answer,
        now: Time,
    ) -> Result<Option<Accepted>, WrongSize> {
        let Some(lease) = self.take_lease(id, batch, now) else { return Ok(None) };
        let (sent, answered) = (lease.count as usize, answer.count);
        if sent != answered {
            self.lose(id, lease, false);
            return Err(WrongSize { sent, answered });
        }
        let (Some(worker), Some(lane)) =
            (self.workers.get_mut(&id), self.lanes.get_mut(&lease.lane))
        else {
            return Ok(None);
        };
        let in_worker = answer.waited.saturating_add(answer.busy);
        let trip = now.saturating_sub(lease.sent_at).saturating_sub(in_worker);
        worker.measure_round_trip(trip);
        self.mean_trip += 0.01 * (trip.as_secs_f64().min(1.0) - self.mean_trip);
        // No clock of a peer's is trusted beyond our own.
        let busy = answer.busy.min(now.saturating_sub(lease.sent_at)).as_secs_f64();
        // An evaluator that cannot start says nothing of what the work costs.
        if !answer.failures.iter().any(|failure| failure.never_answered) {
            lane.measure(lease.count, busy);
        }
        if let Some(share) = self.shares.get_mut(&lane.experiment) {
            share.used += busy - lease.expected;
            share.cost = lane.cost;
        }
        let scored = self.judge(id, &lease, answer.failures);
        Ok(Some(Accepted { lane: lease.lane, scored, sent_at: lease.sent_at }))
    }

    /// The worker's stream has ended.
    pub(crate) fn handle_departure(&mut self, id: WorkerId, now: Time) {
        let Some(draining) = self.workers.get(&id).map(|worker| worker.draining) else { return };
        self.handle_drain(id);
        let Some(worker) = self.workers.remove(&id) else { return };
        self.slots -= worker.slots;
        worker.exits.keys().for_each(|evaluator| self.end_trial(id, evaluator, false));
        // Workers leave a coordinator that stands still, and that is no genome's doing.
        let deserted = now >= self.last_tick + SILENCE / 2 || now < self.excused_until;
        // Slots take batches in order, so only the first had started.
        for (position, lease) in worker.leases.into_iter().enumerate().rev() {
            if draining {
                self.requeue(lease, false);
            } else {
                self.lose(id, lease, position < worker.slots && !deserted);
            }
        }
    }

    /// Call it several times a second, after all events that have arrived.
    pub(crate) fn handle_tick(&mut self, now: Time) {
        let gap = now.saturating_sub(std::mem::replace(&mut self.last_tick, now));
        // If the coordinator itself stood still, it could not have heard anyone.
        let excused = if gap > SILENCE / 4 { gap } else { Duration::ZERO };
        if gap >= SILENCE / 2 {
            self.excused_until = now + SILENCE / 2;
        }
        let overdue = |at: &mut Time| {
            *at = (*at + excused).min(now);
            now - *at >= SILENCE
        };
        let (mut silent, mut expired) = (Vec::new(), Vec::new());
        for (&id, worker) in &mut self.workers {
            if overdue(&mut worker.heard_at) {
                silent.push(id);
                continue;
            }
            for lease in &mut worker.leases {
                // Only a later heartbeat shows that the worker lacks the batch. Without one, it is
                // the worker that is missing, and its started work is blamed.
                if overdue(&mut lease.renewed_at)
                    && worker.heard_at >= lease.renewed_at + SILENCE / 2
                {
                    expired.push((id, lease.batch));
                }
            }
        }
        for (worker, batch) in expired {
            let heard_at = self.workers[&worker].heard_at;
            if let Some(lease) = self.take_lease(worker, batch, heard_at) {
                self.commands.push(Command::Withdraw { worker, batch });
                self.lose(worker, lease, false);
            }
        }
        for worker in silent {
            self.handle_departure(worker, now);
            self.commands.push(Command::Disconnect { worker });
        }
    }

    /// The commands that events have caused since the last call.
    pub(crate) fn poll_commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.commands)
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

    /// Whether any worker would take such work.
    pub(crate) fn can_serve(&self, need: &Need) -> bool {
        self.workers.values().any(|worker| worker.accepts(need))
    }

    /// The simulations that no worker has yet, and the slot seconds that they are expected to take.
    pub(crate) fn backlog(&self) -> (u64, f64) {
        self.lanes.values().fold((0, 0.0), |(count, seconds), lane| {
            (count + lane.queued as u64, seconds + lane.expected(lane.queued))
        })
    }

    fn take_lease(&mut self, id: WorkerId, batch: BatchId, heard_at: Time) -> Option<Lease> {
        let worker = self.workers.get_mut(&id)?;
        worker.heard_at = heard_at;
        let lease =
            worker.leases.remove(worker.leases.iter().position(|lease| lease.batch == batch)?);
        self.note_room(id);
        lease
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
        let lane = self.tickets.remove(ticket).expect("the ticket is open").lane;
        self.lanes.get_mut(&lane).expect("a ticket's lane is open").tickets -= 1;
        lane
    }

    /// Adds work to a lane, and gives the lane its turn.
    fn queue(&mut self, id: LaneId, add: impl FnOnce(&mut Lane)) {
        let lane = self.lanes.get_mut(&id).expect("work is queued in an open lane");
        let was_empty = lane.queued == 0;
        add(lane);
        if was_empty
            && lane.queued > 0
            && let Some(share) = self.shares.get_mut(&lane.experiment)
        {
            share.ready.push_back(id);
        }
    }

    fn note_room(&mut self, id: WorkerId) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let idle = worker.idle_slots();
        self.idle_slots =
            self.idle_slots + idle - std::mem::replace(&mut worker.counted_idle, idle);
        for room in [Room::Idle, Room::Ahead] {
            if worker.room() == Some(room) {
                self.with_room[room as usize].insert(id);
            } else {
                self.with_room[room as usize].remove(&id);
            }
        }
    }
}

impl Span {
    fn of(job: Job, losses: u8) -> Self {
        Self { ticket: job.ticket, start: job.index, count: 1, losses }
    }

    pub(crate) fn jobs(self) -> impl Iterator<Item = Job> {
        (self.start..self.start + self.count).map(move |index| Job { ticket: self.ticket, index })
    }

    fn first(self) -> Job {
        Job { ticket: self.ticket, index: self.start }
    }

    /// Takes up to `count` simulations off the front.
    fn split_off(&mut self, count: u32) -> Self {
        let front = Self { count: count.min(self.count), ..*self };
        self.start += front.count;
        self.count -= front.count;
        front
    }
}
