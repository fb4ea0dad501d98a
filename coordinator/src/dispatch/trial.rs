//! Telling a broken evaluator from bad genomes.
//!
//! An evaluator is on trial on each worker until it has scored a genome there. Its exits count
//! against their genomes only if it passes, or if there is no way left to find out.

use super::blame::TRIES;
use super::lane::{Choice, Lane};
use super::{Command, Dispatcher, Job, LaneId, Span, WorkerId};

/// An evaluator that exits on this many genomes, and has never answered, is broken.
const EXITS: usize = 3;

impl Dispatcher {
    pub(super) fn is_on_trial(&self, id: WorkerId, lane: &Lane) -> bool {
        lane.evaluator().is_some_and(|name| !self.workers[&id].proven.contains(name))
    }

    /// What the worker may take of a lane, apart from the quarantine.
    pub(super) fn choose(&self, id: WorkerId, lane: &Lane) -> Option<Choice> {
        let on_trial = self.is_on_trial(id, lane);
        if !lane.fresh.is_empty() {
            // Genomes that have failed before would make a poor trial.
            return Some(if on_trial { Choice::Fresh } else { Choice::Any });
        }
        if !lane.evaluator().is_some_and(|name| self.workers[&id].exits.contains_key(name)) {
            return (!lane.retries.is_empty()).then_some(Choice::Any);
        }
        let untried = lane.retries.iter().position(|span| !lane.exited_on(span, id));
        let again = || {
            let position = lane.retries.iter().position(|span| self.exited_everywhere(lane, span));
            position.filter(|_| !self.has_more_to_learn(id, lane))
        };
        untried.or_else(again).map(Choice::Retry)
    }

    pub(super) fn may_try(&self, id: WorkerId, lane: &Lane, span: &Span) -> bool {
        !lane.exited_on(span, id)
            || self.exited_everywhere(lane, span) && !self.has_more_to_learn(id, lane)
    }

    pub(super) fn note_success(&mut self, id: WorkerId, lane: LaneId) {
        let lane = &self.lanes[&lane];
        let Some(name) = lane.evaluator().filter(|_| self.is_on_trial(id, lane)) else { return };
        let (name, Some(worker)) = (name.to_owned(), self.workers.get_mut(&id)) else { return };
        // A slow answer clears an evaluator whose other slots exited quickly.
        worker.broken.remove(&name);
        worker.exits.remove(&name);
        worker.proven.insert(name.clone());
        self.end_trial(id, &name, true);
    }

    /// Says whether it was the job's last try.
    pub(super) fn note_exit(
        &mut self,
        id: WorkerId,
        lane: LaneId,
        job: Job,
        message: &str,
    ) -> bool {
        let fingerprint =
            xxhash_rust::xxh3::xxh3_64(self.tickets[job.ticket].ticket.genome(job.index));
        let (Some(worker), Some(lane)) = (self.workers.get_mut(&id), self.lanes.get_mut(&lane))
        else {
            return false;
        };
        let Some(evaluator) = lane.evaluator().map(str::to_owned) else { return false };
        let tries = lane.tries.entry(job).or_default();
        if worker.broken.contains_key(&evaluator) {
            return false;
        }
        let genomes = worker.exits.entry(evaluator.clone()).or_default();
        // A genome that has failed on a sound evaluator says nothing against this one.
        genomes.extend((tries.counted == 0).then_some(fingerprint));
        if genomes.len() < EXITS {
            tries.exits.push(id);
            let here = tries.exits.iter().filter(|worker| **worker == id).count();
            return here > 1 && tries.counted + here >= TRIES;
        }
        worker.exits.remove(&evaluator);
        worker.broken.insert(evaluator.clone(), message.to_owned());
        self.end_trial(id, &evaluator, false);
        self.commands.push(Command::Broken { worker: id, evaluator, message: message.to_owned() });
        false
    }

    /// Counts or forgets the exits of the worker's evaluator.
    pub(super) fn end_trial(&mut self, id: WorkerId, evaluator: &str, passed: bool) {
        let lanes = self.lanes.values_mut().filter(|lane| lane.evaluator() == Some(evaluator));
        for tries in lanes.flat_map(|lane| lane.tries.values_mut()) {
            let exits = tries.exits.extract_if(.., |worker| *worker == id).count();
            tries.counted += if passed { exits } else { 0 };
        }
    }

    fn exited_everywhere(&self, lane: &Lane, span: &Span) -> bool {
        let mut able = self.workers.iter().filter(|(_, worker)| worker.accepts(&lane.need));
        able.all(|(id, _)| lane.exited_on(span, *id))
    }

    /// Whether other work for this evaluator may yet decide the worker's trial.
    fn has_more_to_learn(&self, id: WorkerId, lane: &Lane) -> bool {
        let alike = |other: &&Lane| other.need.requirement == lane.need.requirement;
        let mut leases = self.workers.values().flat_map(|worker| &worker.leases);
        leases.any(|lease| self.lanes.get(&lease.lane).filter(alike).is_some())
            || self.lanes.values().filter(alike).any(|lane| {
                let mut queued = lane.fresh.iter().chain(&lane.retries).chain(&lane.quarantine);
                queued.any(|span| !lane.exited_on(span, id))
            })
    }
}
