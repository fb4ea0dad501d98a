//! One schedule: a clock, a queue of what is to happen, and the effects behind the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use evoherd_proto::v1::{self, work_request, work_response::Message};
use evoherd_shared::random::Generator;
use evoherd_shared::status::{Progress, Steer};
use tonic::Status;

use super::Sight;
use super::client::Client;
use super::network::{Link, Stream};
use super::peer::{Inside, Peer, PeerId};
use super::promises::Promises;
use super::study::{Simulation, Study};
use super::templates::Templates;
use crate::Mode;
use crate::dispatch::{Time, WorkerId};
use crate::engine::catalogue::Listing;
use crate::engine::chores::Chore;
use crate::engine::effects::{CallId, Effects, Event, Request, Stuck};
use crate::engine::reactor::{Reactor, Setup};
use crate::engine::runs::Turn;
use crate::engine::{Limits, Refusal};
use crate::store::{Change, MemoryStore, StoreError};

pub(super) const TICK: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(3600);
const MOST_STEPS: u64 = 100_000;

/// What may go wrong in a schedule.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Weather {
    /// Nothing does, though links may be slow, so nothing may be simulated in vain.
    Calm,
    /// Streams are cut and the coordinator restarts. Workers are soon back, so the same holds.
    Cuts,
    /// Anything does, and a simulation may fail twice on a worker that is well.
    Flukes,
    /// Anything does, and workers fall sick, alone or all at once.
    Sickness,
}

impl Weather {
    pub(super) fn is_harmless(self) -> bool {
        matches!(self, Self::Calm | Self::Cuts)
    }
}

pub(super) enum Happening {
    Tick,
    Wake,
    Fault,
    /// The client of this study acts.
    Client(usize),
    /// The client of this experiment pauses it.
    Pause(u64),
    Inside(PeerId, Inside),
    /// Something reaches the coordinator that had this number.
    Arrival(u32, Arrival),
}

pub(super) enum Arrival {
    Hello(Stream, v1::Hello),
    Message(Stream, work_request::Message),
    Closed(Stream),
    /// The disk has had the time to take the write in hand.
    Written,
    /// The disk has stalled on that write, and refuses it alone.
    Refused,
    Chore(u64, Chore),
    /// A breeding thread has ended a turn, unless the engine has waited for that.
    Bred,
}

enum Effect {
    Send(WorkerId, Message),
    Disconnect(WorkerId, Option<Status>),
    Reply(CallId, Result<Progress, Refusal>),
    Announce(Progress),
    Write(Vec<(u64, Change)>),
    Chore(u64, Chore),
    Breed,
    Recall,
}

/// Keeps the engine's effects until its step is over.
#[derive(Default)]
pub(super) struct Outbox {
    effects: Vec<Effect>,
    /// The workers whose streams take nothing more.
    pub(super) stuck: BTreeSet<WorkerId>,
    /// The turns that are on breeding threads, and how many of them have ended.
    pub(super) turns: Vec<Turn>,
    ended_turns: usize,
}

pub(super) struct World<'a> {
    pub(super) reactor: Reactor<Outbox>,
    pub(super) store: &'a mut MemoryStore,
    templates: &'a Templates,
    pub(super) setup: Setup,
    /// How many coordinators there have been before this one.
    pub(super) life: u32,
    pub(super) is_stopping: bool,
    pub(super) writing: Option<Vec<(u64, Change)>>,
    /// Every write fails until then.
    pub(super) disk_full_until: Time,
    /// The coordinator stands still until then.
    pub(super) stalled_until: Time,
    pub(super) studies: Vec<Study>,
    pub(super) clients: Vec<Client>,
    pub(super) calls: u64,
    pub(super) peers: Vec<Peer>,
    /// The workers that the coordinator has a stream to.
    pub(super) links: BTreeMap<WorkerId, Link>,
    pub(super) workers_joined: u64,
    /// Every simulator fails until then.
    pub(super) outage_until: Time,
    /// When the engine has asked to be woken.
    wake_at: Option<Time>,
    /// How often each simulation has failed for no reason.
    pub(super) flukes: BTreeMap<Simulation, u64>,
    /// How many more workers may die under this coordinator through no genome's fault.
    pub(super) deaths_left: u32,
    pub(super) promises: Promises,
    pub(super) random: Generator,
    pub(super) now: Time,
    pub(super) latency: Duration,
    /// The longest that a write or a chore takes, in seconds.
    pub(super) disk_seconds: f64,
    /// The chance that a batch or an answer is lost, late or repeated.
    pub(super) mishap: f64,
    pub(super) seen: BTreeSet<Sight>,
    pub(super) weather: Weather,
    verbose: bool,
    queue: BTreeMap<(Time, u64), Happening>,
    steps: u64,
}

