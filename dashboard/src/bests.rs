//! Each experiment's best result, which takes a pass over all its runs and so is remembered.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evoherd_coordinator::results::{Results, ResultsError};
use evoherd_shared::method::Aim;
use evoherd_shared::status::Progress;
use maud::{Markup, html};

use crate::pages::quality::{self, aim_of, objective_of};
use crate::text;

const MOST_KEPT: usize = 2000;
/// What is not read within this time is left to the page's next update.
const TIME_FOR_READING: Duration = Duration::from_millis(300);
/// The result of an active experiment is reused for this many times as long as it took.
const REUSE_FACTOR: u32 = 100;

#[derive(Default)]
pub(super) struct Bests(Mutex<BTreeMap<u64, Kept>>);

struct Kept {
    progress_then: Progress,
    stale_at: Instant,
    words: Markup,
}

impl Bests {
    /// A few words for each experiment. This blocks.
    pub(super) fn of(&self, folder: &Path, experiments: &[Progress]) -> Vec<Markup> {
        let deadline = Instant::now() + TIME_FOR_READING;
        let words = |progress: &Progress| {
            let began = Instant::now();
            if began < deadline && !self.is_current(progress, began) {
                // The experiment's own page says why it cannot be read.
                let words = read(folder, progress).unwrap_or_else(|_| html! { (text::NONE) });
                let stale_at = Instant::now() + REUSE_FACTOR * began.elapsed();
                let mut kept = self.kept();
                if kept.len() >= MOST_KEPT {
                    kept.clear();
                }
                kept.insert(progress.id, Kept { progress_then: progress.clone(), stale_at, words });
            }
            self.kept().get(&progress.id).map_or(html! { "…" }, |kept| kept.words.clone())
        };
        experiments.iter().map(words).collect()
    }

    fn is_current(&self, progress: &Progress, now: Instant) -> bool {
        self.kept().get(&progress.id).is_some_and(|Kept { progress_then, stale_at, .. }| {
            if progress.state.is_active() { now < *stale_at } else { progress_then == progress }
        })
    }

    fn kept(&self) -> MutexGuard<'_, BTreeMap<u64, Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read(folder: &Path, progress: &Progress) -> Result<Markup, ResultsError> {
    let results = Results::open(folder, progress.clone())?;
    let plan = results.plan();
    if plan.problems.len() > 1 {
        return Ok(html! { (text::counted(plan.problems.len() as u64, "problem")) });
    }
    let Some(quality) = results.best_runs()?[0].and_then(|best| best.quality) else {
        return Ok(html! { (text::NONE) });
    };
    let name = match aim_of(plan, 0) {
        Aim::Best => objective_of(plan, [0]),
        aim => quality::names(aim)[0].to_owned(),
    };
    Ok(html! { span.objective { (text::line(&name, 20)) } " " (text::figure(quality)) })
}
