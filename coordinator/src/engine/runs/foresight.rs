//! The generations that runs will ask for next, if the genomes that they still wait for do fail.
//!
//! A fork of the run is told of those failures, and its jobs are the dispatcher's spares. A run takes
//! their scores only if it then asks for the very same genomes, so no result depends on this.

use std::collections::{BTreeMap, VecDeque};
use std::iter::once;
use std::sync::Arc;

use evoherd_search::{QuestionId, Run};

use super::cache::{ByHash, Cache};
use super::scoresheet::{FAILURES_KEPT, Scoresheet};
use super::{ActiveRun, RunId, Runs};
use crate::dispatch::{Ticket, TicketId};
use crate::engine::fleet::Asker;

/// Admission does not count the forks, so they have bounds of their own.
const MOST_RUNS: usize = 64;
const MOST_BYTES: usize = 128 << 20;
/// A fork is made and breeds on the engine's thread, so a larger run or one with longer steps has none.
const MOST_BYTES_OF_RUN: usize = 8 << 20;
const MOST_STEP_SECONDS: f64 = 0.02;
/// A run looks at most this many generations ahead.
const MOST_GENERATIONS: usize = 6;

#[derive(Default)]
pub(super) struct Foresights(BTreeMap<RunId, Foresight>);

struct Foresight {
    /// It has asked the last of the questions. There is none once it can see no further.
    fork: Option<Run>,
    questions: VecDeque<Foreseen>,
    bytes: usize,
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
        let run = self.seats[id].run.as_deref()?;
        let foresight = self.foresights.get_or_start(id, run)?;
        let cache = self.caches.get_mut(&run.lane).expect("a run's lane is open");
        while foresight.questions.len() < MOST_GENERATIONS
            && foresight
                .questions
                .back()
                .and_then(|last| last.ticket)
                .is_none_or(&awaits_only_evidence)
        {
            let next = foresight.add_question(run, (cache, &mut self.firsts))?;
            if let Some(ticket) = next.ticket {
                let (experiment, generation) = (run.experiment, next.generation);
                let asker = Asker { experiment, run: run.key, generation };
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

/// The jobs of a question that has just been foreseen, unless the cache has every score.
struct NewQuestion {
    generation: u64,
    ticket: Option<Ticket>,
}

impl Foresight {
    /// Tells the fork that all that is still missing has failed. If that leads nowhere, the fork goes.
    /// With the cache comes a buffer, which is left with the new question's genomes.
    fn add_question(
        &mut self,
        run: &ActiveRun,
        (cache, genomes): (&mut Cache, &mut ByHash<u32>),
    ) -> Option<NewQuestion> {
        let mut earlier = once(&run.sheet).chain(self.questions.iter().map(|each| &each.sheet));
        let mut scores = earlier.clone().last()?.at_worst();
        // A first generation that is widened would ask for the doubtful genomes again.
        let mut fork = self.fork.take().filter(|fork| fork.counted(&scores) > 0)?;
        fork.tell(&mut scores);
        if fork.advance().is_some() {
            return None;
        }
        let (question, mut sheet) = (fork.question(), Scoresheet::new(run.sheet.columns));
        let cache = fork.recipe().setup.algorithm.cache.then_some((cache, &mut *genomes));
        // The fork may have counted failures that the run will not, so the run's count decides.
        let lists_failures = run.run.checkpoint().tally.failures < FAILURES_KEPT as u64;
        let cache_hits = sheet.begin(&question, None, cache, lists_failures);
        // A genome that is still in doubt would be tried twice over, where the cache will soon answer.
        if earlier.any(|other| other.awaits_any(genomes)) {
            return None;
        }
        let (id, genomes, ticket) =
            (question.id, question.genomes.clone(), sheet.ticket(&question));
        self.questions.push_back(Foreseen { id, genomes, sheet, cache_hits, ticket: None });
        let generation = self.fork.insert(fork).checkpoint().tally.generations;
        Some(NewQuestion { generation, ticket })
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

    pub(super) fn contains(&self, id: RunId) -> bool {
        self.0.contains_key(&id)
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

    fn get_or_start(&mut self, id: RunId, run: &ActiveRun) -> Option<&mut Foresight> {
        // The fork takes what the run does, and each of its questions about half of that.
        let bytes = (1 + MOST_GENERATIONS / 2) * run.charge.bytes;
        let has_room = || {
            let used: usize = self.0.values().map(|each| each.bytes).sum();
            self.0.len() < MOST_RUNS && used + bytes <= MOST_BYTES
        };
        if !self.0.contains_key(&id) && is_worth_forking(run) && has_room() {
            self.0
                .insert(id, Foresight { fork: run.run.fork(), questions: VecDeque::new(), bytes });
        }
        self.0.get_mut(&id)
    }

    fn run_of(&self, ticket: TicketId) -> Option<RunId> {
        self.0.keys().copied().find(|id| self.tickets_of(*id).any(|own| own == ticket))
    }
}

fn is_worth_forking(run: &ActiveRun) -> bool {
    run.flight.is_none()
        && run.charge.bytes <= MOST_BYTES_OF_RUN
        && run.step_seconds <= MOST_STEP_SECONDS
        && !run.is_out_of_time()
        && !run.has_used_slice()
}
