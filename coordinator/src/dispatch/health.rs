//! How each worker fares with one problem.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{BatchId, Command, Dispatcher, Job, LaneId, Time, WorkerId};

/// A worker on which this many first tries fail in a row gets a witness, whatever else is at hand.
const STREAK: u32 = 8;
/// A sick worker is checked after this long, and then at twice the interval each time.
const FIRST_CHECK: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// A worker that has failed this many checks has been sick for over 6 s.
pub(super) const LASTING: u32 = 7;

/// The health of each worker that has had work of one lane.
#[derive(Default)]
pub(super) struct WorkerHealths {
    workers: BTreeMap<WorkerId, Health>,
    /// Those that may need a witness.
    pub(super) watched: BTreeSet<WorkerId>,
}

#[derive(Default)]
pub(super) struct Health {
    /// How many simulations it has answered.
    pub(super) answered: u64,
    /// Whether it has been seen to be well, by a score or a witness.
    pub(super) is_proven: bool,
    pub(super) has_failed: bool,
    /// How many first tries have failed since it was last seen to be well.
    pub(super) streak: u32,
    /// How many spares it has been sent since then.
    pub(super) spares_in_vain: u32,
    /// Its failures that are not yet known to be their genomes' fault, oldest first.
    pub(super) doubts: Vec<Doubt>,
    pub(super) sickness: Option<Sickness>,
    /// How many checks it has failed since it last scored real work.
    pub(super) relapses: u32,
    /// The batch that is out to show whether it is well.
    pub(super) check: Option<BatchId>,
    pub(super) audit: Audit,
}

pub(super) struct Doubt {
    pub(super) job: Job,
    /// The batch in which it failed.
    pub(super) batch: BatchId,
    /// Only a later batch than this shows how the worker was after the failure.
    pub(super) after: BatchId,
    pub(super) at: Time,
}

pub(super) struct Sickness {
    pub(super) cause: String,
    pub(super) next_check: Time,
}

/// Whether the worker has been shown to score as the problem's first worker did.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Audit {
    #[default]
    NotYet,
    /// It failed, which may have been an outage, when it had answered this many.
    FailedOnce(u64),
    Done,
}

/// A lane that has a sick worker.
pub(crate) struct Ailing<'a> {
    pub(crate) lane: LaneId,
    /// Each sick worker, with the cause.
    pub(crate) sick: Vec<(WorkerId, &'a str)>,
    /// Whether every worker that offers the work is sick.
    pub(crate) is_outage: bool,
    /// Whether, besides, that has gone on for some seconds.
    pub(crate) is_lasting: bool,
    /// Whether, besides, the problem has never been scored and every worker has failed to start it
    /// several times.
    pub(crate) has_never_started: bool,
}

impl Health {
    pub(super) fn has_long_streak(&self) -> bool {
        self.streak >= STREAK
    }
}

impl WorkerHealths {
    pub(super) fn get(&self, worker: WorkerId) -> Option<&Health> {
        self.workers.get(&worker)
    }

    pub(super) fn entry(&mut self, worker: WorkerId) -> &mut Health {
        self.workers.entry(worker).or_default()
    }

    pub(super) fn remove(&mut self, worker: WorkerId) -> Option<Health> {
        self.watched.remove(&worker);
        self.workers.remove(&worker)
    }

    pub(super) fn forget_doubts(&mut self) {
        self.workers.values_mut().for_each(|health| health.doubts.clear());
    }

    pub(super) fn is_sick(&self, worker: WorkerId) -> bool {
        !self.watched.is_empty() && self.get(worker).is_some_and(|health| health.sickness.is_some())
    }

    pub(super) fn note_lease_ended(&mut self, worker: WorkerId, batch: BatchId) {
        if let Some(health) = self.workers.get_mut(&worker) {
            health.check.take_if(|check| *check == batch);
        }
    }
}

