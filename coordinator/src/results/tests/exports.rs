use std::collections::HashSet;
use std::io;

use evoherd_search::{Descent, Generation, Origin, Population};
use evoherd_shared::scores::{NO_VALUE, ScoreTable, Status};
use serde_json::json;

use super::*;
use crate::results::ResultsError;
use crate::store::{Individuals, Kept};

const RUN: RunKey = RunKey { variant: 0, seed: 1 };

pub(super) fn read_csv(text: &str) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}

fn generation(best: f64) -> Generation {
    let (best_so_far, mean, worst, spread, diversity) = (4.0, -1.5, -7.0, 0.25, 0.5);
    Generation {
        evaluations: 20,
        failures: 0,
        best_so_far,
        best,
        mean,
        worst,
        spread,
        diversity,
        leader: None,
    }
}

fn history(first: u64, rows: &[Generation]) -> Change {
    Change::History { run: RUN, first, rows: rows.to_vec() }
}

#[test]
fn generations_count_on_through_blocks_and_a_failed_figure_is_empty() {
    let mut store = Store::new(&format!("{ONEMAX}[sweep]\nalgorithm.kind = ['ga', 'random']"));
    store.commit([
        history(0, &[generation(4.0), generation(3.0)]),
        history(2, &[generation(NO_VALUE)]),
    ]);
    let expected = "\
variant,algorithm.kind,seed,generation,evaluations,failures,best_so_far,best,mean,worst,spread,diversity
0,ga,1,0,20,0,4.0,4.0,-1.5,-7.0,0.25,0.5
0,ga,1,1,20,0,4.0,3.0,-1.5,-7.0,0.25,0.5
0,ga,1,2,20,0,4.0,,-1.5,-7.0,0.25,0.5
";
    assert_eq!(store.export(Table::Generations, Format::Csv), expected);
    assert_eq!(column(&store.rows(Table::Generations), "/best"), json!([4.0, 3.0, null]));
}

#[test]
fn lineage_shows_who_was_selected_and_tells_infeasible_from_failed() {
    let mut store = Store::new("record = 'lineage'\n[problem]\nkind = 'onemax'\nbits = 2");
    let individuals = |generation, descent: [(Origin, [u32; 2]); 3]| {
        let descent =
            descent.map(|(origin, pair)| Descent { origin, pair, mutated: origin == Origin::Copy });
        let mut scores = ScoreTable::of_fitness([0.0, 1.0, NO_VALUE]);
        if generation == 1 {
            scores.set_without_values(2, Status::Infeasible);
        }
        let population = Population { genomes: vec![0x00, 0x40, 0xC0].into(), scores };
        let generations = vec![Individuals {
            generation,
            population,
            descent: descent.into(),
            figures: Vec::new(),
        }];
        Change::Individuals { run: RUN, kept: Kept::Lineage, generations }
    };
    store.commit([
        individuals(0, [(Origin::Random, [0, 0]); 3]),
        individuals(
            1,
            [(Origin::Copy, [2, 2]), (Origin::Crossover, [1, 2]), (Origin::Crossover, [1, 1])],
        ),
    ]);
    let expected = "\
variant,seed,generation,index,genome,fitness,parents,origin,mutated,selected,children,infeasible
0,1,0,0,0b00,0.0,[],random,false,false,0,false
0,1,0,1,0b01,1.0,[],random,false,true,2,false
0,1,0,2,0b11,,[],random,false,true,2,false
0,1,1,0,0b00,0.0,[2],copy,true,false,0,false
0,1,1,1,0b01,1.0,\"[1,2]\",crossover,false,false,0,false
0,1,1,2,0b11,,\"[1,1]\",crossover,false,false,0,true
";
    assert_eq!(store.export(Table::Lineage, Format::Csv), expected);
}

