//! What the dispatcher is told, and what it asks for.

use std::time::Duration;

use evoherd_shared::experiment::Need;
use evoherd_shared::scores::{Columns, ScoreTable};

use super::{BatchId, Job, LaneId, Offer, Packed, Span, TicketId, Time, Witness, WorkerId};

/// Names a problem of an experiment across restarts of the coordinator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ProblemKey {
    /// It is the same for all problems of one experiment.
    pub(crate) experiment: u64,
    pub(crate) problem: u64,
}

pub(crate) struct LaneSetup {
    pub(crate) experiment: u64,
    pub(crate) need: Need,
    pub(crate) key: ProblemKey,
    pub(crate) columns: Columns,
    /// The most genomes that its simulator takes in one call, if it takes lists.
    pub(crate) request_size: Option<usize>,
    /// Whether a simulation may run on two workers at once.
    pub(crate) allows_copies: bool,
    /// What one simulation adds to a batch.
    pub(crate) simulation_bytes: usize,
    /// The problem's files, which go to a worker ahead of its first batch.
    pub(crate) file_bytes: usize,
    /// No work goes out before then, so that workers can first say what they are still running.
    pub(crate) opens_at: Time,
    /// The first score that the problem ever had, if the store has kept it.
    pub(crate) reference: Option<Witness>,
    /// Whether a client made the experiment active. If it has a reference, its script may have been
    /// edited since.
    pub(crate) is_asked_for: bool,
    /// Whether any of the experiment's problems has had a score.
    pub(crate) has_scored: bool,
}

/// A worker that has said hello.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Greeting {
    pub(crate) name: String,
    pub(crate) slots: usize,
    pub(crate) offer: Offer,
    /// Whether it goes on simulating when its stream breaks.
    pub(crate) may_return: bool,
    /// Whether it says which batches have arrived.
    pub(crate) sends_receipts: bool,
}

/// A batch that a worker has kept from an earlier stream.
pub(crate) struct Held {
    pub(crate) batch: BatchId,
    pub(crate) key: ProblemKey,
    /// There is one for each genome with its seed.
    pub(crate) fingerprints: Vec<u128>,
}

/// A worker's answer to a batch.
pub(crate) struct Answer {
    pub(crate) scores: ScoreTable,
    /// There is one for each failed row, in order.
    pub(crate) failures: Vec<Failure>,
    pub(crate) waited: Duration,
    pub(crate) busy: Duration,
}

pub(crate) struct Failure {
    pub(crate) position: u32,
    pub(crate) message: String,
    /// The worker knows that the genome cannot be the cause.
    pub(crate) is_machine_fault: bool,
}

/// What an answer was for.
#[derive(Debug, PartialEq)]
pub(crate) struct Accepted {
    pub(crate) lane: LaneId,
    /// The jobs that it is the first to score.
    pub(crate) scored: Vec<Scored>,
    pub(crate) sent_at: Time,
    pub(crate) is_witness: bool,
    /// Whether another worker was given the same jobs.
    pub(crate) has_twin: bool,
    /// The first of the jobs that it has failed.
    pub(crate) failed: Vec<FailedJob>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct FailedJob {
    pub(crate) ticket: TicketId,
    pub(crate) genome: Vec<u8>,
    pub(crate) seed: u32,
    /// How often it has failed, less the failures that were found to be a machine's.
    pub(crate) tries: u32,
    /// Its place among the answer's failures.
    pub(crate) place: usize,
}

/// Jobs whose scores are consecutive rows of an answer.
#[derive(Debug, PartialEq)]
pub(crate) struct Scored {
    pub(crate) span: Span,
    pub(crate) first_row: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a batch of {sent} genomes was answered with {answered} scores")]
pub(crate) struct WrongSize {
    pub(super) sent: usize,
    pub(super) answered: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Command {
    /// A witness has no spans.
    Send {
        worker: WorkerId,
        batch: BatchId,
        lane: LaneId,
        spans: Vec<Span>,
        packed: Packed,
    },
    Withdraw {
        worker: WorkerId,
        batch: BatchId,
    },
    /// The worker has fallen silent or has not come back, and has been removed.
    Remove {
        worker: WorkerId,
    },
    /// The simulation has failed. Unless that `is_confirmed`, so has all the lane's work, with no
    /// witness to say why.
    GiveUp {
        lane: LaneId,
        job: Job,
        message: String,
        is_confirmed: bool,
    },
    /// Jobs have their scores from a batch of an earlier stream.
    HandedIn {
        lane: LaneId,
        scored: Vec<Scored>,
        scores: ScoreTable,
        /// The slot seconds that they took.
        busy: f64,
    },
    /// Failed simulations were queued again.
    Retried {
        lane: LaneId,
        count: u32,
    },
    /// Simulations that are late on this worker were sent to another too.
    Copied {
        worker: WorkerId,
        batch: BatchId,
        lane: LaneId,
        count: u32,
    },
    /// A batch was lost, and queued again.
    Lost {
        worker: WorkerId,
        batch: BatchId,
        lane: LaneId,
        count: u32,
        sent_at: Time,
    },
    Sick {
        worker: WorkerId,
        lane: LaneId,
        cause: String,
    },
    Well {
        worker: WorkerId,
        lane: LaneId,
    },
    /// The problem has its first score, against which later builds can be checked.
    KeepReference {
        lane: LaneId,
        witness: Witness,
    },
    /// A failure was confirmed by nothing better than answers of "infeasible".
    BlamedWithoutScore {
        lane: LaneId,
    },
    /// A failure was confirmed while every new genome failed, and only witnesses scored.
    BlamedInARow {
        lane: LaneId,
    },
    /// A witness did not score as before. `new_score` is its score, or why it has none.
    Disagreement {
        worker: WorkerId,
        lane: LaneId,
        witness: Witness,
        new_score: Result<ScoreTable, String>,
    },
}
