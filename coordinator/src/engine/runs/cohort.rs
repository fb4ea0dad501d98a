//! Small runs of one lane that ask with one ticket, and step together.
//!
//! For a small run, a ticket and its bookkeeping cost about as much as breeding does. A cohort pays
//! that once. Its packed genomes and its scores are copies, which admission does not count.

use std::sync::Arc;

use evoherd_shared::scores::{ScoreTable, Status};

use super::cache::Cache;
use super::{ActiveRun, Headway, Step};
use crate::dispatch::{Job, LaneId, Scored, Ticket, Time};
use crate::engine::fleet::Trip;
use crate::store::Change;

#[expect(clippy::vec_box, reason = "runs come and go in their boxes")]
pub(super) struct Cohort {
    pub(super) experiment: u64,
    pub(super) lane: LaneId,
    runs: Vec<Box<ActiveRun>>,
    /// Those that its last step has ended or changed in size. The engine must see to each.
    leavers: Vec<Box<ActiveRun>>,
    /// The first job of each run.
    starts: Vec<usize>,
    /// It has a row for each job. The runs' own sheets get theirs only when they are needed.
    scores: ScoreTable,
    missing: usize,
    /// The jobs that its last step has made, until they are queued.
    ticket: Option<Ticket>,
    asked_at: Time,
    /// The batch that brought its latest scores, unless its runs have counted that.
    last_trip: Option<Trip>,
    /// The sum of the last steps of the runs that stay.
    pub(super) last_step: Step,
    pub(super) step_seconds: f64,
    /// The sum of its runs' charges.
    pub(super) bytes: usize,
}

impl Cohort {
    /// Takes runs that have all their scores.
    #[expect(clippy::vec_box, reason = "runs come and go in their boxes")]
    pub(super) fn new(runs: Vec<Box<ActiveRun>>) -> Self {
        Self {
            experiment: runs[0].experiment,
            lane: runs[0].lane,
            leavers: Vec::new(),
            starts: Vec::new(),
            scores: ScoreTable::new(runs[0].sheet.columns),
            missing: 0,
            ticket: None,
            asked_at: Time::ZERO,
            last_trip: None,
            last_step: Step::default(),
            step_seconds: runs.iter().map(|run| run.step_seconds).sum(),
            bytes: runs.iter().map(|run| run.charge.bytes).sum(),
            runs,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.runs.len()
    }

    pub(super) fn jobs(&self) -> usize {
        self.scores.len()
    }

    pub(super) fn is_complete(&self) -> bool {
        self.missing == 0
    }

    pub(super) fn enter(&mut self, scored: &Scored, answer: &ScoreTable, trip: Trip) {
        let (start, count) = (scored.span.start as usize, scored.span.count as usize);
        self.settle(count, trip);
        self.scores.copy_rows(start..start + count, answer, scored.first_row);
    }

    /// As [`super::scoresheet::Scoresheet::give_up`]. `trip` stands for the wait, if this job is the last.
    pub(super) fn give_up(
        &mut self,
        (job, message): (Job, String),
        cache: Option<&mut Cache>,
        trip: Trip,
    ) {
        let job = job.index as usize;
        let place = self.starts.partition_point(|start| *start <= job) - 1;
        self.settle(1, trip);
        self.scores.set_without_values(job, Status::Failed);
        self.runs[place].sheet.give_up(job - self.starts[place], message, cache);
    }

    /// Steps each run, and packs what they ask next. It touches nothing else.
    pub(super) fn step(&mut self) {
        let (mut genomes, mut ticket) = (Vec::new(), Ticket::default());
        let (mut starts, mut jobs) = (Vec::with_capacity(self.len()), 0);
        self.last_step = Step::default();
        for place in 0..self.len() {
            ActiveRun::prefetch_after(&mut self.runs, place);
            self.hand_out_scores(place);
            let run = &mut self.runs[place];
            run.step();
            if !run.stays_in_cohort() {
                continue;
            }
            self.last_step += run.last_step;
            let question = run.run.question();
            run.sheet.begin(&question, None, None, false);
            if run.run.recipe().noise.is_some() {
                let (first, simulations) =
                    (genomes.len() / question.stride, 0..question.simulations());
                let picks =
                    simulations.clone().map(|each| (first + each / question.samples) as u32);
                ticket.picks.extend(picks);
                ticket.seeds.extend(simulations.map_while(|each| question.seed(each)));
            }
            if genomes.is_empty() {
                genomes.reserve(question.genomes.len() * starts.capacity());
            }
            genomes.extend_from_slice(question.genomes);
            ticket.stride = question.stride;
            starts.push(jobs);
            jobs += question.simulations();
        }
        if starts.len() < self.len() {
            self.leavers.extend(self.runs.extract_if(.., |run| !run.stays_in_cohort()));
        }
        self.scores.reset(jobs);
        self.ticket = (jobs > 0).then(|| Ticket { genomes: Arc::new(genomes), ..ticket });
        (self.starts, self.missing, self.last_trip) = (starts, jobs, None);
    }

    /// Gives the runs that have left in its last step, each with its part of the time that this took.
    pub(super) fn take_leavers(&mut self) -> impl Iterator<Item = Box<ActiveRun>> + use<> {
        let seconds_for_byte = self.step_seconds / self.bytes as f64;
        for run in &mut self.leavers {
            run.count_breeding(seconds_for_byte);
            self.bytes -= run.charge.bytes;
        }
        self.step_seconds = seconds_for_byte * self.bytes as f64;
        std::mem::take(&mut self.leavers).into_iter()
    }

    /// The jobs of the runs that stay, if any does.
    pub(super) fn ask(&mut self, now: Time) -> Option<Ticket> {
        self.asked_at = now;
        self.ticket.take()
    }

    /// Adds what the store lacks of each run.
    pub(super) fn save(&mut self, store_seconds: f64, changes: &mut Vec<Change>) {
        for (place, run) in self.runs.iter_mut().enumerate() {
            if let Some(start) = self.starts.get(place) {
                run.sheet.copy_scores_from(&self.scores, *start);
            }
            run.save(store_seconds, changes);
        }
    }

    pub(super) fn headway(&self) -> Headway {
        let mut headway = Headway::default();
        self.runs.iter().for_each(|run| headway += run.headway());
        headway
    }

    /// Gives its runs. Each has its scores, if the cohort had them all.
    pub(super) fn disband(mut self) -> impl Iterator<Item = Box<ActiveRun>> {
        if self.is_complete() {
            (0..self.len()).for_each(|place| self.hand_out_scores(place));
        }
        self.runs.into_iter()
    }

    #[cfg(test)]
    pub(super) fn runs(&self) -> impl Iterator<Item = &ActiveRun> {
        self.runs.iter().chain(&self.leavers).map(|run| &**run)
    }

    /// Gives a run its scores, and its part of the time that the generation took.
    #[inline]
    fn hand_out_scores(&mut self, place: usize) {
        let Some(trip) = self.last_trip else { return };
        let run = &mut self.runs[place];
        run.sheet.copy_scores_from(&self.scores, self.starts[place]);
        run.count_trip(trip, self.asked_at, 1.0);
        run.count_breeding(self.step_seconds / self.bytes as f64);
    }

    fn settle(&mut self, jobs: usize, trip: Trip) {
        self.missing = self.missing.checked_sub(jobs).expect("a job was scored twice");
        self.last_trip = Some(trip);
    }
}
