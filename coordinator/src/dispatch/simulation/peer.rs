//! An imitated worker.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use evoherd_proto::HEARTBEAT;

use super::runs::{Nature, Task};
use super::world::{Event, World};
use crate::dispatch::{BatchId, Time, WorkerId};

#[derive(Default)]
pub(super) struct Peer {
    pub(super) slots: usize,
    pub(super) dead: bool,
    pub(super) draining: bool,
    /// Its evaluator exits on everything.
    pub(super) broken: bool,
    pub(super) answered: bool,
    pub(super) frozen_until: Time,
    /// When the coordinator last heard it.
    pub(super) heard_at: Time,
    /// When the last batch that was sent to it arrives.
    pub(super) inbound_at: Time,
    pub(super) waiting: VecDeque<Batch>,
    pub(super) running: Vec<Batch>,
}

#[derive(Debug)]
pub(super) struct Batch {
    pub(super) id: BatchId,
    pub(super) custom: bool,
    pub(super) busy: Duration,
    pub(super) tasks: Vec<Task>,
}

/// What happens in a worker.
#[derive(Debug)]
pub(super) enum Inside {
    Arrive(Batch),
    Withdraw(BatchId),
    Finish(BatchId),
    Beat,
    Drain,
    Leave,
}

/// What the coordinator hears of it.
#[derive(Clone, Debug)]
pub(super) enum Message {
    Heartbeat(BTreeSet<BatchId>),
    /// A failure says whether the evaluator has never answered.
    Scores(BatchId, Vec<Result<f64, bool>>, Duration),
    Returned(BatchId),
    Drain,
    Closed,
}

impl World {
    pub(super) fn happen(&mut self, id: WorkerId, event: Inside) {
        let peer = &mut self.peers[id.0 as usize];
        if peer.dead {
            return;
        }
        if peer.frozen_until > self.now {
            let left = peer.frozen_until - self.now;
            return self.after(left, Event::Inside(id, event));
        }
        match event {
            Inside::Arrive(batch) => peer.waiting.push_back(batch),
            Inside::Withdraw(batch) => {
                // Built-in work cannot be stopped.
                let stopped = peer.running.extract_if(.., |held| held.id == batch && held.custom);
                if stopped.count() > 0 {
                    self.tell(id, Message::Returned(batch));
                }
            }
            Inside::Finish(batch) => self.finish(id, batch),
            Inside::Beat => {
                let held = peer.waiting.iter().chain(&peer.running).map(|batch| batch.id).collect();
                self.after(self.latency, Event::Heard(id, Message::Heartbeat(held)));
                self.after(HEARTBEAT, Event::Inside(id, Inside::Beat));
            }
            Inside::Drain => {
                peer.draining = true;
                self.after(self.latency, Event::Heard(id, Message::Drain));
                let grace = self.up_to(2.0);
                self.after(grace, Event::Inside(id, Inside::Leave));
            }
            Inside::Leave => return self.kill(id, true),
        }
        self.fill_slots(id);
    }

    /// A worker that dies unnoticed only falls silent.
    pub(super) fn kill(&mut self, id: WorkerId, noticed: bool) {
        self.peers[id.0 as usize].dead = true;
        if noticed {
            self.after(self.latency, Event::Heard(id, Message::Closed));
        }
    }

    fn fill_slots(&mut self, id: WorkerId) {
        while let peer = &mut self.peers[id.0 as usize]
            && (peer.draining || peer.running.len() < peer.slots)
            && let Some(batch) = peer.waiting.pop_front()
        {
            let (batch_id, busy) = (batch.id, batch.busy);
            if peer.draining {
                self.tell(id, Message::Returned(batch_id));
            } else {
                peer.running.push(batch);
                self.after(busy, Event::Inside(id, Inside::Finish(batch_id)));
            }
        }
    }

    fn finish(&mut self, id: WorkerId, batch: BatchId) {
        let peer = &mut self.peers[id.0 as usize];
        let Some(batch) = peer.running.extract_if(.., |held| held.id == batch).next() else {
            return;
        };
        let mut scores = Vec::new();
        for task in &batch.tasks {
            scores.push(match task.nature {
                _ if batch.custom && peer.broken => Err(true),
                Nature::Poison => {
                    let noticed = self.random.chance(0.9);
                    return self.kill(id, noticed);
                }
                Nature::Exits => Err(!peer.answered),
                Nature::Sound if task.flukes == 0 => Ok(task.fitness),
                Nature::Sound | Nature::Fails => Err(false),
            });
            peer.answered |= batch.custom && scores.last().is_some_and(Result::is_ok);
        }
        self.tell(id, Message::Scores(batch.id, scores, batch.busy));
    }

    /// Sends an answer, which may be lost, late or repeated.
    fn tell(&mut self, id: WorkerId, message: Message) {
        for _ in 0..1 + usize::from(self.random.chance(self.mishap)) {
            if let Some(delay) = self.transit() {
                self.after(delay, Event::Heard(id, message.clone()));
            }
        }
    }
}
