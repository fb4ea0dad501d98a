//! Staying connected: one session after another, until the worker is told to stop.

use std::pin::Pin;
use std::time::Duration;

use evoherd_proto::dial::{self, Target};
use evoherd_proto::{PROTOCOL_VERSION, RECEIPTS, v1};
use evoherd_shared::declared;
use evoherd_shared::limits::{self, clip};
use evoherd_shared::problems::{KINDS, custom, measured, reading};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::Evaluators;
use crate::hand::Hand;
use crate::session::{Ending, Session};
use crate::slots::Slots;
use crate::token_check::requires_token;

/// What problems may need of a worker, and one of the first release lacks.
const FEATURES: &[&str] = &[
    custom::VALUES,
    custom::FILES,
    custom::BATCH,
    custom::GENES,
    reading::FEATURE,
    declared::OBJECTIVES,
    measured::FEATURE,
];
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// The coordinator keeps a worker's work for it only briefly, so one that holds any dials often.
const LONGEST_PAUSE_WITH_WORK: Duration = Duration::from_millis(500);
/// How long work is held with no coordinator to take it.
const HOLD_WORK: Duration = Duration::from_secs(3600);

pub struct Settings {
    pub target: Target,
    /// The same address with no token, if the worker serves only a coordinator that requires one.
    pub anonymous: Option<Target>,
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
    #[error(
        "the coordinator at {0} does not require a token, so with --allow-python anyone who can \
         reach it could run code here; give it a token, or accept that with --allow-open-coordinator"
    )]
    OpenCoordinator(String),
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
    let slots = Slots::start(&hello.name, settings.slots, &settings.evaluators)
        .map_err(WorkerError::Thread)?;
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
    let mut hand = Hand::new(slots, settings.slots, drain.child_token());
    let (mut pause, mut last_cause, mut lost_at) = (FIRST_PAUSE, None, Instant::now());
    loop {
        let hello = v1::Hello { held: hand.list(), ..hello.clone() };
        let held = hello.held.len();
        let Some(opened) = hand.work_during(open(settings, hello)).await else {
            return Ok(());
        };
        let status = match opened {
            Ok(None) => {
                hand.give_up();
                return Err(WorkerError::OpenCoordinator(url.to_owned()));
            }
            Ok(Some(session)) => {
                let held = (held > 0).then_some(held);
                tracing::info!(coordinator = url, slots = settings.slots, held, "connected");
                let Ending::Broken(status) = session.serve(&mut hand, settings.idle_exit).await
                else {
                    return Ok(());
                };
                (pause, last_cause, lost_at) = (FIRST_PAUSE, None, Instant::now());
                status
            }
            Err(status) if dial::is_transient(&status) => status,
            // It may be the list that was refused, as by a proxy that finds it too long.
            Err(status) if held > 0 => {
                hand.give_up();
                status
            }
            Err(status) => {
                return Err(WorkerError::Refused {
                    url: url.to_owned(),
                    cause: dial::explain(&status),
                });
            }
        };
        if hand.leaving().is_cancelled() || hand.is_idle_for(settings.idle_exit) {
            return Ok(());
        }
        let cause = dial::explain(&status);
        if last_cause.as_ref() != Some(&cause) {
            tracing::warn!(coordinator = url, cause, "no connection; trying again");
        }
        last_cause = Some(cause);
        if hand.holds_any() && lost_at.elapsed() >= HOLD_WORK {
            tracing::warn!("no coordinator for an hour; dropping the work in hand");
            hand.give_up();
        }
        pause = pause.min(if hand.holds_any() { LONGEST_PAUSE_WITH_WORK } else { LONGEST_PAUSE });
        // Jitter keeps a herd of workers from dialling a restarted coordinator all at once.
        hand.work_during(tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0)))).await;
        pause *= 2;
    }
}

/// Opens a session, unless the coordinator must require a token and does not.
async fn open(settings: &Settings, hello: v1::Hello) -> Result<Option<Session>, Status> {
    let is_acceptable = async || match &settings.anonymous {
        Some(anonymous) => requires_token(anonymous).await,
        None => Ok(true),
    };
    if !is_acceptable().await? {
        return Ok(None);
    }
    let session = Session::open(&settings.target, hello).await?;
    // Another coordinator may have taken the address since the first look.
    Ok(is_acceptable().await?.then_some(session))
}

fn hello(settings: &Settings) -> v1::Hello {
    let host = gethostname::gethostname();
    let name = format!(
        "{}/{}",
        clip(&host.to_string_lossy(), limits::NAME_BYTES - 20),
        std::process::id()
    );
    let built_in = KINDS.iter().filter(|kind| kind.name != custom::KIND.name);
    // Receipts keep a slow link from filling up, and only cost time where there is no link.
    let receipts = (!settings.target.is_in_this_process()).then_some(&RECEIPTS);
    v1::Hello {
        protocol_version: PROTOCOL_VERSION,
        name: settings.name.clone().unwrap_or(name),
        slots: settings.slots,
        problems: built_in.map(|kind| (kind.name.to_owned(), kind.revision)).collect(),
        evaluators: settings.evaluators.names().map(str::to_owned).collect(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        features: receipts.into_iter().chain(FEATURES).map(|name| (*name).to_owned()).collect(),
        instance: rand::random_range(1..=u64::MAX),
        held: Vec::new(),
    }
}
