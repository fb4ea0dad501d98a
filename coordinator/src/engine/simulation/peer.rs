//! An imitated worker, which speaks the real protocol.

use std::collections::VecDeque;
use std::time::Duration;

use evoherd_proto::v1::work_request::Message as Request;
use evoherd_proto::{HEARTBEAT, RECEIPTS, v1};
use evoherd_shared::declared::OBJECTIVES;
use evoherd_shared::problems::custom;

use super::Sight;
use super::study::{Nature, Simulation};
use super::world::{Arrival, Happening, World};
use crate::dispatch::Time;

/// How many of its latest answers a worker offers again on a new stream.
const KEPT_ANSWERS: usize = 64;

/// Its place among the world's peers.
pub(super) type PeerId = usize;

#[derive(Default)]
pub(super) struct Peer {
    pub(super) slots: usize,
    /// Whether it goes on through a broken stream and sends receipts, as the first release's did not.
    pub(super) keeps_work: bool,
    /// Whether it sends none all the same, as in the coordinator's own process.
    pub(super) is_local: bool,
    /// Whether it has the rare evaluator, and the features that only some studies need.
    pub(super) offers_rare: bool,
    pub(super) has_slow_link: bool,
    /// Whether its simulations take several times as long as the others'.
    pub(super) is_slow: bool,
    /// Its evaluator fails on everything until then.
    pub(super) sick_until: Time,
    /// Whether it then says that the genome was not the cause.
    pub(super) knows_its_fault: bool,
    pub(super) frozen_until: Time,
    pub(super) is_dead: bool,
    pub(super) is_draining: bool,
    /// How many of its streams have ended, which numbers the present one.
    pub(super) streams: u32,
    pub(super) is_welcome: bool,
    pub(super) last_received: u64,
    pub(super) waiting: VecDeque<Batch>,
    pub(super) running: Vec<Batch>,
    pub(super) answered: VecDeque<(v1::HeldBatch, Request)>,
}

pub(super) struct Batch {
    pub(super) held: v1::HeldBatch,
    pub(super) is_custom: bool,
    /// The worker loses it as soon as it has come.
    pub(super) is_mislaid: bool,
    pub(super) busy: Duration,
    pub(super) simulations: Vec<Simulation>,
}

/// What happens in a worker.
pub(super) enum Inside {
    /// It happens only if this is still the number of the worker's stream.
    OnStream(u32, Box<Inside>),
    Dial,
    Welcome,
    Arrive(Batch),
    Withdraw(u64),
    Finish(u64),
    Beat,
    Drain,
    Leave,
}

impl Peer {
    pub(super) fn new(slots: usize) -> Self {
        Self { slots, ..Self::default() }
    }

    /// Built-in work is cheaper to do again.
    pub(super) fn end_stream(&mut self) {
        (self.streams, self.is_welcome, self.last_received) = (self.streams + 1, false, 0);
        self.waiting.retain(|batch| batch.is_custom);
        self.running.retain(|batch| batch.is_custom);
    }

    fn hello(&self, id: PeerId) -> v1::Hello {
        let evaluators = ["game"].into_iter().chain(self.offers_rare.then_some("rare"));
        let features =
            [custom::VALUES, custom::BATCH, OBJECTIVES].into_iter().filter(|_| self.offers_rare);
        let in_hand = self.waiting.iter().chain(&self.running).map(|batch| &batch.held);
        v1::Hello {
            name: format!("peer {id}"),
            slots: self.slots as u32,
            problems: [("onemax".to_owned(), 1)].into(),
            evaluators: evaluators.map(str::to_owned).collect(),
            features: features
                .chain((self.keeps_work && !self.is_local).then_some(RECEIPTS))
                .map(str::to_owned)
                .collect(),
            instance: if self.keeps_work { id as u64 + 1 } else { 0 },
            held: in_hand.chain(self.answered.iter().map(|(held, _)| held)).cloned().collect(),
            ..v1::Hello::default()
        }
    }
}

