//! Second copies of late work, on slots that would otherwise be idle. The first score counts.
//!
//! The original always runs to its end, since that is how its worker's pace is learnt.

use std::time::Duration;

use evoherd_proto::HEARTBEAT;

use super::lane::Lane;
use super::worker::{Lease, Room, Worker};
use super::{BatchId, Command, Dispatcher, Time, WorkerId};

/// Copies that come second may take this share of a lane's slot time.
pub(super) const WASTED_SHARE: f64 = 0.03;
/// No batch is late by fewer seconds than this, which a busy machine may lose at any time.
const SLACK: f64 = 0.04;
/// A batch on a worker that is known to be slow is copied if it has this many times a copy's time left.
const WORTHWHILE: f64 = 1.5;
/// Stopping a simulation ends its program. One of more seconds than this is worth that.
const WORTH_STOPPING: f64 = 10.0;
/// Late work is looked for no more often than this, and less often among many slots.
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);
const LOOK_AT_SLOT: Duration = Duration::from_micros(50);

/// A batch's part in a pair that holds the same jobs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Twin {
    Original(WorkerId, BatchId),
    Copy(WorkerId, BatchId),
}

/// When to look for late work.
#[derive(Default)]
pub(super) struct Looks {
    last: Time,
    next: Option<Time>,
}

impl Dispatcher {
    /// A batch has been sent or answered, or a worker has come, so some other may be due for a copy.
    pub(super) fn look_for_late_work_soon(&mut self) {
        let soon = self.looks.last + BETWEEN_LOOKS.max(LOOK_AT_SLOT * self.slots as u32);
        self.looks.next = Some(self.looks.next.map_or(soon, |next| next.min(soon)));
    }

    pub(super) fn next_look(&self) -> Option<Time> {
        let is_possible = self.workers.len() > 1 && (1..self.slots).contains(&self.idle_slots);
        self.looks.next.filter(|_| is_possible)
    }

    /// Call it once all queued work has been given out.
    pub(super) fn copy_late_work(&mut self, now: Time) {
        if self.next_look().is_none_or(|next| now < next) {
            return;
        }
        let mut due = Vec::new();
        // A worker whose stream has broken may have died of its work, or may soon bring it back.
        for (&id, worker) in self.workers.iter().filter(|(_, own)| own.away_until.is_none()) {
            let leases = worker.leases.iter().enumerate();
            due.extend(leases.filter_map(|(place, lease)| {
                Some((self.copy_due((id, worker), place, lease, now)?, id, lease.batch))
            }));
        }
        due.sort_unstable();
        let late = due.partition_point(|(at, ..)| *at <= now);
        for &(_, holder, batch) in &due[..late] {
            self.copy(holder, batch, now);
        }
        self.looks = Looks { last: now, next: due.get(late).map(|(at, ..)| *at) };
    }

    /// Takes note that one of a pair has been answered, and was the first to score this many jobs.
    pub(super) fn settle_race(&mut self, lease: &Lease, first_scores: u32, now: Time) {
        let Some(twin @ (Twin::Original(rival, batch) | Twin::Copy(rival, batch))) = lease.twin
        else {
            return;
        };
        let is_copy = matches!(twin, Twin::Copy(..));
        let lane = self.lanes.get_mut(&lease.lane).expect("the lane is open");
        if is_copy && first_scores == 0 {
            lane.copy_credit -= now.saturating_sub(lease.sent_at).as_secs_f64();
        }
        let Some(worker) = self.workers.get_mut(&rival).filter(|_| first_scores == lease.count)
        else {
            return;
        };
        let Some(beaten) = worker.leases.iter_mut().find(|other| other.batch == batch) else {
            return;
        };
        beaten.is_beaten = true;
        lane.beaten_leases += 1;
        if is_copy {
            // It may be frozen, and then all that it is given would be late too.
            worker.is_doubted = worker.heard_at < lease.sent_at;
            self.note_room(rival);
        } else if beaten.expected >= WORTH_STOPPING && worker.away_until.is_none() {
            lane.copy_credit -= now.saturating_sub(beaten.sent_at).as_secs_f64();
            if !std::mem::replace(&mut beaten.withdrawn, true) {
                self.commands.push(Command::Withdraw { worker: rival, batch });
            }
        }
    }

