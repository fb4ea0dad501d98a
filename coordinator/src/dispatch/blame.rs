//! Telling bad genomes, lost workers and broken evaluators apart.

use std::collections::BTreeSet;

use evoherd_shared::experiment::Requirement;

use super::worker::{Exit, Lease};
use super::{Command, Dispatcher, Failure, Job, LaneId, Span, WorkerId};

const TRIES: u8 = 3;
/// Work that was lost this often runs alone.
const LOSSES_TO_QUARANTINE: u8 = 2;
const LOSSES_ALONE: u8 = 3;
/// An evaluator that exits on this many genomes, and has never answered, is broken.
const EXITS: usize = 3;
/// The most exits that are remembered, where many jobs hold the same genome.
const EXITS_KEPT: usize = 64;

impl Dispatcher {
    /// The batch will never be answered.
    pub(super) fn lose(&mut self, worker: WorkerId, lease: Lease, started: bool) {
        let Some(lane) = self.lanes.get(&lease.lane) else { return };
        // Our own simulations take no worker down.
        let blamed = started && matches!(lane.requirement, Requirement::Evaluator(_));
        self.commands.push(Command::Lost {
            worker,
            lane: lease.lane,
            count: lease.count,
            sent_at: lease.sent_at,
        });
        self.requeue(lease, blamed);
    }

    pub(super) fn requeue(&mut self, lease: Lease, blamed: bool) {
        let Some(lane) = self.lanes.get(&lease.lane) else { return };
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
        let (Some(worker), Some(lane)) =
            (self.workers.get_mut(&id), self.lanes.get_mut(&lease.lane))
        else {
            return;
        };
        let evaluator = match &lane.requirement {
            Requirement::Evaluator(name) => Some(name.clone()),
            Requirement::BuiltIn { .. } => None,
        };
        if failures.len() < lease.count as usize
            && let Some(name) = &evaluator
        {
            worker.exits.remove(name);
        }
        if failures.is_empty() && lane.tries.is_empty() {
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
            let Some(lane) = self.lanes.get_mut(&lease.lane) else { return };
            let tries = lane.tries.entry(job).or_default();
            *tries = tries.saturating_add(1);
            let spent = *tries >= TRIES;
            let exit = || Exit { lane: lease.lane, job, fingerprint: fingerprint(job) };
            let excused = evaluator
                .as_ref()
                .is_some_and(|name| never_answered && self.note_exit(id, name, exit(), &message));
            if spent && !excused {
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

    /// Says whether the fault may lie with the worker, so that this must not be the job's last try.
    fn note_exit(&mut self, id: WorkerId, evaluator: &str, exit: Exit, message: &str) -> bool {
        let Some(worker) = self.workers.get_mut(&id) else { return false };
        if worker.broken.contains_key(evaluator) {
            self.refund(exit);
            return true;
        }
        let exits = worker.exits.entry(evaluator.to_owned()).or_default();
        let first = !exits.contains(&exit);
        let new_genome = exits.iter().all(|known| known.fingerprint != exit.fingerprint);
        if exits.len() >= EXITS_KEPT && !new_genome {
            return false;
        }
        exits.push(exit);
        if exits.iter().map(|exit| exit.fingerprint).collect::<BTreeSet<_>>().len() >= EXITS {
            worker.broken.insert(evaluator.to_owned(), message.to_owned());
            worker.exits.remove(evaluator).into_iter().flatten().for_each(|exit| self.refund(exit));
            self.commands.push(Command::Broken {
                worker: id,
                evaluator: evaluator.to_owned(),
                message: message.to_owned(),
            });
        }
        first
    }

    fn refund(&mut self, exit: Exit) {
        if let Some(tries) =
            self.lanes.get_mut(&exit.lane).and_then(|lane| lane.tries.get_mut(&exit.job))
        {
            *tries = tries.saturating_sub(1);
        }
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
