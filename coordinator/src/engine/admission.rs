//! Starting as many runs as the workers can use and memory allows, and closing the problems that they have left.

use super::active_run::ActiveRun;
use super::journal::Journal;
use super::open_problem::OpenProblem;
use super::reactor::Reactor;
use crate::dispatch::LaneId;

/// For the active runs of all experiments together. Each may have one run, however large.
const BYTES: usize = 96 << 20;
/// For each experiment.
const RUNS: usize = 16_384;
const PROBLEMS: usize = 64;
/// More individuals than this for each slot would only wait, and be saved again and again.
const INDIVIDUALS_FOR_SLOT: usize = 4096;
/// With fewer, breeding and scoring could not overlap.
const FEWEST_RUNS: usize = 4;

impl Reactor {
    /// Fails if the stored experiment cannot be built again.
    pub(super) fn admit(&mut self, id: u64) -> Result<(), String> {
        let room = BYTES / self.active.len().max(1);
        let individuals = INDIVIDUALS_FOR_SLOT * self.dispatcher.slots().max(1);
        let Some(experiment) = self.active.get_mut(&id) else { return Ok(()) };
        while let Some(&next) = experiment.pending.front() {
            let index = experiment.plan.variants[next.key.variant as usize].problem;
            let open = experiment.lanes.get(&index).copied();
            // Where workers differ, one kind may be idle however much work waits for another.
            let plenty = !experiment.mixed
                && experiment.individuals >= individuals
                && experiment.active_runs >= FEWEST_RUNS;
            let full = experiment.bytes >= room
                || experiment.active_runs >= RUNS
                || plenty
                || (open.is_none() && experiment.lanes.len() >= PROBLEMS);
            if full && experiment.active_runs > 0 {
                break;
            }
            let lane = open.unwrap_or(LaneId(self.lanes_opened + 1));
            if open.is_none() {
                self.lanes_opened += 1;
                let problem = OpenProblem::new(lane, experiment, index)?;
                self.dispatcher.open_lane(
                    lane,
                    id,
                    problem.requirement.clone(),
                    problem.simulation_bytes(),
                );
                experiment.lanes.insert(index, lane);
                experiment.bytes += problem.bytes;
                self.problems.insert(lane, problem);
            }
            let Some(problem) = self.problems.get_mut(&lane) else { break };
            let recipe = problem.recipe(&experiment.plan, next.key.variant)?;
            let (bytes, population) = (ActiveRun::bytes(&recipe), recipe.population());
            if experiment.bytes + bytes > room && experiment.active_runs > 0 {
                break;
            }
            let journal = Journal::new(&experiment.plan, next.key, problem.can_replay);
            let run = match next.done {
                Some(_) => ActiveRun::restore(next.key, recipe, journal, &self.reader, id)
                    .map_err(|error| error.to_string())?,
                None => ActiveRun::new(next.key, recipe, journal),
            };
            problem.cache.recall(&run.run);
            self.ready.push_back((lane, problem.insert(run)));
            experiment.pending.pop_front();
            experiment.pending_done -= next.done.unwrap_or(0.0);
            experiment.active_runs += 1;
            experiment.individuals += population;
            experiment.bytes += bytes;
        }
        Ok(())
    }

    /// Closes a problem that has no run, unless the next to start needs it.
    pub(super) fn close_if_left(&mut self, lane: LaneId) {
        let Some(problem) = self.problems.get(&lane).filter(|problem| problem.is_idle()) else {
            return;
        };
        let Some(experiment) = self.active.get_mut(&problem.experiment) else { return };
        let next = experiment
            .pending
            .front()
            .map(|next| experiment.plan.variants[next.key.variant as usize].problem);
        if next != Some(problem.index) {
            experiment.lanes.remove(&problem.index);
            experiment.bytes -= problem.bytes;
            self.close_lanes(&[lane]);
        }
    }

    pub(super) fn close_lanes(&mut self, lanes: &[LaneId]) {
        for &lane in lanes {
            self.problems.remove(&lane);
            self.dispatcher.close_lane(lane);
        }
        self.obey();
        let unreachable = Vec::from_iter(
            self.links
                .iter_mut()
                .filter_map(|(id, link)| link.forget(lanes).is_err().then_some(*id)),
        );
        unreachable.into_iter().for_each(|worker| self.dismiss_stuck(worker));
    }
}
