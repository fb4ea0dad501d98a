//! The active runs: their questions, the scores that come for them, and their turns to breed.

mod active_run;
mod cache;
mod cohort;
mod cohorts;
mod flight;
mod foresight;
mod journal;
mod outcomes;
mod scoresheet;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::AddAssign;

use slotmap::{SecondaryMap, SlotMap};

pub(super) use active_run::{ActiveRun, Charge, Step};
pub(super) use cohorts::CohortStepped;
pub(super) use foresight::Spares;
pub(super) use turn::Turn;

use super::Limits;
use super::admission::Pending;
use super::fleet::{Asker, Trip};
use super::time_limit::Allowance;
use crate::dispatch::{LaneId, Ticket, TicketId, Time};
use crate::store::{Change, RunRecord, Witness};
use cache::{ByHash, Cache};
use cohorts::{CohortId, Cohorts};
use foresight::{Foreseen, Foresights};
use scoresheet::FAILURES_KEPT;

/// A turn is full at this many bytes of [`Charge`], or when it should take this long.
const TURN_BYTES: usize = 2 << 20;
const TURN_SECONDS: f64 = 0.001;

slotmap::new_key_type! {
    pub(super) struct RunId;
}

pub(super) struct Runs {
    limits: Limits,
    /// A run that is in a cohort has no seat of its own.
    seats: SlotMap<RunId, Seat>,
    cohorts: Cohorts,
    caches: BTreeMap<LaneId, Cache>,
    /// Each lane's latest batch. It stands for the wait of a generation that ends with a failure.
    last_trips: BTreeMap<LaneId, Trip>,
    askers: SecondaryMap<TicketId, RunId>,
    foresights: Foresights,
    queues: Queues,
    /// The sum of the runs' charges.
    bytes: usize,
    /// A buffer for [`scoresheet::Scoresheet::begin`].
    firsts: ByHash<u32>,
}

/// The runs that wait for a step.
#[derive(Default)]
struct Queues {
    /// These have all their scores, or have yet to ask.
    ready: VecDeque<Ready>,
    /// These are asynchronous, and have a new score.
    flying: VecDeque<RunId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Ready {
    Run(RunId),
    Cohort(CohortId),
}

/// A run's place among the others, which stays while the run is away in a [`Turn`].
struct Seat {
    experiment: u64,
    run: Option<Box<ActiveRun>>,
    last_seen: Headway,
    missed: Option<Box<Missed>>,
}

/// What was to be done to a run while it was away.
#[derive(Clone, Default)]
struct Missed {
    save: bool,
    allowance: Option<(Allowance, f64)>,
}

/// What became of a run in its turn.
pub(super) struct Stepped {
    pub(super) asker: Asker,
    pub(super) lane: LaneId,
    pub(super) step: Step,
    /// What it was charged before, and what it is charged now.
    pub(super) charges: (Charge, Charge),
    /// The tickets that it no longer wants.
    pub(super) unwanted: Vec<TicketId>,
    /// Whether it was away when it should have been saved.
    pub(super) is_overdue: bool,
    pub(super) next: Next,
}

pub(super) enum Next {
    /// It needs these scores. [`Runs::await_ticket`] must be told the ticket's id.
    Ask {
        run: RunId,
        ticket: Option<Ticket>,
        /// In place of that, it may now want the spares that it foresaw.
        spares: Option<TicketId>,
        cache_hits: u64,
        /// A score that it has brought from the store.
        witness: Option<Box<Witness>>,
        /// What would have been saved of it, had it not been away.
        overdue: Vec<Change>,
    },
    End(Box<RunRecord>, Vec<Change>),
    /// It has had its slice of time, and leaves until the next pass.
    Rest {
        part_done: f64,
        changes: Vec<Change>,
    },
}

/// How far some active runs have come.
#[derive(Clone, Copy, Default)]
pub(super) struct Headway {
    pub(super) runs: u64,
    /// The sum of the shares of their budgets that they have used.
    pub(super) parts_done: f64,
    /// How many have scored a generation, and have no feasible genome.
    pub(super) without_feasible: usize,
}

/// A run that was taken out before its end.
pub(super) struct Removed {
    pub(super) lane: LaneId,
    pub(super) charge: Charge,
    pub(super) tickets: Vec<TicketId>,
    /// How it would start again, once what it has done is in the store.
    pub(super) pending: Pending,
}

impl Runs {
    pub(super) fn new(limits: Limits) -> Self {
        let (seats, caches, last_trips, askers, foresights, queues, firsts) = Default::default();
        let (cohorts, bytes) = Default::default();
        Self {
            limits,
            seats,
            cohorts,
            caches,
            last_trips,
            askers,
            foresights,
            queues,
            bytes,
            firsts,
        }
    }

