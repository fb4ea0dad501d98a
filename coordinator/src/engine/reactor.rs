//! The engine's state, and its loop.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use evoherd_shared::status::{Progress, State};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::breeding::Breeder;
use super::experiment::Experiment;
use super::links::Link;
use super::open_problem::OpenProblem;
use super::saver::Saver;
use super::timeline::Recorder;
use super::trace::Sampler;
use super::{EVENTS, Event, Totals};
use crate::dispatch::{Dispatcher, LaneId, Time, WorkerId};
use crate::store::{Ownership, Reader, StoreError};
use crate::{Mode, Settings};

/// How long free slots wait for breeding while experiments compete for them.
const FIRST_REFUSAL: Duration = Duration::from_millis(1);

pub(super) struct Reactor {
    pub(super) mode: Mode,
    pub(super) folder: PathBuf,
    started: Instant,
    /// What clients are told of every experiment. It never runs ahead of the store in `state`.
    pub(super) listed: BTreeMap<u64, watch::Sender<Progress>>,
    /// Those that are waiting or running.
    pub(super) active: BTreeMap<u64, Experiment>,
    /// The one experiment of an embedded coordinator, once it is known.
    pub(super) served: Option<u64>,
    pub(super) problems: BTreeMap<LaneId, OpenProblem>,
    pub(super) lanes_opened: u64,
    /// The runs that have all their scores.
    pub(super) ready: VecDeque<(LaneId, u32)>,
    pub(super) breeder: Breeder,
    pub(super) dispatcher: Dispatcher,
    pub(super) links: BTreeMap<WorkerId, Link>,
    pub(super) workers_joined: u64,
    pub(super) totals: Totals,
    pub(super) recorder: Recorder,
    pub(super) sampler: Sampler,
    // These three close in this order, so that the writer leaves one file behind, under the lock.
    pub(super) reader: Reader,
    pub(super) saver: Saver,
    _ownership: Option<Ownership>,
}

impl Reactor {
    pub(super) fn open(settings: &Settings, url: &str) -> Result<Self, StoreError> {
        let Settings { folder, mode, .. } = settings;
        let (ownership, saver) = match mode {
            // A store of an earlier format is migrated even to be looked at.
            Mode::ReadOnly if Reader::check(folder)? => (None, Saver::absent()),
            _ => (
                Some(Ownership::take(folder, url, *mode != Mode::Serve)?),
                Saver::start(folder, settings.store_limit)?,
            ),
        };
        let mut reactor = Self {
            mode: *mode,
            folder: folder.clone(),
            started: Instant::now(),
            listed: BTreeMap::new(),
            active: BTreeMap::new(),
            served: None,
            problems: BTreeMap::new(),
            lanes_opened: 0,
            ready: VecDeque::new(),
            breeder: Breeder::default(),
            dispatcher: Dispatcher::default(),
            links: BTreeMap::new(),
            workers_joined: 0,
            totals: Totals::default(),
            recorder: Recorder::default(),
            sampler: Sampler::default(),
            reader: Reader::open(folder)?,
            saver,
            _ownership: ownership,
        };
        reactor.list_stored()?;
        Ok(reactor)
    }

    pub(super) fn now(&self) -> Time {
        self.started.elapsed()
    }

    pub(super) fn run(
        mut self,
        mut inbox: mpsc::Receiver<Event>,
        stop: &CancellationToken,
    ) -> Result<(), StoreError> {
        self.go_on_with_stored();
        while !stop.is_cancelled() {
            let first = if self.ready.is_empty() { inbox.blocking_recv() } else { None };
            let mut ticked = false;
            for event in
                first.into_iter().chain(std::iter::from_fn(|| inbox.try_recv().ok())).take(EVENTS)
            {
                match event {
                    Event::Tick => ticked = true,
                    Event::Message(worker, message) => self.hear(worker, message),
                    Event::Call(call) => call(&mut self),
                }
                self.obey();
            }
            if ticked {
                self.tick();
            }
            self.breed_and_assign();
            self.save_if_due();
        }
        self.shut_down()
    }

    fn breed_and_assign(&mut self) {
        if self.active.len() > 1 {
            // A run gets to ask again before its slot is given away, or each of its generations
            // would wait for one of a slower experiment's simulations.
            let deadline = self.now() + FIRST_REFUSAL;
            while self.breed() && self.now() < deadline {}
            return self.assign();
        }
        // Idle slots get what is queued before breeding makes them wait.
        self.assign();
        if self.breed() {
            self.assign();
        }
    }

    fn assign(&mut self) {
        self.dispatcher.assign(self.now());
        self.obey();
    }

    fn tick(&mut self) {
        let now = self.now();
        self.dispatcher.handle_tick(now);
        self.obey();
        self.recorder.forget_old(now);
        self.fail_if_hopeless();
        self.publish();
    }

    fn shut_down(mut self) -> Result<(), StoreError> {
        if self.mode == Mode::Embedded
            && let Some(id) = self.served.filter(|id| self.active.contains_key(id))
        {
            return self.close(id, State::Paused, String::new());
        }
        self.save_now(None)
    }
}
