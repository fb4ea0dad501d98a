//! Running a Rust evaluator under a deadline.
//!
//! A thread cannot be killed, so the evaluator runs on one beside the slot's, which the slot leaves
//! behind if the time runs out. It gets a whole batch at once, and the slot only watches the clock.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use evoherd_shared::evaluator::{Evaluator, Score};
use evoherd_shared::problems::Scorer;
use tokio_util::sync::CancellationToken;

use crate::evaluators::{Fault, Work, timed_out};

/// How many threads one slot may have left behind and still running.
const MOST_ABANDONED_THREADS: usize = 64;
const WITHDRAWAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// An evaluator gets as much stack as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

type Channels = (Sender<Call>, Receiver<()>);

/// The genomes of `work` that have no result in `progress` yet.
struct Call {
    evaluator: Arc<dyn Evaluator>,
    work: Work,
    progress: Arc<Mutex<Option<Progress>>>,
}

/// The results of a call so far. The slot takes them out of the mutex to abandon the thread.
struct Progress {
    results: Vec<Result<Score, Fault>>,
    /// When the evaluation in hand began.
    since: Instant,
}

#[derive(Default)]
pub(crate) struct InProcess {
    channels: Option<Channels>,
    /// Each running thread holds a copy.
    threads: Arc<()>,
}

impl InProcess {
    pub(crate) fn evaluate_all(
        &mut self,
        evaluator: &Arc<dyn Evaluator>,
        work: &Work,
        timeout: Duration,
        withdrawn: &CancellationToken,
    ) -> Vec<Result<Score, Fault>> {
        let count = work.each().len();
        let mut results = Vec::with_capacity(count);
        while results.len() < count && !withdrawn.is_cancelled() {
            let progress = Arc::new(Mutex::new(Some(Progress { results, since: Instant::now() })));
            let call = Call {
                evaluator: evaluator.clone(),
                work: work.clone(),
                progress: progress.clone(),
            };
            let mut left = None;
            let outcome = self.watch(call, || {
                let mut progress = lock(&progress);
                let spent = progress.as_ref().map_or(timeout, |progress| progress.since.elapsed());
                let fault = if withdrawn.is_cancelled() {
                    Fault::Withdrawn
                } else if spent >= timeout {
                    Fault::Failed(timed_out(timeout))
                } else {
                    return Ok((timeout - spent).min(WITHDRAWAL_POLL_INTERVAL));
                };
                left = progress.take();
                Err(fault)
            });
            let progress = left.or_else(|| lock(&progress).take());
            results = progress.map(|progress| progress.results).unwrap_or_default();
            results.extend(outcome.err().filter(|_| results.len() < count).map(Err));
        }
        results
    }

    /// Waits for the call to end. `next_wait` says how long to wait next, or why to give up.
    fn watch(
        &mut self,
        call: Call,
        mut next_wait: impl FnMut() -> Result<Duration, Fault>,
    ) -> Result<(), Fault> {
        let (calls, ends) = self.channels.take().map_or_else(|| self.spawn(), Ok)?;
        let gone = || Fault::Failed("the evaluator's thread has ended".to_owned());
        calls.send(call).map_err(|_| gone())?;
        loop {
            match ends.recv_timeout(next_wait()?) {
                Ok(()) => break,
                Err(RecvTimeoutError::Disconnected) => return Err(gone()),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        self.channels = Some((calls, ends));
        Ok(())
    }

    fn spawn(&self) -> Result<Channels, Fault> {
        if Arc::strong_count(&self.threads) > MOST_ABANDONED_THREADS {
            return Err(Fault::machine(format!(
                "{MOST_ABANDONED_THREADS} evaluations that timed out are still running in this slot"
            )));
        }
        let ((calls, incoming), (outgoing, ends)) = (bounded::<Call>(1), bounded(1));
        let counted = self.threads.clone();
        let serve = move || {
            let _ = incoming.iter().try_for_each(|call| {
                call.run();
                outgoing.send(())
            });
            drop(counted);
        };
        let thread = std::thread::Builder::new()
            .name("evaluator".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(serve);
        thread.map(|_| (calls, ends)).map_err(|error| {
            Fault::machine(format!("cannot start the evaluator's thread: {error}"))
        })
    }
}

impl Call {
    fn run(self) {
        let Scorer::Custom(custom) = self.work.problem.scorer() else { return };
        let Some(done) = lock(&self.progress).as_ref().map(|progress| progress.results.len())
        else {
            return;
        };
        for (genome, seed) in self.work.each().skip(done) {
            let result = catch_panic(|| {
                let genome = self.work.problem.space().view(genome);
                let score = self.evaluator.evaluate(&genome, seed.into(), custom.params());
                score.map_err(|error| Fault::Failed(error.to_string()))
            });
            let Some(progress) = &mut *lock(&self.progress) else { return };
            progress.results.push(result);
            progress.since = Instant::now();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn catch_panic(evaluate: impl FnOnce() -> Result<Score, Fault>) -> Result<Score, Fault> {
    catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Fault::Failed(format!("panicked: {}", message.unwrap_or("no message"))))
    })
}
