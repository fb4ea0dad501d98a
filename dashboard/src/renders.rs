//! What bounds the cost of being watched: few renders at once, off the async threads, and none
//! that a recent one makes needless.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evoherd_coordinator::results::{Results, ResultsError};
use evoherd_shared::status::{ExperimentRef, Progress};
use http::{StatusCode, Uri};
use maud::Markup;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Dashboard, Fault};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const KEPT: usize = 24;
/// A running experiment is rendered again after this many times what it took, however many watch.
const THRIFT: u32 = 60;
const STALEST: Duration = Duration::from_secs(30);

pub(super) struct Renders {
    pub(super) pages: Lane,
    pub(super) replays: Lane,
    pub(super) downloads: Lane,
    /// The newest last.
    kept: Mutex<VecDeque<Render>>,
}

struct Render {
    address: String,
    of: Progress,
    stale_at: Instant,
    content: Markup,
}

/// A bound on the blocking jobs of one kind.
pub(super) struct Lane(Arc<Semaphore>);

impl Renders {
    pub(super) fn new() -> Self {
        let [pages, replays, downloads] =
            [2, 1, 4].map(|jobs| Lane(Arc::new(Semaphore::new(jobs))));
        Self { pages, replays, downloads, kept: Mutex::default() }
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Render>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, address: &str, now: &Progress) -> Option<Markup> {
        let holds = |render: &Render| {
            if now.state.is_active() {
                (render.of.id, render.of.state) == (now.id, now.state)
                    && Instant::now() < render.stale_at
            } else {
                render.of == *now
            }
        };
        let kept = self.kept();
        let render = kept.iter().find(|render| render.address == address && holds(render))?;
        Some(render.content.clone())
    }

    fn keep(&self, render: Render) {
        let mut kept = self.kept();
        kept.retain(|old| old.address != render.address);
        kept.push_back(render);
        if kept.len() > KEPT {
            kept.pop_front();
        }
    }
}

impl Lane {
    pub(super) async fn enter(&self) -> Result<OwnedSemaphorePermit, Fault> {
        let permit = tokio::time::timeout(LONGEST_WAIT, self.0.clone().acquire_owned()).await;
        permit.ok().and_then(Result::ok).ok_or_else(Fault::busy)
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, ResultsError> + Send + 'static,
    ) -> Result<T, Fault> {
        let permit = self.enter().await?;
        // The job holds the permit, because it goes on even if its visitor leaves.
        let job = move || (job(), permit).0;
        let crashed =
            |_| Fault::new(StatusCode::INTERNAL_SERVER_ERROR, "the page could not be made");
        Ok(tokio::task::spawn_blocking(job).await.map_err(crashed)??)
    }
}

/// The part of a page that is read from the store.
pub(super) async fn stored(
    dashboard: &Arc<Dashboard>,
    uri: &Uri,
    progress: &Progress,
    render: impl FnOnce(&Results) -> Result<Markup, ResultsError> + Send + 'static,
) -> Result<Markup, Fault> {
    let address = format!("{}?{}", uri.path(), uri.query().unwrap_or_default());
    if let Some(content) = dashboard.renders.find(&address, progress) {
        return Ok(content);
    }
    // What is rendered of an experiment at rest is kept, so the store must not be behind.
    let of = if progress.state.is_active() {
        progress.clone()
    } else {
        dashboard
            .engine
            .saved(ExperimentRef::Id(progress.id))
            .await
            .unwrap_or_else(|_| progress.clone())
    };
    let shared = dashboard.clone();
    let job = move || {
        if let Some(content) = shared.renders.find(&address, &of) {
            return Ok(content);
        }
        let began = Instant::now();
        let content = render(&Results::open(shared.engine.folder(), of.clone())?)?;
        let stale_at = Instant::now() + (THRIFT * began.elapsed()).min(STALEST);
        shared.renders.keep(Render { address, of, stale_at, content: content.clone() });
        Ok(content)
    };
    dashboard.renders.pages.run(job).await
}
