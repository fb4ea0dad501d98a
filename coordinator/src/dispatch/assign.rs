//! Cutting queued work into batches, and giving them to workers.

use std::ops::Bound;
use std::time::Duration;

use super::lane::Lane;
use super::share::{Claim, least_served};
use super::worker::{Lease, Room, Worker};
use super::{BatchId, Command, Dispatcher, LaneId, Packed, Span, Time, WorkerId};

/// A batch should keep a slot busy this long, in seconds, which makes its own cost negligible.
const BATCH_SECONDS: f64 = 0.02;
/// A lost batch is done again, so no round trip makes one longer than this.
const LONGEST_BATCH_SECONDS: f64 = 0.35;
/// Less work than this costs more to send than to do, so it is not split between slots.
const WORTH_SPLITTING: f64 = 0.0002;
pub(super) const BATCH_BYTES: usize = 256 << 10;
/// Small enough that the coordinator breeds some runs while others are on the wire.
const BATCH_SIMULATIONS: usize = 8192;
/// A batch is at most this many times the work that has been measured.
const GROWTH: usize = 16;
/// Once a simulation lasts this many round trips, waiting behind one loses more than it saves.
const ROUND_TRIPS: f64 = 20.0;
/// A suspect goes only to a worker that has been heard this long after its last loss. Otherwise
/// many workers that die together would each be charged to it, one after another.
const SURVIVAL: Duration = Duration::from_secs(1);

impl Dispatcher {
    /// Fills idle slots, and only then sends batches ahead.
    pub(crate) fn assign(&mut self, now: Time) {
        self.assign_quarantined(now);
        for room in [Room::Idle, Room::Ahead] {
            let (mut after, mut sent) = (Bound::Unbounded, false);
            while self.shares.values().any(|share| !share.ready.is_empty()) {
                // One batch for each worker in turn, so that little work spreads over many.
                match self.with_room[room as usize].range((after, Bound::Unbounded)).next().copied()
                {
                    Some(id) => {
                        after = Bound::Excluded(id);
                        sent |= self.reserved != Some(id) && self.assign_to(id, room, now);
                    }
                    None if sent => (after, sent) = (Bound::Unbounded, false),
                    None => break,
                }
            }
        }
    }

    fn assign_to(&mut self, id: WorkerId, room: Room, now: Time) -> bool {
        let worker = &self.workers[&id];
        let suitable = |lane_id: &LaneId| {
            let lane = &self.lanes[lane_id];
            if !worker.accepts(&lane.need) || room == Room::Ahead && !is_brief(lane, worker) {
                return None;
            }
            let work = (*lane_id, self.choose(id, lane)?);
            Some(Claim { experiment: lane.experiment, cost: lane.expected(1), work })
        };
        let claims = self.shares.values().filter_map(|share| share.ready.iter().find_map(suitable));
        let claims = claims.collect();
        let Some((lane_id, choice)) = least_served(&mut self.shares, claims) else { return false };
        let sharers = if room == Room::Idle { self.idle_slots } else { self.slots };
        let Some(lane) = self.lanes.get_mut(&lane_id) else { return false };
        let size = batch_size(lane, worker, sharers, (self.mean_trip, self.slots));
        let spans = lane.take(size, choice);
        self.lease(id, lane_id, spans, false, now);
        true
    }

    fn assign_quarantined(&mut self, now: Time) {
        let waiting = self.lanes.iter().filter(|(_, lane)| !lane.quarantine.is_empty());
        let waiting: Vec<_> = waiting.map(|(id, _)| *id).collect();
        let previous = self.reserved.take();
        for lane_id in waiting {
            while let Some((position, id)) = self.place_suspect(&self.lanes[&lane_id], previous) {
                if !self.workers[&id].leases.is_empty() {
                    self.reserved.get_or_insert(id);
                    break;
                }
                let Some(lane) = self.lanes.get_mut(&lane_id) else { break };
                let spans = Vec::from_iter(lane.take_quarantined(position));
                self.lease(id, lane_id, spans, true, now);
            }
        }
    }

    /// The first suspect that some worker may try, and the emptiest such worker.
    fn place_suspect(&self, lane: &Lane, reserved: Option<WorkerId>) -> Option<(usize, WorkerId)> {
        let survivors = self.workers.iter().filter(|(_, worker)| {
            worker.accepts(&lane.need) && worker.heard_at >= lane.suspected_at + SURVIVAL
        });
        survivors.clone().next()?;
        lane.quarantine.iter().enumerate().find_map(|(position, span)| {
            let able = survivors.clone().filter(|(id, _)| self.may_try(**id, lane, span));
            let emptiest = able.min_by_key(|(id, worker)| {
                (!worker.leases.is_empty(), reserved != Some(**id), worker.leases.len())
            });
            emptiest.map(|(id, _)| (position, *id))
        })
    }

    pub(super) fn lease(
        &mut self,
        id: WorkerId,
        lane_id: LaneId,
        spans: Vec<Span>,
        alone: bool,
        now: Time,
    ) {
        let (Some(worker), Some(lane)) = (self.workers.get_mut(&id), self.lanes.get(&lane_id))
        else {
            return;
        };
        let count = spans.iter().map(|span| span.count).sum();
        let (expected, brief) = (lane.expected(count as usize), !alone && is_brief(lane, worker));
        if let Some(share) = self.shares.get_mut(&lane.experiment) {
            share.used += expected;
            share.ready.retain(|ready| *ready != lane_id);
            share.ready.extend((lane.queued > 0).then_some(lane_id));
        }
        self.batches += 1;
        let batch = BatchId(self.batches);
        let genomes =
            Vec::with_capacity(count as usize * self.tickets[spans[0].ticket].ticket.stride);
        let mut packed = Packed { genomes, seeds: Vec::new() };
        spans.iter().for_each(|span| self.tickets[span.ticket].ticket.pack(*span, &mut packed));
        self.commands.push(Command::Send {
            worker: id,
            batch,
            lane: lane_id,
            spans: spans.clone(),
            packed,
        });
        worker.leases.push_back(Lease {
            batch,
            lane: lane_id,
            spans,
            count,
            sent_at: now,
            renewed_at: now,
            expected,
            brief,
            alone,
            withdrawn: false,
        });
        self.note_room(id);
    }
}

fn is_brief(lane: &Lane, worker: &Worker) -> bool {
    lane.cost.is_some_and(|cost| {
        cost <= (ROUND_TRIPS * worker.round_trip.unwrap_or(0.0)).max(BATCH_SECONDS / 4.0)
    })
}

/// Thousands of cheap simulations or one slow one, and no more than a fair part of the queue.
fn batch_size(
    lane: &Lane,
    worker: &Worker,
    sharers: usize,
    (mean_trip, slots): (f64, usize),
) -> usize {
    let Some(cost) = lane.cost else { return 1 };
    let lasting =
        |seconds: f64| (seconds.clamp(BATCH_SECONDS, LONGEST_BATCH_SECONDS) / cost) as usize;
    // Where trips are slow and every slot has plenty to do, fewer batches waste less.
    let by_trips = lasting(ROUND_TRIPS * mean_trip).min(lane.queued / (2 * slots));
    let by_time = lasting(1.5 * worker.round_trip.unwrap_or(0.0)).max(by_trips);
    let by_share = lane.queued.div_ceil(sharers.max(1)).max((WORTH_SPLITTING / cost) as usize);
    let by_trust = lane.measured.max(2).saturating_mul(GROWTH);
    by_time.min(by_share).min(by_trust).min(BATCH_BYTES / lane.bytes).clamp(1, BATCH_SIMULATIONS)
}
