//! Applying `stop.time` to the runs.

use std::collections::BTreeSet;

use super::Reactor;
use crate::engine::catalogue::AfterWrite;
use crate::engine::effects::Effects;
use crate::store::Change;

impl<E: Effects> Reactor<E> {
    pub(super) fn apply_time_limits(&mut self) {
        let clocks = self.ledger.active().filter_map(|id| Some((id, self.ledger.clock(id)?)));
        let clocks = Vec::from_iter(clocks);
        if clocks.is_empty() {
            return;
        }
        let headway = self.runs.headway(&BTreeSet::from_iter(clocks.iter().map(|(id, _)| *id)));
        for (id, clock) in clocks {
            let allowance = self.ledger.allowance(id, headway[&id].runs);
            let unwanted =
                self.runs.allow(id, allowance, clock, |ticket| self.fleet.has_begun(ticket));
            self.fleet.cancel(&unwanted, self.now, &mut self.effects);
        }
    }

    pub(super) fn reload_if_pass_is_over(&mut self, id: u64) {
        let is_free = self.is_running() && self.is_free_to_close(id) && self.ledger.goes_on(id);
        // A lane that is still open awaits an audit.
        if is_free && self.ledger.is_pass_over(id) && self.admission.needs(id).next().is_none() {
            let (mut changes, progress) = self.gather_and_deactivate(id);
            changes.push((id, Change::Progress(progress.into())));
            self.await_write(id, changes, AfterWrite::ShowAndLoad, None);
        }
    }
}
