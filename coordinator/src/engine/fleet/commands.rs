//! Carrying out the dispatcher's commands.

use evoherd_proto::SILENCE;
use evoherd_proto::v1::{self, work_response::Message};
use tonic::Status;

use super::news::{News, ONLY_WITNESSES, Trip, UNSURE, disagreement};
use super::{Bar, BarKind, Fleet};
use crate::dispatch::{BatchId, Command, LaneId, Packed, Span, Time, WorkerId};
use crate::engine::effects::{Effects, Stuck};

impl Fleet {
    /// Carries out the dispatcher's commands, and those that this causes.
    pub(super) fn apply_commands(&mut self, now: Time, effects: &mut impl Effects) {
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
                    self.drop_stuck(worker, now, effects);
                }
            }
            Command::Withdraw { worker, batch } => {
                self.tracer.end_trip(batch, "withdrawn");
                let withdraw = Message::Withdraw(v1::Withdraw { batch_id: batch.0 });
                if effects.send(worker, withdraw).is_err() {
                    self.drop_stuck(worker, now, effects);
                }
            }
            Command::Remove { worker } => {
                let cause = format!("the worker was silent for {} s", SILENCE.as_secs());
                self.disconnect(worker, Some(Status::unavailable(cause)), effects);
                self.remove(worker, true, now);
            }
            Command::GiveUp { lane, job, message, is_confirmed } => {
                self.report(lane, News::GivenUp { job, message, is_confirmed });
            }
            Command::HandedIn { lane, scored, scores, busy } => {
                let (simulations, trip) = (scored.len() as u64, Trip { busy, ..Trip::default() });
                self.report(lane, News::Scored { scored, answer: scores, simulations, trip });
            }
            Command::Retried { lane, count } => self.report(lane, News::Retried(count)),
            Command::Copied { worker, batch, lane, count } => {
                self.tracer.note(batch, "a late batch was copied", self.name(worker), count);
                tracing::debug!(worker = worker.0, count, "late simulations were copied");
                self.report(lane, News::Copied(count));
            }
            Command::Lost { worker, batch, lane, count, sent_at } => {
                let name = self.recorder.name(worker);
                self.tracer.note(batch, "a batch was lost", name, count);
                self.tracer.end_trip(batch, "lost");
                self.report(lane, News::Retried(count));
                self.lost_batches += 1;
                let experiment = self.lanes[&lane].experiment;
                let bar = Bar::unanswered(BarKind::Lost, experiment, count, sent_at, now);
                self.recorder.add_unanswered(worker, bar);
            }
            Command::Sick { worker, lane, cause } => {
                let (name, experiment) = (self.name(worker), self.lanes[&lane].experiment);
                tracing::warn!(worker = worker.0, name, experiment, cause, "a worker is sick");
            }
            Command::Well { worker, lane } => {
                let (name, experiment) = (self.name(worker), self.lanes[&lane].experiment);
                tracing::info!(worker = worker.0, name, experiment, "a worker is well again");
            }
            Command::KeepReference { lane, witness } => {
                self.report(lane, News::Reference(self.lanes[&lane].problem.index, witness));
            }
            Command::BlamedWithoutScore { lane } => {
                self.report(lane, News::Warning(UNSURE.to_owned()))
            }
            Command::BlamedInARow { lane } => {
                self.report(lane, News::Warning(ONLY_WITNESSES.to_owned()))
            }
            Command::Disagreement { worker, lane, witness, new_score } => {
                let name = self.name(worker).to_owned();
                let open = self.lanes.get_mut(&lane).expect("the lane is open");
                // Undeclared noise would otherwise give a new warning with every witness.
                if open.disagreeing.insert(worker) {
                    let warning = disagreement(&*open.problem.problem, &witness, &name, &new_score);
                    self.report(lane, News::Warning(warning));
                }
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
        let link = self.links.get_mut(&worker).filter(|link| link.is_connected()).ok_or(Stuck)?;
        let open = self.lanes.get_mut(&lane).expect("the lane is open");
        // Such a worker may never answer, if it waits for a fitness beside `"feasible": false`.
        if link.worker.is_first_release {
            open.first_release.get_or_insert_with(|| link.worker.greeting.name.clone());
        }
        link.introduce(lane, open.key, &open.problem, effects)?;
        self.batches += 1;
        let traceparent = self.tracer.send(batch, &link.worker.greeting.name, spans);
        let genomes = genomes.into();
        let batch = v1::Batch { id: batch.0, problem_id: lane.0, genomes, seeds, traceparent };
        effects.send(worker, Message::Batch(batch))
    }
}
