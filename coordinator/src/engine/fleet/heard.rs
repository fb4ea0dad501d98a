//! What workers say, checked and in the engine's own types. That is done before the engine's thread.

use std::collections::BTreeSet;
use std::time::Duration;

use evoherd_proto::v1::{self, work_request::Message};
use evoherd_shared::scores::ScoreTable;

use crate::dispatch::{Answer, BatchId, Failure, Offer};

/// A worker that has said hello.
pub(crate) struct Applicant {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) address: String,
    pub(crate) slots: u32,
    pub(super) evaluators: Vec<String>,
    pub(super) offer: Offer,
}

pub(crate) enum Heard {
    /// It lists every batch that the worker holds.
    Heartbeat(BTreeSet<BatchId>),
    Scores {
        batch: BatchId,
        slot: u32,
        scores: ScoreTable,
        answer: Answer,
    },
    Returned(BatchId),
    Drain,
}

impl Applicant {
    /// Fails with the reason that the greeting is refused.
    pub(crate) fn new(hello: v1::Hello, address: String) -> Result<Self, String> {
        let requirements = hello.offers()?;
        let v1::Hello { name, version, slots, evaluators, features, .. } = hello;
        let offer = Offer { requirements, features: features.into_iter().collect() };
        Ok(Self { name, version, address, slots, evaluators, offer })
    }
}

impl TryFrom<Message> for Heard {
    type Error = String;

    fn try_from(message: Message) -> Result<Self, String> {
        match message {
            Message::Hello(_) => Err("a stream has one Hello".to_owned()),
            Message::Heartbeat(heartbeat) => {
                Ok(Self::Heartbeat(heartbeat.batch_ids.into_iter().map(BatchId).collect()))
            }
            Message::Returned(returned) => Ok(Self::Returned(BatchId(returned.batch_id))),
            Message::Received(_) => Ok(Self::Heartbeat(BTreeSet::new())),
            Message::Drain(_) => Ok(Self::Drain),
            Message::Scores(mut message) => {
                let scores = message.normalise()?;
                let failures = message.failures.into_iter().map(|failure| Failure {
                    position: failure.index,
                    message: failure.message,
                    never_answered: failure.never_answered,
                });
                let answer = Answer {
                    count: scores.len(),
                    failures: failures.collect(),
                    waited: Duration::from_nanos(message.waited_nanos),
                    busy: Duration::from_nanos(message.busy_nanos),
                };
                Ok(Self::Scores {
                    batch: BatchId(message.batch_id),
                    slot: message.slot,
                    scores,
                    answer,
                })
            }
        }
    }
}