    pub(super) fn open_lane(&mut self, lane: LaneId) {
        self.caches.insert(lane, Cache::default());
    }

    pub(super) fn close_lane(&mut self, lane: LaneId) {
        self.caches.remove(&lane);
        self.last_trips.remove(&lane);
        self.cohorts.close_lane(lane);
    }

    pub(super) fn insert(&mut self, run: Box<ActiveRun>) {
        let most = self.limits.cached_scores;
        self.cache(run.lane).recall(&run.run, most);
        self.bytes += run.charge.bytes;
        self.seat(run);
    }

    /// Takes out the runs that are chosen by their experiment and lane, saved or not. None may be away.
    pub(super) fn remove(&mut self, is_chosen: impl Fn(u64, LaneId) -> bool) -> Vec<Removed> {
        let mut removed = self.cohorts.remove(&is_chosen);
        self.seats.retain(|id, seat| {
            let run = seat.present();
            if !is_chosen(run.experiment, run.lane) {
                return true;
            }
            let mut tickets = run.tickets().collect();
            self.foresights.take(id, None, &mut tickets);
            removed.push(Removed::new(run, tickets));
            false
        });
        for run in &removed {
            self.bytes -= run.charge.bytes;
            run.tickets.iter().for_each(|ticket| _ = self.askers.remove(*ticket));
        }
        self.queues.ready.retain(|ready| match *ready {
            Ready::Run(id) => self.seats.contains_key(id),
            Ready::Cohort(id) => self.cohorts.contains(id),
        });
        self.queues.flying.retain(|id| self.seats.contains_key(*id));
        removed
    }

    pub(super) fn len(&self) -> usize {
        self.seats.len() + self.cohorts.runs()
    }

    /// How long the last step took of the run that is next to breed, if one is ready.
    pub(super) fn next_step_seconds(&self) -> Option<f64> {
        match *self.queues.ready.front()? {
            Ready::Run(id) => self.seats[id].run.as_ref().map(|run| run.step_seconds),
            Ready::Cohort(id) => self.cohorts.step_seconds(id),
        }
    }

    /// How many asynchronous runs have news.
    pub(super) fn ready_flights(&self) -> usize {
        self.queues.flying.len()
    }

    /// Takes out a part of the ready runs, so that the others can be on the wire meanwhile.
    pub(super) fn take_turn(&mut self) -> Turn {
        let room = (self.bytes / 3).clamp(TURN_BYTES / 8, TURN_BYTES);
        let mut turn = Turn::default();
        while turn.bytes < room
            && turn.expected_seconds < TURN_SECONDS
            && let Some(ready) = self.queues.ready.pop_front()
        {
            match ready {
                Ready::Run(id) => {
                    turn.add(id, self.seats[id].run.take().expect("a run is ready once"));
                }
                Ready::Cohort(id) => turn.add_cohort(id, self.cohorts.take(id)),
            }
        }
        turn
    }

