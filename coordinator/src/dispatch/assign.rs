//! Cutting queued work into batches, and giving them to workers.

use std::ops::Bound;
use std::time::Duration;

use super::lane::Lane;
use super::share::{Bid, least_served};
use super::witnesses::WitnessRequest;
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
/// With no batch sent ahead, a slot idles for a trip after each. So a batch may last this many.
const TRIPS_IN_LONE_BATCH: f64 = 200.0;
/// A suspect goes only to a worker that has been heard this long after its last loss. Otherwise
/// many workers that die together would each be charged to it, one after another.
const SURVIVAL: Duration = Duration::from_secs(1);

impl Dispatcher {
    /// Fills idle slots, and only then sends batches ahead. Slow workers get what the others leave.
    pub(crate) fn assign(&mut self, now: Time) {
        self.match_claims(now);
        let previous = self.reserved.take();
        for lane in Vec::from_iter(self.troubled.iter().copied()) {
            self.attend(lane, previous, now);
        }
        let is_rationing = self.ration_lanes(now);
        self.serve_quickest(now);
        for room in [Room::Idle, Room::Ahead] {
            self.fill(room, false, now);
            if is_rationing {
                self.fill(room, true, now);
            }
        }
        self.copy_late_work(now);
    }

    /// One batch for each worker in turn, so that little work spreads over many.
    fn fill(&mut self, room: Room, serves_slow: bool, now: Time) {
        let (mut after, mut sent) = (Bound::Unbounded, false);
        while self.shares.values().any(|share| !share.ready.is_empty()) {
            match self.with_room[room as usize].range((after, Bound::Unbounded)).next().copied() {
                Some(id) => {
                    after = Bound::Excluded(id);
                    sent |= self.reserved != Some(id) && self.assign_to(id, room, serves_slow, now);
                }
                None if sent => (after, sent) = (Bound::Unbounded, false),
                None => break,
            }
        }
    }

    /// Sees to a lane's failed work, witnesses and suspects, which go before other work.
    fn attend(&mut self, id: LaneId, reserved: Option<WorkerId>, now: Time) {
        self.wake_rested(id, now);
        let is_watching = self.send_witnesses(id, now);
        self.assign_quarantined(id, reserved, now);
        let lane = &self.lanes[&id];
        if lane.is_quiet() && lane.evidence.witness().is_none() && !self.is_claimed(id) {
            self.retry_or_give_up_without_witness(id, now);
        }
        let lane = &self.lanes[&id];
        if !is_watching
            && lane.resting.is_empty()
            && lane.parked.is_empty()
            && lane.quarantine.is_empty()
        {
            self.troubled.remove(&id);
        }
    }

    pub(super) fn assign_to(
        &mut self,
        id: WorkerId,
        room: Room,
        serves_slow: bool,
        now: Time,
    ) -> bool {
        let worker = &self.workers[&id];
        let suitable = |lane_id: &LaneId| {
            let lane = &self.lanes[lane_id];
            let has_work = || {
                let may_take = self.retry_rule(id, lane);
                let is_allowed = |span: &Span| lane.trials.get(&span.first()).is_none_or(&may_take);
                lane.retries.iter().any(is_allowed)
            };
            let is_suitable = self.may_serve(id, lane, now)
                && (room == Room::Idle || is_brief(lane, worker))
                && (!lane.fresh.is_empty() || has_work())
                && (!self.is_rationed(id, lane)
                    || (serves_slow && self.allowance((id, room), lane, 1, now) > 0));
            is_suitable.then(|| Bid {
                experiment: lane.experiment,
                cost: lane.expected(1),
                work: *lane_id,
            })
        };
        let bids = self.shares.values().filter_map(|share| share.ready.iter().find_map(suitable));
        let bids = bids.collect();
        let Some(lane_id) = least_served(&mut self.shares, bids) else { return false };
        let lane = &self.lanes[&lane_id];
        let excess = self.ration_of(lane).map_or(0, |ration| ration.idle_excess);
        let sharers = if room == Room::Idle { self.idle_slots } else { self.slots };
        let size =
            batch_size(lane, worker, sharers.saturating_sub(excess), (self.mean_trip, self.slots));
        let mut size = lane
            .request_size
            .map_or(size, |request| self.size_for_requests((id, room), lane, (request, size), now));
        if self.is_rationed(id, lane) {
            size = self.allowance((id, room), lane, size, now);
            self.note_rationed_batch(lane_id);
        }
        let lane = &self.lanes[&lane_id];
        let (sizes, may_take) =
            ((size, size.max(retries_in_batch(lane))), self.retry_rule(id, lane));
        let spans = self.lane(lane_id).take(sizes, may_take);
        self.lease_work(id, lane_id, spans, false, now);
        true
    }

    /// Whether a worker may get a lane's work, if it has room.
    pub(super) fn may_serve(&self, id: WorkerId, lane: &Lane, now: Time) -> bool {
        now >= lane.opens_at && self.workers[&id].offers(&lane.need) && !lane.healths.is_sick(id)
    }

