//! What goes in comes out, and nothing of it changes or goes unnoticed.

use evoherd_search::{
    BeforeFailure, Best, Coverage, Descent, Generation, Leader, Milestone, Origin, Parts,
    QuestionId, Record, Solutions, Spread, Tally,
};
use evoherd_shared::scores::{Columns, Row, ScoreTable, Status};
use evoherd_shared::status::State;

use super::*;

const OTHER_RUN: RunKey = RunKey { variant: 0, seed: 1 };

pub(super) fn run(record: RunRecord, population: Population) -> Change {
    let parts = Parts::from([(4, vec![1, 2])]);
    Change::Run(Box::new(crate::store::SavedRun {
        run: RUN,
        record,
        population,
        solutions: solutions(),
        parts,
    }))
}

fn solutions() -> Solutions {
    let scores = ScoreTable::of_fitness([2.0, -0.0]);
    Solutions { genomes: vec![5, 6], scores, generations: vec![7, u64::MAX] }
}

/// A row of every status, with values whose bits are easily lost.
fn scores(columns: Columns) -> ScoreTable {
    let mut awkward = [-0.0, 5e-324, f64::MIN, 0.1 + 0.2, f64::NAN].into_iter().cycle();
    let mut table = ScoreTable::new(columns);
    table.reset(7);
    table.set_without_values(1, Status::Failed);
    table.set_without_values(2, Status::Infeasible);
    for (row, status) in [(3, Status::Scored), (4, Status::Solved), (6, Status::Infeasible)] {
        let values = Vec::from_iter(awkward.by_ref().take(columns.width()));
        table.set(row, Row { status, values: &values });
    }
    table
}

fn record() -> RunRecord {
    let best = Best {
        retested: Some(vec![-0.0, f64::NAN]),
        unscored_samples: 3,
        ..Best::new(vec![1, 2], vec![0.5, 0.25], 4)
    };
    let tally = Tally {
        generations: 5,
        evaluations: 6,
        failures: 7,
        digest: u128::MAX - 8,
        solved_at: Some(Milestone { generation: 9, evaluations: 10 }),
        best: Some(best),
        best_ever: Some(Record { fitness: 11.0, violation: 0.125, generation: 12 }),
        last_gain: Some(Record { fitness: 10.5, violation: 0.25, generation: 9 }),
        solution: Some(Best::new(vec![13], vec![14.0], 15)),
        spread: Some(Box::new(Spread::Archive(Coverage {
            filled: 19,
            mean_merits: vec![20.0],
            worst_merit: 21.0,
            best_merit: 22.0,
            score: 23.0,
            unplaced: 24,
            out_of_range: [25, 26, 27, 28],
        }))),
        infeasible: 16,
        failed_whole: true,
        before_failure: Some(BeforeFailure { digest: 17, evaluations: 18 }),
    };
    let (message, retest_failure) = (Some("one".to_owned()), Some("another".to_owned()));
    let timing = Timing { breeding: 1.0, queue: 2.0, wire: 3.0, simulation: 4.0, store: 5.0 };
    let overrun = Some(crate::store::Overrun::Time(6.0));
    RunRecord {
        state: State::Failed,
        stopped_by: None,
        overrun,
        message,
        retest_failure,
        tally,
        timing,
    }
}

