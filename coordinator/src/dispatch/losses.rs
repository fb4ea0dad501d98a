//! Batches that will never be answered, and telling deadly genomes from lost workers.

use super::blame::TRIES;
use super::worker::Lease;
use super::{BatchId, Command, Dispatcher, LaneId, Span, Time, WorkerId};

/// Work that was lost this often runs alone.
pub(super) const LOSSES_TO_QUARANTINE: u8 = 2;
const LOSSES_ALONE: u8 = 3;
/// How long it may take until a lost worker has been started again.
const REPLACEMENT: Time = Time::from_secs(120);

impl Dispatcher {
    /// Whether a job may have just taken its worker down. Its losses are counted only while its lane
    /// is open, so closing that each time would let it do so for ever.
    pub(crate) fn has_fresh_suspect(&self, lane: LaneId, now: Time) -> bool {
        self.lanes[&lane].blamed_at.is_some_and(|at| now < at + REPLACEMENT)
    }

    /// `started` says whether the worker went down while it was running the batch.
    pub(super) fn lose(&mut self, worker: WorkerId, lease: Lease, started: bool) {
        let Some(lane) = self.lanes.get(&lease.lane) else { return };
        // Our own simulations take no worker down.
        let blamed = started && lane.is_custom();
        if lease.witness.is_none() && !lease.is_beaten {
            let Lease { batch, lane, count, sent_at, .. } = lease;
            self.commands.push(Command::Lost { worker, batch, lane, count, sent_at });
        }
        self.requeue(lease, blamed);
    }

    pub(super) fn requeue(&mut self, lease: Lease, blamed: bool) {
        let Some(lane) = self.lanes.get_mut(&lease.lane) else { return };
        if blamed && lease.spans.iter().any(|span| span.losses + 1 >= LOSSES_TO_QUARANTINE) {
            lane.suspected_at = self.last_tick;
        }
        if blamed {
            lane.blamed_at = Some(self.last_tick);
        }
        if let Some(request) = lease.witness {
            lane.evidence.owes_audit |= request.is_audit_on_resume();
            self.troubled.insert(lease.lane);
        }
        let share = self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
        share.used -= lease.expected;
        for span in self.release(lease.spans).into_iter().rev() {
            let losses = span.losses + u8::from(blamed);
            if losses < LOSSES_TO_QUARANTINE + LOSSES_ALONE {
                self.put_back(lease.lane, Span { losses, ..span });
            } else {
                self.find_deadly(lease.lane, span);
            }
        }
    }

    /// Those jobs of an unanswered batch that are still wanted, and that no other worker has.
    pub(super) fn release(&mut self, spans: Vec<Span>) -> Vec<Span> {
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

    pub(super) fn put_back(&mut self, id: LaneId, span: Span) {
        self.queue(id, |lane| {
            lane.queued += span.count as usize;
            if span.losses >= LOSSES_TO_QUARANTINE {
                lane.quarantine.push_front(span);
            } else if span.count == 1 && lane.trials.contains_key(&span.first()) {
                lane.retries.push_back(span);
            } else {
                lane.fresh.push_front(span);
            }
        });
        if span.losses >= LOSSES_TO_QUARANTINE {
            self.troubled.insert(id);
        }
        self.claims.note_new_work(self.lanes[&id].key, span.ticket);
    }

    /// A suspect goes only to a worker that has been seen to be well, so its loss is evidence. With
    /// no witness there was no such worker, and every genome might have done the same.
    fn find_deadly(&mut self, id: LaneId, single: Span) {
        let (lane, job) = (self.lane(id), single.first());
        let trial = lane.trials.entry(job).or_default();
        let cause =
            format!("its worker was lost {LOSSES_ALONE} times while this was its only work");
        trial.causes = vec![(BatchId::default(), cause)];
        if lane.evidence.witness().is_some() {
            return self.give_up(id, job, true);
        }
        trial.failures = trial.failures.max(TRIES);
        lane.parked.insert(job, single);
        lane.evidence.has_killed = true;
        self.troubled.insert(id);
    }
}
