//! A worker in a user's own program.

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use evoherd_proto::dial::Target;
use evoherd_proto::v1;
use evoherd_worker::{Evaluators, RustEvaluator, Settings, WorkerError};
use tokio_util::sync::CancellationToken;

use crate::{BatchSimulator, Error, Evaluator, Simulator};

/// Scores genomes for a coordinator: the built-in problems, and any evaluators that you add.
///
/// It reconnects by itself, goes on simulating meanwhile, and hands in what it has.
///
/// ```
/// use evoherd::{EvaluationError, Evaluator, Genome, Params, Score, Worker};
///
/// struct Ones;
///
/// impl Evaluator for Ones {
///     fn evaluate(&self, genome: &Genome, _: u64, _: &Params) -> Result<Score, EvaluationError> {
///         Ok(Score::new(genome.bits()?.into_iter().map(f64::from).sum()))
///     }
/// }
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), evoherd::Error> {
/// # let cluster = evoherd::LocalCluster::builder().workers(0).start().await?;
/// # let (url, time_to_leave) = (cluster.url(), async {});
/// Worker::new(url).slots(4).evaluator("ones@1", Ones).run_until(time_to_leave).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Worker {
    pub(crate) url: String,
    pub(crate) name: Option<String>,
    pub(crate) slots: u32,
    pub(crate) evaluators: Evaluators,
    pub(crate) token: Option<String>,
    pub(crate) authority: Option<Vec<u8>>,
    pub(crate) idle_exit: Option<Duration>,
    /// Whether it refuses a coordinator that admits clients without a token.
    pub(crate) requires_token: bool,
    /// Whether its coordinator is in the same process.
    pub(crate) is_local: bool,
}

impl Worker {
    /// A worker for the coordinator at `url`, such as `http://127.0.0.1:7433`.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            name: None,
            slots: cores(),
            evaluators: Evaluators::default(),
            token: None,
            authority: None,
            idle_exit: None,
            requires_token: false,
            is_local: false,
        }
    }

    /// How many simulations run at once, each on a thread. By default, one for each core.
    pub fn slots(self, slots: u32) -> Self {
        Self { slots, ..self }
    }

    /// What `evoherd workers` calls it. By default, its host and process.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Offers an evaluator to experiments whose `problem.evaluator` is exactly `name`.
    pub fn evaluator(mut self, name: impl Into<String>, evaluator: impl Evaluator) -> Self {
        self.evaluators.insert(name.into(), RustEvaluator::Evaluator(Arc::new(evaluator)));
        self
    }

    /// As [`Worker::evaluator`], for one that gives constraints and measures, or reads files.
    pub fn simulator(mut self, name: impl Into<String>, simulator: impl Simulator) -> Self {
        self.evaluators.insert(name.into(), RustEvaluator::Simulator(Arc::new(simulator)));
        self
    }

    /// As [`Worker::simulator`], for one that scores many genomes in one call.
    pub fn batch_simulator(
        mut self,
        name: impl Into<String>,
        simulator: impl BatchSimulator,
    ) -> Self {
        self.evaluators.insert(name.into(), RustEvaluator::Batch(Arc::new(simulator)));
        self
    }

    /// The coordinator's token.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The PEM certificate of the authority that signed an `https` coordinator's.
    pub fn tls_ca(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { authority: Some(pem.into()), ..self }
    }

    /// Makes it leave after this long without work, connected or not.
    pub fn idle_exit(self, after: Duration) -> Self {
        Self { idle_exit: Some(after), ..self }
    }

    /// Works until the coordinator refuses it, or [`Worker::idle_exit`] passes. Dropping the future
    /// is as safe as a crash: the coordinator gives its work to others.
    pub async fn run(self) -> Result<(), Error> {
        self.work(CancellationToken::new()).await
    }

    /// As [`Worker::run`], but once `drain` completes it finishes or hands back its work, and
    /// returns within 10 s.
    pub async fn run_until(self, drain: impl Future) -> Result<(), Error> {
        let draining = CancellationToken::new();
        let mut work = std::pin::pin!(self.work(draining.clone()));
        tokio::select! {
            result = &mut work => return result,
            _ = drain => draining.cancel(),
        }
        work.await
    }

    /// Refuses slots and names that no coordinator would take.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let evaluators = self.evaluators.names().map(str::to_owned).collect();
        let hello = v1::Hello { slots: self.slots, evaluators, ..v1::Hello::default() };
        hello.offers().map(drop).map_err(Error::Input)
    }

    pub(crate) async fn work(self, drain: CancellationToken) -> Result<(), Error> {
        let Self {
            url,
            name,
            slots,
            evaluators,
            token,
            authority,
            idle_exit,
            requires_token,
            is_local,
        } = self;
        let dial = |token| Target::new(&url, token, authority.as_deref()).map_err(Error::target);
        let (target, anonymous) =
            (dial(token.as_deref())?, requires_token.then(|| dial(None)).transpose()?);
        let target = if is_local { target.in_this_process() } else { target };
        let settings = Settings { target, anonymous, name, slots, evaluators, idle_exit };
        evoherd_worker::run(settings, drain).await.map_err(|error| match error {
            WorkerError::Settings(cause) => Error::Input(cause),
            WorkerError::Refused { .. } | WorkerError::OpenCoordinator(_) => {
                Error::Refused(error.to_string())
            }
            _ => Error::Failed(error.to_string()),
        })
    }
}

/// Leaves out the token.
impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("url", &self.url)
            .field("slots", &self.slots)
            .field("evaluators", &Vec::from_iter(self.evaluators.names()))
            .finish_non_exhaustive()
    }
}

/// The cores that this process may use, within its cgroup's limit.
pub(crate) fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, NonZero::get) as u32
}
