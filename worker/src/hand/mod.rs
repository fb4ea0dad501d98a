//! The batches in a worker's hand, which outlive the stream that they came on.

mod answered;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use evoherd_proto::v1::{self, work_request::Message as Request};
use evoherd_proto::{WORK_MESSAGE_BYTES, fingerprint};
use prost::Message;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::definition::Definition;
use crate::slots::{Done, Job, Slots};
use answered::Answered;

/// The room for unanswered batches in a Hello. The rest is for answered ones and for the offers.
const LISTED_BYTES: usize = WORK_MESSAGE_BYTES - 2 * answered::MOST_BYTES;
/// The tag and the length that go before each entry of the list.
const ENTRY_BYTES: usize = 5;

/// Dropping it stops every batch.
pub(crate) struct Hand<'a> {
    slots: &'a Slots,
    leaving: CancellationToken,
    done: (mpsc::Sender<Done>, mpsc::Receiver<Done>),
    /// The batches whose answer has not been sent, by id.
    open: BTreeMap<u64, Open>,
    answered: Answered,
    jobs: u64,
    last_work: Instant,
}

struct Open {
    serial: u64,
    withdrawn: DropGuard,
    /// It is `None` for a batch that is dropped when its stream breaks.
    listing: Option<Listing>,
    /// An answer that waits for a stream.
    answer: Option<Request>,
}

/// How a batch is named to a later stream. Its genomes are hashed only when that is needed.
enum Listing {
    Whole(Arc<v1::Batch>, Arc<Definition>),
    Hashed(v1::HeldBatch),
}

impl<'a> Hand<'a> {
    /// No batch starts once `leaving` is cancelled.
    pub(crate) fn new(slots: &'a Slots, count: u32, leaving: CancellationToken) -> Self {
        Self {
            slots,
            leaving,
            done: mpsc::channel(Slots::capacity(count)),
            open: BTreeMap::new(),
            answered: Answered::default(),
            jobs: 0,
            last_work: Instant::now(),
        }
    }

    pub(crate) fn leaving(&self) -> &CancellationToken {
        &self.leaving
    }

    pub(crate) fn unanswered(&self) -> impl ExactSizeIterator<Item = u64> {
        self.open.keys().copied()
    }

    pub(crate) fn holds_any(&self) -> bool {
        !self.open.is_empty() || !self.answered.is_empty()
    }

    /// Whether no slot has had work for that long. An answer that waits for a stream is no work.
    pub(crate) fn is_idle_for(&self, limit: Option<Duration>) -> bool {
        limit.is_some_and(|limit| self.last_work.elapsed() >= limit)
            && self.open.values().all(|open| open.answer.is_some())
    }

    /// Gives a batch to the slots, and says whether there was room for it.
    pub(crate) fn take(&mut self, batch: v1::Batch, definition: &Arc<Definition>) -> bool {
        self.jobs += 1;
        let (id, serial, withdrawn) = (batch.id, self.jobs, CancellationToken::new());
        let batch = Arc::new(batch);
        let listing =
            definition.key.is_some().then(|| Listing::Whole(batch.clone(), definition.clone()));
        let is_taken = self.slots.offer(Job {
            batch,
            definition: definition.clone(),
            arrived: Instant::now(),
            withdrawn: withdrawn.clone(),
            leaving: self.leaving.clone(),
            serial,
            done: self.done.0.clone(),
        });
        if is_taken {
            let withdrawn = withdrawn.drop_guard();
            self.open.insert(id, Open { serial, withdrawn, listing, answer: None });
        }
        is_taken
    }

    /// Stops a batch. Its slot still answers.
    pub(crate) fn withdraw(&mut self, id: u64) {
        if let Some(open) = self.open.get_mut(&id) {
            open.withdrawn.token().cancel();
            open.listing = None;
        }
    }

    pub(crate) async fn next_done(&mut self) -> Done {
        self.done.1.recv().await.expect("the hand keeps a sender")
    }

