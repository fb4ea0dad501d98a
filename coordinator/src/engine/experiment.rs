//! An experiment that is waiting or running.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use evoherd_shared::experiment::{Plan, Requirement};
use evoherd_shared::files::Files;
use evoherd_shared::problems::KINDS;
use evoherd_shared::status::{Progress, State};
use xxhash_rust::xxh3::xxh3_128;

use super::Refusal;
use crate::dispatch::{LaneId, Time};
use crate::store::{Change, Reader, RunKey, RunRecord};

pub(super) struct Experiment {
    pub(super) progress: Progress,
    pub(super) plan: Arc<Plan>,
    pub(super) files: Files,
    /// Of each file, by name.
    pub(super) hashes: BTreeMap<String, String>,
    /// The runs that are not yet active, those of one problem together.
    pub(super) pending: VecDeque<Pending>,
    /// The parts of a run's budget that they have done between them.
    pub(super) pending_done: f64,
    /// Its open problems, by their index in the plan.
    pub(super) lanes: BTreeMap<usize, LaneId>,
    pub(super) active_runs: usize,
    /// In their populations.
    pub(super) individuals: usize,
    /// Whether its problems need different things of a worker.
    pub(super) mixed: bool,
    /// The memory of its active runs and open problems.
    pub(super) bytes: usize,
    /// What ended runs left for the store.
    pub(super) unsaved: Vec<Change>,
    /// When its progress was last given to the store.
    pub(super) saved_at: Option<Time>,
    runs_failed: u64,
    /// The message of the failed run that is first in order.
    first_failure: Option<(RunKey, String)>,
    counted_to: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub(super) key: RunKey,
    /// The part of its budget that is done, if the store holds any of it.
    pub(super) done: Option<f64>,
}

impl Experiment {
    /// Reads what remains to be done. The counts come from the stored runs, so they fit them.
    pub(super) fn load(
        reader: &Reader,
        mut progress: Progress,
        now: Time,
    ) -> Result<Self, Refusal> {
        let id = progress.id;
        let plan = reader.plan(id)?.ok_or_else(|| {
            Refusal::Store(format!("the store has no settings for experiment {id}"))
        })?;
        check_revisions(&plan)?;
        let files = reader.files(id)?;
        let hashes = files
            .iter()
            .map(|(name, content)| (name.to_owned(), format!("{:032x}", xxh3_128(content))))
            .collect();
        (progress.runs, progress.runs_ended, progress.evaluations, progress.failures) =
            (plan.runs() as u64, 0, 0, 0);
        let plan = Arc::new(plan);
        let mut experiment = Self {
            progress,
            plan: plan.clone(),
            files,
            hashes,
            pending: VecDeque::new(),
            pending_done: 0.0,
            lanes: BTreeMap::new(),
            active_runs: 0,
            individuals: 0,
            mixed: plan.problems.windows(2).any(|pair| pair[0].requirement != pair[1].requirement),
            bytes: 0,
            unsaved: Vec::new(),
            saved_at: None,
            runs_failed: 0,
            first_failure: None,
            counted_to: now,
        };
        // None stands for a run that has ended.
        let mut started = BTreeMap::new();
        reader.each_run(id, |key, record| {
            let Some(variant) = plan.variants.get(key.variant as usize) else { return };
            experiment.progress.evaluations += record.tally.evaluations;
            experiment.progress.failures += record.tally.failures;
            let ended = record.has_ended(&variant.stop);
            if ended {
                experiment.count_ended(key, &record);
            }
            let budget = variant.stop.budget(variant.algorithm.population);
            started.insert(key, (!ended).then(|| part_done(record.tally.scored, budget)));
        })?;
        let mut variants = Vec::from_iter(0..plan.variants.len() as u32);
        variants.sort_by_key(|variant| plan.variants[*variant as usize].problem);
        let keys = variants
            .into_iter()
            .flat_map(|variant| plan.seeds.iter().map(move |&seed| RunKey { variant, seed }));
        experiment.pending.extend(keys.filter_map(|key| match started.get(&key) {
            Some(None) => None,
            stored => Some(Pending { key, done: stored.copied().flatten() }),
        }));
        experiment.pending_done = started.values().flatten().sum();
        Ok(experiment)
    }

    pub(super) fn count_ended(&mut self, key: RunKey, record: &RunRecord) {
        self.progress.runs_ended += 1;
        if record.state == State::Failed {
            self.runs_failed += 1;
            if self.first_failure.as_ref().is_none_or(|(first, _)| key < *first) {
                self.first_failure = Some((key, record.message.clone().unwrap_or_default()));
            }
        }
    }

    /// Brings the clock and the share that is done up to date. `active_done` is the active runs'.
    pub(super) fn measure(&mut self, active_done: f64, now: Time) {
        let progress = &mut self.progress;
        progress.usage.seconds +=
            now.saturating_sub(std::mem::replace(&mut self.counted_to, now)).as_secs_f64();
        let pending_done = if self.pending.is_empty() { 0.0 } else { self.pending_done };
        progress.done = ((progress.runs_ended as f64 + active_done + pending_done)
            / progress.runs as f64)
            .clamp(0.0, 1.0);
    }

    /// Its last state and message, once no run is left.
    pub(super) fn ending(&self) -> Option<(State, String)> {
        (self.active_runs == 0 && self.pending.is_empty()).then(|| match &self.first_failure {
            None => (State::Finished, String::new()),
            Some((_, message)) if self.progress.runs == 1 => (State::Failed, message.clone()),
            Some((_, message)) => (
                State::Failed,
                format!(
                    "{} of {} runs failed; in the first, {message}",
                    self.runs_failed, self.progress.runs
                ),
            ),
        })
    }
}

pub(super) fn part_done(scored: u64, budget: u64) -> f64 {
    (scored as f64 / budget.max(1) as f64).min(1.0)
}

/// A history that went on under other rules would be neither release's answer.
fn check_revisions(plan: &Plan) -> Result<(), Refusal> {
    for problem in &plan.problems {
        if let Requirement::BuiltIn { kind, revision } = &problem.requirement
            && !KINDS.iter().any(|own| own.name == kind && own.revision == *revision)
        {
            return Err(Refusal::Conflict(format!(
                "it needs {}, which this release does not have; go on with the release that started it",
                problem.requirement
            )));
        }
    }
    Ok(())
}
