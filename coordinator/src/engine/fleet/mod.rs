//! The workers: what they say, what the dispatcher wants said to them, and what comes of it.

mod commands;
mod heard;
mod link;
mod news;
mod scores;
mod timeline;
mod trace;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evoherd_proto::v1::{self, work_response::Message};
use evoherd_shared::scores::{ScoreTable, Status as RowStatus};
use tonic::Status;

pub(crate) use heard::{Applicant, Heard};
pub(super) use news::{News, Report, Trip};
pub use timeline::{Bar, BarKind, Timeline, TimelineWorker};
pub(super) use trace::Asker;
pub(super) use views::Trouble;

use super::built_problem::BuiltProblem;
use super::effects::Effects;
use crate::dispatch::{
    Capacity, Dispatcher, LaneId, LaneSetup, ProblemKey, Ticket, TicketId, Time, WorkerId,
};
use crate::store::Witness;
use link::Link;
use scores::Scores;
use timeline::Recorder;
use trace::Tracer;

/// How many of one batch's failures are looked at for a new cause.
const CAUSES_IN_BATCH: usize = 16;

/// Each function that takes effects carries out the dispatcher's commands before it returns.
#[derive(Default)]
pub(super) struct Fleet {
    dispatcher: Dispatcher,
    links: BTreeMap<WorkerId, Link>,
    /// The workers that may come back on a new stream, by their instance.
    instances: BTreeMap<u64, WorkerId>,
    lanes: BTreeMap<LaneId, OpenLane>,
    reports: Vec<Report>,
    recorder: Recorder,
    tracer: Tracer,
    /// How many streams have been ended, for whatever reason.
    disconnections: u64,
    batches: u64,
    lost_batches: u64,
    lost_workers: u64,
}

struct OpenLane {
    experiment: u64,
    key: ProblemKey,
    problem: Arc<BuiltProblem>,
    /// The workers that there has been a warning about.
    disagreeing: BTreeSet<WorkerId>,
    /// Whether a worker of a later release than the first has called a genome infeasible.
    has_infeasible: bool,
    /// The name of a worker of the first release that has been given work, until it is warned of.
    first_release: Option<String>,
}

impl Fleet {
    pub(super) fn capacity(&self) -> &Capacity {
        self.dispatcher.capacity()
    }

    pub(super) fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    pub(super) fn next_wake(&self) -> Option<Time> {
        self.dispatcher.next_wake()
    }

    pub(super) fn awaits_audit(&self, lane: LaneId) -> bool {
        self.dispatcher.awaits_audit(lane)
    }

    pub(super) fn open_lane(&mut self, lane: LaneId, setup: LaneSetup, problem: Arc<BuiltProblem>) {
        let LaneSetup { experiment, key, .. } = setup;
        self.dispatcher.open_lane(lane, setup);
        self.lanes.insert(
            lane,
            OpenLane {
                experiment,
                key,
                problem,
                disagreeing: BTreeSet::new(),
                has_infeasible: false,
                first_release: None,
            },
        );
    }

    /// `tickets` are all that the lanes' runs were waiting for. Nothing more is reported of them.
    pub(super) fn close_lanes(
        &mut self,
        lanes: &[LaneId],
        mut tickets: Vec<TicketId>,
        now: Time,
        effects: &mut impl Effects,
    ) {
        // A ticket has closed by itself if its last news is still among the reports.
        tickets.retain(|ticket| self.dispatcher.is_open(*ticket));
        self.dispatcher.cancel(&tickets);
        for lane in lanes {
            self.dispatcher.close_lane(*lane);
            self.lanes.remove(lane);
        }
        self.reports.retain(|report| self.lanes.contains_key(&report.lane));
        self.apply_commands(now, effects);
        let links = self.links.iter_mut();
        let stuck =
            links.filter_map(|(id, link)| link.forget(lanes, effects).is_err().then_some(*id));
        for id in Vec::from_iter(stuck) {
            self.drop_stuck(id, now, effects);
        }
        self.apply_commands(now, effects);
    }

