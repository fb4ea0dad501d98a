//! Which runs go together in a [`Cohort`], and the cohorts' places among the other runs.

use std::collections::{BTreeMap, BTreeSet};

use slotmap::{SecondaryMap, SlotMap};

use super::cohort::Cohort;
use super::{ActiveRun, Headway, Missed, Ready, Removed, RunId, Runs, Seat, Step, TURN_SECONDS};
use crate::dispatch::{LaneId, Ticket, TicketId, Time};
use crate::store::Change;

/// Every run of a cohort waits for its last score, so it should have no more than a batch of work.
const MOST_RUNS: usize = 64;
/// For a run with a larger charge, the bookkeeping is too small a part to be worth saving.
const MOST_BYTES_OF_RUN: usize = 8 << 10;
/// A cohort steps on one thread, so it must fit in a turn.
const MOST_STEP_SECONDS_OF_RUN: f64 = TURN_SECONDS / MOST_RUNS as f64;

slotmap::new_key_type! {
    pub(in crate::engine) struct CohortId;
}

#[derive(Default)]
pub(super) struct Cohorts {
    seats: SlotMap<CohortId, CohortSeat>,
    askers: SecondaryMap<TicketId, CohortId>,
    /// The lanes in which a try has failed. A cohort would have all its runs wait for the next.
    failing: BTreeSet<LaneId>,
    /// How many runs are in cohorts.
    runs: usize,
}

/// A cohort's place, which stays while it is away in a turn.
struct CohortSeat {
    experiment: u64,
    cohort: Option<Box<Cohort>>,
    /// Its jobs, while any is unsettled.
    ticket: Option<TicketId>,
    last_seen: Headway,
    missed: Option<Missed>,
}

pub(in crate::engine) struct CohortInTurn {
    pub(super) id: CohortId,
    pub(super) cohort: Box<Cohort>,
}

/// What became of a cohort in its turn.
pub(in crate::engine) struct CohortStepped {
    pub(in crate::engine) experiment: u64,
    pub(in crate::engine) lane: LaneId,
    pub(in crate::engine) step: Step,
    /// It needs these scores. [`Runs::await_cohort`] must be told the ticket's id.
    pub(in crate::engine) ticket: Option<(CohortId, Ticket)>,
    /// What would have been saved of it, had it not been away.
    pub(in crate::engine) overdue: Vec<Change>,
    /// They have stepped, and each has yet to be placed.
    pub(in crate::engine) leavers: Vec<(RunId, Box<ActiveRun>)>,
}

impl Runs {
    /// Keeps a lane's runs apart from now on.
    pub(in crate::engine) fn note_failed_try(&mut self, lane: LaneId) {
        self.cohorts.failing.insert(lane);
    }

    /// Puts a cohort back after its turn. `store_seconds` is what saving a run has lately cost.
    pub(in crate::engine) fn place_cohort(
        &mut self,
        CohortInTurn { id, mut cohort }: CohortInTurn,
        store_seconds: f64,
        now: Time,
    ) -> CohortStepped {
        let (experiment, lane, step) = (cohort.experiment, cohort.lane, cohort.last_step);
        let seat = &mut self.cohorts.seats[id];
        let (missed, mut overdue) = (seat.missed.take(), Vec::new());
        let leavers = Vec::from_iter(cohort.take_leavers().map(|run| {
            let own = Seat { missed: missed.clone().map(Box::new), ..Seat::absent(&run) };
            (self.seats.insert(own), run)
        }));
        self.cohorts.runs -= leavers.len();
        if missed.is_some() || !leavers.is_empty() {
            seat.last_seen = cohort.headway();
        }
        if missed.is_some_and(|missed| missed.save) {
            cohort.save(store_seconds, &mut overdue);
        }
        let ticket = cohort.ask(now).map(|ticket| (id, ticket));
        match ticket {
            Some(_) => seat.cohort = Some(cohort),
            None => _ = self.cohorts.seats.remove(id),
        }
        CohortStepped { experiment, lane, step, ticket, overdue, leavers }
    }

    pub(in crate::engine) fn await_cohort(&mut self, id: CohortId, ticket: TicketId) {
        self.cohorts.askers.insert(ticket, id);
        self.cohorts.seats[id].ticket = Some(ticket);
    }

    /// Queues a cohort that has all its scores, or else each of its runs, if they are better apart.
    /// `seconds` is what a simulation has lately taken.
    pub(super) fn queue_cohort(&mut self, id: CohortId, seconds: f64) {
        let Cohorts { seats, askers, failing, runs } = &mut self.cohorts;
        askers.remove(seats[id].ticket.take().expect("it has asked"));
        let cohort = seats[id].present();
        if cohort.len() >= self.limits.smallest_cohort
            && seconds * cohort.jobs() as f64
                <= self.limits.longest_generation_in_cohort * cohort.len() as f64
            && cohort.step_seconds <= TURN_SECONDS
            && !failing.contains(&cohort.lane)
        {
            return self.queues.ready.push_back(Ready::Cohort(id));
        }
        *runs -= cohort.len();
        let cohort = seats.remove(id).and_then(|seat| seat.cohort).expect("it is not breeding");
        cohort.disband().for_each(|run| self.seat(run));
    }

