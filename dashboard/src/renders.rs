//! Bounds the cost of being watched: few pages are rendered at once, none on the async threads, and
//! a recent render is reused.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evoherd_coordinator::results::{Results, ResultsError};
use evoherd_shared::status::{ExperimentRef, Progress};
use http::{StatusCode, Uri};
use maud::Markup;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Dashboard, PageError};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const RENDERS_KEPT: usize = 24;
/// The render of a running experiment is reused for this many times as long as it took.
const REUSE_FACTOR: u32 = 60;
const LONGEST_REUSE: Duration = Duration::from_secs(30);

pub(super) struct Renders {
    pub(super) pages: JobLimit,
    pub(super) replays: JobLimit,
    pub(super) downloads: JobLimit,
    /// Recent renders, with the newest last.
    kept: Mutex<VecDeque<Render>>,
}

struct Render {
    address: String,
    progress_then: Progress,
    stale_at: Instant,
    content: Markup,
}

/// A bound on the blocking jobs of one kind.
pub(super) struct JobLimit(Arc<Semaphore>);

impl Renders {
    pub(super) fn new() -> Self {
        let [pages, replays, downloads] =
            [2, 1, 4].map(|jobs| JobLimit(Arc::new(Semaphore::new(jobs))));
        Self { pages, replays, downloads, kept: Mutex::default() }
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Render>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find(&self, address: &str, now: &Progress) -> Option<Markup> {
        let is_current = |render: &Render| {
            if now.state.is_active() {
                (render.progress_then.id, render.progress_then.state) == (now.id, now.state)
                    && Instant::now() < render.stale_at
            } else {
                render.progress_then == *now
            }
        };
        let kept = self.kept();
        let render = kept.iter().find(|render| render.address == address && is_current(render))?;
        Some(render.content.clone())
    }

    fn keep(&self, render: Render) {
        let mut kept = self.kept();
        kept.retain(|old| old.address != render.address);
        kept.push_back(render);
        if kept.len() > RENDERS_KEPT {
            kept.pop_front();
        }
    }
}

impl JobLimit {
    pub(super) async fn acquire(&self) -> Result<OwnedSemaphorePermit, PageError> {
        let permit = tokio::time::timeout(LONGEST_WAIT, self.0.clone().acquire_owned()).await;
        permit.ok().and_then(Result::ok).ok_or_else(PageError::busy)
    }

    pub(super) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, ResultsError> + Send + 'static,
    ) -> Result<T, PageError> {
        let permit = self.acquire().await?;
        // The job holds the permit, because it goes on even if its visitor leaves.
        let job = move || (job(), permit).0;
        let crashed =
            |_| PageError::new(StatusCode::INTERNAL_SERVER_ERROR, "the page could not be made");
        Ok(tokio::task::spawn_blocking(job).await.map_err(crashed)??)
    }
}

/// The part of a page that is read from the store.
pub(super) async fn stored(
    dashboard: &Arc<Dashboard>,
    uri: &Uri,
    progress: &Progress,
    render: impl FnOnce(&Results) -> Result<Markup, ResultsError> + Send + 'static,
) -> Result<Markup, PageError> {
    let address = format!("{}?{}", uri.path(), uri.query().unwrap_or_default());
    if let Some(content) = dashboard.renders.find(&address, progress) {
        return Ok(content);
    }
    // The render of an inactive experiment is reused for good, so the store must not be behind.
    let progress_then = if progress.state.is_active() {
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
        if let Some(content) = shared.renders.find(&address, &progress_then) {
            return Ok(content);
        }
        let began = Instant::now();
        let content = render(&Results::open(shared.engine.folder(), progress_then.clone())?)?;
        let stale_at = Instant::now() + (REUSE_FACTOR * began.elapsed()).min(LONGEST_REUSE);
        shared.renders.keep(Render { address, progress_then, stale_at, content: content.clone() });
        Ok(content)
    };
    dashboard.renders.pages.run(job).await
}