    fn assign_quarantined(&mut self, lane_id: LaneId, reserved: Option<WorkerId>, now: Time) {
        while let lane = &self.lanes[&lane_id]
            && !lane.quarantine.is_empty()
        {
            // A worker that dies of every genome must not be held against one.
            let is_proven = |id: &WorkerId| match lane.evidence.witness() {
                Some(_) => lane.healths.get(*id).is_some_and(|own| own.is_proven),
                None => !self.must_yield(*id, lane),
            };
            let mut proven = self.well_workers(lane).filter(is_proven).peekable();
            if proven.peek().is_none() {
                drop(proven);
                return self.check_unproven(lane_id, now);
            }
            let survivors = proven.map(|id| (id, &self.workers[&id])).filter(|(_, worker)| {
                worker.away_until.is_none() && worker.heard_at >= lane.suspected_at + SURVIVAL
            });
            let emptiest = survivors.min_by_key(|(id, worker)| {
                (worker.batches() > 0, reserved != Some(*id), worker.batches())
            });
            match emptiest {
                Some((id, worker)) if worker.batches() == 0 => {
                    let spans = Vec::from_iter(self.lane(lane_id).take_quarantined());
                    self.lease_work(id, lane_id, spans, true, now);
                }
                busy => return self.reserved = self.reserved.or(busy.map(|(id, _)| id)),
            }
        }
    }

    /// Sends a worker one waiting job, if there is any, to see whether it can score at all.
    pub(super) fn lease_one(&mut self, id: WorkerId, lane: LaneId, now: Time) -> Option<BatchId> {
        let spans = self.lane(lane).take((1, 1), |_| true);
        (!spans.is_empty()).then(|| self.lease_work(id, lane, spans, false, now))
    }

    pub(super) fn lease_witness(
        &mut self,
        id: WorkerId,
        lane: LaneId,
        request: WitnessRequest,
        now: Time,
    ) -> BatchId {
        self.lane(lane).witnesses_out += 1;
        self.lane(lane).evidence.witnesses += 1;
        let (genomes, seed) = (request.witness.genome.clone(), request.witness.seed);
        let packed = Packed { genomes, seeds: Vec::from_iter((seed != 0).then_some(seed)) };
        self.lease((id, lane), packed, Load::Witness(request), now)
    }

    pub(super) fn lease_work(
        &mut self,
        id: WorkerId,
        lane: LaneId,
        spans: Vec<Span>,
        alone: bool,
        now: Time,
    ) -> BatchId {
        self.lane(lane).leases += 1;
        self.note_queue(lane);
        let count: usize = spans.iter().map(|span| span.count as usize).sum();
        let genomes = Vec::with_capacity(count * self.tickets[spans[0].ticket].ticket.stride);
        let mut packed = Packed { genomes, seeds: Vec::new() };
        for span in &spans {
            let open = &mut self.tickets[span.ticket];
            open.has_been_sent = true;
            open.ticket.pack(*span, &mut packed);
        }
        self.lease((id, lane), packed, Load::Work { spans, alone }, now)
    }

    fn lease(
        &mut self,
        (id, lane_id): (WorkerId, LaneId),
        packed: Packed,
        load: Load,
        now: Time,
    ) -> BatchId {
        let (spans, witness, alone) = match load {
            Load::Work { spans, alone } => (spans, None, alone),
            Load::Witness(request) => (Vec::new(), Some(Box::new(request)), false),
        };
        let (worker, lane) =
            (self.workers.get_mut(&id).expect("it has room"), &self.lanes[&lane_id]);
        let count = spans.iter().map(|span| span.count).sum::<u32>().max(1);
        let (expected, brief) = (lane.expected(count as usize), !alone && is_brief(lane, worker));
        self.shares.get_mut(&lane.experiment).expect("an open lane has a share").used += expected;
        self.last_batch.0 += 1;
        let batch = self.last_batch;
        let journey = Some(worker.begin_journey(packed.genomes.len(), lane.file_bytes));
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
            witness,
            count,
            sent_at: now,
            renewed_at: now,
            journey,
            expected,
            brief,
            alone,
            withdrawn: false,
            twin: None,
            is_beaten: false,
        });
        self.note_room(id);
        self.look_for_late_work_soon();
        batch
    }
}

/// What a batch holds.
enum Load {
    Work { spans: Vec<Span>, alone: bool },
    Witness(WitnessRequest),
}

/// Where failures are quick and are the genomes' own, many retries on one worker take no longer than
/// one simulation, and then need only one witness.
fn retries_in_batch(lane: &Lane) -> usize {
    let cost = lane.failure_cost.or(lane.cost).filter(|_| !lane.evidence.is_unreliable);
    let count = cost.map_or(1.0, |cost| lane.expected(1).max(BATCH_SECONDS) / cost.max(1e-9));
    (count as usize).min(BATCH_BYTES / lane.simulation_bytes).clamp(1, BATCH_SIMULATIONS)
}

fn is_brief(lane: &Lane, worker: &Worker) -> bool {
    lane.cost.is_some_and(|cost| {
        let call = cost * lane.request_size.unwrap_or(1) as f64;
        call <= (ROUND_TRIPS * worker.round_trip.unwrap_or(0.0)).max(BATCH_SECONDS / 4.0)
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
    let trips = if is_brief(lane, worker) { ROUND_TRIPS } else { TRIPS_IN_LONE_BATCH };
    let by_trips = lasting(trips * mean_trip).min(lane.queued / (2 * slots));
    let by_time = lasting(1.5 * worker.round_trip.unwrap_or(0.0)).max(by_trips);
    let by_share = lane.queued.div_ceil(sharers.max(1)).max((WORTH_SPLITTING / cost) as usize);
    let by_trust = lane.measured.max(2).saturating_mul(GROWTH);
    // The last few go singly where a trip costs little beside them, so that the slots end together.
    let is_fine = lane.request_size.is_none() && !is_brief(lane, worker);
    let by_tail = if is_fine { lane.queued / (2 * slots) } else { usize::MAX };
    by_time
        .min(by_tail)
        .min(by_share)
        .min(by_trust)
        .min(BATCH_BYTES / lane.simulation_bytes)
        .clamp(1, BATCH_SIMULATIONS)
}