    pub(super) fn open_ticket(
        &mut self,
        lane: LaneId,
        ticket: Ticket,
        asker: Asker,
        now: Time,
    ) -> TicketId {
        let jobs = ticket.jobs();
        let id = self.dispatcher.open_ticket(lane, ticket);
        self.tracer.sample(id, asker, jobs, now);
        id
    }

    /// For a cohort, whose ticket is no one run's generation.
    pub(super) fn open_untraced_ticket(&mut self, lane: LaneId, ticket: Ticket) -> TicketId {
        self.dispatcher.open_ticket(lane, ticket)
    }

    /// As [`Dispatcher::open_spares`].
    pub(super) fn open_spares(
        &mut self,
        lane: LaneId,
        ticket: Ticket,
        asker: Asker,
        now: Time,
    ) -> TicketId {
        let jobs = ticket.jobs();
        let id = self.dispatcher.open_spares(lane, ticket);
        self.tracer.sample(id, asker, jobs, now);
        id
    }

    pub(super) fn release_spares(&mut self, ticket: TicketId) {
        self.dispatcher.release_spares(ticket);
    }

    pub(super) fn short_of_spares(&self) -> Vec<(LaneId, TicketId)> {
        self.dispatcher.short_of_spares()
    }

    pub(super) fn awaits_only_evidence(&self, ticket: TicketId) -> bool {
        self.dispatcher.awaits_only_evidence(ticket)
    }

    /// Whether any of a ticket's jobs has gone to a worker.
    pub(super) fn has_begun(&self, ticket: TicketId) -> bool {
        self.dispatcher.has_begun(ticket)
    }

    pub(super) fn cancel(&mut self, tickets: &[TicketId], now: Time, effects: &mut impl Effects) {
        self.dispatcher.cancel(tickets);
        self.apply_commands(now, effects);
    }

    /// Takes a score that a restored run has brought, if the lane has none to judge workers by.
    pub(super) fn inherit_witness(
        &mut self,
        lane: LaneId,
        witness: Witness,
        now: Time,
        effects: &mut impl Effects,
    ) {
        if self.dispatcher.lacks_witness(lane) {
            self.dispatcher.inherit_witness(lane, witness, now);
            self.apply_commands(now, effects);
        }
    }

    /// The worker that an applicant is, if it is only on a new stream.
    pub(super) fn recognise(&self, applicant: &Applicant) -> Option<WorkerId> {
        let id = *self.instances.get(&applicant.instance?)?;
        self.dispatcher.recognises(id, &applicant.greeting).then_some(id)
    }

    /// `id` is new, or what [`Fleet::recognise`] gave.
    pub(super) fn handle_join(
        &mut self,
        id: WorkerId,
        mut applicant: Applicant,
        now: Time,
        effects: &mut impl Effects,
    ) {
        let (held, greeting) = (std::mem::take(&mut applicant.held), applicant.greeting.clone());
        let (name, slots, address) = (&greeting.name, greeting.slots, &applicant.address);
        if let Some(link) = self.links.get_mut(&id) {
            tracing::info!(worker = id.0, name, address, batches = held.len(), "a worker is back");
            link.reconnect(applicant);
            self.dispatcher.handle_reconnect(id, held, now);
        } else {
            tracing::info!(worker = id.0, name, slots, address, "a worker joined");
            self.recorder.join(id, name, slots as u32, now);
            self.instances.extend(applicant.instance.map(|instance| (instance, id)));
            self.links.insert(id, Link::new(id, applicant, now));
            self.dispatcher.handle_join(id, greeting, held, now);
        }
        let welcome = Message::Welcome(v1::Welcome { worker_id: id.0, keeps_held: true });
        if effects.send(id, welcome).is_err() {
            self.drop_stuck(id, now, effects);
        }
        self.apply_commands(now, effects);
    }

