use std::sync::Arc;

use evoherd_search::{METHODS, Recipe, resolve};
use evoherd_shared::experiment::{Plan, Source};
use evoherd_shared::scores::ScoreTable;

use super::*;
use crate::dispatch::{Scored, Span};
use crate::engine::built_problem::{BuiltProblem, FileShelf};
use crate::store::{MemoryStore, RunKey, Submitted};

const EXPERIMENT: u64 = 1;
const LANE: LaneId = LaneId(1);
const NOISY: &str = "
    algorithm = { kind = 'ga', population = 4 }
    stop = { time = '1h' }
    [problem]
    kind = 'custom'
    evaluator = 'game'
    genome = { kind = 'bits', length = 48 }
    noisy = true
    samples = 1
    champion_samples = 7";

/// One run, as one coordinator has it.
struct Life {
    runs: Runs,
    tickets: SlotMap<TicketId, ()>,
}

impl Life {
    /// A run that is restored finds its time up.
    fn new(plan: &Plan, store: &MemoryStore, is_restored: bool) -> Self {
        let mut shelf = FileShelf::new(store.reader(), EXPERIMENT);
        let built = BuiltProblem::new(plan, 0, &mut shelf).unwrap();
        let recipe = Recipe::new(built.problem.clone(), &plan.variants[0], METHODS);
        let (recipe, key) = (Arc::new(recipe.unwrap()), RunKey { variant: 0, seed: 1 });
        let mut run = ActiveRun::new((EXPERIMENT, LANE, key), plan, &built, &recipe);
        if is_restored {
            run.restore(&recipe, store.reader()).unwrap();
        }
        run.start_clock(0.0, is_restored);
        let mut runs = Runs::new(Limits::default());
        runs.open_lane(LANE);
        runs.insert(Box::new(run));
        Self { runs, tickets: SlotMap::default() }
    }

    /// Steps the run, and gives its new ticket with the number of its jobs.
    fn ask(&mut self) -> (TicketId, usize) {
        let mut turn = self.runs.take_flight().unwrap_or_else(|| self.runs.take_turn());
        turn.step();
        let next = self.runs.place(turn.finish().0.next().unwrap(), 0.0, Time::ZERO).next;
        let Next::Ask { run, ticket: Some(ticket), .. } = next else { panic!("it asks nothing") };
        let id = self.tickets.insert(());
        self.runs.await_ticket(run, id);
        (id, ticket.jobs())
    }

    fn score_first(&mut self, ticket: TicketId, count: u32) {
        let scored = Scored { span: Span::leading(ticket, count), first_row: 0 };
        let answer = ScoreTable::of_fitness((0..count).map(f64::from));
        self.runs.enter(LANE, &[scored], &answer, Trip::default());
    }

    fn save_and_end(mut self, store: &mut MemoryStore) {
        let mut changes = BTreeMap::from([(EXPERIMENT, Vec::new())]);
        self.runs.save(0.0, &mut changes);
        let changes = changes.into_values().flatten().map(|change| (EXPERIMENT, change));
        store.commit(&Vec::from_iter(changes)).unwrap();
    }
}

#[test]
fn a_retest_after_the_time_limit_keeps_its_scores_through_every_restart() {
    for asynchronous in [false, true] {
        let overrides = vec![format!("algorithm.asynchronous={asynchronous}")];
        let source = Source { text: NOISY.to_owned(), overrides, ..Source::default() };
        let (plan, mut store) = (resolve(&source, METHODS).unwrap(), MemoryStore::new());
        let submitted = Submitted::new(source, &plan);
        store.commit(&[(EXPERIMENT, Change::Create { key: None, submitted })]).unwrap();

        let mut first = Life::new(&plan, &store, false);
        let (generation, jobs) = first.ask();
        assert_eq!(jobs, 4);
        first.score_first(generation, 4);
        first.runs.allow(EXPERIMENT, Allowance::Spent, 1.0, |_| true);
        let (retest, jobs) = first.ask();
        assert_eq!(jobs, 7);
        first.score_first(retest, 5);
        first.save_and_end(&mut store);

        for restart in 1..=2 {
            let mut later = Life::new(&plan, &store, true);
            assert_eq!(later.ask().1, 2, "restart {restart}, asynchronous: {asynchronous}");
            later.save_and_end(&mut store);
        }
    }
}