/// All that one generation leaves.
fn generation(run: RunKey, generation: u64) -> Vec<Change> {
    let [best_so_far, best, mean, worst, spread, diversity] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let (evaluations, failures) = (generation, 1);
    let front = Some(Spread::Front(vec![7.0, 8.0]));
    let leader = Some(Box::new(Leader { values: vec![2.0, -1.0], feasible: 3, spread: front }));
    let row = Generation {
        evaluations,
        failures,
        best_so_far,
        best,
        mean,
        worst,
        spread,
        diversity,
        leader,
    };
    let population = Population { genomes: vec![9; 7].into(), scores: scores(Columns::default()) };
    let descent = vec![Descent { origin: Origin::Crossover, pair: [1, 2], mutated: true }; 7];
    let generations = vec![Individuals { generation, population, descent, figures: Vec::new() }];
    let failure = FailureRecord { generation, position: 1, genome: 5.into(), message: "no".into() };
    let (question, scores) = (QuestionId::Generation(generation + 1), scores(Columns::default()));
    let scores = PartialScores { question, scores, failures: [(1, "no".to_owned())].into() };
    vec![
        Change::History { run, first: generation, rows: vec![row] },
        Change::Individuals { run, kept: Kept::Lineage, generations: generations.clone() },
        Change::Individuals { run, kept: Kept::Replay, generations },
        Change::Failure { run, failure },
        Change::PartialScores { run, scores: Some(scores) },
    ]
}

fn commit(store: &mut MemoryStore, changes: impl IntoIterator<Item = Change>) {
    store.commit(&Vec::from_iter(changes.into_iter().map(|change| (1, change)))).unwrap();
    format2::census::confirm_all(&store.reader().connection).unwrap();
}

/// It has a value of every kind, and one of several pieces.
fn full_store() -> MemoryStore {
    let mut store = MemoryStore::new();
    store.commit(&create(1)).unwrap();
    let population = Population { genomes: vec![3; 600_000].into(), ..Population::default() };
    let score = ScoreTable::of_fitness([1.0]);
    let witnesses = vec![Witness { genome: vec![1], seed: 2, score, worker: "a".to_owned() }];
    commit(&mut store, [run(record(), population), Change::Witnesses { problem: 0, witnesses }]);
    for number in 0..3 {
        commit(&mut store, [RUN, OTHER_RUN].into_iter().flat_map(|run| generation(run, number)));
    }
    store
}

/// The generations that a run has in its history, lineage, replays and failures.
fn generations_of(reader: &Reader, run: RunKey) -> Result<[Vec<u64>; 4], StoreError> {
    let [mut history, mut lineage, mut replay] = [const { Vec::new() }; 3];
    let note = |found: &mut Vec<u64>, generation| {
        found.push(generation);
        ControlFlow::Continue(())
    };
    reader.each_history_block(1, run, 0, |first, _| note(&mut history, first))?;
    reader.each_kept((1, run, Kept::Lineage), 0, |own| note(&mut lineage, own.generation))?;
    reader.each_kept((1, run, Kept::Replay), 0, |own| note(&mut replay, own.generation))?;
    let failures = reader.failures(1, 100)?.into_iter().filter(|(key, _)| *key == run);
    Ok([history, lineage, replay, failures.map(|(_, failure)| failure.generation).collect()])
}

#[test]
fn every_status_and_bit_of_a_table_of_any_width_comes_back() {
    let wide = Columns { objectives: 2, constraints: 1, measures: 3 };
    let plain = ScoreTable::of_fitness([-0.0, 1.0]);
    let mut store = full_store();
    for scores in [scores(Columns::default()), scores(wide), plain, ScoreTable::new(wide)] {
        let population = Population { genomes: vec![0, 255].into(), scores: scores.clone() };
        let (question, failures) = (QuestionId::Retest(3), [(1, "it fell".to_owned())].into());
        let partial = PartialScores { question, scores: scores.clone(), failures };
        let witnesses =
            vec![Witness { genome: vec![7], seed: u32::MAX, score: scores, worker: "b".into() }];
        commit(
            &mut store,
            [
                run(record(), population.clone()),
                Change::PartialScores { run: RUN, scores: Some(partial.clone()) },
                Change::Witnesses { problem: 1, witnesses: witnesses.clone() },
            ],
        );
        let reader = store.reader();
        assert_eq!(reader.population(1, RUN).unwrap(), population);
        assert_eq!(reader.solutions(1, RUN).unwrap(), solutions());
        assert_eq!(format!("{:?}", reader.run(1, RUN).unwrap()), format!("{:?}", record()));
        let stored = reader.partial_scores(1, RUN).unwrap().unwrap();
        assert_eq!(
            (stored.question, stored.scores, stored.failures),
            (partial.question, partial.scores, partial.failures)
        );
        assert_eq!(reader.witnesses(1, 1).unwrap(), witnesses);
        assert_eq!([0, 2].map(|problem| reader.witnesses(1, problem).unwrap().len()), [1, 0]);
    }
}

