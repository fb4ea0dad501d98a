//! How the workers stand, for people and for metrics.

use std::collections::{BTreeMap, BTreeSet};

use evoherd_shared::experiment::{Need, Requirement};
use evoherd_shared::status::{Sickness, WorkerStatus};

use super::{Bar, BarKind, Fleet, Link, Timeline};
use crate::dispatch::{LaneId, Time, Worker, WorkerId};
use crate::engine::Cluster;

/// What sick workers do to an experiment.
pub(in crate::engine) struct Trouble {
    /// Whether none of its work can go on.
    pub(in crate::engine) is_outage: bool,
    /// Whether, besides, its simulator has never even started.
    pub(in crate::engine) has_never_started: bool,
    /// Who is sick, and why.
    pub(in crate::engine) cause: String,
}

impl Fleet {
    pub(in crate::engine) fn statuses(&self, now: Time) -> Vec<WorkerStatus> {
        let mut statuses = BTreeMap::new();
        for (id, link, worker) in self.connected() {
            let (own, slots) = (&link.worker, link.worker.greeting.slots);
            let slot_seconds = now.saturating_sub(link.joined).as_secs_f64() * slots as f64;
            let status = WorkerStatus {
                id: id.0,
                name: own.greeting.name.clone(),
                address: own.address.clone(),
                version: own.version.clone(),
                slots: slots as u32,
                busy: worker.busy_slots() as u32,
                simulations: link.simulations,
                utilisation: (link.slot_seconds / slot_seconds.max(1e-9)).min(1.0),
                speed: link.slowness.map(f64::recip),
                failed_tries: link.failed_tries,
                draining: worker.draining,
                evaluators: own.evaluators.clone(),
                ..WorkerStatus::default()
            };
            statuses.insert(id, status);
        }
        for ailing in self.dispatcher.ailing() {
            let lane = &self.lanes[&ailing.lane];
            let (Requirement::Evaluator(problem) | Requirement::BuiltIn { kind: problem, .. }) =
                &lane.problem.need.requirement;
            for (worker, cause) in ailing.sick {
                let Some(status) = statuses.get_mut(&worker) else { continue };
                status.broken.insert(problem.clone(), cause.to_owned());
                // A sweep has many problems with one evaluator, which is news only once.
                if !status
                    .sick
                    .iter()
                    .any(|own| (own.experiment, &own.problem) == (lane.experiment, problem))
                {
                    let (problem, cause) = (problem.clone(), cause.to_owned());
                    status.sick.push(Sickness { experiment: lane.experiment, problem, cause });
                }
            }
        }
        statuses.into_values().collect()
    }

    /// Fills in the figures that are the fleet's.
    pub(in crate::engine) fn describe(&self, cluster: &mut Cluster) {
        let ailing = self.dispatcher.ailing().flat_map(|ailing| ailing.sick);
        let sick = BTreeSet::from_iter(ailing.map(|(worker, _)| worker));
        for (id, link, worker) in self.connected() {
            cluster.workers += 1;
            cluster.sick_workers += u64::from(sick.contains(&id));
            cluster.slots += link.worker.greeting.slots as u64;
            cluster.busy_slots += worker.busy_slots() as u64;
        }
        (cluster.queued_simulations, cluster.queued_seconds) = self.dispatcher.backlog();
        cluster.totals.batches = self.batches;
        cluster.totals.lost_batches = self.lost_batches;
        cluster.totals.lost_workers = self.lost_workers;
    }

    pub(in crate::engine) fn timeline(&self, now: Time) -> Timeline {
        self.recorder.timeline(now, |id| {
            let started =
                self.dispatcher.worker(id).into_iter().flat_map(|worker| worker.started());
            let bar = |(lane, count, sent_at)| {
                let experiment = self.lanes.get(&lane)?.experiment;
                Some(Bar::unanswered(BarKind::Running, experiment, count, sent_at, now))
            };
            started.filter_map(bar).collect()
        })
    }

    /// What such work waits for, if no worker offers it.
    pub(in crate::engine) fn lack(&self, need: &Need) -> Option<String> {
        (self.capacity().slots(need) == 0).then(|| match need.requirement {
            Requirement::BuiltIn { .. } if self.links.is_empty() => {
                "waiting for a worker to connect".to_owned()
            }
            _ => format!("waiting for a worker that offers {need}{}", self.advice_to_upgrade(need)),
        })
    }

    /// It is empty unless some workers lack only features of what no worker can do.
    fn advice_to_upgrade(&self, need: &Need) -> String {
        let mut outdated = self.connected().filter(|(_, link, worker)| {
            !worker.draining && link.worker.greeting.offer.requirements.contains(&need.requirement)
        });
        match (outdated.next().map(|(id, ..)| self.name(id)), outdated.count()) {
            (None, _) => String::new(),
            (Some(name), 0) => {
                format!("; the worker {name} offers it but is too old for that, so upgrade it")
            }
            (Some(name), more) => format!(
                "; the worker {name} and {more} more offer it but are too old for that, so upgrade them"
            ),
        }
    }

    /// The lanes whose work no worker offers, or every worker has been sick for for some time.
    pub(in crate::engine) fn unserved_lanes(&self, now: Time) -> BTreeSet<LaneId> {
        let halted = self.dispatcher.ailing().filter(|ailing| ailing.is_lasting);
        let lacking =
            self.lanes.iter().filter(|(_, lane)| self.capacity().slots(&lane.problem.need) == 0);
        let unserved = halted.map(|ailing| ailing.lane).chain(lacking.map(|(id, _)| *id));
        unserved.filter(|lane| !self.dispatcher.has_fresh_suspect(*lane, now)).collect()
    }

    /// The trouble of each experiment that has a sick worker.
    pub(in crate::engine) fn troubles(&self) -> BTreeMap<u64, Trouble> {
        let (mut troubles, mut halted) = (BTreeMap::new(), BTreeSet::new());
        for ailing in self.dispatcher.ailing() {
            let (lane, (worker, cause)) = (&self.lanes[&ailing.lane], ailing.sick[0]);
            halted.extend(ailing.is_outage.then_some(ailing.lane));
            let trouble = troubles.entry(lane.experiment).or_insert_with(|| {
                let (requirement, worker) = (&lane.problem.need.requirement, self.name(worker));
                let cause = format!("{requirement} is broken on the worker {worker}: {cause}");
                Trouble { is_outage: true, has_never_started: true, cause }
            });
            trouble.has_never_started &= ailing.has_never_started;
        }
        if troubles.is_empty() {
            return troubles;
        }
        for (id, lane) in &self.lanes {
            if let Some(trouble) = troubles.get_mut(&lane.experiment)
                && !halted.contains(id)
                && self.dispatcher.is_working(*id)
                && self.capacity().slots(&lane.problem.need) > 0
            {
                (trouble.is_outage, trouble.has_never_started) = (false, false);
            }
        }
        troubles
    }

    fn connected(&self) -> impl Iterator<Item = (WorkerId, &Link, &Worker)> {
        self.links.iter().filter(|(_, link)| link.is_connected()).map(|(id, link)| {
            (
                *id,
                link,
                self.dispatcher.worker(*id).expect("the dispatcher knows every linked worker"),
            )
        })
    }
}
