//! What the engine promises the world, checked from outside it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use evoherd_proto::v1::work_request::Message;
use evoherd_shared::status::{ExperimentRef, Progress, State};

use super::Sight;
use super::study::{Nature, Simulation};
use super::world::{TICK, Weather, World};
use crate::dispatch::{BatchId, Time, WorkerId};
use crate::engine::chores::Chore;
use crate::store::Change;

/// Only a noisy study's simulations are followed to the disk, since only they differ, twins aside.
#[derive(Default)]
pub(super) struct Promises {
    /// The batches that have been neither answered nor withdrawn.
    out: BTreeMap<(WorkerId, u64), Vec<Simulation>>,
    /// Every simulation that a slot has begun.
    pub(super) started_simulations: Vec<Simulation>,
    /// Every simulation that was sent as a second copy.
    copied: Vec<Simulation>,
    /// Every simulation that was sent before its run had asked for it. Like a witness, it is not saved.
    spares: BTreeSet<Simulation>,
    /// The scores that the engine has taken and may still lose, with their experiment and time.
    unsaved: BTreeMap<Simulation, (u64, Time)>,
    /// Those of them that must be in the write under way.
    being_saved: Vec<Simulation>,
    saved: BTreeSet<Simulation>,
    /// The peers that were sick at the last look.
    sick: BTreeSet<usize>,
    /// When a write was last under way.
    disk_busy_at: Time,
    /// The runs that this coordinator has started, since their experiment was last loaded.
    started: BTreeSet<(u64, crate::store::RunKey)>,
}

impl Promises {
    pub(super) fn note_withdrawn(&mut self, worker: WorkerId, batch: u64) {
        self.out.remove(&(worker, batch));
    }

    pub(super) fn note_disconnected(&mut self, worker: WorkerId) {
        self.out.retain(|(own, _), _| *own != worker);
    }

    /// A write that had to wait for the disk may have been gathered before the latest scores.
    pub(super) fn note_write(&mut self, changes: &[(u64, Change)], disk_was_free: bool) {
        let is_gathered = |id: u64| {
            changes.iter().any(|(own, change)| *own == id && matches!(change, Change::Progress(_)))
        };
        let covered = self.unsaved.iter().filter(|(_, (id, _))| disk_was_free && is_gathered(*id));
        self.being_saved = covered.map(|(simulation, _)| *simulation).collect();
    }

    pub(super) fn note_restart(&mut self) {
        self.out.clear();
        self.unsaved.clear();
        self.started.clear();
        self.sick.clear();
    }

    /// An orderly stop that reports no fault has saved every score that came before it.
    pub(super) fn note_stopped(&mut self, is_saved: bool) {
        if is_saved {
            self.saved.extend(self.unsaved.keys());
        }
    }
}

