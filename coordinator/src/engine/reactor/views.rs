//! How the experiments and the cluster stand.

use std::collections::BTreeSet;

use evoherd_shared::status::{ExperimentRef, Progress, State, WorkerStatus};

use super::Reactor;
use crate::dispatch::Time;
use crate::engine::effects::Effects;
use crate::engine::fleet::Trouble;
use crate::engine::runs::Headway;
use crate::engine::{ActiveExperiment, Cluster, Refusal, Timeline};

/// Each of these is some series of metrics.
const MOST_ACTIVE_SHOWN: usize = 50;
const STATES: [State; 6] = [
    State::Waiting,
    State::Running,
    State::Paused,
    State::Finished,
    State::Failed,
    State::Cancelled,
];

impl<E: Effects> Reactor<E> {
    /// Oldest first.
    pub(in crate::engine) fn experiments(&self) -> Vec<Progress> {
        self.catalogue.all_shown().cloned().collect()
    }

    pub(in crate::engine) fn find(&self, experiment: ExperimentRef) -> Result<&Progress, Refusal> {
        self.catalogue.find(experiment)
    }

    pub(in crate::engine) fn workers(&self, now: Time) -> Vec<WorkerStatus> {
        self.fleet.statuses(now)
    }

    pub(in crate::engine) fn timeline(&self, now: Time) -> Timeline {
        self.fleet.timeline(now)
    }

    pub(in crate::engine) fn cluster(&self, now: Time) -> Cluster {
        let count = |state| self.catalogue.all_shown().filter(|each| each.state == state).count();
        let active = self.catalogue.all_shown().filter(|each| each.state.is_active());
        let active = active.take(MOST_ACTIVE_SHOWN).map(|each| ActiveExperiment {
            id: each.id,
            done: each.done,
            evaluations: each.evaluations,
            failures: each.failures,
            slot_seconds: each.usage.slot_seconds,
        });
        let mut cluster = Cluster {
            active: active.collect(),
            seconds: now.as_secs_f64(),
            active_runs: self.runs.len() as u64,
            waiting_runs: self.admission.pending_runs() as u64,
            experiments: STATES.map(|state| (state, count(state) as u64)).to_vec(),
            totals: self.ledger.totals(),
            ..Cluster::default()
        };
        (cluster.totals.commits, cluster.totals.commit_seconds) = self.saver.commits();
        self.fleet.describe(&mut cluster);
        cluster
    }

    /// Tells watchers how these active experiments stand.
    pub(super) fn publish(&mut self, ids: BTreeSet<u64>) {
        for progress in self.measure(&ids) {
            self.catalogue.show(progress, &mut self.effects);
        }
    }

    /// The progress of each of these active experiments, and what it waits for.
    pub(super) fn measure(&mut self, ids: &BTreeSet<u64>) -> Vec<Progress> {
        let troubles = self.fleet.troubles();
        let headway = self.runs.headway(ids);
        let measure = |(id, active): (u64, Headway)| {
            self.note_slots(id);
            let (state, message) =
                self.state_and_message(id, troubles.get(&id), active.without_feasible);
            let parts = active.parts_done + self.admission.parts_done(id);
            Progress { message, ..self.ledger.progress(id, state, parts, self.now) }
        };
        headway.into_iter().map(measure).collect()
    }

    pub(super) fn note_slots(&mut self, id: u64) {
        let slots = self.admission.needs(id).map(|need| self.fleet.capacity().slots(need)).max();
        let tip = |slots| self.admission.plan(id)?.idle_slots(slots);
        self.ledger.note_slots(id, slots.unwrap_or(0).try_into().unwrap_or(u32::MAX), tip);
    }

    /// Whether an active experiment is waiting or running, and what its user should know most.
    fn state_and_message(
        &self,
        id: u64,
        trouble: Option<&Trouble>,
        without_feasible: usize,
    ) -> (State, String) {
        if self.admission.waits_for_memory(id) {
            return (State::Waiting, "waiting for memory that other experiments hold".to_owned());
        }
        let lack = self.admission.needs(id).find_map(|need| self.fleet.lack(need));
        let is_served =
            || self.admission.needs(id).any(|need| self.fleet.capacity().slots(need) > 0);
        match (lack, trouble) {
            (Some(lack), _) if !is_served() => (State::Waiting, lack),
            (_, Some(Trouble { is_outage: true, cause, .. })) => {
                (State::Waiting, format!("waiting for a worker; every worker is sick: {cause}"))
            }
            (_, Some(Trouble { cause, .. })) => {
                (State::Running, format!("a worker is sick: {cause}"))
            }
            (Some(lack), None) => (State::Running, lack),
            (None, None) if without_feasible > 0 => {
                let runs = if without_feasible == 1 { "a run has" } else { "some runs have" };
                (
                    State::Running,
                    format!("{runs} found no feasible genome yet, and the search goes on"),
                )
            }
            (None, None) => (State::Running, String::new()),
        }
    }

    #[cfg(test)]
    pub(in crate::engine) fn dispatcher(&self) -> &crate::dispatch::Dispatcher {
        self.fleet.dispatcher()
    }

    #[cfg(test)]
    pub(in crate::engine) fn has_only_foreseen(&self, ticket: crate::dispatch::TicketId) -> bool {
        self.runs.spares().any(|own| own == ticket)
    }

    #[cfg(test)]
    pub(in crate::engine) fn is_asked_by_cohort(&self, ticket: crate::dispatch::TicketId) -> bool {
        self.runs.is_asked_by_cohort(ticket)
    }

    /// Checks what must hold once the engine has done all its work.
    #[cfg(test)]
    pub(in crate::engine) fn check(&self, away: fn(&E) -> &[crate::engine::runs::Turn]) {
        let (runs, dispatcher) =
            (self.runs.check(away(&self.effects).iter()), self.fleet.dispatcher());
        self.admission.check(runs.iter().map(|run| (run.lane, run.charge)));
        dispatcher.check();
        if self.is_running() {
            dispatcher.check_assigned(self.now);
        }
        let keys = BTreeSet::from_iter(runs.iter().map(|run| run.name));
        assert_eq!(keys.len(), runs.len(), "a run is active twice");
        let asked = runs.iter().flat_map(|run| run.tickets.clone());
        let tickets = BTreeSet::from_iter(asked.chain(self.runs.spares()));
        assert_eq!(dispatcher.open_tickets(), tickets, "the open tickets are not the runs'");
        for Progress { id, state, .. } in self.catalogue.all_shown() {
            let is_in_transition = self.catalogue.awaited(*id).is_some();
            assert!(
                is_in_transition
                    || !self.is_running()
                    || state.is_active() == self.ledger.is_active(*id)
            );
        }
    }
}
