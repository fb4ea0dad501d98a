//! An experiment's way between states. Each step waits for the store or a chore, and its event
//! takes the next.

use std::collections::BTreeSet;
use std::time::Duration;

use evoherd_shared::status::{ExperimentRef, Progress, State};

use super::{Life, Reactor};
use crate::Mode;
use crate::engine::Refusal;
use crate::engine::admission::Backlog;
use crate::engine::catalogue::{AfterWrite, Awaited};
use crate::engine::chores::Chore;
use crate::engine::effects::{CallId, Effects};
use crate::engine::ledger::Standing;
use crate::store::{Change, PlanText, StoreError};

impl<E: Effects> Reactor<E> {
    /// Starts to make a stored experiment active.
    pub(super) fn load(&mut self, id: u64, call: Option<CallId>) {
        self.catalogue.begin(id, call, Awaited::Load);
        self.effects.start_chore(id, Chore::Load);
    }

    pub(super) fn handle_loaded(
        &mut self,
        id: u64,
        loaded: Result<Box<(Standing, Backlog)>, Refusal>,
    ) {
        let (call, shown) = (self.end_transition(id), self.shown(id).clone());
        let (standing, backlog) = match loaded {
            _ if matches!(self.life, Life::Saving(_)) => {
                return self.refuse(call, Refusal::Stopped);
            }
            Ok(loaded) => *loaded,
            Err(refusal) => {
                tracing::error!(experiment = id, cause = %refusal, "cannot go on");
                if shown.state.is_active() {
                    let paused =
                        Progress { state: State::Paused, message: refusal.to_string(), ..shown };
                    self.catalogue.show(paused, &mut self.effects);
                }
                return self.refuse(call, refusal);
            }
        };
        let is_resumed = !shown.state.is_active();
        self.served = Some(id).filter(|_| self.setup.mode == Mode::Embedded);
        self.ledger.open(shown, standing, call.is_some(), self.now);
        self.admission.open(id, backlog);
        if self.finish_if_ended(id, call) {
            return;
        }
        self.publish(BTreeSet::from([id]));
        match call {
            // The store must know that it is no longer paused before the caller does.
            Some(call) if is_resumed => self.save_and_answer(id, call),
            _ => self.answer(id, call),
        }
    }

    pub(super) fn handle_extended(&mut self, id: u64, plan: Result<PlanText, Refusal>) {
        let call = self.end_transition(id);
        let plan = match plan {
            _ if matches!(self.life, Life::Saving(_)) => {
                return self.refuse(call, Refusal::Stopped);
            }
            Ok(plan) => plan,
            Err(refusal) => return self.refuse(call, refusal),
        };
        let (mut changes, progress) = if self.ledger.is_active(id) {
            self.gather_and_deactivate(id)
        } else {
            (Vec::new(), self.shown(id).clone())
        };
        let waiting =
            Progress { state: State::Waiting, message: String::new(), runs: plan.runs, ..progress };
        changes.extend([(id, Change::Plan(plan)), (id, Change::Progress(waiting.into()))]);
        self.await_write(id, changes, AfterWrite::ShowAndLoad, call);
    }

    /// Closes an experiment that has nothing more to do, and says whether it did.
    pub(super) fn finish_if_ended(&mut self, id: u64, call: Option<CallId>) -> bool {
        let has_work = || self.ledger.goes_on(id) && self.admission.needs(id).next().is_some();
        let ending =
            (self.is_free_to_close(id) && !has_work()).then(|| self.ledger.ending(id)).flatten();
        ending.map(|(state, message)| self.close(id, state, message, call)).is_some()
    }

    pub(super) fn is_free_to_close(&self, id: u64) -> bool {
        self.ledger.is_active(id) && self.catalogue.awaited(id).is_none()
    }

    /// Saves an active experiment in a state that is not active, and only then says so.
    pub(super) fn close(&mut self, id: u64, state: State, message: String, call: Option<CallId>) {
        let (mut changes, progress) = self.gather_and_deactivate(id);
        changes.push((id, Change::Progress(Progress { state, message, ..progress }.into())));
        self.await_write(id, changes, AfterWrite::Show, call);
    }

    pub(super) fn save_and_answer(&mut self, id: u64, call: CallId) {
        let changes = self.gather_one(id);
        self.await_write(id, changes, AfterWrite::Answer, Some(call));
    }

    pub(super) fn await_write(
        &mut self,
        id: u64,
        changes: Vec<(u64, Change)>,
        then: AfterWrite,
        call: Option<CallId>,
    ) {
        let write = self.saver.write(changes);
        self.catalogue.begin(id, call, Awaited::Write(write, then));
    }

    pub(super) fn handle_written(&mut self, took: Duration) {
        let receipt = self.saver.handle_success(took);
        receipt.progress.into_iter().for_each(|progress| self.catalogue.note_stored(progress));
        for id in receipt.experiments {
            if self.evicted.get(&id) == Some(&receipt.id) {
                self.evicted.remove(&id);
                self.marked.insert(id);
            }
            if let Some(Awaited::Write(write, then)) = self.catalogue.awaited(id)
                && write == receipt.id
            {
                self.go_past_write(id, then);
            }
        }
    }

