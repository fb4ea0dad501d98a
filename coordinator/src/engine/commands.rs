//! What clients ask for. Each change is on disk before it is answered.

use std::sync::Arc;
use std::time::SystemTime;

use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::status::{ExperimentRef, Progress, State, Steer};
use tokio::sync::watch;

use super::Refusal;
use super::reactor::Reactor;
use crate::Mode;
use crate::store::Change;

/// The most experiments that may be waiting or running.
const ACTIVE: usize = 1000;

impl Reactor {
    pub(super) fn submit(
        &mut self,
        key: Option<String>,
        source: Source,
        plan: Plan,
    ) -> Result<Progress, Refusal> {
        self.check_writable()?;
        if let Some(id) =
            key.as_ref().map(|key| self.reader.submitted_as(key)).transpose()?.flatten()
        {
            return self.find(id);
        }
        let id = self.reader.last_id()? + 1;
        self.check_room(id)?;
        let created = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
        let progress = Progress {
            id,
            name: plan.name.clone(),
            runs: plan.runs() as u64,
            created,
            ..Progress::default()
        };
        self.commit(vec![
            (id, Change::Create { key, source, plan: Arc::new(plan) }),
            (id, Change::Progress(progress.clone())),
        ])?;
        tracing::info!(
            experiment = id,
            name = progress.name,
            runs = progress.runs,
            "an experiment was submitted"
        );
        self.announce(Progress { state: State::Paused, ..progress.clone() });
        self.activate(progress)?;
        self.find(id)
    }

    pub(super) fn steer(
        &mut self,
        experiment: ExperimentRef,
        steer: Steer,
    ) -> Result<Progress, Refusal> {
        self.check_writable()?;
        let progress = self.watch(experiment)?.borrow().clone();
        let Progress { id, state, .. } = progress;
        let refuse =
            |advice: &str| Err(Refusal::Conflict(format!("experiment {id} is {state}{advice}")));
        match (steer, state) {
            (Steer::Pause, State::Waiting | State::Running) => {
                self.close(id, State::Paused, String::new())?
            }
            (Steer::Cancel, State::Waiting | State::Running) => {
                self.close(id, State::Cancelled, String::new())?
            }
            // The store may still hold it as running, if its coordinator was killed.
            (Steer::Pause, State::Paused) => self.store_progress(progress)?,
            (Steer::Cancel, State::Paused) => self.store_progress(Progress {
                state: State::Cancelled,
                message: String::new(),
                ..progress
            })?,
            (Steer::Cancel, State::Finished | State::Failed) => {
                return refuse(", so there is nothing to cancel");
            }
            (Steer::Resume | Steer::Extend { .. }, State::Cancelled) => {
                return refuse(", and cannot go on");
            }
            (Steer::Resume, State::Paused | State::Failed) => self.resume(progress)?,
            (Steer::Extend { generations, seeds }, _) => self.extend(id, generations, seeds)?,
            (Steer::Delete, State::Waiting | State::Running) => {
                return refuse("; pause or cancel it first");
            }
            (Steer::Delete, _) => {
                self.commit(vec![(id, Change::Delete)])?;
                self.listed.remove(&id);
                return Ok(progress);
            }
            // It is where it was asked to be, or has ended by itself.
            (Steer::Pause | Steer::Resume | Steer::Cancel, _) => {}
        }
        self.find(id)
    }

    fn resume(&mut self, progress: Progress) -> Result<(), Refusal> {
        let id = progress.id;
        self.check_room(id)?;
        self.activate(progress)?;
        Ok(self.save_now(Some(id))?)
    }

