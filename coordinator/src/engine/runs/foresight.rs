//! The generations that runs will ask for next, if the genomes that they still wait for do fail.
//!
//! A copy of the run is told of those failures, and its jobs are the dispatcher's spares. A run takes
//! their scores only if it then asks for the very same genomes, so no result depends on this.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use evoherd_search::{QuestionId, Run};

use super::scoresheet::{FAILURES_KEPT, Scoresheet};
use super::{ActiveRun, RunId, Runs};
use crate::dispatch::{Ticket, TicketId};
use crate::engine::fleet::Asker;

/// The copies are not charged to admission, and breed on the engine's thread. So only this many runs
/// have one, and only runs of at most this many bytes and seconds for a step.
const MOST_RUNS: usize = 32;
const MOST_BYTES: usize = 2 << 20;
const MOST_STEP_SECONDS: f64 = 0.02;
/// A run looks at most this many generations ahead.
const MOST_GENERATIONS: usize = 6;

#[derive(Default)]
pub(super) struct Foresights(BTreeMap<RunId, Foresight>);

struct Foresight {
    /// The copy, which has asked the last of the questions. There is none once it has ended.
    scout: Option<Run>,
    questions: VecDeque<Foreseen>,
}

pub(super) struct Foreseen {
    id: QuestionId,
    genomes: Arc<Vec<u8>>,
    pub(super) sheet: Scoresheet,
    pub(super) cache_hits: u64,
    /// Its jobs, while any is unsettled.
    pub(super) ticket: Option<TicketId>,
}

/// Jobs that a run will probably ask for. [`Runs::await_spares`] must be told the ticket's id.
pub(in crate::engine) struct Spares {
    pub(in crate::engine) run: RunId,
    pub(in crate::engine) ticket: Ticket,
    pub(in crate::engine) asker: Asker,
}

impl Runs {
    /// Looks further ahead for the run that waits for `ticket`, which awaits only evidence. So must
    /// the last ticket that was foreseen, which `awaits_only_evidence` tells.
    pub(in crate::engine) fn foresee(
        &mut self,
        ticket: TicketId,
        awaits_only_evidence: impl Fn(TicketId) -> bool,
    ) -> Option<Spares> {
        let id = self.askers.get(ticket).copied().or_else(|| self.foresights.run_of(ticket))?;
        let (run, all) = (self.seats[id].run.as_deref()?, &mut self.foresights.0);
        if !all.contains_key(&id) && all.len() < MOST_RUNS && is_worth_copying(run) {
            all.insert(id, Foresight { scout: run.run.fork(), questions: VecDeque::new() });
        }
        let Foresight { scout: place, questions } = all.get_mut(&id)?;
        let cache = self.caches.get_mut(&run.lane).expect("a run's lane is open");
        let lists_failures = run.run.checkpoint().tally.failures < FAILURES_KEPT as u64;
        while questions.len() < MOST_GENERATIONS
            && questions.back().and_then(|last| last.ticket).is_none_or(&awaits_only_evidence)
        {
            let mut scores = questions.back().map_or(&run.sheet, |last| &last.sheet).at_worst();
            // A first generation that is widened would ask for the doubtful genomes again.
            let mut scout = place.take().filter(|scout| scout.counted(&scores) > 0)?;
            scout.tell(&mut scores);
            let scout = if scout.advance().is_none() { place.insert(scout) } else { return None };
            let (question, mut sheet) = (scout.question(), Scoresheet::new(run.sheet.columns));
            let is_cached = scout.recipe().setup.algorithm.cache;
            let cache = is_cached.then_some((&mut *cache, &mut self.firsts));
            let cache_hits = sheet.begin(&question, None, cache, lists_failures);
            let (ticket, genomes) = (sheet.ticket(&question), question.genomes.clone());
            questions.push_back(Foreseen {
                id: question.id,
                genomes,
                sheet,
                cache_hits,
                ticket: None,
            });
            if let Some(ticket) = ticket {
                let generation = scout.checkpoint().tally.generations;
                let asker = Asker { experiment: run.experiment, run: run.key, generation };
                return Some(Spares { run: id, ticket, asker });
            }
        }
        None
    }

    pub(in crate::engine) fn await_spares(&mut self, id: RunId, ticket: TicketId) {
        let last = self.foresights.0.get_mut(&id).and_then(|own| own.questions.back_mut());
        last.expect("the run has foreseen a question").ticket = Some(ticket);
    }

    pub(in crate::engine) fn has_foresight(&self) -> bool {
        !self.foresights.0.is_empty()
    }
}

impl Foresights {
    /// Gives what was foreseen of a run's new question. If that is nothing, or if the run is not
    /// `asking`, it forgets the run and adds its tickets to `unwanted`.
    #[inline]
    pub(super) fn take(
        &mut self,
        id: RunId,
        asking: Option<&Run>,
        unwanted: &mut Vec<TicketId>,
    ) -> Option<Foreseen> {
        let questions = &mut self.0.get_mut(&id)?.questions;
        let taken = questions.pop_front_if(|first| {
            asking
                .map(Run::question)
                .is_some_and(|own| (own.id, own.genomes) == (first.id, &first.genomes))
        });
        if taken.is_none() || questions.is_empty() {
            unwanted.extend(self.tickets_of(id));
            self.0.remove(&id);
        }
        taken
    }

    pub(super) fn tickets_of(&self, id: RunId) -> impl Iterator<Item = TicketId> {
        self.0.get(&id).into_iter().flat_map(|own| &own.questions).filter_map(|each| each.ticket)
    }

    /// Has `enter` put the outcome of some of a ticket's jobs on their sheet.
    pub(super) fn settle(&mut self, ticket: TicketId, enter: impl FnOnce(&mut Scoresheet)) {
        let mut questions = self.0.values_mut().flat_map(|own| &mut own.questions);
        let foreseen = questions.find(|each| each.ticket == Some(ticket));
        let foreseen = foreseen.expect("an outcome came for an absent run");
        enter(&mut foreseen.sheet);
        foreseen.ticket.take_if(|_| foreseen.sheet.is_complete());
    }

    #[cfg(test)]
    pub(super) fn runs(&self) -> impl Iterator<Item = RunId> {
        self.0.keys().copied()
    }

    fn run_of(&self, ticket: TicketId) -> Option<RunId> {
        self.0.keys().copied().find(|id| self.tickets_of(*id).any(|own| own == ticket))
    }
}

fn is_worth_copying(run: &ActiveRun) -> bool {
    run.flight.is_none()
        && run.charge.bytes <= MOST_BYTES
        && run.step_seconds <= MOST_STEP_SECONDS
        && !run.is_out_of_time()
        && !run.has_used_slice()
}