    pub(super) fn handle_message(
        &mut self,
        id: WorkerId,
        heard: Heard,
        now: Time,
        effects: &mut impl Effects,
    ) {
        match heard {
            Heard::Heartbeat { held, last_received } => {
                self.dispatcher.handle_heartbeat(id, &held, last_received, now);
            }
            Heard::Received(batch) => self.dispatcher.handle_receipt(id, batch, now),
            Heard::Sending => self.dispatcher.handle_sending(id, now),
            Heard::Returned(batch) => {
                if self.dispatcher.worker(id).is_some_and(|own| own.lane_of(batch).is_some()) {
                    self.tracer.end_trip(batch, "returned");
                }
                self.dispatcher.handle_batch_returned(id, batch, now);
            }
            Heard::Drain => self.dispatcher.handle_drain(id),
            Heard::Scores(scores) => {
                if let Err(fault) = self.take_scores(id, scores, now) {
                    self.disconnect(id, Some(fault), effects);
                    self.dispatcher.handle_departure(id, now);
                    self.remove(id, true, now);
                }
            }
        }
        self.apply_commands(now, effects);
    }

    pub(super) fn handle_break(&mut self, id: WorkerId, now: Time, effects: &mut impl Effects) {
        self.break_stream(id, None, now, effects);
        self.apply_commands(now, effects);
    }

    /// `active` gives the [`ProblemKey::experiment`] of each experiment that is or will soon be active.
    pub(super) fn handle_tick(
        &mut self,
        active: impl Iterator<Item = u64>,
        now: Time,
        effects: &mut impl Effects,
    ) {
        if self.dispatcher.has_claims() {
            self.dispatcher.keep_claims_of(&active.collect());
        }
        self.dispatcher.handle_tick(now);
        self.apply_commands(now, effects);
        self.recorder.forget_old(now);
    }

    /// Gives queued work to the slots that can take it.
    pub(super) fn assign(&mut self, now: Time, effects: &mut impl Effects) {
        loop {
            let disconnections = self.disconnections;
            self.dispatcher.assign(now);
            self.apply_commands(now, effects);
            // A worker that was found stuck has left work for the others.
            if self.disconnections == disconnections {
                return;
            }
        }
    }

    #[cfg(test)]
    pub(super) fn dispatcher(&self) -> &Dispatcher {
        &self.dispatcher
    }

    fn take_scores(&mut self, id: WorkerId, mut scores: Scores, now: Time) -> Result<(), Status> {
        let batch = scores.batch;
        // A batch of an earlier stream has no lane yet, and is fitted when it is matched to one.
        let lane = self.dispatcher.worker(id).and_then(|worker| worker.lane_of(batch));
        if let Some(open) = lane.and_then(|lane| self.lanes.get(&lane)) {
            scores.fit_to(&*open.problem.problem);
        }
        let Scores { slot, answer, warnings, tip, .. } = scores;
        let accepted = self.dispatcher.handle_answer(id, batch, &answer, now);
        let accepted = accepted.map_err(|fault| Status::invalid_argument(fault.to_string()))?;
        let Some(accepted) = accepted else { return Ok(()) };
        self.tracer.answer(batch, &answer);
        let away = now.saturating_sub(accepted.sent_at).as_secs_f64();
        let busy = answer.busy.as_secs_f64().min(away);
        let waited = answer.waited.as_secs_f64().min(away - busy);
        let (lane, end) = (accepted.lane, now.as_secs_f64());
        let bar = Bar {
            slot,
            start: end - busy,
            end,
            busy,
            experiment: self.lanes[&lane].experiment,
            batches: 1,
            simulations: answer.scores.len() as u64,
            kind: if answer.failures.is_empty() { BarKind::Done } else { BarKind::Failed },
        };
        self.recorder.add(id, bar);
        let notices = warnings.into_iter().map(News::WorkersWarning).chain(tip.map(News::Tip));
        notices.for_each(|news| self.report(lane, news));
        let link = self.links.get_mut(&id).expect("a worker with a lease has a link");
        let open = &self.lanes[&lane];
        link.slot_seconds += busy;
        link.failed_tries += answer.failures.len() as u64;
        link.slowness = self.dispatcher.slowness(id, open.experiment);
        for failed in &accepted.failed {
            let message = &answer.failures[failed.place].message;
            self.tracer.fail(
                failed,
                &link.worker.greeting.name,
                message,
                &*open.problem.problem,
                now,
            );
        }
        if accepted.is_witness {
            self.report(lane, News::Witnessed(busy));
            return Ok(());
        }
        let simulations = (answer.scores.len() - answer.failures.len()) as u64;
        link.simulations += simulations;
        let first_scores = || accepted.scored.iter().map(|each| u64::from(each.span.count)).sum();
        let simulations = if accepted.has_twin { first_scores() } else { simulations };
        self.note_release(id, lane, &answer.scores);
        if !answer.failures.is_empty() {
            let messages =
                answer.failures.into_iter().take(CAUSES_IN_BATCH).map(|each| each.message);
            let worker = self.name(id).to_owned();
            self.report(lane, News::Failed { worker, messages: messages.collect() });
        }
        let trip = Trip { sent_at: accepted.sent_at, waited, busy, wire: away - busy - waited };
        let (scored, answer) = (accepted.scored, answer.scores);
        self.report(lane, News::Scored { scored, answer, simulations, trip });
        Ok(())
    }

