//! One schedule: a clock, a queue of events, and the coordinator's side of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use evoherd_proto::SILENCE;
use evoherd_shared::random::Generator;

use super::Sight;
use super::peer::{Batch, Inside, Message, Peer};
use super::runs::{Experiment, Nature, Recipes};
use crate::dispatch::{
    Answer, BatchId, Command, Dispatcher, Failure, Job, LaneId, Span, Time, WorkerId,
};
use crate::evolution::FAILED;

pub(super) const TICK: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(3600);
const MOST_STEPS: u64 = 50_000;

#[derive(Debug)]
pub(super) enum Event {
    Tick,
    Fault,
    Resume(usize),
    Inside(WorkerId, Inside),
    Heard(WorkerId, Message),
}

pub(super) struct World {
    pub(super) dispatcher: Dispatcher,
    pub(super) experiments: Vec<Experiment>,
    /// By id.
    pub(super) peers: Vec<Peer>,
    pub(super) lanes: u64,
    pub(super) random: Generator,
    pub(super) now: Time,
    pub(super) latency: Duration,
    /// The chance that a batch or an answer is lost, late or repeated.
    pub(super) mishap: f64,
    /// The coordinator stands still until then.
    pub(super) stalled_until: Time,
    pub(super) sound_has_joined: bool,
    pub(super) seen: BTreeSet<Sight>,
    /// Nothing goes wrong, so nothing may be tried twice.
    calm: bool,
    verbose: bool,
    /// The batches that have been neither answered nor withdrawn.
    out: BTreeMap<(WorkerId, BatchId), (LaneId, Vec<Job>)>,
    events: BTreeMap<(Time, u64), Event>,
    steps: u64,
}

impl World {
    pub(super) fn new(seed: u64, recipes: &Recipes, verbose: bool) -> Self {
        let mut random = Generator::new(seed);
        let calm = seed.is_multiple_of(50);
        let experiments = (0..1 + random.below(2) as u64)
            .map(|id| Experiment::new(id, recipes, calm, &mut random))
            .collect();
        Self {
            dispatcher: Dispatcher::default(),
            experiments,
            peers: Vec::new(),
            lanes: 0,
            now: Time::ZERO,
            latency: Duration::from_micros([50, 1000, 40_000][random.below(3)]),
            mishap: if calm { 0.0 } else { [0.0, 0.02, 0.08][random.below(3)] },
            random,
            stalled_until: Time::ZERO,
            sound_has_joined: false,
            seen: BTreeSet::new(),
            calm,
            verbose,
            out: BTreeMap::new(),
            events: BTreeMap::new(),
            steps: 0,
        }
    }

    pub(super) fn play(mut self) -> BTreeSet<Sight> {
        (0..self.experiments.len()).for_each(|experiment| self.open(experiment));
        for _ in 0..=self.random.below(6) {
            let broken = !self.calm && self.random.chance(0.15);
            self.join(broken);
        }
        self.after(Duration::ZERO, Event::Tick);
        for _ in 0..if self.calm { 0 } else { 1 + self.random.below(8) } {
            // Faults fall at every scale of time, since some schedules last only milliseconds.
            let scale = 4.0 * self.latency.as_secs_f64() * 4_f64.powi(self.random.below(6) as i32);
            let wait = self.up_to(scale.min(10.0));
            self.after(wait, Event::Fault);
        }
        while !self.experiments.iter().all(Experiment::has_ended) {
            assert!(self.now < LONGEST && self.steps < MOST_STEPS, "it does not end");
            let ((at, _), event) = self.events.pop_first().unwrap();
            self.now = at;
            self.step(event);
        }
        let retried = [Sight::LostBatch, Sight::Retry, Sight::Withdrawal, Sight::Silence];
        assert!(!self.calm || !retried.iter().any(|sight| self.seen.contains(sight)));
        self.seen
    }

    pub(super) fn after(&mut self, wait: Duration, event: Event) {
        self.steps += 1;
        self.events.insert((self.now + wait, self.steps), event);
    }

    pub(super) fn up_to(&mut self, seconds: f64) -> Duration {
        Duration::from_secs_f64(seconds * self.random.unit())
    }

    fn step(&mut self, event: Event) {
        if self.verbose {
            println!("{:?} {event:?}", self.now);
        }
        match event {
            Event::Inside(id, event) => return self.happen(id, event),
            event if self.now < self.stalled_until => {
                return self.after(self.stalled_until - self.now, event);
            }
            Event::Tick => {
                self.dispatcher.handle_tick(self.now);
                self.replace_the_dead();
                self.after(TICK, Event::Tick);
            }
            Event::Fault => self.inject_fault(),
            Event::Resume(experiment) => self.open(experiment),
            Event::Heard(id, message) => self.hear(id, message),
        }
        self.count_losses();
        self.obey();
        self.supervise();
        self.dispatcher.assign(self.now);
        self.obey();
        self.check();
    }

    fn hear(&mut self, id: WorkerId, message: Message) {
        let now = self.now;
        if !matches!(message, Message::Drain) {
            self.peers[id.0 as usize].heard_at = now;
        }
        match message {
            Message::Heartbeat(held) => self.dispatcher.handle_heartbeat(id, &held, now),
            Message::Scores(batch, scores, busy) => self.take_scores(id, batch, &scores, busy),
            Message::Returned(batch) => {
                self.seen.insert(Sight::Return);
                self.out.remove(&(id, batch));
                self.dispatcher.handle_returned(id, batch, now);
            }
            Message::Drain => self.dispatcher.handle_drain(id),
            Message::Closed => self.dispatcher.handle_departure(id, now),
        }
    }

