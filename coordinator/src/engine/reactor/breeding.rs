//! Moving on the runs that have all their scores, and giving out their work.

use std::time::Duration;

use super::Reactor;
use crate::engine::effects::Effects;
use crate::engine::runs::{ActiveRun, CohortStepped, Next, RunId, Spares, Stepped, Turn};

/// How long free slots wait for breeding while experiments compete for them.
const BREED_BEFORE_ASSIGN: Duration = Duration::from_millis(1);

impl<E: Effects> Reactor<E> {
    pub(super) fn can_breed(&self) -> bool {
        let waits_for_disk = self.saver.is_behind(&self.setup.limits) && !self.saver.is_idle();
        (self.can_take_turn() || self.runs.ready_flights() > 0) && !waits_for_disk
    }

    pub(super) fn breed_and_assign(&mut self) {
        while self.turns_away > 0
            && let Some(turn) = self.effects.poll_turn()
        {
            self.turns_away -= 1;
            self.place(turn);
        }
        if self.ledger.active().len() > 1 {
            // A run gets to ask again before its slot is given away, or each of its generations
            // would wait for one of a slower experiment's simulations.
            let deadline = self.now + BREED_BEFORE_ASSIGN;
            while self.can_breed() && self.now < deadline {
                self.breed();
            }
        } else if self.can_breed() {
            // Idle slots get what is queued before breeding makes them wait.
            self.assign();
            self.breed();
        }
        self.assign();
    }

    /// Waits for the runs that are breeding on other threads, so that all can be saved or removed.
    pub(super) fn recall_turns(&mut self) {
        while self.turns_away > 0 {
            self.turns_away -= 1;
            self.owes_assignment = true;
            let turn = self.effects.await_turn();
            self.place(turn);
        }
    }

    /// When all threads are busy, the engine helps with runs that cannot hold it up.
    fn can_take_turn(&self) -> bool {
        let has_thread = self.turns_away < self.setup.breeding_threads.max(1);
        let short = self.setup.limits.turns_here[0].as_secs_f64();
        self.runs.next_step_seconds().is_some_and(|seconds| has_thread || seconds < short)
    }

    fn assign(&mut self) {
        self.owes_assignment = false;
        self.find_spares();
        self.fleet.assign(self.now, &mut self.effects);
        self.take_reports();
    }

    /// Has a run look ahead where a witness would otherwise go out.
    fn find_spares(&mut self) {
        let mut served = None;
        for (lane, waiting) in self.fleet.short_of_spares() {
            if served == Some(lane) {
                continue;
            }
            // The runs must know of every ticket that has closed.
            self.take_reports();
            let spares = self.runs.foresee(waiting, |last| self.fleet.awaits_only_evidence(last));
            if let Some(Spares { run, ticket, asker }) = spares {
                let ticket = self.fleet.open_spares(lane, ticket, asker, self.now);
                self.runs.await_spares(run, ticket);
                served = Some(lane);
            }
        }
    }

    fn breed(&mut self) {
        for _ in 0..self.runs.ready_flights() {
            self.take_reports();
            self.runs.take_flight().into_iter().for_each(|turn| self.step_here(turn));
        }
        while self.can_take_turn() {
            let turn = self.runs.take_turn();
            if self.is_better_here(&turn) {
                return self.step_here(turn);
            }
            self.turns_away += 1;
            self.effects.start_turn(turn);
        }
    }

    /// The way to another thread and back takes time, in which nothing else may be there to do, or
    /// another experiment may take the slots.
    fn is_better_here(&self, turn: &Turn) -> bool {
        let is_hurried = self.runs.len() == 1 || self.ledger.active().len() > 1;
        let longest = self.setup.limits.turns_here[usize::from(is_hurried)].as_secs_f64();
        self.turns_away >= self.setup.breeding_threads
            || (turn.expected_seconds < longest && self.runs.next_step_seconds().is_none())
            // Cohorts leave the engine so little to do that it can be the last of the threads.
            || (self.turns_away + 1 == self.setup.breeding_threads && turn.is_brief_and_of_cohorts())
            // The one other core has the traffic to carry.
            || (self.setup.breeding_threads == 2 && turn.is_mostly_traffic())
    }

    fn step_here(&mut self, mut turn: Turn) {
        self.effects.step_here(&mut turn);
        self.now += turn.took;
        self.place(turn);
    }

    fn place(&mut self, turn: Turn) {
        let (runs, cohorts) = turn.finish();
        runs.for_each(|run| self.place_run(run));
        for cohort in cohorts {
            let CohortStepped { experiment, lane, step, ticket, overdue, leavers } =
                self.runs.place_cohort(cohort, self.saver.seconds_per_run(), self.now);
            self.ledger.count_step(experiment, &step);
            self.saver.count_unsaved(step.journal_bytes);
            if let Some((cohort, ticket)) = ticket {
                let ticket = self.fleet.open_untraced_ticket(lane, ticket);
                self.runs.await_cohort(cohort, ticket);
            }
            if !overdue.is_empty() {
                self.saver.hold(experiment, overdue);
                self.saver.hurry();
            }
            leavers.into_iter().for_each(|run| self.place_run(run));
        }
    }

    fn place_run(&mut self, run: (RunId, Box<ActiveRun>)) {
        // Spares are scored while their run is away, and it must know if their ticket has closed.
        if self.runs.has_foresight() {
            self.take_reports();
        }
        let Stepped { asker, lane, step, charges: (old, new), unwanted, is_overdue, next } =
            self.runs.place(run, self.saver.seconds_per_run(), self.now);
        let id = asker.experiment;
        self.ledger.count_step(id, &step);
        self.saver.count_unsaved(step.journal_bytes);
        if !unwanted.is_empty() {
            self.fleet.cancel(&unwanted, self.now, &mut self.effects);
        }
        if old != new {
            self.admission.recharge(lane, old, new);
        }
        match next {
            Next::Ask { run, ticket, spares, cache_hits, witness, overdue } => {
                spares.into_iter().for_each(|ticket| self.fleet.release_spares(ticket));
                if let Some(witness) = witness {
                    self.fleet.inherit_witness(lane, *witness, self.now, &mut self.effects);
                }
                if cache_hits > 0 {
                    self.ledger.count_cache_hits(id, cache_hits);
                }
                if let Some(ticket) = ticket {
                    let ticket = self.fleet.open_ticket(lane, ticket, asker, self.now);
                    self.runs.await_ticket(run, ticket);
                }
                if !overdue.is_empty() {
                    self.saver.hold(id, overdue);
                }
            }
            Next::End(record, changes) => {
                self.ledger.count_ended(id, asker.run, &record);
                self.saver.hold(id, changes);
                self.admission.release(lane, new);
                self.marked.insert(id);
            }
            Next::Rest { part_done, changes } => {
                self.ledger.count_resting(id, part_done);
                self.saver.hold(id, changes);
                self.admission.release(lane, new);
                self.marked.insert(id);
            }
        }
        if is_overdue {
            self.saver.hurry();
        }
    }
}
