//! Simulations whose scores are known. They show whether a worker is well, and scores as others do.
//!
//! Real work is evidence too and wastes nothing, so a witness goes out only when none is at hand.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use evoherd_shared::scores::ScoreTable;

use super::health::{Audit, Doubt, Health};
use super::lane::Lane;
use super::{Answer, BatchId, Command, Dispatcher, Job, LaneId, LaneSetup, Time, WorkerId};
use crate::store::Witness;

/// A worker on which this many first tries fail in a row gets a witness, whatever else is at hand.
const STREAK: u32 = 8;
/// A failure waits at least this long for other work to come to its worker.
const LONGEST_DOUBT: Duration = Duration::from_secs(1);
/// A worker that has answered this many is audited, which then costs under 1 % of its time.
const ANSWERS_BEFORE_AUDIT: u64 = 128;
/// The witness is replaced by a newer score this often, so that an edited script does not bench
/// every worker for good.
const WITNESS_AGE: Duration = Duration::from_secs(1);
/// How many more tries one job gets, when the experiment's other problems show that the evaluator
/// can work, before a lane with no witness is given up.
const LAST_CHANCES: u32 = 4;

/// What a lane has to judge workers by.
pub(super) struct Evidence {
    /// The problem's first score ever, which audits compare with.
    reference: Option<Witness>,
    /// A score of a restored run.
    inherited: Option<Witness>,
    /// A score since the lane opened, and when it came.
    recent: Option<(Witness, Time)>,
    /// Whether some worker has yet to be audited, because the experiment was resumed.
    owes_audit: bool,
    /// Whether a failure here has ever turned out to be a machine's.
    pub(super) is_unreliable: bool,
    /// Whether a job has taken workers down while there was no witness.
    pub(super) has_killed: bool,
    pub(super) last_chances: Range<u32>,
}

/// A witness that is with a worker.
pub(super) struct Summons {
    pub(super) witness: Witness,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It shows whether the worker is well.
    Check,
    /// It shows whether the worker scores as the problem's first did.
    Audit,
    AuditOnResume,
}

impl Evidence {
    pub(super) fn new(setup: &LaneSetup) -> Self {
        Self {
            reference: setup.reference.clone(),
            inherited: None,
            recent: None,
            owes_audit: setup.is_resumed,
            is_unreliable: false,
            has_killed: false,
            last_chances: 0..if setup.has_scored { LAST_CHANCES } else { 0 },
        }
    }

    /// A simulator may call a genome infeasible without doing what is broken, so that is the
    /// witness only while there is no score.
    pub(super) fn witness(&self) -> Option<&Witness> {
        let recent = self.recent.as_ref().map(|(witness, _)| witness);
        let mut all =
            [recent, self.reference.as_ref(), self.inherited.as_ref()].into_iter().flatten();
        all.clone().find(|witness| is_scored(witness)).or_else(|| all.next())
    }

    pub(super) fn has_score(&self) -> bool {
        self.witness().is_some_and(is_scored)
    }

    pub(super) fn note_unanswered(&mut self, summons: &Summons) {
        self.owes_audit |= summons.purpose == Purpose::AuditOnResume;
    }
}

impl Dispatcher {
    pub(crate) fn lacks_witness(&self, lane: LaneId) -> bool {
        !self.lanes[&lane].evidence.has_score()
    }

    /// Takes a score that a restored run has brought.
    pub(crate) fn inherit_witness(&mut self, id: LaneId, witness: Witness, now: Time) {
        let lane = self.lane(id);
        let was_blind = lane.evidence.witness().is_none();
        if lane.is_custom() && lane.evidence.reference.is_none() && is_scored(&witness) {
            lane.evidence.reference = Some(witness.clone());
            self.commands.push(Command::KeepReference { lane: id, witness: witness.clone() });
        }
        self.lane(id).evidence.inherited = Some(witness);
        self.note_new_witness(id, was_blind, now);
    }

    /// Whether an audit is out, whose warning would be lost if the lane closed now.
    pub(crate) fn awaits_audit(&self, id: LaneId) -> bool {
        let mut leases = self.workers.values().flat_map(|worker| &worker.leases);
        self.lanes[&id].witnesses_out > 0
            && leases.any(|lease| {
                lease.lane == id
                    && lease.witness.as_ref().is_some_and(|own| own.purpose != Purpose::Check)
            })
    }

