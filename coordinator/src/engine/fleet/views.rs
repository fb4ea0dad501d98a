//! How the workers stand, for people and for metrics.

use evoherd_shared::experiment::{Need, Requirement};
use evoherd_shared::status::WorkerStatus;

use super::{Bar, BarKind, Fleet, Timeline};
use crate::dispatch::Time;
use crate::engine::Cluster;

impl Fleet {
    pub(in crate::engine) fn statuses(&self, now: Time) -> Vec<WorkerStatus> {
        let statuses = self.links.iter().map(|(id, link)| {
            let (own, worker) = (&link.worker, self.dispatched(*id));
            let slot_seconds = now.saturating_sub(link.joined).as_secs_f64() * f64::from(own.slots);
            WorkerStatus {
                id: id.0,
                name: own.name.clone(),
                address: own.address.clone(),
                version: own.version.clone(),
                slots: own.slots,
                busy: worker.busy_slots() as u32,
                simulations: link.simulations,
                utilisation: (link.slot_seconds / slot_seconds.max(1e-9)).min(1.0),
                draining: worker.draining,
                evaluators: own.evaluators.clone(),
                broken: worker.broken.clone(),
                sick: Vec::new(),
            }
        });
        statuses.collect()
    }

    /// Fills in the figures that are the fleet's.
    pub(in crate::engine) fn describe(&self, cluster: &mut Cluster) {
        cluster.workers = self.links.len() as u64;
        for (id, link) in &self.links {
            cluster.slots += u64::from(link.worker.slots);
            cluster.busy_slots += self.dispatched(*id).busy_slots() as u64;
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

    /// Whether any worker takes such work, and what the user should know.
    pub(in crate::engine) fn standing(&self, need: &Need) -> (bool, String) {
        if self.capacity().slots(need) == 0 {
            let is_built_in = matches!(need.requirement, Requirement::BuiltIn { .. });
            if is_built_in && self.links.is_empty() {
                return (false, "waiting for a worker to connect".to_owned());
            }
            return (false, format!("waiting for a worker that offers {need}"));
        }
        let Some((worker, cause)) = self.broken(need) else { return (true, String::new()) };
        let remark = format!("{} is broken on the worker {worker}: {cause}", need.requirement);
        if self.dispatcher.can_serve(need) {
            (true, remark)
        } else {
            (false, format!("waiting for a worker; {remark}"))
        }
    }

    /// Why no worker takes such work, if that is because it is broken wherever it is offered.
    pub(in crate::engine) fn broken_everywhere(&self, need: &Need) -> Option<String> {
        let (_, cause) = self.broken(need).filter(|_| !self.dispatcher.can_serve(need))?;
        Some(format!("{} is broken: {cause}", need.requirement))
    }

    /// A worker on which this evaluator is broken, and why.
    fn broken(&self, need: &Need) -> Option<(&str, &str)> {
        let Requirement::Evaluator(name) = &need.requirement else { return None };
        self.links.iter().find_map(|(id, link)| {
            Some((link.worker.name.as_str(), self.dispatched(*id).broken.get(name)?.as_str()))
        })
    }
}