    fn extend(
        &mut self,
        id: u64,
        generations: Option<u32>,
        seeds: Option<u64>,
    ) -> Result<(), Refusal> {
        if generations.is_none() && seeds.is_none() {
            return Err(Refusal::Invalid(
                "give a new total of generations, of seeds, or both".to_owned(),
            ));
        }
        self.check_room(id)?;
        let plan = self.reader.plan(id)?.ok_or_else(|| missing(ExperimentRef::Id(id)))?;
        let plan = plan
            .extended(generations, seeds)
            .map_err(|error| Refusal::Invalid(error.to_string()))?;
        self.save_now(Some(id))?;
        self.publish();
        let progress = self.find(id)?;
        let progress = Progress {
            state: State::Waiting,
            message: String::new(),
            runs: plan.runs() as u64,
            ..progress
        };
        self.commit(vec![
            (id, Change::Plan(Arc::new(plan))),
            (id, Change::Progress(progress.clone())),
        ])?;
        self.deactivate(id);
        self.activate(progress.clone()).inspect_err(|refusal| {
            self.announce(Progress {
                state: State::Paused,
                message: refusal.to_string(),
                ..progress
            })
        })
    }

    fn store_progress(&mut self, progress: Progress) -> Result<(), Refusal> {
        self.commit(vec![(progress.id, Change::Progress(progress.clone()))])?;
        self.announce(progress);
        Ok(())
    }

    pub(super) fn experiments(&mut self) -> Result<Vec<Progress>, Refusal> {
        self.refresh()?;
        Ok(self.listed.values().map(|progress| progress.borrow().clone()).collect())
    }

    pub(super) fn saved(&mut self, experiment: ExperimentRef) -> Result<Progress, Refusal> {
        let id = self.watch(experiment)?.borrow().id;
        // However often clients ask, saving for them takes a twentieth of the time at most.
        let rested = |then| self.now() >= then + 20 * self.saver.last_took;
        if self.active.get(&id).is_some_and(|experiment| experiment.saved_at.is_none_or(rested)) {
            // If this fails, the experiment is paused and says why.
            let _ = self.save_now(Some(id));
            self.publish();
        }
        self.find(id)
    }

    pub(super) fn watch(
        &mut self,
        experiment: ExperimentRef,
    ) -> Result<watch::Receiver<Progress>, Refusal> {
        self.refresh()?;
        let listed = match experiment {
            ExperimentRef::Newest => self.listed.values().next_back(),
            ExperimentRef::Id(id) => self.listed.get(&id),
        };
        listed.map(watch::Sender::subscribe).ok_or_else(|| missing(experiment))
    }

    fn find(&mut self, id: u64) -> Result<Progress, Refusal> {
        Ok(self.watch(ExperimentRef::Id(id))?.borrow().clone())
    }

    /// Another process may write the folder that a read-only coordinator shows.
    fn refresh(&mut self) -> Result<(), Refusal> {
        if self.mode == Mode::ReadOnly {
            self.list_stored()?;
        }
        Ok(())
    }

    pub(super) fn check_writable(&self) -> Result<(), Refusal> {
        match self.mode {
            Mode::ReadOnly => Err(Refusal::Conflict(
                "this process only shows a data folder; `evoherd coordinator` runs one".to_owned(),
            )),
            Mode::Serve | Mode::Embedded => Ok(()),
        }
    }

    fn check_room(&self, id: u64) -> Result<(), Refusal> {
        match self.served {
            Some(served) if self.mode == Mode::Embedded && served != id => {
                Err(Refusal::Conflict(format!(
                    "this folder's owner is a command that runs only experiment {served}; wait for it to end, or share `evoherd coordinator`"
                )))
            }
            _ if self.active.len() >= ACTIVE && !self.active.contains_key(&id) => {
                Err(Refusal::Conflict(format!(
                    "the limit of {ACTIVE} experiments are waiting or running; wait for one to end, or pause one"
                )))
            }
            _ => Ok(()),
        }
    }
}

fn missing(experiment: ExperimentRef) -> Refusal {
    Refusal::NotFound(match experiment {
        ExperimentRef::Newest => "there is no experiment yet".to_owned(),
        ExperimentRef::Id(id) => format!("there is no experiment {id}"),
    })
}
