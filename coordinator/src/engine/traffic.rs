//! What workers say, and what the dispatcher wants said to them.

use std::ops::Range;
use std::time::Duration;

use evoherd_proto::SILENCE;
use evoherd_proto::v1::work_request::Message as Request;
use evoherd_proto::v1::work_response::Message as Response;
use evoherd_proto::v1::{self, Scores};
use tonic::Status;
use xxhash_rust::xxh3::xxh3_64;

use super::links::{Link, Stuck};
use super::reactor::Reactor;
use super::{Applicant, Bar, BarKind, Refusal};
use crate::dispatch::{
    Accepted, Answer, BatchId, Command, Failure, Job, LaneId, Span, Time, WorkerId,
};

impl Reactor {
    pub(super) fn join(&mut self, mut applicant: Applicant) -> Result<WorkerId, Refusal> {
        self.check_writable()?;
        self.workers_joined += 1;
        let (id, now) = (WorkerId(self.workers_joined), self.now());
        let (offers, hello) = (std::mem::take(&mut applicant.offers), &applicant.hello);
        tracing::info!(
            worker = id.0,
            name = hello.name,
            slots = hello.slots,
            address = applicant.address,
            "a worker joined"
        );
        self.dispatcher.handle_join(id, hello.slots, offers, now);
        self.recorder.join(id, &hello.name, hello.slots, now);
        let link = Link::new(applicant, now);
        let welcomed = link.send(Response::Welcome(v1::Welcome { worker_id: id.0 }));
        self.links.insert(id, link);
        if welcomed.is_err() {
            self.dismiss_stuck(id);
        }
        Vec::from_iter(self.active.keys().copied()).into_iter().for_each(|id| self.go_on(id));
        Ok(id)
    }

    /// Lets go of a worker, and queues its work again. `fault` is sent to it as the reason.
    pub(super) fn dismiss(&mut self, id: WorkerId, fault: Option<Status>) {
        let Some(link) = self.links.remove(&id) else { return };
        let lost = self.dispatcher.worker(id).is_none_or(|worker| !worker.draining);
        let (name, cause) =
            (&link.worker.hello.name, fault.as_ref().map_or("its stream ended", Status::message));
        match lost {
            true => tracing::warn!(worker = id.0, name, cause, "a worker was lost"),
            false => tracing::info!(worker = id.0, name, "a worker left"),
        }
        if let Some(status) = fault {
            let _ = link.worker.outbound.try_send(Err(status));
        }
        self.totals.lost_workers += u64::from(lost);
        self.dispatcher.handle_departure(id, self.now());
        self.recorder.leave(id, lost, self.now());
    }

    pub(super) fn dismiss_stuck(&mut self, id: WorkerId) {
        self.dismiss(id, Some(Status::unavailable("the worker has stopped reading")));
    }

    pub(super) fn hear(&mut self, id: WorkerId, message: Request) {
        let now = self.now();
        match message {
            Request::Scores(scores) => self.take_scores(id, scores, now),
            Request::Heartbeat(heartbeat) => self.dispatcher.handle_heartbeat(
                id,
                &heartbeat.batch_ids.into_iter().map(BatchId).collect(),
                now,
            ),
            Request::Returned(returned) => {
                self.dispatcher.handle_returned(id, BatchId(returned.batch_id), now)
            }
            Request::Drain(_) => self.dispatcher.handle_drain(id),
            Request::Hello(_) => {
                self.dismiss(id, Some(Status::invalid_argument("a stream has one Hello")))
            }
        }
    }

    fn take_scores(&mut self, id: WorkerId, scores: Scores, now: Time) {
        let failures = scores.failures.iter().map(|failure| Failure {
            position: failure.index,
            message: failure.message.clone(),
            never_answered: failure.never_answered,
        });
        let (waited, busy) =
            (Duration::from_nanos(scores.waited_nanos), Duration::from_nanos(scores.busy_nanos));
        let answer = Answer { count: scores.count(), failures: failures.collect(), waited, busy };
        let batch = BatchId(scores.batch_id);
        let problem = self
            .dispatcher
            .worker(id)
            .and_then(|worker| worker.lane_of(batch))
            .and_then(|lane| self.problems.get(&lane));
        let fingerprint = |job: Job| {
            let run = problem.and_then(|problem| problem.run(job.run));
            run.map_or(0, |run| {
                xxh3_64(run.run.question().genome(run.sheet.simulation(job.index as usize)))
            })
        };
        match self.dispatcher.handle_answer(id, batch, answer, now, fingerprint) {
            Ok(Some(accepted)) => self.enter(id, &accepted, &scores, now),
            Ok(None) => {}
            Err(fault) => self.dismiss(id, Some(Status::invalid_argument(fault.to_string()))),
        }
    }

