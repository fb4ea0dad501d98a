//! The engine's end of one worker's stream.

use std::collections::BTreeMap;

use evoherd_proto::v1;
use evoherd_proto::v1::work_response::Message;
use evoherd_shared::limits::MIB;

use super::Applicant;
use crate::dispatch::{LaneId, ProblemKey, Time, WorkerId};
use crate::engine::built_problem::BuiltProblem;
use crate::engine::effects::{Effects, Stuck};

pub(super) struct Link {
    id: WorkerId,
    pub(super) worker: Applicant,
    pub(super) joined: Time,
    pub(super) simulations: u64,
    pub(super) slot_seconds: f64,
    pub(super) failed_tries: u64,
    /// How many times as long as is usual it took, when that was last known.
    pub(super) slowness: Option<f64>,
    /// Why its stream has ended, if it has no stream.
    pub(super) broken_by: Option<String>,
    /// The problems that its stream has been sent, each with the hashes of its files.
    known: BTreeMap<LaneId, Vec<String>>,
}

impl Link {
    pub(super) fn new(id: WorkerId, worker: Applicant, joined: Time) -> Self {
        Self {
            id,
            worker,
            joined,
            simulations: 0,
            slot_seconds: 0.0,
            failed_tries: 0,
            slowness: None,
            broken_by: None,
            known: BTreeMap::new(),
        }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.broken_by.is_none()
    }

    pub(super) fn disconnect(&mut self, cause: &str) {
        self.broken_by = Some(cause.to_owned());
        self.known.clear();
    }

    /// The old stream may not be known to have ended yet.
    pub(super) fn reconnect(&mut self, worker: Applicant) {
        (self.worker, self.broken_by) = (worker, None);
        self.known.clear();
    }

    /// Sends a problem and its files, unless the worker has them.
    pub(super) fn introduce(
        &mut self,
        lane: LaneId,
        key: ProblemKey,
        problem: &BuiltProblem,
        effects: &mut impl Effects,
    ) -> Result<(), Stuck> {
        if self.known.contains_key(&lane) {
            return Ok(());
        }
        for (hash, content) in problem.files.iter().filter(|(hash, _)| !self.has_file(hash)) {
            for start in (0..content.len().max(1)).step_by(MIB) {
                let data = content.slice(start..content.len().min(start + MIB));
                let chunk = v1::FileChunk { hash: hash.clone(), data };
                effects.send(self.id, Message::FileChunk(chunk))?;
            }
        }
        self.known.insert(lane, problem.files.keys().cloned().collect());
        let key = super::heard::write_key(key).into();
        let definition = v1::Problem { id: lane.0, key, ..problem.definition.clone() };
        effects.send(self.id, Message::Problem(definition))
    }

    pub(super) fn forget(
        &mut self,
        lanes: &[LaneId],
        effects: &mut impl Effects,
    ) -> Result<(), Stuck> {
        let mut forget = v1::Forget::default();
        for lane in lanes {
            if let Some(hashes) = self.known.remove(lane) {
                forget.problem_ids.push(lane.0);
                forget.file_hashes.extend(hashes.into_iter().filter(|hash| !self.has_file(hash)));
            }
        }
        if forget.problem_ids.is_empty() {
            return Ok(());
        }
        effects.send(self.id, Message::Forget(forget))
    }

    fn has_file(&self, hash: &String) -> bool {
        self.known.values().any(|hashes| hashes.contains(hash))
    }
}