#[test]
fn users_text_stays_text_and_names_never_collide() {
    let names = ["fitness", "gene.fitness", "variant", "=sum", "origin", "problem.params.x", "a"];
    let genes = names.map(|name| format!("'{name}' = {{ kind = 'choice', values = ['@x', 'y'] }}"));
    let sweep = r#"problem.params.x = ["=1+1", " -2", -3, "a,\"b\"\nc", "\u001b[2J", "\tz"]"#;
    let genes = genes.join("\n");
    let mut store = Store::new(&format!("{CUSTOM}[problem.genes]\n{genes}\n[sweep]\n{sweep}"));
    store.finish(0, [-1.5]);

    let rows = read_csv(&store.export(Table::Runs, Format::Csv));
    let header = &rows[0];
    assert_eq!(header.iter().collect::<HashSet<_>>().len(), header.len());
    let genes =
        "gene.fitness gene.gene.fitness gene.variant gene.=sum gene.origin gene.problem.params.x a";
    assert_eq!(header[header.len() - 7..].join(" "), genes);
    assert_eq!(rows[1][header.len() - 7..], ["'@x"; 7]);
    assert_eq!(rows[1][header.iter().position(|name| name == "fitness").unwrap()], "-1.5");
    let swept: Vec<_> = rows[1..].iter().map(|row| &row[1]).collect();
    assert_eq!(swept, ["'=1+1", "' -2", "-3", "a,\"b\"\nc", "\\u{1b}[2J", "'\tz"]);

    let row = &store.rows(Table::Runs)[0];
    assert_eq!((&row["problem.params.x"], &row["a"]), (&json!("=1+1"), &json!("@x")));
}

#[test]
fn a_sweep_over_kinds_has_the_columns_of_each_and_fills_in_keys_that_it_left_out() {
    let sweep = "[{ kind = 'car' }, { kind = 'grid', moves = 9 }, { kind = 'grid' }]";
    let mut store = Store::new(&format!("[stop]\ngenerations = 1\n[sweep]\nproblem = {sweep}"));
    store.finish(0, [1.0]);
    store.finish(1, [1.0]);
    let rows = store.rows(Table::Runs);
    assert_eq!(column(&rows, "/problem.moves"), json!([null, 9, 128]));
    assert_eq!(rows[0].get("lap_time"), Some(&Value::Null));
    let measured: Vec<_> = rows.iter().map(|row| row["shortest_length"].is_f64()).collect();
    assert_eq!(measured, [false, true, false]);
}

#[test]
fn a_summary_has_the_measures_of_its_middle_runs() {
    let mut store = Store::new("seeds = 4\n[problem]\nkind = 'tiletroop'\n[stop]\ngenerations = 1");
    let problem = store.results(State::Running).problem(0).unwrap();
    let moves = [("0111011", 620.0), ("5000000", 1.0), ("3110000", 3.0), ("4100000", 2.0)];
    let records = moves.map(|(genome, fitness)| {
        let mut record = store.finished(0, fitness);
        record.tally.best.as_mut().unwrap().genome = problem.read_genome(&json!(genome)).unwrap();
        record
    });
    store.put(0, records);
    assert_eq!(column(&store.rows(Table::Runs), "/troops_sent"), json!([5, 0, 2, 1]));
    let row = &store.rows(Table::Summary)[0];
    assert_eq!([&row["troops_sent"], &row["median"], &row["gap"]], [1.5, 2.5, 617.5]);
}

#[test]
fn a_reader_that_leaves_ends_the_export() {
    let mut store = Store::new(&format!("record = 'lineage'\n{ONEMAX}"));
    store.commit([history(0, &vec![generation(1.0); 1000])]);
    for table in [Table::Runs, Table::Summary, Table::Generations, Table::Lineage] {
        let mut full = io::Cursor::new([0; 10]);
        let ended = store.results(State::Paused).export(table, Format::Csv, &mut full);
        assert!(matches!(ended, Err(ResultsError::Write(_))), "{table:?}");
    }
}