    /// Makes cohorts of the runs that one batch has made ready, which stand from `first` on in the queue.
    pub(super) fn form_cohorts(&mut self, lane: LaneId, first: usize, seconds: f64) {
        let fewest = self.limits.smallest_cohort;
        // A trace follows one run's generation.
        if self.queues.ready.len() < first + fewest
            || self.cohorts.failing.contains(&lane)
            || evoherd_proto::trace::carrier().is_some()
        {
            return;
        }
        let (mut fitting, mut others) = (Vec::new(), Vec::new());
        for ready in self.queues.ready.split_off(first) {
            match ready {
                Ready::Run(id) if self.fits_cohort(id, seconds) => fitting.push(id),
                _ => others.push(ready),
            }
        }
        self.queues.ready.extend(others);
        for group in fitting.chunks(MOST_RUNS) {
            if group.len() < fewest {
                self.queues.ready.extend(group.iter().copied().map(Ready::Run));
                continue;
            }
            let runs = group.iter().filter_map(|id| self.seats.remove(*id)?.run);
            let id = self.cohorts.insert(Cohort::new(runs.collect()));
            self.queues.ready.push_back(Ready::Cohort(id));
        }
    }

    fn fits_cohort(&mut self, id: RunId, seconds: f64) -> bool {
        let run = self.seats[id].present();
        run.can_join_cohort()
            && run.charge.bytes <= MOST_BYTES_OF_RUN
            && run.step_seconds <= MOST_STEP_SECONDS_OF_RUN
            && seconds * run.sheet.scores().len() as f64 <= self.limits.longest_generation_in_cohort
            && !self.foresights.contains(id)
    }
}

impl Cohorts {
    /// How many runs are in cohorts.
    pub(super) fn runs(&self) -> usize {
        self.runs
    }

    pub(super) fn contains(&self, id: CohortId) -> bool {
        self.seats.contains_key(id)
    }

    pub(super) fn close_lane(&mut self, lane: LaneId) {
        self.failing.remove(&lane);
    }

    pub(super) fn asker_of(&mut self, ticket: TicketId) -> Option<(CohortId, &mut Cohort)> {
        let id = *self.askers.get(ticket)?;
        Some((id, self.seats[id].present()))
    }

    /// How long the last step took for each of a cohort's runs.
    pub(super) fn step_seconds(&self, id: CohortId) -> Option<f64> {
        self.seats[id].cohort.as_ref().map(|cohort| cohort.step_seconds / cohort.len() as f64)
    }

    pub(super) fn take(&mut self, id: CohortId) -> Box<Cohort> {
        self.seats[id].cohort.take().expect("a cohort is ready once")
    }

    /// As [`Runs::remove`].
    pub(super) fn remove(&mut self, is_chosen: impl Fn(u64, LaneId) -> bool) -> Vec<Removed> {
        let mut removed = Vec::new();
        self.seats.retain(|_, seat| {
            if !is_chosen(seat.experiment, seat.present().lane) {
                return true;
            }
            seat.ticket.iter().for_each(|ticket| _ = self.askers.remove(*ticket));
            let runs = seat.cohort.take().into_iter().flat_map(|cohort| cohort.disband());
            removed.extend(runs.map(|run| Removed::new(&run, Vec::from_iter(seat.ticket.take()))));
            false
        });
        self.runs -= removed.len();
        removed
    }

    /// As [`Runs::save`].
    pub(super) fn save(&mut self, store_seconds: f64, changes: &mut BTreeMap<u64, Vec<Change>>) {
        for seat in self.seats.values_mut() {
            match (changes.get_mut(&seat.experiment), &mut seat.cohort) {
                (Some(changes), Some(cohort)) => cohort.save(store_seconds, changes),
                (Some(_), None) => seat.missed.get_or_insert_default().save = true,
                (None, _) => {}
            }
        }
    }

    /// Adds their runs' headway to that of their experiment, if it is among these.
    pub(super) fn add_headway(&mut self, all: &mut BTreeMap<u64, Headway>) {
        for seat in self.seats.values_mut() {
            let Some(headway) = all.get_mut(&seat.experiment) else { continue };
            match &seat.cohort {
                Some(cohort) => seat.last_seen = cohort.headway(),
                None => _ = seat.missed.get_or_insert_default(),
            }
            *headway += seat.last_seen;
        }
    }

    /// Checks its own books, and gives each run that is not away.
    #[cfg(test)]
    pub(super) fn check(&self, is_ready: impl Fn(CohortId) -> bool) -> Vec<super::Checked> {
        let mut all = Vec::new();
        for (id, seat) in &self.seats {
            let Some(cohort) = &seat.cohort else { continue };
            assert_eq!(is_ready(id), seat.ticket.is_none(), "a cohort is stuck or ready too soon");
            assert_eq!(cohort.is_complete(), seat.ticket.is_none());
            assert_eq!(cohort.bytes, cohort.runs().map(|run| run.charge.bytes).sum::<usize>());
            assert!(seat.ticket.is_none_or(|ticket| self.askers[ticket] == id));
            let first = all.len();
            all.extend(cohort.runs().map(super::Checked::of));
            all[first].tickets.extend(seat.ticket);
        }
        assert_eq!(self.askers.len(), all.iter().map(|run| run.tickets.len()).sum::<usize>());
        all
    }

    #[cfg(test)]
    pub(super) fn has_asked(&self, ticket: TicketId) -> bool {
        self.askers.contains_key(ticket)
    }

    fn insert(&mut self, cohort: Cohort) -> CohortId {
        self.runs += cohort.len();
        let (experiment, last_seen) = (cohort.experiment, cohort.headway());
        let cohort = Some(Box::new(cohort));
        self.seats.insert(CohortSeat { experiment, cohort, ticket: None, last_seen, missed: None })
    }
}

impl CohortSeat {
    fn present(&mut self) -> &mut Cohort {
        self.cohort.as_mut().expect("the cohort is not breeding")
    }
}
