//! An imitated user, who sees one study through whatever happens.

use std::time::Duration;

use evoherd_shared::status::{ExperimentRef, Progress, State, Steer};
use evoherd_shared::stop::{StoppedBy, Totals};

use super::Sight;
use super::templates::GENERATIONS;
use super::world::{Happening, World};
use crate::engine::Refusal;
use crate::engine::effects::{CallId, Event, Request, Submission};
use crate::store::RunRecord;

pub(super) struct Client {
    /// It is known once a submission has been answered.
    pub(super) id: Option<u64>,
    /// Whether it has yet to raise the study's generations to their full number.
    owes_extension: bool,
    /// The `stop.time` that it submits, and then each that it has yet to extend to.
    times: Vec<f64>,
    /// The calls that have not been answered. None stands for a submission.
    calls: Vec<(CallId, Option<Request>)>,
    pub(super) is_satisfied: bool,
}

impl Client {
    pub(super) fn new(owes_extension: bool, times: &[f64]) -> Self {
        Self {
            id: None,
            owes_extension,
            times: times.to_vec(),
            calls: Vec::new(),
            is_satisfied: false,
        }
    }

    pub(super) fn hang_up(&mut self) {
        self.calls.clear();
    }
}

impl World<'_> {
    pub(super) fn act_as_client(&mut self, study: usize) {
        let extends_now = self.random.chance(0.3);
        let client = &self.clients[study];
        let shown = client.id.map(|id| self.reactor.find(ExperimentRef::Id(id)));
        let state =
            shown.map(|shown| shown.expect("an experiment that was accepted is lost").state);
        let has_ended = matches!(state, Some(State::Finished | State::Failed));
        match state {
            // A call that is never answered keeps the schedule from ending.
            _ if !client.calls.is_empty() => {}
            None => self.submit(study),
            _ if client.owes_extension && (has_ended || extends_now) => {
                let totals = Totals { generations: Some(GENERATIONS), ..Totals::default() };
                self.request(study, Request::Steer(Steer::Extend(totals)));
            }
            _ if has_ended && client.times.len() > 1 => {
                let totals = Totals { time: Some(client.times[1]), ..Totals::default() };
                self.note_time_used(client.id.unwrap());
                self.request(study, Request::Steer(Steer::Extend(totals)));
            }
            Some(State::Paused) => self.request(study, Request::Steer(Steer::Resume)),
            Some(State::Failed)
                if self.studies[study]
                    .has_failed_in_vain(client.id.unwrap(), self.store.reader()) =>
            {
                self.seen.insert(Sight::RetriedRun);
                self.request(study, Request::Steer(Steer::Resume));
            }
            _ if has_ended => return self.clients[study].is_satisfied = true,
            _ => {}
        }
        let wait = self.up_to(self.now.as_secs_f64().min(2.0)) + Duration::from_millis(1);
        self.after(wait, Happening::Client(study));
    }

    pub(super) fn submit(&mut self, study: usize) {
        let generations = GENERATIONS - u32::from(self.clients[study].owes_extension);
        let time = self.clients[study].times.first().copied();
        let (key, submitted) =
            (Some(study.to_string()), self.studies[study].submitted(generations, time));
        let call = self.call(study, None);
        self.handle(Event::Submitted(call, Box::new(Submission { key, submitted, created: 0 })));
    }

    pub(super) fn request(&mut self, study: usize, request: Request) {
        if let Some(id) = self.clients[study].id {
            let call = self.call(study, Some(request));
            self.handle(Event::Requested(call, ExperimentRef::Id(id), request));
        }
    }

    pub(super) fn take_reply(&mut self, call: CallId, answer: Result<Progress, Refusal>) {
        let mut asked = self.clients.iter_mut().filter_map(|client| {
            let (_, request) = client.calls.extract_if(.., |(own, _)| *own == call).next()?;
            Some((client, request))
        });
        let (client, request) = asked.next().expect("a call was answered twice");
        let progress = match answer {
            Ok(progress) => progress,
            Err(Refusal::Store(_) | Refusal::Stopped) => return,
            Err(refusal) => panic!("{request:?} was refused: {refusal}"),
        };
        let stored = self.store.reader().experiments().unwrap();
        let stored = stored.iter().find(|each| each.id == progress.id).expect("it is not on disk");
        match request {
            None => {
                let earlier = client.id.replace(progress.id);
                assert!(earlier.is_none_or(|id| id == progress.id), "one key gave two experiments");
                self.seen.extend(earlier.map(|_| Sight::RepeatedSubmission));
            }
            Some(Request::Steer(Steer::Extend(Totals { time: Some(_), .. }))) => {
                client.times.remove(0);
            }
            Some(Request::Steer(Steer::Extend(_))) => {
                client.owes_extension = false;
                self.seen.insert(Sight::Extension);
            }
            Some(Request::Steer(Steer::Pause)) => {
                assert!(!stored.state.is_active(), "a pause was answered before it was on disk");
                self.seen.insert(Sight::Pause);
            }
            Some(Request::Steer(Steer::Resume)) => {
                assert_ne!(stored.state, State::Paused, "a resumption is not on disk");
            }
            Some(_) => {}
        }
    }

    fn note_time_used(&mut self, id: u64) {
        let visit = |_, record: RunRecord| {
            if record.stopped_by == Some(StoppedBy::Time) {
                let has_begun = record.tally.generations > 0;
                self.seen.insert(if has_begun { Sight::TimeUp } else { Sight::TimeUpBeforeStart });
            }
        };
        self.store.reader().each_run(id, visit).unwrap();
    }

    fn call(&mut self, study: usize, request: Option<Request>) -> CallId {
        self.calls += 1;
        let call = CallId(self.calls);
        self.say(format_args!("{call:?}: {request:?} of study {study}"));
        self.clients[study].calls.push((call, request));
        call
    }
}
