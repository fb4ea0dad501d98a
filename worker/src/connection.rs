//! Staying connected: one session after another, until the worker is told to stop.

use std::pin::Pin;
use std::time::Duration;

use evoherd_proto::dial::{self, Target};
use evoherd_proto::{PROTOCOL_VERSION, v1};
use evoherd_shared::limits::{self, clip};
use evoherd_shared::problems::{KINDS, custom};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Evaluators;
use crate::session::{Ending, Session};
use crate::slots::Slots;

/// What this worker can do that one of the first release cannot.
const FEATURES: &[&str] = &[];
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub struct Settings {
    pub target: Target,
    /// The worker's name. By default it is the host and the process id.
    pub name: Option<String>,
    pub slots: u32,
    pub evaluators: Evaluators,
    /// The worker leaves after this long without work, connected or not.
    pub idle_exit: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("{0}")]
    Settings(String),
    #[error("the coordinator at {url} refused this worker: {cause}")]
    Refused { url: String, cause: String },
    #[error("cannot start a slot's thread: {0}")]
    Thread(std::io::Error),
}

/// Works until `drain` is cancelled and the work in hand is finished or handed back. Dropping the
/// future breaks the stream at once, as a crash would.
///
/// The future is boxed so that the connection is compiled in this crate, at its optimisation level.
/// An `async fn` is compiled in the crate that awaits it.
#[inline(never)]
pub fn run(
    settings: Settings,
    drain: CancellationToken,
) -> Pin<Box<dyn Future<Output = Result<(), WorkerError>> + Send>> {
    Box::pin(work(settings, drain))
}

async fn work(settings: Settings, drain: CancellationToken) -> Result<(), WorkerError> {
    let hello = hello(&settings);
    hello.offers().map_err(WorkerError::Settings)?;
    let slots = Slots::start(settings.slots, &settings.evaluators).map_err(WorkerError::Thread)?;
    let result = reconnect(&settings, hello, &slots, &drain).await;
    slots.stop().await;
    result
}

async fn reconnect(
    settings: &Settings,
    hello: v1::Hello,
    slots: &Slots,
    drain: &CancellationToken,
) -> Result<(), WorkerError> {
    let url = settings.target.url();
    let (mut pause, mut last_cause, mut last_work) = (FIRST_PAUSE, None, Instant::now());
    loop {
        let opened = tokio::select! {
            opened = Session::open(&settings.target, hello.clone()) => opened,
            () = drain.cancelled() => return Ok(()),
        };
        let status = match opened {
            Ok(session) => {
                tracing::info!(coordinator = url, slots = settings.slots, "connected");
                (pause, last_cause) = (FIRST_PAUSE, None);
                match session.serve(slots, drain, settings.idle_exit, &mut last_work).await {
                    Ending::Left => return Ok(()),
                    Ending::Broken(status) => status,
                }
            }
            Err(status) if dial::is_transient(&status) => status,
            Err(status) => {
                return Err(WorkerError::Refused {
                    url: url.to_owned(),
                    cause: dial::explain(&status),
                });
            }
        };
        if drain.is_cancelled()
            || settings.idle_exit.is_some_and(|limit| last_work.elapsed() >= limit)
        {
            return Ok(());
        }
        let cause = dial::explain(&status);
        if last_cause.as_ref() != Some(&cause) {
            tracing::warn!(coordinator = url, cause, "no connection; trying again");
        }
        last_cause = Some(cause);
        // Jitter keeps a herd of workers from dialling a restarted coordinator all at once.
        drain
            .run_until_cancelled(tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))))
            .await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn hello(settings: &Settings) -> v1::Hello {
    let host = gethostname::gethostname();
    let name = format!(
        "{}/{}",
        clip(&host.to_string_lossy(), limits::NAME_BYTES - 20),
        std::process::id()
    );
    let built_in = KINDS.iter().filter(|kind| kind.name != custom::KIND.name);
    v1::Hello {
        protocol_version: PROTOCOL_VERSION,
        name: settings.name.clone().unwrap_or(name),
        slots: settings.slots,
        problems: built_in.map(|kind| (kind.name.to_owned(), kind.revision)).collect(),
        evaluators: settings.evaluators.names().map(str::to_owned).collect(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        features: FEATURES.iter().map(|name| (*name).to_owned()).collect(),
        ..v1::Hello::default()
    }
}
