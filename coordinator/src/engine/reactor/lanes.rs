//! Opening and closing a problem's lane in all the owners at once, and putting runs in and out.

use std::time::Duration;

use evoherd_shared::experiment::Requirement;

use super::Reactor;
use crate::dispatch::{LaneId, LaneSetup, ProblemKey, Time};
use crate::engine::built_problem::BuiltProblem;
use crate::engine::chores::Prepared;
use crate::engine::effects::Effects;
use crate::engine::runs::Removed;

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
                self.note_slots(id);
                let (clock, is_out_of_time) =
                    (self.ledger.clock(id), self.ledger.is_out_of_time(id));
                for mut run in runs {
                    if let Some(clock) = clock {
                        run.start_clock(clock, is_out_of_time);
                    }
                    self.runs.insert(run);
                }
            }
            Err(cause) => {
                self.admission.handle_chore_failed(id);
                self.ledger.halt(id, format!("it cannot go on: {cause}"));
            }
        }
    }

    /// Saves and drops the runs that no worker can serve, if their memory is wanted.
    pub(super) fn evict_unserved(&mut self) {
        for (id, lanes) in self.admission.in_the_way(|| self.fleet.unserved_lanes(self.now)) {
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
        self.recall_turns();
        let removed = self.runs.remove(is_chosen);
        removed.iter().for_each(|run| self.admission.release(run.lane, run.charge));
        removed
    }

    /// Closes lanes that admission has closed, and cancels the work of the runs that were in them.
    pub(super) fn close_lanes(&mut self, lanes: &[LaneId], removed: &[Removed]) {
        let tickets = removed.iter().flat_map(|run| &run.tickets).copied().collect();
        lanes.iter().for_each(|lane| self.runs.close_lane(*lane));
        self.fleet.close_lanes(lanes, tickets, self.now, &mut self.effects);
        // A worker that turns out stuck when it is told of this leaves work for the others.
        self.owes_assignment = true;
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
        let (usage, is_asked_for) =
            (self.ledger.usage(experiment), self.ledger.is_asked_for(experiment));
        let is_cheap = usage.slot_seconds < CHEAP_SIMULATION * usage.simulations as f64;
        let is_custom = matches!(problem.need.requirement, Requirement::Evaluator(_));
        let is_held_back = is_custom && !is_asked_for && !is_cheap;
        LaneSetup {
            experiment,
            need: problem.need.clone(),
            key: ProblemKey {
                experiment: self.catalogue.lasting_name(experiment),
                problem: problem.hash,
            },
            columns: problem.problem.declared().columns(),
            request_size: problem.request_size(),
            allows_copies: problem.allows_copies(),
            simulation_bytes: problem.simulation_bytes(),
            file_bytes: problem.files.values().map(|content| content.len()).sum(),
            opens_at: if is_held_back { self.started_at + RETURN_OF_WORKERS } else { Time::ZERO },
            reference: problem.reference.clone(),
            is_asked_for,
            has_scored: usage.simulations > 0,
        }
    }
}