impl<'a> World<'a> {
    pub(super) fn new(
        seed: u64,
        templates: &'a Templates,
        store: &'a mut MemoryStore,
        verbose: bool,
    ) -> Self {
        let mut random = Generator::new(seed);
        let weather = match seed % 25 {
            0 => Weather::Calm,
            1 | 2 => Weather::Cuts,
            3..=8 => Weather::Flukes,
            _ => Weather::Sickness,
        };
        let calm = weather.is_harmless();
        let studies = Vec::from_iter(
            (0..1 + random.below(2))
                .map(|index| Study::new(index, templates, weather, &mut random)),
        );
        let needs_room = calm || studies[0].suits_cohorts;
        let limits =
            if !needs_room && random.chance(0.6) { tight(&mut random) } else { Limits::default() };
        let limits = Limits {
            turns_here: [Duration::ZERO; 2],
            smallest_cohort: 2,
            longest_generation_in_cohort: 0.5,
            ..limits
        };
        let breeding_threads = random.below(4).saturating_sub(1);
        let setup = Setup { mode: Mode::Serve, limits, patience: Duration::MAX, breeding_threads };
        let new_client = |_| {
            let times: &[f64] = match random.below(16) {
                0 if !calm => &[0.1, 2.0, 1e6],
                1 | 2 if !calm => &[2.0, 8.0, 1e6],
                _ => &[],
            };
            Client::new(!calm && random.chance(0.2), times)
        };
        let clients = studies.iter().map(new_client).collect();
        Self {
            reactor: start(setup, store, Time::ZERO),
            store,
            templates,
            setup,
            life: 0,
            is_stopping: false,
            writing: None,
            disk_full_until: Time::ZERO,
            stalled_until: Time::ZERO,
            clients,
            studies,
            calls: 0,
            peers: Vec::new(),
            links: BTreeMap::new(),
            workers_joined: 0,
            outage_until: Time::ZERO,
            wake_at: None,
            flukes: BTreeMap::new(),
            deaths_left: 2,
            promises: Promises::default(),
            now: Time::ZERO,
            latency: Duration::from_micros([50, 1000, 40_000][random.below(3)]),
            disk_seconds: [1e-4, 0.01, 0.5][random.below(3)],
            mishap: if calm { 0.0 } else { [0.0, 0.02, 0.08][random.below(3)] },
            random,
            seen: BTreeSet::new(),
            weather,
            verbose,
            queue: BTreeMap::new(),
            steps: 0,
        }
    }

    pub(super) fn play(mut self) -> BTreeSet<Sight> {
        self.after(Duration::ZERO, Happening::Tick);
        (0..self.studies.len())
            .for_each(|study| self.after(Duration::ZERO, Happening::Client(study)));
        for _ in 0..=self.random.below(4) {
            self.add_worker();
        }
        for _ in 0..if self.weather == Weather::Calm { 0 } else { 1 + self.random.below(8) } {
            // Faults fall at every scale of time, since some schedules last only milliseconds.
            let unit = 4.0 * self.latency.as_secs_f64() + self.disk_seconds;
            let scale = unit * 4_f64.powi(self.random.below(6) as i32);
            let wait = self.up_to(scale.min(15.0));
            self.after(wait, Happening::Fault);
        }
        while !self.clients.iter().all(|client| client.is_satisfied) {
            assert!(self.now < LONGEST && self.steps < MOST_STEPS, "it does not end");
            let ((at, _), happening) = self.queue.pop_first().unwrap();
            self.now = at;
            self.step(happening);
        }
        self.check_end();
        self.seen
    }

    pub(super) fn after(&mut self, wait: Duration, happening: Happening) {
        self.steps += 1;
        self.queue.insert((self.now + wait, self.steps), happening);
    }

    pub(super) fn arrive_after(&mut self, wait: Duration, arrival: Arrival) {
        self.after(wait, Happening::Arrival(self.life, arrival));
    }

    pub(super) fn up_to(&mut self, seconds: f64) -> Duration {
        Duration::from_secs_f64(seconds * self.random.unit())
    }

    pub(super) fn say(&self, text: std::fmt::Arguments<'_>) {
        if self.verbose {
            println!("{:?} {text}", self.now);
        }
    }

