//! Applies events to the engine's owners, and passes news between them.
//!
//! It has no clock, thread or store: the time comes with each event, and all else leaves through
//! [`Effects`]. No handler calls back into another. Each only marks the experiments that may have
//! something to do, and [`Reactor::follow_up`] then does it.

mod breeding;
mod lanes;
mod requests;
mod saving;
mod time;
mod transitions;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use evoherd_shared::status::State;

use super::Limits;
use super::admission::Admission;
use super::catalogue::{Catalogue, Listing};
use super::chores::Done;
use super::effects::{Effects, Event};
use super::fleet::{Applicant, Fleet, News, Report};
use super::ledger::Ledger;
use super::runs::Runs;
use super::saver::{Saver, WriteId};
use crate::Mode;
use crate::dispatch::{Time, WorkerId};
use crate::store::{Change, StoreError};

pub(super) struct Reactor<E> {
    catalogue: Catalogue,
    ledger: Ledger,
    admission: Admission,
    runs: Runs,
    fleet: Fleet,
    saver: Saver,
    effects: E,
    setup: Setup,
    started_at: Time,
    now: Time,
    /// The experiments that may have a call to take, runs to start, or reached their end.
    marked: BTreeSet<u64>,
    /// Experiments whose evicted runs cannot start again until this write has ended.
    evicted: BTreeMap<u64, WriteId>,
    /// The one experiment of an embedded coordinator, once it is known.
    served: Option<u64>,
    /// How many turns of breeding are on other threads.
    turns_away: usize,
    /// Whether work may have been queued, with no event, since work was last given out.
    owes_assignment: bool,
    life: Life,
}

/// What stays the same for as long as a coordinator runs.
#[derive(Clone, Copy)]
pub(super) struct Setup {
    pub(super) mode: Mode,
    pub(super) limits: Limits,
    /// How long an embedded experiment waits in an outage before it pauses.
    pub(super) patience: Duration,
    /// How many turns of breeding may be away at once. With none, the engine's own thread breeds.
    pub(super) breeding_threads: usize,
}

enum Life {
    Running,
    /// It starts nothing new, but an embedded experiment is still in a transition.
    Stopping,
    /// Everything has been given to the saver. This is the first fault since.
    Saving(Option<StoreError>),
}

impl<E: Effects> Reactor<E> {
    /// Goes on with what was waiting or running when the last coordinator ended.
    pub(super) fn new(setup: Setup, listing: Listing, effects: E, now: Time) -> Self {
        let mut reactor = Self {
            catalogue: Catalogue::default(),
            ledger: Ledger::default(),
            admission: Admission::new(setup.limits),
            runs: Runs::new(setup.limits),
            fleet: Fleet::default(),
            saver: Saver::default(),
            effects,
            setup,
            started_at: now,
            now,
            marked: BTreeSet::new(),
            evicted: BTreeMap::new(),
            served: None,
            turns_away: 0,
            owes_assignment: false,
            life: Life::Running,
        };
        reactor.relist(listing);
        if setup.mode == Mode::Serve {
            Vec::from_iter(reactor.catalogue.claimants())
                .into_iter()
                .for_each(|id| reactor.load(id, None));
        }
        reactor
    }

    pub(super) fn effects(&mut self) -> &mut E {
        &mut self.effects
    }

    /// Another process may write the folder that a read-only coordinator shows.
    pub(super) fn relist(&mut self, listing: Listing) {
        self.catalogue.relist(listing, &mut self.effects);
    }

    pub(super) fn handle(&mut self, event: Event, now: Time) {
        self.now = now;
        match event {
            Event::Tick => self.handle_tick(),
            Event::Joined(id, applicant) => {
                self.fleet.handle_join(id, applicant, now, &mut self.effects);
                self.marked.extend(self.ledger.active());
            }
            Event::Heard(id, heard) => self.fleet.handle_message(id, heard, now, &mut self.effects),
            Event::Left(id) => self.fleet.handle_break(id, now, &mut self.effects),
            Event::Submitted(call, submission) => self.handle_submission(call, *submission),
            Event::Requested(call, experiment, request) => {
                self.handle_request(call, experiment, request);
            }
            Event::Written(Ok(took)) => self.handle_written(took),
            Event::Written(Err(error)) => self.handle_unwritten(error),
            Event::Done(id, Done::Loaded(loaded)) => self.handle_loaded(id, loaded),
            Event::Done(id, Done::Extended(plan)) => self.handle_extended(id, plan),
            Event::Done(id, Done::Prepared(prepared)) => self.handle_prepared(id, prepared),
            Event::Done(_, Done::Discarded) => {}
            Event::Stop if self.is_running() => self.life = Life::Stopping,
            Event::Stop => {}
        }
        self.take_reports();
    }

