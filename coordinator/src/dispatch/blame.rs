//! Telling bad genomes from lost workers.

use super::worker::Lease;
use super::{Command, Dispatcher, Failure, Job, LaneId, Scored, Span, WorkerId};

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
        for mut span in self.release(lease.spans).into_iter().rev() {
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

    /// Those jobs of an unanswered batch that are still wanted, and that no other worker has.
    fn release(&mut self, spans: Vec<Span>) -> Vec<Span> {
        let mut left = Vec::new();
        for span in spans {
            match self.tickets.get_mut(span.ticket) {
                None => {}
                Some(open) if open.shared.is_empty() => left.push(span),
                Some(open) => {
                    let orphans = span.jobs().filter(|job| open.release_unscored(*job));
                    left.extend(orphans.map(|job| Span::of(job, span.losses)));
                }
            }
        }
        left
    }

    /// Gives the jobs that an answered batch has scored, and retries or gives up its failures.
    pub(super) fn judge(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        failures: Vec<Failure>,
    ) -> Vec<Scored> {
        if failures.len() < lease.count as usize {
            self.note_success(id, lease.lane);
        }
        let is_plain = failures.is_empty() && self.lanes[&lease.lane].tries.is_empty();
        let mut failures = failures.into_iter().peekable();
        let (mut scored, mut next_row) = (Vec::with_capacity(lease.spans.len()), 0);
        for &span in &lease.spans {
            let first_row = next_row;
            next_row += span.count as usize;
            if is_plain && self.tickets.get(span.ticket).is_some_and(|open| open.shared.is_empty())
            {
                self.settle(span.ticket, span.count);
                scored.push(Scored { span, first_row });
                continue;
            }
            for (row, job) in (first_row..).zip(span.jobs()) {
                let failure = failures.next_if(|failure| failure.position as usize == row);
                let Some(open) = self.tickets.get_mut(job.ticket) else { continue };
                let single = Span::of(job, span.losses);
                match failure {
                    None if open.release_scored(job) => {
                        self.forget_tries(lease.lane, job);
                        self.settle(job.ticket, 1);
                        scored.push(Scored { span: single, first_row: row });
                    }
                    Some(failure) if open.release_unscored(job) => {
                        self.retry_or_give_up(id, lease.lane, single, failure);
                    }
                    // Another worker has the job, or has scored it.
                    None | Some(_) => {}
                }
            }
        }
        scored
    }

    fn retry_or_give_up(&mut self, id: WorkerId, lane: LaneId, single: Span, failure: Failure) {
        let (job, Failure { message, never_answered, .. }) = (single.first(), failure);
        let spent = if never_answered && self.is_on_trial(id, &self.lanes[&lane]) {
            self.note_exit(id, lane, job, &message)
        } else {
            self.count_try(lane, job)
        };
        if spent {
            self.give_up(lane, job, message);
        } else {
            self.put_back(lane, single);
            self.commands.push(Command::Retried { lane, count: 1 });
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
        self.settle(job.ticket, 1);
        self.commands.push(Command::GiveUp { lane, job, message });
    }

    fn forget_tries(&mut self, lane: LaneId, job: Job) {
        if let Some(lane) = self.lanes.get_mut(&lane) {
            lane.tries.remove(&job);
        }
    }
}
