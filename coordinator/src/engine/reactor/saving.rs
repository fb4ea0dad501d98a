//! Gathering what has changed, for the saver.

use std::collections::{BTreeMap, BTreeSet};

use evoherd_shared::status::State;

use super::{Life, Reactor};
use crate::Mode;
use crate::engine::effects::Effects;
use crate::engine::saver::Due;
use crate::store::Change;

impl<E: Effects> Reactor<E> {
    pub(super) fn save_if_due(&mut self) {
        let mut changes = Vec::new();
        match self.saver.due(&self.setup.limits, self.now) {
            None => {}
            Some(Due::Round) => {
                self.saver.begin_round(self.now);
                let round = self.gather(&self.ledger.active().collect(), false);
                if !round.is_empty() {
                    self.saver.write_round(round);
                }
            }
            Some(Due::EndedRuns) => {
                for id in self.ledger.active() {
                    changes.extend(self.saver.take_ended(id).into_iter().map(|each| (id, each)));
                }
            }
        }
        if !changes.is_empty() {
            self.saver.write(changes);
        }
    }

    /// Gives the saver all that is left. An embedded coordinator pauses its experiment.
    pub(super) fn save_for_stop(&mut self) {
        let Life::Stopping = self.life else { return };
        if self.setup.mode == Mode::Embedded {
            if self.catalogue.claimants().any(|id| self.catalogue.awaited(id).is_some()) {
                return;
            }
            if let Some(id) = self.served.filter(|id| self.ledger.is_active(*id)) {
                self.close(id, State::Paused, String::new(), None);
            }
        }
        let changes = self.gather(&self.ledger.active().collect(), true);
        if !changes.is_empty() {
            self.saver.write(changes);
        }
        self.life = Life::Saving(None);
    }

    /// All that the store lacks of one active experiment, with its progress.
    pub(super) fn gather_one(&mut self, id: u64) -> Vec<(u64, Change)> {
        self.gather(&BTreeSet::from([id]), true)
    }

    /// What the store lacks of these experiments' runs, ended or not.
    pub(super) fn gather_runs(&mut self, ids: &BTreeSet<u64>) -> BTreeMap<u64, Vec<Change>> {
        let mut changes = ids.iter().map(|id| (*id, self.saver.take_ended(*id))).collect();
        self.runs.save(self.saver.seconds_per_run(), &mut changes);
        changes
    }

    /// Unless it must be `exact`, it leaves out the runs that are breeding, and an experiment in which
    /// only the time has changed.
    fn gather(&mut self, ids: &BTreeSet<u64>, exact: bool) -> Vec<(u64, Change)> {
        if exact {
            self.recall_turns();
        }
        let mut group = Vec::new();
        for ((id, changes), progress) in self.gather_runs(ids).into_iter().zip(self.measure(ids)) {
            if exact || !changes.is_empty() || self.saver.is_stale(id, self.now) {
                self.saver.note_progress_saved(id, self.now);
                let changes = changes.into_iter().chain([Change::Progress(progress.into())]);
                group.extend(changes.map(|change| (id, change)));
            }
        }
        group
    }
}