    /// Gives the answer to send, unless the batch has been dropped.
    pub(crate) fn hand_in(&mut self, done: Done) -> Option<Request> {
        self.finish(&done)?;
        let open = self.open.remove(&done.batch_id)?;
        self.remember(open.listing, &done.answer);
        Some(done.answer)
    }

    /// Notes that the coordinator has been heard, after this long.
    pub(crate) fn age_answers(&mut self, time: Duration) {
        self.answered.age(time);
    }

    /// The stream has broken. Only the batches that a Hello can list go on.
    pub(crate) fn detach(&mut self) {
        if !self.open.is_empty() {
            self.last_work = Instant::now();
        }
        let mut room = LISTED_BYTES;
        self.open.retain(|_, open| {
            let Some(held) = open.listing.as_ref().map(Listing::held) else { return false };
            let Some(left) = room.checked_sub(held.encoded_len() + ENTRY_BYTES) else {
                return false;
            };
            (room, open.listing) = (left, Some(Listing::Hashed(held)));
            true
        });
    }

    /// Keeps the slots' answers while there is no stream. Gives `None` if the worker is to leave.
    pub(crate) async fn work_during<T>(&mut self, wait: impl Future<Output = T>) -> Option<T> {
        let leaving = self.leaving.clone();
        let mut wait = std::pin::pin!(leaving.run_until_cancelled(wait));
        loop {
            tokio::select! {
                output = &mut wait => return output,
                done = self.next_done() => {
                    if let Some(open) = self.finish(&done) {
                        open.answer = Some(done.answer);
                    }
                }
            }
        }
    }

    /// The batches for a Hello: those in hand, and then those answered lately, the newest first.
    pub(crate) fn list(&self) -> Vec<v1::HeldBatch> {
        let open = self.open.values().filter_map(|open| open.listing.as_ref().map(Listing::held));
        open.chain(self.answered.newest_first().map(|(held, _)| held.clone())).collect()
    }

    /// A stream has opened. Gives every answer that it is owed.
    pub(crate) fn attach(&mut self) -> Vec<Request> {
        let again = self.answered.newest_first().map(|(_, scores)| Request::Scores(scores.clone()));
        let (again, mut answers) = (Vec::from_iter(again), Vec::new());
        for (_, open) in Vec::from_iter(self.open.extract_if(.., |_, open| open.answer.is_some())) {
            let Some(answer) = open.answer else { continue };
            self.remember(open.listing, &answer);
            answers.push(answer);
        }
        answers.extend(again);
        answers
    }

    /// Stops every batch, and forgets every answer.
    pub(crate) fn give_up(&mut self) {
        self.open.clear();
        self.answered = Answered::default();
    }

    /// The batch that a slot has ended, unless it has been dropped.
    fn finish(&mut self, done: &Done) -> Option<&mut Open> {
        let open = self.open.get_mut(&done.batch_id).filter(|open| open.serial == done.serial)?;
        self.last_work = Instant::now();
        Some(open)
    }

    fn remember(&mut self, listing: Option<Listing>, answer: &Request) {
        if let (Some(listing), Request::Scores(scores)) = (listing, answer)
            && Answered::is_worth_keeping(scores)
        {
            self.answered.keep(listing.held(), scores.clone());
        }
    }
}

impl Listing {
    fn held(&self) -> v1::HeldBatch {
        let (batch, definition) = match self {
            Self::Whole(batch, definition) => (batch, definition),
            Self::Hashed(held) => return held.clone(),
        };
        let seeds = batch.seeds.iter().copied().chain(std::iter::repeat(0));
        let simulations = batch.genomes.chunks_exact(definition.stride).zip(seeds);
        let hashes = simulations.flat_map(|(genome, seed)| fingerprint(genome, seed).to_le_bytes());
        v1::HeldBatch {
            batch_id: batch.id,
            problem_key: definition.key.clone().unwrap_or_default(),
            fingerprints: hashes.collect(),
        }
    }
}
