//! The engine's end of one worker's stream.

use std::collections::BTreeMap;

use evoherd_proto::v1::work_response::Message;
use evoherd_proto::v1::{self, Hello};
use evoherd_shared::experiment::Requirement;
use evoherd_shared::limits::MIB;
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;
use tonic::Status;

use super::open_problem::OpenProblem;
use crate::dispatch::{LaneId, Time};

/// A worker that has said hello.
pub(crate) struct Applicant {
    pub(crate) hello: Hello,
    pub(crate) offers: Vec<Requirement>,
    pub(crate) address: String,
    pub(crate) outbound: mpsc::Sender<Result<v1::WorkResponse, Status>>,
    /// Ends the stream when the engine lets go of the worker.
    pub(crate) _connected: DropGuard,
}

pub(super) struct Link {
    pub(super) worker: Applicant,
    pub(super) joined: Time,
    pub(super) simulations: u64,
    pub(super) slot_seconds: f64,
    /// The problems that it has been sent, each with the hashes of its files.
    known: BTreeMap<LaneId, Vec<String>>,
}

/// The worker's queue is full, or its stream has ended.
pub(super) struct Stuck;

impl Link {
    pub(super) fn new(worker: Applicant, joined: Time) -> Self {
        Self { worker, joined, simulations: 0, slot_seconds: 0.0, known: BTreeMap::new() }
    }

    pub(super) fn send(&self, message: Message) -> Result<(), Stuck> {
        self.worker.outbound.try_send(Ok(message.into())).map_err(|_| Stuck)
    }

    /// Sends a problem and its files, unless the worker has them.
    pub(super) fn introduce(&mut self, lane: LaneId, problem: &OpenProblem) -> Result<(), Stuck> {
        if self.known.contains_key(&lane) {
            return Ok(());
        }
        self.known.insert(lane, Vec::new());
        for (hash, content) in &problem.files {
            if !self.has_file(hash) {
                for start in (0..content.len().max(1)).step_by(MIB) {
                    let data = content.slice(start..content.len().min(start + MIB));
                    self.send(Message::FileChunk(v1::FileChunk { hash: hash.clone(), data }))?;
                }
            }
            self.known.entry(lane).or_default().push(hash.clone());
        }
        self.send(Message::Problem(problem.definition.clone()))
    }

    pub(super) fn forget(&mut self, lanes: &[LaneId]) -> Result<(), Stuck> {
        let mut forget = v1::Forget::default();
        for lane in lanes {
            if let Some(hashes) = self.known.remove(lane) {
                forget.problem_ids.push(lane.0);
                forget.file_hashes.extend(hashes.into_iter().filter(|hash| !self.has_file(hash)));
            }
        }
        if forget.problem_ids.is_empty() { Ok(()) } else { self.send(Message::Forget(forget)) }
    }

    fn has_file(&self, hash: &String) -> bool {
        self.known.values().any(|hashes| hashes.contains(hash))
    }
}
