//! A coordinator and its workers in one process, with real gRPC between them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evoherd_coordinator::{Coordinator, Frontend, Mode, Settings};
use evoherd_proto::dial::Target;
use evoherd_shared::experiment::{Plan, Requirement, Source};
use evoherd_shared::status::{ExperimentRef, State};
use tempfile::TempDir;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::client::Client;
use crate::worker::cores;
use crate::{BatchSimulator, Error, Evaluator, Experiment, Outcome, Simulator, Submission, Worker};

pub(crate) const FREE_PORT: &str = "127.0.0.1:0";
const MOST_WORKERS: u32 = 1000;
const DEFAULT_PATIENCE: Duration = Duration::from_secs(300);
const BETWEEN_OUTAGE_CHECKS: Duration = Duration::from_millis(250);

#[cfg(feature = "dashboard")]
const FRONTEND: Option<Frontend> = Some(evoherd_dashboard::FRONTEND);
#[cfg(not(feature = "dashboard"))]
const FRONTEND: Option<Frontend> = None;

/// A coordinator and its workers, in this process.
///
/// It needs a Tokio runtime. Dropping it stops everything, and removes its store unless that was
/// given a folder.
///
/// ```
/// use evoherd::{Experiment, LocalCluster, State};
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), evoherd::Error> {
/// let cluster = LocalCluster::builder().workers(2).start().await?;
/// let experiment = Experiment::preset("grid")?.set("seeds", 5);
/// let unbroken = cluster.run(experiment.clone()).await?;
/// assert_eq!(unbroken.state, State::Finished);
///
/// let submission = cluster.submit(experiment).await?;
/// cluster.kill_worker(cluster.workers()[0]);
/// cluster.add_worker();
/// assert_eq!(submission.wait().await?.runs, unbroken.runs);
/// # Ok(())
/// # }
/// ```
pub struct LocalCluster {
    // Fields are dropped in this order: the workers, the coordinator, and then its folder.
    herd: Mutex<Herd>,
    coordinator: Coordinator,
    temporary: Option<TempDir>,
    pub(crate) client: Client,
    builder: LocalClusterBuilder,
    runtime: Handle,
}

/// The settings of a [`LocalCluster`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LocalClusterBuilder {
    workers: u32,
    slots: Option<u32>,
    /// What every worker is a copy of.
    pub(crate) worker: Worker,
    data: Option<PathBuf>,
    listen: Option<String>,
    patience: Duration,
    pub(crate) embedded: bool,
    pub(crate) allow_anonymous: bool,
    pub(crate) allow_hosts: Vec<String>,
}

/// One of a [`LocalCluster`]'s own workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(u64);

#[derive(Default)]
struct Herd {
    added: u64,
    members: BTreeMap<WorkerId, Member>,
}

struct Member {
    task: JoinHandle<()>,
    drain: CancellationToken,
}

impl Drop for Member {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl LocalClusterBuilder {
    /// How many workers it starts with: 1 by default. With none, experiments wait for one.
    pub fn workers(self, workers: u32) -> Self {
        Self { workers, ..self }
    }

    /// The slots of each worker. By default they share the cores.
    pub fn slots(self, slots: u32) -> Self {
        Self { slots: Some(slots), ..self }
    }

    /// Has every worker offer an evaluator, to experiments whose `problem.evaluator` is `name`.
    pub fn evaluator(self, name: impl Into<String>, evaluator: impl Evaluator) -> Self {
        Self { worker: self.worker.evaluator(name, evaluator), ..self }
    }

    /// As [`evaluator`](Self::evaluator), for one that gives constraints and measures, or reads files.
    pub fn simulator(self, name: impl Into<String>, simulator: impl Simulator) -> Self {
        Self { worker: self.worker.simulator(name, simulator), ..self }
    }

    /// As [`simulator`](Self::simulator), for one that scores many genomes in one call.
    pub fn batch_simulator(self, name: impl Into<String>, simulator: impl BatchSimulator) -> Self {
        Self { worker: self.worker.batch_simulator(name, simulator), ..self }
    }

