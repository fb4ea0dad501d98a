//! Simulations whose scores are known. They show whether a worker is well, and scores as others do.
//!
//! Real work is evidence too and wastes nothing, so a witness goes out only when none is at hand.

use std::collections::BTreeSet;
use std::time::Duration;

use super::evidence::{Evidence, is_scored};
use super::health::{Audit, Doubt, Health, LASTING};
use super::lane::Lane;
use super::{Answer, BatchId, Command, Dispatcher, Job, LaneId, Time, Witness, WorkerId};

/// A failure waits at least this long for other work to come to its worker.
const LONGEST_DOUBT: Duration = Duration::from_secs(1);
/// A worker that has answered this many is audited, which then costs under 1 % of its time.
const ANSWERS_BEFORE_AUDIT: u64 = 128;

/// A witness that is with a worker.
pub(super) struct WitnessRequest {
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

impl WitnessRequest {
    pub(super) fn is_audit_on_resume(&self) -> bool {
        self.purpose == Purpose::AuditOnResume
    }
}

impl Dispatcher {
    /// Whether an audit is out, whose warning would be lost if the lane closed now.
    pub(crate) fn awaits_audit(&self, id: LaneId) -> bool {
        let mut leases = self.workers.values().flat_map(|worker| &worker.leases);
        self.lanes[&id].witnesses_out > 0
            && leases.any(|lease| {
                lease.lane == id
                    && lease.witness.as_ref().is_some_and(|own| own.purpose != Purpose::Check)
            })
    }

    /// Has a worker looked at, if its answers have earned it an audit.
    pub(super) fn watch_for_audit(&mut self, worker: WorkerId, id: LaneId) {
        let lane = &self.lanes[&id];
        if lane.healths.get(worker).is_some_and(|health| self.is_audit_due(worker, lane, health)) {
            self.lane(id).healths.watched.insert(worker);
            self.troubled.insert(id);
        }
    }

    /// Sends the witnesses that a lane needs, and says whether it needs looking at again.
    pub(super) fn send_witnesses(&mut self, id: LaneId, now: Time) -> bool {
        self.audit_on_resume(id, now);
        let lane = &self.lanes[&id];
        let (mut chosen, mut unwatched) = (Vec::new(), Vec::new());
        let mut watched = Vec::from_iter(
            lane.healths
                .watched
                .iter()
                .filter_map(|worker| Some((*worker, lane.healths.get(*worker)?))),
        );
        // One worker's witness may settle the others' jobs too. So first go those that have one,
        // then those that must, and then those that most jobs wait for.
        watched.sort_by_cached_key(|(_, health)| {
            let (must, jobs) = (has_failed_last_try(lane, health), awaited(lane, health).count());
            std::cmp::Reverse((health.check.is_some(), must, jobs))
        });
        let mut covered = BTreeSet::new();
        for (worker, health) in watched {
            let has_room = self.workers[&worker].room().is_some();
            let is_audit_due = self.is_audit_due(worker, lane, health);
            if health.check.is_some() {
                covered.extend(awaited(lane, health).map(|doubt| doubt.job));
            } else if has_room && self.is_check_due((worker, id), health, &covered, now) {
                covered.extend(awaited(lane, health).map(|doubt| doubt.job));
                chosen.push((worker, Purpose::Check));
            } else if has_room && is_audit_due {
                chosen.push((worker, Purpose::Audit));
            } else if health.doubts.is_empty() && health.sickness.is_none() && !is_audit_due {
                unwatched.push(worker);
            }
        }
        let has_spares = !lane.spares.is_empty();
        for (worker, purpose) in chosen {
            let Lane { healths, evidence, .. } = self.lane(id);
            let suits_spare = healths.entry(worker).suits_spare(evidence);
            if has_spares && suits_spare && purpose == Purpose::Check {
                self.check_with_spare(worker, id, now);
            } else {
                self.send_witness(worker, id, purpose, now);
            }
        }
        let lane = self.lane(id);
        unwatched.iter().for_each(|worker| _ = lane.healths.watched.remove(worker));
        let owes_audit =
            lane.is_custom() && lane.evidence.owes_audit && lane.evidence.reference.is_some();
        owes_audit || !lane.healths.watched.is_empty()
    }

    /// Has a worker that has not yet been seen to be well show it, if it has room.
    pub(super) fn check_unproven(&mut self, id: LaneId, now: Time) {
        let lane = &self.lanes[&id];
        let with_room =
            self.well_workers(lane).find(|worker| self.workers[worker].room().is_some());
        if let Some(worker) = with_room.filter(|_| lane.witnesses_out == 0) {
            self.send_witness(worker, id, Purpose::Check, now);
        }
    }

