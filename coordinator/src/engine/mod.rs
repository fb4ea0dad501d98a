//! The engine: one thread that owns every active run and the dispatcher, and a handle to it.
//!
//! It joins the pure parts to the world. Scores come in as events, runs breed, batches go out, and
//! what changed goes to the store in groups.

mod active_run;
mod admission;
mod breeding;
mod cache;
mod commands;
mod experiment;
mod journal;
mod links;
mod open_problem;
mod reactor;
mod saver;
mod saving;
mod scoresheet;
mod states;
mod timeline;
mod trace;
mod traffic;
mod views;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use evoherd_proto::v1;
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::status::{ExperimentRef, Progress, Steer, WorkerStatus};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

pub(crate) use links::Applicant;
pub use timeline::{Bar, BarKind, Timeline, TimelineWorker};
pub use views::{Cluster, Totals};

use crate::dispatch::WorkerId;
use crate::store::StoreError;
use crate::{Mode, Settings};
use reactor::Reactor;

/// Senders wait when this many events do.
const EVENTS: usize = 256;
const TICK: Duration = Duration::from_millis(100);

/// A handle to the engine's thread.
#[derive(Clone)]
pub struct Engine {
    events: mpsc::Sender<Event>,
    folder: Arc<PathBuf>,
    mode: Mode,
}

/// Dropping it saves everything and ends the thread.
pub(crate) struct EngineThread {
    stop: CancellationToken,
    events: mpsc::Sender<Event>,
    thread: Option<JoinHandle<Result<(), StoreError>>>,
}

enum Event {
    Tick,
    Message(WorkerId, v1::work_request::Message),
    Call(Box<dyn FnOnce(&mut Reactor) + Send>),
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    /// The request is sound, but not in this state.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Store(String),
    #[error("the coordinator is stopping")]
    Stopped,
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Store(error.to_string())
    }
}

impl Engine {
    /// Opens the store, which blocks. `url` is recorded as the folder's owner.
    pub(crate) fn start(
        settings: &Settings,
        url: &str,
    ) -> Result<(Self, EngineThread), StoreError> {
        let reactor = Reactor::open(settings, url)?;
        let (events, inbox) = mpsc::channel(EVENTS);
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let thread = std::thread::Builder::new()
            .name("engine".to_owned())
            .spawn(move || reactor.run(inbox, &stopped))
            .map_err(|error| StoreError::Folder(settings.folder.clone(), error))?;
        let engine = Self {
            events: events.clone(),
            folder: settings.folder.clone().into(),
            mode: settings.mode,
        };
        Ok((engine, EngineThread { stop, events, thread: Some(thread) }))
    }

    /// Gives the engine its sense of time. It ends when the engine does.
    pub(crate) async fn tick(&self) {
        while tokio::time::timeout(TICK, self.events.closed()).await.is_err() {
            let _ = self.events.send(Event::Tick).await;
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// A `key` that was used before gives that experiment instead.
    pub(crate) async fn submit(
        &self,
        key: Option<String>,
        source: Source,
        plan: Plan,
    ) -> Result<Progress, Refusal> {
        self.call(move |reactor| reactor.submit(key, source, plan)).await?
    }

    pub async fn steer(
        &self,
        experiment: ExperimentRef,
        steer: Steer,
    ) -> Result<Progress, Refusal> {
        self.call(move |reactor| reactor.steer(experiment, steer)).await?
    }

    /// Oldest first.
    pub async fn experiments(&self) -> Result<Vec<Progress>, Refusal> {
        self.call(Reactor::experiments).await?
    }

    /// The store may be a second behind it.
    pub async fn progress(&self, experiment: ExperimentRef) -> Result<Progress, Refusal> {
        Ok(self.watch(experiment).await?.borrow().clone())
    }

    /// The progress, once the store has caught up with it.
    pub async fn saved(&self, experiment: ExperimentRef) -> Result<Progress, Refusal> {
        self.call(move |reactor| reactor.saved(experiment)).await?
    }

    pub(crate) async fn watch(
        &self,
        experiment: ExperimentRef,
    ) -> Result<watch::Receiver<Progress>, Refusal> {
        self.call(move |reactor| reactor.watch(experiment)).await?
    }

    pub async fn workers(&self) -> Result<Vec<WorkerStatus>, Refusal> {
        self.call(|reactor| reactor.workers()).await
    }

    pub async fn cluster(&self) -> Result<Cluster, Refusal> {
        self.call(|reactor| reactor.cluster()).await
    }

    pub async fn timeline(&self) -> Result<Timeline, Refusal> {
        self.call(|reactor| reactor.timeline()).await
    }

    pub(crate) async fn join(&self, applicant: Applicant) -> Result<WorkerId, Refusal> {
        self.call(move |reactor| reactor.join(applicant)).await?
    }

    /// `Scores` must have been normalised.
    pub(crate) async fn hear(
        &self,
        worker: WorkerId,
        message: v1::work_request::Message,
    ) -> Result<(), Refusal> {
        self.events.send(Event::Message(worker, message)).await.map_err(|_| Refusal::Stopped)
    }

    pub(crate) async fn leave(&self, worker: WorkerId) {
        let _ = self.call(move |reactor| reactor.dismiss(worker, None)).await;
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Reactor) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        let event = Event::Call(Box::new(move |reactor| drop(reply.send(call(reactor)))));
        self.events.send(event).await.map_err(|_| Refusal::Stopped)?;
        answer.await.map_err(|_| Refusal::Stopped)
    }
}

impl EngineThread {
    /// Blocks until everything is saved.
    pub(crate) fn stop(&mut self) -> Result<(), StoreError> {
        self.stop.cancel();
        // If the queue is full, the engine is awake already.
        let _ = self.events.try_send(Event::Tick);
        match self.thread.take().map(JoinHandle::join) {
            Some(Ok(saved)) => saved,
            Some(Err(_)) => Err(StoreError::Stopped),
            None => Ok(()),
        }
    }
}

impl Drop for EngineThread {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::error!(%error, "the last changes were not saved");
        }
    }
}
