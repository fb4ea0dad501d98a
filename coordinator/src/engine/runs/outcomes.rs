//! Passing scores and failures on to whoever asked for them.

use evoherd_shared::scores::ScoreTable;

use super::Runs;
use super::scoresheet::Scoresheet;
use crate::dispatch::{Job, LaneId, Scored};
use crate::engine::fleet::Trip;

impl Runs {
    /// Enters the scores of a batch in the runs that asked for them.
    pub(in crate::engine) fn enter(
        &mut self,
        lane: LaneId,
        scored: &[Scored],
        answer: &ScoreTable,
        trip: Trip,
    ) {
        let (first_ready, seconds) = (self.queues.ready.len(), trip.busy / answer.len() as f64);
        self.last_trips.insert(lane, trip);
        for each in scored {
            if let Some((id, cohort)) = self.cohorts.asker_of(each.span.ticket) {
                cohort.enter(each, answer, trip);
                if cohort.is_complete() {
                    self.queue_cohort(id, seconds);
                }
                continue;
            }
            let cache = self.caches.get_mut(&lane).expect("scores came for a closed lane");
            let Some(&id) = self.askers.get(each.span.ticket) else {
                self.foresights.settle(each.span.ticket, |sheet| sheet.enter(each, answer, cache));
                continue;
            };
            let run = self.seats[id].present();
            let is_closed = match (run.ticket, &mut run.flight) {
                (None, Some(flight)) => {
                    let (asked_at, is_closed) = flight.enter(&mut run.run, each, answer, cache);
                    let recipe = run.run.recipe();
                    let generation = recipe.setup.population() * recipe.samples();
                    run.count_trip(trip, asked_at, f64::from(each.span.count) / generation as f64);
                    run.has_unsaved_checkpoint = true;
                    self.queues.add(id, run);
                    is_closed
                }
                _ => {
                    run.sheet.enter(each, answer, cache);
                    if run.sheet.is_complete() {
                        run.count_trip(trip, run.asked_at.expect("it has asked"), 1.0);
                        run.ticket = None;
                        self.queues.add(id, run);
                    }
                    run.ticket.is_none()
                }
            };
            if is_closed {
                self.askers.remove(each.span.ticket);
            }
        }
        self.form_cohorts(lane, first_ready, seconds);
    }

    pub(in crate::engine) fn give_up(
        &mut self,
        lane: LaneId,
        job: Job,
        message: String,
        is_confirmed: bool,
    ) {
        // A genome that has taken workers down has had no failed try.
        self.note_failed_try(lane);
        let cache = self.caches.get_mut(&lane).expect("a failure came for a closed lane");
        let cache = is_confirmed.then_some(cache);
        if let Some((id, cohort)) = self.cohorts.asker_of(job.ticket) {
            cohort.give_up((job, message), cache, self.last_trips[&lane]);
            if cohort.is_complete() {
                self.queue_cohort(id, f64::INFINITY);
            }
            return;
        }
        let Some(&id) = self.askers.get(job.ticket) else {
            let give_up =
                |sheet: &mut Scoresheet| sheet.give_up(job.index as usize, message, cache);
            return self.foresights.settle(job.ticket, give_up);
        };
        let run = self.seats[id].present();
        let is_closed = match (run.ticket, &mut run.flight) {
            (None, Some(flight)) => {
                run.has_unsaved_checkpoint = true;
                flight.give_up(&mut run.run, (job, message), cache)
            }
            _ => {
                run.sheet.give_up(job.index as usize, message, cache);
                let is_closed = run.ticket.take_if(|_| run.sheet.is_complete()).is_some();
                if let Some(trip) = self.last_trips.get(&lane).filter(|_| is_closed) {
                    run.count_trip(*trip, run.asked_at.expect("it has asked"), 1.0);
                }
                is_closed
            }
        };
        if is_closed {
            self.askers.remove(job.ticket);
        }
        if run.ticket.is_none() {
            self.queues.add(id, run);
        }
    }
}