    /// Keeps the store in this folder, where the `evoherd` commands can read it. Experiments that
    /// were running there go on.
    pub fn data(self, folder: impl Into<PathBuf>) -> Self {
        Self { data: Some(folder.into()), ..self }
    }

    /// Listens on this `HOST:PORT`, and not on a free port of loopback. Any address but loopback
    /// needs a token.
    pub fn listen(self, address: impl Into<String>) -> Self {
        Self { listen: Some(address.into()), ..self }
    }

    /// Admits only clients and workers that have this token.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { worker: self.worker.token(token), ..self }
    }

    /// How long [`LocalCluster::run`] waits while every worker is sick: 300 s by default.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Starts the coordinator and the workers.
    pub async fn start(mut self) -> Result<LocalCluster, Error> {
        if self.workers > MOST_WORKERS {
            let cause = format!("one process has at most {MOST_WORKERS} workers");
            return Err(Error::Input(cause));
        }
        self.worker.slots = self.slots.unwrap_or_else(|| cores().div_ceil(self.workers.max(1)));
        self.worker.check()?;
        let (folder, temporary) = match &self.data {
            Some(folder) => (folder.clone(), None),
            None => {
                let temporary = TempDir::with_prefix("evoherd-").map_err(|error| {
                    Error::Failed(format!("cannot make a temporary folder: {error}"))
                })?;
                (temporary.path().to_owned(), Some(temporary))
            }
        };
        let mode = if self.embedded { Mode::Embedded } else { Mode::Serve };
        let mut settings = Settings::new(folder, mode);
        settings.listen = self.listen.clone().unwrap_or_else(|| FREE_PORT.to_owned());
        settings.token = self.worker.token.clone();
        settings.patience = self.patience;
        settings.allow_anonymous = self.allow_anonymous;
        settings.allow_hosts = self.allow_hosts.clone();
        let (coordinator, client) = start_with_client(settings).await?;
        (self.worker.url, self.worker.is_local) = (coordinator.url().to_owned(), true);
        let (herd, runtime) = (Mutex::default(), Handle::current());
        let cluster = LocalCluster { herd, coordinator, temporary, client, builder: self, runtime };
        for _ in 0..cluster.builder.workers {
            cluster.add_worker();
        }
        Ok(cluster)
    }

    /// Refuses an evaluator that the workers lack, unless others are expected to join.
    pub(crate) fn require(&self, evaluator: &str) -> Result<(), Error> {
        if self.workers == 0 || self.listen.is_some() {
            Ok(())
        } else {
            self.worker.evaluators.require(evaluator).map_err(Error::Input)
        }
    }

    pub(crate) fn require_all(&self, plan: &Plan) -> Result<(), Error> {
        plan.problems.iter().try_for_each(|problem| match &problem.requirement {
            Requirement::Evaluator(name) => self.require(name),
            Requirement::BuiltIn { .. } => Ok(()),
        })
    }
}

impl LocalCluster {
    /// One worker on every core, a free port of loopback, and a temporary store.
    pub fn builder() -> LocalClusterBuilder {
        LocalClusterBuilder {
            workers: 1,
            slots: None,
            worker: Worker::new(""),
            data: None,
            listen: None,
            patience: DEFAULT_PATIENCE,
            embedded: false,
            allow_anonymous: false,
            allow_hosts: Vec::new(),
        }
    }

    /// Where workers, clients and browsers reach the coordinator.
    pub fn url(&self) -> &str {
        self.coordinator.url()
    }

    /// Runs an experiment to its end. See [`Outcome::state`] for whether its runs failed.
    ///
    /// An evaluator that the workers do not offer is an error at once, unless the cluster was built
    /// for others to join: with no workers, or with an address to listen on.
    ///
    /// If every worker fails whatever the genome for the builder's
    /// [`patience`](LocalClusterBuilder::patience), the experiment is paused, and
    /// [`Outcome::message`] says why.
    pub async fn run(&self, experiment: Experiment) -> Result<Outcome, Error> {
        let (source, plan) = load(experiment).await?;
        self.builder.require_all(&plan)?;
        let submission = Submission::new(&self.client, &source).await?;
        let cause = tokio::select! {
            outcome = submission.wait() => return outcome,
            cause = self.lasting_outage(submission.id()) => cause?,
        };
        // It may have ended meanwhile, which refuses the pause and is no error.
        let paused = submission.pause().await;
        let mut outcome = submission.outcome().await?;
        if outcome.state.is_active() {
            paused?;
        } else if outcome.state == State::Paused {
            outcome.message = cause;
        }
        Ok(outcome)
    }

