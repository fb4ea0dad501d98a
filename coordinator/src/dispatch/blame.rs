//! Telling bad genomes from lost workers.

use super::worker::Lease;
use super::{Command, Dispatcher, Failure, Job, LaneId, Span, WorkerId};

pub(super) const TRIES: usize = 3;
/// Work that was lost this often runs alone.
const LOSSES_TO_QUARANTINE: u8 = 2;
const LOSSES_ALONE: u8 = 3;

impl Dispatcher {
    /// The batch will never be answered.
    pub(super) fn lose(&mut self, worker: WorkerId, lease: Lease, started: bool) {
        let Some(lane) = self.lanes.get(&lease.lane) else { return };
        // Our own simulations take no worker down.
        let blamed = started && lane.evaluator().is_some();
        self.commands.push(Command::Lost {
            worker,
            lane: lease.lane,
            count: lease.count,
            sent_at: lease.sent_at,
        });
        self.requeue(lease, blamed);
    }

    pub(super) fn requeue(&mut self, lease: Lease, blamed: bool) {
        let Some(lane) = self.lanes.get_mut(&lease.lane) else { return };
        if blamed && lease.spans.iter().any(|span| span.losses + 1 >= LOSSES_TO_QUARANTINE) {
            lane.suspected_at = self.last_tick;
        }
        if let Some(share) = self.shares.get_mut(&lane.experiment) {
            share.used -= lease.expected;
        }
        for mut span in lease.spans.into_iter().rev() {
            span.losses += u8::from(blamed);
            if span.losses < LOSSES_TO_QUARANTINE + LOSSES_ALONE {
                self.put_back(lease.lane, span);
            } else {
                let message = format!(
                    "its worker was lost {LOSSES_ALONE} times while this was its only work"
                );
                self.give_up(lease.lane, span.first(), message);
            }
        }
    }

    /// Retries or gives up each failure of an answered batch.
    pub(super) fn judge(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        failures: Vec<Failure>,
        fingerprint: impl Fn(Job) -> u64,
    ) {
        if failures.len() < lease.count as usize {
            self.note_success(id, lease.lane);
        }
        if failures.is_empty() && self.lanes[&lease.lane].tries.is_empty() {
            return;
        }
        let mut failures = failures.into_iter().peekable();
        let jobs = lease.spans.iter().flat_map(|span| span.jobs().map(|job| (job, span.losses)));
        for (position, (job, losses)) in (0..).zip(jobs) {
            let Some(Failure { message, never_answered, .. }) =
                failures.next_if(|failure| failure.position == position)
            else {
                self.forget_tries(lease.lane, job);
                continue;
            };
            let spent = match never_answered && self.is_on_trial(id, &self.lanes[&lease.lane]) {
                true => self.note_exit(id, lease.lane, job, fingerprint(job), &message),
                false => self.count_try(lease.lane, job),
            };
            if spent {
                self.give_up(lease.lane, job, message);
            } else {
                self.put_back(
                    lease.lane,
                    Span { run: job.run, start: job.index, count: 1, losses },
                );
                self.commands.push(Command::Retried { lane: lease.lane, count: 1 });
            }
        }
    }

    /// Says whether it was the job's last.
    fn count_try(&mut self, lane: LaneId, job: Job) -> bool {
        let Some(lane) = self.lanes.get_mut(&lane) else { return false };
        let tries = lane.tries.entry(job).or_default();
        tries.counted += 1;
        tries.counted >= TRIES
    }

    fn put_back(&mut self, lane: LaneId, span: Span) {
        self.queue(lane, |lane| {
            lane.queued += span.count as usize;
            if span.losses >= LOSSES_TO_QUARANTINE {
                lane.quarantine.push_front(span);
            } else if span.count == 1 && lane.tries.contains_key(&span.first()) {
                lane.retries.push_back(span);
            } else {
                lane.fresh.push_front(span);
            }
        });
    }

    fn give_up(&mut self, lane: LaneId, job: Job, message: String) {
        self.forget_tries(lane, job);
        self.commands.push(Command::GiveUp { lane, job, message });
    }

    fn forget_tries(&mut self, lane: LaneId, job: Job) {
        if let Some(lane) = self.lanes.get_mut(&lane) {
            lane.tries.remove(&job);
        }
    }
}