    /// Warns if one problem's answers are read in two ways.
    fn note_release(&mut self, id: WorkerId, lane: LaneId, scores: &ScoreTable) {
        let (worker, open) =
            (&self.links[&id].worker, self.lanes.get_mut(&lane).expect("it is open"));
        if !worker.is_first_release {
            open.has_infeasible = open.has_infeasible || scores.count(RowStatus::Infeasible) > 0;
        }
        if let Some(name) = open.first_release.take_if(|_| open.has_infeasible) {
            self.report(lane, News::Warning(news::mixed_releases(&name)));
        }
    }

    /// Ends a worker's stream. Its work is kept for it if it may come back, and otherwise queued.
    fn break_stream(
        &mut self,
        id: WorkerId,
        fault: Option<Status>,
        now: Time,
        effects: &mut impl Effects,
    ) {
        if !self.disconnect(id, fault, effects) {
            return;
        }
        let is_lost = self.dispatcher.worker(id).is_some_and(|worker| !worker.draining);
        if self.dispatcher.handle_break(id, now) {
            tracing::info!(worker = id.0, name = self.name(id), "a stream broke; its work is kept");
        } else {
            self.remove(id, is_lost, now);
        }
    }

    fn drop_stuck(&mut self, id: WorkerId, now: Time, effects: &mut impl Effects) {
        let fault = Status::unavailable("the worker has stopped reading");
        self.break_stream(id, Some(fault), now, effects);
    }

    /// Says whether there was a stream to end. `fault` is sent to the worker as the reason.
    fn disconnect(
        &mut self,
        id: WorkerId,
        fault: Option<Status>,
        effects: &mut impl Effects,
    ) -> bool {
        let Some(link) = self.links.get_mut(&id).filter(|link| link.is_connected()) else {
            return false;
        };
        link.disconnect(fault.as_ref().map_or("its stream ended", Status::message));
        effects.disconnect(id, fault);
        self.disconnections += 1;
        true
    }

    /// Forgets a worker that the dispatcher has removed.
    fn remove(&mut self, id: WorkerId, is_lost: bool, now: Time) {
        let Some(link) = self.links.remove(&id) else { return };
        if let Some(instance) =
            link.worker.instance.filter(|own| self.instances.get(own) == Some(&id))
        {
            self.instances.remove(&instance);
        }
        let name = &link.worker.greeting.name;
        if is_lost {
            tracing::warn!(worker = id.0, name, cause = link.broken_by, "a worker was lost");
            self.lost_workers += 1;
        } else {
            tracing::info!(worker = id.0, name, "a worker left");
        }
        self.recorder.leave(id, is_lost, now);
    }

    fn report(&mut self, lane: LaneId, news: News) {
        self.reports.push(Report { experiment: self.lanes[&lane].experiment, lane, news });
    }

    fn name(&self, id: WorkerId) -> &str {
        self.links.get(&id).map_or("", |link| &link.worker.greeting.name)
    }
}