    /// Keeps a job's answer as the lane's witness, if it needs a newer one.
    pub(super) fn keep_witness(
        &mut self,
        (worker, id): (WorkerId, LaneId),
        job: Job,
        (scores, row): (&ScoreTable, usize),
        now: Time,
    ) {
        let (lane, row) = (&self.lanes[&id], scores.row(row));
        let is_wanted = match &lane.evidence.recent {
            Some((held, _)) if is_scored(held) != row.status.is_scored() => !is_scored(held),
            Some((_, at)) => now >= *at + WITNESS_AGE,
            None => true,
        };
        let Some(open) = self.tickets.get(job.ticket).filter(|_| is_wanted) else { return };
        let mut score = ScoreTable::new(scores.columns());
        score.push(row);
        let witness = Witness {
            genome: open.ticket.genome(job.index).to_vec(),
            seed: open.ticket.seed(job.index),
            score,
            worker: self
                .workers
                .get(&worker)
                .map(|own| own.greeting.name.clone())
                .unwrap_or_default(),
        };
        let was_blind = lane.evidence.witness().is_none();
        if lane.is_custom() && lane.evidence.reference.is_none() && is_scored(&witness) {
            let evidence = &mut self.lane(id).evidence;
            (evidence.reference, evidence.owes_audit) = (Some(witness.clone()), false);
            self.commands.push(Command::KeepReference { lane: id, witness: witness.clone() });
        }
        self.lane(id).evidence.recent = Some((witness, now));
        self.note_new_witness(id, was_blind, now);
    }

    /// Has a worker looked at, if its answers have earned it an audit.
    pub(super) fn watch_for_audit(&mut self, worker: WorkerId, id: LaneId) {
        let lane = &self.lanes[&id];
        if lane.ward.get(worker).is_some_and(|health| self.is_audit_due(worker, lane, health)) {
            self.lane(id).ward.watched.insert(worker);
            self.troubled.insert(id);
        }
    }

    /// Sends the witnesses that a lane needs, and says whether it needs looking at again.
    pub(super) fn send_witnesses(&mut self, id: LaneId, now: Time) -> bool {
        self.audit_on_resume(id, now);
        let lane = &self.lanes[&id];
        let (mut summoned, mut unwatched) = (Vec::new(), Vec::new());
        // The worker with most doubts goes first, since its witness may settle the others' jobs too.
        let mut watched = Vec::from_iter(
            lane.ward.watched.iter().filter_map(|worker| Some((*worker, lane.ward.get(*worker)?))),
        );
        watched
            .sort_by_key(|(_, health)| (health.check.is_none(), usize::MAX - health.doubts.len()));
        let mut covered = BTreeSet::new();
        for (worker, health) in watched {
            let has_room = self.workers[&worker].room().is_some();
            let is_audit_due = self.is_audit_due(worker, lane, health);
            if health.check.is_some() {
                covered.extend(awaited(lane, health).map(|doubt| doubt.job));
            } else if has_room && self.is_check_due((worker, id), health, &covered, now) {
                covered.extend(awaited(lane, health).map(|doubt| doubt.job));
                summoned.push((worker, Purpose::Check));
            } else if has_room && is_audit_due {
                summoned.push((worker, Purpose::Audit));
            } else if health.doubts.is_empty() && health.sickness.is_none() && !is_audit_due {
                unwatched.push(worker);
            }
        }
        for (worker, purpose) in summoned {
            self.summon(worker, id, purpose, now);
        }
        let lane = self.lane(id);
        unwatched.iter().for_each(|worker| _ = lane.ward.watched.remove(worker));
        let owes_audit =
            lane.is_custom() && lane.evidence.owes_audit && lane.evidence.reference.is_some();
        owes_audit || !lane.ward.watched.is_empty()
    }

    /// Has a worker that has not yet been seen to be well show it, if it has room.
    pub(super) fn check_unproven(&mut self, id: LaneId, now: Time) {
        let lane = &self.lanes[&id];
        let with_room =
            self.well_workers(lane).find(|worker| self.workers[worker].room().is_some());
        if let Some(worker) = with_room.filter(|_| lane.witnesses_out == 0) {
            self.summon(worker, id, Purpose::Check, now);
        }
    }

    pub(super) fn judge_witness(
        &mut self,
        (worker, lane, batch): (WorkerId, LaneId, BatchId),
        Summons { witness, purpose }: Summons,
        answer: &Answer,
        now: Time,
    ) {
        let health = self.lane(lane).ward.entry(worker);
        match answer.failures.first() {
            Some(failure) if purpose == Purpose::Check || failure.is_machine_fault => {
                if purpose != Purpose::Check {
                    health.audit = Audit::FailedOnce(health.answered);
                }
                self.find_sick(worker, lane, failure.message.clone(), now);
            }
            // An edited script may fail on this genome alone, so real work decides.
            Some(_) if health.audit == Audit::NotYet => {
                health.audit = Audit::FailedOnce(health.answered)
            }
            Some(failure) => {
                health.audit = Audit::Done;
                let now = Err(failure.message.clone());
                self.commands.push(Command::Disagreement { worker, lane, witness, now });
            }
            None => {
                if purpose != Purpose::Check {
                    health.audit = Audit::Done;
                }
                self.readmit(worker, lane);
                self.find_well(worker, lane, batch, now);
                if answer.scores != witness.score {
                    let now = Ok(answer.scores.clone());
                    self.commands.push(Command::Disagreement { worker, lane, witness, now });
                }
            }
        }
    }