    fn take_scores(
        &mut self,
        id: WorkerId,
        batch: BatchId,
        scores: &[Result<f64, bool>],
        busy: Duration,
    ) {
        let failures = (0..).zip(scores).filter_map(|(position, score)| {
            Some(Failure { position, message: "bad".to_owned(), never_answered: score.err()? })
        });
        let answer =
            Answer { count: scores.len(), failures: failures.collect(), waited: Time::ZERO, busy };
        let lane = self.out.remove(&(id, batch)).map(|(lane, _)| lane);
        let experiment = self.experiments.iter().find(|each| lane.is_some() && each.lane == lane);
        let fingerprint = |job: Job| {
            let run = &experiment.unwrap().runs[job.run as usize];
            run.tasks[run.asked[job.index as usize]].genome
        };
        let accepted = self.dispatcher.handle_answer(id, batch, answer, self.now, fingerprint);
        let Some(accepted) = accepted.unwrap() else {
            self.seen.insert(Sight::DroppedScores);
            return;
        };
        let experiment = on_lane(&mut self.experiments, accepted.lane);
        for (job, score) in accepted.spans.into_iter().flat_map(Span::jobs).zip(scores) {
            match score {
                Ok(fitness) => experiment.place(job, *fitness, &mut self.dispatcher),
                Err(never_answered) => {
                    let task = experiment.task(job);
                    task.failures += 1;
                    task.flukes = task.flukes.saturating_sub(u8::from(!never_answered));
                }
            }
        }
    }

    /// Keeps a count of its own of the jobs that were out with a worker when it was removed.
    fn count_losses(&mut self) {
        let gone = self.out.extract_if(.., |(id, _), _| self.dispatcher.worker(*id).is_none());
        for (_, (lane, jobs)) in gone {
            if let Some(experiment) =
                self.experiments.iter_mut().find(|each| each.lane == Some(lane))
            {
                jobs.into_iter().for_each(|job| experiment.task(job).losses += 1);
            }
        }
    }

    fn obey(&mut self) {
        for command in self.dispatcher.poll_commands() {
            if self.verbose {
                println!("    {command:?}");
            }
            let sight = match command {
                Command::Send { worker, batch, lane, spans } => {
                    self.send(worker, batch, lane, spans);
                    continue;
                }
                Command::Withdraw { worker, batch } => {
                    self.out.remove(&(worker, batch));
                    self.after(self.latency, Event::Inside(worker, Inside::Withdraw(batch)));
                    Sight::Withdrawal
                }
                Command::Disconnect { worker } => {
                    let peer = &mut self.peers[worker.0 as usize];
                    assert!(self.now >= peer.heard_at + SILENCE, "{worker:?} was not silent");
                    let frozen =
                        peer.frozen_until + SILENCE > self.now && peer.frozen_until > Time::ZERO;
                    assert!(peer.dead || frozen, "{worker:?} was healthy");
                    peer.dead = true;
                    Sight::Silence
                }
                Command::GiveUp { lane, job, .. } => self.give_up(lane, job),
                Command::Retried { .. } => Sight::Retry,
                Command::Lost { .. } => Sight::LostBatch,
                Command::Broken { worker, .. } => {
                    assert!(self.peers[worker.0 as usize].broken, "{worker:?} is not broken");
                    Sight::BrokenEvaluator
                }
            };
            self.seen.insert(sight);
        }
    }

    fn give_up(&mut self, lane: LaneId, job: Job) -> Sight {
        let experiment = on_lane(&mut self.experiments, lane);
        let task = *experiment.task(job);
        let (fair, sight) = match task.nature {
            Nature::Sound => (false, Sight::FailedGenome),
            Nature::Poison => (task.losses >= 5, Sight::Poison),
            Nature::Fails | Nature::Exits => {
                (task.failures >= 3 || task.losses >= 5, Sight::FailedGenome)
            }
        };
        assert!(fair, "{task:?} was given up");
        experiment.place(job, FAILED, &mut self.dispatcher);
        sight
    }

    fn send(&mut self, worker: WorkerId, id: BatchId, lane: LaneId, spans: Vec<Span>) {
        let known = self.dispatcher.worker(worker).unwrap();
        let experiment = on_lane(&mut self.experiments, lane);
        assert!(known.accepts(&experiment.requirement), "{worker:?} cannot take this");
        self.seen.extend((known.leases.len() > known.slots).then_some(Sight::SentAhead));
        self.seen
            .extend(spans.iter().any(|span| span.run != spans[0].run).then_some(Sight::PackedRuns));
        let jobs: Vec<_> = spans.into_iter().flat_map(Span::jobs).collect();
        let tasks: Vec<_> = jobs.iter().map(|job| *experiment.task(*job)).collect();
        self.out.insert((worker, id), (lane, jobs));
        let (custom, seconds) = (experiment.is_custom(), experiment.cost * tasks.len() as f64);
        let batch = Batch { id, custom, busy: self.up_to(2.0 * seconds), tasks };
        if let Some(delay) = self.transit() {
            // Batches keep their order, as on a stream.
            let arrival = &mut self.peers[worker.0 as usize].inbound_at;
            *arrival = (self.now + delay).max(*arrival);
            let wait = *arrival - self.now;
            self.after(wait, Event::Inside(worker, Inside::Arrive(batch)));
        }
    }
}

fn on_lane(experiments: &mut [Experiment], lane: LaneId) -> &mut Experiment {
    experiments.iter_mut().find(|each| each.lane == Some(lane)).expect("the lane is closed")
}
