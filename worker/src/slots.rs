//! The slots: a thread each, so that no simulation can delay a heartbeat.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use evoherd_proto::trace;
use evoherd_proto::v1::{self, work_request::Message as Request};
use evoherd_shared::evaluator::Score;
use evoherd_shared::problems::Scorer;
use evoherd_shared::scores::NO_VALUE;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::Span;
use tracing::field::Empty;

use crate::definition::Definition;
use crate::evaluators::{Evaluators, Fault, Runner};
use crate::notices::Notice;
use crate::task::Work;

/// How long slots get to end their children and remove their folders. A built-in simulation
/// cannot be stopped, and is not waited for.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Job {
    pub(crate) batch: Arc<v1::Batch>,
    pub(crate) definition: Arc<Definition>,
    pub(crate) arrived: Instant,
    /// Cancelling this stops the batch, started or not.
    pub(crate) withdrawn: CancellationToken,
    /// Cancelling this keeps the batch from starting.
    pub(crate) leaving: CancellationToken,
    /// Unlike a batch's id, this is never used again by a later coordinator.
    pub(crate) serial: u64,
    pub(crate) done: mpsc::Sender<Done>,
}

/// What came of a job.
pub(crate) struct Done {
    pub(crate) batch_id: u64,
    pub(crate) serial: u64,
    /// Scores, or the batch handed back.
    pub(crate) answer: Request,
}

pub(crate) struct Slots {
    jobs: crossbeam_channel::Sender<Job>,
    /// This channel closes when the last slot has ended.
    ended: mpsc::Receiver<()>,
}

impl Slots {
    /// The most batches that wait for a slot: the coordinator's two for each, and as many left over
    /// from a stream that broke.
    pub(crate) fn capacity(slots: u32) -> usize {
        4 * slots as usize + 16
    }

    pub(crate) fn start(
        worker: &str,
        count: u32,
        evaluators: &Evaluators,
    ) -> std::io::Result<Self> {
        let (jobs, queue) = crossbeam_channel::bounded(Self::capacity(count));
        let (alive, ended) = mpsc::channel(1);
        let evaluators = evaluators.for_new_worker();
        for number in 0..count {
            let (queue, alive, runner) =
                (queue.clone(), alive.clone(), Runner::new(evaluators.clone()));
            let worker = worker.to_owned();
            std::thread::Builder::new().name(format!("slot-{number}")).spawn(move || {
                Slot { worker, number, runner, scores: Vec::new() }.serve(&queue);
                drop(alive);
            })?;
        }
        Ok(Self { jobs, ended })
    }

    /// Queues the job, and says whether there was room for it.
    pub(crate) fn offer(&self, job: Job) -> bool {
        self.jobs.try_send(job).is_ok()
    }

    pub(crate) async fn stop(mut self) {
        drop(self.jobs);
        let _ = tokio::time::timeout(STOP_TIMEOUT, self.ended.recv()).await;
    }
}

struct Slot {
    worker: String,
    number: u32,
    runner: Runner,
    scores: Vec<Score>,
}

impl Slot {
    fn serve(mut self, queue: &crossbeam_channel::Receiver<Job>) {
        for job in queue {
            let batch_id = job.batch.id;
            let scores = if job.leaving.is_cancelled() || job.withdrawn.is_cancelled() {
                None
            } else {
                let span = self.span(&job);
                self.score(&job).inspect(|scores| {
                    span.record("failures", scores.failures.len() as i64);
                    if let Some(failure) = scores.failures.first() {
                        span.record("otel.status_description", &failure.message);
                    }
                })
            };
            let answer =
                scores.map_or(Request::Returned(v1::Returned { batch_id }), Request::Scores);
            // Nobody listens once the worker has ended.
            let _ = job.done.blocking_send(Done { batch_id, serial: job.serial, answer });
        }
    }

    /// The batch's span, if it belongs to a generation that is being traced.
    fn span(&self, job: &Job) -> Span {
        let Some(carrier) = trace::carrier().filter(|_| !job.batch.traceparent.is_empty()) else {
            return Span::none();
        };
        let span = tracing::info_span!(
            target: trace::TARGET,
            parent: None,
            "batch",
            otel.kind = "consumer",
            worker = self.worker,
            slot = i64::from(self.number),
            simulations = (job.batch.genomes.len() / job.definition.stride) as i64,
            waited_seconds = job.arrived.elapsed().as_secs_f64(),
            failures = Empty,
            otel.status_description = Empty,
        );
        (carrier.adopt)(&span, &job.batch.traceparent);
        span
    }

    /// Scores a batch, or gives `None` if it is to be handed back.
    fn score(&mut self, job: &Job) -> Option<v1::Scores> {
        let (batch, task) = (&job.batch, job.definition.task());
        let genomes = batch.genomes.chunks_exact(job.definition.stride);
        let (started, mut failures) = (Instant::now(), Vec::new());
        self.scores.clear();
        if let Ok(task) = &task
            && task.problem.declared().is_empty()
            && let Scorer::BuiltIn(simulation) = task.problem.scorer()
        {
            let whole = catch_unwind(AssertUnwindSafe(|| {
                simulation.score_all(
                    &batch.genomes,
                    job.definition.stride,
                    &batch.seeds,
                    &mut self.scores,
                )
            }));
            if whole.is_err() {
                self.scores.clear();
            }
        }
        // A built-in batch goes one genome at a time if it has declared values, or has panicked.
        let results = match &task {
            _ if self.scores.len() == genomes.len() => Vec::new(),
            Ok(task) => {
                let (genomes, seeds) = (batch.genomes.clone(), batch.seeds.as_slice().into());
                let work = Work { task: Arc::clone(task), genomes, seeds };
                self.runner.evaluate_all(&work, &job.withdrawn)
            }
            Err(cause) => genomes.map(|_| Err(Fault::machine(cause.clone()))).collect(),
        };
        let columns =
            task.as_ref().map(|task| task.problem.declared().columns()).unwrap_or_default();
        let width = columns.width() - 1;
        let mut values = vec![NO_VALUE; results.len() * width];
        for (index, score) in results.into_iter().enumerate() {
            let (message, never_answered, machine_fault) = match score {
                Ok(whole) => {
                    self.scores.push(whole.score);
                    let row = &mut values[index * width..];
                    row[..whole.values.len()].copy_from_slice(&whole.values);
                    continue;
                }
                Err(Fault::Withdrawn) => return None,
                Err(Fault::Failed(message)) => (message, false, false),
                Err(Fault::NeverAnswered(message)) => (message, true, false),
                Err(Fault::Machine { message, never_answered }) => (message, never_answered, true),
            };
            self.scores.push(Score::new(f64::NAN));
            failures.push(v1::Failure {
                index: index as u32,
                message,
                never_answered,
                machine_fault,
            });
        }
        // A service manager that stops the worker signals its children too, which is no genome's fault.
        if job.withdrawn.is_cancelled() || (job.leaving.is_cancelled() && !failures.is_empty()) {
            return None;
        }
        let (waited_nanos, busy_nanos) =
            ((started - job.arrived).as_nanos() as u64, started.elapsed().as_nanos() as u64);
        let mut scores = v1::Scores {
            slot: self.number,
            waited_nanos,
            busy_nanos,
            ..v1::Scores::new(batch.id, &self.scores, failures)
        };
        scores.set_values(columns, &values);
        for notice in task.iter().flat_map(|task| task.notices.take()) {
            match notice {
                Notice::Warning(text) => scores.warnings.push(text),
                Notice::Tip(text) => scores.tip = text,
            }
        }
        Some(scores)
    }
}
