//! An imitated worker, which speaks the real protocol.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use evoherd_proto::v1::work_request::Message as Request;
use evoherd_proto::v1::work_response::Message as Response;
use evoherd_proto::{HEARTBEAT, v1};
use evoherd_shared::evaluator::Score;
use serde_json::Value;

use super::Sight;
use super::study::{Nature, Simulation};
use super::world::{Arrival, Happening, World};
use crate::dispatch::{Time, WorkerId};
use crate::engine::Applicant;
use crate::engine::effects::Event;

pub(super) struct Peer {
    pub(super) id: WorkerId,
    pub(super) slots: usize,
    /// Whether the coordinator takes it to be there.
    pub(super) is_linked: bool,
    pub(super) is_dead: bool,
    pub(super) is_draining: bool,
    /// Its evaluator exits on everything.
    pub(super) is_broken: bool,
    pub(super) offers_rare: bool,
    has_answered: bool,
    pub(super) frozen_until: Time,
    /// When the coordinator last heard it.
    pub(super) heard_at: Time,
    /// When the last batch that was sent to it arrives.
    inbound_at: Time,
    problems: BTreeMap<u64, Known>,
    waiting: VecDeque<Batch>,
    running: Vec<Batch>,
}

#[derive(Clone, Copy)]
struct Known {
    study: usize,
    problem: usize,
    stride: usize,
    is_custom: bool,
}

pub(super) struct Batch {
    id: u64,
    is_custom: bool,
    busy: Duration,
    simulations: Vec<Simulation>,
}

/// What happens in a worker.
pub(super) enum Inside {
    Arrive(Batch),
    Withdraw(u64),
    Finish(u64),
    Beat,
    Drain,
    Leave,
}

impl Peer {
    pub(super) fn lose_coordinator(&mut self) {
        (self.is_dead, self.is_linked) = (true, false);
    }
}

