mod evaluators;
mod faults;
mod sharing;
mod tickets;

use evoherd_shared::experiment::Requirement;

use super::*;

const BUILT_IN: LaneId = LaneId(1);
const CUSTOM: LaneId = LaneId(2);

fn grid(revision: u32) -> Need {
    let requirement = Requirement::BuiltIn { kind: "grid".to_owned(), revision };
    Need { requirement, features: BTreeSet::new() }
}

fn evaluator(name: &str) -> Need {
    Need { requirement: Requirement::Evaluator(name.to_owned()), features: BTreeSet::new() }
}

/// A dispatcher with a clock, and a lane of each kind. Its invariants are checked at every look.
struct Rig {
    dispatcher: Dispatcher,
    now: Time,
    workers: u64,
    /// Every command so far but `Send`.
    events: Vec<Command>,
}

#[derive(Clone, Debug, PartialEq)]
struct Sent {
    worker: WorkerId,
    batch: BatchId,
    lane: LaneId,
    indexes: Vec<u32>,
}

impl Rig {
    fn new() -> Self {
        let mut dispatcher = Dispatcher::default();
        dispatcher.open_lane(BUILT_IN, 1, grid(1), 8);
        dispatcher.open_lane(CUSTOM, 2, evaluator("game"), 8);
        Self { dispatcher, now: Time::ZERO, workers: 0, events: Vec::new() }
    }

    fn with(lane: LaneId, count: u32) -> Self {
        let mut rig = Self::new();
        rig.open(lane, count);
        rig
    }

    /// Opens a ticket in which every job has a genome of its own.
    fn open(&mut self, lane: LaneId, jobs: u32) -> TicketId {
        let genomes = Vec::from_iter((0..jobs).map(u32::to_le_bytes)).into_flattened().into();
        self.dispatcher.open_ticket(lane, Ticket { genomes, stride: 4, ..Ticket::default() })
    }

    fn join(&mut self, slots: u32) -> WorkerId {
        self.join_offering(slots, vec![grid(1), evaluator("game")])
    }

    fn join_offering(&mut self, slots: u32, needs: Vec<Need>) -> WorkerId {
        let requirements = needs.into_iter().map(|need| need.requirement).collect();
        let offer = Offer { requirements, ..Offer::default() };
        self.workers += 1;
        self.dispatcher.handle_join(WorkerId(self.workers), slots, offer, self.now);
        WorkerId(self.workers)
    }

    fn depart(&mut self, worker: WorkerId) {
        self.dispatcher.handle_departure(worker, self.now);
    }

    fn assign(&mut self) -> Vec<Sent> {
        self.dispatcher.assign(self.now);
        self.dispatcher.check_books();
        let mut sent = Vec::new();
        for command in self.dispatcher.poll_commands() {
            let Command::Send { worker, batch, lane, spans, .. } = command else {
                self.events.push(command);
                continue;
            };
            let indexes = spans.into_iter().flat_map(Span::jobs).map(|job| job.index).collect();
            sent.push(Sent { worker, batch, lane, indexes });
        }
        sent
    }

    #[track_caller]
    fn assign_one(&mut self) -> Sent {
        let [sent] = self.assign().try_into().expect("exactly one batch");
        sent
    }

    /// Lets time pass, with heartbeats from the workers that are `alive`.
    fn wait(&mut self, seconds: u32, alive: &[WorkerId]) {
        for _ in 0..4 * seconds {
            self.now += Duration::from_millis(250);
            for &id in alive {
                let held = self.dispatcher.workers[&id].leases.iter().map(|lease| lease.batch);
                self.dispatcher.handle_heartbeat(id, &held.collect(), self.now);
            }
            self.dispatcher.handle_tick(self.now);
        }
    }

    fn reply(&mut self, sent: &Sent, failures: Vec<Failure>, busy: Duration) -> Option<Accepted> {
        let answer = Answer { count: sent.indexes.len(), failures, waited: Duration::ZERO, busy };
        self.dispatcher.handle_answer(sent.worker, sent.batch, answer, self.now).unwrap()
    }

    /// Answers once each simulation has taken `cost` seconds.
    fn score(&mut self, sent: &Sent, cost: f64) -> Option<Accepted> {
        let busy = Duration::from_secs_f64(cost * sent.indexes.len() as f64);
        self.now += busy;
        self.reply(sent, Vec::new(), busy)
    }

    fn fail(&mut self, sent: &Sent, never_answered: bool) {
        let failure = |position| Failure { position, message: "why".to_owned(), never_answered };
        self.now += Duration::from_millis(100);
        let failures = (0..sent.indexes.len() as u32).map(failure).collect();
        self.reply(sent, failures, Duration::from_millis(100));
    }

    fn given_up(&self) -> Vec<(u32, &str)> {
        let given_up = self.events.iter().filter_map(|event| match event {
            Command::GiveUp { job, message, .. } => Some((job.index, message.as_str())),
            _ => None,
        });
        given_up.collect()
    }
}
