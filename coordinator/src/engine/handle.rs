//! What other threads hold of the engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use evoherd_search::{METHODS, resolve};
use evoherd_shared::experiment::Source;
use evoherd_shared::limits::{MESSAGE_BYTES, clip};
use evoherd_shared::status::{ExperimentRef, Progress, Steer, WorkerStatus};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::effects::{CallId, Event, Request, Submission};
use super::threads::{Driver, INPUTS, Input, Stream, StreamId};
use super::{Applicant, Cluster, Heard, Refusal, Timeline};
use crate::store::{StoreError, Submitted};
use crate::{Mode, Settings};

const TICK: Duration = Duration::from_millis(100);
/// Bounds the submissions that are resolved at once, as a large sweep takes a core and some memory.
static RESOLVING: Semaphore = Semaphore::const_new(4);

/// A handle to the engine's thread.
#[derive(Clone)]
pub struct Engine {
    inputs: mpsc::Sender<Input>,
    folder: Arc<PathBuf>,
    mode: Mode,
    store_limit: Option<u64>,
    trace_viewer: Option<Arc<str>>,
    client_command: Option<Arc<str>>,
}

/// Dropping it saves everything and ends the thread.
pub(crate) struct EngineThread {
    stop: CancellationToken,
    inputs: mpsc::Sender<Input>,
    thread: Option<JoinHandle<Result<(), StoreError>>>,
}

impl Engine {
    /// Opens the store, which blocks. `url` is recorded as the folder's owner.
    pub(crate) fn start(
        settings: &Settings,
        url: &str,
    ) -> Result<(Self, EngineThread), StoreError> {
        let (inputs, inbox) = mpsc::channel(INPUTS);
        let driver = Driver::open(settings, url, &inputs)?;
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let thread = std::thread::Builder::new()
            .name("engine".to_owned())
            .spawn(move || driver.run(inbox, &stopped))
            .map_err(|error| StoreError::Folder(settings.folder.clone(), error))?;
        let folder = settings.folder.clone().into();
        let engine = Self {
            inputs: inputs.clone(),
            folder,
            mode: settings.mode,
            store_limit: settings.store_limit,
            trace_viewer: settings.trace_viewer.as_deref().map(Arc::from),
            client_command: settings.client_command.as_deref().map(Arc::from),
        };
        Ok((engine, EngineThread { stop, inputs, thread: Some(thread) }))
    }

    /// Gives the engine its sense of time. It ends when the engine does.
    pub(crate) async fn tick(&self) {
        while tokio::time::timeout(TICK, self.inputs.closed()).await.is_err() {
            let _ = self.tell(Input::Event(Event::Tick)).await;
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn store_limit(&self) -> Option<u64> {
        self.store_limit
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The address of a viewer of this coordinator's traces, if it was told one.
    pub fn trace_viewer(&self) -> Option<&str> {
        self.trace_viewer.as_deref()
    }

    /// As [`Settings::client_command`].
    pub fn client_command(&self) -> Option<&str> {
        self.client_command.as_deref()
    }

    /// A `key` that was used before gives that experiment instead.
    pub async fn submit(&self, key: Option<String>, source: Source) -> Result<Progress, Refusal> {
        let permit = RESOLVING.acquire().await;
        let prepare = move || {
            let _permit = permit;
            resolve(&source, METHODS).map(|plan| Submitted::new(source, &plan))
        };
        let resolved = tokio::task::spawn_blocking(prepare).await;
        let submitted = resolved
            .map_err(|error| Refusal::Store(error.to_string()))?
            .map_err(|error| Refusal::Invalid(clip(&error.0, MESSAGE_BYTES).to_owned()))?;
        let created = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
        let submission = Box::new(Submission { key, submitted, created });
        self.ask(move |call| Event::Submitted(call, submission)).await
    }

    pub async fn steer(
        &self,
        experiment: ExperimentRef,
        steer: Steer,
    ) -> Result<Progress, Refusal> {
        self.ask(move |call| Event::Requested(call, experiment, Request::Steer(steer))).await
    }

    /// Oldest first.
    pub async fn experiments(&self) -> Result<Vec<Progress>, Refusal> {
        self.call(|driver| driver.refresh().map(|()| driver.reactor.experiments())).await?
    }

    /// The store may be a second behind it.
    pub async fn progress(&self, experiment: ExperimentRef) -> Result<Progress, Refusal> {
        Ok(self.watch(experiment).await?.borrow().clone())
    }

    /// The progress, once the store has caught up with it.
    pub async fn saved(&self, experiment: ExperimentRef) -> Result<Progress, Refusal> {
        self.ask(move |call| Event::Requested(call, experiment, Request::Save)).await
    }

    pub(crate) async fn watch(
        &self,
        experiment: ExperimentRef,
    ) -> Result<watch::Receiver<Progress>, Refusal> {
        self.call(move |driver| driver.watch(experiment)).await?
    }

    pub async fn workers(&self) -> Result<Vec<WorkerStatus>, Refusal> {
        self.call(|driver| driver.reactor.workers(driver.now())).await
    }

    pub async fn cluster(&self) -> Result<Cluster, Refusal> {
        self.call(|driver| driver.reactor.cluster(driver.now())).await
    }

    pub async fn timeline(&self) -> Result<Timeline, Refusal> {
        self.call(|driver| driver.reactor.timeline(driver.now())).await
    }

    pub(crate) async fn join(
        &self,
        applicant: Applicant,
        stream: Stream,
    ) -> Result<StreamId, Refusal> {
        self.call(move |driver| driver.join(applicant, stream)).await?
    }

    pub(crate) async fn hear(&self, stream: StreamId, heard: Heard) -> Result<(), Refusal> {
        self.tell(Input::FromStream(stream, Event::Heard(stream.worker, heard))).await
    }

    pub(crate) async fn leave(&self, stream: StreamId) {
        let _ = self.tell(Input::FromStream(stream, Event::Left(stream.worker))).await;
    }

    async fn tell(&self, input: Input) -> Result<(), Refusal> {
        self.inputs.send(input).await.map_err(|_| Refusal::Stopped)
    }

    /// Gives the engine an event, and waits for its reply, which may wait for the disk.
    async fn ask(
        &self,
        event: impl FnOnce(CallId) -> Event + Send + 'static,
    ) -> Result<Progress, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.call(move |driver| driver.ask(reply, event)).await?;
        answer.await.map_err(|_| Refusal::Stopped)?
    }

    async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        self.tell(Input::Call(Box::new(move |driver| drop(reply.send(call(driver)))))).await?;
        answer.await.map_err(|_| Refusal::Stopped)
    }
}

impl EngineThread {
    /// Blocks until everything is saved.
    pub(crate) fn stop(&mut self) -> Result<(), StoreError> {
        self.stop.cancel();
        // If the queue is full, the engine is awake already.
        let _ = self.inputs.try_send(Input::Event(Event::Tick));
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
