//! Starting runs, moving on those that have all their scores, and giving out their work.

use std::time::Duration;

use evoherd_shared::experiment::Requirement;

use super::Reactor;
use crate::dispatch::{LaneId, LaneSetup, Time};
use crate::engine::built_problem::BuiltProblem;
use crate::engine::chores::Prepared;
use crate::engine::effects::Effects;
use crate::engine::runs::{Next, Removed, Stepped};

/// How long free slots wait for breeding while experiments compete for them.
const BREED_BEFORE_ASSIGN: Duration = Duration::from_millis(1);
/// How long after its start a coordinator keeps slow work back. Workers redial within a second, and
/// one that is first back must not be given what another is still running.
const RETURN_OF_WORKERS: Duration = Duration::from_millis(2500);
/// A simulation of fewer seconds than this is cheaper to repeat than to wait for.
const CHEAP_SIMULATION: f64 = 0.01;

impl<E: Effects> Reactor<E> {
    pub(super) fn handle_prepared(&mut self, id: u64, prepared: Result<Prepared, String>) {
        self.marked.insert(id);
        if !self.admission.wants_chore(id) {
            return;
        }
        match prepared {
            Ok(Prepared::Problems(problems)) => {
                for (lane, problem) in
                    self.admission.handle_built(id, &problems).into_iter().zip(problems)
                {
                    self.runs.open_lane(lane);
                    self.fleet.open_lane(lane, self.lane_setup(id, &problem), problem);
                }
            }
            Ok(Prepared::Runs(runs)) => {
                self.admission.handle_started(id);
                runs.into_iter().for_each(|run| self.runs.insert(run));
            }
            Err(cause) => {
                self.admission.handle_chore_failed(id);
                self.ledger.halt(id, format!("it cannot go on: {cause}"));
            }
        }
    }

    pub(super) fn can_breed(&self) -> bool {
        let waits_for_disk = self.saver.is_behind(&self.setup.limits) && !self.saver.is_idle();
        self.runs.has_ready() && !waits_for_disk
    }

    pub(super) fn breed_and_assign(&mut self) {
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

    /// Saves and drops the runs that no worker can serve, if their memory is wanted.
    pub(super) fn evict_unserved(&mut self) {
        for (id, lanes) in self.admission.in_the_way(self.fleet.capacity()) {
            let changes = self.gather_one(id);
            self.evicted.insert(id, self.saver.write(changes));
            let removed = self.remove_runs(|_, lane| lanes.contains(&lane));
            for &lane in lanes.iter().rev() {
                let own = removed.iter().filter(|run| run.lane == lane);
                let mut unfinished = Vec::from_iter(own.map(|run| run.pending));
                unfinished.sort_by_key(|run| run.key);
                self.admission.close_lane(lane, unfinished);
            }
            self.close_lanes(&Vec::from_iter(lanes), &removed);
        }
    }

    pub(super) fn remove_runs(&mut self, is_chosen: impl Fn(u64, LaneId) -> bool) -> Vec<Removed> {
        let removed = self.runs.remove(is_chosen);
        removed.iter().for_each(|run| self.admission.release(run.lane, run.charge));
        removed
    }

    /// Closes lanes that admission has closed, and cancels the work of the runs that were in them.
    pub(super) fn close_lanes(&mut self, lanes: &[LaneId], removed: &[Removed]) {
        let tickets = removed.iter().filter_map(|run| run.ticket).collect();
        lanes.iter().for_each(|lane| self.runs.close_lane(*lane));
        self.fleet.close_lanes(lanes, tickets, self.now, &mut self.effects);
    }

    /// A lane stays open for an audit that is out, or its warning would be lost.
    pub(super) fn close_done_lanes(&mut self, id: u64) {
        let mut lanes = self.admission.done_lanes(id);
        lanes.retain(|lane| !self.fleet.awaits_audit(*lane));
        if !lanes.is_empty() {
            lanes.iter().for_each(|lane| self.admission.close_lane(*lane, Vec::new()));
            self.close_lanes(&lanes, &[]);
        }
    }

    fn lane_setup(&self, experiment: u64, problem: &BuiltProblem) -> LaneSetup {
        let (usage, is_asked_for) = self.ledger.background(experiment);
        let is_cheap = usage.slot_seconds < CHEAP_SIMULATION * usage.simulations as f64;
        let is_custom = matches!(problem.need.requirement, Requirement::Evaluator(_));
        let is_held_back = is_custom && !is_asked_for && !is_cheap;
        LaneSetup {
            experiment,
            need: problem.need.clone(),
            key: problem.key,
            simulation_bytes: problem.simulation_bytes(),
            file_bytes: problem.files.values().map(|content| content.len()).sum(),
            opens_at: if is_held_back { self.started_at + RETURN_OF_WORKERS } else { Time::ZERO },
            reference: problem.reference.clone(),
            is_resumed: is_asked_for,
            has_scored: usage.simulations > 0,
        }
    }

    fn assign(&mut self) {
        self.fleet.assign(self.now, &mut self.effects);
        self.take_reports();
    }

    fn breed(&mut self) {
        let mut turn = self.runs.take_turn(self.setup.breeding_threads);
        let took = self.effects.step_runs(&mut turn.runs);
        self.now += took;
        for run in turn.finish(took) {
            let Stepped { asker, lane, step, charges: (old, new), next } =
                self.runs.place(run, self.saver.seconds_per_run(), self.now);
            let id = asker.experiment;
            self.ledger.count_step(id, &step);
            self.saver.count_unsaved(step.journal_bytes);
            if old != new {
                self.admission.recharge(lane, old, new);
            }
            match next {
                Next::Ask { run, ticket, cache_hits, witness } => {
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
                }
                Next::End(record, changes) => {
                    self.ledger.count_ended(id, asker.run, &record);
                    self.saver.hold(id, changes);
                    self.admission.release(lane, new);
                    self.marked.insert(id);
                }
            }
        }
    }
}
