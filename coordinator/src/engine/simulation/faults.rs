//! What goes wrong, and the supervisor that starts workers again.

use std::time::Duration;

use evoherd_shared::status::Steer;

use super::Sight;
use super::peer::Inside;
use super::world::World;
use crate::dispatch::WorkerId;
use crate::engine::effects::{Event, Request};

impl World<'_> {
    pub(super) fn inject_fault(&mut self) {
        let alive = Vec::from_iter(self.alive());
        let victim = alive.get(self.random.below(alive.len())).copied();
        let (kind, study) = (self.random.below(19), self.random.below(self.studies.len()));
        self.say(format_args!("fault {kind} for {victim:?} or study {study}"));
        match (kind, victim) {
            // A sound genome that is lost three times alone rightly fails, so it is spared the third.
            (0..=4, Some(id)) if self.deaths_left > 0 => {
                self.deaths_left -= 1;
                match kind {
                    0 => self.kill(id, true),
                    1 => self.kill(id, false),
                    2 => alive.into_iter().for_each(|id| self.kill(id, true)),
                    3 => self.peers[id.0 as usize].frozen_until = self.now + self.up_to(12.0),
                    _ => _ = self.reactor.effects().stuck.insert(id),
                }
            }
            (5 | 6, Some(id)) => self.happen_inside(id, Inside::Drain),
            (7, _) => self.stalled_until = self.now + self.up_to(20.0),
            (8 | 9, _) => self.request(study, Request::Steer(Steer::Pause)),
            (10, _) => self.request(study, Request::Save),
            (11, _) => self.submit(study),
            (12 | 13, _) => self.crash(),
            (14, _) => {
                self.is_stopping = true;
                self.handle(Event::Stop);
            }
            (15 | 16, _) => self.disk_full_until = self.now + self.up_to(2.0),
            _ => self.add_worker(),
        }
    }

    pub(super) fn add_worker(&mut self) {
        let is_broken = !self.calm && self.random.chance(0.15);
        // A broken evaluator alone with the last one or two genomes of a generation cannot be told
        // from bad genomes, so it always has a sound neighbour.
        if is_broken {
            self.join(false, false);
        }
        let offers_rare = !is_broken && (self.calm || self.random.chance(0.3));
        self.join(is_broken, offers_rare);
    }

    /// Keeps one sound worker at least, though not at once, and now and then adds the rare kind.
    pub(super) fn replace_the_dead(&mut self) {
        let any = |world: &Self, wanted: fn(&super::peer::Peer) -> bool| {
            world.alive().any(|id| wanted(&world.peers[id.0 as usize]))
        };
        if !any(self, |peer| !peer.is_broken) && self.random.chance(0.5) {
            self.add_worker();
        }
        if !any(self, |peer| peer.offers_rare) && self.random.chance(0.15) {
            self.join(false, true);
        }
    }

    /// Gives a broken evaluator a sound neighbour, if it is about to lose its last.
    pub(super) fn keep_company(&mut self, leaving: WorkerId) {
        let others = self.peers.iter().filter(|peer| peer.id != leaving && peer.is_linked);
        let (broken, sound): (Vec<_>, Vec<_>) = others.partition(|peer| peer.is_broken);
        if !broken.is_empty() && sound.iter().all(|peer| peer.is_dead || peer.is_draining) {
            self.join(false, false);
        }
    }

    /// How long a message takes, unless it is lost.
    pub(super) fn transit(&mut self) -> Option<Duration> {
        if !self.random.chance(self.mishap) {
            return Some(self.latency);
        }
        (!self.random.chance(0.4)).then(|| self.latency + self.up_to(10.0))
    }

    /// A write that is under way may or may not have reached the disk.
    fn crash(&mut self) {
        self.seen.insert(Sight::Crash);
        if let Some(changes) = self.writing.take() {
            self.seen.insert(Sight::CrashDuringWrite);
            if self.now >= self.disk_full_until && self.random.chance(0.5) {
                self.note_written(&changes, true);
                self.store.commit(&changes).expect("the store refused a group");
            }
        }
        self.restart();
    }

    fn alive(&self) -> impl Iterator<Item = WorkerId> {
        self.peers.iter().filter(|peer| !peer.is_dead).map(|peer| peer.id)
    }
}
