//! The slots: a thread each, so that no simulation can delay a heartbeat.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use evoherd_proto::v1::{self, work_request::Message as Request};
use evoherd_shared::evaluator::Score;
use evoherd_shared::problems::Scorer;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::definition::Definition;
use crate::evaluators::{Evaluators, Fault, Runner};

/// How long slots get to end their children and remove their folders. A built-in simulation
/// cannot be stopped, and is not waited for.
const STOP: Duration = Duration::from_secs(2);

pub(crate) struct Job {
    pub(crate) batch: v1::Batch,
    pub(crate) definition: Arc<Definition>,
    pub(crate) arrived: Instant,
    /// Stops the batch, started or not.
    pub(crate) withdrawn: CancellationToken,
    /// Keeps the batch from starting.
    pub(crate) leaving: CancellationToken,
    pub(crate) done: mpsc::Sender<(u64, Request)>,
}

pub(crate) struct Slots {
    jobs: crossbeam_channel::Sender<Job>,
    /// Closes when the last slot has ended.
    ended: mpsc::Receiver<()>,
}

impl Slots {
    /// The most batches that wait for a slot: the coordinator's two for each, and as many left over
    /// from a stream that broke.
    pub(crate) fn capacity(slots: u32) -> usize {
        4 * slots as usize + 16
    }

    pub(crate) fn start(count: u32, evaluators: &Evaluators) -> std::io::Result<Self> {
        let (jobs, queue) = crossbeam_channel::bounded(Self::capacity(count));
        let (alive, ended) = mpsc::channel(1);
        for number in 0..count {
            let (queue, alive, runner) =
                (queue.clone(), alive.clone(), Runner::new(evaluators.clone()));
            std::thread::Builder::new().name(format!("slot-{number}")).spawn(move || {
                Slot { number, runner, scores: Vec::new() }.serve(&queue);
                drop(alive);
            })?;
        }
        Ok(Self { jobs, ended })
    }

    /// Whether there was room for the job.
    pub(crate) fn offer(&self, job: Job) -> bool {
        self.jobs.try_send(job).is_ok()
    }

    pub(crate) async fn stop(mut self) {
        drop(self.jobs);
        let _ = tokio::time::timeout(STOP, self.ended.recv()).await;
    }
}

struct Slot {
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
                self.score(&job)
            };
            let answer =
                scores.map_or(Request::Returned(v1::Returned { batch_id }), Request::Scores);
            // If the session has ended, the coordinator has queued the batch again.
            let _ = job.done.blocking_send((batch_id, answer));
        }
    }

    /// Gives nothing if the batch was withdrawn.
    fn score(&mut self, job: &Job) -> Option<v1::Scores> {
        let (batch, problem) = (&job.batch, job.definition.problem());
        let genomes = batch.genomes.chunks_exact(job.definition.stride);
        let (started, mut failures) = (Instant::now(), Vec::new());
        self.scores.clear();
        if let Ok(Scorer::BuiltIn(simulation)) = problem.as_ref().map(|problem| problem.scorer()) {
            let whole = catch_unwind(AssertUnwindSafe(|| {
                simulation.score_all(genomes.clone(), &batch.seeds, &mut self.scores)
            }));
            if whole.is_err() {
                self.scores.clear();
            }
        }
        // Custom genomes go one at a time, and so do those of a built-in batch that panicked.
        for (index, genome) in genomes.enumerate().skip(self.scores.len()) {
            let seed = batch.seeds.get(index).copied().unwrap_or(0);
            let score = problem
                .clone()
                .map_err(Fault::Failed)
                .and_then(|problem| self.runner.evaluate(problem, genome, seed, &job.withdrawn));
            let (message, never_answered) = match score {
                Ok(score) => {
                    self.scores.push(score);
                    continue;
                }
                Err(Fault::Withdrawn) => return None,
                Err(Fault::Failed(message)) => (message, false),
                Err(Fault::NeverAnswered(message)) => (message, true),
            };
            self.scores.push(Score::new(f64::NAN));
            failures.push(v1::Failure { index: index as u32, message, never_answered });
        }
        let (waited_nanos, busy_nanos) =
            ((started - job.arrived).as_nanos() as u64, started.elapsed().as_nanos() as u64);
        Some(v1::Scores {
            slot: self.number,
            waited_nanos,
            busy_nanos,
            ..v1::Scores::new(batch.id, &self.scores, failures)
        })
    }
}