impl World<'_> {
    pub(super) fn note_sent(&mut self, worker: WorkerId, batch: u64, simulations: &[Simulation]) {
        let is_witness = self.reactor.dispatcher().is_witness(worker, BatchId(batch));
        self.seen.extend(is_witness.then_some(Sight::Witness));
        assert!(!is_witness || !self.weather.is_harmless(), "a witness was sent for nothing");
        if is_witness {
            return;
        }
        let promises = &mut self.promises;
        if self.reactor.dispatcher().is_copy(worker, BatchId(batch)) {
            assert!(self.studies[simulations[0].study].allows_copies(), "copies are turned off");
            self.seen.insert(Sight::Copy);
            promises.copied.extend(simulations);
        }
        let tickets = self.reactor.dispatcher().tickets_in(worker, BatchId(batch));
        for (index, simulation) in simulations.iter().enumerate() {
            let study = &self.studies[simulation.study];
            if tickets.get(index).is_some_and(|own| self.reactor.is_asked_by_cohort(*own)) {
                self.seen.insert(Sight::Cohort);
                let fails = study.nature(*simulation) == Nature::Fails;
                self.seen.extend(fails.then_some(Sight::FailureInCohort));
            }
            let mut asked = study.asked.iter().chain(&study.asked_in_outage);
            let is_asked = study.is_asynchronous() || asked.any(|own| own == simulation);
            // A wrong guess may have been dropped in the very step that sent it.
            let is_spare = tickets.get(index).is_some_and(|own| {
                self.reactor.has_only_foreseen(*own)
                    || (!is_asked && !self.reactor.dispatcher().is_open(*own))
            });
            if is_spare {
                assert!(!self.weather.is_harmless(), "a spare was sent for nothing");
                self.seen.insert(if is_asked { Sight::Spare } else { Sight::SpareInVain });
                promises.spares.insert(*simulation);
            }
            assert!(is_asked || is_spare, "no run asks this");
            assert!(!promises.saved.contains(simulation), "a saved score is simulated again");
            assert!(!promises.unsaved.contains_key(simulation), "a score is simulated again");
        }
        assert!(promises.out.insert((worker, batch), simulations.to_vec()).is_none());
        let held = promises.out.range((worker, 0)..=(worker, u64::MAX)).count();
        self.seen.extend(
            (held > self.peers[self.links[&worker].stream.0].slots).then_some(Sight::SentAhead),
        );
    }

    pub(super) fn note_heard(&mut self, worker: WorkerId, message: &Message) {
        match message {
            Message::Returned(returned) => {
                self.seen.insert(Sight::Return);
                self.promises.out.remove(&(worker, returned.batch_id));
            }
            Message::Scores(scores) => {
                let Some(simulations) = self.promises.out.remove(&(worker, scores.batch_id)) else {
                    self.seen.insert(Sight::DroppedScores);
                    return;
                };
                let study = simulations[0].study;
                let followed = self.studies[study].is_noisy() && !self.is_stopping;
                let Some(id) = self.clients[study].id.filter(|_| followed) else { return };
                for (index, simulation) in (0..).zip(simulations) {
                    // If it has been with two workers, this may be the answer that does not count.
                    let started = self.promises.started_simulations.iter();
                    let is_first = started.filter(|own| **own == simulation).count() == 1
                        && !self.promises.copied.contains(&simulation)
                        && !self.promises.spares.contains(&simulation);
                    let is_scored = scores.failures.iter().all(|failure| failure.index != index);
                    if is_first && is_scored && !self.studies[study].twins.contains(&simulation) {
                        self.promises.unsaved.insert(simulation, (id, self.now));
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn note_written(&mut self, changes: &[(u64, Change)], is_written: bool) {
        let promises = &mut self.promises;
        promises.disk_busy_at = self.now;
        let being_saved = std::mem::take(&mut promises.being_saved);
        if !is_written {
            self.seen.insert(Sight::FailedWrite);
            promises.unsaved.retain(|_, (id, _)| changes.iter().all(|(own, _)| own != id));
            return;
        }
        for simulation in being_saved {
            promises.unsaved.remove(&simulation);
            promises.saved.insert(simulation);
        }
        // They may have been in it, so the time that they have waited starts again.
        for (id, since) in promises.unsaved.values_mut() {
            *since = if changes.iter().any(|(own, _)| own == id) { Time::MAX } else { *since };
        }
    }

    pub(super) fn note_chore(&mut self, id: u64, chore: &Chore) {
        match chore {
            Chore::Load => {
                let is_running =
                    self.reactor.find(ExperimentRef::Id(id)).unwrap().state == State::Running;
                let has_run = self.promises.started.iter().any(|(own, _)| *own == id);
                self.seen.extend((is_running && has_run).then_some(Sight::NewPass));
                self.promises.started.retain(|(own, _)| *own != id);
            }
            Chore::Start(plan, lanes) => {
                for run in lanes.iter().flat_map(|lane| &lane.runs) {
                    let is_again = !self.promises.started.insert((id, run.key));
                    let is_restored = run.stored_part.is_some_and(|part| part > 0.0);
                    let has_scores =
                        self.store.reader().partial_scores(id, run.key).unwrap().is_some();
                    let sights = [
                        (is_again, Sight::Eviction),
                        (is_restored, Sight::RestoredRun),
                        (
                            is_restored && plan.variants[0].algorithm.kind == "toy",
                            Sight::RestoredToy,
                        ),
                        (
                            is_restored && plan.variants[0].algorithm.asynchronous,
                            Sight::RestoredFlight,
                        ),
                        (has_scores, Sight::StoredScores),
                    ];
                    self.seen.extend(sights.iter().filter(|each| each.0).map(|each| each.1));
                }
            }
            _ => {}
        }
    }

    /// No end or pause is shown before it is on disk, unless the disk is what has failed.
    pub(super) fn note_announced(&mut self, progress: &Progress) {
        if progress.message.contains("waiting for memory") {
            self.seen.insert(Sight::WaitForMemory);
        }
        if progress.message.contains("every worker is sick") {
            self.seen.insert(Sight::Outage);
        }
        // An audit may fail twice by chance, but no score ever differs.
        assert!(
            progress.warnings.iter().all(|each| !each.contains("and then scored")),
            "{progress:?}"
        );
        if progress.state.is_active() || progress.message.contains("the disk is full") {
            return;
        }
        assert!(progress.state != State::Paused || progress.message.is_empty(), "{progress:?}");
        let stored = self.store.reader().experiments().unwrap();
        assert!(stored.contains(progress), "{progress:?} is shown before it is stored");
    }

    /// Checks, after a tick, all that must have happened by some time.
    pub(super) fn check_in_time(&mut self) {
        let awake = self.stalled_until;
        for (id, link) in self.links.iter().filter(|_| !self.is_stopping) {
            let deadline = link.heard_at.max(awake) + Duration::from_secs(10);
            assert!(self.now <= deadline, "the silence of {id:?} goes unnoticed");
        }
        // A run that is breeding is saved when it is back.
        if self.writing.is_none() && !self.is_stopping && self.reactor.effects().turns.is_empty() {
            let free_since = self.promises.disk_busy_at.max(awake);
            for (_, since) in self.promises.unsaved.values() {
                let deadline =
                    free_since.max(*since).saturating_add(self.setup.limits.round + TICK);
                assert!(self.now <= deadline, "a score has gone unsaved for too long");
            }
        }
        for worker in self.reactor.workers(self.now) {
            let id = self.links[&WorkerId(worker.id)].stream.0;
            let may_fail = self.peers[id].sick_until.max(self.outage_until) > Time::ZERO;
            if !worker.sick.is_empty() {
                assert!(may_fail || self.weather == Weather::Flukes, "peer {id} was never sick");
                self.seen.insert(Sight::SickWorker);
                self.promises.sick.insert(id);
            } else if worker.busy > 0 && self.promises.sick.remove(&id) {
                self.seen.insert(Sight::RecoveredWorker);
            }
        }
    }

    pub(super) fn note_totals(&mut self) {
        let totals = self.reactor.cluster(self.now).totals;
        let counts = [
            (totals.lost_batches, Sight::LostBatch),
            (totals.retries, Sight::Retry),
            (totals.cache_hits, Sight::CacheHit),
        ];
        self.seen.extend(counts.iter().filter(|each| each.0 > 0).map(|each| each.1));
    }

    pub(super) fn check_end(&mut self) {
        self.note_totals();
        assert_eq!(self.store.reader().experiments().unwrap().len(), self.studies.len());
        let cluster = self.reactor.cluster(self.now);
        assert_eq!(
            (cluster.active_runs, cluster.waiting_runs, cluster.queued_simulations),
            (0, 0, 0)
        );
        for (index, (study, client)) in self.studies.iter().zip(&self.clients).enumerate() {
            study.check_store(client.id.unwrap(), self.store.reader());
            self.seen.extend(study.has_failures().then_some(Sight::FailedGenome));
            self.seen.extend((study.expected_state() == State::Failed).then_some(Sight::FailedRun));
            self.seen.extend(study.has_infeasible().then_some(Sight::Infeasible));
            if self.weather.is_harmless() && !study.is_asynchronous() {
                let sent = self
                    .promises
                    .started_simulations
                    .iter()
                    .filter(|each| each.study == index)
                    .count();
                // Runs that ask for one genome at the same time may each have it simulated.
                let different = BTreeSet::from_iter(&study.asked).len();
                let most =
                    if study.is_cached() { different * study.plan.seeds.len() } else { usize::MAX };
                let least = if study.is_cached() { different } else { study.asked.len() };
                let copies = self.promises.copied.iter().filter(|each| each.study == index).count();
                assert!(
                    (least..=most.min(study.asked.len()) + copies).contains(&sent),
                    "{sent} were simulated"
                );
            }
        }
    }
}