    /// Scores may come for it at any time, so it must be put back before the next news is taken.
    pub(super) fn take_flight(&mut self) -> Option<Turn> {
        let (id, mut turn) = (self.queues.flying.pop_front()?, Turn::default());
        let mut run = self.seats[id].run.take().expect("a run is ready once");
        run.flight.iter_mut().for_each(|flight| flight.is_ready = false);
        turn.add(id, run);
        Some(turn)
    }

    /// Puts a run back after its turn. `store_seconds` is what saving a run has lately cost.
    pub(super) fn place(
        &mut self,
        (id, mut run): (RunId, Box<ActiveRun>),
        store_seconds: f64,
        now: Time,
    ) -> Stepped {
        let (lane, step, old) = (run.lane, run.last_step, run.charge);
        let generation = run.run.checkpoint().tally.generations;
        let asker = Asker { experiment: run.experiment, run: run.key, generation };
        let mut unwanted = take_unwanted(&mut run, &mut self.askers);
        let leaves = step.end.is_some() || run.must_rest();
        let asking = (!leaves && run.stored_scores.is_none()).then_some(&run.run);
        let foreseen = self.foresights.take(id, asking, &mut unwanted);
        let missed = self.seats[id].missed.take();
        let is_overdue = missed.as_ref().is_some_and(|missed| missed.save);
        let stepped = |new, next| Stepped {
            asker,
            lane,
            step,
            charges: (old, new),
            unwanted,
            is_overdue,
            next,
        };
        self.bytes -= old.bytes;
        if leaves {
            self.seats.remove(id);
            let mut changes = Vec::new();
            let record = run.write(step.end, store_seconds, &mut changes);
            let next = match step.end {
                Some(_) => Next::End(record.into(), changes),
                None => Next::Rest { part_done: run.part_done(), changes },
            };
            return stepped(old, next);
        }
        let charge = run.measure_charge();
        run.charge = charge;
        self.bytes += charge.bytes;
        let (ticket, cache_hits) = match foreseen {
            Some(foreseen) => (None, self.adopt(id, &mut run, foreseen)),
            None => self.ask(id, &mut run, now),
        };
        let spares = run.ticket;
        let witness = run.asked_at.replace(now).is_none().then(|| run.stored_witness()).flatten();
        let (seat, mut overdue) = (&mut self.seats[id], Vec::new());
        if let Some(missed) = missed {
            seat.last_seen = run.headway();
            missed.allowance.into_iter().for_each(|(allowance, clock)| run.allow(allowance, clock));
            if is_overdue {
                run.save(store_seconds, &mut overdue);
            }
        }
        seat.run = Some(run);
        stepped(charge, Next::Ask { run: id, ticket, spares, cache_hits, witness, overdue })
    }

    pub(super) fn await_ticket(&mut self, id: RunId, ticket: TicketId) {
        self.askers.insert(ticket, id);
        let run = self.seats[id].present();
        match run.flight_mut() {
            Some(flight) => flight.await_ticket(ticket),
            None => run.ticket = Some(ticket),
        }
    }

    /// Tells an experiment's runs what time they have, at `clock` seconds of its running. Gives the
    /// tickets that they no longer want.
    pub(super) fn allow(
        &mut self,
        experiment: u64,
        allowance: Allowance,
        clock: f64,
        has_begun: impl Fn(TicketId) -> bool,
    ) -> Vec<TicketId> {
        let mut unwanted = Vec::new();
        for (id, seat) in self.seats.iter_mut().filter(|(_, seat)| seat.experiment == experiment) {
            let Some(run) = &mut seat.run else {
                seat.missed.get_or_insert_default().allowance = Some((allowance, clock));
                continue;
            };
            run.allow(allowance, clock);
            // What has begun is finished, so that no simulation is thrown away.
            if allowance != Allowance::Spent {
                continue;
            } else if let Some(flight) = run.flight_mut() {
                flight.take_back(|ticket| !has_begun(ticket));
                unwanted.extend(take_unwanted(run, &mut self.askers));
                self.queues.add(id, run);
            } else if let Some(ticket) = run.ticket.filter(|ticket| !has_begun(*ticket))
                && run.take_back_question()
            {
                self.askers.remove(ticket);
                self.queues.add(id, run);
                unwanted.push(ticket);
            }
        }
        unwanted
    }