impl World<'_> {
    pub(super) fn start_peer(&mut self, peer: Peer) {
        let (id, Peer { slots, keeps_work, sick_until, .. }) = (self.peers.len(), &peer);
        self.say(format_args!(
            "peer {id} starts: {slots} slots, {keeps_work}, sick to {sick_until:?}"
        ));
        self.peers.push(peer);
        self.happen_inside(id, Inside::Dial);
        self.happen_inside(id, Inside::Beat);
    }

    pub(super) fn happen_inside(&mut self, id: PeerId, inside: Inside) {
        let (stream, peer) = (self.stream_of(id), &mut self.peers[id]);
        if peer.is_dead {
            return;
        }
        if peer.frozen_until > self.now {
            let left = peer.frozen_until - self.now;
            return self.after(left, Happening::Inside(id, inside));
        }
        match inside {
            Inside::OnStream(number, inside) if number == peer.streams => {
                self.happen_inside(id, *inside)
            }
            Inside::OnStream(..) => {}
            Inside::Dial => {
                let hello = peer.hello(id);
                self.arrive_after(self.latency, Arrival::Hello(stream, hello));
            }
            Inside::Welcome => {
                peer.is_welcome = true;
                for (_, answer) in peer.answered.clone() {
                    self.answer(id, &answer);
                }
            }
            Inside::Arrive(batch) => {
                peer.last_received = if peer.keeps_work { batch.held.batch_id } else { 0 };
                peer.waiting.extend((!batch.is_mislaid).then_some(batch));
            }
            Inside::Withdraw(batch_id) => {
                // Built-in work cannot be stopped.
                let is_stopped =
                    |batch: &mut Batch| batch.held.batch_id == batch_id && batch.is_custom;
                if peer.running.extract_if(.., is_stopped).count() > 0 {
                    self.answer(id, &Request::Returned(v1::Returned { batch_id }));
                }
            }
            Inside::Finish(batch) => self.finish(id, batch),
            Inside::Beat => {
                let in_hand = peer.waiting.iter().chain(&peer.running);
                let batch_ids = in_hand.map(|batch| batch.held.batch_id).collect();
                let heartbeat = v1::Heartbeat { batch_ids, last_received: peer.last_received };
                if peer.is_welcome {
                    self.arrive_after(
                        self.latency,
                        Arrival::Message(stream, Request::Heartbeat(heartbeat)),
                    );
                }
                self.after(HEARTBEAT, Happening::Inside(id, Inside::Beat));
            }
            Inside::Drain if peer.is_welcome => {
                peer.is_draining = true;
                self.arrive_after(
                    self.latency,
                    Arrival::Message(stream, Request::Drain(v1::Drain {})),
                );
                let grace = self.up_to(2.0);
                self.after(grace, Happening::Inside(id, Inside::Leave));
            }
            Inside::Drain => {}
            Inside::Leave => return self.kill(id, true),
        }
        self.fill_slots(id);
    }

    /// A worker that dies unnoticed only falls silent.
    pub(super) fn kill(&mut self, id: PeerId, is_noticed: bool) {
        self.peers[id].is_dead = true;
        if is_noticed {
            self.arrive_after(self.latency, Arrival::Closed(self.stream_of(id)));
        }
    }

    fn fill_slots(&mut self, id: PeerId) {
        while let peer = &mut self.peers[id]
            && (peer.is_draining || peer.running.len() < peer.slots)
            && let Some(batch) = peer.waiting.pop_front()
        {
            let (batch_id, busy) = (batch.held.batch_id, batch.busy);
            if peer.is_draining {
                self.answer(id, &Request::Returned(v1::Returned { batch_id }));
            } else {
                self.promises.started_simulations.extend(&batch.simulations);
                peer.running.push(batch);
                self.after(busy, Happening::Inside(id, Inside::Finish(batch_id)));
            }
        }
    }

    fn finish(&mut self, id: PeerId, batch_id: u64) {
        let peer = &mut self.peers[id];
        let Some(batch) =
            peer.running.extract_if(.., |batch| batch.held.batch_id == batch_id).next()
        else {
            return;
        };
        let is_sick = batch.is_custom && self.now < peer.sick_until.max(self.outage_until);
        let (mut fitness, mut solved, mut infeasible, mut failures) =
            (vec![], vec![], vec![], vec![]);
        for (index, &simulation) in (0..).zip(&batch.simulations) {
            let study = &self.studies[simulation.study];
            let (nature, score) = (study.nature(simulation), study.score(simulation));
            let flukes = self.flukes.entry(simulation).or_default();
            let cause = match nature {
                _ if is_sick => Some("sick"),
                Nature::Poison => {
                    self.seen.insert(Sight::Poison);
                    let is_noticed = self.random.chance(0.9);
                    return self.kill(id, is_noticed);
                }
                Nature::Fails => Some("bad"),
                Nature::Sound | Nature::Infeasible if *flukes < study.flukes(simulation) => {
                    *flukes += 1;
                    Some("fluke")
                }
                Nature::Sound | Nature::Infeasible => None,
            };
            let machine_fault = is_sick && peer.knows_its_fault;
            failures.extend(cause.map(|cause| v1::Failure {
                index,
                message: cause.to_owned(),
                machine_fault,
                ..Default::default()
            }));
            // A worker of another make may say that a genome is infeasible with the worst infinity.
            let is_infeasible = cause.is_none() && nature == Nature::Infeasible;
            fitness.push(if is_infeasible { f64::NEG_INFINITY } else { score.fitness() });
            infeasible.push(u8::from(is_infeasible && peer.keeps_work));
            solved.push(u8::from(score.is_solved()));
        }
        let mut scores = v1::Scores {
            batch_id,
            objectives: v1::Scores::pack(fitness),
            solved: solved.into(),
            infeasible: infeasible.into(),
            failures,
            busy_nanos: batch.busy.as_nanos() as u64,
            ..v1::Scores::default()
        };
        let study = &self.studies[batch.simulations[0].study];
        let values = batch.simulations.iter().flat_map(|each| study.values(*each));
        scores.set_values(study.columns(), &Vec::from_iter(values));
        let answer = Request::Scores(scores);
        if batch.is_custom && peer.keeps_work {
            peer.answered.push_front((batch.held, answer.clone()));
            peer.answered.truncate(KEPT_ANSWERS);
        }
        self.answer(id, &answer);
    }
}
