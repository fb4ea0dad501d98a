//! Names for jobs.

use super::TicketId;

/// Consecutive jobs of one ticket.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Span {
    pub(crate) ticket: TicketId,
    pub(crate) start: u32,
    pub(crate) count: u32,
    /// How often a worker was lost while it ran them.
    pub(super) losses: u8,
}

/// One simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub(crate) ticket: TicketId,
    pub(crate) index: u32,
}

impl Span {
    /// A ticket's first jobs.
    pub(crate) fn leading(ticket: TicketId, count: u32) -> Self {
        Self { ticket, start: 0, count, losses: 0 }
    }

    pub(super) fn of(job: Job, losses: u8) -> Self {
        Self { ticket: job.ticket, start: job.index, count: 1, losses }
    }

    pub(crate) fn jobs(self) -> impl Iterator<Item = Job> {
        (self.start..self.start + self.count).map(move |index| Job { ticket: self.ticket, index })
    }

    pub(super) fn first(self) -> Job {
        Job { ticket: self.ticket, index: self.start }
    }

    /// Takes up to `count` simulations off the front.
    pub(super) fn split_off(&mut self, count: u32) -> Self {
        let front = Self { count: count.min(self.count), ..*self };
        self.start += front.count;
        self.count -= front.count;
        front
    }
}