    /// Does what the events have made possible. Call it after those that have arrived, and again
    /// for as long as [`Reactor::has_work`].
    pub(super) fn work(&mut self, now: Time) {
        self.now = now;
        self.follow_up();
        if self.is_running() {
            self.breed_and_assign();
            self.follow_up();
            self.save_if_due();
        } else {
            self.save_for_stop();
        }
        self.take_reports();
        self.saver.start_next(&mut self.effects);
    }

    pub(super) fn has_work(&self) -> bool {
        self.is_running() && (self.can_breed() || self.owes_assignment || !self.marked.is_empty())
    }

    /// When [`Reactor::work`] is next wanted if no event comes, and if a tick would be too late.
    pub(super) fn next_wake(&self) -> Option<Time> {
        self.fleet.next_wake().filter(|_| self.is_running())
    }

    /// The worker that an applicant is, if it is only on a new stream.
    pub(super) fn recognise(&self, applicant: &Applicant) -> Option<WorkerId> {
        self.fleet.recognise(applicant)
    }

    /// How the last changes were saved, once it has stopped.
    pub(super) fn poll_stopped(&mut self) -> Option<Result<(), StoreError>> {
        match &mut self.life {
            Life::Saving(fault) if self.saver.is_idle() => Some(fault.take().map_or(Ok(()), Err)),
            _ => None,
        }
    }

    fn is_running(&self) -> bool {
        matches!(self.life, Life::Running)
    }

    fn handle_tick(&mut self) {
        let active = self.catalogue.claimants().map(|id| self.catalogue.lasting_name(id));
        self.fleet.handle_tick(active, self.now, &mut self.effects);
        self.take_reports();
        if self.is_running() {
            self.evict_unserved();
            self.give_up_waiting();
        }
        self.publish(self.ledger.active().collect());
        if self.is_running() {
            self.apply_time_limits();
        }
        self.marked.extend(self.ledger.active());
    }

    /// Passes the fleet's news on to the runs and the ledger.
    fn take_reports(&mut self) {
        for Report { experiment, lane, news } in self.fleet.take_reports() {
            match news {
                News::Scored { scored, answer, simulations, trip } => {
                    self.runs.enter(lane, &scored, &answer, trip);
                    self.ledger.count_simulations(experiment, simulations, trip.busy);
                }
                News::Witnessed(slot_seconds) => {
                    self.ledger.count_witness(experiment, slot_seconds);
                    self.marked.insert(experiment);
                }
                News::Failed { worker, messages } => {
                    self.runs.note_failed_try(lane);
                    messages
                        .iter()
                        .for_each(|each| self.ledger.note_failure(experiment, &worker, each));
                }
                News::GivenUp { job, message, is_confirmed } => {
                    self.runs.give_up(lane, job, message, is_confirmed);
                }
                News::Reference(problem, witness) => {
                    let (problem, witnesses) = (problem as u32, vec![witness]);
                    self.saver.hold(experiment, vec![Change::Witnesses { problem, witnesses }]);
                }
                News::Warning(warning) => self.ledger.warn(experiment, warning),
                News::WorkersWarning(warning) => self.ledger.warn_for_worker(experiment, warning),
                News::Tip(tip) => self.ledger.note_tip(experiment, tip),
                News::Retried(count) => self.ledger.count_retries(experiment, count.into()),
                News::Copied(count) => self.ledger.count_copies(experiment, count.into()),
            }
        }
    }

    fn follow_up(&mut self) {
        if !self.marked.is_empty() {
            // Whatever marked an experiment may have released memory.
            self.marked.extend(self.admission.first_in_lines());
        }
        while let Some(id) = self.marked.pop_first() {
            self.close_done_lanes(id);
            // An end goes before waiting calls, or a stream of them could put it off for ever.
            self.finish_if_ended(id, None);
            self.reload_if_pass_is_over(id);
            while let Some((call, request)) = self.catalogue.next_call(id) {
                self.take_call(id, call, request);
            }
            if self.is_running() && self.ledger.goes_on(id) && !self.evicted.contains_key(&id) {
                let chore = self.admission.next_chore(id, self.fleet.capacity());
                chore.into_iter().for_each(|chore| self.effects.start_chore(id, chore));
            }
        }
    }

    /// Nobody may be there to mend an embedded experiment's outage, so it does not wait for ever.
    fn give_up_waiting(&mut self) {
        let Some(id) = self.served.filter(|id| self.is_free_to_close(*id)) else { return };
        let trouble = self.fleet.troubles().remove(&id).filter(|trouble| trouble.is_outage);
        let lasted = self.ledger.note_outage(id, trouble.is_some(), self.now);
        let (Some(trouble), Some(lasted)) = (trouble, lasted) else { return };
        if trouble.has_never_started && self.ledger.usage(id).simulations == 0 {
            self.close(id, State::Failed, trouble.cause, None);
        } else if lasted >= self.setup.patience {
            let (seconds, cause) = (self.setup.patience.as_secs(), trouble.cause);
            let message = format!("every worker has been sick for {seconds} s: {cause}");
            self.close(id, State::Paused, message, None);
        }
    }
}