    /// The experiments of a failed write fall back to what the store holds, and pause there.
    pub(super) fn handle_unwritten(&mut self, error: StoreError) {
        tracing::error!(%error, "cannot save");
        let experiments = self.saver.handle_failure();
        for &id in &experiments {
            let refusal = || Refusal::Store(error.to_string());
            let call = match self.catalogue.awaited(id) {
                // Its write was this one, or has been dropped with it.
                Some(Awaited::Write(_, then)) => Some((self.end_transition(id), then)),
                _ => None,
            };
            let Ok(shown) = self.catalogue.find(ExperimentRef::Id(id)) else {
                let waiting = self.catalogue.remove(id, &mut self.effects);
                let callers = call.and_then(|(call, _)| call).into_iter().chain(waiting);
                callers.for_each(|call| self.effects.reply(call, Err(refusal())));
                continue;
            };
            let was_active = shown.state.is_active();
            if self.ledger.is_active(id) {
                self.deactivate(id);
            }
            if was_active {
                let message =
                    format!("{error}; nothing stored is harmed, so make room and resume it");
                let stored = self.catalogue.stored(id).clone();
                let paused = Progress { state: State::Paused, message, ..stored };
                // There may be room for this much. If not, a restart tries the runs again.
                self.saver.write_note(paused.clone());
                self.catalogue.show(paused, &mut self.effects);
            }
            match call {
                // What the caller wanted to read is in the store, and the progress says the rest.
                Some((call, AfterWrite::Answer)) if !self.is_resuming(id) => self.answer(id, call),
                Some((call, _)) => self.refuse(call, refusal()),
                None => {}
            }
        }
        if let Life::Saving(fault) = &mut self.life
            && !experiments.is_empty()
        {
            fault.get_or_insert(error);
        }
    }

    /// Answers a call, if there is one, with how the experiment stands.
    pub(super) fn answer(&mut self, id: u64, call: Option<CallId>) {
        if let Some(call) = call {
            self.effects.reply(call, Ok(self.shown(id).clone()));
        }
    }

    pub(super) fn shown(&self, id: u64) -> &Progress {
        self.catalogue.find(ExperimentRef::Id(id)).expect("the experiment is shown")
    }

    /// Whether the store has yet to hear that a paused or failed experiment was resumed.
    fn is_resuming(&self, id: u64) -> bool {
        !self.catalogue.stored(id).state.is_active()
    }

    fn go_past_write(&mut self, id: u64, then: AfterWrite) {
        let (call, stored) = (self.end_transition(id), self.catalogue.stored(id).clone());
        match then {
            AfterWrite::Answer => {
                self.publish(BTreeSet::from([id]));
                self.answer(id, call);
            }
            AfterWrite::Show => {
                if self.shown(id).state.is_active() {
                    tracing::info!(experiment = id, state = %stored.state, "an experiment stopped");
                }
                self.catalogue.show(stored, &mut self.effects);
                self.answer(id, call);
            }
            AfterWrite::ShowAndLoad => {
                self.catalogue.show(stored, &mut self.effects);
                self.load(id, call);
            }
            AfterWrite::Unlist => {
                self.answer(id, call);
                for call in self.catalogue.remove(id, &mut self.effects) {
                    self.effects.reply(call, Err(Refusal::missing(ExperimentRef::Id(id))));
                }
            }
        }
    }

    fn end_transition(&mut self, id: u64) -> Option<CallId> {
        self.marked.insert(id);
        self.catalogue.end(id).call
    }

    fn refuse(&mut self, call: Option<CallId>, refusal: Refusal) {
        if let Some(call) = call {
            self.effects.reply(call, Err(refusal));
        }
    }

    /// Gives all that the store lacks of an experiment's runs, and its progress.
    pub(super) fn gather_and_deactivate(&mut self, id: u64) -> (Vec<(u64, Change)>, Progress) {
        self.recall_turns();
        self.take_reports();
        let ids = BTreeSet::from([id]);
        let changes = self.gather_runs(&ids).into_values().flatten().map(|change| (id, change));
        let (changes, progress) = (changes.collect(), self.measure(&ids).remove(0));
        self.deactivate(id);
        (changes, progress)
    }

    /// Drops an experiment's runs and work, saved or not.
    fn deactivate(&mut self, id: u64) {
        let removed = self.remove_runs(|experiment, _| experiment == id);
        let (lanes, backlog) = self.admission.close(id);
        self.close_lanes(&lanes, &removed);
        self.ledger.close(id);
        self.saver.forget(id);
        self.evicted.remove(&id);
        self.marked.insert(id);
        self.marked.extend(self.admission.first_in_lines());
        self.effects.start_chore(id, Chore::Discard(Box::new(backlog)));
    }
}
