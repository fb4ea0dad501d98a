//! The workers: what they say, what the dispatcher wants said to them, and what comes of it.

mod heard;
mod link;
mod timeline;
mod trace;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;

use evoherd_proto::SILENCE;
use evoherd_proto::v1::{self, work_response::Message};
use evoherd_shared::scores::ScoreTable;
use tonic::Status;

pub(crate) use heard::{Applicant, Heard};
pub use timeline::{Bar, BarKind, Timeline, TimelineWorker};
pub(super) use trace::Asker;

use super::built_problem::BuiltProblem;
use super::effects::{Effects, Stuck};
use crate::dispatch::{
    Answer, BatchId, Capacity, Command, Dispatcher, Job, LaneId, Packed, Scored, Span, Ticket,
    TicketId, Time, Worker, WorkerId,
};
use link::Link;
use timeline::Recorder;
use trace::Tracer;

/// Each function that takes effects carries out the dispatcher's commands before it returns.
#[derive(Default)]
pub(super) struct Fleet {
    dispatcher: Dispatcher,
    links: BTreeMap<WorkerId, Link>,
    lanes: BTreeMap<LaneId, OpenLane>,
    reports: Vec<Report>,
    recorder: Recorder,
    tracer: Tracer,
    batches: u64,
    lost_batches: u64,
    lost_workers: u64,
}

struct OpenLane {
    experiment: u64,
    problem: Arc<BuiltProblem>,
}

/// News of an open lane's work.
pub(super) struct Report {
    pub(super) experiment: u64,
    pub(super) lane: LaneId,
    pub(super) news: News,
}

pub(super) enum News {
    /// `simulations` counts every row of `answer` that is no failure, wanted or not.
    Scored {
        scored: Vec<Scored>,
        answer: ScoreTable,
        simulations: u64,
        trip: Trip,
    },
    GivenUp(Job, String),
    /// This many simulations were queued again.
    Retried(u32),
}

/// Where a batch's time went, in seconds.
#[derive(Clone, Copy)]
pub(super) struct Trip {
    pub(super) sent_at: Time,
    /// It waited this long in the worker for a slot.
    pub(super) waited: f64,
    pub(super) busy: f64,
    pub(super) wire: f64,
}

impl Fleet {
    pub(super) fn capacity(&self) -> &Capacity {
        self.dispatcher.capacity()
    }