#[test]
fn a_value_may_grow_and_shrink_across_the_ends_of_its_pieces() {
    let (mut store, piece) = (full_store(), 256 << 10);
    for length in (piece - 12..piece + 2).chain([3 * piece, 0, 2 * piece - 8, piece]) {
        let genomes = Vec::from_iter((0..length).map(|at| (at % 251) as u8));
        let population = Population { genomes: genomes.into(), ..Population::default() };
        commit(&mut store, [run(record(), population.clone())]);
        assert!(store.reader().population(1, RUN).unwrap() == population, "{length} bytes");
    }
}

#[test]
fn a_rewind_takes_back_one_runs_later_generations() {
    let mut store = full_store();
    let mut rewind = |generation, left: &[u64], parts| {
        commit(&mut store, [Change::Rewind { run: RUN, generation }]);
        let reader = store.reader();
        assert_eq!(generations_of(reader, RUN).unwrap(), [left; 4]);
        assert_eq!(generations_of(reader, OTHER_RUN).unwrap(), [[0, 1, 2]; 4]);
        assert_eq!(reader.parts(1, RUN).unwrap().len(), parts);
        let has_scores = |run| reader.partial_scores(1, run).unwrap().is_some();
        assert_eq!([RUN, OTHER_RUN].map(has_scores), [false, true]);
    };
    rewind(2, &[0, 1], 1);
    rewind(0, &[], 0);
    commit(&mut store, generation(RUN, 0));
}

#[test]
fn no_row_can_go_or_become_anothers_unnoticed() {
    let store = full_store();
    let (reader, connection) = (store.reader(), &store.reader().connection);
    let confirm = |reader: &Reader| {
        reader.experiments()?;
        reader.keys()?;
        reader.plan(1)?;
        reader.confirm_history(1)?;
        reader.confirm_kept(1, Kept::Lineage)?;
        reader.confirm_kept(1, Kept::Replay)
    };
    let count = "SELECT max(rowid), count(DISTINCT kind) FROM pieces";
    let (rows, kinds): (u32, u32) = connection.query_row(count, [], |row| row.try_into()).unwrap();
    assert_eq!(kinds, 17, "a kind of value is not tested");
    confirm(reader).unwrap();
    let columns = ["kind", "experiment", "variant", "seed", "number", "position", "piece"];
    let moves = columns.map(|column| format!("UPDATE pieces SET {column} = {column} + 64"));
    for damage in moves.iter().map(String::as_str).chain(["DELETE FROM pieces"]) {
        for row in 1..=rows {
            let store = full_store();
            let sql = format!("{damage} WHERE rowid = {row}");
            assert_eq!(store.reader().connection.execute(&sql, []), Ok(1));
            assert!(format2::census::confirm_all(&store.reader().connection).is_err(), "{sql}");
            assert!(matches!(confirm(store.reader()), Err(StoreError::Damaged(_))), "{sql}");
        }
    }
}

#[test]
fn two_runs_cannot_trade_places() {
    let store = full_store();
    let trade = "UPDATE pieces SET seed = 2 * seed WHERE kind = 14;
                 UPDATE pieces SET seed = -seed / 2 WHERE kind = 14;";
    store.reader().connection.execute_batch(trade).unwrap();
    let message = generations_of(store.reader(), RUN).unwrap_err().to_string();
    assert!(message.contains("a checksum fails in the history of experiment 1"), "{message}");
}
