//! When changes go to the store, and what happens if it refuses them.

use std::time::Duration;

use evoherd_shared::status::{Progress, State};

use super::reactor::Reactor;
use super::saver::{Group, Unwritten};
use crate::store::{Change, StoreError};

/// A little under a second, so that with the write itself no score is unsaved for longer.
const ROUND: Duration = Duration::from_millis(800);
/// History beyond this is saved early, and breeding waits if the disk is that far behind.
const UNSAVED_BYTES: usize = 16 << 20;
/// Ended runs are saved as they come, so that an experiment's end does not wait for them all.
const ENDED_BYTES: usize = 256 << 10;
/// How often an experiment is saved in which only the time has changed.
const IDLE_ROUND: Duration = Duration::from_secs(60);

impl Reactor {
    pub(super) fn save_if_due(&mut self) {
        let overfull = self.saver.unsaved_bytes.max(self.saver.ended_bytes) >= UNSAVED_BYTES;
        // The fault has been dealt with: its experiments are paused.
        let _ = self.settle(overfull);
        let group = if self.saver.is_busy() {
            return;
        } else if overfull || self.now() >= self.saver.last_round + ROUND {
            self.gather(None, false)
        } else if self.saver.ended_bytes >= ENDED_BYTES {
            self.saver.ended_bytes = 0;
            let ended =
                self.active.iter_mut().map(|(id, experiment)| (*id, &mut experiment.unsaved));
            ended
                .flat_map(|(id, changes)| changes.drain(..).map(move |change| (id, change)))
                .collect()
        } else {
            return;
        };
        if !group.is_empty() {
            self.saver.write(group);
        }
    }

    /// Saves one active experiment or all, and waits for the disk.
    pub(super) fn save_now(&mut self, only: Option<u64>) -> Result<(), StoreError> {
        let earlier = self.settle(true);
        let group = self.gather(only, true);
        self.commit(group)?;
        // If the earlier write was the end of this experiment, the caller must hear of it.
        if only.is_some_and(|id| self.active.contains_key(&id)) { Ok(()) } else { earlier }
    }

    /// Writes changes, and waits for the disk.
    pub(super) fn commit(&mut self, group: Group) -> Result<(), StoreError> {
        let _ = self.settle(true);
        if !group.is_empty() {
            self.saver.write(group);
        }
        self.settle(true)
    }

    fn gather(&mut self, only: Option<u64>, exact: bool) -> Group {
        let (now, mut group) = (self.now(), Group::new());
        if only.is_none() {
            (self.saver.last_round, self.saver.unsaved_bytes, self.saver.ended_bytes) = (now, 0, 0);
        }
        self.measure();
        for (&id, experiment) in
            self.active.iter_mut().filter(|(id, _)| only.is_none_or(|only| only == **id))
        {
            let mut changes = std::mem::take(&mut experiment.unsaved);
            for lane in experiment.lanes.values() {
                for run in self
                    .problems
                    .get_mut(lane)
                    .into_iter()
                    .flat_map(|problem| problem.runs.iter_mut().flatten())
                {
                    run.save(self.saver.seconds_per_run(), &mut changes);
                }
            }
            if exact
                || !changes.is_empty()
                || experiment.saved_at.is_none_or(|then| now >= then + IDLE_ROUND)
            {
                experiment.saved_at = Some(now);
                changes.push(Change::Progress(experiment.progress.clone()));
            }
            group.extend(changes.into_iter().map(|change| (id, change)));
        }
        group
    }

    /// Takes the result of the group being written. If it failed, its experiments fall back to
    /// what the store holds, and pause there.
    fn settle(&mut self, wait: bool) -> Result<(), StoreError> {
        match self.saver.result(wait) {
            None => Ok(()),
            Some(Ok(took)) => {
                self.totals.commits += 1;
                self.totals.commit_seconds += took.as_secs_f64();
                Ok(())
            }
            Some(Err(Unwritten { experiments, error })) => {
                tracing::error!(%error, "cannot save");
                let stored = self.reader.experiments().unwrap_or_default();
                let mut notes = Group::new();
                for id in experiments {
                    let Some(live) = self.deactivate(id) else { continue };
                    let progress =
                        stored.iter().find(|progress| progress.id == id).cloned().unwrap_or(live);
                    let message =
                        format!("{error}; nothing stored is harmed, so make room and resume it");
                    let paused = Progress { state: State::Paused, message, ..progress };
                    notes.push((id, Change::Progress(paused.clone())));
                    self.announce(paused);
                }
                // There may be room for this much. If not, a restart tries the runs again.
                let _ = self.commit(notes);
                Err(error)
            }
        }
    }
}
