//! Running a Rust evaluator under a deadline.
//!
//! A thread cannot be killed, so the evaluator runs on one beside the slot's, which the slot leaves
//! behind if the time runs out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use evoherd_shared::evaluator::{Evaluator, Score};
use evoherd_shared::problems::{Problem, Scorer};
use tokio_util::sync::CancellationToken;

use crate::Fault;

/// How many threads one slot may have left behind and still running.
const ABANDONED: usize = 64;
const LOOK_FOR_WITHDRAWAL: Duration = Duration::from_millis(50);
/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

type Call = Box<dyn FnOnce() -> Result<Score, Fault> + Send>;
type Line = (Sender<Call>, Receiver<Result<Score, Fault>>);

#[derive(Default)]
pub(crate) struct InProcess {
    line: Option<Line>,
    /// Each running thread holds a copy.
    threads: Arc<()>,
}

impl InProcess {
    pub(crate) fn evaluate(
        &mut self,
        evaluator: &Arc<dyn Evaluator>,
        problem: &Arc<dyn Problem>,
        genome: &[u8],
        seed: u32,
        timeout: Duration,
        withdrawn: &CancellationToken,
    ) -> Result<Score, Fault> {
        let (evaluator, problem, genome) = (evaluator.clone(), problem.clone(), genome.to_vec());
        let call = move || {
            let Scorer::Custom(custom) = problem.scorer() else {
                return Err(Fault::Failed("the problem is built in".to_owned()));
            };
            let score =
                evaluator.evaluate(&problem.space().view(&genome), seed.into(), custom.params());
            score.map_err(|error| Fault::Failed(error.to_string()))
        };
        let (calls, answers) = self.line.take().map_or_else(|| self.spawn(), Ok)?;
        let gone = || Fault::Failed("the evaluator's thread has ended".to_owned());
        calls.send(Box::new(call)).map_err(|_| gone())?;
        let deadline = Instant::now() + timeout;
        loop {
            match answers.recv_deadline(deadline.min(Instant::now() + LOOK_FOR_WITHDRAWAL)) {
                Ok(answer) => {
                    self.line = Some((calls, answers));
                    return answer;
                }
                Err(RecvTimeoutError::Disconnected) => return Err(gone()),
                Err(_) if withdrawn.is_cancelled() => return Err(Fault::Withdrawn),
                Err(_) if Instant::now() >= deadline => {
                    return Err(Fault::Failed(format!(
                        "timed out after {} s",
                        timeout.as_secs_f64()
                    )));
                }
                Err(_) => {}
            }
        }
    }

    fn spawn(&self) -> Result<Line, Fault> {
        if Arc::strong_count(&self.threads) > ABANDONED {
            return Err(Fault::Failed(format!(
                "{ABANDONED} evaluations that timed out are still running in this slot"
            )));
        }
        let ((calls, incoming), (outgoing, answers)) = (bounded::<Call>(1), bounded(1));
        let counted = self.threads.clone();
        let serve = move || {
            let _ = incoming.iter().try_for_each(|call| outgoing.send(catch_panic(call)));
            drop(counted);
        };
        let thread = std::thread::Builder::new()
            .name("evaluator".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(serve);
        thread
            .map(|_| (calls, answers))
            .map_err(|error| Fault::Failed(format!("cannot start the evaluator's thread: {error}")))
    }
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