    pub(super) fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    pub(super) fn open_lane(&mut self, lane: LaneId, experiment: u64, problem: Arc<BuiltProblem>) {
        let (need, bytes) = (problem.need.clone(), problem.simulation_bytes());
        self.dispatcher.open_lane(lane, experiment, need, bytes);
        self.lanes.insert(lane, OpenLane { experiment, problem });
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
        let stuck = self
            .links
            .iter_mut()
            .filter_map(|(id, link)| link.forget(lanes, effects).is_err().then_some(*id));
        for id in Vec::from_iter(stuck) {
            self.dismiss_stuck(id, now, effects);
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

    pub(super) fn handle_join(
        &mut self,
        id: WorkerId,
        mut applicant: Applicant,
        now: Time,
        effects: &mut impl Effects,
    ) {
        let offer = std::mem::take(&mut applicant.offer);
        let Applicant { name, slots, address, .. } = &applicant;
        tracing::info!(worker = id.0, name, slots, address, "a worker joined");
        self.dispatcher.handle_join(id, *slots, offer, now);
        self.recorder.join(id, name, *slots, now);
        self.links.insert(id, Link::new(id, applicant, now));
        if effects
            .send(id, Message::Welcome(v1::Welcome { worker_id: id.0, keeps_held: false }))
            .is_err()
        {
            self.dismiss_stuck(id, now, effects);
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
            Heard::Heartbeat(held) => self.dispatcher.handle_heartbeat(id, &held, now),
            Heard::Returned(batch) => self.dispatcher.handle_returned(id, batch, now),
            Heard::Drain => self.dispatcher.handle_drain(id),
            Heard::Scores { batch, slot, scores, answer } => {
                if let Err(fault) = self.take_scores((id, slot), batch, scores, answer, now) {
                    self.dismiss(id, Some(fault), now, effects);
                }
            }
        }
        self.apply_commands(now, effects);
    }

    pub(super) fn handle_departure(&mut self, id: WorkerId, now: Time, effects: &mut impl Effects) {
        self.dismiss(id, None, now, effects);
        self.apply_commands(now, effects);
    }

    pub(super) fn handle_tick(&mut self, now: Time, effects: &mut impl Effects) {
        self.dispatcher.handle_tick(now);
        self.apply_commands(now, effects);
        self.recorder.forget_old(now);
    }

    /// Gives queued work to the slots that can take it.
    pub(super) fn assign(&mut self, now: Time, effects: &mut impl Effects) {
        loop {
            let workers = self.links.len();
            self.dispatcher.assign(now);
            self.apply_commands(now, effects);
            // A worker that was found stuck has left work for the others.
            if self.links.len() == workers {
                return;
            }
        }
    }

    #[cfg(test)]
    pub(super) fn dispatcher(&self) -> &Dispatcher {
        &self.dispatcher
    }

    fn take_scores(
        &mut self,
        (id, slot): (WorkerId, u32),
        batch: BatchId,
        scores: ScoreTable,
        answer: Answer,
        now: Time,
    ) -> Result<(), Status> {
        let (waited, busy, failures) = (answer.waited, answer.busy, answer.failures.len());
        let accepted = self.dispatcher.handle_answer(id, batch, answer, now);
        let accepted = accepted.map_err(|fault| Status::invalid_argument(fault.to_string()))?;
        let Some(accepted) = accepted else { return Ok(()) };
        let away = now.saturating_sub(accepted.sent_at).as_secs_f64();
        let busy = busy.as_secs_f64().min(away);
        let waited = waited.as_secs_f64().min(away - busy);
        let trip = Trip { sent_at: accepted.sent_at, waited, busy, wire: away - busy - waited };
        let simulations = (scores.len() - failures) as u64;
        let link = self.links.get_mut(&id).expect("a worker with a lease has a link");
        link.simulations += simulations;
        link.slot_seconds += busy;
        let end = now.as_secs_f64();
        let bar = Bar {
            slot,
            start: end - busy,
            end,
            busy,
            experiment: self.lanes[&accepted.lane].experiment,
            batches: 1,
            simulations: scores.len() as u64,
            kind: if failures == 0 { BarKind::Done } else { BarKind::Failed },
        };
        self.recorder.add(id, bar);
        let news = News::Scored { scored: accepted.scored, answer: scores, simulations, trip };
        self.report(accepted.lane, news);
        Ok(())
    }

    /// Lets go of a worker, and queues its work again. `fault` is sent to it as the reason.
    fn dismiss(
        &mut self,
        id: WorkerId,
        fault: Option<Status>,
        now: Time,
        effects: &mut impl Effects,
    ) {
        let Some(link) = self.links.remove(&id) else { return };
        let lost = self.dispatcher.worker(id).is_none_or(|worker| !worker.draining);
        let name = &link.worker.name;
        if lost {
            let cause = fault.as_ref().map_or("its stream ended", Status::message);
            tracing::warn!(worker = id.0, name, cause, "a worker was lost");
            self.lost_workers += 1;
        } else {
            tracing::info!(worker = id.0, name, "a worker left");
        }
        effects.disconnect(id, fault);
        self.dispatcher.handle_departure(id, now);
        self.recorder.leave(id, lost, now);
    }

    fn dismiss_stuck(&mut self, id: WorkerId, now: Time, effects: &mut impl Effects) {
        self.dismiss(id, Some(Status::unavailable("the worker has stopped reading")), now, effects);
    }

    /// Carries out the dispatcher's commands, and those that this causes.
    fn apply_commands(&mut self, now: Time, effects: &mut impl Effects) {
        while let commands = self.dispatcher.poll_commands()
            && !commands.is_empty()
        {
            commands.into_iter().for_each(|command| self.apply(command, now, effects));
        }
        self.tracer.end_closed(|ticket| self.dispatcher.is_open(ticket));
    }

    fn apply(&mut self, command: Command, now: Time, effects: &mut impl Effects) {
        match command {
            Command::Send { worker, batch, lane, spans, packed } => {
                if self.send_batch((worker, batch, lane), &spans, packed, effects).is_err() {
                    self.dismiss_stuck(worker, now, effects);
                }
            }
            Command::Withdraw { worker, batch } => {
                let withdraw = Message::Withdraw(v1::Withdraw { batch_id: batch.0 });
                if effects.send(worker, withdraw).is_err() {
                    self.dismiss_stuck(worker, now, effects);
                }
            }
            Command::Disconnect { worker } => {
                let cause = format!("the worker was silent for {} s", SILENCE.as_secs());
                self.dismiss(worker, Some(Status::unavailable(cause)), now, effects);
            }
            Command::GiveUp { lane, job, message } => {
                self.report(lane, News::GivenUp(job, message))
            }
            Command::Retried { lane, count } => self.report(lane, News::Retried(count)),
            Command::Lost { worker, lane, count, sent_at } => {
                self.report(lane, News::Retried(count));
                self.lost_batches += 1;
                let experiment = self.lanes[&lane].experiment;
                let bar = Bar::unanswered(BarKind::Lost, experiment, count, sent_at, now);
                self.recorder.add_unanswered(worker, bar);
            }
            Command::Broken { worker, evaluator, message } => {
                tracing::warn!(
                    worker = worker.0,
                    evaluator,
                    cause = message,
                    "an evaluator is broken"
                );
            }
        }
    }

    fn send_batch(
        &mut self,
        (worker, batch, lane): (WorkerId, BatchId, LaneId),
        spans: &[Span],
        Packed { genomes, seeds }: Packed,
        effects: &mut impl Effects,
    ) -> Result<(), Stuck> {
        // An earlier batch may have found the worker stuck.
        let link = self.links.get_mut(&worker).ok_or(Stuck)?;
        link.introduce(lane, &self.lanes[&lane].problem, effects)?;
        self.batches += 1;
        let (genomes, traceparent) = (genomes.into(), self.tracer.for_batch(spans));
        let batch = v1::Batch { id: batch.0, problem_id: lane.0, genomes, seeds, traceparent };
        effects.send(worker, Message::Batch(batch))
    }

    fn report(&mut self, lane: LaneId, news: News) {
        self.reports.push(Report { experiment: self.lanes[&lane].experiment, lane, news });
    }

    fn dispatched(&self, id: WorkerId) -> &Worker {
        self.dispatcher.worker(id).expect("the dispatcher knows every linked worker")
    }
}
