//! An experiment's way between states, and telling those who watch.

use std::collections::BTreeMap;

use evoherd_shared::experiment::Requirement;
use evoherd_shared::status::{Progress, State};
use tokio::sync::watch;

use super::Refusal;
use super::experiment::Experiment;
use super::reactor::Reactor;
use crate::Mode;
use crate::store::{self, StoreError};

impl Reactor {
    /// Lists what the store holds. With nobody to run them, unfinished experiments show as paused.
    pub(super) fn list_stored(&mut self) -> Result<(), StoreError> {
        let attended = self.mode == Mode::Serve
            || (self.mode == Mode::ReadOnly && store::owner_of(&self.folder).is_some());
        let stored = self.reader.experiments()?;
        self.listed.retain(|id, _| stored.binary_search_by_key(id, |progress| progress.id).is_ok());
        for mut progress in stored {
            if progress.state.is_active() && !attended {
                (progress.state, progress.message) = (State::Paused, String::new());
            }
            self.announce(progress);
        }
        Ok(())
    }

    /// Goes on with what was waiting or running when the last coordinator ended.
    pub(super) fn go_on_with_stored(&mut self) {
        let listed = self.listed.values().map(|progress| progress.borrow().clone());
        for progress in Vec::from_iter(
            listed.filter(|progress| self.mode == Mode::Serve && progress.state.is_active()),
        ) {
            if let Err(refusal) = self.activate(progress.clone()) {
                tracing::error!(experiment = progress.id, cause = %refusal, "cannot go on");
                self.announce(Progress {
                    state: State::Paused,
                    message: refusal.to_string(),
                    ..progress
                });
            }
        }
    }

    /// Loads a stored experiment, and starts its runs.
    pub(super) fn activate(&mut self, progress: Progress) -> Result<(), Refusal> {
        let id = progress.id;
        let progress = Progress { state: State::Waiting, message: String::new(), ..progress };
        self.active.insert(id, Experiment::load(&self.reader, progress, self.now())?);
        self.served = Some(id);
        self.go_on(id);
        self.publish();
        Ok(())
    }

    /// Starts more of an experiment's runs, or ends it if there are none.
    pub(super) fn go_on(&mut self, id: u64) {
        let ending = match self.admit(id) {
            Ok(()) => self.active.get(&id).and_then(Experiment::ending),
            Err(cause) => Some((State::Paused, format!("it cannot go on: {cause}"))),
        };
        if let Some((state, message)) = ending {
            self.close_unasked(id, state, message);
        }
    }

    /// Saves an active experiment in a state that is not active, and only then says so.
    pub(super) fn close(
        &mut self,
        id: u64,
        state: State,
        message: String,
    ) -> Result<(), StoreError> {
        let Some(experiment) = self.active.get_mut(&id) else { return Ok(()) };
        (experiment.progress.state, experiment.progress.message) = (state, message);
        self.save_now(Some(id))?;
        if let Some(progress) = self.deactivate(id) {
            tracing::info!(experiment = id, %state, "an experiment stopped");
            self.announce(progress);
        }
        Ok(())
    }

    /// With no caller to tell, a failure to save shows as the experiment's pause.
    pub(super) fn close_unasked(&mut self, id: u64, state: State, message: String) {
        let _ = self.close(id, state, message);
    }

    /// Drops an experiment's runs and work, saved or not.
    pub(super) fn deactivate(&mut self, id: u64) -> Option<Progress> {
        let experiment = self.active.remove(&id)?;
        self.close_lanes(&Vec::from_iter(experiment.lanes.into_values()));
        Some(experiment.progress)
    }

    pub(super) fn announce(&mut self, progress: Progress) {
        self.listed
            .entry(progress.id)
            .or_insert_with(|| watch::Sender::new(progress.clone()))
            .send_replace(progress);
    }

    pub(super) fn measure(&mut self) {
        let now = self.now();
        for experiment in self.active.values_mut() {
            let problems = experiment.lanes.values().filter_map(|lane| self.problems.get(lane));
            let done = problems
                .flat_map(|problem| problem.runs.iter().flatten())
                .map(|run| run.done())
                .sum();
            experiment.measure(done, now);
        }
    }

    /// Tells watchers how each active experiment stands, and what it waits for.
    pub(super) fn publish(&mut self) {
        self.measure();
        let mut known = BTreeMap::new();
        let mut changed = Vec::new();
        for experiment in self.active.values() {
            let (mut state, mut message) = (State::Waiting, String::new());
            for problem in experiment.lanes.values().filter_map(|lane| self.problems.get(lane)) {
                let (served, remark) = known
                    .entry(&problem.requirement)
                    .or_insert_with(|| self.standing(&problem.requirement));
                state = if *served { State::Running } else { state };
                if message.is_empty() {
                    message.clone_from(remark);
                }
            }
            changed.push(Progress { state, message, ..experiment.progress.clone() });
        }
        for (experiment, progress) in self.active.values_mut().zip(&changed) {
            experiment.progress.state = progress.state;
        }
        changed.into_iter().for_each(|progress| self.announce(progress));
    }

    /// Nobody comes to mend an embedded run whose evaluator is broken wherever it is offered.
    pub(super) fn fail_if_hopeless(&mut self) {
        let Some(id) = self.served.filter(|_| self.mode == Mode::Embedded) else { return };
        let mut needs = self.problems.values().map(|problem| &problem.requirement);
        let message = needs.find_map(|need| {
            let (_, cause) = self.broken(need).filter(|_| !self.dispatcher.can_serve(need))?;
            Some(format!("{need} is broken: {cause}"))
        });
        if let Some(message) = message {
            self.close_unasked(id, State::Failed, message);
        }
    }

    /// A worker on which this evaluator is broken, and why.
    fn broken(&self, requirement: &Requirement) -> Option<(&str, &str)> {
        let Requirement::Evaluator(name) = requirement else { return None };
        self.links.iter().find_map(|(id, link)| {
            let cause = self.dispatcher.worker(*id)?.broken.get(name)?;
            Some((link.worker.hello.name.as_str(), cause.as_str()))
        })
    }

    /// Whether any worker takes such work, and what the user should know.
    fn standing(&self, requirement: &Requirement) -> (bool, String) {
        let served = self.dispatcher.can_serve(requirement);
        let broken = self.broken(requirement).map(|(worker, cause)| {
            format!("{requirement} is broken on the worker {worker}: {cause}")
        });
        let remark = match (served, broken, requirement) {
            (true, broken, _) => broken.unwrap_or_default(),
            (false, Some(broken), _) => format!("waiting for a worker; {broken}"),
            (false, None, Requirement::BuiltIn { .. }) if self.links.is_empty() => {
                "waiting for a worker to connect".to_owned()
            }
            (false, None, _) => format!("waiting for a worker that offers {requirement}"),
        };
        (served, remark)
    }
}