    /// Gives the cause, once the experiment has waited for a well worker for the whole patience.
    async fn lasting_outage(&self, id: u64) -> Result<String, Error> {
        let mut since = None;
        loop {
            tokio::time::sleep(BETWEEN_OUTAGE_CHECKS).await;
            let progress = self.client.progress(ExperimentRef::Id(id)).await?;
            let is_outage = progress.state == State::Waiting
                && (self.client.workers().await?.iter())
                    .any(|worker| worker.sick.iter().any(|sickness| sickness.experiment == id));
            if !is_outage {
                since = None;
            } else if since.get_or_insert_with(Instant::now).elapsed() >= self.builder.patience {
                return Ok(progress.message);
            }
        }
    }

    /// Starts an experiment, which waits for as long as no well worker can score it.
    pub async fn submit(&self, experiment: Experiment) -> Result<Submission, Error> {
        Submission::new(&self.client, &load(experiment).await?.0).await
    }

    /// The workers that it has started and not killed, oldest first.
    pub fn workers(&self) -> Vec<WorkerId> {
        self.herd().members.keys().copied().collect()
    }

    /// Starts one more worker, with the builder's slots and evaluators.
    pub fn add_worker(&self) -> WorkerId {
        let mut herd = self.herd();
        herd.added += 1;
        let (id, drain) = (WorkerId(herd.added), CancellationToken::new());
        let work = self.builder.worker.clone().name(format!("local-{}", id.0)).work(drain.clone());
        let task = self.runtime.spawn(async {
            if let Err(error) = work.await {
                tracing::error!("a worker has ended: {error}");
            }
        });
        herd.members.insert(id, Member { task, drain });
        id
    }

    /// Breaks a worker's connection, as a crash would. Its work goes to the others.
    pub fn kill_worker(&self, worker: WorkerId) {
        self.herd().members.remove(&worker);
    }

    /// Saves everything and stops, within 10 s. Unlike dropping, it reports a store that failed.
    pub async fn stop(self) -> Result<(), Error> {
        let mut members = std::mem::take(&mut self.herd().members);
        members.values().for_each(|member| member.drain.cancel());
        let stopped = stop(self.coordinator).await;
        for member in members.values_mut() {
            let _ = (&mut member.task).await;
        }
        drop(self.temporary);
        stopped
    }

    fn herd(&self) -> MutexGuard<'_, Herd> {
        self.herd.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for LocalCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalCluster").field("url", &self.url()).finish_non_exhaustive()
    }
}

/// Loads an experiment off the runtime's threads, where a large sweep would delay heartbeats.
async fn load(experiment: Experiment) -> Result<(Source, Plan), Error> {
    let loading = tokio::task::spawn_blocking(move || experiment.load());
    loading.await.map_err(|error| Error::Failed(error.to_string()))?
}

/// Starts a coordinator, with the dashboard if this build has it.
pub(crate) async fn start(settings: Settings) -> Result<Coordinator, Error> {
    Coordinator::start(Settings { frontend: FRONTEND, ..settings }).await.map_err(|error| {
        if error.is_bad_input() {
            Error::Input(error.to_string())
        } else {
            Error::Failed(error.to_string())
        }
    })
}

pub(crate) async fn start_with_client(settings: Settings) -> Result<(Coordinator, Client), Error> {
    let token = settings.token.clone();
    let coordinator = start(settings).await?;
    let target = Target::new(coordinator.url(), token.as_deref(), None).map_err(Error::target)?;
    // A connection in one process breaks too, when the machine sleeps or the process is stopped.
    Ok((coordinator, Client::new(&target, Duration::from_secs(2))))
}

pub(crate) async fn stop(coordinator: Coordinator) -> Result<(), Error> {
    coordinator.stop().await.map_err(|error| Error::Failed(error.to_string()))
}
