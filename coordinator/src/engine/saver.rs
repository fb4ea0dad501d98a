//! The changes that are on their way to the store, and when more should go.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use evoherd_shared::status::Progress;

use super::Limits;
use super::effects::Effects;
use crate::dispatch::Time;
use crate::store::Change;

/// How often an experiment is saved in which only the time has changed.
const IDLE_ROUND: Duration = Duration::from_secs(60);
/// However often clients ask, saving for them takes no more than one part in this many of the time.
const CLIENTS_SHARE: u32 = 20;

/// Groups are written in the order of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WriteId(u64);

/// It writes one group at a time. There is one round at a time, and an experiment has one
/// transition at a time, which bounds the queue.
#[derive(Default)]
pub(super) struct Saver {
    queue: VecDeque<Group>,
    writing: Option<Receipt>,
    groups: u64,
    /// Changes of each experiment that no active run holds, and that are in no group yet.
    ended: BTreeMap<u64, Vec<Change>>,
    ended_bytes: usize,
    /// Whether some of those were due in the last round.
    is_overdue: bool,
    /// The history that active runs have made since the last round.
    unsaved_bytes: usize,
    last_round: Time,
    /// The last round's group, until it has been written or has failed.
    round: Option<WriteId>,
    /// When each active experiment's progress last went into a group.
    saved_at: BTreeMap<u64, Time>,
    last_took: Duration,
    seconds_per_run: f64,
    commits: u64,
    commit_seconds: f64,
}

struct Group {
    id: WriteId,
    changes: Vec<(u64, Change)>,
    is_note: bool,
}

/// What was in a group.
pub(super) struct Receipt {
    pub(super) id: WriteId,
    pub(super) experiments: BTreeSet<u64>,
    pub(super) progress: Vec<Progress>,
    runs: usize,
    is_note: bool,
}

/// What is due to be saved.
pub(super) enum Due {
    /// All that has changed in every active experiment.
    Round,
    /// Ended runs go early, so that an experiment's end does not wait for them all.
    EndedRuns,
}

impl Saver {
    pub(super) fn write(&mut self, changes: Vec<(u64, Change)>) -> WriteId {
        self.enqueue(changes, false)
    }

    pub(super) fn write_round(&mut self, changes: Vec<(u64, Change)>) {
        self.round = Some(self.write(changes));
    }

    /// Writes a progress that nothing depends on, so its failure has no consequence.
    pub(super) fn write_note(&mut self, progress: Progress) {
        self.enqueue(vec![(progress.id, Change::Progress(progress.into()))], true);
    }

    /// Hands the next group to the store, if that is free.
    pub(super) fn start_next(&mut self, effects: &mut impl Effects) {
        if self.writing.is_some() {
            return;
        }
        let Some(Group { id, changes, is_note }) = self.queue.pop_front() else { return };
        let (experiments, progress) = Default::default();
        let mut receipt = Receipt { id, experiments, progress, runs: 0, is_note };
        for (experiment, change) in &changes {
            receipt.experiments.insert(*experiment);
            match change {
                Change::Progress(progress) => receipt.progress.push(Progress::clone(progress)),
                Change::Run(_) => receipt.runs += 1,
                _ => {}
            }
        }
        self.writing = Some(receipt);
        effects.write(changes);
    }

    pub(super) fn handle_success(&mut self, took: Duration) -> Receipt {
        let receipt = self.writing.take().expect("a group was being written");
        self.round.take_if(|round| *round == receipt.id);
        self.last_took = took;
        self.commits += 1;
        self.commit_seconds += took.as_secs_f64();
        if receipt.runs > 0 {
            self.seconds_per_run = took.as_secs_f64() / receipt.runs as f64;
        }
        receipt
    }

    /// Gives the experiments that have lost changes. Their later changes build on those, and would
    /// leave a gap in the store, so they are dropped too.
    pub(super) fn handle_failure(&mut self) -> BTreeSet<u64> {
        let receipt = self.writing.take().expect("a group was being written");
        self.round.take_if(|round| *round == receipt.id);
        if receipt.is_note {
            return BTreeSet::new();
        }
        for group in &mut self.queue {
            group.changes.retain(|(id, _)| !receipt.experiments.contains(id));
        }
        self.queue.retain(|group| !group.changes.is_empty());
        self.round.take_if(|round| self.queue.iter().all(|group| group.id != *round));
        receipt.experiments
    }

    pub(super) fn is_idle(&self) -> bool {
        self.writing.is_none() && self.queue.is_empty()
    }

    /// Whether the disk is so far behind that breeding must wait.
    pub(super) fn is_behind(&self, limits: &Limits) -> bool {
        self.unsaved_bytes.max(self.ended_bytes) >= limits.unsaved_bytes
    }

    pub(super) fn due(&self, limits: &Limits, now: Time) -> Option<Due> {
        if !self.is_idle() {
            // A stream of other groups must not keep running experiments from being saved.
            (self.round.is_none() && now >= self.last_round + 2 * limits.round)
                .then_some(Due::Round)
        } else if self.is_behind(limits) || now >= self.last_round + limits.round {
            Some(Due::Round)
        } else {
            (self.is_overdue || self.ended_bytes >= limits.ended_bytes).then_some(Due::EndedRuns)
        }
    }

    pub(super) fn begin_round(&mut self, now: Time) {
        (self.last_round, self.unsaved_bytes) = (now, 0);
    }

    pub(super) fn count_unsaved(&mut self, bytes: usize) {
        self.unsaved_bytes += bytes;
    }

    pub(super) fn hold(&mut self, id: u64, changes: Vec<Change>) {
        self.ended_bytes += changes.iter().map(Change::bytes).sum::<usize>();
        self.ended.entry(id).or_default().extend(changes);
    }

    /// Says that it holds changes of a run which was breeding during the last round.
    pub(super) fn hurry(&mut self) {
        self.is_overdue = !self.ended.is_empty();
    }

    pub(super) fn take_ended(&mut self, id: u64) -> Vec<Change> {
        let changes = self.ended.remove(&id).unwrap_or_default();
        self.is_overdue &= !self.ended.is_empty();
        self.ended_bytes -= changes.iter().map(Change::bytes).sum::<usize>();
        changes
    }

    /// Drops what it holds of an experiment that is no longer active, but for whole groups.
    pub(super) fn forget(&mut self, id: u64) {
        self.take_ended(id);
        self.saved_at.remove(&id);
    }

    pub(super) fn note_progress_saved(&mut self, id: u64, now: Time) {
        self.saved_at.insert(id, now);
    }

    /// Whether an experiment's progress should be saved though none of its runs has changed.
    pub(super) fn is_stale(&self, id: u64, now: Time) -> bool {
        self.saved_at.get(&id).is_none_or(|then| now >= *then + IDLE_ROUND)
    }

    /// Whether a client may have the experiment saved now.
    pub(super) fn is_rested(&self, id: u64, now: Time) -> bool {
        self.saved_at.get(&id).is_none_or(|then| now >= *then + CLIENTS_SHARE * self.last_took)
    }

    /// What saving one run has lately cost.
    pub(super) fn seconds_per_run(&self) -> f64 {
        self.seconds_per_run
    }

    /// How many transactions have succeeded, and the seconds that they took.
    pub(super) fn commits(&self) -> (u64, f64) {
        (self.commits, self.commit_seconds)
    }

    fn enqueue(&mut self, changes: Vec<(u64, Change)>, is_note: bool) -> WriteId {
        self.groups += 1;
        let id = WriteId(self.groups);
        self.queue.push_back(Group { id, changes, is_note });
        id
    }
}