    /// Adds what the store lacks of each run to its experiment's changes, if that is among them. A
    /// run that is away gives its own when it is back.
    pub(super) fn save(&mut self, store_seconds: f64, changes: &mut BTreeMap<u64, Vec<Change>>) {
        self.cohorts.save(store_seconds, changes);
        for seat in self.seats.values_mut() {
            match (changes.get_mut(&seat.experiment), &mut seat.run) {
                (Some(changes), Some(run)) => run.save(store_seconds, changes),
                (Some(_), None) => seat.missed.get_or_insert_default().save = true,
                (None, _) => {}
            }
        }
    }

    pub(super) fn headway(&mut self, experiments: &BTreeSet<u64>) -> BTreeMap<u64, Headway> {
        let mut all = BTreeMap::from_iter(experiments.iter().map(|id| (*id, Headway::default())));
        for seat in self.seats.values_mut() {
            let Some(headway) = all.get_mut(&seat.experiment) else { continue };
            match &seat.run {
                Some(run) => seat.last_seen = run.headway(),
                None => _ = seat.missed.get_or_insert_default(),
            }
            *headway += seat.last_seen;
        }
        self.cohorts.add_headway(&mut all);
        all
    }

    /// Checks its own books, and gives each run.
    #[cfg(test)]
    pub(super) fn check<'a>(&'a self, away: impl Iterator<Item = &'a Turn>) -> Vec<Checked> {
        let mut all = Vec::from_iter(away.flat_map(Turn::runs).map(Checked::of));
        assert!(all.iter().all(|run| run.tickets.is_empty()), "scores may come for an absent run");
        for (id, run) in self.seats.iter().filter_map(|(id, seat)| Some((id, seat.run.as_ref()?))) {
            let flying = self.queues.flying.iter().copied().map(Ready::Run);
            let queued = self.queues.ready.iter().copied().chain(flying);
            let readies = queued.filter(|ready| *ready == Ready::Run(id)).count();
            let is_ready = run.flight.as_ref().is_some_and(|flight| flight.is_ready)
                || run.tickets().next().is_none();
            assert_eq!(readies, usize::from(is_ready), "a run is stuck or ready twice");
            assert!(run.tickets().all(|ticket| self.askers[ticket] == id));
            all.push(Checked::of(run));
        }
        assert_eq!(self.askers.len(), all.iter().map(|run| run.tickets.len()).sum::<usize>());
        all.extend(self.cohorts.check(|id| self.queues.ready.contains(&Ready::Cohort(id))));
        assert_eq!(all.len(), self.len(), "a run is nowhere");
        assert_eq!(self.bytes, all.iter().map(|run| run.charge.bytes).sum::<usize>());
        all
    }

    /// The tickets of spares that no run has asked for yet.
    #[cfg(test)]
    pub(super) fn spares(&self) -> impl Iterator<Item = TicketId> {
        assert!(self.foresights.runs().all(|id| self.seats.contains_key(id)));
        self.foresights.runs().flat_map(|id| self.foresights.tickets_of(id))
    }

    #[cfg(test)]
    pub(super) fn is_asked_by_cohort(&self, ticket: TicketId) -> bool {
        self.cohorts.has_asked(ticket)
    }

    /// Gives a seat to a run that is ready to step.
    fn seat(&mut self, run: Box<ActiveRun>) {
        let empty = Seat::absent(&run);
        let id = self.seats.insert(Seat { run: Some(run), ..empty });
        self.queues.add(id, self.seats[id].present());
    }

