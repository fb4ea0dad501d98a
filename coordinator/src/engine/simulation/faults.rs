//! What goes wrong, and the supervisor that starts workers again.

use std::time::Duration;

use evoherd_shared::status::Steer;

use super::Sight;
use super::peer::{Inside, Peer, PeerId};
use super::world::{Weather, World};
use crate::dispatch::Time;
use crate::engine::effects::{Event, Request};

impl World<'_> {
    pub(super) fn inject_fault(&mut self) {
        let alive = Vec::from_iter(self.alive());
        let victim = alive.get(self.random.below(alive.len())).copied();
        let kind = match self.weather {
            Weather::Cuts => [12, 14, 18, 18][self.random.below(4)],
            Weather::Sickness => self.random.below(26),
            Weather::Calm | Weather::Flukes => self.random.below(21),
        };
        let study = self.random.below(self.studies.len());
        self.say(format_args!("fault {kind} for peer {victim:?} or study {study}"));
        match (kind, victim) {
            // A sound genome that is lost three times alone rightly fails, so it is spared the third.
            (0..=4, Some(peer)) if self.deaths_left > 0 => {
                self.deaths_left -= 1;
                match kind {
                    0 => self.kill(peer, true),
                    1 => self.kill(peer, false),
                    2 => alive.into_iter().for_each(|peer| self.kill(peer, true)),
                    3 => self.peers[peer].frozen_until = self.now + self.up_to(12.0),
                    _ => {
                        let worker = self.worker_on(self.stream_of(peer));
                        self.reactor.effects().stuck.extend(worker);
                    }
                }
            }
            (5 | 6, Some(peer)) => self.happen_inside(peer, Inside::Drain),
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
            (17..=19, Some(peer)) if self.peers[peer].keeps_work => self.cut(peer),
            (21 | 22, Some(peer)) => self.peers[peer].sick_until = self.now + self.spell(),
            (23.., _) => self.outage_until = self.outage_until.max(self.now + self.spell()),
            _ => self.add_worker(),
        }
    }

    pub(super) fn add_worker(&mut self) {
        let mut peer = Peer::new(1 + self.random.below(3));
        let is_harmless = self.weather.is_harmless();
        peer.keeps_work = is_harmless || self.random.chance(0.6);
        peer.offers_rare = is_harmless || self.random.chance(0.3);
        peer.has_slow_link =
            peer.keeps_work && self.weather != Weather::Cuts && self.random.chance(0.1);
        peer.is_local = peer.keeps_work && !peer.has_slow_link && self.peers.len() % 4 == 1;
        peer.is_slow = self.weather != Weather::Cuts && self.random.chance(0.1);
        self.seen.extend(peer.is_slow.then_some(Sight::SlowWorker));
        if self.weather == Weather::Sickness && self.random.chance(0.15) {
            (peer.sick_until, peer.knows_its_fault) = (Time::MAX, self.random.chance(0.5));
        }
        self.start_peer(peer);
    }

    /// Keeps a worker that can recover for each evaluator, though not at once.
    pub(super) fn replace_the_dead(&mut self) {
        let sound = || {
            self.alive().map(|peer| &self.peers[peer]).filter(|peer| peer.sick_until < Time::MAX)
        };
        let (lacks_any, lacks_rare) = (sound().count() == 0, !sound().any(|peer| peer.offers_rare));
        if (lacks_any && self.random.chance(0.5)) || (lacks_rare && self.random.chance(0.1)) {
            if self.alive().count() < 6 {
                return self.add_worker();
            }
            self.start_peer(Peer { offers_rare: true, ..Peer::new(1) });
        }
    }

    /// Spells of sickness come at every scale, from less than a simulation to many.
    fn spell(&mut self) -> Duration {
        let longest = [0.01, 0.3, 3.0, 20.0][self.random.below(4)];
        self.up_to(longest)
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

    fn alive(&self) -> impl Iterator<Item = PeerId> {
        (0..self.peers.len()).filter(|peer| !self.peers[*peer].is_dead)
    }
}