impl World<'_> {
    pub(super) fn join(&mut self, is_broken: bool, offers_rare: bool) {
        if self.is_stopping {
            return;
        }
        let (id, slots) = (WorkerId(self.peers.len() as u64), 1 + self.random.below(3));
        self.say(format_args!("{id:?} joins with {slots}; broken {is_broken}, rare {offers_rare}"));
        self.peers.push(Peer {
            id,
            slots,
            is_linked: true,
            is_dead: false,
            is_draining: false,
            is_broken,
            offers_rare,
            has_answered: false,
            frozen_until: Time::ZERO,
            heard_at: self.now,
            inbound_at: Time::ZERO,
            problems: BTreeMap::new(),
            waiting: VecDeque::new(),
            running: Vec::new(),
        });
        let evaluators = ["game"].into_iter().chain(offers_rare.then_some("rare"));
        let hello = v1::Hello {
            slots: slots as u32,
            problems: [("onemax".to_owned(), 1)].into(),
            evaluators: evaluators.map(str::to_owned).collect(),
            ..v1::Hello::default()
        };
        self.handle(Event::Joined(id, Applicant::new(hello, String::new()).unwrap()));
        self.happen_inside(id, Inside::Beat);
    }

    /// Puts a message of the coordinator's on its way.
    pub(super) fn send(&mut self, id: WorkerId, message: Response) {
        match message {
            Response::Problem(problem) => self.define(id, &problem),
            Response::Forget(forget) => {
                for problem in forget.problem_ids {
                    self.peers[id.0 as usize].problems.remove(&problem).expect("it was never sent");
                }
            }
            Response::Batch(batch) => self.send_batch(id, &batch),
            Response::Withdraw(v1::Withdraw { batch_id }) => {
                self.seen.insert(Sight::Withdrawal);
                self.promises.note_withdrawn(id, batch_id);
                self.after(self.latency, Happening::Inside(id, Inside::Withdraw(batch_id)));
            }
            Response::Welcome(_) | Response::Heartbeat(_) | Response::FileChunk(_) => {}
        }
    }

    pub(super) fn happen_inside(&mut self, id: WorkerId, inside: Inside) {
        let peer = &mut self.peers[id.0 as usize];
        if peer.is_dead {
            return;
        }
        if peer.frozen_until > self.now {
            let left = peer.frozen_until - self.now;
            return self.after(left, Happening::Inside(id, inside));
        }
        match inside {
            Inside::Arrive(batch) => peer.waiting.push_back(batch),
            Inside::Withdraw(batch_id) => {
                // Built-in work cannot be stopped.
                let stopped =
                    peer.running.extract_if(.., |held| held.id == batch_id && held.is_custom);
                if stopped.count() > 0 {
                    self.answer(id, &Request::Returned(v1::Returned { batch_id }));
                }
            }
            Inside::Finish(batch) => self.finish(id, batch),
            Inside::Beat => {
                let batch_ids =
                    peer.waiting.iter().chain(&peer.running).map(|held| held.id).collect();
                let heartbeat = Request::Heartbeat(v1::Heartbeat { batch_ids, last_received: 0 });
                self.arrive_after(self.latency, Arrival::Message(id, heartbeat));
                self.after(HEARTBEAT, Happening::Inside(id, Inside::Beat));
            }
            Inside::Drain => {
                peer.is_draining = true;
                self.keep_company(id);
                self.arrive_after(self.latency, Arrival::Message(id, Request::Drain(v1::Drain {})));
                let grace = self.up_to(2.0);
                self.after(grace, Happening::Inside(id, Inside::Leave));
            }
            Inside::Leave => return self.kill(id, true),
        }
        self.fill_slots(id);
    }

    /// A worker that dies unnoticed only falls silent.
    pub(super) fn kill(&mut self, id: WorkerId, is_noticed: bool) {
        self.peers[id.0 as usize].is_dead = true;
        self.keep_company(id);
        if is_noticed {
            self.arrive_after(self.latency, Arrival::Closed(id));
        }
    }

    fn define(&mut self, id: WorkerId, definition: &v1::Problem) {
        let table: Value = serde_json::from_str(&definition.settings_json).unwrap();
        let mut all = self.studies.iter().enumerate().flat_map(|(study, each)| {
            each.plan.problems.iter().enumerate().map(move |(problem, own)| (study, problem, own))
        });
        let (study, problem, _) = all.find(|(.., own)| own.table == table).unwrap();
        let peer = &mut self.peers[id.0 as usize];
        assert!(peer.offers_rare || table["evaluator"] != "rare", "{id:?} does not offer this");
        let (stride, is_custom) = (definition.stride as usize, table["kind"] == "custom");
        let earlier =
            peer.problems.insert(definition.id, Known { study, problem, stride, is_custom });
        assert!(earlier.is_none(), "a problem was sent twice");
    }

    fn send_batch(&mut self, id: WorkerId, batch: &v1::Batch) {
        let known = self.peers[id.0 as usize].problems.get(&batch.problem_id);
        let Known { study, problem, stride, is_custom } = *known.expect("its problem was not sent");
        let simulation = |(index, genome)| {
            Simulation::new((study, problem), genome, batch.seeds.get(index).copied().unwrap_or(0))
        };
        let simulations = Vec::from_iter(batch.genomes.chunks(stride).enumerate().map(simulation));
        self.note_sent(id, batch.id, &simulations);
        let busy = self.up_to(2.0 * self.studies[study].cost * simulations.len() as f64);
        if let Some(delay) = self.transit() {
            // Batches keep their order, as on a stream.
            let arrival = &mut self.peers[id.0 as usize].inbound_at;
            *arrival = (self.now + delay).max(*arrival);
            let (wait, batch) =
                (*arrival - self.now, Batch { id: batch.id, is_custom, busy, simulations });
            self.after(wait, Happening::Inside(id, Inside::Arrive(batch)));
        }
    }

    fn fill_slots(&mut self, id: WorkerId) {
        while let peer = &mut self.peers[id.0 as usize]
            && (peer.is_draining || peer.running.len() < peer.slots)
            && let Some(batch) = peer.waiting.pop_front()
        {
            let (batch_id, busy) = (batch.id, batch.busy);
            if peer.is_draining {
                self.answer(id, &Request::Returned(v1::Returned { batch_id }));
            } else {
                peer.running.push(batch);
                self.after(busy, Happening::Inside(id, Inside::Finish(batch_id)));
            }
        }
    }

    fn finish(&mut self, id: WorkerId, batch: u64) {
        let peer = &mut self.peers[id.0 as usize];
        let Some(batch) = peer.running.extract_if(.., |held| held.id == batch).next() else {
            return;
        };
        let (mut scores, mut failures) = (Vec::new(), Vec::new());
        for (index, &simulation) in (0..).zip(&batch.simulations) {
            let study = &self.studies[simulation.study];
            let flukes = self.flukes.entry(simulation).or_default();
            let never_answered = match study.nature(simulation) {
                _ if batch.is_custom && peer.is_broken => true,
                Nature::Poison => {
                    self.seen.insert(Sight::Poison);
                    let is_noticed = self.random.chance(0.9);
                    return self.kill(id, is_noticed);
                }
                Nature::Exits => !peer.has_answered,
                Nature::Fails => false,
                Nature::Sound if *flukes < study.flukes(simulation) => {
                    *flukes += 1;
                    false
                }
                Nature::Sound => {
                    scores.push(study.score(simulation));
                    peer.has_answered |= batch.is_custom;
                    continue;
                }
            };
            scores.push(Score::new(f64::NAN));
            failures.push(v1::Failure {
                index,
                message: "bad".to_owned(),
                never_answered,
                machine_fault: false,
            });
        }
        let busy_nanos = batch.busy.as_nanos() as u64;
        let scores = v1::Scores { busy_nanos, ..v1::Scores::new(batch.id, &scores, failures) };
        self.answer(id, &Request::Scores(scores));
    }

    /// Sends an answer, which may be lost, late or repeated.
    fn answer(&mut self, id: WorkerId, message: &Request) {
        for _ in 0..1 + usize::from(self.random.chance(self.mishap)) {
            if let Some(delay) = self.transit() {
                self.arrive_after(delay, Arrival::Message(id, message.clone()));
            }
        }
    }
}