    /// Goes on with a question that the run has foreseen. Gives the cache hits.
    fn adopt(&mut self, id: RunId, run: &mut ActiveRun, foreseen: Foreseen) -> u64 {
        (run.sheet, run.ticket) = (foreseen.sheet, foreseen.ticket);
        match run.ticket {
            Some(ticket) => _ = self.askers.insert(ticket, id),
            None => self.queues.add(id, run),
        }
        foreseen.cache_hits
    }

    /// Starts on what the run wants next. Gives the jobs, if there are any, and the cache hits.
    fn ask(&mut self, id: RunId, run: &mut ActiveRun, now: Time) -> (Option<Ticket>, u64) {
        let (is_flying, stored) = (run.is_flying(), run.stored_scores.take());
        let ActiveRun { run: search, sheet, flight, lane, .. } = run;
        let cache = search.recipe().setup.algorithm.cache.then(|| {
            let share = self.limits.cached_scores / self.caches.len();
            let cache = self.caches.get_mut(lane).expect("a run's lane is open");
            cache.limit_to(share.max(self.limits.smallest_cache), sheet.columns);
            cache
        });
        let (ticket, cache_hits, is_ready) = match flight.as_mut().filter(|_| is_flying) {
            Some(flight) => {
                let (ticket, hits) = flight.ask(search, cache, now);
                (ticket, hits, hits > 0)
            }
            None => {
                let (question, failures) = (search.question(), search.checkpoint().tally.failures);
                let cache = cache.map(|cache| (cache, &mut self.firsts));
                let hits = sheet.begin(&question, stored, cache, failures < FAILURES_KEPT as u64);
                (sheet.ticket(&question), hits, sheet.is_complete())
            }
        };
        if is_ready {
            self.queues.add(id, run);
        }
        (ticket, cache_hits)
    }

    fn cache(&mut self, lane: LaneId) -> &mut Cache {
        self.caches.get_mut(&lane).expect("a run's lane is open")
    }
}

impl Removed {
    fn new(run: &ActiveRun, tickets: Vec<TicketId>) -> Self {
        let pending = Pending { key: run.key, stored_part: Some(run.part_done()) };
        Self { lane: run.lane, charge: run.charge, tickets, pending }
    }
}

impl AddAssign for Headway {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.parts_done += other.parts_done;
        self.without_feasible += other.without_feasible;
    }
}

impl Seat {
    fn absent(run: &ActiveRun) -> Self {
        Self { experiment: run.experiment, run: None, last_seen: run.headway(), missed: None }
    }

    fn present(&mut self) -> &mut ActiveRun {
        self.run.as_mut().expect("the run is not breeding")
    }
}

impl Queues {
    #[inline]
    fn add(&mut self, id: RunId, run: &mut ActiveRun) {
        match run.flight_mut() {
            Some(flight) if flight.is_ready => {}
            Some(flight) => {
                flight.is_ready = true;
                self.flying.push_back(id);
            }
            None => self.ready.push_back(Ready::Run(id)),
        }
    }
}

fn take_unwanted(run: &mut ActiveRun, askers: &mut SecondaryMap<TicketId, RunId>) -> Vec<TicketId> {
    let unwanted = run.flight.as_mut().map(|flight| std::mem::take(&mut flight.unwanted));
    unwanted.iter().flatten().for_each(|ticket| _ = askers.remove(*ticket));
    unwanted.unwrap_or_default()
}

/// A run, as the other owners must know it.
#[cfg(test)]
pub(super) struct Checked {
    pub(super) name: (u64, crate::store::RunKey),
    pub(super) lane: LaneId,
    pub(super) charge: Charge,
    pub(super) tickets: Vec<TicketId>,
}

#[cfg(test)]
impl Checked {
    fn of(run: &ActiveRun) -> Self {
        let (name, tickets) = ((run.experiment, run.key), run.tickets().collect());
        Self { name, lane: run.lane, charge: run.charge, tickets }
    }
}
