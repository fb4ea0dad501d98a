//! What goes wrong, and the supervisor that starts workers again.

use std::time::Duration;

use super::Sight;
use super::peer::{Inside, Peer};
use super::runs::{Nature, offers};
use super::world::{Event, World};
use crate::dispatch::{Dispatcher, LaneId, WorkerId};

impl World {
    pub(super) fn inject_fault(&mut self) {
        let alive: Vec<_> = self.alive().collect();
        let victim = alive.get(self.random.below(alive.len())).copied();
        // A sound genome that is lost three times alone rightly fails, so it is spared the third.
        let tasks =
            self.experiments.iter().filter(|each| each.is_custom()).flat_map(|each| &each.runs);
        let deadly = !tasks
            .flat_map(|run| &run.tasks)
            .any(|task| task.nature == Nature::Sound && task.score.is_none() && task.losses >= 3);
        match (self.random.below(11), victim) {
            (0, Some(id)) if deadly => self.kill(id, true),
            (1, Some(id)) if deadly => self.kill(id, false),
            (2, _) if deadly => alive.into_iter().for_each(|id| self.kill(id, true)),
            (3, Some(id)) if deadly => {
                self.peers[id.0 as usize].frozen_until = self.now + self.up_to(12.0);
            }
            (4 | 5, Some(id)) => self.happen(id, Inside::Drain),
            (6, _) => self.stalled_until = self.now + self.up_to(20.0),
            (7, _) => self.pause(),
            (8, _) => self.restart(),
            (kind, _) => self.join(kind == 9),
        }
    }

    pub(super) fn join(&mut self, broken: bool) {
        let (id, slots) = (WorkerId(self.peers.len() as u64), 1 + self.random.below(3));
        self.peers.push(Peer { slots, broken, heard_at: self.now, ..Peer::default() });
        self.dispatcher.handle_join(id, slots as u32, offers().into(), self.now);
        self.sound_has_joined |= !broken;
        self.happen(id, Inside::Beat);
    }

    /// A broken evaluator alone with the last one or two genomes of a generation cannot be told
    /// from bad genomes. So only in the first generation is it left without a sound neighbour.
    pub(super) fn supervise(&mut self) {
        let workers = || self.dispatcher.workers.iter().filter(|(_, worker)| !worker.draining);
        let any = |broken| workers().any(|(id, _)| self.peers[id.0 as usize].broken == broken);
        if self.sound_has_joined && any(true) && !any(false) {
            self.join(false);
        }
    }

    pub(super) fn replace_the_dead(&mut self) {
        if self.alive().all(|id| self.peers[id.0 as usize].broken) && self.random.chance(0.5) {
            self.join(false);
        }
    }

    pub(super) fn open(&mut self, experiment: usize) {
        if self.experiments[experiment].lane.is_none() {
            self.lanes += 1;
            self.experiments[experiment].open(LaneId(self.lanes), &mut self.dispatcher);
        }
    }

    fn alive(&self) -> impl Iterator<Item = WorkerId> {
        (0..).zip(&self.peers).filter(|(_, peer)| !peer.dead).map(|(id, _)| WorkerId(id))
    }

    fn pause(&mut self) {
        let experiment = self.random.below(self.experiments.len());
        if let Some(lane) = self.experiments[experiment].lane.take() {
            self.seen.insert(Sight::Pause);
            self.dispatcher.close_lane(lane);
            let pause = self.up_to(1.0);
            self.after(pause, Event::Resume(experiment));
        }
    }

    /// The coordinator starts again, without some of the scores of the generations in progress.
    fn restart(&mut self) {
        self.seen.insert(Sight::Restart);
        self.dispatcher = Dispatcher::default();
        self.peers.iter_mut().for_each(|peer| peer.dead = true);
        self.dispatcher.handle_tick(self.now);
        for index in 0..self.experiments.len() {
            let experiment = &mut self.experiments[index];
            experiment.lane = None;
            for task in experiment.runs.iter_mut().flat_map(|run| &mut run.tasks) {
                task.score.take_if(|_| self.random.chance(0.5));
            }
            self.after(Duration::ZERO, Event::Resume(index));
        }
    }

    /// How long a message takes, unless it is lost.
    pub(super) fn transit(&mut self) -> Option<Duration> {
        match self.random.chance(self.mishap) {
            false => Some(self.latency),
            true if self.random.chance(0.4) => None,
            true => Some(self.latency + self.up_to(10.0)),
        }
    }
}