impl Dispatcher {
    pub(crate) fn ailing(&self) -> impl Iterator<Item = Ailing<'_>> {
        self.troubled.iter().filter_map(|id| {
            let lane = &self.lanes[id];
            let sick = Vec::from_iter(lane.healths.watched.iter().filter_map(|worker| {
                Some((*worker, lane.healths.get(*worker)?.sickness.as_ref()?.cause.as_str()))
            }));
            sick.first()?;
            let is_outage = self.well_workers(lane).next().is_none();
            let has_never_started = is_outage
                && lane.evidence.witness().is_none()
                && sick.iter().all(|(worker, _)| lane.healths.workers[worker].relapses >= 3);
            let is_lasting = is_outage
                && sick.iter().all(|(worker, _)| lane.healths.workers[worker].relapses >= LASTING);
            Some(Ailing { lane: *id, sick, is_outage, is_lasting, has_never_started })
        })
    }

    /// Whether a lane has work that goes on, as far as anyone can tell.
    pub(crate) fn is_working(&self, id: LaneId) -> bool {
        let lane = &self.lanes[&id];
        lane.tickets > 0
            && !(lane.is_quiet() && lane.evidence.witness().is_none() && !lane.parked.is_empty())
    }

    pub(super) fn has_sibling_in_outage(&self, id: LaneId) -> bool {
        let own = &self.lanes[&id];
        self.ailing().filter(|ailing| ailing.is_outage && ailing.lane != id).any(|ailing| {
            let other = &self.lanes[&ailing.lane];
            (other.experiment, &other.need) == (own.experiment, &own.need)
                && other.evidence.has_score()
        })
    }

    /// The workers that offer a lane's work and are not sick for it.
    pub(super) fn well_workers<'a>(
        &'a self,
        lane: &'a super::Lane,
    ) -> impl Iterator<Item = WorkerId> + Clone + 'a {
        let offering = self.workers.iter().filter(|(_, worker)| worker.offers(&lane.need));
        offering.map(|(id, _)| *id).filter(|id| !lane.healths.is_sick(*id))
    }

    /// Benches a worker, or puts off its next check. Nothing that has failed on it counts.
    pub(super) fn find_sick(
        &mut self,
        worker: WorkerId,
        lane_id: LaneId,
        cause: String,
        now: Time,
    ) {
        let lane = self.lane(lane_id);
        lane.evidence.is_unreliable = true;
        lane.healths.watched.insert(worker);
        let health = lane.healths.entry(worker);
        let interval = (FIRST_CHECK * (1 << health.relapses.min(16))).min(LONGEST_INTERVAL);
        health.relapses += 1;
        health.is_proven = false;
        let sickness = Sickness { cause: cause.clone(), next_check: now + interval };
        let doubts = std::mem::take(&mut health.doubts);
        if health.sickness.replace(sickness).is_none() {
            self.commands.push(Command::Sick { worker, lane: lane_id, cause });
        }
        self.troubled.insert(lane_id);
        self.acquit(lane_id, doubts, now);
    }

    pub(super) fn readmit(&mut self, worker: WorkerId, lane: LaneId) {
        let health = self.lane(lane).healths.entry(worker);
        health.streak = 0;
        if health.sickness.take().is_some() {
            self.commands.push(Command::Well { worker, lane });
        }
    }

    /// The worker has answered a batch as a well one does, so what failed on it before that batch
    /// was sent is its genome's fault.
    pub(super) fn find_well(&mut self, worker: WorkerId, lane: LaneId, batch: BatchId, now: Time) {
        let health = self.lane(lane).healths.entry(worker);
        (health.is_proven, health.streak, health.spares_in_vain) = (true, 0, 0);
        let earlier = health.doubts.partition_point(|doubt| doubt.after < batch);
        for doubt in Vec::from_iter(health.doubts.drain(..earlier)) {
            self.confirm(lane, &doubt, now);
        }
    }
}
