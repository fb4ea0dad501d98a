//! What a worker's answer does to its jobs, and what it shows of the worker.

use evoherd_shared::scores::Status;

use super::blame::FailedTry;
use super::copies::WASTED_SHARE;
use super::pace::Timed;
use super::worker::Lease;
use super::{
    Accepted, Answer, BatchId, Dispatcher, FailedJob, Scored, Span, Time, WorkerId, WrongSize,
};

/// How many of one batch's failures come with their genomes.
const FAILED_JOBS_SHOWN: usize = 64;

impl Dispatcher {
    /// Gives nothing for an answer that is late, repeated or no longer wanted, or that is to a batch
    /// of an earlier stream.
    pub(crate) fn handle_answer(
        &mut self,
        id: WorkerId,
        batch: BatchId,
        answer: &Answer,
        now: Time,
    ) -> Result<Option<Accepted>, WrongSize> {
        let Some(worker) = self.workers.get_mut(&id) else { return Ok(None) };
        worker.note_heard(now);
        let Some(lane) = worker.lane_of(batch) else {
            self.note_room(id);
            return self.answer_claim(id, batch, answer, now).map(|()| None);
        };
        worker.note_arrival(batch, now);
        let is_check =
            self.lanes.get(&lane).and_then(|lane| lane.healths.get(id)?.check) == Some(batch);
        let mut lease = self.take_lease(id, batch).expect("the worker has the batch");
        let (sent, answered) = (lease.count as usize, answer.scores.len());
        if sent != answered {
            self.lose(id, lease, false);
            return Err(WrongSize { sent, answered });
        }
        if !self.lanes.contains_key(&lane) {
            return Ok(None);
        }
        self.measure(id, &lease, answer, now);
        let (is_witness, sent_at) = (lease.witness.is_some(), lease.sent_at);
        let failed = if is_witness { Vec::new() } else { self.failed_jobs(&lease, answer) };
        let scored = if let Some(request) = lease.witness.take() {
            self.judge_witness((id, lane, batch), *request, answer, now);
            Vec::new()
        } else {
            let last_evidence = self.judge_worker(id, &lease, answer, is_check, now);
            self.judge_jobs(id, &lease, answer, last_evidence, now)
        };
        self.settle_race(&lease, scored.iter().map(|each| each.span.count).sum(), now);
        self.watch_for_audit(id, lane);
        let has_twin = lease.twin.is_some();
        Ok(Some(Accepted { lane, scored, sent_at, is_witness, has_twin, failed }))
    }

    /// How many times as long as is usual a worker takes with an experiment, once that is known.
    pub(crate) fn slowness(&self, worker: WorkerId, experiment: u64) -> Option<f64> {
        let paces = &self.shares.get(&experiment)?.paces;
        let is_known = paces.has_rivals() && paces.get(worker)?.answers > 0;
        is_known.then(|| paces.slowness(worker))
    }

    /// They are read before they are judged, which may close their tickets.
    fn failed_jobs(&self, lease: &Lease, answer: &Answer) -> Vec<FailedJob> {
        let failures = answer.failures.iter().take(FAILED_JOBS_SHOWN).enumerate();
        let failed = failures.filter_map(|(place, failure)| {
            let job = job_at(&lease.spans, failure.position as usize);
            let ticket = &self.tickets.get(job.ticket)?.ticket;
            let earlier = self.lanes[&lease.lane].trials.get(&job).map_or(0, |own| own.failures);
            let (genome, seed) = (ticket.genome(job.index).to_vec(), ticket.seed(job.index));
            Some(FailedJob { ticket: job.ticket, genome, seed, tries: earlier + 1, place })
        });
        failed.collect()
    }

    fn measure(&mut self, id: WorkerId, lease: &Lease, answer: &Answer, now: Time) {
        let away = now.saturating_sub(lease.sent_at);
        let trip = away.saturating_sub(answer.waited.saturating_add(answer.busy));
        let worker = self.workers.get_mut(&id).expect("it has answered");
        worker.measure_round_trip(trip);
        self.mean_trip += 0.01 * (trip.as_secs_f64().min(1.0) - self.mean_trip);
        // No clock of a peer's is trusted beyond our own.
        let busy = answer.busy.min(away).as_secs_f64();
        let lane = self.lanes.get_mut(&lease.lane).expect("the lane is open");
        let share = self.shares.get_mut(&lane.experiment).expect("an open lane has a share");
        lane.copy_credit += WASTED_SHARE * busy;
        if !share.paces.slow.contains(&id) {
            lane.moved_at = now;
        }
        if answer.failures.is_empty() {
            let timed = Timed {
                worker: id,
                slots: worker.greeting.slots,
                round_trip: worker.round_trip.unwrap_or(0.0),
                simulations: lease.count,
                calls: lane.calls(lease.count as usize),
                seconds: busy,
            };
            share.paces.learn(&mut lane.workload, &timed, now);
        }
        // A sick worker fails fast, which says nothing of what the work costs.
        if answer.failures.len() < answer.scores.len() {
            lane.measure(lease.count, busy);
        } else {
            lane.failure_cost = Some(busy / f64::from(lease.count));
        }
        share.used += busy - lease.expected;
        share.cost = lane.cost;
    }