    fn enter(&mut self, id: WorkerId, accepted: &Accepted, scores: &Scores, now: Time) {
        let Some(problem) = self.problems.get_mut(&accepted.lane) else { return };
        let away = now.saturating_sub(accepted.sent_at).as_secs_f64();
        let busy = (scores.busy_nanos as f64 / 1e9).min(away);
        let waited = (scores.waited_nanos as f64 / 1e9).min(away - busy);
        let mut offset = 0;
        for span in &accepted.spans {
            if let Some(run) = &mut problem.runs[span.run as usize] {
                run.sheet.enter(jobs(span), scores, offset, &mut problem.cache);
                if run.sheet.missing() == 0 {
                    run.timing.queue +=
                        accepted.sent_at.saturating_sub(run.asked_at.unwrap_or(now)).as_secs_f64()
                            + waited;
                    run.timing.wire += away - busy - waited;
                    run.timing.simulation += busy;
                    self.ready.push_back((accepted.lane, span.run));
                }
            }
            offset += span.count as usize;
        }
        let simulations = (offset - scores.failures.len()) as u64;
        if let Some(experiment) = self.active.get_mut(&problem.experiment) {
            experiment.progress.usage.simulations += simulations;
            experiment.progress.usage.slot_seconds += busy;
        }
        if let Some(link) = self.links.get_mut(&id) {
            link.simulations += simulations;
            link.slot_seconds += busy;
        }
        self.totals.simulations += simulations;
        self.totals.slot_seconds += busy;
        let (end, kind) = (
            now.as_secs_f64(),
            if scores.failures.is_empty() { BarKind::Done } else { BarKind::Failed },
        );
        let bar = Bar {
            slot: scores.slot,
            start: end - busy,
            end,
            busy,
            experiment: problem.experiment,
            batches: 1,
            simulations: offset as u64,
            kind,
        };
        self.recorder.add(id, bar);
    }

    /// Carries out the dispatcher's commands, and those that this causes.
    pub(super) fn obey(&mut self) {
        loop {
            let commands = self.dispatcher.poll_commands();
            if commands.is_empty() {
                return;
            }
            commands.into_iter().for_each(|command| self.carry_out(command));
        }
    }

    fn carry_out(&mut self, command: Command) {
        match command {
            Command::Send { worker, batch, lane, spans } => {
                if self.send_batch(worker, batch, lane, &spans).is_err() {
                    self.dismiss_stuck(worker);
                }
            }
            Command::Withdraw { worker, batch } => {
                if self.links.get(&worker).is_some_and(|link| {
                    link.send(Response::Withdraw(v1::Withdraw { batch_id: batch.0 })).is_err()
                }) {
                    self.dismiss_stuck(worker);
                }
            }
            Command::Disconnect { worker } => {
                self.dismiss(
                    worker,
                    Some(Status::unavailable(format!(
                        "the worker was silent for {} s",
                        SILENCE.as_secs()
                    ))),
                );
            }
            Command::GiveUp { lane, job, message } => {
                let Some(run) = self
                    .problems
                    .get_mut(&lane)
                    .and_then(|problem| problem.runs[job.run as usize].as_mut())
                else {
                    return;
                };
                run.sheet.give_up(job.index as usize, message);
                if run.sheet.missing() == 0 {
                    self.ready.push_back((lane, job.run));
                }
            }
            Command::Retried { lane, count } => self.count_retries(lane, count),
            Command::Lost { worker, lane, count, sent_at } => {
                self.count_retries(lane, count);
                self.totals.lost_batches += 1;
                if let Some(problem) = self.problems.get(&lane) {
                    self.recorder.add_unanswered(
                        worker,
                        Bar::unanswered(
                            BarKind::Lost,
                            problem.experiment,
                            count,
                            sent_at,
                            self.now(),
                        ),
                    );
                }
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
        worker: WorkerId,
        batch: BatchId,
        lane: LaneId,
        spans: &[Span],
    ) -> Result<(), Stuck> {
        let (Some(link), Some(problem)) = (self.links.get_mut(&worker), self.problems.get(&lane))
        else {
            return Ok(());
        };
        link.introduce(lane, problem)?;
        let count: usize = spans.iter().map(|span| span.count as usize).sum();
        let (mut genomes, mut seeds, mut traceparent) = (
            Vec::with_capacity(count * problem.definition.stride as usize),
            Vec::new(),
            String::new(),
        );
        for (span, run) in spans.iter().filter_map(|span| Some((span, problem.run(span.run)?))) {
            run.sheet.pack(&run.run.question(), jobs(span), &mut genomes, &mut seeds);
            if let Some(trace) = run.trace.as_ref().filter(|_| traceparent.is_empty()) {
                traceparent = trace.for_batch();
            }
        }
        self.totals.batches += 1;
        link.send(Response::Batch(v1::Batch {
            id: batch.0,
            problem_id: lane.0,
            genomes: genomes.into(),
            seeds,
            traceparent,
        }))
    }

    fn count_retries(&mut self, lane: LaneId, count: u32) {
        self.totals.retries += u64::from(count);
        if let Some(experiment) =
            self.problems.get(&lane).and_then(|problem| self.active.get_mut(&problem.experiment))
        {
            experiment.progress.usage.retries += u64::from(count);
        }
    }
}

fn jobs(span: &Span) -> Range<usize> {
    span.start as usize..(span.start + span.count) as usize
}
