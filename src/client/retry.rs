//! Repeating a call that failed on the way, for a bounded time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use evoherd_proto::dial;
use tonic::{Code, Status};

use crate::Error;

/// An address that has never answered is more likely wrong than restarting.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Retry {
    url: Arc<str>,
    patience: Duration,
    answers: Arc<AtomicU64>,
}

impl Retry {
    pub(super) fn new(url: &str, patience: Duration) -> Self {
        Self { url: url.into(), patience, answers: Arc::default() }
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// Notes that the coordinator is there, so that the next break gets the whole patience again.
    pub(super) fn answered(&self) {
        self.answers.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn answers(&self) -> u64 {
        self.answers.load(Ordering::Relaxed)
    }

    pub(super) async fn run<T, F: Future<Output = Result<T, Status>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        let (url, started) = (self.url(), Instant::now());
        let (mut answers_then, mut since, mut pause) = (0, started, FIRST_PAUSE);
        loop {
            let cause = match call().await {
                Ok(answer) => {
                    self.answered();
                    return Ok(answer);
                }
                Err(status) if dial::is_transient(&status) => dial::explain(&status),
                Err(status) => return Err(self.refusal(&status)),
            };
            let answers = self.answers();
            if answers != answers_then {
                (answers_then, since, pause) = (answers, Instant::now(), FIRST_PAUSE);
                if self.patience > FIRST_CONTACT {
                    let seconds = self.patience.as_secs();
                    tracing::warn!(
                        "lost the coordinator at {url}; trying for {seconds} s: {cause}"
                    );
                }
            }
            if answers == 0 && since.elapsed() >= self.patience.min(FIRST_CONTACT) {
                // A coordinator with TLS hangs up on plain HTTP.
                let is_hung_up = url.starts_with("http://") && cause.contains("broken pipe");
                let advice = if is_hung_up { "; if it uses TLS, write https://" } else { "" };
                return Err(Error::Unreachable(format!(
                    "cannot reach a coordinator at {url}: {cause}{advice}"
                )));
            } else if since.elapsed() >= self.patience {
                return Err(Error::Unreachable(format!(
                    "lost the coordinator at {url}, and it did not come back in {} s: {cause}",
                    self.patience.as_secs()
                )));
            }
            tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn refusal(&self, status: &Status) -> Error {
        let (url, cause) = (self.url(), status.message());
        match status.code() {
            Code::InvalidArgument
            | Code::OutOfRange
            | Code::NotFound
            | Code::FailedPrecondition => Error::Input(cause.to_owned()),
            Code::Unauthenticated | Code::PermissionDenied => {
                Error::Refused(format!("the coordinator at {url} refused this client: {cause}"))
            }
            Code::Unimplemented => Error::Failed(format!(
                "the server at {url} is not an evoherd coordinator, or cannot do this: {cause}"
            )),
            _ => Error::Failed(format!("the coordinator at {url} failed: {cause}")),
        }
    }
}