    /// Draws what follows for the worker's health. Gives the last row that shows it to be well.
    fn judge_worker(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        answer: &Answer,
        is_check: bool,
        now: Time,
    ) -> Option<usize> {
        let statuses = answer.scores.statuses();
        let has_score = self.lanes[&lease.lane].evidence.has_score();
        let last_evidence = statuses.iter().rposition(|status| status.is_scored()).or_else(|| {
            statuses.iter().rposition(|status| *status == Status::Infeasible).filter(|_| !has_score)
        });
        self.lane(lease.lane).evidence.simulations += statuses.len() as u64;
        let health = self.lane(lease.lane).healths.entry(id);
        health.answered += (statuses.len() - answer.failures.len()) as u64;
        let is_sick = health.sickness.is_some();
        if let Some(row) = last_evidence {
            let job = job_at(&lease.spans, row);
            self.lane(lease.lane).evidence.failed_in_a_row = 0;
            self.keep_witness((id, lease.lane), job, (&answer.scores, row), now);
        }
        let is_blind = self.lanes[&lease.lane].evidence.witness().is_none();
        let machine_fault = answer.failures.iter().find(|failure| failure.is_machine_fault);
        match (machine_fault, answer.failures.first()) {
            // What was sent before it fell sick is no news of how it is now.
            _ if is_sick && !is_check => {}
            (Some(failure), _) => self.find_sick(id, lease.lane, failure.message.clone(), now),
            _ if last_evidence.is_some() => {
                self.lane(lease.lane).healths.entry(id).relapses = 0;
                if is_sick {
                    self.readmit(id, lease.lane);
                }
                self.find_well(id, lease.lane, lease.batch, now);
            }
            // Its program starts again, and with no witness that is all that was held against it.
            _ if is_sick && is_blind => self.readmit(id, lease.lane),
            (None, failure) if is_sick => {
                let cause = failure.map(|failure| failure.message.clone());
                let held = self.lane(lease.lane).healths.entry(id).sickness.as_ref();
                let cause = cause.or_else(|| held.map(|sickness| sickness.cause.clone()));
                self.find_sick(id, lease.lane, cause.unwrap_or_default(), now);
            }
            _ => {}
        }
        last_evidence
    }

    /// Gives the jobs that the answer is the first to score, and puts its failures on trial.
    fn judge_jobs(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        answer: &Answer,
        last_evidence: Option<usize>,
        now: Time,
    ) -> Vec<Scored> {
        let lane = &self.lanes[&lease.lane];
        let (is_plain, is_sick) =
            (answer.failures.is_empty() && lane.trials.is_empty(), lane.healths.is_sick(id));
        let mut failures = answer.failures.iter().peekable();
        let (mut scored, mut next_row) = (Vec::with_capacity(lease.spans.len()), 0);
        for &span in &lease.spans {
            let first_row = next_row;
            next_row += span.count as usize;
            if is_plain && self.tickets.get(span.ticket).is_some_and(|open| open.shared.is_empty())
            {
                self.settle(span.ticket, span.count);
                scored.push(Scored { span, first_row });
                continue;
            }
            for (row, job) in (first_row..).zip(span.jobs()) {
                let failure = failures.next_if(|failure| failure.position as usize == row);
                let Some(open) = self.tickets.get_mut(job.ticket) else { continue };
                let single = Span::of(job, span.losses);
                match failure {
                    None if open.release_scored(job) => {
                        if self.lane(lease.lane).trials.remove(&job).is_some() {
                            self.lane(lease.lane).evidence.is_unreliable = true;
                        }
                        self.settle(job.ticket, 1);
                        scored.push(Scored { span: single, first_row: row });
                    }
                    // Another worker has the job, or has scored it.
                    None => {}
                    Some(_) if !open.release_unscored(job) => {}
                    Some(_) if is_sick => self.retry_at_once(lease.lane, single),
                    Some(failure) => {
                        let failed = FailedTry {
                            single,
                            batch: lease.batch,
                            message: failure.message.clone(),
                            was_followed_by_score: last_evidence.is_some_and(|last| last > row),
                        };
                        self.doubt(id, lease.lane, failed, now);
                    }
                }
            }
        }
        scored
    }
}

fn job_at(spans: &[Span], mut row: usize) -> super::Job {
    for span in spans {
        if row < span.count as usize {
            return super::Job { ticket: span.ticket, index: span.start + row as u32 };
        }
        row -= span.count as usize;
    }
    unreachable!("an answer has as many rows as its batch")
}