    fn is_check_due(
        &self,
        (worker, id): (WorkerId, LaneId),
        health: &Health,
        covered: &BTreeSet<Job>,
        now: Time,
    ) -> bool {
        let lane = &self.lanes[&id];
        if let Some(sickness) = &health.sickness {
            return now >= sickness.next_check;
        }
        if lane.evidence.witness().is_none() {
            return false;
        }
        let Some(oldest) = awaited(lane, health).find(|doubt| !covered.contains(&doubt.job)) else {
            return health.streak >= STREAK;
        };
        let patience = LONGEST_DOUBT.max(Duration::from_secs_f64(lane.expected(2)));
        let has_no_work = || self.workers[&worker].leases.iter().all(|lease| lease.lane != id);
        health.streak >= STREAK || lane.is_quiet() || (now >= oldest.at + patience && has_no_work())
    }

    fn is_audit_due(&self, worker: WorkerId, lane: &Lane, health: &Health) -> bool {
        let Some(reference) = lane.evidence.reference.as_ref() else { return false };
        let is_due = match health.audit {
            Audit::NotYet => {
                health.answered >= ANSWERS_BEFORE_AUDIT
                    && reference.worker != self.workers[&worker].greeting.name
            }
            Audit::FailedOnce(answered) => health.answered > answered,
            Audit::Done => false,
        };
        is_due && health.sickness.is_none() && lane.tickets > 0
    }

    fn audit_on_resume(&mut self, id: LaneId, now: Time) {
        let lane = &self.lanes[&id];
        let Evidence { owes_audit: true, reference: Some(_), .. } = lane.evidence else { return };
        let is_free = |worker: &WorkerId| {
            self.workers[worker].room().is_some()
                && lane.ward.get(*worker).is_none_or(|health| health.check.is_none())
        };
        let worker = self.well_workers(lane).find(is_free);
        if let Some(worker) = worker.filter(|_| lane.is_custom() && lane.tickets > 0) {
            self.lane(id).evidence.owes_audit = false;
            self.summon(worker, id, Purpose::AuditOnResume, now);
        }
    }

    fn summon(&mut self, worker: WorkerId, id: LaneId, purpose: Purpose, now: Time) {
        let Lane { evidence, ward, .. } = &self.lanes[&id];
        // A witness from before the lane opened may be one that an edited script fails on, so
        // until there is a newer one, every other check of a sick worker is real work.
        let is_works_turn = ward.get(worker).is_some_and(|health| {
            health.sickness.is_some() && evidence.recent.is_none() && health.relapses % 2 == 0
        });
        let witness = match purpose {
            Purpose::Check => evidence.witness(),
            Purpose::Audit | Purpose::AuditOnResume => evidence.reference.as_ref(),
        };
        let summons = witness.map(|witness| Summons { witness: witness.clone(), purpose });
        let with_work =
            (summons.is_none() || is_works_turn).then(|| self.lease_one(worker, id, now));
        let batch = with_work
            .flatten()
            .or_else(|| summons.map(|summons| self.lease_witness(worker, id, summons, now)));
        self.lane(id).ward.entry(worker).check = batch;
    }

    /// Jobs that were parked for want of any witness can now be judged.
    fn note_new_witness(&mut self, id: LaneId, was_blind: bool, now: Time) {
        self.troubled.insert(id);
        if was_blind {
            Vec::from_iter(self.lanes[&id].parked.keys().copied())
                .into_iter()
                .for_each(|job| self.unpark(id, job, now));
        }
    }
}

/// Those of a worker's doubts that keep a job parked.
fn awaited<'a>(lane: &'a Lane, health: &'a Health) -> impl Iterator<Item = &'a Doubt> {
    let is_awaited = |doubt: &&Doubt| {
        lane.parked.contains_key(&doubt.job) && lane.trials[&doubt.job].awaits(doubt)
    };
    health.doubts.iter().filter(is_awaited)
}

fn is_scored(witness: &Witness) -> bool {
    witness.score.row(0).status.is_scored()
}