    pub(super) fn judge_witness(
        &mut self,
        (worker, lane, batch): (WorkerId, LaneId, BatchId),
        WitnessRequest { witness, purpose }: WitnessRequest,
        answer: &Answer,
        now: Time,
    ) {
        let health = self.lane(lane).healths.entry(worker);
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
                let new_score = Err(failure.message.clone());
                self.commands.push(Command::Disagreement { worker, lane, witness, new_score });
            }
            None => {
                if purpose != Purpose::Check {
                    health.audit = Audit::Done;
                }
                if is_scored(&witness) && !answer.scores.row(0).status.is_scored() {
                    let cause = "it calls a genome infeasible that has had a score";
                    self.find_sick(worker, lane, cause.to_owned(), now);
                } else {
                    self.readmit(worker, lane);
                    self.find_well(worker, lane, batch, now);
                }
                if !answer.scores.agrees_with(&witness.score) {
                    let new_score = Ok(answer.scores.clone());
                    self.commands.push(Command::Disagreement { worker, lane, witness, new_score });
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
            return health.has_long_streak();
        };
        let patience = LONGEST_DOUBT.max(Duration::from_secs_f64(lane.expected(2)));
        let has_no_work = || self.workers[&worker].leases.iter().all(|lease| lease.lane != id);
        // Spares come only once the rest of a ticket is scored.
        let awaits_spares = || {
            lane.evidence.expects_bad_genomes()
                && lane.evidence.must_save_witnesses()
                && !self.awaits_only_evidence(oldest.job.ticket)
        };
        // The longer a check waits, the likelier it is that a sickness has passed unseen.
        let may_have_come_sick = || !health.is_proven && has_failed_last_try(lane, health);
        health.has_long_streak()
            || lane.is_quiet()
            || (may_have_come_sick() && has_no_work())
            || (now >= oldest.at + patience && has_no_work() && !awaits_spares())
    }

    fn is_audit_due(&self, worker: WorkerId, lane: &Lane, health: &Health) -> bool {
        let is_due = match health.audit {
            Audit::NotYet => {
                health.answered >= ANSWERS_BEFORE_AUDIT
                    && lane.evidence.reference_giver != Some(worker)
            }
            Audit::FailedOnce(answered) => health.answered > answered,
            Audit::Done => false,
        };
        is_due && lane.evidence.reference.is_some() && health.sickness.is_none() && lane.tickets > 0
    }

    fn audit_on_resume(&mut self, id: LaneId, now: Time) {
        let lane = &self.lanes[&id];
        let Evidence { owes_audit: true, reference: Some(_), .. } = lane.evidence else { return };
        let is_free = |worker: &WorkerId| {
            self.workers[worker].room().is_some()
                && lane.healths.get(*worker).is_none_or(|health| health.check.is_none())
        };
        let worker = self.well_workers(lane).find(is_free);
        if let Some(worker) = worker.filter(|_| lane.is_custom() && lane.tickets > 0) {
            self.lane(id).evidence.owes_audit = false;
            self.send_witness(worker, id, Purpose::AuditOnResume, now);
        }
    }

    fn send_witness(&mut self, worker: WorkerId, id: LaneId, purpose: Purpose, now: Time) {
        let Lane { evidence, healths, .. } = &self.lanes[&id];
        // An edited script may fail on the witness alone. So every other check of a sick worker is
        // real work, if the witness is from before the lane opened or the sickness lasts.
        let checks_with_real_work = healths.get(worker).is_some_and(|health| {
            let is_suspect = evidence.recent.is_none() || health.relapses > LASTING;
            health.sickness.is_some() && is_suspect && health.relapses % 2 == 0
        });
        let witness = match purpose {
            Purpose::Check => evidence.witness(),
            Purpose::Audit | Purpose::AuditOnResume => evidence.reference.as_ref(),
        };
        let request = witness.map(|witness| WitnessRequest { witness: witness.clone(), purpose });
        let with_work =
            (request.is_none() || checks_with_real_work).then(|| self.lease_one(worker, id, now));
        let batch = with_work
            .flatten()
            .or_else(|| request.map(|request| self.lease_witness(worker, id, request, now)));
        self.lane(id).healths.entry(worker).check = batch;
    }
}

fn has_failed_last_try(lane: &Lane, health: &Health) -> bool {
    awaited(lane, health).any(|doubt| lane.trials[&doubt.job].has_had_its_tries())
}

/// Those of a worker's doubts that keep a job parked.
fn awaited<'a>(lane: &'a Lane, health: &'a Health) -> impl Iterator<Item = &'a Doubt> {
    let is_awaited = |doubt: &&Doubt| {
        lane.parked.contains_key(&doubt.job) && lane.trials[&doubt.job].awaits(doubt)
    };
    health.doubts.iter().filter(is_awaited)
}
