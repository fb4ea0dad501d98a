//! What clients ask for. Each change is on disk before it is answered.

use evoherd_shared::status::{ExperimentRef, Progress, State, Steer};
use evoherd_shared::stop::Totals;

use super::Reactor;
use crate::Mode;
use crate::engine::Refusal;
use crate::engine::catalogue::{AfterWrite, Awaited};
use crate::engine::chores::Chore;
use crate::engine::effects::{CallId, Effects, Request, Submission};
use crate::store::Change;

impl<E: Effects> Reactor<E> {
    pub(super) fn handle_submission(&mut self, call: CallId, submission: Submission) {
        if let Err(refusal) = self.submit(call, submission) {
            self.effects.reply(call, Err(refusal));
        }
    }

    pub(super) fn handle_request(
        &mut self,
        call: CallId,
        experiment: ExperimentRef,
        request: Request,
    ) {
        let mut enqueue = || {
            if let Request::Steer(_) = request {
                self.check_writable()?;
            }
            let id = self.catalogue.find(experiment)?.id;
            self.marked.insert(id);
            self.catalogue.enqueue(id, call, request)
        };
        if let Err(refusal) = enqueue() {
            self.effects.reply(call, Err(refusal));
        }
    }

    /// Takes a call to an experiment that is in no transition.
    pub(super) fn take_call(&mut self, id: u64, call: CallId, request: Request) {
        let result = match request {
            _ if !self.is_running() => Err(Refusal::Stopped),
            Request::Steer(steer) => self.steer(id, call, steer),
            Request::Save if self.ledger.is_active(id) && self.saver.is_rested(id, self.now) => {
                self.save_and_answer(id, call);
                Ok(())
            }
            Request::Save | Request::Show => {
                self.answer(id, Some(call));
                Ok(())
            }
        };
        if let Err(refusal) = result {
            self.effects.reply(call, Err(refusal));
        }
    }

    pub(in crate::engine) fn check_writable(&self) -> Result<(), Refusal> {
        match self.setup.mode {
            Mode::ReadOnly => Err(Refusal::Conflict(
                "this process only shows a data folder; `evoherd coordinator` runs one".to_owned(),
            )),
            Mode::Serve | Mode::Embedded if self.is_running() => Ok(()),
            Mode::Serve | Mode::Embedded => Err(Refusal::Stopped),
        }
    }

    fn submit(&mut self, call: CallId, submission: Submission) -> Result<(), Refusal> {
        self.check_writable()?;
        let Submission { key, submitted, created } = submission;
        if let Some(id) = key.as_ref().and_then(|key| self.catalogue.submitted_as(key)) {
            self.marked.insert(id);
            return self.catalogue.enqueue(id, call, Request::Show);
        }
        let id = self.catalogue.next_id();
        self.check_room(id)?;
        let (name, runs) = (submitted.name.clone(), submitted.plan.runs);
        tracing::info!(experiment = id, name, runs, "an experiment was submitted");
        let progress = Progress { id, name, runs, created, ..Progress::default() };
        self.catalogue.add(key.clone(), progress.clone());
        let changes =
            vec![(id, Change::Create { key, submitted }), (id, Change::Progress(progress.into()))];
        self.await_write(id, changes, AfterWrite::ShowAndLoad, Some(call));
        Ok(())
    }

    fn steer(&mut self, id: u64, call: CallId, steer: Steer) -> Result<(), Refusal> {
        let (progress, caller) = (self.shown(id).clone(), Some(call));
        let state = progress.state;
        let refuse =
            |advice: &str| Err(Refusal::Conflict(format!("experiment {id} is {state}{advice}")));
        match (steer, state) {
            (Steer::Pause, State::Waiting | State::Running) => {
                self.close(id, State::Paused, String::new(), caller);
            }
            (Steer::Cancel, State::Waiting | State::Running) => {
                self.close(id, State::Cancelled, String::new(), caller);
            }
            // The store may still hold it as running, if its coordinator was killed.
            (Steer::Pause, State::Paused) => self.store_progress(progress, call),
            (Steer::Cancel, State::Paused) => {
                let message = String::new();
                self.store_progress(
                    Progress { state: State::Cancelled, message, ..progress },
                    call,
                );
            }
            (Steer::Cancel, State::Finished | State::Failed) => {
                return refuse(", so there is nothing to cancel");
            }
            (Steer::Resume | Steer::Extend(_), State::Cancelled) => {
                return refuse(", and cannot go on");
            }
            (Steer::Resume, State::Paused | State::Failed) => {
                self.check_room(id)?;
                self.load(id, caller);
            }
            (Steer::Extend(totals), _) if totals == Totals::default() => {
                let advice = "give a new total of generations, evaluations, time or seeds";
                return Err(Refusal::Invalid(advice.to_owned()));
            }
            (Steer::Extend(totals), _) => {
                self.check_room(id)?;
                self.catalogue.begin(id, caller, Awaited::Extension);
                self.effects.start_chore(id, Chore::Extend(totals));
            }
            (Steer::Delete, State::Waiting | State::Running) => {
                return refuse("; pause or cancel it first");
            }
            (Steer::Delete, _) => {
                self.await_write(id, vec![(id, Change::Delete)], AfterWrite::Unlist, caller);
            }
            // It is where it was asked to be, or has ended by itself.
            (Steer::Pause | Steer::Resume | Steer::Cancel, _) => self.answer(id, caller),
        }
        Ok(())
    }

    fn store_progress(&mut self, progress: Progress, call: CallId) {
        let id = progress.id;
        self.await_write(
            id,
            vec![(id, Change::Progress(progress.into()))],
            AfterWrite::Show,
            Some(call),
        );
    }

    fn check_room(&self, id: u64) -> Result<(), Refusal> {
        let mut others = self.catalogue.claimants().filter(|other| *other != id);
        let most = self.setup.limits.experiments;
        if self.setup.mode == Mode::Embedded
            && let Some(served) =
                self.served.filter(|served| *served != id).or_else(|| others.next())
        {
            return Err(Refusal::Conflict(format!(
                "this folder's owner is a command that runs only experiment {served}; wait for it to end, or share `evoherd coordinator`"
            )));
        }
        if others.count() >= most {
            return Err(Refusal::Conflict(format!(
                "the limit of {most} experiments are waiting or running; wait for one to end, or pause one"
            )));
        }
        Ok(())
    }
}