    /// Gives the engine an event, lets it work, and carries out what it asks for.
    pub(super) fn handle(&mut self, event: Event) {
        let disk_was_free = self.writing.is_none() && !matches!(event, Event::Written(_));
        self.reactor.handle(event, self.now);
        self.let_work(disk_was_free);
    }

    fn let_work(&mut self, disk_was_free: bool) {
        self.reactor.work(self.now);
        while self.reactor.has_work() {
            self.reactor.work(self.now);
        }
        self.reactor.check(|outbox| &outbox.turns);
        // A run that is breeding is saved when it is back.
        let disk_was_free = disk_was_free && self.reactor.effects().turns.is_empty();
        for effect in std::mem::take(&mut self.reactor.effects().effects) {
            self.carry_out(effect, disk_was_free);
        }
        if let Some(wake) = self.reactor.next_wake().filter(|wake| self.wake_at != Some(*wake)) {
            self.wake_at = Some(wake);
            self.after(wake.saturating_sub(self.now), Happening::Wake);
        }
        if let Some(saved) = self.reactor.poll_stopped() {
            self.promises.note_stopped(saved.is_ok());
            self.seen.insert(Sight::OrderlyRestart);
            self.restart();
        }
    }

    /// A new coordinator takes over the store. Whatever was on its way to the old one is lost.
    pub(super) fn restart(&mut self) {
        self.say(format_args!("restart"));
        self.note_totals();
        (self.life, self.is_stopping, self.writing) = (self.life + 1, false, None);
        self.deaths_left = 2;
        self.links.clear();
        self.workers_joined = 0;
        (0..self.peers.len()).for_each(|peer| self.lose_stream(peer));
        self.clients.iter_mut().for_each(Client::hang_up);
        self.promises.note_restart();
        self.reactor = start(self.setup, self.store, self.now);
        self.handle(Event::Tick);
    }

    fn step(&mut self, happening: Happening) {
        match happening {
            Happening::Inside(id, inside) => self.happen_inside(id, inside),
            Happening::Arrival(life, _) if life != self.life => {}
            happening if self.now < self.stalled_until => {
                self.after(self.stalled_until - self.now, happening);
            }
            Happening::Tick => {
                self.handle(Event::Tick);
                self.check_in_time();
                self.replace_the_dead();
                self.after(TICK, Happening::Tick);
            }
            Happening::Wake => self.let_work(self.writing.is_none()),
            Happening::Fault => self.inject_fault(),
            Happening::Client(study) => self.act_as_client(study),
            Happening::Pause(id) => {
                if let Some(study) = self.clients.iter().position(|client| client.id == Some(id)) {
                    self.seen.extend(self.writing.as_ref().map(|_| Sight::PauseBehindFailedWrite));
                    self.request(study, Request::Steer(Steer::Pause));
                }
            }
            Happening::Arrival(_, arrival) => self.arrive(arrival),
        }
    }