    /// When a batch is worth a copy, if it may have one. It has this `place` among its worker's.
    fn copy_due(
        &self,
        (id, worker): (WorkerId, &Worker),
        place: usize,
        lease: &Lease,
        now: Time,
    ) -> Option<Time> {
        let lane = self.lanes.get(&lease.lane).filter(|lane| self.may_copy(lane, lease))?;
        let paces = &self.shares[&lane.experiment].paces;
        let silent = worker.heard_at + HEARTBEAT * 3 / 2;
        let Some(usual) = paces.usual_seconds(&lane.workload) else { return Some(silent) };
        let usual = usual * lane.calls(lease.count as usize) as f64;
        let trip = worker.round_trip.unwrap_or(0.0);
        let ahead = worker.leases.iter().take(place).filter(|_| place >= worker.greeting.slots);
        let own =
            ahead.map(|other| other.expected).fold(0.0, f64::max) + usual * paces.slowness(id);
        let after = |seconds: f64| lease.sent_at + Duration::from_secs_f64(seconds.min(1e9));
        if paces.slow.contains(&id)
            && now < after((trip + own - WORTHWHILE * (paces.usual_trip() + usual)).max(0.0))
        {
            return Some(now);
        }
        let patience = lane.workload.patience();
        let late = after(SLACK + 2.0 * trip.max(self.mean_trip) + patience * own.max(usual));
        Some(if lane.copy_credit >= 0.0 { late.min(silent) } else { silent })
    }

    /// Work that has failed or been lost is evidence, which must come from one worker at a time.
    fn may_copy(&self, lane: &Lane, lease: &Lease) -> bool {
        let mut spans = lease.spans.iter().map(|span| (span, self.tickets.get(span.ticket)));
        lane.allows_copies
            && lease.twin.is_none()
            && !(lease.spans.is_empty() || lease.withdrawn || lease.alone)
            && spans.all(|(span, open)| {
                let jobs = span.start..span.start + span.count;
                span.losses == 0
                    && !lane.trials.contains_key(&span.first())
                    && open.is_some_and(|open| open.shared.range(jobs).next().is_none())
            })
    }

    /// Sends a copy to an idle slot of a quick worker, if there is one.
    fn copy(&mut self, holder: WorkerId, batch: BatchId, now: Time) {
        let original = self.workers[&holder].lease(batch).expect("it was found a moment ago");
        let (lane_id, spans, count) = (original.lane, original.spans.clone(), original.count);
        let lane = &self.lanes[&lane_id];
        let slow = &self.shares[&lane.experiment].paces.slow;
        let taker = self.with_room[Room::Idle as usize].iter().copied().find(|id| {
            ![Some(holder), self.reserved].contains(&Some(*id))
                && !slow.contains(id)
                && self.may_serve(*id, lane, now)
        });
        let Some(taker) = taker else { return };
        for job in spans.iter().flat_map(|span| span.jobs()) {
            self.tickets[job.ticket].share(job);
        }
        let copy = self.lease_work(taker, lane_id, spans, false, now);
        for (worker, own, twin) in
            [(holder, batch, Twin::Original(taker, copy)), (taker, copy, Twin::Copy(holder, batch))]
        {
            let leases = &mut self.workers.get_mut(&worker).expect("it has the batch").leases;
            leases
                .iter_mut()
                .filter(|lease| lease.batch == own)
                .for_each(|own| own.twin = Some(twin));
        }
        self.commands.push(Command::Copied { worker: holder, batch, lane: lane_id, count });
    }
}
