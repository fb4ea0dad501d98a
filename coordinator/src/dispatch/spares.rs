//! Real jobs that serve as evidence, so that a generation's end needs no witness.
//!
//! A spare is a job that its run will ask for next, if the genomes that it waits for do fail. It
//! shows that a worker is well as a witness does. It goes out only in place of one, so a wrong guess
//! wastes little more than the witness would have.

use super::evidence::Evidence;
use super::health::Health;
use super::{Dispatcher, Job, LaneId, Ticket, TicketId, Time, WorkerId};

/// A worker gets a witness once this many spares in a row have failed on it or been infeasible.
const SPARES_IN_VAIN: u32 = 3;

impl Dispatcher {
    /// The tickets that wait only for evidence, in lanes that have no real work to give as such.
    pub(crate) fn short_of_spares(&self) -> Vec<(LaneId, TicketId)> {
        let lanes = self.troubled.iter().map(|id| (*id, &self.lanes[id])).filter(|(_, lane)| {
            lane.queued == 0 && lane.spares.is_empty() && lane.evidence.expects_bad_genomes()
        });
        let parked =
            lanes.flat_map(|(id, lane)| lane.parked.keys().map(move |job| (id, job.ticket)));
        let mut tickets = Vec::from_iter(parked);
        tickets.dedup();
        tickets.retain(|(_, ticket)| self.awaits_only_evidence(*ticket));
        tickets
    }

    /// Whether every unsettled job of an open ticket has failed and is parked.
    pub(crate) fn awaits_only_evidence(&self, ticket: TicketId) -> bool {
        let open = &self.tickets[ticket];
        let [first, last] = [0, u32::MAX].map(|index| Job { ticket, index });
        self.lanes[&open.lane].parked.range(first..=last).count() == open.unsettled as usize
    }

    /// Opens a ticket whose jobs go out only as checks, until it is released.
    pub(crate) fn open_spares(&mut self, lane: LaneId, ticket: Ticket) -> TicketId {
        let spares = self.add_ticket(lane, ticket);
        self.lane(lane).spares.push(spares);
        spares.ticket
    }

    /// Queues what is left of a ticket of spares, which its run has now asked for.
    pub(crate) fn release_spares(&mut self, ticket: TicketId) {
        let id = self.tickets[ticket].lane;
        let left = self.lane(id).spares.extract_if(.., |span| span.ticket == ticket).next();
        if let Some(work) = left {
            self.queue_work(id, work);
        }
    }

    /// Checks a worker with a spare. With none left it waits, since those that are out will bring more.
    pub(super) fn check_with_spare(&mut self, worker: WorkerId, id: LaneId, now: Time) {
        let spares = &mut self.lane(id).spares;
        let Some(spare) = spares.first_mut().map(|span| span.split_off(1)) else { return };
        spares.retain(|rest| rest.count > 0);
        let batch = self.lease_work(worker, id, vec![spare], false, now);
        let health = self.lane(id).healths.entry(worker);
        (health.check, health.spares_in_vain) = (Some(batch), health.spares_in_vain + 1);
    }
}

impl Health {
    /// Whether it is probably well, so that real work will show as much.
    pub(super) fn suits_spare(&self, evidence: &Evidence) -> bool {
        // Where machines do fail, a witness must go out before a brief outage can pass unseen.
        let most = if evidence.is_unreliable { 1 } else { SPARES_IN_VAIN };
        self.sickness.is_none() && !self.has_long_streak() && self.spares_in_vain < most
    }
}