    fn arrive(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Hello(stream, hello) => self.hear_hello(stream, hello),
            Arrival::Message(stream, message) => self.hear(stream, message),
            Arrival::Closed(stream) => {
                if let Some(id) = self.worker_on(stream) {
                    self.handle(Event::Left(id));
                }
            }
            Arrival::Written | Arrival::Refused => {
                let changes = self.writing.take().unwrap();
                let is_written =
                    matches!(arrival, Arrival::Written) && self.now >= self.disk_full_until;
                self.say(format_args!("written: {is_written}"));
                self.note_written(&changes, is_written);
                let result = if is_written {
                    self.store.commit(&changes).expect("the store refused a group");
                    Ok(Duration::from_secs_f64(self.disk_seconds / 20.0))
                } else {
                    Err(StoreError::Damaged("the disk is full".to_owned()))
                };
                self.handle(Event::Written(result));
            }
            Arrival::Chore(id, chore) => {
                self.note_chore(id, &chore);
                let done = chore.run(id, self.store.reader(), &self.templates.methods);
                self.handle(Event::Done(id, done));
            }
            Arrival::Bred => {
                let Outbox { turns, ended_turns, .. } = self.reactor.effects();
                *ended_turns = turns.len().min(*ended_turns + 1);
                self.let_work(self.writing.is_none());
            }
        }
    }

    fn carry_out(&mut self, effect: Effect, disk_was_free: bool) {
        match effect {
            Effect::Send(id, message) => {
                self.say(format_args!("    to {id:?}: {message:?}"));
                self.send(id, message);
            }
            Effect::Disconnect(id, fault) => {
                self.say(format_args!("    {id:?} is dropped: {fault:?}"));
                self.disconnect(id, fault);
            }
            Effect::Reply(call, answer) => {
                self.say(format_args!("    {call:?}: {answer:?}"));
                self.take_reply(call, answer);
            }
            Effect::Announce(progress) => self.note_announced(&progress),
            Effect::Write(changes) => {
                self.promises.note_write(&changes, disk_was_free);
                let history =
                    changes.iter().find(|(_, each)| matches!(each, Change::History { .. }));
                let is_doomed = !self.weather.is_harmless() && self.random.chance(0.02);
                let doomed = history.map(|(id, _)| *id).filter(|_| is_doomed);
                assert!(self.writing.replace(changes).is_none(), "two writes are under way");
                // Later generations then queue behind it, and would leave a gap in the history.
                if let Some(id) = doomed {
                    let wait = self.up_to(3.0);
                    self.after(wait / 2, Happening::Pause(id));
                    return self.arrive_after(wait, Arrival::Refused);
                }
                let wait = self.up_to(self.disk_seconds);
                self.arrive_after(wait, Arrival::Written);
            }
            Effect::Chore(id, chore) => {
                let wait = self.up_to(self.disk_seconds);
                self.arrive_after(wait, Arrival::Chore(id, chore));
            }
            Effect::Breed => {
                self.seen.insert(Sight::BredElsewhere);
                let wait = self.up_to(self.latency.as_secs_f64().max(self.disk_seconds / 5.0));
                self.arrive_after(wait, Arrival::Bred);
            }
            Effect::Recall => _ = self.seen.insert(Sight::RecalledTurn),
        }
    }
}

fn start(setup: Setup, store: &MemoryStore, now: Time) -> Reactor<Outbox> {
    Reactor::new(setup, Listing::read(store.reader(), true).unwrap(), Outbox::default(), now)
}

/// Limits that a few small runs meet. Such a run is charged 2 to 3 kB, and its problem under 1 kB.
fn tight(random: &mut Generator) -> Limits {
    let mut one_of = |choices: [usize; 2]| choices[random.below(2)];
    Limits {
        shared_bytes: one_of([1, 12_000]),
        large_run: one_of([2500, 10_000]),
        small_pool: one_of([1, 6000]),
        large_pool: 1,
        problem_pool: one_of([1, 10_000]),
        runs: one_of([1, 2]),
        problems: one_of([1, 2]),
        cached_scores: one_of([4, 1000]),
        smallest_cache: 2,
        round: Duration::from_millis(one_of([1, 800]) as u64),
        unsaved_bytes: one_of([100, 100_000]),
        ended_bytes: one_of([1, 100_000]),
        ..Limits::default()
    }
}

impl Effects for Outbox {
    fn send(&mut self, worker: WorkerId, message: Message) -> Result<(), Stuck> {
        if self.stuck.contains(&worker) {
            return Err(Stuck);
        }
        self.effects.push(Effect::Send(worker, message));
        Ok(())
    }

    fn disconnect(&mut self, worker: WorkerId, fault: Option<Status>) {
        self.effects.push(Effect::Disconnect(worker, fault));
    }

    fn reply(&mut self, call: CallId, answer: Result<Progress, Refusal>) {
        self.effects.push(Effect::Reply(call, answer));
    }

    fn announce(&mut self, _: u64, progress: Option<&Progress>) {
        self.effects.extend(progress.cloned().map(Effect::Announce));
    }

    fn write(&mut self, changes: Vec<(u64, Change)>) {
        self.effects.push(Effect::Write(changes));
    }

    fn start_chore(&mut self, id: u64, chore: Chore) {
        self.effects.push(Effect::Chore(id, chore));
    }

    fn step_here(&mut self, turn: &mut Turn) {
        turn.step();
    }

    fn start_turn(&mut self, mut turn: Turn) {
        turn.step();
        self.turns.push(turn);
        self.effects.push(Effect::Breed);
    }

    fn poll_turn(&mut self) -> Option<Turn> {
        self.ended_turns = self.ended_turns.checked_sub(1)?;
        self.turns.pop()
    }

    fn await_turn(&mut self) -> Turn {
        self.effects.push(Effect::Recall);
        self.ended_turns = self.ended_turns.saturating_sub(1);
        self.turns.remove(0)
    }
}
